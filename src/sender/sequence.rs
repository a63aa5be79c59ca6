//! Idempotence: the producer's id and epoch, and each partition's sequence numbers.
//!
//! A broker drops a batch whose stamp it has seen, without comparing records, and refuses one that
//! leaves a gap. So a stamp is never used for two different batches, and a gap is closed by moving
//! to the next epoch, in which every partition starts again from zero.

use crate::wire::batch::BatchHeader;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct ProducerEpoch {
    pub id: i64,
    pub epoch: i16,
}

impl ProducerEpoch {
    /// `None` for the -1 that brokers send in place of one.
    pub fn new(id: i64, epoch: i16) -> Option<Self> {
        (id >= 0 && epoch >= 0).then_some(Self { id, epoch })
    }

    /// The next epoch; `None` if they are used up, and a new id is needed.
    fn bumped(self) -> Option<Self> {
        self.epoch.checked_add(1).map(|epoch| Self { epoch, ..self })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Stamp {
    producer: ProducerEpoch,
    /// Counted in 64 bits, so that comparisons need not mind the wire's wrap at 2^31.
    sequence: u64,
}

impl Stamp {
    pub fn skip(self, records: u32) -> Self {
        Self { sequence: self.sequence + u64::from(records), ..self }
    }

    pub fn is_first(self) -> bool {
        self.sequence == 0
    }

    pub fn write_to(self, header: &mut BatchHeader) {
        header.producer_id = self.producer.id;
        header.producer_epoch = self.producer.epoch;
        header.base_sequence = (self.sequence % (1 << 31)) as i32;
    }
}

/// One partition's count.
#[derive(Debug, Default)]
pub(super) struct Sequence {
    producer: Option<ProducerEpoch>,
    next: u64,
    /// The broker has everything below this.
    acknowledged: u64,
    /// Set when the broker is known to refuse the stamps that have been given out.
    pub broken: bool,
}

impl Sequence {
    /// Whether the count cannot go on in this epoch, given that no stamped batch is outstanding.
    pub fn has_gap_in(&self, producer: Option<ProducerEpoch>) -> bool {
        self.producer == producer && (self.broken || self.acknowledged != self.next)
    }

    /// Prepares to stamp, when no stamped batch is outstanding: closes a gap if there is one, and
    /// catches up with the producer's epoch. Returns whether the count starts again.
    ///
    /// A transaction never meets a gap here: that dooms it, and its coordinator gives the next epoch.
    pub fn realign(&mut self, producer: &mut Option<ProducerEpoch>) -> bool {
        let has_gap = self.has_gap_in(*producer);
        if has_gap {
            *producer = producer.and_then(ProducerEpoch::bumped);
        }
        let restarts = self.producer != *producer || has_gap;
        if restarts {
            *self = Self { producer: *producer, ..Self::default() };
        }
        restarts
    }

    /// The next stamp; `None` unless this partition counts in the producer's present epoch.
    pub fn stamp(&mut self, producer: Option<ProducerEpoch>, records: u32) -> Option<Stamp> {
        let producer = producer.filter(|_| self.producer == producer)?;
        let stamp = Stamp { producer, sequence: self.next };
        self.next += u64::from(records);
        Some(stamp)
    }

    pub fn acknowledge(&mut self, stamp: Stamp, records: u32) {
        self.acknowledged = self.acknowledged.max(stamp.skip(records).sequence);
    }

    /// Whether batches came before `stamp` in its epoch, and the broker acknowledged them all.
    pub fn follows_acknowledged(&self, stamp: Stamp) -> bool {
        !stamp.is_first() && self.acknowledged >= stamp.sequence
    }
}

#[cfg(all(test, not(shuttle)))]
impl super::Sender {
    /// Lets a simulation reach the wrap without sending two billion records.
    pub fn start_sequences_at(&mut self, next: u64) {
        for partition in &mut self.partitions {
            partition.sequence =
                Sequence { producer: self.producer, next, acknowledged: next, broken: false };
        }
    }
}
