//! What a test can see of transactions, and do to them.

use franker::broker::Broker;

use crate::raw::{Client, Draft, TOPIC, values};
use crate::txn::Txn;

/// Two nodes, and a producer that talks to node 1, which leads [`TOPIC`] and coordinates.
fn start(version: i16) -> (Broker, Txn) {
    let broker = Broker::builder().nodes(2).transaction_version(version).start().unwrap();
    broker.create_topic(TOPIC, 1).unwrap();
    let mut txn = Txn::new(Client::of(&broker, 1), TOPIC, version);
    txn.init().unwrap();
    (broker, txn)
}

#[test]
fn records_are_those_that_a_committed_read_sees() {
    for version in [1, 2] {
        let (broker, mut txn) = start(version);
        let sequence = |under_v1| if version == 1 { under_v1 } else { 0 };
        txn.write(0, "aborted").unwrap();
        txn.client.produce(&Draft::of(&["plain"])).unwrap();
        txn.abort().unwrap();
        txn.write(sequence(1), "committed").unwrap();
        txn.commit().unwrap();
        assert!(!broker.has_open_transaction());
        txn.write(sequence(2), "open").unwrap();
        txn.client.produce(&Draft::of(&["behind"])).unwrap();

        assert!(broker.has_open_transaction());
        assert_eq!(values(&broker), ["plain", "committed"]);
        let all = broker.uncommitted_records(TOPIC).unwrap();
        assert_eq!(all.iter().map(|it| it.offset).collect::<Vec<_>>(), [0, 1, 3, 5, 6]);
        let stats = broker.stats(TOPIC).unwrap()[0];
        assert_eq!((stats.records, stats.end_offset), (5, 7));

        broker.expire_transactions();
        assert_eq!(values(&broker), ["plain", "committed", "behind"]);
    }
}
