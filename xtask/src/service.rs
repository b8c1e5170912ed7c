//! Plays the cluster's network. The API server sends its calls to Services here, so the shipped
//! registration works unchanged, with no root and no address but 127.0.0.1.

use std::io::{self, BufReader, Write};
use std::net::{Shutdown, SocketAddr, TcpStream};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::Path;
use std::sync::{Arc, Weak};
use std::thread;

use parking_lot::Mutex;

use crate::wire::Message;

#[derive(Default)]
struct State {
    endpoints: Vec<SocketAddr>,
    turn: usize,
    open: Vec<Weak<UnixStream>>,
}

pub struct Service(Arc<Mutex<State>>);

impl Service {
    pub fn listen(socket: &Path) -> Self {
        let (listener, state) = (UnixListener::bind(socket).unwrap(), Arc::new(Mutex::new(State::default())));
        let shared = state.clone();
        thread::spawn(move || {
            for caller in listener.incoming().flatten() {
                let state = shared.clone();
                thread::spawn(move || tunnel(Arc::new(caller), &state));
            }
        });
        Self(state)
    }

    /// New connections go to these in turn. Open ones stay where they are, as with kube-proxy.
    pub fn set_endpoints(&self, endpoints: impl IntoIterator<Item = SocketAddr>) {
        self.0.lock().endpoints = endpoints.into_iter().collect();
    }

    /// Returns once the API server has let go of every open connection.
    pub fn close_connections(&self) {
        let open = std::mem::take(&mut self.0.lock().open);
        open.iter().filter_map(Weak::upgrade).for_each(|caller| drop(caller.shutdown(Shutdown::Write)));
        crate::wait_until("the API server to close its connections", || {
            open.iter().all(|caller| caller.strong_count() == 0)
        });
    }
}

fn tunnel(caller: Arc<UnixStream>, state: &Mutex<State>) -> io::Result<()> {
    Message::read(&mut BufReader::new(&*caller))?;
    let endpoint = {
        let mut state = state.lock();
        state.open.retain(|open| open.strong_count() > 0);
        state.open.push(Arc::downgrade(&caller));
        state.turn += 1;
        state.endpoints.get(state.turn % state.endpoints.len().max(1)).copied()
    };
    let Some(Ok(backend)) = endpoint.map(TcpStream::connect) else {
        return (&*caller).write_all(b"HTTP/1.1 503 No endpoint\r\ncontent-length: 0\r\n\r\n");
    };
    backend.set_nodelay(true)?;
    (&*caller).write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
    thread::scope(|scope| {
        scope.spawn(|| {
            io::copy(&mut &backend, &mut &*caller).ok();
            caller.shutdown(Shutdown::Write)
        });
        io::copy(&mut &*caller, &mut &backend).ok();
        backend.shutdown(Shutdown::Both)
    })
}
