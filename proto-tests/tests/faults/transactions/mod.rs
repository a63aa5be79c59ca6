//! Transactions. Each test runs under both protocols.

mod command;
mod doubt;
mod endings;
mod fencing;
mod offsets;

use std::sync::{MutexGuard, Once};
use std::time::Duration;

use franker::Config;
use franker::blocking::{Transaction, TransactionalProducer};
use franker_checker::Summary;
use proto_tests::proxy::Proxy;
use proto_tests::{Census, Ending, Journal, PATIENCE, Protocol, Record};

use crate::rig::{Bench, VALUE_LEN};

const PARTITIONS: i32 = 2;

/// One test's turn on the shared broker, under one protocol.
struct Rig {
    protocol: Protocol,
    journal: Journal,
    proxy: Proxy,
    census: Census,
    /// Last, so that the turn ends after all else is dropped.
    bench: MutexGuard<'static, Bench>,
}

fn under_both_protocols(test: impl Fn(&Rig)) {
    Protocol::each(|protocol| test(&Rig::new(protocol)));
}

/// The coordinators create and load their topics at first use, and some tests have short timeouts.
fn start_coordinators(bench: &Bench) {
    let records = &[Record::new("first")];
    let first = proto_tests::Transaction { records, offset: Some(1), ending: Ending::Commit };
    bench.cluster.kafka().topic(1).transact(&[first]);
}

impl Rig {
    fn new(protocol: Protocol) -> Self {
        static STARTED: Once = Once::new();
        let bench = Bench::take_turn();
        STARTED.call_once(|| start_coordinators(&bench));
        protocol.select(&bench.cluster.kafka());
        let journal = Journal::new(bench.cluster.kafka().topic(PARTITIONS));
        Self { protocol, journal, proxy: bench.proxy.clone(), census: Census::take(), bench }
    }

    fn connect(&self) -> TransactionalProducer {
        self.connect_with(|config| config)
    }

    fn connect_with(&self, configure: impl FnOnce(Config) -> Config) -> TransactionalProducer {
        let config = Config::new(self.bench.bootstrap.address())
            .transactional_id(&self.journal.topic.name)
            // The broker must not tidy up a transaction that the producer leaves open.
            .transaction_timeout(Duration::from_secs(600));
        TransactionalProducer::connect(configure(config)).unwrap()
    }

    fn send(&self, transaction: &Transaction<'_>, partition: i32) -> franker::Result<()> {
        self.journal.send(transaction, 0, VALUE_LEN, |record| record.partition(partition))
    }

    /// Begins a transaction, and waits until each partition has one record of it.
    #[track_caller]
    fn write<'p>(&self, producer: &'p mut TransactionalProducer) -> Transaction<'p> {
        let transaction = producer.begin().unwrap();
        (0..PARTITIONS).for_each(|partition| self.send(&transaction, partition).unwrap());
        transaction.flush().unwrap();
        transaction
    }

    #[track_caller]
    fn write_and_commit(&self, producer: &mut TransactionalProducer) {
        self.journal.commit(self.write(producer)).unwrap();
    }

    /// For each EndTxn so far, whether it asked for a commit.
    fn endings(&self) -> Vec<bool> {
        self.proxy.log().iter().filter_map(|exchange| exchange.commits).collect()
    }

    /// Closes the producers and runs the checker. So many records are visible, absent and unknown.
    #[track_caller]
    fn check(&self, producers: &[TransactionalProducer], expected: (u64, u64, u64)) {
        producers.iter().for_each(|producer| drop(producer.close_timeout(PATIENCE)));
        let bytes = || producers.iter().map(|it| it.progress().buffered_bytes).sum();
        let Summary { written, not_written, unknown } =
            self.journal.check(self.census.left_over(bytes));
        assert_eq!((written, not_written, unknown), expected);
        self.protocol.assert_spoken(&self.proxy.log());
    }
}
