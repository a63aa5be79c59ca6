//! The record accumulator: where sending threads encode records, straight into batches.
//!
//! A record costs one partition's lock and one copy. Records never reach the sender; batches do.
//! Locks are taken in this order: a partition's tail, then the budget or the inbox. The waits'
//! lock is taken with no other held.

mod append;
mod arena;
mod batch;
mod budget;
mod command;
mod delivery;
mod directory;
mod inbox;
mod lines;
#[cfg(all(test, shuttle))]
mod races;
mod tally;
mod topic;
mod waits;

use std::sync::Arc;
use std::time::{Duration, Instant};

pub(crate) use append::{Append, Manner, Obstacle};
pub(crate) use batch::{BatchId, SealedBatch};
pub(crate) use budget::Budget;
pub(crate) use command::{Command, Milestone, Reply, TransactionId, transaction_has_ended};
pub use delivery::Delivery;
pub(crate) use delivery::{Ack, Completion, IN_CALLBACK, Receipt, Run, Settled};
pub(crate) use inbox::{Notice, Signal};
pub(crate) use lines::Ticket;
pub(crate) use topic::{PartitionId, PartitionSlot, Topic};
pub(crate) use waits::no_such_partition;

use self::directory::Directory;
use self::inbox::Inbox;
use self::tally::Tally;
use self::waits::Waits;
use crate::config::Settings;
use crate::error::{Error, Result};
use crate::metrics::{Meter, Metrics, Progress};
use crate::sync::{Mutex, Promise};
use crate::wire::batch::HEADER_LEN;

/// Monotonic time, read once a batch or a wait. Simulations pass their own.
pub(crate) type Clock = Box<dyn Fn() -> Instant + Send + Sync>;

pub(crate) struct RecordAccumulator {
    pub settings: Settings,
    pub budget: Arc<Budget>,
    pub waits: Arc<Waits>,
    pub inbox: Inbox,
    pub tally: Tally,
    pub meter: Meter,
    topics: Directory,
    clock: Clock,
    rng: Mutex<fastrand::Rng>,
}

impl RecordAccumulator {
    pub fn new(settings: Settings, clock: Clock, rng: fastrand::Rng) -> Self {
        let waits = Arc::<Waits>::default();
        Self {
            budget: Budget::new(settings.buffer_memory, waits.clone()),
            meter: Meter::new(&settings.client_id),
            settings,
            waits,
            inbox: Inbox::default(),
            tally: Tally::default(),
            topics: Directory::default(),
            clock,
            rng: Mutex::new(rng),
        }
    }

    pub fn now(&self) -> Instant {
        (self.clock)()
    }

    /// When a batch is due. Timers fire up to a tick late, and `linger.ms` is an upper bound.
    pub fn linger(&self) -> Duration {
        const TICK: Duration = Duration::from_millis(1);
        let linger = self.settings.linger;
        if linger >= 2 * TICK { linger - TICK } else { linger }
    }

    /// The bytes of records that `batch.size` leaves room for.
    pub fn batch_limit(&self) -> usize {
        self.settings.batch_size.saturating_sub(HEADER_LEN)
    }

    /// Adds a topic, which sends cannot use until it is published.
    pub fn add_topic(&self, name: &str) -> Arc<Topic> {
        let topic = Arc::new(Topic::new(name, self.batch_limit()));
        self.topics.insert(topic.clone());
        topic
    }

    /// Lets sends use the first `partition_count` of the topic's slots.
    pub fn publish(&self, topic: &Topic, partition_count: u32, now: Instant) {
        topic.mend_lanes(partition_count, &mut self.rng.lock());
        self.waits.publish(&topic.name, partition_count, now, || topic.publish(partition_count));
    }

    /// Ends all lingering, and waits until every record accepted so far has its outcome.
    pub async fn flush(&self) -> Result<()> {
        let flushed = Arc::<Promise<()>>::default();
        if self.inbox.post(Notice::Flush(flushed.clone())).is_ok() {
            self.inbox.wake();
            flushed.wait().await;
        }
        self.tally.check()
    }

    /// Refuses further sends, and has the sender end once it is done or `timeout` has passed.
    pub fn close(&self, timeout: Option<Duration>) {
        self.refuse_sends(&Error::closed());
        // Fails only if the sender has ended already.
        let _ = self.inbox.post(Notice::Close { timeout });
        self.inbox.wake();
    }

    pub fn refuse_sends(&self, reason: &Error) {
        self.inbox.close(reason);
        self.waits.close(reason);
    }

    pub fn progress(&self) -> Progress {
        Progress { buffered_bytes: self.budget.in_use(), ..self.meter.progress() }
    }

    pub fn metrics(&self) -> Metrics {
        let mut metrics = self.meter.snapshot();
        metrics.progress.buffered_bytes = self.budget.in_use();
        Metrics {
            buffer_memory: self.settings.buffer_memory,
            waiting_sends: self.waits.count(),
            ..metrics
        }
    }
}
