//! Bare HTTP/1.1, for load without a client's overhead and for peers that misbehave on purpose.

use std::io::{self, BufRead, BufReader, Write};
use std::net::{SocketAddr, TcpStream};
use std::sync::Arc;
use std::time::Duration;

use rustls::{ClientConfig, ClientConnection, StreamOwned};
use serde_json::Value;

/// A request or a response.
#[derive(Clone)]
pub struct Message {
    pub head: String,
    pub body: Vec<u8>,
}

impl Message {
    pub fn read(reader: &mut impl BufRead) -> io::Result<Self> {
        let mut message = Self { head: String::new(), body: Vec::new() };
        while !message.head.ends_with("\r\n\r\n") {
            if reader.read_line(&mut message.head)? == 0 {
                return Err(io::ErrorKind::UnexpectedEof.into());
            }
        }
        message.body = vec![0; message.header("content-length").map_or(0, |length| length.parse().unwrap())];
        reader.read_exact(&mut message.body)?;
        while message.header("transfer-encoding").is_some() {
            let mut line = String::new();
            reader.read_line(&mut line)?;
            let mut chunk = vec![0; usize::from_str_radix(line.trim_end(), 16).map_err(io::Error::other)? + 2];
            reader.read_exact(&mut chunk)?;
            match &chunk[..chunk.len() - 2] {
                [] => break,
                content => message.body.extend(content),
            }
        }
        Ok(message)
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.head
            .lines()
            .filter_map(|line| line.split_once(": "))
            .find(|(key, _)| key.eq_ignore_ascii_case(name))
            .map(|(_, value)| value)
    }

    /// A request's method and target.
    pub fn line(&self) -> &str {
        self.head.split(" HTTP/1.1").next().unwrap()
    }

    pub fn code(&self) -> u16 {
        self.head[9..12].parse().unwrap()
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.body).into_owned()
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap_or_else(|error| panic!("{error}: {}{}", self.head, self.text()))
    }
}

pub fn post_head(path: &str, length: usize) -> String {
    format!(
        "POST {path} HTTP/1.1\r\nhost: admitd\r\ncontent-type: application/json\r\ncontent-length: {length}\r\n\r\n"
    )
}

pub fn post(path: &str, body: &[u8]) -> Vec<u8> {
    [post_head(path, body.len()).as_bytes(), body].concat()
}

pub fn response(code: u16, body: &Value) -> String {
    let body = body.to_string();
    format!(
        "HTTP/1.1 {code} -\r\nconnection: close\r\ncontent-type: application/json\r\ncontent-length: {}\r\n\r\n{body}",
        body.len()
    )
}

/// A TLS server on loopback.
#[derive(Clone)]
pub struct Peer {
    pub address: SocketAddr,
    pub name: String,
    pub tls: Arc<ClientConfig>,
}

pub struct Link(pub BufReader<StreamOwned<ClientConnection, TcpStream>>);

impl Peer {
    pub fn connect(&self) -> io::Result<Link> {
        let mut socket = TcpStream::connect(self.address)?;
        socket.set_nodelay(true)?;
        socket.set_read_timeout(Some(Duration::from_secs(120)))?;
        let mut session = ClientConnection::new(self.tls.clone(), self.name.clone().try_into().unwrap()).unwrap();
        session.complete_io(&mut socket)?;
        Ok(Link(BufReader::new(StreamOwned::new(session, socket))))
    }

    pub fn post(&self, path: &str, body: impl ToString) -> Message {
        self.connect().unwrap().exchange(&post(path, body.to_string().as_bytes())).unwrap()
    }
}

impl Link {
    pub fn send(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.0.get_mut().write_all(bytes)?;
        self.0.get_mut().flush()
    }

    pub fn exchange(&mut self, request: &[u8]) -> io::Result<Message> {
        self.send(request)?;
        Message::read(&mut self.0)
    }

    pub fn served_certificate(&self) -> Vec<u8> {
        self.0.get_ref().conn.peer_certificates().unwrap()[0].to_vec()
    }
}
