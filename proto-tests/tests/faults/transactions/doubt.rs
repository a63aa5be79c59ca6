//! Requests that go unanswered, and their copies that arrive late.

use std::thread;
use std::time::Duration;

use franker::{Config, ErrorCode, ErrorKind, Outcome};
use franker_checker::Ending;
use proto_tests::eventually;
use proto_tests::proxy::{Fault, Target};

use super::under_both_protocols;

fn quick_to_retry(config: Config) -> Config {
    config.request_timeout(Duration::from_secs(2))
}

#[test]
fn a_commit_or_abort_whose_answer_is_lost_is_repeated() {
    under_both_protocols(|rig| {
        let mut producer = rig.connect();
        let loss = rig.proxy.once(Target::EndTxn, Fault::LoseAnswer);
        rig.write_and_commit(&mut producer);
        assert_eq!(rig.proxy.applied(loss).end_answer, Some(ErrorCode::NONE));
        let loss = rig.proxy.once(Target::EndTxn, Fault::LoseAnswer);
        rig.journal.abort(rig.write(&mut producer)).unwrap();
        rig.proxy.applied(loss);
        rig.write_and_commit(&mut producer);
        rig.check(&[producer], (4, 2, 0));
    });
}

#[test]
fn a_delayed_commit_does_not_end_the_next_transaction() {
    under_both_protocols(|rig| {
        let mut producer = rig.connect_with(quick_to_retry);
        let hold = rig.proxy.hold(Target::EndTxn);
        rig.write_and_commit(&mut producer);
        let next = rig.write(&mut producer);
        let late = hold.release(Fault::None);
        let aborted = rig.journal.abort(next);
        rig.check(&[producer], (2, 2, 0));
        aborted.unwrap();
        assert_eq!(late.end_answer, Some(ErrorCode::PRODUCER_FENCED));
    });
}

#[test]
fn a_delayed_batch_does_not_land_in_the_next_transaction() {
    under_both_protocols(|rig| {
        let mut producer = rig.connect_with(quick_to_retry);
        for is_retried in [false, true] {
            let hold = rig.proxy.hold(Target::Produce);
            let transaction = producer.begin().unwrap();
            rig.send(&transaction, 0).unwrap();
            hold.arrived();
            if is_retried {
                transaction.flush().unwrap();
            }
            rig.journal.abort(transaction).unwrap();

            let next = rig.write(&mut producer);
            let late = hold.release(Fault::None).attempts[0];
            rig.journal.commit(next).unwrap();
            assert_eq!(late.answer, Some(ErrorCode::INVALID_PRODUCER_EPOCH));
        }
        rig.check(&[producer], (4, 2, 0));
    });
}

#[test]
fn a_commit_in_doubt_is_unknown_until_retried_and_never_becomes_an_abort() {
    under_both_protocols(|rig| {
        let mut producer = rig.connect_with(|config| config.max_block(Duration::from_secs(3)));
        for fault in [Fault::LoseRequest, Fault::LoseAnswer] {
            let transaction = rig.write(&mut producer);
            let loss = rig.proxy.always(Target::EndTxn, fault);
            let error = transaction.commit().unwrap_err();
            assert_eq!(
                (error.kind(), error.outcome()),
                (ErrorKind::CommitUnknown, Outcome::Unknown)
            );
            assert_eq!(producer.begin().unwrap_err().kind(), ErrorKind::CommitUnknown);
            rig.proxy.applied(loss);
            rig.proxy.lift(loss);
            eventually("the commit", || producer.retry_commit().is_ok());
            rig.journal.end(Ending::Committed);
        }
        rig.check(&[producer], (4, 0, 0));
        assert!(rig.endings().iter().all(|&commits| commits));
    });
}

#[test]
fn a_commit_that_is_fenced_on_its_retry_is_unknown() {
    under_both_protocols(|rig| {
        let (mut first, journal) = (rig.connect(), &rig.journal);
        let transaction = rig.write(&mut first);
        rig.proxy.once(Target::EndTxn, Fault::LoseAnswer);
        let retry = rig.proxy.hold(Target::EndTxn);
        let (second, error) = thread::scope(|scope| {
            let commit = scope.spawn(|| journal.commit(transaction));
            retry.arrived();
            let second = rig.connect();
            retry.release(Fault::None);
            (second, commit.join().unwrap().unwrap_err())
        });
        assert_eq!((error.kind(), error.outcome()), (ErrorKind::Fenced, Outcome::Unknown));
        rig.check(&[first, second], (0, 0, 2));
        assert_eq!(journal.topic.stream_committed().count(), 2, "the first attempt committed");
    });
}
