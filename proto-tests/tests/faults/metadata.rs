//! Topics that change, or seem to, under a running producer.

use std::time::Duration;

use franker::wire::messages::MetadataResponse;
use franker::{Config, ErrorCode};
use proto_tests::proxy::{Fault, Target};
use proto_tests::{Blob, eventually, java};

use crate::rig::{Rig, VALUE_LEN};

fn watchful(config: Config) -> Config {
    config.metadata_max_age(Duration::from_millis(100))
}

/// A producer that counted from 0 again would have its second record dropped as a duplicate.
fn sequence_survives(edit: fn(&mut MetadataResponse)) {
    let mut rig = Rig::with(1, &[], watchful);
    rig.write(0);
    let spoiled = rig.proxy.once(Target::Metadata, Fault::EditMetadata(edit));
    let spoiled = rig.proxy.applied(spoiled);
    assert_eq!(spoiled.topics, Some(vec![rig.topic.name.clone()]));
    // The producer asks again only when it has taken that answer in.
    rig.proxy.wait_for(|it| it.topics.is_some() && Some(it.arrived) > spoiled.ended);
    rig.write(0);

    rig.check(0, 0);
    assert_eq!(rig.stamps(0), [(0, 0), (0, 1)]);
}

#[test]
fn a_topic_left_out_of_one_metadata_answer_keeps_its_sequence() {
    sequence_survives(|answer| answer.topics.clear());
}

#[test]
fn a_topic_unknown_to_one_metadata_answer_keeps_its_sequence() {
    sequence_survives(|answer| {
        answer.topics[0].error_code = ErrorCode::UNKNOWN_TOPIC_OR_PARTITION;
        answer.topics[0].partitions.clear();
    });
}

#[test]
fn a_topic_that_went_idle_is_looked_up_again_and_keeps_its_sequence() {
    let forgetful = |config| watchful(config).metadata_max_idle(Duration::from_millis(300));
    let mut rig = Rig::with(1, &[], forgetful);
    rig.write(0);
    let used = rig.proxy.wait_for(|it| it.writes_to(0)).arrived;
    let idle = rig.proxy.wait_for(|it| it.arrived > used && it.topics == Some(Vec::new())).arrived;
    rig.write(0);

    rig.check(0, 0);
    assert_eq!(rig.stamps(0), [(0, 0), (0, 1)]);
    rig.proxy.wait_for(|it| it.arrived > idle && it.topics == Some(vec![rig.topic.name.clone()]));
}

#[test]
fn a_topic_is_deleted_and_created_anew_while_a_batch_is_in_flight() {
    let mut rig = Rig::new(3);
    for partition in [0, 1, 2] {
        let number = rig.write(partition);
        rig.source.destroyed(number);
    }
    let hold = rig.proxy.hold(Target::Produce);
    rig.send(0);
    hold.arrived();
    rig.topic.delete();
    rig.topic = rig.topic.kafka.named_topic(&rig.topic.name).create(2, &[]);
    // Java's client has seen leaders, but they may have been those of the old topic.
    eventually("the new topic", || rig.topic.partitions().len() == 2);
    let stale = hold.release(Fault::None);
    rig.write(0);
    rig.write(1);
    assert_eq!(rig.workload.producer.partition_count(&rig.topic.name).unwrap(), 2);

    rig.check(0, 0);
    assert_eq!((stale.version, stale.attempts[0].answer), (13, Some(ErrorCode::UNKNOWN_TOPIC_ID)));
    for partition in [0, 1] {
        let first = &rig.topic.batches(partition)[0];
        assert!(first.producer_epoch > 0 && first.base_sequence == 0, "{first:?}");
    }
}

#[test]
fn added_partitions_are_found_and_keys_move_as_in_java() {
    const KEYS: [&str; 8] = ["a", "b", "c", "d", "e", "f", "g", "h"];
    let mut rig = Rig::with(2, &[], watchful);
    let send_keys = |rig: &mut Rig| {
        KEYS.map(|key| rig.source.send(VALUE_LEN, |record| record.key(Some(key.as_bytes()))))
    };
    let hold = rig.proxy.hold(Target::Produce);
    let before = send_keys(&mut rig);
    hold.arrived();
    rig.topic.add_partitions(5);
    let producer = &rig.workload.producer;
    eventually("the new partitions", || producer.partition_count(&rig.topic.name).unwrap() == 5);
    let after = send_keys(&mut rig);
    (2..5).for_each(|partition| _ = rig.send(partition));
    hold.release(Fault::None);

    rig.check(0, 0);
    for (numbers, count) in [(before, 2), (after, 5)] {
        let partitions = numbers.map(|number| rig.written(number).partition);
        assert_eq!(java::partition_keys(&KEYS.map(Blob::new), count), partitions);
    }
}
