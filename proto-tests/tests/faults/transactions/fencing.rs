//! A producer loses its transaction to another producer, or to the clock.

use std::time::Duration;

use franker::blocking::Transaction;
use franker::{Error, ErrorKind, Outcome};
use proto_tests::Protocol;

use super::{Rig, under_both_protocols};

/// A producer learns that it is fenced from the coordinator or, if it sends first, from a leader.
#[track_caller]
fn fail_to_commit(rig: &Rig, transaction: Transaction<'_>, sends_first: bool) -> Error {
    if sends_first {
        drop(rig.send(&transaction, 0));
    }
    let error = rig.journal.commit(transaction).unwrap_err();
    assert_eq!(error.outcome(), Outcome::NotWritten, "{error}");
    error
}

#[track_caller]
fn assert_fenced(error: &Error) {
    assert_eq!((error.kind(), error.is_fatal()), (ErrorKind::Fenced, true), "{error}");
}

#[test]
fn a_second_producer_of_the_same_id_fences_the_first_for_good() {
    under_both_protocols(|rig| {
        let mut producers = vec![rig.connect()];
        for sends_first in [false, true] {
            let first = producers.last_mut().unwrap();
            let transaction = rig.write(first);
            let mut second = rig.connect();
            let error = fail_to_commit(rig, transaction, sends_first);
            assert_fenced(&error);
            assert!(error.to_string().contains("another producer"), "{error}");
            assert!(first.begin().unwrap_err().is_fatal());
            rig.write_and_commit(&mut second);
            producers.push(second);
        }
        rig.check(&producers, (4, 5, 0));
    });
}

#[test]
fn a_transaction_that_times_out_is_absent_and_names_the_setting() {
    under_both_protocols(|rig| {
        let producers = [false, true].map(|sends_first| {
            let mut producer =
                rig.connect_with(|it| it.transaction_timeout(Duration::from_secs(2)));
            let transaction = rig.write(&mut producer);
            rig.journal.topic.await_no_open_transaction();
            let error = fail_to_commit(rig, transaction, sends_first);
            assert!(error.to_string().contains("transaction.timeout.ms=2000"), "{error}");
            if sends_first && rig.protocol == Protocol::V2 {
                // The coordinator takes the producer's abort for a repeat of its own, and gives it the new epoch.
                assert_eq!(error.kind(), ErrorKind::TransactionAborted, "{error}");
                rig.write_and_commit(&mut producer);
            } else {
                assert_fenced(&error);
            }
            producer
        });
        let written = if rig.protocol == Protocol::V2 { 2 } else { 0 };
        rig.check(&producers, (written, 5, 0));
    });
}
