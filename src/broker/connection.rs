//! One client's connection, whose requests are handled one at a time.

use std::collections::VecDeque;
use std::io;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, SystemTime};

use bytes::Bytes;
use tokio::net::TcpStream;
use tokio::sync::Notify;
use tokio::time::{Instant, sleep, timeout_at};

use super::{Cluster, Reply};
use crate::net::framing::{FrameReader, write_frame};
use crate::wire::Request;
use crate::wire::messages::ProduceRequest;

/// What the connections and the test share.
pub(super) struct Shared {
    state: Mutex<State>,
    /// Wakes waiting fetches and held produce requests.
    changed: Notify,
    pub produce_arrived: Condvar,
}

pub(super) struct State {
    pub cluster: Cluster,
    pub paused: bool,
    pub delays: VecDeque<Duration>,
    pub answers_to_lose: u64,
    pub produce_requests: u64,
}

impl Shared {
    pub fn new(cluster: Cluster) -> Self {
        let delays = VecDeque::new();
        let state =
            State { cluster, paused: false, delays, answers_to_lose: 0, produce_requests: 0 };
        Self { state: Mutex::new(state), changed: Notify::new(), produce_arrived: Condvar::new() }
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
            let (reply, throttle_time) =
                if request.starts_with(&ProduceRequest::API.key.to_be_bytes()) {
                    self.produce(request).await
                } else {
                    (self.long_poll(request).await, Duration::ZERO)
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
            let reply = self.shared.lock().cluster.handle(self.node_id, request.clone(), now_ms());
            let Reply::Wait { max_wait_ms, .. } = reply else { return reply };
            let deadline = arrival + Duration::from_millis(max_wait_ms.into());
            if Instant::now() >= deadline || timeout_at(deadline, changed).await.is_err() {
                return reply;
            }
        }
    }

    /// The reply, and how long not to read after it.
    async fn produce(&self, request: Bytes) -> (Reply, Duration) {
        let (delay, lose_answer) = {
            let mut state = self.shared.lock();
            state.produce_requests += 1;
            self.shared.produce_arrived.notify_all();
            let lose_answer = state.answers_to_lose > 0;
            state.answers_to_lose -= u64::from(lose_answer);
            match state.delays.pop_front() {
                // Under the same lock, so that a test never sees the count ahead of the log.
                None if !state.paused => return self.append(state, request, lose_answer),
                delay => (delay, lose_answer),
            }
        };
        sleep(delay.unwrap_or_default()).await;
        loop {
            let changed = self.shared.changed.notified();
            if let Some(state) = Some(self.shared.lock()).filter(|state| !state.paused) {
                return self.append(state, request, lose_answer);
            }
            changed.await;
        }
    }

    fn append(
        &self,
        mut state: MutexGuard<'_, State>,
        request: Bytes,
        lose_answer: bool,
    ) -> (Reply, Duration) {
        let mut reply = state.cluster.handle(self.node_id, request, now_ms());
        self.shared.changed.notify_waiters();
        if lose_answer {
            reply = Reply::Close("the test asked to lose an answer".to_owned());
        }
        (reply, Duration::from_millis(state.cluster.throttle_time_ms.try_into().unwrap_or(0)))
    }
}

fn now_ms() -> i64 {
    SystemTime::UNIX_EPOCH.elapsed().map_or(0, |since| since.as_millis() as i64)
}
