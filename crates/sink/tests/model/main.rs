//! The model, through its public API. `proto-tests` compares it with Kafka's own classes.

mod cases;
mod closing;
mod files;
mod manifest;
mod outcomes;
mod registry;
mod robustness;
mod run;
mod settings;
mod store;
mod vectors;
mod verify;

use franker_sink::{Error, Outcome, Record, Settings, Sink, Worker};

const BASE: &str = "
    topics=t
    flush.size=1
    format.class=io.confluent.connect.s3.format.json.JsonFormat
    key.converter=StringConverter
    value.converter=JsonConverter
    value.converter.schemas.enable=false";
const BY_TIME: &str = "
    partitioner.class=io.confluent.connect.storage.partitioner.TimeBasedPartitioner
    partition.duration.ms=3600000
    path.format=yyyy/MM/dd/HH
    locale=en-US
    timezone=UTC";
const BY_HEADER: &str = "
    timestamp.extractor=example.HeaderExtractor
    timestamp.header=at";
const BY_FIELD: &str = "
    timestamp.extractor=RecordField
    timestamp.field=at";
const DEAD_LETTERS: &str = "
    errors.tolerance=all
    errors.deadletterqueue.topic.name=dlq
    errors.deadletterqueue.context.headers.enable=true";

/// From words of the form `key=value`, after those of [`BASE`].
fn settings(parts: &[&str]) -> Settings {
    let words = [BASE].iter().chain(parts).flat_map(|part| part.split_whitespace());
    words.map(|word| word.split_once('=').unwrap()).collect()
}

fn try_sink(parts: &[&str]) -> Result<Sink, Error> {
    Sink::new(settings(parts), Worker::default())
}

fn sink(parts: &[&str]) -> Sink {
    try_sink(parts).unwrap()
}

fn record(value: &str) -> Record<'_> {
    Record { value: Some(value.as_bytes()), ..Record::new("t") }
}

fn stamped(header: &str) -> Record<'_> {
    Record { headers: vec![("at", Some(header.as_bytes()))], ..record("{}") }
}

/// The directory, or the outcome and the exception.
fn fate(sink: &Sink, record: &Record) -> String {
    match sink.predict(record, 0).unwrap().outcome {
        Outcome::Stored(place) => place.directory,
        other => format!("{} {}", other.name(), other.failure().unwrap().exception.class),
    }
}
