//! Apache's lines on standard output, ours on standard error, or JSON.

use std::fmt::{Display, Write};
use std::io::{self, IsTerminal};
use std::time::Duration;

use anyhow::Result;
use franker::Metrics;
use serde_json::{Value, json};

use super::tally::Span;
use crate::{console, output};

const QUANTILES: [(f64, &str); 4] = [(0.5, "50"), (0.95, "95"), (0.99, "99"), (0.999, "99.9")];
const BAR_WIDTH: u64 = 50;

pub struct Style {
    pub is_json: bool,
    pub has_metrics: bool,
    pub has_histogram: bool,
    pub interval: Duration,
}

/// How a test ended.
pub(super) struct Results {
    pub whole: Span,
    pub steady: Option<Span>,
    pub metrics: Metrics,
    pub client_id: String,
}

impl Style {
    /// One of Apache's lines.
    pub fn say(&self, line: impl Display) -> Result<()> {
        if self.is_json { Ok(()) } else { output::say(line) }
    }

    pub(super) fn show_window(&self, span: &Span) -> Result<()> {
        self.say(format_args!(
            "{} records sent, {:.1} records/sec ({:.2} MB/sec), {:.1} ms avg latency, {:.1} ms max latency.",
            span.records,
            span.records_per_second(),
            span.megabytes_per_second(),
            span.latency.mean() / 1e3,
            span.latency.max() as f64 / 1e3,
        ))
    }

    pub(super) fn show_results(&self, results: &Results) -> Result<()> {
        let Results { whole, steady, metrics, client_id } = results;
        self.say(total_line(whole, ""))?;
        steady.iter().try_for_each(|span| self.say(total_line(span, " steady state")))?;
        if self.has_metrics {
            self.say(metrics_table(metrics, client_id))?;
        }
        let span = steady.as_ref().unwrap_or(whole);
        if self.is_json {
            let mut report = to_json(whole);
            report["steady_state"] = steady.as_ref().map(to_json).into();
            report["not_written"] = metrics.progress.not_written.into();
            report["unknown"] = metrics.progress.unknown.into();
            output::print(format!("{report}\n").as_bytes())?;
        }
        if self.has_histogram || (io::stderr().is_terminal() && !self.is_json) {
            histogram(span).iter().for_each(console::note);
        }
        Ok(())
    }
}

fn total_line(span: &Span, which: &str) -> String {
    let mut line = format!(
        "{}{which} records sent, {:.6} records/sec ({:.2} MB/sec), {:.2} ms avg latency, {:.2} ms max latency",
        span.records,
        span.records_per_second(),
        span.megabytes_per_second(),
        span.latency.mean() / 1e3,
        span.latency.max() as f64 / 1e3,
    );
    for (share, name) in QUANTILES {
        let _ =
            write!(line, ", {} ms {name}th", (span.latency.value_at_quantile(share) + 500) / 1000);
    }
    line + "."
}

fn to_json(span: &Span) -> Value {
    let histogram = &span.latency;
    let mut latency =
        json!({ "timed": histogram.len(), "mean": histogram.mean(), "max": histogram.max() });
    for (share, name) in QUANTILES {
        latency[format!("p{}", name.replace('.', ""))] = histogram.value_at_quantile(share).into();
    }
    json!({
        "records": span.records,
        "bytes": span.bytes,
        "seconds": span.time.as_secs_f64(),
        "records_per_second": span.records_per_second(),
        "mb_per_second": span.megabytes_per_second(),
        "cpu_ns_per_record": span.cpu_nanos_per_record(),
        "latency_us": latency,
    })
}

/// A bar for each doubling of the latency, then the figures that Apache's lines lack.
fn histogram(span: &Span) -> Vec<String> {
    let latency = &span.latency;
    let steps = latency
        .iter_log(1, 2.0)
        .map(|it| (it.value_iterated_to() + 1, it.count_since_last_iteration()));
    let steps: Vec<_> = steps.skip_while(|&(_, count)| count == 0).collect();
    let most = steps.iter().map(|&(_, count)| count).max().unwrap_or(1);
    let mut lines = vec![String::new(), format!("Latency of {} timed records", latency.len())];
    lines.extend(steps.iter().map(|&(below, count)| {
        let bar = "█".repeat((count * BAR_WIDTH).div_ceil(most) as usize);
        format!("  under {below:>9} µs {:>7.3}% {bar}", count as f64 * 100.0 / latency.len() as f64)
    }));
    let quantiles =
        QUANTILES.map(|(share, name)| format!("p{name} {} µs", latency.value_at_quantile(share)));
    lines.push(format!("{}, max {} µs", quantiles.join(", "), latency.max()));
    lines.extend(span.cpu_nanos_per_record().map(|nanos| format!("{nanos:.0} ns of CPU a record")));
    lines
}

/// Those of Apache's metrics that mean the same here, in its layout.
fn metrics_table(metrics: &Metrics, client_id: &str) -> String {
    let (progress, latencies) =
        (metrics.progress, || metrics.brokers.values().map(|it| &it.latency));
    let millis = |time: Duration| time.as_secs_f64() * 1e3;
    let requests: u64 = latencies().map(|it| it.count()).sum();
    let total_latency: f64 = latencies().map(|it| millis(it.mean()) * it.count() as f64).sum();
    let figures = [
        ("batch-size-avg", metrics.average_batch_size()),
        (
            "buffer-available-bytes",
            metrics.buffer_memory.saturating_sub(progress.buffered_bytes) as f64,
        ),
        ("buffer-total-bytes", metrics.buffer_memory as f64),
        ("compression-rate-avg", metrics.compression_ratio()),
        ("record-error-total", (progress.not_written + progress.unknown) as f64),
        ("record-send-total", progress.written as f64),
        ("records-per-request-avg", progress.written as f64 / requests.max(1) as f64),
        ("request-latency-avg", total_latency / requests.max(1) as f64),
        ("request-latency-max", millis(latencies().map(|it| it.max()).max().unwrap_or_default())),
        ("waiting-threads", metrics.waiting_sends as f64),
    ];
    let rows = figures
        .map(|(name, value)| (format!("producer-metrics:{name}:{{client-id={client_id}}}"), value));
    let width = rows.iter().map(|(name, _)| name.len()).max().unwrap_or(0);
    let rows = rows.map(|(name, value)| format!("\n{name:width$} : {value:.3}"));
    format!("\n{:width$}   Value{}", "Metric Name", rows.concat())
}
