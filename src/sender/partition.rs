//! One partition's queue of batches, and the rules that keep them in order.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::batch::{BatchKey, ProducerBatch};
use super::link::{ConnectionId, Peer};
use super::sequence::{ProducerEpoch, Sequence};
use crate::accumulator::{BatchId, PartitionSlot, Topic, TransactionId};
use crate::error::{Error, place};
use crate::wire::{ErrorCode, Uuid};

/// A broker recognises a duplicate only among a producer's last five batches.
const MAX_BATCHES_IN_FLIGHT: usize = 5;
/// After this long the broker may have forgotten the producer.
const PROOF_LIFETIME: Duration = Duration::from_secs(10);

#[derive(Debug)]
pub(super) struct Partition {
    pub topic: Arc<Topic>,
    pub topic_id: Uuid,
    pub index: u32,
    pub leader: Option<i32>,
    /// Negative when it is not known.
    pub leader_epoch: i32,
    /// Which of the connections to the leader it uses.
    pub connection: u32,
    /// Sealed batches, oldest first. Those with a stamp are at the front.
    pub batches: VecDeque<ProducerBatch>,
    /// The batch that sending threads are filling.
    pub open: Option<Open>,
    /// Attempts that have no answer yet, those of expired batches included.
    pub in_flight: usize,
    pub sequence: Sequence,
    /// The last transaction that had a batch here, and whether its coordinator knows.
    pub transaction: TransactionId,
    pub is_registered: bool,
    /// Where the leader last showed that it knows our sequence.
    ///
    /// Only then may batches overlap. A broker that does not know a producer accepts any sequence,
    /// so a second batch could land while the first is refused.
    proof: Option<ConnectionId>,
    last_ack: Option<Instant>,
    /// The offset after our last acknowledged record.
    pub end_offset: Option<i64>,
    uses_log_append_time: bool,
    pub retry_at: Option<Instant>,
    /// Whose ready list this is on.
    pub listed_on: Option<Peer>,
    /// The last real cause, for a batch that expires.
    pub trouble: Option<Error>,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Open {
    pub id: BatchId,
    pub is_due: bool,
}

impl Partition {
    pub fn new(topic: Arc<Topic>, index: u32) -> Self {
        Self {
            topic,
            topic_id: Uuid::NONE,
            index,
            leader: None,
            leader_epoch: -1,
            connection: 0,
            batches: VecDeque::new(),
            open: None,
            in_flight: 0,
            sequence: Sequence::default(),
            transaction: TransactionId::NONE,
            is_registered: true,
            proof: None,
            last_ack: None,
            end_offset: None,
            uses_log_append_time: false,
            retry_at: None,
            listed_on: None,
            trouble: None,
        }
    }

    pub fn slot(&self) -> &PartitionSlot {
        self.topic.slot(self.index)
    }

    /// Where its batches go.
    pub fn peer(&self) -> Option<Peer> {
        self.leader.map(|leader| Peer::Node(leader, self.connection))
    }

    pub fn place(&self) -> String {
        place(&self.topic.name, Some(self.index as i32))
    }

    pub fn position(&self, key: BatchKey) -> Option<usize> {
        // It is nearly always at the front, and the rest of a long queue is not in the cache.
        let near =
            self.batches.iter().take(MAX_BATCHES_IN_FLIGHT + 1).position(|it| it.key() == key);
        near.or_else(|| self.batches.binary_search_by_key(&key, ProducerBatch::key).ok())
    }

    pub fn is_open(&self, id: BatchId) -> bool {
        self.open.is_some_and(|open| open.id == id)
    }

    pub fn is_empty(&self) -> bool {
        self.batches.is_empty() && self.open.is_none()
    }

    /// Whether a batch is waiting to be sent, be it allowed yet or not.
    pub fn has_work(&self) -> bool {
        self.open.is_some_and(|open| open.is_due) || self.has_sealed_work()
    }

    pub fn has_sealed_work(&self) -> bool {
        self.batches.iter().any(|batch| !batch.in_flight)
    }

    pub fn set_leader(&mut self, leader: Option<i32>, epoch: i32) {
        if (leader, epoch) != (self.leader, self.leader_epoch) {
            self.stop_overlapping();
            // The pause was for the old leader's sake.
            self.retry_at = None;
            self.connection = 0;
        }
        (self.leader, self.leader_epoch) = (leader, epoch);
        self.slot().set_has_leader(leader.is_some());
    }

    /// The position of the batch that may go out on `connection` now, if the rules allow one.
    ///
    /// Without proof, one batch is in flight at a time. That also keeps a new leader waiting until
    /// the requests to the old one have ended.
    pub fn next_position(&mut self, connection: ConnectionId, now: Instant) -> Option<usize> {
        if !self.is_registered || self.retry_at.is_some_and(|at| now < at) {
            return None;
        }
        if self.in_flight == 0 {
            // A proof for another connection would let the next batch overtake this one there.
            if self.proof != Some(connection) || self.is_silent_for(PROOF_LIFETIME, now) {
                self.stop_overlapping();
            }
            return Some(0);
        }
        let is_proven = self.proof == Some(connection);
        (is_proven && !self.sequence.broken && self.in_flight < MAX_BATCHES_IN_FLIGHT)
            .then_some(self.in_flight)
    }

    /// Gives the batch at `position` its stamp. Returns false if it must wait for one.
    pub fn stamp(&mut self, position: usize, producer: &mut Option<ProducerEpoch>) -> bool {
        if self.batches[position].stamp.is_some() {
            // A retry goes alone: later batches could push it out of the five that the broker knows.
            self.stop_overlapping();
            return position == 0;
        }
        // Batches of an older epoch keep their stamps, so the new one begins only after them.
        if position == 0 && self.sequence.realign(producer) {
            self.stop_overlapping();
        }
        let batch = &mut self.batches[position];
        batch.stamp = self.sequence.stamp(*producer, batch.records());
        batch.stamp.is_some()
    }

    /// Takes out the batch at `position`, which the broker has acknowledged.
    pub fn acknowledge(
        &mut self,
        position: usize,
        connection: ConnectionId,
        now: Instant,
    ) -> ProducerBatch {
        let batch = self.remove(position);
        if let Some(stamp) = batch.stamp {
            self.sequence.acknowledge(stamp, batch.records());
            self.proof = (position == 0).then_some(connection);
            self.last_ack = Some(now);
        }
        if position == 0 {
            self.trouble = None;
        }
        batch
    }

    /// The time that the broker gave an acknowledged batch in place of its own, if it gave one.
    pub fn log_append_time(&mut self, batch: &ProducerBatch, reported: i64) -> Option<i64> {
        // For a duplicate, brokers report the stored batch's greatest timestamp on any topic.
        let may_be_our_own = batch.in_doubt && reported == batch.content.header().max_timestamp;
        if !may_be_our_own {
            self.uses_log_append_time = reported >= 0;
        }
        self.uses_log_append_time.then_some(reported)
    }

    pub fn remove(&mut self, position: usize) -> ProducerBatch {
        let batch = self.batches.remove(position).expect("the position was just found");
        self.slot().set_backlog(self.batches.len());
        batch
    }

    pub fn is_silent_for(&self, time: Duration, now: Instant) -> bool {
        self.last_ack.is_none_or(|at| now > at + time)
    }

    pub fn why_broken(&self) -> Error {
        self.trouble
            .clone()
            .unwrap_or_else(|| Error::broker(ErrorCode::OUT_OF_ORDER_SEQUENCE_NUMBER, None))
    }

    pub fn stop_overlapping(&mut self) {
        self.proof = None;
    }

    /// Once a broken sequence has nothing in flight, takes the stamps back, to be given anew.
    ///
    /// Returns the batches in doubt. Under a new stamp they could be written twice, so they fail.
    pub fn unstamp_if_broken(&mut self) -> Vec<ProducerBatch> {
        let mut doubtful = Vec::new();
        if self.sequence.broken && self.in_flight == 0 {
            let stamped = self.batches.partition_point(|batch| batch.stamp.is_some());
            for position in (0..stamped).rev() {
                self.batches[position].stamp = None;
                if self.batches[position].in_doubt {
                    doubtful.insert(0, self.remove(position));
                }
            }
        }
        doubtful
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::accumulator::RecordAccumulator;
    use crate::config::{Config, Settings};

    #[test]
    fn batches_never_overlap_across_connections() {
        let settings = Settings::new(Config::new("node-1:9092")).unwrap();
        let accumulator =
            RecordAccumulator::new(settings, Box::new(Instant::now), fastrand::Rng::with_seed(1));
        let mut partition = Partition::new(accumulator.add_topic("t"), 0);
        let [first, second] = [0, 1].map(|it| ConnectionId { peer: Peer::Node(1, it), serial: 1 });
        let now = Instant::now();
        (partition.proof, partition.last_ack) = (Some(first), Some(now));

        assert_eq!(partition.next_position(second, now), Some(0));
        partition.in_flight = 1;
        assert_eq!(partition.next_position(first, now), None);
    }
}
