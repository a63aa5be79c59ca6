//! The ways in which a transaction ends while the network is sound.

use std::thread;

use franker::{ErrorCode, ErrorKind};
use franker_checker::Ending;
use proto_tests::proxy::{Fault, Target};
use proto_tests::{Protocol, now_ms};

use super::{Rig, VALUE_LEN, under_both_protocols};

#[test]
fn only_a_committed_transaction_is_visible_and_not_an_aborted_or_dropped_one() {
    under_both_protocols(|rig| {
        let mut producer = rig.connect();
        rig.write_and_commit(&mut producer);
        rig.journal.abort(rig.write(&mut producer)).unwrap();
        drop(rig.write(&mut producer));
        rig.journal.end(Ending::Aborted);
        rig.write_and_commit(&mut producer);
        drop(rig.write(&mut producer));
        rig.journal.end(Ending::Aborted);
        rig.check(&[producer], (4, 6, 0));
        assert_eq!(rig.journal.topic.read().len(), 10, "the aborted records reached the log");
    });
}

#[test]
fn an_empty_transaction_ends_without_a_request() {
    under_both_protocols(|rig| {
        let mut producer = rig.connect();
        producer.begin().unwrap().commit().unwrap();
        producer.begin().unwrap().abort().unwrap();
        assert_eq!(rig.endings(), [false; 0]);
        rig.write_and_commit(&mut producer);
        rig.check(&[producer], (2, 0, 0));
    });
}

#[test]
fn a_record_that_the_broker_refuses_fails_the_commit() {
    const YEAR_MS: i64 = 365 * 24 * 3600 * 1000;
    under_both_protocols(|rig| {
        let mut producer = rig.connect();
        let transaction = rig.write(&mut producer);
        let ahead = now_ms() + YEAR_MS;
        rig.journal.send(&transaction, 0, VALUE_LEN, |record| record.timestamp(ahead)).unwrap();
        let error = rig.journal.commit(transaction).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::TransactionAborted, "{error}");
        assert_eq!(error.code(), Some(ErrorCode::INVALID_TIMESTAMP), "{error}");
        rig.write_and_commit(&mut producer);
        rig.check(&[producer], (2, 3, 0));
    });
}

#[test]
fn a_record_that_send_refuses_fails_the_commit() {
    under_both_protocols(|rig| {
        let mut producer = rig.connect();
        let transaction = rig.write(&mut producer);
        let refusal = rig.journal.send(&transaction, 0, 2 << 20, |record| record).unwrap_err();
        assert_eq!(refusal.kind(), ErrorKind::RecordTooLarge);
        let error = rig.journal.commit(transaction).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::TransactionAborted, "{error}");
        rig.write_and_commit(&mut producer);
        rig.check(&[producer], (2, 3, 0));
    });
}

#[test]
fn many_threads_send_in_one_transaction() {
    under_both_protocols(|rig| {
        let (mut producer, journal) = (rig.connect(), &rig.journal);
        for commit in [true, false, true] {
            let transaction = producer.begin().unwrap();
            thread::scope(|scope| {
                for sender in 0..8 {
                    let handle = transaction.handle();
                    let send = move |_| journal.send(&handle, sender, VALUE_LEN, |it| it).unwrap();
                    scope.spawn(|| (0..500).for_each(send));
                }
            });
            if commit { journal.commit(transaction) } else { journal.abort(transaction) }.unwrap();
        }
        rig.check(&[producer], (8000, 4000, 0));
    });
}

#[test]
fn the_producer_follows_a_change_of_protocol_between_transactions() {
    for (from, to) in [(Protocol::V1, Protocol::V2), (Protocol::V2, Protocol::V1)] {
        let mut rig = Rig::new(from);
        let mut producer = rig.connect();
        let transaction = rig.write(&mut producer);
        to.select(&rig.journal.topic.kafka);
        // Features are told to new connections only.
        let cut = rig.proxy.once(Target::Produce, Fault::LoseRequest);
        rig.send(&transaction, 0).unwrap();
        rig.journal.commit(transaction).unwrap();
        rig.proxy.applied(cut);
        from.assert_spoken(&rig.proxy.log());

        rig.proxy.reset();
        rig.protocol = to;
        rig.journal.abort(rig.write(&mut producer)).unwrap();
        rig.write_and_commit(&mut producer);
        rig.check(&[producer], (5, 2, 0));
    }
}
