//! One client's connection, whose requests are handled one at a time.

use std::collections::VecDeque;
use std::io;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use bytes::Bytes;
use tokio::net::TcpStream;
use tokio::sync::Notify;
use tokio::time::{Instant, sleep, timeout, timeout_at};

use super::{Cluster, Reply};
use crate::net::framing::{FrameReader, write_frame};
use crate::wall_clock::now_ms;
use crate::wire::Request;
use crate::wire::messages::{EndTxnRequest, ProduceRequest};

/// What the connections and the test share.
pub(super) struct Shared {
    state: Mutex<State>,
    /// Wakes waiting fetches and held requests.
    changed: Notify,
    pub arrived: Condvar,
}

pub(super) struct State {
    pub cluster: Cluster,
    gates: [Gate; 2],
}

/// A kind of request that a test can hold up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Produce,
    EndTxn,
}

/// What is to happen to the requests of one kind.
#[derive(Default)]
pub(super) struct Gate {
    pub paused: bool,
    pub delays: VecDeque<Duration>,
    pub answers_to_lose: u64,
    pub arrivals: u64,
}

impl Kind {
    fn of(request: &[u8]) -> Option<Self> {
        match i16::from_be_bytes(*request.first_chunk()?) {
            key if key == ProduceRequest::API.key => Some(Self::Produce),
            key if key == EndTxnRequest::API.key => Some(Self::EndTxn),
            _ => None,
        }
    }
}

impl State {
    pub fn gate(&mut self, kind: Kind) -> &mut Gate {
        &mut self.gates[kind as usize]
    }
}

impl Shared {
    pub fn new(cluster: Cluster) -> Self {
        let state = Mutex::new(State { cluster, gates: Default::default() });
        Self { state, changed: Notify::new(), arrived: Condvar::new() }
    }

    pub fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn change<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let result = change(&mut self.lock());
        self.changed.notify_waiters();
        result
    }
}

/// Times transactions out, even if no request comes.
pub(super) async fn keep_time(shared: Arc<Shared>) {
    loop {
        let changed = shared.changed.notified();
        let deadline_ms = shared.lock().cluster.next_deadline_ms();
        match deadline_ms.map(|at| u64::try_from(at - now_ms())) {
            None => changed.await,
            Some(Ok(wait_ms @ 1..)) => drop(timeout(Duration::from_millis(wait_ms), changed).await),
            Some(_) => shared.change(|state| state.cluster.advance(now_ms())),
        }
    }
}

pub(super) async fn serve(stream: TcpStream, node_id: i32, shared: Arc<Shared>) {
    if let Err(cause) = (Connection { stream, node_id, shared }).run().await {
        tracing::debug!("node {node_id} of the in-process broker closed a connection: {cause}");
    }
}

struct Connection {
    stream: TcpStream,
    node_id: i32,
    shared: Arc<Shared>,
}

impl Connection {
    async fn run(mut self) -> io::Result<()> {
        self.stream.set_nodelay(true)?;
        let mut frames = FrameReader::default();
        while let Some(request) = frames.read(&mut self.stream).await? {
            let (reply, throttle_time) = match Kind::of(&request) {
                Some(kind) => self.pass_gate(kind, request).await,
                None => (self.long_poll(request).await, Duration::ZERO),
            };
            match reply {
                Reply::Answer(answer) | Reply::Wait { answer, .. } => {
                    write_frame(&mut self.stream, &answer).await?;
                }
                Reply::Silence => {}
                Reply::Close(reason) => return Err(io::Error::other(reason)),
            }
            if !throttle_time.is_zero() {
                sleep(throttle_time).await;
            }
        }
        Ok(())
    }

    /// Handles a request again after each change, for as long as it is willing to wait.
    async fn long_poll(&self, request: Bytes) -> Reply {
        let arrival = Instant::now();
        loop {
            let changed = self.shared.changed.notified();
            let reply = self.handle(&mut self.shared.lock().cluster, request.clone());
            let Reply::Wait { max_wait_ms, .. } = reply else { return reply };
            let deadline = arrival + Duration::from_millis(max_wait_ms.into());
            if Instant::now() >= deadline || timeout_at(deadline, changed).await.is_err() {
                return reply;
            }
        }
    }

    /// Any request can open or end a transaction, if only by bringing the time.
    fn handle(&self, cluster: &mut Cluster, request: Bytes) -> Reply {
        let transactions =
            |cluster: &Cluster| (cluster.next_deadline_ms(), cluster.coordinator.deadlines.len());
        let before = transactions(cluster);
        let reply = cluster.handle(self.node_id, request, now_ms());
        if transactions(cluster) != before {
            self.shared.changed.notify_waiters();
        }
        reply
    }

    /// The reply, and how long not to read after it.
    async fn pass_gate(&self, kind: Kind, request: Bytes) -> (Reply, Duration) {
        let (delay, lose_answer) = {
            let mut state = self.shared.lock();
            let gate = state.gate(kind);
            gate.arrivals += 1;
            self.shared.arrived.notify_all();
            let lose_answer = gate.answers_to_lose > 0;
            gate.answers_to_lose -= u64::from(lose_answer);
            match gate.delays.pop_front() {
                // Under the same lock, so that a test never sees the count ahead of the log.
                None if !gate.paused => return self.write(state, kind, request, lose_answer),
                delay => (delay, lose_answer),
            }
        };
        sleep(delay.unwrap_or_default()).await;
        loop {
            let changed = self.shared.changed.notified();
            {
                let mut state = self.shared.lock();
                if !state.gate(kind).paused {
                    return self.write(state, kind, request, lose_answer);
                }
            }
            changed.await;
        }
    }

    fn write(
        &self,
        mut state: MutexGuard<'_, State>,
        kind: Kind,
        request: Bytes,
        lose_answer: bool,
    ) -> (Reply, Duration) {
        let mut reply = state.cluster.handle(self.node_id, request, now_ms());
        self.shared.changed.notify_waiters();
        if lose_answer {
            reply = Reply::Close("the test asked to lose an answer".to_owned());
        }
        let throttle_ms = if kind == Kind::Produce { state.cluster.throttle_time_ms } else { 0 };
        (reply, Duration::from_millis(throttle_ms.try_into().unwrap_or(0)))
    }
}
