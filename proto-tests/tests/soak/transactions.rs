//! Transactions follow each other without a break, while leaders and the coordinator are killed.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::thread;
use std::time::Duration;

use franker::blocking::{TransactionHandle, TransactionalProducer};
use franker::{ErrorCode, ErrorKind};
use proto_tests::proxy::Exchange;
use proto_tests::{Census, Journal, Protocol, eventually};

use crate::PARTITIONS;
use crate::bench::Bench;
use crate::faults::Fault;

struct Load {
    journal: Journal,
    commits: AtomicU64,
    must_stop: AtomicBool,
}

impl Load {
    /// Every fourth transaction is aborted.
    fn run(&self, mut producer: TransactionalProducer) -> TransactionalProducer {
        for round in (1..).take_while(|_| !self.must_stop.load(Relaxed)) {
            let transaction = producer.begin().unwrap();
            thread::scope(|scope| {
                for sender in 0..3 {
                    let handle = transaction.handle();
                    scope.spawn(move || self.send(&handle, sender));
                }
            });
            if round % 4 == 0 {
                self.journal.abort(transaction).unwrap();
            } else if let Err(error) = self.journal.commit(transaction) {
                println!("{error}");
                assert_eq!(error.kind(), ErrorKind::TransactionAborted);
            } else {
                self.commits.fetch_add(1, Relaxed);
            }
        }
        producer
    }

    fn send(&self, transaction: &TransactionHandle, sender: u32) {
        for partition in (0..PARTITIONS).cycle().take(60) {
            // The commit reports a refusal.
            drop(self.journal.send(transaction, sender, 100, |it| it.partition(partition)));
            thread::sleep(Duration::from_micros(500));
        }
    }

    fn await_commits(&self) {
        let enough = self.commits.load(Relaxed) + 4;
        eventually("transactions to be committed", || self.commits.load(Relaxed) >= enough);
    }
}

fn has_coordinated(log: &[Exchange]) -> bool {
    log.iter().any(|exchange| exchange.end_answer == Some(ErrorCode::NONE))
}

#[test]
fn transactions_are_whole_or_absent_while_leaders_and_the_coordinator_are_killed() {
    Protocol::each(|protocol| {
        let mut bench = Bench::take_turn();
        let kafka = bench.cluster.kafka();
        protocol.select(&kafka);
        let (journal, census) = (Journal::new(kafka.topic(PARTITIONS)), Census::take());
        let config = bench.proxied_config().transactional_id(&journal.topic.name);
        let producer = TransactionalProducer::connect(config).unwrap();
        let load = Arc::new(Load { journal, commits: 0.into(), must_stop: false.into() });
        let running = load.clone();
        let running = thread::spawn(move || running.run(producer));

        // The coordinator is the leader of this topic's one partition.
        for topic in [&kafka.named_topic("__transaction_state"), &load.journal.topic] {
            load.await_commits();
            println!("{}", Fault::Kill.strike(&mut bench.cluster, topic, || load.await_commits()));
        }
        load.await_commits();
        load.must_stop.store(true, Relaxed);
        let producer = running.join().unwrap();
        producer.close().unwrap();

        let summary = load.journal.check(census.left_over(|| producer.progress().buffered_bytes));
        println!("{} commits, {summary:?}", load.commits.load(Relaxed));
        let logs = bench.logs();
        protocol.assert_spoken(&logs.concat());
        assert!(logs.iter().filter(|log| has_coordinated(log)).count() > 1, "it never moved");
    });
}
