//! Offsets of a group that has one of Java's consumers as its member.

use franker::{ErrorCode, ErrorKind, GroupOffsets};
use proto_tests::{Membership, Topic};

use super::under_both_protocols;

fn offsets(topic: &Topic, member: &Membership, next: i64) -> GroupOffsets {
    GroupOffsets::new(&topic.name).member(&member.id, member.generation).offset(
        &topic.name,
        0,
        next,
    )
}

#[test]
fn offsets_count_only_if_committed_by_a_current_member() {
    under_both_protocols(|rig| {
        let (mut producer, topic) = (rig.connect(), &rig.journal.topic);
        let member = topic.rebalance();
        let transaction = rig.write(&mut producer);
        transaction.send_offsets(offsets(topic, &member, 1)).unwrap();
        assert_eq!(topic.listed_offset(), None);
        rig.journal.commit(transaction).unwrap();
        assert_eq!((topic.committed_offset(), topic.listed_offset()), (Some(1), Some(1)));

        let transaction = rig.write(&mut producer);
        transaction.send_offsets(offsets(topic, &member, 2)).unwrap();
        rig.journal.abort(transaction).unwrap();
        assert_eq!(topic.committed_offset(), Some(1));

        let current = topic.rebalance();
        let transaction = rig.write(&mut producer);
        let stale = transaction.send_offsets(offsets(topic, &member, 3)).unwrap_err();
        assert_eq!(stale.code(), Some(ErrorCode::ILLEGAL_GENERATION), "{stale}");
        let error = rig.journal.commit(transaction).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::TransactionAborted, "{error}");
        assert_eq!(topic.committed_offset(), Some(1));

        let without_records = producer.begin().unwrap();
        without_records.send_offsets(offsets(topic, &current, 4)).unwrap();
        without_records.commit().unwrap();
        assert_eq!(topic.committed_offset(), Some(4));
        topic.leave_group();
        rig.check(&[producer], (2, 4, 0));
    });
}
