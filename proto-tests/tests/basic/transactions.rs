//! Transactions, in whichever protocol the broker has.

use franker::ErrorKind;
use franker::blocking::{Transaction, TransactionalProducer};
use franker_checker::{Ending, Held, Summary};
use proto_tests::{Journal, kafka};

fn write<'p>(journal: &Journal, producer: &'p mut TransactionalProducer) -> Transaction<'p> {
    let transaction = producer.begin().unwrap();
    for partition in 0..3 {
        journal.send(&transaction, 0, 100, |record| record.partition(partition)).unwrap();
    }
    transaction.flush().unwrap();
    transaction
}

#[test]
fn committed_records_are_visible_and_aborted_or_fenced_ones_are_not() {
    let journal = Journal::new(kafka().topic(3));
    let config = kafka().config().transactional_id(&journal.topic.name);
    let mut first = TransactionalProducer::connect(config.clone()).unwrap();
    journal.commit(write(&journal, &mut first)).unwrap();
    journal.abort(write(&journal, &mut first)).unwrap();

    let overtaken = write(&journal, &mut first);
    journal.end(Ending::Aborted);
    let mut second = TransactionalProducer::connect(config).unwrap();
    assert_eq!(overtaken.commit().unwrap_err().kind(), ErrorKind::Fenced);
    journal.commit(write(&journal, &mut second)).unwrap();
    second.close().unwrap();

    // Threads and sockets cannot be counted while other tests run.
    let bytes = first.progress().buffered_bytes + second.progress().buffered_bytes;
    let summary = journal.check(Held { bytes, ..Held::default() });
    assert_eq!(summary, Summary { written: 6, not_written: 6, unknown: 0 });
}
