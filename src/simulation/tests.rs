use std::collections::BTreeSet;
use std::ops::Range;

use super::scenario::Scenario;
use super::simulate;

const DEFAULT_SEEDS: Range<u64> = 0..600;

fn seeds() -> Range<u64> {
    let Ok(text) = std::env::var("SEEDS") else { return DEFAULT_SEEDS };
    let number = |text: &str| text.parse::<u64>().expect("SEEDS must be N or FROM..TO");
    text.split_once("..")
        .map_or_else(|| number(&text)..number(&text) + 1, |(from, to)| number(from)..number(to))
}

#[test]
fn every_record_gets_one_true_outcome_under_any_seed() {
    let mut seen = BTreeSet::new();
    let mut failed = Vec::new();
    for seed in seeds() {
        match std::panic::catch_unwind(|| simulate(seed)) {
            Ok(run) => seen.extend(run.seen),
            Err(_) => {
                eprintln!("seed {seed}: {:?}", Scenario::new(&mut fastrand::Rng::with_seed(seed)));
                failed.push(seed);
            }
        }
        if failed.len() == 5 {
            break;
        }
    }
    assert!(
        failed.is_empty(),
        "seeds {failed:?} failed; replay one with SEEDS=N cargo test --lib simulation"
    );
    if seeds().count() < DEFAULT_SEEDS.count() {
        return;
    }
    // Passing means little unless the seeds reach the hard cases.
    for case in [
        "a sequence wrap",
        "a new epoch",
        "a new producer id",
        "a reported loss",
        "a cancelled send",
        "a second connection",
        "refused: BufferFull",
        "Unknown: DeliveryTimeout",
        "NotWritten: DeliveryTimeout",
        "Unknown: Closed",
        "NotWritten: InvalidRecord",
        "OUT_OF_ORDER_SEQUENCE_NUMBER",
        "UNKNOWN_PRODUCER_ID",
        "UNKNOWN_TOPIC_ID",
        "MESSAGE_TOO_LARGE",
        "transaction Committed: None",
        "transaction Aborted: Some(TransactionAborted)",
        "transaction Aborted: Some(Fenced)",
    ] {
        assert!(seen.contains(case), "no seed reached {case}, only {seen:#?}");
    }
}

#[test]
fn a_seed_replays_exactly() {
    for seed in 0..20 {
        assert_eq!(simulate(seed), simulate(seed));
        assert_ne!(simulate(seed).digest, simulate(seed + 1).digest);
    }
}
