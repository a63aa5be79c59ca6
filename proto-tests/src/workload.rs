//! Sends numbered records, and hands their outcomes, the log and what is left over to the checker.

use franker::blocking::Producer;
use franker::{Config, Delivery, Outcome, ProducerRecord, RecordMetadata, SerializedRecord};
use franker_checker::{Checker, Fate, Held, Id, Summary};

use crate::{Census, Consumed, PATIENCE, Topic, eventually};

/// A producer whose every outcome is checked.
///
/// Threads and sockets are counted for the whole process, through Linux's `/proc`. So no other
/// test may run in the process from [`Self::start`] to [`Self::check`].
pub struct Workload {
    /// For all but sending, which goes through a [`Source`].
    pub producer: Producer,
    census: Census,
}

/// The records of one sending thread, numbered from 0.
pub struct Source {
    sender: u32,
    producer: Producer,
    topic: String,
    deliveries: Vec<Delivery>,
    destroyed: Vec<Id>,
}

impl Workload {
    /// Connects a producer.
    pub fn start(config: Config) -> Self {
        let census = Census::take();
        let workload = Self { producer: Producer::connect(config).unwrap(), census };
        eventually("the producer's thread and socket to be counted", || {
            matches!(workload.census.held(0), Held { threads: 1.., sockets: 1.., .. })
        });
        workload
    }

    /// A source for `topic`. Senders count from 0.
    pub fn source(&self, sender: u32, topic: &Topic) -> Source {
        let (producer, topic) = (self.producer.clone(), topic.name.clone());
        Source { sender, producer, topic, deliveries: Vec::new(), destroyed: Vec::new() }
    }

    /// Closes the producer, reads the topic with Java's consumer, and panics at a broken promise.
    pub fn check(&self, topic: &Topic, sources: &[Source]) -> Summary {
        let closed = self.producer.close_timeout(PATIENCE);
        let held = self.census.left_over(|| self.producer.progress().buffered_bytes);

        let mut checker = Checker::default();
        sources.iter().for_each(|source| source.report(&mut checker));
        // With acks=0 a record is reported before the broker has it.
        let acks = sources.iter().flat_map(Source::outcomes).flatten();
        for record in topic.stream(acks.filter(|ack| ack.offset.is_none()).count(), &[]) {
            read(&mut checker, topic, sources, &record);
        }
        let summary = checker.finish(held).unwrap_or_else(|violation| panic!("{violation}"));

        let Summary { written, not_written, unknown } = summary;
        let progress = self.producer.progress();
        let counted = (progress.written, progress.not_written, progress.unknown);
        assert_eq!(counted, (written, not_written, unknown), "progress miscounts");
        let failed = closed.err().map_or(0, |error| error.failures().unwrap().records());
        assert_eq!(failed, not_written + unknown, "close miscounts the failures");
        summary
    }
}

impl Source {
    /// Sends a value of `len` bytes in a record that `shape` completes, and returns its number.
    pub fn send(
        &mut self,
        len: usize,
        shape: impl for<'a> FnOnce(SerializedRecord<'a>) -> SerializedRecord<'a>,
    ) -> usize {
        let number = self.deliveries.len();
        let value = self.id(number).to_value(len);
        let record = ProducerRecord::new(&self.topic).key(None).value(Some(&value[..]));
        self.deliveries.push(self.producer.send(shape(record)).unwrap());
        number
    }

    /// Waits for the outcome of a record.
    pub fn outcome(&mut self, number: usize) -> franker::Result<RecordMetadata> {
        pollster::block_on(&mut self.deliveries[number])
    }

    /// The outcome of each record, once the producer is flushed or closed.
    pub fn outcomes(&self) -> impl Iterator<Item = franker::Result<RecordMetadata>> {
        let outcome = |(number, delivery): (usize, &Delivery)| {
            delivery.try_result().unwrap_or_else(|| panic!("{} got no outcome", self.id(number)))
        };
        self.deliveries.iter().enumerate().map(outcome)
    }

    /// Notes that the test itself took a written record out of the log, or kept it out.
    pub fn destroyed(&mut self, number: usize) {
        self.destroyed.push(self.id(number));
    }

    fn id(&self, number: usize) -> Id {
        Id { sender: self.sender, number: number as u32 }
    }

    fn report(&self, checker: &mut Checker) {
        for (number, outcome) in self.outcomes().enumerate() {
            checker.report(self.id(number), fate(outcome)).unwrap();
        }
        self.destroyed.iter().for_each(|&id| checker.destroyed(id));
    }
}

fn read(checker: &mut Checker, topic: &Topic, sources: &[Source], record: &Consumed) {
    let value = record.content.value.as_ref().map_or(&[][..], |value| &value.0);
    let verdict = checker.read(&topic.name, record.partition, record.offset, value);
    verdict.unwrap_or_else(|violation| panic!("{violation}"));
    let id = Id::from_value(value).expect("the checker knows the record");
    if let Some(Ok(ack)) = sources[id.sender as usize].deliveries[id.number as usize].try_result() {
        assert_eq!(ack.timestamp, record.timestamp, "record {id} reported another timestamp");
    }
}

pub(crate) fn fate(outcome: franker::Result<RecordMetadata>) -> Fate {
    match outcome.map_err(|error| error.outcome()) {
        Ok(ack) => Fate::Written { partition: ack.partition, offset: ack.offset },
        Err(Outcome::NotWritten) => Fate::NotWritten,
        Err(Outcome::Unknown) => Fate::Unknown,
    }
}
