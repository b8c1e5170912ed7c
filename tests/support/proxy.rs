//! Stands between one replica and the API server, to count, delay, cut and falsify its calls.

use std::io::{self, BufReader, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::Arc;
use std::thread;

use parking_lot::Mutex;
use xtask::pki;
use xtask::wire::{self, Message, Peer};

use super::latch::{Latch, Stall};
use super::*;

/// The part of a URL by which a list or watch of all SPDs is told.
pub const SPDS: &str = "/v1alpha1/serviceprofiledescriptors";

#[derive(Clone)]
enum Action {
    Answer(u16),
    HoldRequest(Arc<Stall>),
    HoldResponse(Arc<Stall>),
}

/// A method and a part of the URL, in which a space stands for its end. A watch's method is `WATCH`.
type Pattern = (&'static str, String);

#[derive(Default)]
struct State {
    calls: Vec<String>,
    /// With how many more calls each applies to.
    rules: Vec<(Pattern, Action, usize)>,
    frozen: Option<&'static str>,
    watches: Vec<TcpStream>,
}

pub struct Proxy {
    state: Arc<Mutex<State>>,
    url: String,
}

fn matches(call: &str, method: &str, part: &str) -> bool {
    call.starts_with(method) && format!("{call} ").contains(part)
}

impl Proxy {
    pub fn start(cluster: &Cluster) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let proxy = Self { state: Arc::default(), url: format!("http://{}", listener.local_addr().unwrap()) };
        let server = Peer {
            address: ([127, 0, 0, 1], cluster.port).into(),
            name: "127.0.0.1".into(),
            tls: pki::client(&cluster.authority.pem(), None),
        };
        let state = proxy.state.clone();
        thread::spawn(move || {
            for caller in listener.incoming().flatten() {
                let (state, server) = (state.clone(), server.clone());
                thread::spawn(move || (relay(&caller, &server, &state), caller.shutdown(Shutdown::Both)));
            }
        });
        proxy
    }

    pub fn options(&self) -> Options {
        Options { server_url: Some(self.url.clone()), ..Options::default() }
    }

    /// The admin's, through this proxy.
    pub fn kubeconfig(&self, cluster: &Cluster) -> Value {
        with(kubeconfig(cluster), "/clusters/0/cluster/server", self.url.as_str().into())
    }

    pub fn count(&self, method: &str, part: &str) -> usize {
        self.state.lock().calls.iter().filter(|call| matches(call, method, part)).count()
    }

    /// Every call but watches and their checks of the list's version, since this was last asked.
    pub fn take_calls(&self) -> Vec<String> {
        std::mem::take(&mut self.state.lock().calls)
            .into_iter()
            .filter(|call| !call.starts_with("WATCH") && !call.ends_with("limit=1"))
            .collect()
    }

    pub fn answer(&self, method: &'static str, part: &str, code: u16, times: usize) {
        self.state.lock().rules.push(((method, part.into()), Action::Answer(code), times));
    }

    pub fn hold_request(&self, method: &'static str, part: &str) -> Latch {
        self.hold((method, part.into()), Action::HoldRequest)
    }

    /// The API server has answered, and the replica does not hear of it yet.
    pub fn hold_response(&self, method: &'static str, part: &str) -> Latch {
        self.hold((method, part.into()), Action::HoldResponse)
    }

    fn hold(&self, pattern: Pattern, action: fn(Arc<Stall>) -> Action) -> Latch {
        let latch = Latch::default();
        self.state.lock().rules.push((pattern, action(latch.0.clone()), 1));
        latch
    }

    /// Watches whose URL has this part stay open, and bring nothing more.
    pub fn freeze(&self, part: &'static str) {
        self.state.lock().frozen = Some(part);
    }

    /// Ends every fault. A watch that has lost an event stays frozen until it is given up.
    pub fn heal(&self) {
        let mut state = self.state.lock();
        state.rules.clear();
        state.frozen = None;
    }

    pub fn cut_watches(&self) {
        self.state.lock().watches.drain(..).for_each(|watch| drop(watch.shutdown(Shutdown::Both)));
    }
}

fn relay(mut caller: &TcpStream, server: &Peer, state: &Mutex<State>) -> io::Result<()> {
    caller.set_nodelay(true)?;
    let request = Message::read(&mut BufReader::new(caller))?;
    let is_watch = request.line().contains("watch=true");
    // kube ends a URL with `?` where it has no query.
    let line = request.line().trim_end_matches('?');
    let call = if is_watch { line.replacen("GET", "WATCH", 1) } else { line.into() };
    let action = {
        let mut state = state.lock();
        state.calls.push(call.clone());
        state.watches.extend(is_watch.then(|| caller.try_clone().unwrap()));
        let rule = state.rules.iter_mut().find(|((method, part), _, left)| *left > 0 && matches(&call, method, part));
        rule.map(|(_, action, left)| (action.clone(), *left -= 1).0)
    };
    match &action {
        Some(Action::Answer(code)) => {
            let status = json!({"kind": "Status", "status": "Failure", "code": code, "message": "injected"});
            let response = match (is_watch, code) {
                // The API server accepts a watch from an expired version, and then says so in the stream.
                (true, 410) => wire::response(200, &json!({"type": "ERROR", "object": status})),
                _ => wire::response(*code, &status),
            };
            return caller.write_all(response.as_bytes());
        }
        Some(Action::HoldRequest(stall)) => stall.pass(),
        _ => {}
    }
    let mut link = server.connect()?;
    link.send(&[request.head.replacen("\r\n", "\r\nconnection: close\r\n", 1).as_bytes(), &request.body].concat())?;
    let (mut chunk, mut stall) =
        (vec![0; 64 << 10], if let Some(Action::HoldResponse(stall)) = action { Some(stall) } else { None });
    while let length @ 1.. = link.0.read(&mut chunk)? {
        stall.take().inspect(|stall| stall.pass());
        if is_watch && state.lock().frozen.is_some_and(|part| call.contains(part)) {
            return io::copy(&mut caller, &mut io::sink()).map(drop);
        }
        caller.write_all(&chunk[..length])?;
    }
    Ok(())
}
