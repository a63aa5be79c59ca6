//! Kafka's coordinator and the in-process one get the same requests, and must answer alike.

use franker::ErrorCode;
use franker::broker::Broker;
use franker::wire::batch::{BatchHeader, RecordBatch};
use franker::wire::messages::{ApiVersionsRequest, FindCoordinatorRequest};
use proto_tests::{Cluster, Kafka, Properties, eventually};

use crate::raw::Client;
use crate::txn::{Stamp, Txn};

const ROUNDS: u64 = 100;
const STEPS: usize = 30;
const BROKER: Properties = &[
    // The records are years older than their markers, and a fetch ends with a segment.
    ("log.roll.ms", "9000000000000"),
    ("transaction.abort.timed.out.transaction.cleanup.interval.ms", "20"),
];

#[derive(Clone, Copy, Debug)]
enum Action {
    Start,
    Bump,
    AddPartitions(&'static [i32]),
    Produce { version: i16, attributes: i16, sequence: i32 },
    AddOffsets,
    CommitOffset((i32, &'static str)),
    FetchOffset { require_stable: bool },
    End { commit: bool },
    Fetch,
}

#[derive(Clone, Copy, Debug)]
struct Step {
    action: Action,
    v2: bool,
    /// How many stamps back the request is from.
    age: usize,
}

impl Step {
    /// Mostly what a producer of this protocol might send next.
    fn random(rng: &mut fastrand::Rng, v2: bool) -> Self {
        let v2 = v2 != (rng.u8(..20) == 0);
        let action = match rng.u8(..24) {
            0 => Action::Start,
            1 | 2 => Action::Bump,
            3..=5 => Action::AddPartitions(if rng.u8(..8) == 0 { &[0, 9] } else { &[0] }),
            6..=12 => Action::Produce {
                version: if v2 { 12 } else { rng.i16(10..=11) },
                attributes: if rng.u8(..20) == 0 { 0 } else { BatchHeader::TRANSACTIONAL },
                sequence: rng.choice([0, 0, 0, 1, 1, 2]).unwrap(),
            },
            13 => Action::AddOffsets,
            14 | 15 => {
                Action::CommitOffset(rng.choice([(-1, ""), (-1, ""), (-1, "m"), (1, "m")]).unwrap())
            }
            16 => Action::FetchOffset { require_stable: rng.bool() },
            17..=21 => Action::End { commit: rng.bool() },
            _ => Action::Fetch,
        };
        Self { action, v2, age: rng.choice([0, 0, 0, 0, 0, 1, 1, 2]).unwrap() }
    }
}

/// A transactional id on one broker, and every stamp that it was given.
struct Side {
    txn: Txn,
    stamps: Vec<Stamp>,
}

impl Side {
    fn new(kafka: &Kafka, name: &str, timeout_ms: i32) -> Self {
        franker::reader::blocking::create_topic(&kafka.config(), name, 1).unwrap();
        let mut txn = Txn::new(Client::connect(&kafka.bootstrap_servers), name, 2);
        txn.timeout_ms = timeout_ms;
        for key_type in [0, 1] {
            let request = FindCoordinatorRequest { key: name.to_owned(), key_type };
            eventually("a coordinator", || txn.client.call(&request, 3).node_id > 0);
        }
        eventually("both to load", || txn.fetch_offset(false).is_ok() && txn.init().is_ok());
        eventually("a leader", || txn.stable_offset() == 0);
        Self { stamps: vec![txn.stamp], txn }
    }

    /// The answer, without the producer ids, which differ.
    fn take(&mut self, Step { action, v2, age }: Step, offset: i64) -> String {
        let txn = &mut self.txn;
        (txn.v2, txn.stamp) = (v2, self.stamps[self.stamps.len().saturating_sub(age + 1)]);
        let stamp = match action {
            Action::Start => txn.stamped((-1, -1), Txn::init),
            Action::Bump => txn.init(),
            Action::End { commit: true } => txn.commit(),
            Action::End { commit: false } => txn.abort(),
            Action::AddPartitions(wanted) => return format!("{:?}", txn.add_partitions(wanted)),
            Action::Produce { version, attributes, sequence } => {
                return format!("{:?}", txn.produce_as(version, attributes, sequence, "v"));
            }
            Action::AddOffsets => return format!("{:?}", txn.add_offsets()),
            Action::CommitOffset(member) => {
                return format!("{:?}", txn.commit_offset(offset, member));
            }
            Action::FetchOffset { require_stable } => {
                return format!("{:?}", txn.fetch_offset(require_stable));
            }
            Action::Fetch => return self.describe_log(),
        };
        self.stamps
            .extend(stamp.iter().filter(|new| !self.stamps.contains(new)).collect::<Vec<_>>());
        if matches!(stamp, Ok(_) | Err(ErrorCode::CONCURRENT_TRANSACTIONS)) {
            self.await_markers();
        }
        format!("{:?}", stamp.map(|(id, epoch)| (id == self.stamps[0].0, epoch)))
    }

    /// A request from an epoch that never was changes nothing once the transaction is over.
    fn await_markers(&mut self) {
        let never = (self.stamps.last().unwrap().0, 20_000);
        eventually("the markers", || {
            self.txn.stamped(never, Txn::init) != Err(ErrorCode::CONCURRENT_TRANSACTIONS)
        });
    }

    fn describe_log(&mut self) -> String {
        let fetched = self.txn.fetch(0);
        let mut bytes = fetched.records.to_bytes();
        let batches = std::iter::from_fn(|| RecordBatch::read(&mut bytes).ok()).map(|batch| {
            let BatchHeader { attributes, producer_epoch, base_sequence, .. } = batch.header;
            (attributes, producer_epoch, base_sequence, batch.body())
        });
        let aborted = fetched.aborted_transactions.iter().flatten().map(|it| it.first_offset);
        let ends = [fetched.high_watermark, fetched.last_stable_offset, self.txn.stable_offset()];
        format!("{ends:?} {:?} {:?}", Vec::from_iter(aborted), Vec::from_iter(batches))
    }
}

/// Real Kafka and the in-process broker, at the same transaction version.
struct Pair {
    cluster: Cluster,
    broker: Broker,
}

impl Pair {
    fn start(version: i16) -> Self {
        let cluster = Cluster::builder().default_version().properties(BROKER).start();
        cluster.kafka().set_transaction_version(version);
        let mut client = Client::connect(&cluster.kafka().bootstrap_servers);
        eventually("the feature to change", || {
            let features = client.call(&api_versions(), 3).finalized_features;
            features
                .iter()
                .any(|it| it.name == "transaction.version" && it.max_version_level == version)
        });
        Self { cluster, broker: Broker::builder().transaction_version(version).start().unwrap() }
    }

    fn sides(&self, name: &str, timeout_ms: i32) -> [Side; 2] {
        let kafkas = [self.cluster.kafka(), Kafka::at(self.broker.bootstrap_servers())];
        kafkas.map(|kafka| Side::new(&kafka, name, timeout_ms))
    }
}

fn api_versions() -> ApiVersionsRequest {
    let (client_software_name, client_software_version) = ("test".to_owned(), "1".to_owned());
    ApiVersionsRequest { client_software_name, client_software_version, ..Default::default() }
}

fn compare(sides: &mut [Side; 2], steps: impl IntoIterator<Item = Step>) {
    let mut history = sides[0].txn.name.clone();
    for (offset, step) in (0..).zip(steps) {
        let [real, ours] = sides.each_mut().map(|side| side.take(step, offset));
        history += &format!("\n{step:?} {real}");
        assert_eq!(ours, real, "{history}");
    }
}

fn compare_random_requests(pair: &Pair, v2: bool) {
    for seed in 0..ROUNDS {
        let mut rng = fastrand::Rng::with_seed(seed);
        let steps = (0..STEPS).map(|_| Step::random(&mut rng, v2));
        compare(&mut pair.sides(&format!("seed-{seed}"), 600_000), steps);
    }
}

fn compare_timeouts(pair: &Pair, v2: bool) {
    let version = if v2 { 12 } else { 11 };
    let write = Action::Produce { version, attributes: BatchHeader::TRANSACTIONAL, sequence: 0 };
    let (add, offset) = (Action::AddPartitions(&[0]), Action::CommitOffset((-1, "")));
    let [commit, abort] = [true, false].map(|commit| Action::End { commit });
    let step = |action| Step { action, v2, age: 0 };
    for (name, way_out) in [("abort", abort), ("bump", Action::Bump)] {
        let mut sides = pair.sides(name, 2000);
        compare(&mut sides, [add, write].map(step));
        for side in &mut sides {
            eventually("the timeout", || side.txn.stable_offset() > 0);
            side.await_markers();
        }
        compare(&mut sides, [write, add, offset, commit, way_out, Action::Fetch].map(step));
    }
}

#[test]
fn the_in_process_coordinator_answers_as_kafkas_does_under_both_protocols() {
    for version in [1, 2] {
        let pair = Pair::start(version);
        compare_random_requests(&pair, version == 2);
        compare_timeouts(&pair, version == 2);
    }
}
