//! A stand-in for the sink, for laptops and CI. It reads the connector's topics to their end, and
//! writes the objects and the dead letters that the real sink would.
//!
//! ```no_run
//! use franker_sink::run::{Options, run};
//! use franker_sink::store::Store;
//! use franker_sink::{Settings, Sink, Worker};
//!
//! # async fn example() -> Result<(), Box<dyn std::error::Error>> {
//! let mut sink = Sink::new(Settings::from_connector_file("s3-sink.json")?, Worker::default())?;
//! let config = franker::Config::default().bootstrap_servers("localhost:9092");
//! let report = run(&mut sink, &config, &Store::create("lake")?, Options::default()).await?;
//! println!("{} stored, {} held", report.stored, report.held);
//! # Ok(()) }
//! ```

mod dead_letters;
mod earlier;
mod json;
mod report;
pub(crate) mod rows;
mod spool;
mod uploads;

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};

use franker::Config;
use franker::reader::{self, BorrowedRecord, IsolationLevel, Reader};
use franker_testdata::Schema;

use crate::store::Store;
use crate::{Error, Failure, Outcome, Place, Prediction, Record, Rotation, Sink, SinkRecord};
use dead_letters::DeadLetters;
use earlier::Earlier;
pub use report::{Report, RunError, Stop};
use uploads::Uploads;

/// The most bytes in one object, before compression. It is in memory while it is uploaded.
pub const MAX_OBJECT_LEN: usize = 1 << 30;

/// Finds the schema with an id, as a registry does.
pub type SchemaSource<'a> = &'a (dyn Fn(u32) -> Result<Schema, Error> + Sync);

/// The options of [`run`].
#[derive(Clone, Copy)]
pub struct Options<'a> {
    /// Whether to write the records that the real sink would still hold. False by default.
    pub flush: bool,
    /// How many bytes of open objects stay in memory, 64 MiB by default. The rest waits on disk.
    pub memory: usize,
    /// Is asked once for each schema id that the sink does not know.
    pub schemas: Option<SchemaSource<'a>>,
    /// The worker's clock, in epoch milliseconds. By default, the start of the run.
    pub now: Option<i64>,
}

impl Default for Options<'_> {
    fn default() -> Self {
        Self { flush: false, memory: 64 << 20, schemas: None, now: None }
    }
}

/// Whether the connector has Avro or Parquet objects, which the stand-in writes as JSON.
pub fn writes_json_instead(sink: &Sink) -> bool {
    let layout = &sink.layout;
    [&layout.values].into_iter().chain(&layout.keys).chain(&layout.headers).any(rows::is_replaced)
}

/// Reads each topic from its beginning, and writes what the store and the dead letter queue lack.
/// A record that would stop the task ends its own partition only.
pub async fn run(
    sink: &mut Sink,
    config: &Config,
    store: &Store,
    options: Options<'_>,
) -> Result<Report, RunError> {
    let report = find_topics(sink, config).await?;
    let dead_letters = match sink.dead_letter_topic() {
        Some(topic) => Some(DeadLetters::open(sink, topic, config).await?),
        None => None,
    };
    let now = options.now.unwrap_or_else(|| jiff::Timestamp::now().as_millisecond());
    let uploads = Uploads::new(store, options.memory);
    let mut task = Task { sink, options, now, uploads, dead_letters, report };
    let reading = task.read_topics(config, store).await;
    let uploading = task.uploads.wait_until(0).await;
    let closing = match task.dead_letters {
        Some(queue) => queue.close().await,
        None => Ok(()),
    };
    reading.and(uploading).and(closing.map_err(RunError::from))?;
    Ok(Report { stored: task.uploads.records, objects: task.uploads.objects, ..task.report })
}

async fn find_topics(sink: &Sink, config: &Config) -> Result<Report, RunError> {
    if sink.dead_letter_topic().is_some_and(|topic| sink.reads(topic)) {
        let key = "errors.deadletterqueue.topic.name".to_owned();
        return Err(Error::Invalid { key, problem: "names a topic that it reads".into() }.into());
    }
    let mut topics = reader::list_topics(config).await?;
    topics.retain(|topic| sink.reads(topic));
    let missing_topics: Vec<_> =
        sink.topics().iter().filter(|topic| !topics.contains(topic)).cloned().collect();
    if topics.is_empty() {
        let names = if missing_topics.is_empty() { "" } else { ": " };
        return Err(RunError::NoTopic([names, &missing_topics.join(", ")].concat()));
    }
    Ok(Report { topics, missing_topics, ..Report::default() })
}

struct Task<'a> {
    sink: &'a mut Sink,
    options: Options<'a>,
    now: i64,
    uploads: Uploads<'a>,
    dead_letters: Option<DeadLetters>,
    report: Report,
}

/// What is kept while one topic is read.
struct Progress<'a> {
    /// Sees the records that are stored already too, so that objects end where they always would.
    rotation: Rotation<'a, ()>,
    /// How many records it holds of each partition.
    held: HashMap<i32, usize>,
    earlier: Earlier<'a>,
    stopped: HashSet<i32>,
}

impl Task<'_> {
    async fn read_topics(&mut self, config: &Config, store: &Store) -> Result<(), RunError> {
        // Copies, because the sink learns schemas on the way.
        let (layout, triggers) = (self.sink.layout.clone(), self.sink.triggers.clone());
        let isolation = match self.sink.reads_committed {
            true => IsolationLevel::ReadCommitted,
            false => IsolationLevel::ReadUncommitted,
        };
        for topic in self.report.topics.clone() {
            let mut progress = Progress {
                rotation: Rotation::new(&layout, &triggers),
                held: HashMap::new(),
                earlier: Earlier::list(store, self.sink, &topic).await?,
                stopped: HashSet::new(),
            };
            let reader = Reader::builder(config, &topic).isolation_level(isolation);
            let mut reader = reader.open().await?;
            while let Some(batch) = reader.next_batch().await? {
                for read in batch.records() {
                    let names = header_names(&read);
                    let record = for_model(&topic, &read, &names);
                    self.put(&record, &mut progress).await.map_err(|error| at(&record, error))?;
                }
            }
            progress.earlier.finish()?;
            self.report.held += self.uploads.end_topic(self.options.flush).await?;
        }
        Ok(())
    }

    async fn put(
        &mut self,
        record: &Record<'_>,
        progress: &mut Progress<'_>,
    ) -> Result<(), RunError> {
        self.report.read += 1;
        if progress.stopped.contains(&record.partition) {
            self.report.unreached += 1;
            return Ok(());
        }
        let Prediction { outcome, delivered } = self.predict(record)?;
        match outcome {
            Outcome::Stored(place) => {
                let delivered = delivered.expect("a stored record reached the task");
                self.store(&delivered, &place, progress).await?;
            }
            Outcome::DeadLetter(failure) => self.dead_letter(record, &failure).await?,
            Outcome::Skipped(_) => self.report.skipped += 1,
            Outcome::Stops { failure, also_dead_letter } => {
                if also_dead_letter {
                    self.dead_letter(record, &failure).await?;
                }
                let Record { topic, partition, offset, .. } = *record;
                self.report.stops.push(Stop {
                    topic: topic.to_owned(),
                    partition,
                    offset,
                    failure,
                });
                progress.stopped.insert(partition);
            }
        }
        Ok(())
    }

    fn predict(&mut self, record: &Record) -> Result<Prediction, Error> {
        loop {
            match (self.sink.predict(record, self.now), self.options.schemas) {
                (Err(Error::UnknownSchema(id)), Some(find)) => {
                    self.sink.add_schema(id, &find(id)?)?
                }
                (result, _) => return result,
            }
        }
    }

    async fn store(
        &mut self,
        record: &SinkRecord,
        place: &Place,
        progress: &mut Progress<'_>,
    ) -> Result<(), RunError> {
        let (partition, directory) = (record.partition, &place.directory);
        // An upload takes all that the partition held: with this record, or before it.
        let uploaded = progress.rotation.push(record, place, ())?;
        let uploaded: usize = uploaded.iter().map(|object| object.records.len()).sum();
        let held = progress.held.entry(partition).or_default();
        *held = *held + 1 - uploaded;
        if uploaded > 0 && *held > 0 {
            self.uploads.upload(partition).await?;
        }

        let rows = rows::of(self.sink, record);
        let targets = || rows::targets(self.sink, record, directory, &rows);
        let first = || targets().swap_remove(0);
        if progress.earlier.has((partition, directory.clone()), first, &rows[0].bytes).await? {
            self.report.stored_earlier += 1;
        } else {
            self.uploads.add(partition, directory, targets, &rows)?;
        }
        if *held == 0 { self.uploads.upload(partition).await } else { Ok(()) }
    }

    async fn dead_letter(&mut self, record: &Record<'_>, failure: &Failure) -> franker::Result<()> {
        let queue = self.dead_letters.as_mut().expect("only a sink with a queue has dead letters");
        match queue.send(record, failure).await? {
            true => self.report.dead_letters += 1,
            false => self.report.dead_letters_earlier += 1,
        }
        Ok(())
    }
}

/// Names the record, unless the error may come from an earlier one.
fn at(record: &Record, error: RunError) -> RunError {
    let Record { topic, partition, offset, .. } = *record;
    match error {
        RunError::Model(_) | RunError::Store(crate::store::StoreError::BadKey(_)) => {
            RunError::At { topic: topic.to_owned(), partition, offset, source: error.into() }
        }
        other => other,
    }
}

fn header_names<'a>(record: &BorrowedRecord<'a>) -> Vec<Cow<'a, str>> {
    record.headers().map(|(name, _)| String::from_utf8_lossy(name)).collect()
}

fn for_model<'a>(topic: &'a str, record: &BorrowedRecord<'a>, names: &'a [Cow<str>]) -> Record<'a> {
    let BorrowedRecord { partition, offset, timestamp, key, value, .. } = *record;
    let headers = names.iter().zip(record.headers()).map(|(name, (_, value))| (&**name, value));
    Record { topic, partition, offset, timestamp, key, value, headers: headers.collect() }
}
