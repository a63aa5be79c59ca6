//! Takes batches over from the accumulator: lingering, sealing and compression.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::batch::{BatchKey, ProducerBatch};
use super::link::Link;
use super::partition::{Open, Partition};
use super::{Action, Sender};
use crate::accumulator::{BatchId, Budget, Notice, PartitionId, SealedBatch, Signal};
use crate::metrics::Fact;
use crate::wire::compression::{Compression, Compressor};

/// Below this, handing a batch to another thread costs more than compressing it.
const MAX_INLINE_COMPRESSION_LEN: usize = 4 << 10;
/// Keeps the workers busy, and bounds the memory that their results take beyond the budget.
pub(crate) const MAX_COMPRESSION_JOBS: usize = 8;

/// A job takes batches until it has this many bytes, since each costs two wake-ups.
const JOB_LEN: usize = 64 << 10;
const MAX_PATIENCE: Duration = Duration::from_millis(10);

/// Batches to compress on any thread; afterwards, the results.
#[derive(Debug)]
pub(crate) struct CompressionJob(Vec<(PartitionId, BatchKey, SealedBatch)>);

impl CompressionJob {
    pub fn run(self, compressor: &mut Compressor, budget: &Arc<Budget>) -> Self {
        let compress = |(id, key, content): (_, _, SealedBatch)| {
            (id, key, content.compress(compressor, budget))
        };
        Self(self.0.into_iter().map(compress).collect())
    }
}

/// Batches that were open when last seen, oldest first, each with the time of its opening.
pub(super) type OpenBatches = VecDeque<(BatchId, PartitionId, Instant)>;

fn oldest_open(
    batches: &mut OpenBatches,
    partitions: &[Partition],
) -> Option<(BatchId, PartitionId, Instant)> {
    while batches.pop_front_if(|(id, partition, _)| !partitions[partition.0].is_open(*id)).is_some()
    {
    }
    batches.front().copied()
}

impl Sender {
    pub(super) fn read_notices(&mut self, now: Instant) {
        self.accumulator.inbox.take(&mut self.notices);
        if !self.notices.is_empty() {
            self.accumulator.meter.note(Fact::Buffered(self.accumulator.budget.in_use()));
        }
        while let Some(notice) = self.notices.pop_front() {
            match notice {
                Notice::Opened { id, partition: partition_id, at, completion } => {
                    self.ledger.open(id, partition_id, at, completion);
                    self.lingering.push_back((id, partition_id, at));
                    let partition = &mut self.partitions[partition_id.0];
                    partition.open = Some(Open { id, is_due: false });
                    self.metadata.topic(&partition.topic.name).mark_used(now);
                    // A send that cannot wait has used metadata that is no longer kept fresh.
                    if partition.topic.is_idle() {
                        self.want_refresh();
                    }
                    self.join_transaction(partition_id);
                }
                Notice::Filled { id, partition, batch } => self.enqueue(partition, id, batch),
                Notice::Flush(flushed) => {
                    self.ledger.flush(flushed);
                    self.end_lingering();
                }
                Notice::Close { timeout } => {
                    let deadline = timeout.and_then(|timeout| now.checked_add(timeout));
                    self.close_at = self.close_at.into_iter().chain(deadline).min();
                    self.is_closing = true;
                    // Left open, it would stall `read_committed` consumers until it timed out.
                    self.end_transaction(false);
                    self.end_lingering();
                }
                Notice::Command(command) => self.on_command(command),
                Notice::Signal(Signal::Starved) => {
                    self.end_lingering();
                    self.start_spread(now);
                }
                Notice::Signal(Signal::TopicWanted) => self.control.discovery.want_at_once(),
                Notice::Signal(Signal::PartitionWanted) => self.control.discovery.want(),
                Notice::Signal(Signal::Waiting) => {}
            }
        }
    }

    /// Whether a full batch need not wake the sender: an answer or a codec soon will, or else the
    /// end of that batch's short linger. Under load this saves a wake-up for each small batch.
    pub fn is_patient(&self) -> bool {
        self.settings().linger <= MAX_PATIENCE
            && (self.compression_jobs > 0 || self.links.values().any(Link::awaits_answer))
    }

    /// When the oldest open batch has lingered long enough.
    pub(super) fn linger_deadline(&mut self) -> Option<Instant> {
        let (.., opened_at) = oldest_open(&mut self.lingering, &self.partitions)?;
        Some(opened_at + self.accumulator.linger())
    }

    /// Seals the due batches that no connection has taken for long, and returns when the next is.
    ///
    /// A record has its batch's deadline, so one that joined an old batch would get little time.
    pub(super) fn seal_old_batches(&mut self, now: Instant) -> Option<Instant> {
        loop {
            let (_, partition, opened_at) = oldest_open(&mut self.due, &self.partitions)?;
            let deadline = opened_at + self.settings().delivery_timeout / 10;
            if now < deadline {
                return Some(deadline);
            }
            self.due.pop_front();
            self.seal_open(partition);
        }
    }

    /// Makes every open batch due. They go together, since one request can carry them all.
    pub(super) fn end_lingering(&mut self) {
        while let Some((id, partition, opened_at)) = self.lingering.pop_front() {
            if self.partitions[partition.0].is_open(id) {
                self.partitions[partition.0].open = Some(Open { id, is_due: true });
                self.due.push_back((id, partition, opened_at));
                self.list(partition);
            }
        }
    }

    /// Does nothing if a sending thread has just filled the batch: its notice is on the way.
    pub(super) fn seal_open(&mut self, id: PartitionId) {
        let partition = &self.partitions[id.0];
        if let Some(open) = partition.open
            && let Some(content) = partition.slot().seal(open.id)
        {
            self.enqueue(id, open.id, content);
        }
    }

    fn enqueue(&mut self, id: PartitionId, origin: BatchId, content: SealedBatch) {
        self.ledger.seal(origin, content.extent.records);
        let mut batch = ProducerBatch::new(origin, content);
        if batch.content.extent.len <= MAX_INLINE_COMPRESSION_LEN {
            batch.content = batch.content.compress(&mut self.compressor, &self.accumulator.budget);
        } else if self.settings().compression != Compression::None {
            batch.awaits_compression = true;
            self.uncompressed.push_back((id, batch.key()));
        }
        let partition = &mut self.partitions[id.0];
        partition.open = None;
        // Most partitions never hold a second, and there may be very many.
        partition.batches.reserve_exact(usize::from(partition.batches.is_empty()));
        partition.batches.push_back(batch);
        partition.slot().set_backlog(partition.batches.len());
        self.list(id);
    }

    pub(super) fn start_compression_jobs(&mut self) {
        while self.compression_jobs < MAX_COMPRESSION_JOBS {
            let (mut batches, mut len) = (Vec::new(), 0);
            while len < JOB_LEN
                && let Some((id, key)) = self.uncompressed.pop_front()
            {
                let partition = &self.partitions[id.0];
                if let Some(position) = partition.position(key) {
                    let content = partition.batches[position].content.clone();
                    len += content.extent.len;
                    batches.push((id, key, content));
                }
            }
            if batches.is_empty() {
                return;
            }
            self.compression_jobs += 1;
            self.actions.push_back(Action::Compress(CompressionJob(batches)));
        }
    }

    pub(super) fn on_compressed(&mut self, job: CompressionJob) {
        self.compression_jobs -= 1;
        for (id, key, content) in job.0 {
            let partition = &mut self.partitions[id.0];
            if let Some(position) = partition.position(key) {
                let batch = &mut partition.batches[position];
                (batch.content, batch.awaits_compression) = (content, false);
                self.list(id);
            }
        }
    }
}
