//! A sealed batch on its way to an outcome.

use std::ops::Range;
use std::sync::Arc;

use smallvec::SmallVec;

use super::sequence::Stamp;
use crate::accumulator::{BatchId, Budget, SealedBatch};
use crate::wire::Records;
use crate::wire::batch::BatchHeader;
use crate::wire::compression::Compressor;

/// Names a batch, or a piece of one. A partition's batches are in the order of their keys.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct BatchKey {
    pub origin: BatchId,
    first_index: u32,
}

#[derive(Debug)]
pub(super) struct ProducerBatch {
    /// The batch that the records were appended to, whose deadline this one has.
    pub origin: BatchId,
    /// The records' indexes in that batch.
    indexes: SmallVec<[Range<u32>; 2]>,
    pub content: SealedBatch,
    /// Not to be sent until its compressed form is back.
    pub awaits_compression: bool,
    /// Given when it is first sent. A broker recognises a retry by it.
    pub stamp: Option<Stamp>,
    pub in_flight: bool,
    /// Whether an earlier attempt may have reached the log. No later refusal can disprove that,
    /// because brokers look for duplicates last.
    pub in_doubt: bool,
    /// Whether it was cut from a batch in doubt, which the broker may have whole.
    pub is_cut_from_doubt: bool,
    pub failed_attempts: u32,
    pub corrupt_attempts: u32,
}

impl ProducerBatch {
    pub fn new(origin: BatchId, content: SealedBatch) -> Self {
        Self {
            origin,
            indexes: SmallVec::from_iter(Some(0..content.extent.records)),
            content,
            awaits_compression: false,
            stamp: None,
            in_flight: false,
            in_doubt: false,
            is_cut_from_doubt: false,
            failed_attempts: 0,
            corrupt_attempts: 0,
        }
    }

    pub fn key(&self) -> BatchKey {
        BatchKey { origin: self.origin, first_index: self.indexes[0].start }
    }

    pub fn records(&self) -> u32 {
        self.content.extent.records
    }

    /// A header for the present stamp, and the shared body.
    pub fn encode(&self, is_transactional: bool) -> Records {
        let mut header = self.content.header();
        if is_transactional {
            header.attributes |= BatchHeader::TRANSACTIONAL;
        }
        if let Some(stamp) = self.stamp {
            stamp.write_to(&mut header);
        }
        let body = &self.content.body;
        Records(vec![header.encode_with(body, self.content.checksum).to_vec().into(), body.clone()])
    }

    /// The records at `positions`, as runs of original indexes, each with its first position.
    pub fn runs(&self, positions: Range<u32>) -> impl Iterator<Item = (u32, Range<u32>)> {
        let mut next = 0;
        self.indexes.iter().filter_map(move |run| {
            let first = next;
            next += run.end - run.start;
            let (start, end) = (positions.start.max(first), positions.end.min(next));
            (start < end).then(|| (start, run.start + start - first..run.start + end - first))
        })
    }

    /// A batch of the records at `positions`, which are in order and not empty.
    ///
    /// It keeps this batch's deadline and its doubt, and its share of the sequence numbers.
    pub fn rebuild(
        &self,
        positions: &[Range<u32>],
        compressor: &mut Compressor,
        budget: &Arc<Budget>,
    ) -> Self {
        let keep = |position| {
            let run = positions.get(positions.partition_point(|run| run.end <= position));
            run.is_some_and(|run| run.contains(&position))
        };
        Self {
            indexes: positions
                .iter()
                .flat_map(|run| self.runs(run.clone()))
                .map(|(_, run)| run)
                .collect(),
            content: self.content.subset(keep, budget).compress(compressor, budget),
            awaits_compression: false,
            stamp: self.stamp.map(|stamp| stamp.skip(positions[0].start)),
            is_cut_from_doubt: self.in_doubt,
            ..*self
        }
    }
}
