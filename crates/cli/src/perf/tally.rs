//! The figures of a test: in all, in the steady state, and since the last line of progress.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc;
use std::time::{Duration, Instant};

use hdrhistogram::Histogram;

use super::feed::{Feed, Probe, Sent};

/// A moment, and the CPU time that the process had used by then.
#[derive(Clone, Copy)]
pub(super) struct Mark {
    pub at: Instant,
    cpu: Option<Duration>,
}

impl Mark {
    pub fn now() -> Self {
        Self {
            at: Instant::now(),
            cpu: cpu_time::ProcessTime::try_now().ok().map(|it| it.as_duration()),
        }
    }
}

/// What happened in a stretch of time.
pub(super) struct Span {
    pub records: u64,
    pub bytes: u64,
    pub time: Duration,
    pub cpu: Option<Duration>,
    /// In microseconds, of the timed records.
    pub latency: Histogram<u64>,
}

impl Span {
    fn new(start: Mark, end: Mark, (records, bytes): (u64, u64), latency: Histogram<u64>) -> Self {
        let cpu = end.cpu.zip(start.cpu).map(|(end, start)| end.saturating_sub(start));
        Self { records, bytes, time: end.at - start.at, cpu, latency }
    }

    pub fn records_per_second(&self) -> f64 {
        self.records as f64 / self.time.as_secs_f64().max(1e-9)
    }

    /// Of 2^20 bytes, as in Apache's tool.
    pub fn megabytes_per_second(&self) -> f64 {
        self.bytes as f64 / f64::from(1 << 20) / self.time.as_secs_f64().max(1e-9)
    }

    pub fn cpu_nanos_per_record(&self) -> Option<f64> {
        Some(self.cpu?.as_nanos() as f64 / self.records.max(1) as f64)
    }
}

pub(super) struct Tally {
    probes: mpsc::Receiver<Probe>,
    pending: Vec<Probe>,
    all: Histogram<u64>,
    steady: Histogram<u64>,
    window: Histogram<u64>,
    /// With the records that had been acknowledged by then.
    window_start: (Mark, u64),
}

fn histogram() -> Histogram<u64> {
    Histogram::new(3).expect("three digits are allowed")
}

impl Tally {
    pub fn new(start: Mark, probes: mpsc::Receiver<Probe>) -> Self {
        let (all, steady, window) = (histogram(), histogram(), histogram());
        Self { probes, pending: Vec::new(), all, steady, window, window_start: (start, 0) }
    }

    /// Takes in the timed records that have been acknowledged. They know when, so this can be late.
    pub fn collect(&mut self) {
        self.pending.extend(self.probes.try_iter());
        self.pending.retain(|Probe { delivery, due, is_steady }| {
            let Some(at) = delivery.settled_at() else { return true };
            if delivery.try_result().is_some_and(|result| result.is_ok()) {
                let micros = (at - *due).as_micros() as u64;
                self.all += micros;
                self.window += micros;
                if *is_steady {
                    self.steady += micros;
                }
            }
            false
        });
    }

    pub fn window_age(&self) -> Duration {
        self.window_start.0.at.elapsed()
    }

    /// `written` counts from the start of the test.
    pub fn end_window(&mut self, feed: &Feed, written: u64) -> Span {
        let now = Mark::now();
        let (start, before) = std::mem::replace(&mut self.window_start, (now, written));
        let latency = std::mem::replace(&mut self.window, histogram());
        Span::new(start, now, share(written - before, &[&feed.warm_up, &feed.steady]), latency)
    }

    /// The whole test, and its steady state if it has one apart.
    pub fn finish(mut self, feed: &Feed, end: Mark, written: u64) -> (Span, Option<Span>) {
        self.collect();
        let warm_up = feed.warm_up.records.load(Relaxed);
        let steady = feed.steady_start.get().filter(|_| feed.has_warmed_up()).map(|&start| {
            Span::new(
                start,
                end,
                share(written.saturating_sub(warm_up), &[&feed.steady]),
                self.steady,
            )
        });
        (
            Span::new(feed.start, end, share(written, &[&feed.warm_up, &feed.steady]), self.all),
            steady,
        )
    }
}

/// So many of the records that were sent, and their share of the bytes.
fn share(records: u64, sent: &[&Sent]) -> (u64, u64) {
    let all_records: u64 = sent.iter().map(|it| it.records.load(Relaxed)).sum();
    let all_bytes: u64 = sent.iter().map(|it| it.bytes.load(Relaxed)).sum();
    (records, (u128::from(all_bytes) * u128::from(records) / u128::from(all_records.max(1))) as u64)
}
