//! Every batch that has no outcome yet, and the one place where records get theirs.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Instant;

use super::batch::ProducerBatch;
use super::partition::Partition;
use crate::accumulator::{
    Ack, BatchId, Completion, IN_CALLBACK, PartitionId, RecordAccumulator, Run, Settled,
};
use crate::config::FailureCallback;
use crate::error::{Error, ErrorKind, Outcome};
use crate::metrics::Fact;
use crate::record::ProducerRecord;
use crate::sync::Promise;
use crate::wire::batch::HEADER_LEN;

pub(super) struct Ledger {
    accumulator: Arc<RecordAccumulator>,
    /// In the order of opening, so the first entry has the next deadline.
    entries: BTreeMap<BatchId, Entry>,
    /// Each flush, with the last batch that it waits for.
    flushes: VecDeque<(BatchId, Arc<Promise<()>>)>,
}

struct Entry {
    partition: PartitionId,
    deadline: Instant,
    completion: Arc<Completion>,
    /// The records without an outcome. Counted when the batch is sealed.
    unsettled: u32,
    runs: Vec<Run>,
}

/// Records of one batch that failed for one reason: their positions in it, and the reason.
pub(super) type Failed = (Range<u32>, Error);

impl Ledger {
    pub fn new(accumulator: Arc<RecordAccumulator>) -> Self {
        Self { accumulator, entries: BTreeMap::new(), flushes: VecDeque::new() }
    }

    pub fn open(
        &mut self,
        id: BatchId,
        partition: PartitionId,
        at: Instant,
        completion: Arc<Completion>,
    ) {
        let deadline = at + self.accumulator.settings.delivery_timeout;
        self.entries
            .insert(id, Entry { partition, deadline, completion, unsettled: 0, runs: Vec::new() });
    }

    pub fn seal(&mut self, id: BatchId, records: u32) {
        self.entry(id).unsettled = records;
    }

    /// The oldest batch, its partition and its deadline.
    pub fn oldest(&self) -> Option<(BatchId, PartitionId, Instant)> {
        self.entries.first_key_value().map(|(&id, entry)| (id, entry.partition, entry.deadline))
    }

    /// Keeps `flushed` once all batches so far have their outcomes, each of their pieces too.
    pub fn flush(&mut self, flushed: Arc<Promise<()>>) {
        match self.entries.last_key_value() {
            Some((&last, _)) => self.flushes.push_back((last, flushed)),
            None => flushed.keep(()),
        }
    }

    pub fn write(&mut self, batch: ProducerBatch, ack: Ack) {
        let (wire_len, uncompressed_len) =
            (batch.content.wire_len(), HEADER_LEN + batch.content.extent.len);
        self.accumulator.meter.note(Fact::Written {
            records: batch.records(),
            wire_len,
            uncompressed_len,
        });
        for (position, indexes) in batch.runs(0..batch.records()) {
            self.entry(batch.origin).add(Run { indexes, result: Ok(ack.skip(position)) });
        }
        // The memory is back before anyone hears of the outcome.
        let origin = batch.origin;
        drop(batch);
        self.complete_if_settled(origin);
    }

    /// Fails a whole batch: as unknown if it may be in the log, whatever `cause` says.
    pub fn fail(&mut self, partition: &Partition, batch: ProducerBatch, cause: Error) {
        let outcome =
            if batch.in_doubt || batch.in_flight { Outcome::Unknown } else { Outcome::NotWritten };
        let all = (0..batch.records(), cause.with_outcome(outcome));
        self.fail_some(partition, batch, vec![all]);
    }

    /// `failed` is in order of position. The batch's other records must live on in another.
    pub fn fail_some(&mut self, partition: &Partition, batch: ProducerBatch, failed: Vec<Failed>) {
        let place = partition.place();
        let failed: Vec<_> =
            failed.into_iter().map(|(run, cause)| (run, cause.context(&place))).collect();
        for (positions, error) in &failed {
            self.count_failed(positions.len() as u32, error);
            for (_, indexes) in batch.runs(positions.clone()) {
                self.entry(batch.origin).add(Run { indexes, result: Err(error.clone()) });
            }
        }
        match (&self.accumulator.settings.on_failure, failed.first()) {
            (Some(callback), _) => hand_back(callback, partition, &batch, &failed),
            // An abort has its own report, however many batches it discards.
            (None, Some((_, error))) if error.kind() != ErrorKind::TransactionAborted => {
                let records: usize = failed.iter().map(|(positions, _)| positions.len()).sum();
                tracing::error!(records, outcome = ?error.outcome(), "records failed: {error}");
            }
            (None, _) => {}
        }
        let origin = batch.origin;
        drop(batch);
        self.complete_if_settled(origin);
    }

    /// Fails whatever is left: records whose batch was lost in a panic.
    pub fn write_off(&mut self, cause: &Error) {
        let error = cause.clone().with_outcome(Outcome::Unknown);
        while let Some((id, ..)) = self.oldest() {
            let entry = self.entry(id);
            let unsettled = std::mem::take(&mut entry.unsettled);
            entry.runs = vec![Run { indexes: 0..u32::MAX, result: Err(error.clone()) }];
            self.count_failed(unsettled, &error);
            self.complete_if_settled(id);
        }
    }

    fn count_failed(&self, records: u32, error: &Error) {
        self.accumulator.tally.add_failed(records, error);
        self.accumulator.meter.note(Fact::Failed { records, outcome: error.outcome() });
    }

    fn entry(&mut self, id: BatchId) -> &mut Entry {
        self.entries.get_mut(&id).expect("a batch has its entry until all its records are settled")
    }

    fn complete_if_settled(&mut self, id: BatchId) {
        if self.entry(id).unsettled > 0 {
            return;
        }
        let Entry { completion, mut runs, .. } = self.entries.remove(&id).expect("just seen");
        runs.sort_unstable_by_key(|run| run.indexes.start);
        self.accumulator.meter.note(Fact::Buffered(self.accumulator.budget.in_use()));
        completion.keep(Settled { runs, at: self.accumulator.now() });

        let oldest = self.oldest().map(|(id, ..)| id);
        while let Some((_, flushed)) =
            self.flushes.pop_front_if(|(last, _)| oldest.is_none_or(|oldest| oldest > *last))
        {
            flushed.keep(());
        }
    }
}

impl Entry {
    fn add(&mut self, run: Run) {
        self.unsettled -= run.indexes.len() as u32;
        self.runs.push(run);
    }
}

fn hand_back(
    callback: &FailureCallback,
    partition: &Partition,
    batch: &ProducerBatch,
    failed: &[Failed],
) {
    let mut failed = failed.iter().peekable();
    IN_CALLBACK.set(true);
    batch.content.for_each_record(|record| {
        failed.next_if(|(positions, _)| positions.end <= record.position);
        let Some((_, error)) =
            failed.peek().filter(|(positions, _)| positions.contains(&record.position))
        else {
            return;
        };
        let record = ProducerRecord::new(&partition.topic.name)
            .partition(partition.index as i32)
            .timestamp(record.timestamp)
            .key(record.key)
            .value(record.value)
            .headers(record.headers);
        if catch_unwind(AssertUnwindSafe(|| callback(record, error))).is_err() {
            tracing::error!("the failure callback panicked on this failure: {error}");
        }
    });
    IN_CALLBACK.set(false);
}
