//! A proxy on loopback that reads Kafka's frames, and spoils the requests that a test picks.
//!
//! Like a broker, it takes a connection's requests one at a time and answers them in order. It
//! notes each request when it arrives, so a test can see what is in flight behind one that is held.

mod connection;
mod exchange;
mod fault;

use std::io;
use std::net::{TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};

pub use exchange::{Attempt, Exchange, Stamp};
pub use fault::{Fault, Target};

use crate::PATIENCE;
use crate::node::loopback;

/// The rules and the log that its [`Port`]s share.
#[derive(Clone, Default)]
pub struct Proxy(Arc<Shared>);

#[derive(Default)]
struct Shared {
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    /// `host:port` of the broker.
    upstream: String,
    /// The first that matches a request applies to it.
    rules: Vec<Rule>,
    next_rule: usize,
    log: Vec<Exchange>,
    /// How many exchanges came before those in the log.
    forgotten: usize,
    connections: usize,
}

struct Rule {
    id: RuleId,
    target: Target,
    action: Action,
}

enum Action {
    Once(Fault),
    Always(Fault),
    Hold(Receiver<Fault>),
}

/// Names a rule in the log.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RuleId(usize);

/// Keeps one request, and those behind it, from the broker. Dropping it loses the request.
pub struct Hold {
    proxy: Proxy,
    rule: RuleId,
    release: mpsc::Sender<Fault>,
}

/// A listener of the proxy, which closes when this is dropped.
pub struct Port {
    number: u16,
    is_closed: Arc<AtomicBool>,
    thread: Option<JoinHandle<()>>,
}

impl Proxy {
    /// Listens on a free port.
    pub fn listen(&self) -> Port {
        let listener = TcpListener::bind(loopback(0)).unwrap();
        let number = listener.local_addr().unwrap().port();
        let is_closed = Arc::new(AtomicBool::new(false));
        let (proxy, must_stop) = (self.clone(), is_closed.clone());
        let thread = thread::spawn(move || {
            for client in listener.incoming().take_while(|_| !must_stop.load(Ordering::SeqCst)) {
                let proxy = proxy.clone();
                // An error ends the connection, which is how the client learns of it.
                thread::spawn(move || -> io::Result<()> { connection::serve(&proxy, client?) });
            }
        });
        Port { number, is_closed, thread: Some(thread) }
    }

    /// Sets the broker for new connections.
    pub fn forward_to(&self, address: String) {
        self.state().upstream = address;
    }

    /// Forgets all rules and the log.
    pub fn reset(&self) {
        let mut state = self.state();
        state.rules.clear();
        state.forgotten += std::mem::take(&mut state.log).len();
    }

    /// Spoils the next request for `target`.
    pub fn once(&self, target: Target, fault: Fault) -> RuleId {
        self.add(target, Action::Once(fault))
    }

    /// Spoils every request for `target`, until the rule is lifted.
    pub fn always(&self, target: Target, fault: Fault) -> RuleId {
        self.add(target, Action::Always(fault))
    }

    /// Holds the next request for `target`.
    pub fn hold(&self, target: Target) -> Hold {
        let (release, released) = mpsc::channel();
        Hold { proxy: self.clone(), rule: self.add(target, Action::Hold(released)), release }
    }

    /// Ends a rule.
    pub fn lift(&self, rule: RuleId) {
        self.state().rules.retain(|it| it.id != rule);
    }

    /// Every request so far, in the order of arrival.
    pub fn log(&self) -> Vec<Exchange> {
        self.state().log.clone()
    }

    /// Every attempt so far to write to a partition.
    pub fn attempts(&self, partition: i32) -> Vec<Attempt> {
        let attempts = self.log().into_iter().flat_map(|exchange| exchange.attempts);
        attempts.filter(|attempt| attempt.partition == partition).collect()
    }

    /// Waits for the first exchange that is as wanted.
    #[track_caller]
    pub fn wait_for(&self, is_wanted: impl Fn(&Exchange) -> bool) -> Exchange {
        let is_missing = |state: &mut State| !state.log.iter().any(&is_wanted);
        drop(self.0.changed.wait_timeout_while(self.state(), PATIENCE, is_missing));
        let log = self.log();
        let Some(found) = log.iter().find(|it| is_wanted(it)) else {
            panic!("the request never came; the last were {:#?}", &log[log.len().max(9) - 9..]);
        };
        found.clone()
    }

    /// Waits until a rule has done its work on a request.
    #[track_caller]
    pub fn applied(&self, rule: RuleId) -> Exchange {
        self.wait_for(|it| it.rule == Some(rule) && it.ended.is_some())
    }

    fn add(&self, target: Target, action: Action) -> RuleId {
        let mut state = self.state();
        state.next_rule += 1;
        let id = RuleId(state.next_rule);
        state.rules.push(Rule { id, target, action });
        id
    }

    /// Logs a request. Returns its number, and the rule for it.
    fn arrive(&self, mut exchange: Exchange) -> (usize, Option<Rule>) {
        let mut state = self.state();
        let at = state.rules.iter().position(|rule| rule.target.matches(&exchange));
        let rule = at.map(|at| match state.rules[at] {
            Rule { id, target, action: Action::Always(fault) } => {
                Rule { id, target, action: Action::Once(fault) }
            }
            _ => state.rules.remove(at),
        });
        exchange.rule = rule.as_ref().map(|rule| rule.id);
        let is_ahead = |it: &&Exchange| it.connection == exchange.connection && it.ended.is_none();
        exchange.in_flight = state.log.iter().filter(is_ahead).count() + 1;
        state.log.push(exchange);
        self.0.changed.notify_all();
        (state.forgotten + state.log.len() - 1, rule)
    }

    fn update(&self, number: usize, change: impl FnOnce(&mut Exchange)) {
        let mut state = self.state();
        if let Some(at) = number.checked_sub(state.forgotten) {
            change(&mut state.log[at]);
            self.0.changed.notify_all();
        }
    }

    /// One test's panic must not fail the next.
    fn state(&self) -> MutexGuard<'_, State> {
        self.0.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Hold {
    /// Waits until the request has come.
    #[track_caller]
    pub fn arrived(&self) -> Exchange {
        self.proxy.wait_for(|it| it.rule == Some(self.rule))
    }

    /// Lets the request meet `fault`, even if its client has gone, and waits until it has.
    #[track_caller]
    pub fn release(self, fault: Fault) -> Exchange {
        self.release.send(fault).expect("the held request's connection has ended");
        self.proxy.applied(self.rule)
    }
}

impl Port {
    /// The port, for a broker to advertise.
    pub fn number(&self) -> u16 {
        self.number
    }

    /// `host:port`.
    pub fn address(&self) -> String {
        loopback(self.number)
    }
}

impl Drop for Port {
    fn drop(&mut self) {
        self.is_closed.store(true, Ordering::SeqCst);
        // Wakes the listener, unless a client just has.
        drop(TcpStream::connect(self.address()));
        drop(self.thread.take().map(JoinHandle::join));
    }
}
