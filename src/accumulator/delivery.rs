//! A record's outcome: its batch's shared result, plus its index.

use std::cell::Cell;
use std::ops::Range;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Instant;

use super::batch::OpenBatch;
use crate::error::{Error, Outcome, Result};
use crate::record::RecordMetadata;
use crate::sync::Promise;

thread_local! {
    /// Whether this thread is a sender's, and is running the failure callback.
    pub(crate) static IN_CALLBACK: Cell<bool> = const { Cell::new(false) };
}

pub(crate) type Completion = Promise<Settled>;

/// The outcomes of a batch's records.
#[derive(Debug)]
pub(crate) struct Settled {
    /// In order. There are several if the batch was split.
    pub runs: Vec<Run>,
    pub at: Instant,
}

/// Neighbouring records of one batch that share an outcome.
#[derive(Debug)]
pub(crate) struct Run {
    pub indexes: Range<u32>,
    pub result: Result<Ack>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Ack {
    pub partition: i32,
    /// The offset of the first record.
    pub offset: Option<i64>,
    pub log_append_time: Option<i64>,
}

impl Ack {
    /// The same acknowledgement, for the record that is `records` further on.
    pub fn skip(self, records: u32) -> Self {
        Self { offset: self.offset.and_then(|offset| offset.checked_add(records.into())), ..self }
    }
}

/// The outcome of one accepted record: await it, or call [`wait`](Self::wait).
///
/// Dropping it unsends nothing, and hides nothing: a failure still reaches `flush` and `close`.
#[derive(Debug)]
pub struct Delivery {
    completion: Arc<Completion>,
    index: u32,
    timestamp: i64,
    waker_slot: usize,
}

impl Delivery {
    /// Blocks this thread until the record has its outcome.
    ///
    /// In a failure callback it fails at once, as unknown, because it could wait for itself.
    pub fn wait(self) -> Result<RecordMetadata> {
        match self.try_result() {
            Some(result) => result,
            None if IN_CALLBACK.get() => {
                Err(Error::waiting_in_callback().with_outcome(Outcome::Unknown))
            }
            None => pollster::block_on(self),
        }
    }

    /// The outcome, if the record has one yet.
    pub fn try_result(&self) -> Option<Result<RecordMetadata>> {
        self.completion.get().map(|settled| self.result(&settled.runs))
    }

    /// When the record got its outcome, if it has one yet. With this, latency can be measured at
    /// leisure, with no task waiting for each record.
    pub fn settled_at(&self) -> Option<Instant> {
        self.completion.get().map(|settled| settled.at)
    }

    #[inline(always)]
    fn result(&self, runs: &[Run]) -> Result<RecordMetadata> {
        let run = &runs[runs.partition_point(|run| run.indexes.end <= self.index)];
        let ack = run.result.as_ref().map_err(Error::clone)?.skip(self.index - run.indexes.start);
        let timestamp = ack.log_append_time.unwrap_or(self.timestamp);
        Ok(RecordMetadata { partition: ack.partition, offset: ack.offset, timestamp })
    }
}

impl Future for Delivery {
    type Output = Result<RecordMetadata>;

    #[inline(always)]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let this = self.get_mut();
        this.completion.poll(cx, &mut this.waker_slot).map(|settled| this.result(&settled.runs))
    }
}

/// What a send returns for the record that it appended: a [`Delivery`], or nothing.
pub(crate) trait Receipt {
    fn for_last_record(batch: &OpenBatch, timestamp: i64) -> Self;
}

impl Receipt for () {
    #[inline]
    fn for_last_record(_: &OpenBatch, _: i64) {}
}

impl Receipt for Delivery {
    #[inline]
    fn for_last_record(batch: &OpenBatch, timestamp: i64) -> Self {
        let (completion, index) = (batch.completion.clone(), batch.extent.records - 1);
        Self { completion, index, timestamp, waker_slot: 0 }
    }
}
