//! The sender: decides what to send, when, and what each answer means. No I/O and no clock.
//!
//! Events and the time go in; actions and the next deadline come out. The thread in `net` runs it
//! on sockets, and the simulation runs the same code on a virtual clock.

mod answer;
mod backoff;
mod batch;
mod control;
mod coordinator;
mod coordinator_answer;
mod expiry;
mod intake;
mod ledger;
mod link;
mod metadata;
mod pace;
mod partition;
mod produce;
mod sequence;
mod spread;
mod transaction;
mod verdict;

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap, VecDeque};
use std::sync::Arc;
use std::time::Instant;

use bytes::Bytes;

pub(crate) use self::intake::{CompressionJob, MAX_COMPRESSION_JOBS};
pub(crate) use self::link::{ConnectionId, Peer};

use self::batch::BatchKey;
use self::control::Control;
use self::coordinator::Coordination;
use self::intake::OpenBatches;
use self::ledger::Ledger;
use self::link::{Link, Purpose};
use self::metadata::Metadata;
use self::partition::Partition;
use self::sequence::ProducerEpoch;
use self::spread::Spread;
use self::transaction::{Transaction, Waiter};
use crate::accumulator::{Notice, PartitionId, RecordAccumulator};
use crate::address::{Address, Target};
use crate::config::{Acks, Settings};
use crate::error::{Error, Result};
use crate::sync::Promise;
use crate::wire::compression::Compressor;
use crate::wire::messages::{
    ApiVersionsResponse, InitProducerIdRequest, MetadataRequest, ProduceRequest,
};
use crate::wire::{DecodeError, Frame, decode_response};

/// What the sender wants done.
#[derive(Debug)]
pub(crate) enum Action {
    /// Answered by `Connected` or `Disconnected`.
    Connect {
        id: ConnectionId,
        target: Target,
    },
    Send {
        id: ConnectionId,
        frame: Frame,
    },
    /// Close at once. Needs no answer.
    Disconnect {
        id: ConnectionId,
    },
    /// Answered by `Compressed`.
    Compress(CompressionJob),
}

/// What has happened.
#[derive(Debug)]
pub(crate) enum Event {
    Connected {
        id: ConnectionId,
        address: Address,
        versions: ApiVersionsResponse,
    },
    /// A frame came, on a connection that expects answers.
    Response {
        id: ConnectionId,
        content: Bytes,
    },
    /// A whole frame was written, on a connection that expects none.
    Written {
        id: ConnectionId,
    },
    /// `begun` is the number of frames of which any byte may have left.
    Disconnected {
        id: ConnectionId,
        cause: Error,
        begun: u64,
    },
    Compressed(CompressionJob),
}

impl ConnectionId {
    /// With `acks=0` no answer comes to a batch; one that does all the same is to be dropped.
    pub fn expects_answers(self, settings: &Settings) -> bool {
        self.peer == Peer::Control || settings.acks != Acks::None
    }
}

pub(crate) struct Sender {
    accumulator: Arc<RecordAccumulator>,
    notices: VecDeque<Notice>,
    actions: VecDeque<Action>,
    rng: fastrand::Rng,

    metadata: Metadata,
    control: Control,
    links: BTreeMap<Peer, Link>,
    spread: Spread,
    /// Set when the broker that is asked for metadata may be cut off from the others.
    wants_other_control: bool,
    /// `None` until a broker has given an id, and again when its epochs are used up.
    producer: Option<ProducerEpoch>,

    /// Indexed by `PartitionId`.
    partitions: Vec<Partition>,
    ledger: Ledger,
    lingering: OpenBatches,
    due: OpenBatches,
    retry_timers: BinaryHeap<Reverse<(Instant, PartitionId)>>,

    transaction: Option<Transaction>,
    coordination: Coordination,
    waiters: Vec<Waiter>,

    compressor: Compressor,
    uncompressed: VecDeque<(PartitionId, BatchKey)>,
    compression_jobs: usize,

    /// Kept with the first metadata, or the first failure to get it.
    started: Arc<Promise<Result<()>>>,
    fatal: Option<Error>,
    is_closing: bool,
    close_at: Option<Instant>,
    is_done: bool,
}

impl Sender {
    pub fn new(accumulator: Arc<RecordAccumulator>, rng: fastrand::Rng) -> Self {
        let mut control = Control::default();
        control.refresh.want();
        Self {
            notices: VecDeque::new(),
            actions: VecDeque::new(),
            rng,
            metadata: Metadata::default(),
            control,
            links: BTreeMap::new(),
            spread: Spread::default(),
            wants_other_control: false,
            producer: None,
            partitions: Vec::new(),
            ledger: Ledger::new(accumulator.clone()),
            lingering: VecDeque::new(),
            due: VecDeque::new(),
            retry_timers: BinaryHeap::new(),
            transaction: None,
            coordination: Coordination::new(accumulator.settings.is_transactional()),
            waiters: Vec::new(),
            compressor: accumulator.settings.compressor(),
            uncompressed: VecDeque::new(),
            compression_jobs: 0,
            started: Arc::default(),
            fatal: None,
            is_closing: false,
            close_at: None,
            is_done: false,
            accumulator,
        }
    }

    fn settings(&self) -> &Settings {
        &self.accumulator.settings
    }

    pub fn started(&self) -> Arc<Promise<Result<()>>> {
        self.started.clone()
    }

    /// Whether every record has its outcome and no more can come.
    pub fn is_done(&self) -> bool {
        self.is_done
    }

    pub fn next_action(&mut self) -> Option<Action> {
        self.actions.pop_front()
    }

    /// Takes note of an event. Call [`Self::poll`] after a run of them.
    pub fn handle(&mut self, event: Event, now: Instant) {
        match event {
            Event::Connected { id, address, versions } => {
                self.on_connected(id, address, versions, now)
            }
            Event::Response { id, content } => {
                if let Err(cause) = self.on_response(id, content, now) {
                    self.disconnect(id.peer, Error::malformed(cause), now);
                }
            }
            Event::Written { id } => {
                if let Some(Purpose::Produce(attempts)) = self.finish_request(id, 0, now) {
                    attempts
                        .into_iter()
                        .for_each(|attempt| self.on_written(id, attempt, None, now));
                }
            }
            Event::Disconnected { id, cause, begun } => self.on_disconnected(id, cause, begun, now),
            Event::Compressed(job) => self.on_compressed(job),
        }
    }

    /// Does all that is due, and returns when to call again if nothing happens before.
    pub fn poll(&mut self, now: Instant) -> Option<Instant> {
        self.read_notices(now);
        self.run_timers(now);
        let mut seal_at = None;
        if self.fatal.is_none() {
            if std::mem::take(&mut self.wants_other_control) {
                self.hang_up(Peer::Control);
            }
            self.discard_if_doomed();
            self.send_coordinator_request(now);
            self.answer_waiters(now);
            if self.is_closed(now) {
                self.end_for_close(now);
                return None;
            }
            self.update_spread(now);
            self.send_produce_requests(now);
            self.send_control_requests(now);
            seal_at = self.seal_old_batches(now);
            self.start_compression_jobs();
        }
        if let Some(cause) = self.fatal.take() {
            self.abort(cause, now);
            return None;
        }
        self.next_deadline(now).into_iter().chain(seal_at).min()
    }

    fn run_timers(&mut self, now: Instant) {
        self.time_out_links(now);
        self.expire_batches(now);
        if self.linger_deadline().is_some_and(|at| now >= at) {
            self.end_lingering();
        }
        while let Some(&Reverse((at, id))) = self.retry_timers.peek()
            && now >= at
        {
            self.retry_timers.pop();
            self.list(id);
        }
    }

    fn next_deadline(&mut self, now: Instant) -> Option<Instant> {
        let timers = [
            self.linger_deadline(),
            self.accumulator
                .waits
                .expire(now, self.settings(), |for_memory| self.trouble_of_waits(for_memory, now)),
            self.ledger.oldest().map(|(.., deadline)| deadline),
            self.retry_timers.peek().map(|&Reverse((at, _))| at),
            self.control.deadline(now),
            self.metadata.stale_at,
            self.close_at,
            self.coordination.retry_at.filter(|&at| at > now),
            self.waiters.iter().filter_map(|waiter| waiter.deadline).min(),
        ];
        let links =
            self.links.iter().map(|(&peer, link)| link.deadline(peer, now, self.settings()));
        timers.into_iter().chain(links).flatten().min()
    }

    fn on_response(
        &mut self,
        id: ConnectionId,
        content: Bytes,
        now: Instant,
    ) -> Result<(), DecodeError> {
        if self.session(id).is_none() {
            return Ok(());
        }
        let request =
            self.oldest_request(id).ok_or(DecodeError::Invalid("answer to no request"))?;
        let (version, correlation_id) = (request.version, request.correlation_id());
        match request.purpose {
            Purpose::Produce(_) => {
                let response = decode_response::<ProduceRequest>(content, version, correlation_id)?;
                // An older broker has waited out its throttle before it answers.
                let throttle_ms = if version >= 6 { response.throttle_time_ms } else { 0 };
                if let Some(Purpose::Produce(attempts)) = self.finish_request(id, throttle_ms, now)
                {
                    self.on_produce_response(id, &response, version, attempts, now);
                }
            }
            Purpose::Metadata(..) => {
                let response =
                    decode_response::<MetadataRequest>(content, version, correlation_id)?;
                if let Some(Purpose::Metadata(lookup, topics)) =
                    self.finish_request(id, response.throttle_time_ms, now)
                {
                    let is_settled = self.on_metadata(response, version, &topics, now);
                    self.on_lookup_answered(lookup, is_settled, now);
                    self.spread.is_stale = true;
                }
            }
            Purpose::Coordination => {
                self.on_coordinator_response(id, content, version, correlation_id, now)?
            }
            Purpose::ProducerId => {
                let response =
                    decode_response::<InitProducerIdRequest>(content, version, correlation_id)?;
                self.finish_request(id, response.throttle_time_ms, now);
                self.on_producer_id(response, now);
            }
        }
        Ok(())
    }

    fn on_request_lost(
        &mut self,
        purpose: Purpose,
        maybe_received: bool,
        cause: &Error,
        now: Instant,
    ) {
        match purpose {
            Purpose::Produce(attempts) => {
                attempts
                    .into_iter()
                    .for_each(|attempt| self.on_no_answer(attempt, maybe_received, cause, now));
            }
            Purpose::Metadata(lookup, _) => self.control.schedule(lookup).lost(),
            Purpose::ProducerId => self.control.producer_id.lost(),
            Purpose::Coordination => self.on_step_lost(maybe_received, cause, now),
        }
    }
}
