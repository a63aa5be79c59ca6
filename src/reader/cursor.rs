//! How far one partition has been read.

use std::collections::VecDeque;
use std::ops::Range;

use super::aborted::{Aborted, offset_after};
use super::metadata::Leader;
use super::requests::Answer;
use super::retry::Retry;
use super::{Batch, Start};
use crate::config::Settings;
use crate::error::{Error, ErrorKind, Result};
use crate::wire::ErrorCode;
use crate::wire::batch::RecordBatch;

/// The end of a partition that is followed.
const NO_END: i64 = i64::MAX;

#[derive(Debug)]
pub(super) struct Cursor {
    partition: i32,
    start: Start,
    follow: bool,
    /// The offsets still to fetch; `None` until a leader has said what the partition holds.
    pub unread: Option<Range<i64>>,
    /// `None` after a failure, until metadata names one again.
    pub leader: Option<Leader>,
    /// Whether a request about the partition is under way.
    pub asked: bool,
    retry: Retry,
}

/// A batch that was fetched. It is decompressed only when its turn comes, to bound memory.
#[derive(Debug)]
pub(super) struct Fetched {
    stored: RecordBatch,
    partition: i32,
    leader_id: i32,
    wanted: Range<i64>,
}

impl Fetched {
    pub fn decode(self) -> Result<Batch> {
        let Self { stored, partition, leader_id, wanted } = self;
        let checked = stored.verify_checksum();
        checked.and_then(|()| Batch::decode(&stored, partition, leader_id, wanted)).map_err(
            |cause| {
                let offset = stored.header.base_offset;
                Error::new(ErrorKind::Protocol, cause)
                    .context(format_args!("partition {partition}, offset {offset}"))
            },
        )
    }
}

impl Cursor {
    pub fn new(partition: i32, start: Start, follow: bool) -> Self {
        let retry = Retry::default();
        Self { partition, start, follow, unread: None, leader: None, asked: false, retry }
    }

    pub fn is_finished(&self) -> bool {
        self.unread.as_ref().is_some_and(Range::is_empty)
    }

    /// Gives `error` back unless it is worth finding the leader again.
    pub fn fail(&mut self, error: Error, settings: &Settings) -> Result<()> {
        self.leader = None;
        self.retry.allow(error.context(format_args!("partition {}", self.partition)), settings)
    }

    pub fn advance(
        &mut self,
        answer: Result<Answer>,
        leader_id: i32,
        queue: &mut VecDeque<Fetched>,
    ) -> Result<()> {
        match (answer, &mut self.unread) {
            (Ok(Answer::Holds(held, end)), _) => {
                let first = first_offset(self.start, held, end)?;
                self.unread = Some(first..if self.follow { NO_END } else { end });
            }
            (Ok(Answer::Batches(batches, aborted)), Some(unread)) if !batches.is_empty() => {
                let (partition, before) = (self.partition, unread.start);
                let mut aborted = Aborted::new(aborted);
                for stored in batches {
                    // An aborted batch is queued too: damage could have made it look aborted.
                    let wanted = if aborted.holds(&stored) { 0..0 } else { unread.clone() };
                    let is_due = !unread.is_empty();
                    unread.start = unread.start.max(offset_after(&stored));
                    if is_due {
                        queue.push_back(Fetched { stored, partition, leader_id, wanted });
                    }
                }
                if unread.start == before {
                    return Err(stalled(before));
                }
            }
            (Ok(Answer::Idle(end)), Some(unread)) if !self.follow || unread.start < end => {
                return Err(stalled(unread.start));
            }
            (Err(error), Some(unread)) if error.code() == Some(ErrorCode::OFFSET_OUT_OF_RANGE) => {
                return Err(error.context(format_args!("offset {} is gone", unread.start)));
            }
            (answer, _) => drop(answer?),
        }
        self.retry = Retry::default();
        Ok(())
    }
}

fn first_offset(start: Start, held: Range<i64>, end: i64) -> Result<i64> {
    match start {
        Start::Beginning => Ok(held.start),
        Start::End => Ok(end),
        Start::BeforeEnd(count) => Ok(end.saturating_sub_unsigned(count).max(held.start)),
        Start::Offset(offset) if (held.start..=held.end).contains(&offset) => Ok(offset),
        Start::Offset(offset) => {
            let detail = format!("{offset} is not from {} to {}", held.start, held.end);
            Err(Error::broker(ErrorCode::OFFSET_OUT_OF_RANGE, Some(&detail)))
        }
    }
}

/// Retried, since a new leader can be behind for a moment. To skip ahead could hide records.
fn stalled(offset: i64) -> Error {
    Error::connection(format_args!("the leader sends nothing from offset {offset} on"))
}
