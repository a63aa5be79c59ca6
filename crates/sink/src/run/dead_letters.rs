//! The dead letter queue. It gets each record once, however often the stand-in runs.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};

use franker::reader::{self, BorrowedRecord, Reader, TimestampType};
use franker::{Config, Producer, ProducerRecord};

use crate::policy::CONTEXT_PREFIX;
use crate::{Failure, Record, Sink};

/// A real worker gives these other values.
const OUR_OWN: [&str; 3] = ["task.id", "exception.message", "exception.stacktrace"];

pub struct DeadLetters {
    topic: String,
    producer: Producer,
    /// The connector's name, if letters get context headers.
    context: Option<String>,
    hasher: RandomState,
    /// How often the queue had each letter when the run began, by its hash and its timestamp.
    earlier: HashMap<(u64, Option<i64>), u64>,
}

impl DeadLetters {
    /// Creates the topic if it is missing, with one partition, as Connect does.
    pub async fn open(sink: &Sink, topic: &str, config: &Config) -> franker::Result<Self> {
        reader::create_topic(config, topic, 1).await?;
        let mut queue = Self {
            topic: topic.to_owned(),
            producer: Producer::connect(config.clone()).await?,
            context: sink.policy.has_context_headers.then(|| sink.name.clone()),
            hasher: RandomState::new(),
            earlier: HashMap::new(),
        };
        let mut reader = Reader::builder(config, topic).open().await?;
        while let Some(batch) = reader.next_batch().await? {
            batch.records().for_each(|letter| queue.remember(&letter));
        }
        Ok(queue)
    }

    fn remember(&mut self, letter: &BorrowedRecord) {
        let names = super::header_names(letter);
        let hash = self.hash(&super::for_model(&self.topic, letter, &names));
        let is_original = letter.timestamp_type == TimestampType::CreateTime;
        *self.earlier.entry((hash, is_original.then_some(letter.timestamp))).or_default() += 1;
    }

    fn hash(&self, letter: &Record) -> u64 {
        let is_ours =
            |name: &str| name.strip_prefix(CONTEXT_PREFIX).is_some_and(|it| OUR_OWN.contains(&it));
        let headers: Vec<_> = letter.headers.iter().filter(|(name, _)| !is_ours(name)).collect();
        self.hasher.hash_one((letter.key, letter.value, headers))
    }

    /// Returns false if the queue has it already.
    pub async fn send(&mut self, record: &Record<'_>, failure: &Failure) -> franker::Result<bool> {
        let context = self.context.as_ref().map(|name| context(name, record, failure));
        let mut letter = record.clone();
        let added = context.iter().flatten();
        letter.headers.extend(added.map(|(name, value)| (&**name, Some(value.as_bytes()))));

        // The producer has no way to leave a timestamp out, and the present would differ next time.
        let (hash, timestamp) = (self.hash(&letter), letter.timestamp.max(0));
        for key in [(hash, Some(timestamp)), (hash, None)] {
            if let Some(count @ 1..) = self.earlier.get_mut(&key) {
                *count -= 1;
                return Ok(false);
            }
        }
        let bare = ProducerRecord::new(&self.topic).key(letter.key).value(letter.value);
        let whole = letter.headers.iter().fold(bare, |it, &(name, value)| match value {
            Some(value) => it.header(name, value),
            None => it.null_header(name),
        });
        self.producer.enqueue(whole.timestamp(timestamp)).await?;
        Ok(true)
    }

    /// Fails unless every letter was acknowledged.
    pub async fn close(self) -> franker::Result<()> {
        self.producer.close().await
    }
}

fn context(connector: &str, record: &Record, failure: &Failure) -> [(String, String); 10] {
    let (class, cause) = (failure.exception.class.name(), &failure.exception.cause);
    [
        ("topic", record.topic.to_owned()),
        ("partition", record.partition.to_string()),
        ("offset", record.offset.to_string()),
        ("connector.name", connector.to_owned()),
        ("task.id", "0".to_owned()),
        ("stage", failure.stage.name().to_owned()),
        ("class.name", failure.class.clone()),
        ("exception.class.name", class.to_owned()),
        ("exception.message", cause.clone()),
        ("exception.stacktrace", format!("{class}: {cause}\n")),
    ]
    .map(|(name, value)| ([CONTEXT_PREFIX, name].concat(), value))
}
