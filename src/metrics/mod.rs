//! The producer's counters. The sender updates them for each batch or request, never for a record.

#[cfg(feature = "metrics")]
mod export;
mod latency;

use std::collections::BTreeMap;
use std::time::Duration;

pub use self::latency::Latency;
use crate::error::Outcome;
use crate::sync::Mutex;
use crate::wire::ErrorCode;

/// What has become of a producer's records since it started.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Progress {
    /// Records that were acknowledged.
    pub written: u64,
    /// Accepted records that failed and are not in the log.
    pub not_written: u64,
    /// Accepted records that failed and may be in the log.
    pub unknown: u64,
    /// The part of `buffer.memory` that batches hold now.
    pub buffered_bytes: usize,
}

/// A snapshot of a producer's counters, which count from its start.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Metrics {
    /// Records by outcome, and the buffer's use.
    pub progress: Progress,
    /// The size of the buffer.
    pub buffer_memory: usize,
    /// Sends that are waiting now, for memory or metadata.
    pub waiting_sends: usize,
    /// Batches that were acknowledged.
    pub batches: u64,
    /// Their size as sent.
    pub bytes: u64,
    /// Their size before compression.
    pub uncompressed_bytes: u64,
    /// How often a partition's oldest batch had to be sent again.
    pub retries: u64,
    /// How often a broker refused a batch, by its reason. Most refusals end in a retry.
    pub errors: BTreeMap<ErrorCode, u64>,
    /// Connections that could not be made, or were lost.
    pub connection_failures: u64,
    /// By node id.
    pub brokers: BTreeMap<i32, BrokerMetrics>,
}

/// The Produce requests that one broker has answered.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct BrokerMetrics {
    /// From sending a request to its answer; with `acks=0`, to the end of the write.
    pub latency: Latency,
    /// The pauses that a quota has made the broker ask for.
    pub throttle_time: Duration,
}

impl Metrics {
    /// The mean size of a batch as sent, in bytes; 0 before the first.
    pub fn average_batch_size(&self) -> f64 {
        self.bytes as f64 / self.batches.max(1) as f64
    }

    /// Bytes as sent over bytes before compression, so 0.25 is a quarter; 1 before the first batch.
    pub fn compression_ratio(&self) -> f64 {
        self.bytes.max(1) as f64 / self.uncompressed_bytes.max(1) as f64
    }
}

/// Something worth counting.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Fact {
    Written { records: u32, wire_len: usize, uncompressed_len: usize },
    Failed { records: u32, outcome: Outcome },
    Retried,
    Refused(ErrorCode),
    ConnectionFailed,
    Answered { node: i32, latency: Duration, throttle: Duration },
    Buffered(usize),
}

#[derive(Debug)]
pub(crate) struct Meter {
    metrics: Mutex<Metrics>,
    #[cfg(feature = "metrics")]
    exporter: export::Exporter,
}

impl Meter {
    #[cfg_attr(not(feature = "metrics"), expect(unused_variables))]
    pub fn new(client_id: &str) -> Self {
        Self {
            metrics: Mutex::default(),
            #[cfg(feature = "metrics")]
            exporter: export::Exporter::new(client_id),
        }
    }

    pub fn note(&self, fact: Fact) {
        #[cfg(feature = "metrics")]
        self.exporter.export(fact);
        let mut metrics = self.metrics.lock();
        match fact {
            Fact::Written { records, wire_len, uncompressed_len } => {
                metrics.progress.written += u64::from(records);
                metrics.batches += 1;
                metrics.bytes += wire_len as u64;
                metrics.uncompressed_bytes += uncompressed_len as u64;
            }
            Fact::Failed { records, outcome: Outcome::NotWritten } => {
                metrics.progress.not_written += u64::from(records)
            }
            Fact::Failed { records, outcome: Outcome::Unknown } => {
                metrics.progress.unknown += u64::from(records)
            }
            Fact::Retried => metrics.retries += 1,
            Fact::Refused(code) => *metrics.errors.entry(code).or_default() += 1,
            Fact::ConnectionFailed => metrics.connection_failures += 1,
            Fact::Answered { node, latency, throttle } => {
                let broker = metrics.brokers.entry(node).or_default();
                broker.latency.add(latency);
                broker.throttle_time += throttle;
            }
            Fact::Buffered(bytes) => metrics.progress.buffered_bytes = bytes,
        }
    }

    pub fn progress(&self) -> Progress {
        self.metrics.lock().progress
    }

    pub fn snapshot(&self) -> Metrics {
        self.metrics.lock().clone()
    }
}
