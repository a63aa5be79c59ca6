//! The path of one record into a batch. Everything here runs on the sending thread.

use std::future::poll_fn;
use std::task::Poll;

use super::RecordAccumulator;
use super::batch::{Extent, MAX_DELTAS_LEN, OpenBatch};
use super::command::{TransactionId, transaction_has_ended};
use super::delivery::Receipt;
use super::inbox::{Notice, Signal};
use super::lines::{Caller, Passage, Ticket};
use super::topic::{PartitionSlot, Tail, Topic};
use super::waits::{Turn, Waits, no_such_partition};
use crate::error::{Error, ErrorKind, Result, place};
use crate::partitioner::Placement;
use crate::record::{ProducerRecord, SerializedRecord, check_topic_name};
use crate::serializer::{Scratch, Serializer};
use crate::wall_clock;
use crate::wire::batch::HEADER_LEN;
use crate::wire::checksum::BodyChecksum;
use crate::wire::compression::Compression;
use crate::wire::record::Payload;

/// The smallest buffer. Ten thousand partitions can each have one in the default budget.
const MIN_BUFFER_LEN: usize = 256;
/// Behind so many bytes, a batch leaves the cache before it is sent.
const COLD_BACKLOG: usize = 8 << 20;

/// One send, across however many attempts it takes.
pub(crate) struct Append<'a> {
    topic: &'a str,
    has_own_partition: bool,
    payload: Payload<'a>,
    timestamp: i64,
    has_own_timestamp: bool,
    transaction: TransactionId,
    /// Kept, so that a partitioner runs once a send.
    placement: Option<Placement>,
    manner: Manner,
}

/// How the caller deals with an obstacle.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Manner {
    Await,
    Block,
    NeverWait,
}

/// Why an attempt appended nothing.
pub(crate) enum Obstacle {
    Metadata,
    Memory,
    Turn,
    Refused(Error),
}

impl<'a> Append<'a> {
    #[inline(always)]
    pub fn new<K: Serializer, V: Serializer>(
        record: &'a ProducerRecord<'a, K, V>,
        scratch: &'a mut [Scratch; 2],
        transaction: TransactionId,
        manner: Manner,
    ) -> Result<Self> {
        Ok(Self {
            payload: record.serialize(scratch)?,
            topic: record.topic,
            has_own_partition: record.partition.is_some(),
            timestamp: record.timestamp.unwrap_or_else(wall_clock::now_ms),
            has_own_timestamp: record.timestamp.is_some(),
            transaction,
            placement: record.partition.map(Placement::Partition),
            manner,
        })
    }

    /// The one that the record names.
    fn partition(&self) -> Option<i32> {
        match self.placement {
            Some(Placement::Partition(partition)) if self.has_own_partition => Some(partition),
            _ => None,
        }
    }

    fn record(&self) -> SerializedRecord<'a> {
        let (key, value, headers) = self.payload.parts();
        let timestamp = self.has_own_timestamp.then_some(self.timestamp);
        let record = ProducerRecord::new(self.topic).timestamp(timestamp);
        record.key(key).value(value).headers(headers)
    }

    fn caller(&self) -> Caller {
        if self.manner == Manner::Block { Caller::Blocking } else { Caller::of_this_future() }
    }

    fn locate(&self, error: Error) -> Error {
        error.context(place(self.topic, self.partition()))
    }
}

impl Tail {
    #[inline(always)]
    fn append<R: Receipt>(&mut self, append: &Append<'_>) -> Option<R> {
        let open = self.open.as_mut().filter(|open| open.transaction == append.transaction)?;
        let len = open.extent.append(
            &mut open.buffer.bytes[..open.end],
            &append.payload,
            append.timestamp,
        )?;
        open.buffer.prefetch(open.extent.len, len);
        if append.placement == Some(Placement::Sticky) {
            self.sticky_len += len;
        }
        Some(R::for_last_record(open, append.timestamp))
    }
}

impl RecordAccumulator {
    /// Appends the record if that takes no waiting. Follow an obstacle with
    /// [`Self::wait_and_append`] or [`Self::give_up`].
    #[inline(always)]
    pub fn try_append<R: Receipt>(&self, append: &mut Append<'_>) -> Result<R, Obstacle> {
        // A send that cannot wait makes do with an idle topic's old metadata.
        let topic = self.topics.get(append.topic);
        let topic = topic.filter(|topic| !topic.is_idle() || append.manner == Manner::NeverWait);
        let topic = topic.ok_or(Obstacle::Metadata)?;
        let count = topic.partition_count();
        // Read after the count: sends that waited for it were put in line before it was shown.
        let may_allocate = !self.waits.is_contended() || self.pass_waiting_sends(append)?;
        self.attempt(topic, count, append, may_allocate)
    }

    /// Returns whether the send may take memory, if it may go ahead at all.
    fn pass_waiting_sends(&self, append: &Append<'_>) -> Result<bool, Obstacle> {
        match self.waits.passage(append.caller(), append.topic).map_err(Obstacle::Refused)? {
            Passage::Free => Ok(true),
            Passage::WithoutMemory => Ok(false),
            Passage::BehindOwn => Err(Obstacle::Turn),
            Passage::BufferFull => Err(Obstacle::Memory),
        }
    }

    #[inline(always)]
    fn attempt<R: Receipt>(
        &self,
        topic: &Topic,
        count: u32,
        append: &mut Append<'_>,
        may_allocate: bool,
    ) -> Result<R, Obstacle> {
        let partition = self.choose_partition(topic, count, append)?;
        let is_sticky = append.placement == Some(Placement::Sticky);
        let mut tail = topic.slot(partition).lock_tail(is_sticky);
        // Keyed records may keep opening batches for sticky ones to ride in.
        if (!is_sticky || tail.sticky_len <= 2 * topic.batch_limit())
            && append.timestamp >= 0
            && let Some(receipt) = tail.append(append)
        {
            return Ok(receipt);
        }
        drop(tail);
        if !may_allocate && !self.has_room_to_spare() {
            return Err(Obstacle::Memory);
        }
        let result = self.make_room_and_append(topic, count, partition, append);
        self.inbox.wake();
        result
    }

    /// Whether a send can take memory and still leave enough for the first that waits. If it joined
    /// the line even then, busy threads would keep the line alive long after the buffer had drained.
    #[cold]
    fn has_room_to_spare(&self) -> bool {
        let largest = self.settings.batch_size.max(self.settings.max_request_size);
        self.budget.room() >= 3 * largest
    }

    #[inline(always)]
    fn choose_partition(
        &self,
        topic: &Topic,
        count: u32,
        append: &mut Append<'_>,
    ) -> Result<u32, Obstacle> {
        if count == 0 {
            return Err(Obstacle::Metadata);
        }
        let placement = match append.placement {
            Some(placement) => placement,
            None => {
                let (key, ..) = append.payload.parts();
                topic.take_turn(
                    self.settings.partitioner.place(key, || append.record(), count),
                    count,
                )
            }
        };
        append.placement = Some(placement);
        match placement {
            Placement::Partition(partition) if (partition as u32) < count => Ok(partition as u32),
            // It may have been added since the metadata came.
            Placement::Partition(_) if append.has_own_partition => Err(Obstacle::Metadata),
            Placement::Partition(partition) => Err(misplaced(append.topic, partition, count)),
            Placement::Sticky | Placement::RoundRobin => Ok(topic.sticky().min(count - 1)),
        }
    }

    /// Runs about once a batch: grows the open batch, or seals it and opens the next.
    #[cold]
    fn make_room_and_append<R: Receipt>(
        &self,
        topic: &Topic,
        count: u32,
        mut partition: u32,
        append: &Append<'_>,
    ) -> Result<R, Obstacle> {
        self.check(append).map_err(Obstacle::Refused)?;
        let (limit, len) = (topic.batch_limit(), append.payload.len_alone());
        let is_sticky = append.placement == Some(Placement::Sticky);
        loop {
            let slot = topic.slot(partition);
            let mut tail = slot.tail.lock();
            if tail.open.as_ref().is_some_and(|open| open.transaction != append.transaction) {
                return Err(Obstacle::Refused(transaction_has_ended()));
            }
            if !is_sticky || tail.sticky_len <= 2 * limit {
                if let Some(receipt) = tail.append(append) {
                    return Ok(receipt);
                }
                if self.grow_or_seal(slot, &mut tail, len, limit)? {
                    continue;
                }
                if !is_sticky
                    || tail.sticky_len == 0
                    || tail.sticky_len + len + MAX_DELTAS_LEN <= limit
                {
                    self.open_batch(slot, &mut tail, append, limit)?;
                    return Ok(tail
                        .append(append)
                        .expect("a new batch has room for its first record"));
                }
            }
            tail.sticky_len = 0;
            drop(tail);
            topic.move_sticky(
                partition,
                count,
                self.settings.adaptive_partitioning,
                &mut self.rng.lock(),
            );
            partition = topic.sticky().min(count - 1);
        }
    }

    /// Returns whether the open batch grew. If not, there is no open batch any more.
    fn grow_or_seal(
        &self,
        slot: &PartitionSlot,
        tail: &mut Tail,
        len: usize,
        limit: usize,
    ) -> Result<bool, Obstacle> {
        if let Some(open) = &mut tail.open
            && let needed = open.extent.len + len + MAX_DELTAS_LEN
            && needed <= limit
        {
            let end = needed.next_power_of_two().min(limit);
            open.buffer.grow(open.extent.len, end).ok_or(Obstacle::Memory)?;
            open.end = end;
            return Ok(true);
        }
        if let Some((id, mut batch)) = tail.seal() {
            if self.settings.compression == Compression::None && self.is_backed_up() {
                batch.checksum = Some(BodyChecksum::of(&batch.body));
            }
            // A sender that ends seals every open batch before it stops reading notices.
            let _ = self.inbox.post(Notice::Filled { id, partition: slot.id, batch });
        }
        Ok(false)
    }

    /// Whether the sender is the slower side. Then the thread that fills a batch takes its checksum.
    fn is_backed_up(&self) -> bool {
        self.budget.in_use() > COLD_BACKLOG.min(self.settings.buffer_memory / 4)
    }

    fn open_batch(
        &self,
        slot: &PartitionSlot,
        tail: &mut Tail,
        append: &Append<'_>,
        limit: usize,
    ) -> Result<(), Obstacle> {
        let (len, transaction) = (append.payload.len_alone(), append.transaction);
        let end =
            tail.last_len.max(len).max(MIN_BUFFER_LEN).next_power_of_two().min(limit).max(len);
        let buffer = self.budget.take(end).ok_or(Obstacle::Memory)?;
        match self.inbox.open_batch(slot.id, transaction, &self.clock, self.linger()) {
            Ok((id, completion)) => {
                tail.open = Some(OpenBatch {
                    id,
                    transaction,
                    completion,
                    extent: Extent::default(),
                    buffer,
                    end,
                });
                Ok(())
            }
            Err(closed) => {
                buffer.discard();
                Err(Obstacle::Refused(closed))
            }
        }
    }

    /// Refuses a record that no amount of waiting would help.
    fn check(&self, append: &Append<'_>) -> Result<()> {
        check_topic_name(append.topic)?;
        let len = append.payload.len_alone();
        let too_large = |setting: &str, limit: usize| {
            let size = len + HEADER_LEN;
            let message = format!("the record takes {size} bytes, too many for {setting}={limit}");
            Error::new(ErrorKind::RecordTooLarge, message)
        };
        let error = if len + HEADER_LEN > self.settings.max_request_size {
            too_large("max.request.size", self.settings.max_request_size)
        } else if len > self.budget.max_buffer_len() {
            too_large("buffer.memory", self.settings.buffer_memory)
        } else if append.timestamp < 0 {
            let message = format!("the timestamp {} is before 1970", append.timestamp);
            Error::new(ErrorKind::InvalidRecord, message)
        } else if append.partition().is_some_and(i32::is_negative) {
            Error::new(ErrorKind::UnknownPartition, "a partition cannot be negative")
        } else {
            return Ok(());
        };
        Err(append.locate(error))
    }

    /// The error for a send that never waits. The sender is told, so that a later one may succeed.
    #[cold]
    pub fn give_up(&self, append: &Append<'_>, obstacle: Obstacle) -> Error {
        let would_block = |cause| append.locate(Error::new(ErrorKind::WouldBlock, cause));
        let name = append.topic;
        match (obstacle, self.check(append)) {
            (Obstacle::Refused(error), _) | (_, Err(error)) => error,
            (Obstacle::Memory, _) => {
                self.inbox.signal(Signal::Starved);
                would_block("buffer.memory is full")
            }
            (Obstacle::Turn, _) => would_block("an earlier send to the topic is still waiting"),
            (Obstacle::Metadata, _) => {
                let count = self.topics.get(name).map_or(0, Topic::partition_count);
                match self.waits.want(name, self.now(), &self.settings) {
                    Ok(true) if count == 0 => self.inbox.signal(Signal::TopicWanted),
                    Ok(true) => self.inbox.signal(Signal::PartitionWanted),
                    Ok(false) => {}
                    Err(error) => return error,
                }
                match count {
                    1.. if append.partition() >= Some(count as i32) => {
                        append.locate(no_such_partition(count))
                    }
                    _ => would_block("the topic's metadata is still being fetched"),
                }
            }
        }
    }

    /// Waits in turn for metadata and memory. Dropping the future appends nothing.
    #[cold]
    pub async fn wait_and_append<R: Receipt>(
        &self,
        append: &mut Append<'_>,
        obstacle: Obstacle,
    ) -> Result<R> {
        if let Obstacle::Refused(error) = obstacle {
            return Err(error);
        }
        self.check(append)?;
        self.inbox.check_admits(append.transaction)?;
        self.in_turn(Some(append.caller()), append.topic, append.partition(), |topic| {
            self.attempt(topic, topic.partition_count(), append, true)
        })
        .await
    }

    /// The number of partitions, once the topic's metadata is there.
    pub async fn partition_count(&self, name: &str) -> Result<u32> {
        let count = |topic: &Topic| Some(topic.partition_count()).filter(|&count| count > 0);
        if let Some(count) = self.known_topic(name, None).and_then(count) {
            return Ok(count);
        }
        check_topic_name(name)?;
        self.in_turn(None, name, None, |topic| count(topic).ok_or(Obstacle::Metadata)).await
    }

    /// Runs `attempt` whenever the topic is known and this wait has its turn.
    async fn in_turn<T>(
        &self,
        caller: Option<Caller>,
        name: &str,
        partition: Option<i32>,
        mut attempt: impl FnMut(&Topic) -> Result<T, Obstacle>,
    ) -> Result<T> {
        let ticket = self.waits.join(caller, name, partition, self.now());
        let _place = PlaceInLine(&self.waits, ticket);
        let mut is_timed = false;
        poll_fn(|cx| {
            let signal = loop {
                match self
                    .waits
                    .poll_turn(ticket, cx.waker(), || self.known_topic(name, partition).is_some())?
                {
                    Turn::Ask => break Signal::TopicWanted,
                    Turn::Wait if is_timed => return Poll::Pending,
                    Turn::Wait => break Signal::Waiting,
                    Turn::Go => {}
                }
                match attempt(self.topics.get(name).expect("a known topic stays in the directory"))
                {
                    Ok(done) => return Poll::Ready(Ok(done)),
                    Err(Obstacle::Refused(error)) => return Poll::Ready(Err(error)),
                    Err(Obstacle::Memory) if self.waits.stall(ticket) => break Signal::Starved,
                    Err(_) => {}
                }
            };
            is_timed = true;
            self.inbox.signal(signal);
            Poll::Pending
        })
        .await
    }

    fn known_topic(&self, name: &str, partition: Option<i32>) -> Option<&Topic> {
        let topic = self.topics.get(name)?;
        (!topic.is_idle() && partition.unwrap_or(0) < topic.partition_count() as i32)
            .then_some(topic)
    }
}

#[cfg(test)]
impl RecordAccumulator {
    /// A whole send, for the rigs that have no producer.
    pub async fn send(
        &self,
        record: SerializedRecord<'_>,
        manner: Manner,
    ) -> Result<super::Delivery> {
        let mut scratch = Default::default();
        let mut append = Append::new(&record, &mut scratch, TransactionId::NONE, manner)?;
        match self.try_append(&mut append) {
            Ok(delivery) => Ok(delivery),
            Err(obstacle) if manner == Manner::NeverWait => Err(self.give_up(&append, obstacle)),
            Err(obstacle) => self.wait_and_append(&mut append, obstacle).await,
        }
    }
}

/// Gives up the ticket however the wait ends, by cancellation too.
struct PlaceInLine<'a>(&'a Waits, Ticket);

impl Drop for PlaceInLine<'_> {
    fn drop(&mut self) {
        self.0.leave(self.1);
    }
}

#[cold]
fn misplaced(topic: &str, partition: i32, count: u32) -> Obstacle {
    let error = no_such_partition(count).context(format_args!("the partitioner chose {partition}"));
    Obstacle::Refused(error.context(place(topic, None)))
}
