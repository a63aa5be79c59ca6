//! Several threads send without a break, while the leaders of three real brokers fail in turn.

mod bench;
mod copying;
mod faults;
mod load;
mod transactions;

use std::env;
use std::time::Instant;

use proto_tests::{Source, Workload};

use crate::bench::Bench;
use crate::faults::{Fault, Strike};
use crate::load::Load;

const PARTITIONS: i32 = 6;
const DEFAULT_RECORDS: u64 = 200_000;
/// Each comes at least once, and they go round until all records are sent.
const FAULTS: [Fault; 4] = [Fault::Kill, Fault::Pause, Fault::Restart, Fault::LongPause];
/// Less than a fail-over takes, so records of this time were meant for the broker that was down.
const WINDOW_MS: i64 = 1000;

fn records() -> u64 {
    let parse = |count: String| count.parse().expect("SOAK_RECORDS must be a whole number");
    env::var("SOAK_RECORDS").map_or(DEFAULT_RECORDS, parse)
}

/// How many records were sent to the broker's partitions just before its fault, and just after.
fn traffic(strike: &Strike, sources: &[Source]) -> (usize, usize) {
    let acks = sources.iter().flat_map(Source::outcomes).flatten();
    let times = acks.filter(|ack| strike.partitions.contains(&ack.partition));
    let times = times.map(|ack| ack.timestamp - strike.at_ms);
    let (before, after): (Vec<_>, Vec<_>) =
        times.filter(|time| time.abs() <= WINDOW_MS).partition(|&time| time < 0);
    (before.len(), after.len())
}

#[test]
fn no_record_is_lost_duplicated_reordered_or_failed_while_leaders_fail() {
    let records = records();
    let mut bench = Bench::take_turn();
    let cluster = &mut bench.cluster;
    let topic = cluster.kafka().topic_with(PARTITIONS, &[("min.insync.replicas", "2")]);
    assert!(topic.partitions().iter().all(|partition| partition.replicas.len() == 3));
    let workload = Workload::start(cluster.kafka().config());

    let (began, mut strikes) = (Instant::now(), Vec::new());
    let load = Load::start(&workload, &topic, records);
    while strikes.len() < FAULTS.len() || load.sent() < records {
        load.await_steady_flow(&workload.producer);
        let fault = FAULTS[strikes.len() % FAULTS.len()];
        strikes.push(fault.strike(cluster, &topic, || workload.producer.flush().unwrap()));
    }
    load.await_steady_flow(&workload.producer);
    let (sources, sending) = (load.stop(), began.elapsed());

    let summary = workload.check(&topic, &sources);
    println!("{summary:?}: sent in {sending:.0?}, checked in {:.0?}", began.elapsed() - sending);
    workload.producer.close().unwrap();
    assert!(summary.written >= records);
    for strike in strikes {
        let (before, after) = traffic(&strike, &sources);
        println!("{strike}; {before} records for them in the second before, {after} in the next");
        assert!(before > 0 && after > 0, "the fault missed the traffic");
    }
}
