//! The producers in the race. Each heat runs in a process of its own, which times itself.

mod franker;
#[cfg(feature = "peers")]
mod rdkafka;

use std::time::{Duration, Instant};

use anyhow::Result;
use clap::ValueEnum;
use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::time::TimeValLike;
use serde::{Deserialize, Serialize};

use crate::workload::{Heat, Sample, samples};

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum, Serialize, Deserialize)]
pub enum Contestant {
    /// `Producer::enqueue`, awaited on tokio.
    Franker,
    /// `blocking::Producer::enqueue`.
    FrankerBlocking,
    /// `Producer::send`, awaiting each delivery, with 10,000 outstanding.
    FrankerDeliveries,
    /// `BaseProducer`, polled by the sending thread.
    #[cfg(feature = "peers")]
    Rdkafka,
    /// `ThreadedProducer`, polled by a thread of its own.
    #[cfg(feature = "peers")]
    RdkafkaThreaded,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Timing {
    pub wall: Duration,
    /// User and system time, of all the process's threads.
    pub cpu: Duration,
}

/// A connected producer.
trait Racer: Sync {
    fn send_all<'a>(&self, samples: impl Iterator<Item = &'a Sample>) -> Result<()>;
    /// Waits for every acknowledgement.
    fn flush(&self) -> Result<()>;
}

impl Contestant {
    pub fn is_peer(self) -> bool {
        !matches!(self, Self::Franker | Self::FrankerBlocking | Self::FrankerDeliveries)
    }

    pub fn run(self, heat: &Heat) -> Result<Timing> {
        match self {
            Self::Franker => time(&franker::Awaiting(franker::connect(heat)?.into()), heat),
            Self::FrankerBlocking => time(&franker::connect(heat)?, heat),
            Self::FrankerDeliveries => {
                time(&franker::Deliveries(franker::connect(heat)?.into()), heat)
            }
            #[cfg(feature = "peers")]
            Self::Rdkafka => time(&rdkafka::base(heat)?, heat),
            #[cfg(feature = "peers")]
            Self::RdkafkaThreaded => time(&rdkafka::threaded(heat)?, heat),
        }
    }
}

/// Sent and flushed before the clock starts, so that no contestant is timed while it connects.
pub const WARM_UP_RECORDS: u64 = 1000;

fn time(racer: &impl Racer, heat: &Heat) -> Result<Timing> {
    let samples = samples(heat.shape);
    let some = |records: u64| samples.iter().cycle().take(records as usize);
    racer.send_all(some(WARM_UP_RECORDS))?;
    racer.flush()?;

    let (start, cpu_before) = (Instant::now(), cpu_time()?);
    std::thread::scope(|scope| {
        let share = |thread| (heat.records + thread) / heat.threads;
        let senders: Vec<_> = (0..heat.threads)
            .map(|thread| scope.spawn(move || racer.send_all(some(share(thread)))))
            .collect();
        senders.into_iter().try_for_each(|sender| sender.join().expect("a sender panicked"))
    })?;
    racer.flush()?;
    Ok(Timing { wall: start.elapsed(), cpu: cpu_time()? - cpu_before })
}

fn cpu_time() -> Result<Duration> {
    let usage = getrusage(UsageWho::RUSAGE_SELF)?;
    Ok(Duration::from_micros((usage.user_time() + usage.system_time()).num_microseconds() as u64))
}
