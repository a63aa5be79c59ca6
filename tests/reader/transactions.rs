//! Isolation levels.

use franker::broker::Broker;
use franker::reader::{Builder, IsolationLevel, Reader, Start};

use crate::offsets;
use crate::raw::{self, Draft, TOPIC};
use crate::txn::Txn;

/// Offset 0 is aborted, 1 plain, 3 committed, 5 in an open transaction and 6 plain.
fn mixed_log() -> (Broker, Txn) {
    let (broker, client) = raw::start(1);
    let mut txn = Txn::new(client, TOPIC, 2);
    txn.init().unwrap();
    txn.write(0, "aborted").unwrap();
    txn.client.produce(&Draft::of(&["plain"])).unwrap();
    txn.abort().unwrap();
    txn.write(0, "committed").and_then(|_| txn.commit()).unwrap();
    txn.write(0, "open").unwrap();
    txn.client.produce(&Draft::of(&["plain"])).unwrap();
    (broker, txn)
}

async fn read(options: Builder) -> Vec<i64> {
    offsets(options.open().await.unwrap()).await.unwrap()
}

#[tokio::test]
async fn by_default_aborted_records_are_skipped_and_an_open_transaction_is_the_end() {
    let (broker, _txn) = mixed_log();
    let options = Reader::builder(&broker.config(), TOPIC);
    assert_eq!(read(options.clone()).await, [1, 3]);
    assert_eq!(read(options.clone().start(Start::BeforeEnd(2))).await, [3]);
    assert!(read(options.clone().start(Start::Offset(6))).await.is_empty());
    let uncommitted = options.isolation_level(IsolationLevel::ReadUncommitted);
    assert_eq!(read(uncommitted).await, [0, 1, 3, 5, 6]);
}

#[tokio::test]
async fn a_follower_goes_on_when_the_open_transaction_ends() {
    for (commit, first) in [(true, 5), (false, 6)] {
        let (broker, mut txn) = mixed_log();
        let options = Reader::builder(&broker.config(), TOPIC).start(Start::End).follow(true);
        let mut reader = options.open().await.unwrap();
        txn.send_end(commit);
        let batch = reader.next_batch().await.unwrap().unwrap();
        assert_eq!(batch.records().next().unwrap().offset, first);
    }
}

#[tokio::test]
async fn an_aborted_transaction_is_skipped_across_fetches_and_from_its_middle() {
    let (broker, client) = raw::start(1);
    let mut txn = Txn::new(client, TOPIC, 2);
    txn.init().unwrap();
    let large = "x".repeat(1_000_000);
    (0..10).for_each(|sequence| assert_eq!(txn.write(sequence, &large), Ok(sequence.into())));
    txn.abort().unwrap();
    txn.write(0, "committed").and_then(|_| txn.commit()).unwrap();
    for start in [Start::Beginning, Start::Offset(7)] {
        assert_eq!(read(Reader::builder(&broker.config(), TOPIC).start(start)).await, [11]);
    }
}
