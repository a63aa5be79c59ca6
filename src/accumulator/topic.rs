//! A topic as sending threads see it: its partitions, and where keyless records go next.

use std::cell::Cell;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use super::batch::{BatchId, OpenBatch, SealedBatch};
use crate::partitioner::Placement;
use crate::sync::atomic::{AtomicBool, AtomicU32, AtomicUsize};
use crate::sync::{Mutex, MutexGuard};

/// A topic has a sticky partition for each lane, so that busy threads need not share a lock.
const LANES: usize = 8;

thread_local! {
    /// A thread leaves the first only when it meets another, and only until its partition changes.
    static LANE: Cell<usize> = const { Cell::new(0) };
}

/// Numbers every partition of every topic, in the order in which they became known.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct PartitionId(pub usize);

#[derive(Debug)]
pub(crate) struct Topic {
    pub name: Box<str>,
    /// These never shrink, though the count does if the topic is created anew with fewer.
    first_slots: OnceLock<Box<[PartitionSlot]>>,
    /// Apart, since this list starts with room for 32 and most topics never grow.
    added_slots: boxcar::Vec<PartitionSlot>,
    /// Zero while the cluster says that the topic does not exist.
    partition_count: AtomicU32,
    /// Set when the metadata is no longer kept fresh.
    idle: AtomicBool,
    /// The most bytes of records in a batch. The sender lowers it if the topic refuses that many.
    batch_limit: AtomicUsize,
    sticky: [AtomicU32; LANES],
    round_robin: AtomicU32,
}

/// Aligned so that threads on neighbouring partitions share no cache line.
#[derive(Debug)]
#[repr(align(64))]
pub(crate) struct PartitionSlot {
    pub id: PartitionId,
    pub(super) tail: Mutex<Tail>,
    has_leader: AtomicBool,
    /// Sealed batches that have no outcome yet.
    backlog: AtomicU32,
}

/// The end of a partition's queue, where records are appended. The sender holds the rest.
#[derive(Debug, Default)]
pub(super) struct Tail {
    pub open: Option<OpenBatch>,
    /// The bytes of sticky records since this became the sticky partition.
    pub sticky_len: usize,
    /// The size of the batch before, as a guess at the next.
    pub last_len: usize,
}

impl Tail {
    pub fn seal(&mut self) -> Option<(BatchId, SealedBatch)> {
        let open = self.open.take()?;
        self.last_len = open.extent.len;
        Some((open.id, open.seal()))
    }
}

impl PartitionSlot {
    #[inline(always)]
    pub(super) fn lock_tail(&self, is_sticky: bool) -> MutexGuard<'_, Tail> {
        self.tail.try_lock().unwrap_or_else(|| self.wait_for_tail(is_sticky))
    }

    #[cold]
    fn wait_for_tail(&self, is_sticky: bool) -> MutexGuard<'_, Tail> {
        if is_sticky {
            LANE.set((LANE.get() + 1) % LANES);
        }
        self.tail.lock()
    }

    /// Seals the open batch, unless a sending thread has filled and sealed that one already.
    pub fn seal(&self, id: BatchId) -> Option<SealedBatch> {
        let mut tail = self.tail.lock();
        tail.open.as_ref().filter(|open| open.id == id)?;
        tail.seal().map(|(_, batch)| batch)
    }

    pub fn set_has_leader(&self, has_leader: bool) {
        self.has_leader.store(has_leader, Relaxed);
    }

    pub fn set_backlog(&self, batches: usize) {
        self.backlog.store(batches as u32, Relaxed);
    }
}

impl Topic {
    pub(super) fn new(name: &str, batch_limit: usize) -> Self {
        Self {
            name: name.into(),
            first_slots: OnceLock::new(),
            added_slots: boxcar::Vec::new(),
            partition_count: AtomicU32::new(0),
            idle: AtomicBool::new(false),
            batch_limit: AtomicUsize::new(batch_limit),
            sticky: Default::default(),
            round_robin: AtomicU32::new(0),
        }
    }

    #[inline]
    pub fn slot(&self, partition: u32) -> &PartitionSlot {
        let first = self.first_slots.get().map_or(&[][..], |slots| slots);
        let index = partition as usize;
        first.get(index).unwrap_or_else(|| &self.added_slots[index - first.len()])
    }

    /// For the sender's thread alone.
    pub fn add_slots(&self, ids: &[PartitionId]) {
        let mut slots = ids.iter().map(|&id| {
            let (has_leader, backlog) = (AtomicBool::new(false), AtomicU32::new(0));
            PartitionSlot { id, tail: Mutex::default(), has_leader, backlog }
        });
        self.first_slots.get_or_init(|| slots.by_ref().collect());
        for slot in slots {
            self.added_slots.push(slot);
        }
    }

    #[inline]
    pub fn partition_count(&self) -> u32 {
        self.partition_count.load(Acquire)
    }

    pub(super) fn publish(&self, partition_count: u32) {
        self.partition_count.store(partition_count, Release);
        self.idle.store(false, Release);
    }

    /// Makes sends wait for the topic to exist again.
    pub fn withdraw(&self) {
        self.partition_count.store(0, Release);
    }

    #[inline]
    pub fn is_idle(&self) -> bool {
        self.idle.load(Acquire)
    }

    pub fn set_idle(&self) {
        self.idle.store(true, Release);
    }

    #[inline]
    pub fn batch_limit(&self) -> usize {
        self.batch_limit.load(Relaxed)
    }

    pub fn set_batch_limit(&self, len: usize) {
        self.batch_limit.store(len, Relaxed);
    }

    #[inline]
    pub(super) fn sticky(&self) -> u32 {
        self.sticky[LANE.get()].load(Relaxed)
    }

    /// Replaces round-robin with the partition whose turn it is, so that a retry takes no second turn.
    #[inline]
    pub(super) fn take_turn(&self, placement: Placement, count: u32) -> Placement {
        if placement != Placement::RoundRobin {
            return placement;
        }
        let mut turns = (0..count).map(|_| self.round_robin.fetch_add(1, Relaxed) % count);
        let partition = turns.find(|&partition| self.has_leader(partition));
        Placement::Partition(partition.unwrap_or(0) as i32)
    }

    /// Picks the next sticky partition, unless another thread has moved on from `from` already.
    ///
    /// Adaptive picking takes the shorter queue of two random partitions, which steers clear of a
    /// slow broker without looking at them all.
    pub(super) fn move_sticky(
        &self,
        from: u32,
        count: u32,
        adaptive: bool,
        rng: &mut fastrand::Rng,
    ) {
        let backlog = |partition| self.slot(partition).backlog.load(Relaxed);
        let mut next = self.random_led(count, rng);
        if adaptive {
            let other = self.random_led(count, rng);
            next = if backlog(other) < backlog(next) { other } else { next };
        }
        let _ = self.sticky[LANE.replace(0)].compare_exchange(from, next, Relaxed, Relaxed);
    }

    /// Gives a new partition to each lane whose own cannot take records, out of `count`.
    pub(super) fn mend_lanes(&self, count: u32, rng: &mut fastrand::Rng) {
        for lane in &self.sticky {
            let sticky = lane.load(Relaxed);
            if self.partition_count() == 0 || sticky >= count || !self.has_leader(sticky) {
                lane.store(self.random_led(count, rng), Relaxed);
            }
        }
    }

    /// A random partition that has a leader, if any has.
    fn random_led(&self, count: u32, rng: &mut fastrand::Rng) -> u32 {
        let start = rng.u32(..count);
        let guesses = [start, rng.u32(..count), rng.u32(..count)];
        let mut candidates = guesses.into_iter().chain(start..count).chain(0..start);
        candidates.find(|&partition| self.has_leader(partition)).unwrap_or(start)
    }

    fn has_leader(&self, partition: u32) -> bool {
        self.slot(partition).has_leader.load(Relaxed)
    }
}
