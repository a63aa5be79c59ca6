//! A connector on a worker, and a record's way through them.

use std::fmt;

use crate::convert::{Converter, Remarks, Schemas};
use crate::data::Data;
use crate::error::{Class, Halt, Java, simple_name, unmodelled};
use crate::explain::Trace;
use crate::extractor::Extractor;
use crate::partitioner::Partitioner;
use crate::policy::{Policy, Tombstones, stops};
use crate::rotation::Triggers;
use crate::transform::{JavaRegex, Transform};
use crate::worker::Jvm;
use crate::{
    Error, Failure, Layout, Outcome, Place, Prediction, Record, Rotation, Settings, SinkRecord,
    Stage, Worker, Zone, traps,
};

const CONNECTORS: [&str; 3] =
    ["io.confluent.connect.s3.S3SinkConnector", "S3SinkConnector", "S3Sink"];
const TASK: &str = "org.apache.kafka.connect.sink.SinkTask";

/// Confluent's S3 sink 12.1 on a Kafka Connect 4.4 worker.
pub struct Sink {
    pub(crate) name: String,
    pub(crate) reads_committed: bool,
    topics: Vec<String>,
    topics_regex: Option<JavaRegex>,
    pub(crate) zone: Zone,
    pub(crate) key_converter: Converter,
    pub(crate) value_converter: Converter,
    pub(crate) header_converter: Converter,
    pub(crate) transforms: Vec<Transform>,
    pub(crate) partitioner: Partitioner,
    pub(crate) policy: Policy,
    pub(crate) triggers: Triggers,
    pub(crate) layout: Layout,
    schemas: Schemas,
    remarks: Remarks,
}

impl fmt::Debug for Sink {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Sink").field("topics", &self.topics).finish_non_exhaustive()
    }
}

/// An end before the record is stored: its fate, or the lack of an answer.
type Early = Result<Outcome, Error>;

/// Names the place of an exception, and lets `fate` decide what it leads to.
fn at<T>(
    result: Java<T>,
    stage: Stage,
    class: &str,
    fate: impl FnOnce(Failure) -> Outcome,
) -> Result<T, Early> {
    result.map_err(|halt| match halt {
        Halt::Threw(exception) => Ok(fate(Failure { stage, class: class.to_owned(), exception })),
        Halt::Refused(error) => Err(error),
    })
}

fn in_task<T>(result: Java<T>, fate: impl FnOnce(Failure) -> Outcome) -> Result<T, Early> {
    at(result, Stage::TaskPut, TASK, fate)
}

impl Sink {
    /// Refuses settings that the real connector would refuse, and those outside the model.
    pub fn new(mut connector: Settings, worker: Worker) -> Result<Self, Error> {
        let settings = &mut connector;
        if !CONNECTORS.contains(&settings.text_or("connector.class", CONNECTORS[0])?.as_str()) {
            return Err(settings.unmodelled(
                "connector.class",
                "names a connector other than Confluent's S3 sink",
            ));
        }
        let (topics, regex) = (settings.list("topics")?, settings.filled("topics.regex")?);
        if topics.is_empty() == regex.is_none() {
            return Err(settings.invalid("topics", "or topics.regex must be set, but not both"));
        }
        let (mut remarks, mut inherited) =
            (Remarks::default(), worker.settings.unwrap_or_default());
        if worker.zone.is_none() {
            remarks.assumptions.push("the worker's JVM runs in UTC".to_owned());
        }
        let mut converter = |role| Converter::choose(role, settings, &mut inherited, &mut remarks);
        let (key_converter, value_converter, header_converter) =
            (converter("key")?, converter("value")?, converter("header")?);
        let layout = Layout::new(settings)?;
        // Neither changes a record's fate, so a config provider in them is no reason to refuse.
        let mut lenient = |key| settings.text(key).ok().flatten().unwrap_or_default();
        let mut sink = Self {
            name: lenient("name"),
            reads_committed: lenient("consumer.override.isolation.level") == "read_committed",
            topics,
            topics_regex: regex
                .map(|regex| JavaRegex::new(&regex, "topics.regex", settings))
                .transpose()?,
            zone: worker.zone.unwrap_or_else(Zone::utc),
            key_converter,
            value_converter,
            header_converter,
            transforms: Transform::chain(settings)?,
            triggers: Triggers::new(settings)?,
            partitioner: Partitioner::new(settings, &layout.delimiter)?,
            policy: Policy::new(settings)?,
            layout,
            schemas: Schemas::default(),
            remarks,
        };
        if sink.policy.tombstones == Tombstones::Write && sink.layout.keys.is_none() {
            return Err(settings
                .invalid("store.kafka.keys", "must be true for behavior.on.null.values=write"));
        }
        if let Some(Extractor::Header { is_ours: false, .. }) = sink.extractor() {
            let assumption = "the class in timestamp.extractor reads timestamp.header as franker's HeaderTimestampExtractor does";
            sink.remarks.assumptions.push(assumption.to_owned());
        }
        sink.remarks.traps.extend(traps::find(&sink, settings));
        connector.finish_connector()?;
        Ok(sink)
    }

    /// Tells it the schema that the registry has under `id`.
    pub fn add_schema(&mut self, id: u32, schema: &franker_testdata::Schema) -> Result<(), Error> {
        self.schemas.add(id, schema)
    }

    /// Avro or Protobuf, if values must start with a schema's id.
    pub fn registry_format(&self) -> Option<franker_testdata::Format> {
        self.value_converter.registry_format()
    }

    /// Whether values are JSON that carries its own schema.
    pub fn wants_envelope(&self) -> bool {
        self.value_converter.wants_envelope()
    }

    /// What every answer takes for granted.
    pub fn assumptions(&self) -> &[String] {
        &self.remarks.assumptions
    }

    /// Known traps in the settings, each with what to change.
    pub fn traps(&self) -> &[String] {
        &self.remarks.traps
    }

    /// The topics that the connector lists. There are none if it has `topics.regex`.
    pub fn topics(&self) -> &[String] {
        &self.topics
    }

    /// Whether the connector consumes `topic`.
    pub fn reads(&self, topic: &str) -> bool {
        self.topics.iter().any(|own| own == topic)
            || self.topics_regex.as_ref().is_some_and(|regex| regex.matches(topic))
    }

    /// The dead letter queue's topic, if there is one.
    pub fn dead_letter_topic(&self) -> Option<&str> {
        self.policy.dead_letter_topic.as_deref()
    }

    /// How its objects are named.
    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    /// A sink that holds no records yet.
    pub fn rotation<T>(&self) -> Rotation<'_, T> {
        Rotation::new(&self.layout, &self.triggers)
    }

    /// What becomes of a record that the worker reads at `now`, in epoch milliseconds.
    pub fn predict(&self, record: &Record, now: i64) -> Result<Prediction, Error> {
        self.follow(record, Jvm { zone: &self.zone, now }, &mut Trace::default())
    }

    pub(crate) fn extractor(&self) -> Option<&Extractor> {
        self.partitioner.by_time().map(|partitioner| &partitioner.extractor)
    }

    pub(crate) fn follow(
        &self,
        record: &Record,
        jvm: Jvm,
        trace: &mut Trace,
    ) -> Result<Prediction, Error> {
        if !self.reads(record.topic) {
            return Err(Error::Input(format!(
                "the connector does not read the topic {}",
                record.topic
            )));
        }
        let has_header = |name| record.headers.iter().any(|(own, _)| *own == name);
        if self.value_converter.registry_format().is_some() && has_header("__value_schema_id")
            || self.key_converter.registry_format().is_some() && has_header("__key_schema_id")
        {
            return Err(unmodelled("a schema's id in a header"));
        }
        let delivered = match self
            .convert(record, jvm, trace)
            .and_then(|record| self.transform(record, jvm, trace))
        {
            Ok(delivered) => delivered,
            Err(early) => return Ok(Prediction { outcome: early?, delivered: None }),
        };
        let outcome = self
            .put(&delivered, record.topic, jvm, trace)
            .map(Outcome::Stored)
            .or_else(|early| early)?;
        Ok(Prediction { outcome, delivered: Some(delivered) })
    }

    fn convert(&self, record: &Record, jvm: Jvm, trace: &mut Trace) -> Result<SinkRecord, Early> {
        let mut read =
            |stage, converter: &Converter, label: fmt::Arguments, bytes| -> Result<Data, Early> {
                let data = at(
                    converter.read(bytes, &self.schemas, jvm),
                    stage,
                    converter.class,
                    |failure| self.policy.handle(failure),
                )?;
                trace.step(label, || format!("{} gives {data}", simple_name(converter.class)));
                Ok(data)
            };
        let key = read(Stage::KeyConverter, &self.key_converter, format_args!("key"), record.key)?;
        let value = read(
            Stage::ValueConverter,
            &self.value_converter,
            format_args!("value"),
            record.value,
        )?;
        let mut headers = Vec::new();
        for &(name, bytes) in &record.headers {
            let header = read(
                Stage::HeaderConverter,
                &self.header_converter,
                format_args!("header {name}"),
                bytes,
            )?;
            headers.push((name.to_owned(), header));
        }
        if record.timestamp < -1 {
            return in_task(
                Err(Class::InvalidRecord.because("Connect refuses a record timestamp before 1970")),
                stops,
            );
        }
        let Record { topic, partition, offset, timestamp, .. } = *record;
        Ok(SinkRecord {
            topic: topic.to_owned(),
            partition,
            offset,
            timestamp: (timestamp >= 0).then_some(timestamp),
            key,
            value,
            headers,
        })
    }

    fn transform(
        &self,
        mut record: SinkRecord,
        jvm: Jvm,
        trace: &mut Trace,
    ) -> Result<SinkRecord, Early> {
        let mut shows_values = true;
        for transform in &self.transforms {
            shows_values &= transform.action.shows_values();
            let before = trace.is_on().then(|| record.clone());
            let result = transform.action.apply(&mut record, jvm);
            at(result, Stage::Transformation, &transform.class, |failure| {
                self.policy.handle(failure)
            })?;
            if let Some(before) = before {
                trace.transformed(transform, &before, &record, shows_values);
            }
        }
        Ok(record)
    }

    /// The sink's own part. It catches few exceptions, and none of the extractor's.
    fn put(
        &self,
        record: &SinkRecord,
        source_topic: &str,
        jvm: Jvm,
        trace: &mut Trace,
    ) -> Result<Place, Early> {
        let is_tombstone = record.value.value.is_null();
        if is_tombstone {
            self.admit_tombstone()?;
        }
        if record.topic != source_topic {
            return in_task(Err(self.rerouted(&record.topic)), stops);
        }
        let time = match self.extractor() {
            Some(_) if is_tombstone => record.timestamp,
            Some(extractor) => in_task(extractor.extract(record, jvm), stops)?,
            None => None,
        };
        let mut place = Place {
            directory: self.layout.tombstone_directory.clone(),
            time,
            bucket: None,
            is_tombstone,
        };
        if !is_tombstone {
            let is_caught = |failure: &Failure| failure.exception.class == Class::Partition;
            let fate = |failure| {
                if is_caught(&failure) { self.policy.report(failure) } else { stops(failure) }
            };
            let (directory, bucket) =
                in_task(self.partitioner.directory(record, time, &self.layout.delimiter), fate)?;
            (place.directory, place.bucket) =
                (self.layout.with_schema_level(directory, &record.value), bucket);
            trace.placed(self, &place);
            in_task(self.check_not_like_tombstone(record, &place.directory), stops)?;
        }
        in_task(self.layout.check(record), |failure| self.policy.report(failure))?;
        Ok(place)
    }

    fn admit_tombstone(&self) -> Result<(), Early> {
        match self.policy.tombstones {
            Tombstones::Write => Ok(()),
            Tombstones::Fail => in_task(
                Err(Class::Connect.because("the value is null; set behavior.on.null.values=ignore")),
                stops,
            ),
            Tombstones::Ignore { are_reported } => {
                let is_reported = are_reported && self.policy.has_reporter();
                let advice = if is_reported {
                    "; report.null.values.to.dlq=false keeps it from being reported"
                } else {
                    ""
                };
                let halt = Class::Data.because(format_args!(
                    "the value is null, and behavior.on.null.values is ignore{advice}"
                ));
                in_task(Err(halt), |failure| {
                    if is_reported {
                        self.policy.handle(failure)
                    } else {
                        Outcome::Skipped(failure)
                    }
                })
            }
        }
    }

    fn rerouted(&self, topic: &str) -> Halt {
        if self.reads(topic) {
            return unmodelled("routing to another of the connector's topics, where the tasks' assignment decides,").into();
        }
        Class::Connect.because(format_args!("the sink has no writer for the new topic {topic}; drop the RegexRouter and use topics.dir"))
    }

    fn check_not_like_tombstone(&self, record: &SinkRecord, directory: &str) -> Java<()> {
        let word = &self.layout.tombstone_directory;
        if self.layout.keys(record, directory).first().is_some_and(|key| key.contains(word)) {
            let cause = "the object's key contains the name of the tombstones' directory; change tombstone.encoded.partition";
            return Err(Class::Connect.because(cause));
        }
        Ok(())
    }
}
