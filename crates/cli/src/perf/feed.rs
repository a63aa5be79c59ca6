//! The sending threads of a test.
//!
//! They take records in strides, and only one of each is timed. So the clock, the shared
//! counter and a delivery are paid for once a stride.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{OnceLock, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;
use franker::{Delivery, Progress, blocking};

use super::records::{Maker, Records};
use super::tally::Mark;
use crate::load::Gate;

/// A stride is about this many bytes, so that each batch has several timed records.
const STRIDE_BYTES: u64 = 4 << 10;
const MAX_STRIDE: u64 = 64;
/// Strides are short enough to time so many records in all, and in each second of a steady rate.
const TIMED_RECORDS: u64 = 10_000;
const TIMED_RATE: f64 = 100_000.0;
/// How long a sleeping thread may take to notice that the test is stopped.
const NAP: Duration = Duration::from_millis(100);

pub struct Plan {
    pub count: u64,
    pub duration: Option<Duration>,
    pub rate: Option<f64>,
    pub threads: u16,
    /// The records before the steady state.
    pub warm_up: u64,
    pub transaction_duration: Option<Duration>,
}

/// A timed record.
pub(super) struct Probe {
    pub delivery: Delivery,
    /// When it should have been sent, so that a stall counts against all that it delayed.
    pub due: Instant,
    pub is_steady: bool,
}

pub(super) struct Feed {
    plan: Plan,
    records: Records,
    stride: u64,
    pub start: Mark,
    pub steady_start: OnceLock<Mark>,
    probes: mpsc::Sender<Probe>,
    next: AtomicU64,
    /// No record is left to take, though other threads may still wait to send theirs.
    is_over: AtomicBool,
    is_stopped: AtomicBool,
    /// The first that was used. Any tells the whole producer's progress.
    gate: OnceLock<Gate>,
    pub warm_up: Sent,
    pub steady: Sent,
}

#[derive(Default)]
pub(super) struct Sent {
    pub records: AtomicU64,
    /// Of the values alone, as Apache's tool counts.
    pub bytes: AtomicU64,
}

impl Feed {
    pub fn start(plan: Plan, records: Records, probes: mpsc::Sender<Probe>) -> Self {
        let by_size = STRIDE_BYTES / records.payloads.usual_len().max(1) as u64;
        let by_rate = plan.rate.map_or(u64::MAX, |rate| (rate / TIMED_RATE) as u64);
        Self {
            stride: by_size.min(by_rate).min(plan.count / TIMED_RECORDS).clamp(1, MAX_STRIDE),
            plan,
            records,
            start: Mark::now(),
            steady_start: OnceLock::new(),
            probes,
            next: AtomicU64::new(0),
            is_over: AtomicBool::new(false),
            is_stopped: AtomicBool::new(false),
            gate: OnceLock::new(),
            warm_up: Sent::default(),
            steady: Sent::default(),
        }
    }

    pub fn stop(&self) {
        self.is_stopped.store(true, Relaxed);
    }

    pub fn has_warmed_up(&self) -> bool {
        self.plan.warm_up > 0 && self.steady_start.get().is_some()
    }

    pub fn progress(&self) -> Progress {
        self.gate.get().map(Gate::progress).unwrap_or_default()
    }

    pub fn send(&self, producer: &blocking::Producer) -> Result<()> {
        let sent = self.send_on_all(&mut self.makers(), &Gate::Plain(producer.clone()), None);
        let flushed = producer.flush();
        sent.and(flushed.map_err(Into::into))
    }

    pub fn transact(&self, producer: &mut blocking::TransactionalProducer) -> Result<()> {
        let mut makers = self.makers();
        while !self.is_over.load(Relaxed) && self.next.load(Relaxed) < self.plan.count {
            let transaction = producer.begin()?;
            let until = self.plan.transaction_duration.map(|duration| Instant::now() + duration);
            self.send_on_all(&mut makers, &Gate::Transaction(transaction.handle()), until)?;
            transaction.commit()?;
        }
        Ok(())
    }

    fn makers(&self) -> Vec<Maker<'_>> {
        let threads = self.plan.threads;
        (0..threads).map(|thread| Maker::new(&self.records, thread, threads)).collect()
    }

    fn send_on_all(
        &self,
        makers: &mut [Maker<'_>],
        gate: &Gate,
        until: Option<Instant>,
    ) -> Result<()> {
        self.gate.get_or_init(|| gate.clone());
        thread::scope(|scope| {
            let spawn = |maker| {
                let work =
                    move || self.send_on_one(maker, gate, until).inspect_err(|_| self.stop());
                thread::Builder::new().spawn_scoped(scope, work).inspect_err(|_| self.stop())
            };
            let threads = makers.iter_mut().map(spawn).collect::<Result<Vec<_>, _>>()?;
            threads
                .into_iter()
                .try_for_each(|it| Ok(it.join().expect("a sending thread panicked")?))
        })
    }

    fn send_on_one(
        &self,
        maker: &mut Maker<'_>,
        gate: &Gate,
        until: Option<Instant>,
    ) -> franker::Result<()> {
        loop {
            let first = self.next.fetch_add(self.stride, Relaxed);
            let end = self.plan.count.min(first + self.stride);
            let Some(due) = (first < end).then(|| self.await_turn(first)).flatten() else {
                self.is_over.store(true, Relaxed);
                return Ok(());
            };
            // The steady state may begin within a stride.
            let steady = self.plan.warm_up.clamp(first, end);
            for (indexes, is_steady) in [(first..steady, false), (steady..end, true)] {
                if !indexes.is_empty() {
                    self.send_stride(maker, gate, indexes, due, is_steady)?;
                }
            }
            if until.is_some_and(|until| Instant::now() >= until) {
                return Ok(());
            }
        }
    }

    /// Sleeps until the record is due, and returns that time, unless the test ends first.
    fn await_turn(&self, index: u64) -> Option<Instant> {
        let offset = self.plan.rate.map(|rate| Duration::from_secs_f64(index as f64 / rate));
        while !self.is_stopped.load(Relaxed) {
            let now = Instant::now();
            let due = offset.map_or(now, |offset| self.start.at + offset);
            let left = self.plan.duration.map_or(NAP, |it| it.saturating_sub(now - self.start.at));
            if left.is_zero() {
                break;
            } else if due <= now {
                return Some(due);
            }
            thread::sleep(NAP.min(left).min(due - now));
        }
        None
    }

    fn send_stride(
        &self,
        maker: &mut Maker<'_>,
        gate: &Gate,
        indexes: Range<u64>,
        due: Instant,
        is_steady: bool,
    ) -> franker::Result<()> {
        if is_steady {
            self.steady_start.get_or_init(Mark::now);
        }
        // Any of them: a fixed place would fall in step with keys that take turns.
        let (timed, mut records, mut bytes) = (fastrand::u64(indexes.clone()), 0, 0);
        let result = indexes.into_iter().try_for_each(|index| {
            let record = maker.make(index);
            let len = record.value.map_or(0, <[u8]>::len);
            if index == timed {
                // Nobody listens only if the test has been given up.
                let _ = self.probes.send(Probe { delivery: gate.send(record)?, due, is_steady });
            } else {
                gate.enqueue(record)?;
            }
            (records, bytes) = (records + 1, bytes + len as u64);
            Ok(())
        });
        let sent = if is_steady { &self.steady } else { &self.warm_up };
        sent.records.fetch_add(records, Relaxed);
        sent.bytes.fetch_add(bytes, Relaxed);
        result
    }
}
