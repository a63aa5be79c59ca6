//! A contestant's process. Those in `peers/` follow the same rules.
//!
//! Its arguments are a [`Job`]. For each number on standard input it sends so many records, waits
//! for their acknowledgements, and prints one line: each record's latency in nanoseconds, in the
//! modes that have one. The referee measures everything else from outside.

use std::borrow::Cow;
use std::io;
use std::path::PathBuf;
use std::sync::Mutex;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use crate::event::Event;
use crate::workload::{Mode, PACE, TRANSACTION_RECORDS};

#[derive(clap::Args)]
pub struct Job {
    pub mode: Mode,
    pub threads: u64,
    /// A line for each record: its topic, key and value, between tabs. An empty key is none.
    samples: PathBuf,
    /// KEY=VALUE, by their names in Java.
    settings: Vec<String>,
}

/// What a peer that wants to own its data can take for free.
#[derive(Clone, Copy)]
pub struct Sample {
    pub topic: &'static str,
    pub key: Option<&'static [u8]>,
    pub value: &'static [u8],
}

pub type Value = Cow<'static, [u8]>;
pub type Events<'a> = &'a mut dyn Iterator<Item = (&'a Sample, &'a Event)>;
/// Sends each sample with the event beside it as its value, in the format of the mode.
pub type SerializeAll<R> = fn(&R, Mode, Events<'_>) -> Result<()>;

/// A connected producer.
pub trait Racer: Sync + Sized {
    /// Sends each sample with the value beside it, and waits only for room.
    fn send_all<'a>(&self, records: impl Iterator<Item = (&'a Sample, Value)>) -> Result<()>;

    /// Sends one, and calls [`acknowledged`] when it is.
    fn send_timed(&self, sample: &Sample, due: Instant) -> Result<()>;

    fn send_and_wait(&self, sample: &Sample) -> Result<()>;

    /// Waits for every acknowledgement.
    fn flush(&self) -> Result<()>;

    fn transact<'a>(&self, records: impl Iterator<Item = (&'a Sample, Value)>) -> Result<()>;

    /// Sends each iterator's records from a thread of its own.
    fn send_together<I>(&self, senders: impl Iterator<Item = I>) -> Result<()>
    where
        I: Iterator<Item = (&'static Sample, Value)> + Send + 'static,
    {
        on_threads(self, senders)
    }
}

pub fn on_threads<I>(racer: &impl Racer, senders: impl Iterator<Item = I>) -> Result<()>
where
    I: Iterator<Item = (&'static Sample, Value)> + Send,
{
    thread::scope(|scope| {
        let threads: Vec<_> = senders.map(|it| scope.spawn(|| racer.send_all(it))).collect();
        threads.into_iter().try_for_each(|thread| thread.join().expect("a sender panicked"))
    })
}

static LATENCIES: Mutex<Vec<Duration>> = Mutex::new(Vec::new());

pub fn acknowledged(due: Instant) {
    LATENCIES.lock().unwrap().push(due.elapsed());
}

impl Job {
    pub fn settings(&self) -> impl Iterator<Item = (&str, &str)> {
        self.settings.iter().filter_map(|setting| setting.split_once('='))
    }

    pub fn run<R: Racer>(&self, racer: &R, serialize_all: SerializeAll<R>) -> Result<()> {
        let text = std::fs::read_to_string(&self.samples)?.leak();
        let samples = text.lines().map(sample).collect::<Option<Vec<_>>>();
        let samples = &*samples.context("a sample lacks a field")?.leak();
        let mut events = Vec::new();
        if matches!(self.mode, Mode::Json | Mode::Avro) {
            let parse = |sample: &Sample| serde_json::from_slice(sample.value);
            events = samples.iter().map(parse).collect::<Result<_, _>>()?;
        }
        for line in io::stdin().lines() {
            self.heat(racer, serialize_all, line?.parse()?, samples, &events)?;
            let latencies = std::mem::take(&mut *LATENCIES.lock().unwrap());
            let nanos: Vec<_> = latencies.iter().map(|it| it.as_nanos().to_string()).collect();
            println!("{}", nanos.join(" "));
        }
        Ok(())
    }

    fn heat<R: Racer>(
        &self,
        racer: &R,
        serialize_all: SerializeAll<R>,
        records: u64,
        samples: &'static [Sample],
        events: &[Event],
    ) -> Result<()> {
        let some = |from: u64, count: u64| {
            let samples = samples.iter().cycle().skip(from as usize % samples.len());
            samples.take(count as usize).map(|sample| (sample, Cow::Borrowed(sample.value)))
        };
        let mut all = some(0, records).map(|(sample, _)| sample);
        match self.mode {
            Mode::Flood if self.threads == 1 => racer.send_all(some(0, records))?,
            Mode::Flood => racer.send_together((0..self.threads).map(|thread| {
                let from = thread * samples.len() as u64 / self.threads;
                some(from, (records + thread) / self.threads)
            }))?,
            Mode::Transactions => {
                let mut starts = (0..records).step_by(TRANSACTION_RECORDS as usize);
                let part = |from| some(from, TRANSACTION_RECORDS.min(records - from));
                return starts.try_for_each(|from| racer.transact(part(from)));
            }
            Mode::Json | Mode::Avro => serialize_all(
                racer,
                self.mode,
                &mut all.map(|it| it as &Sample).zip(events.iter().cycle()),
            )?,
            Mode::OneByOne => all.try_for_each(|sample| {
                let start = Instant::now();
                racer.send_and_wait(sample).map(|()| acknowledged(start))
            })?,
            Mode::Paced => return pace(racer, all, records as usize),
        }
        racer.flush()
    }
}

fn pace<'a>(
    racer: &impl Racer,
    samples: impl Iterator<Item = &'a Sample>,
    count: usize,
) -> Result<()> {
    let start = Instant::now();
    for (sample, index) in samples.zip(0..) {
        let due = start + Duration::from_nanos(index * 1_000_000_000 / PACE);
        thread::sleep(due.saturating_duration_since(Instant::now()));
        racer.send_timed(sample, due)?;
    }
    // A flush would cut the last linger short.
    while LATENCIES.lock().unwrap().len() < count {
        thread::sleep(Duration::from_millis(10));
    }
    Ok(())
}

fn sample(line: &'static str) -> Option<Sample> {
    let (topic, rest) = line.split_once('\t')?;
    let (key, value) = rest.split_once('\t')?;
    Some(Sample {
        topic,
        key: (!key.is_empty()).then_some(key.as_bytes()),
        value: value.as_bytes(),
    })
}
