//! Reports the same facts to whatever recorder the application gave the `metrics` crate.

use std::sync::Arc;

use ::metrics::{Label, counter, gauge, histogram};

use super::Fact;
use crate::error::Outcome;

#[derive(Debug)]
pub(super) struct Exporter {
    client_id: Label,
}

impl Exporter {
    pub fn new(client_id: &str) -> Self {
        Self { client_id: Label::new("client_id", Arc::<str>::from(client_id)) }
    }

    /// Looks each metric up anew, so that a recorder that is installed late misses nothing more.
    pub fn export(&self, fact: Fact) {
        let ours = || vec![self.client_id.clone()];
        let with = |key, value: String| vec![self.client_id.clone(), Label::new(key, value)];
        let count_records = |outcome: &str, records: u32| {
            counter!("franker_records_total", with("outcome", outcome.to_owned()))
                .increment(records.into());
        };
        match fact {
            Fact::Written { records, wire_len, uncompressed_len } => {
                count_records("written", records);
                counter!("franker_bytes_total", ours()).increment(wire_len as u64);
                counter!("franker_uncompressed_bytes_total", ours())
                    .increment(uncompressed_len as u64);
                histogram!("franker_batch_size_bytes", ours()).record(wire_len as f64);
            }
            Fact::Failed { records, outcome: Outcome::NotWritten } => {
                count_records("not_written", records)
            }
            Fact::Failed { records, outcome: Outcome::Unknown } => {
                count_records("unknown", records)
            }
            Fact::Retried => counter!("franker_retries_total", ours()).increment(1),
            Fact::Refused(code) => {
                counter!("franker_errors_total", with("code", format!("{code:?}"))).increment(1)
            }
            Fact::ConnectionFailed => {
                counter!("franker_connection_failures_total", ours()).increment(1)
            }
            Fact::Answered { node, latency, throttle } => {
                let broker = || with("broker", node.to_string());
                histogram!("franker_request_latency_seconds", broker()).record(latency);
                counter!("franker_throttle_milliseconds_total", broker())
                    .increment(throttle.as_millis() as u64);
            }
            Fact::Buffered(bytes) => gauge!("franker_buffered_bytes", ours()).set(bytes as f64),
        }
    }
}
