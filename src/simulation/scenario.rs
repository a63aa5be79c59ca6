//! What a seed decides before the run: the settings, the cluster, the workload, the kinds of fault.

use std::time::Duration;

use fastrand::Rng;

use crate::{Acks, Compression, Config, Partitioner};

/// The first is plain. The second is compacted, so that keyless records are refused there.
pub const TOPICS: [&str; 2] = ["plain", "compacted"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Weather {
    Calm,
    /// Only faults that retries overcome, and all the time for that: no good record may fail.
    Rough,
    /// Final errors and short deadlines too.
    Stormy,
    /// Logs are also cut back, and topics deleted.
    Destructive,
    /// Bytes of answers are changed at random. Outcomes may then be false, but they must come.
    Babbling,
}

#[derive(Debug)]
pub struct Scenario {
    pub weather: Weather,
    pub config: Config,
    pub nodes: i32,
    pub partitions: i32,
    pub is_kafka_2_4: bool,
    /// The level of `transaction.version`, if the producer is transactional.
    pub transaction_version: Option<i16>,
    pub senders: u32,
    pub records_per_sender: u32,
    pub max_value_len: usize,
    pub max_pause: Duration,
    /// The chance that a record for the compacted topic has no key.
    pub poison_rate: f64,
    /// The chance that a request meets a fault.
    pub fault_rate: f64,
    /// One bit for each kind of fault. Leaving most out lets the rest meet more often.
    pub fault_kinds: u64,
    pub starts_near_sequence_wrap: bool,
    pub starts_near_last_epoch: bool,
    /// Whether the run ends with a close that has too little time, in the midst of the faults.
    pub closes_abruptly: bool,
}

pub fn pick<T: Clone>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())].clone()
}

pub fn millis(rng: &mut Rng, choices: &[u64]) -> Duration {
    Duration::from_millis(pick(rng, choices))
}

impl Scenario {
    pub fn new(rng: &mut Rng) -> Self {
        use Weather::*;
        let weather =
            pick(rng, &[Calm, Rough, Rough, Rough, Stormy, Stormy, Stormy, Destructive, Babbling]);
        let (nodes, is_kafka_2_4) = (rng.i32(1..=3), rng.u8(..5) == 0);
        // A lost or babbled acknowledgement says nothing true about a transaction.
        let is_transactional = weather < Destructive && rng.u8(..3) == 0;
        let mut config = config(weather, nodes, rng);
        if is_transactional {
            config = config
                .acks(Acks::All)
                .transactional_id("simulated")
                .transaction_timeout(Duration::from_secs(900));
        }
        Self {
            weather,
            config,
            transaction_version: is_transactional
                .then(|| if is_kafka_2_4 { 1 } else { rng.i16(1..=2) }),
            nodes,
            partitions: rng.i32(1..=4),
            is_kafka_2_4,
            senders: if is_transactional { 1 } else { rng.u32(1..=3) },
            records_per_sender: rng.u32(20..250),
            max_value_len: pick(rng, &[10, 100, 900]),
            max_pause: millis(rng, &[0, 1, 10, 100]),
            poison_rate: pick(rng, &[0.0, 0.02, if is_transactional { 0.0 } else { 0.3 }]),
            fault_rate: if weather == Calm { 0.0 } else { pick(rng, &[0.02, 0.1, 0.3]) },
            fault_kinds: rng.u64(..) & if rng.bool() { rng.u64(..) } else { u64::MAX },
            // Kafka 2.4 and protocol V2 take no first sequence but 0.
            starts_near_sequence_wrap: !is_kafka_2_4 && !is_transactional && rng.u8(..4) == 0,
            starts_near_last_epoch: rng.u8(..4) == 0,
            closes_abruptly: weather == Babbling || (weather >= Stormy && rng.u8(..6) == 0),
        }
    }
}

fn config(weather: Weather, nodes: i32, rng: &mut Rng) -> Config {
    let bootstrap: Vec<_> = (1..=nodes).map(|node| format!("node-{node}:9092")).collect();
    let partitioners =
        [Partitioner::Murmur2, Partitioner::Crc32, Partitioner::RoundRobin, Partitioner::Sticky];
    let config = Config::new(bootstrap.join(","))
        .batch_size(pick(rng, &[0, 150, 400, 2000, 16_000]))
        .buffer_memory(pick(rng, &[16_000, 64_000, 1 << 20]))
        .max_request_size(pick(rng, &[16_000, 1 << 20]))
        .linger(millis(rng, &[0, 5, 200]))
        .max_in_flight(pick(rng, &[1, 2, 5, 5, 5]))
        .max_connections(pick(rng, &[1, 2, 2, 3]))
        .compression(if rng.bool() { Compression::None } else { pick(rng, &Compression::ALL) })
        .partitioner(pick(rng, &partitioners))
        .retry_backoff(millis(rng, &[1, 100]))
        .request_timeout(millis(rng, &[300, 2000]))
        .metadata_max_age(millis(rng, &[500, 300_000]))
        .metadata_max_idle(millis(rng, &[500, 300_000]))
        .connections_max_idle(millis(rng, &[1000, 540_000]));
    let config = match rng.u8(..10) {
        0 => config.acks(Acks::Leader),
        // With acks=0 any fault may lose records, and there would be nothing to check.
        1..5 if weather == Weather::Calm => config.acks(Acks::None),
        _ => config,
    };
    if weather <= Weather::Rough {
        return config.delivery_timeout(Duration::from_secs(3600));
    }
    config
        .delivery_timeout(millis(rng, &[2500, 5000, 120_000]))
        .max_block(millis(rng, &[200, 60_000]))
        .retries(pick(rng, &[2, u32::MAX, u32::MAX]))
}
