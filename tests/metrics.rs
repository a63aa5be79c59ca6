//! A binary of its own, because the `metrics` crate's recorder is global.

use std::collections::BTreeMap;
use std::time::Duration;

use franker::broker::Broker;
use franker::{Compression, ErrorCode, ProducerRecord, blocking};
use metrics_util::debugging::{DebugValue, DebuggingRecorder};

#[test]
fn the_snapshot_and_the_metrics_crate_both_tell_what_the_broker_saw() {
    let recorder = DebuggingRecorder::new();
    let snapshotter = recorder.snapshotter();
    recorder.install().unwrap();

    let broker = Broker::start().unwrap();
    broker.throttle_produce(Duration::from_millis(3));
    let config = broker.config().compression(Compression::Lz4).linger(Duration::from_secs(3600));
    let producer = blocking::Producer::connect(config).unwrap();
    for code in [ErrorCode::NOT_ENOUGH_REPLICAS, ErrorCode::INVALID_RECORD] {
        broker.fail_next_produce(1, code);
        (0..100).for_each(|_| producer.enqueue(ProducerRecord::new("t").value([0; 100])).unwrap());
        assert!(producer.metrics().progress.buffered_bytes > 10_000);
        assert_eq!(producer.flush().is_ok(), code == ErrorCode::NOT_ENOUGH_REPLICAS);
    }
    producer.close().unwrap_err();

    let (metrics, stored) = (producer.metrics(), broker.stats("t").unwrap()[0]);
    assert_eq!(
        (metrics.progress.written, metrics.progress.not_written, metrics.retries),
        (100, 100, 1)
    );
    assert_eq!((metrics.batches, metrics.bytes), (stored.batches, stored.bytes));
    assert_eq!(metrics.average_batch_size(), stored.bytes as f64);
    assert!(metrics.compression_ratio() < 0.2 && metrics.uncompressed_bytes > 10_000);
    assert_eq!(
        metrics.errors,
        [(ErrorCode::NOT_ENOUGH_REPLICAS, 1), (ErrorCode::INVALID_RECORD, 1)].into()
    );
    let node = &metrics.brokers[&1];
    assert_eq!((node.latency.count(), node.throttle_time), (3, Duration::from_millis(9)));

    let exported = snapshotter.snapshot().into_vec().into_iter().map(|(key, _, _, value)| {
        let labels: Vec<_> = key.key().labels().map(|label| label.value()).collect();
        let number = match value {
            DebugValue::Counter(count) => count,
            DebugValue::Gauge(level) => level.0 as u64,
            DebugValue::Histogram(samples) => samples.len() as u64,
        };
        (format!("{} {}", key.key().name(), labels.join(" ")), number)
    });
    let expected = [
        ("franker_batch_size_bytes franker", 1),
        ("franker_buffered_bytes franker", 0),
        ("franker_bytes_total franker", metrics.bytes),
        ("franker_errors_total franker INVALID_RECORD", 1),
        ("franker_errors_total franker NOT_ENOUGH_REPLICAS", 1),
        ("franker_records_total franker not_written", 100),
        ("franker_records_total franker written", 100),
        ("franker_request_latency_seconds franker 1", 3),
        ("franker_retries_total franker", 1),
        ("franker_throttle_milliseconds_total franker 1", 9),
        ("franker_uncompressed_bytes_total franker", metrics.uncompressed_bytes),
    ];
    assert_eq!(
        exported.collect::<BTreeMap<_, _>>(),
        expected.map(|(key, number)| (key.to_owned(), number)).into()
    );
}
