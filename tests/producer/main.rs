//! The producer through its public API, against the in-process broker.

mod buffering;
mod closing;
mod connecting;
mod failures;
mod partitioning;
mod records;
mod retries;
mod transactions;

use std::pin::Pin;
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use franker::broker::Broker;
use franker::{Config, ProducerRecord, blocking};

const TOPIC: &str = "t";
/// Longer than any test, so that only a flush or a full batch sends anything.
const NEVER: Duration = Duration::from_secs(3600);

/// One node, with [`TOPIC`].
fn broker(partitions: i32) -> Broker {
    cluster(1, partitions)
}

fn cluster(nodes: i32, partitions: i32) -> Broker {
    let broker = Broker::builder().nodes(nodes).auto_create_topics(false).start().unwrap();
    broker.create_topic(TOPIC, partitions).unwrap();
    broker
}

/// A producer that has the metadata of [`TOPIC`], and pauses little between retries.
fn connect(config: Config) -> blocking::Producer {
    let brief = Duration::from_millis(1);
    let producer =
        blocking::Producer::connect(config.retry_backoff(brief).reconnect_backoff(brief)).unwrap();
    producer.partition_count(TOPIC).unwrap();
    producer
}

fn record<V: franker::Serializer>(value: V) -> ProducerRecord<'static, franker::Null, V> {
    ProducerRecord::new(TOPIC).value(value)
}

/// The values in [`TOPIC`], by partition and offset.
fn values(broker: &Broker) -> Vec<String> {
    let records = broker.records(TOPIC).unwrap();
    records.into_iter().map(|record| String::from_utf8(record.value.unwrap()).unwrap()).collect()
}

fn numbers(range: std::ops::Range<usize>) -> Vec<String> {
    range.map(|number| number.to_string()).collect()
}

fn poll_once<F: Future>(future: &mut Pin<Box<F>>) -> Poll<F::Output> {
    future.as_mut().poll(&mut Context::from_waker(Waker::noop()))
}

#[track_caller]
fn assert_names(error: &franker::Error, words: &[&str]) {
    for word in words {
        assert!(error.to_string().contains(word), "no '{word}' in: {error}");
    }
}
