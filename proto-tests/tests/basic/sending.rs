//! Every way to send, and every level of acknowledgement.

use franker::{Acks, Producer, blocking};
use proto_tests::{Acknowledged, Record, Topic, kafka};

use crate::round_trip::{round_trip, send, verify, verify_in_order, whole_batches};
use crate::samples::events;

/// Small batches, so that many requests are in flight.
const BATCH_SIZE: usize = 2 << 10;

async fn send_async(producer: &Producer, topic: &str, records: &[Record]) -> Vec<Acknowledged> {
    let mut deliveries = Vec::new();
    for record in records {
        deliveries.push(producer.send(record.to_franker(topic)).await.unwrap());
    }
    let mut acks = Vec::new();
    for delivery in deliveries {
        acks.push(delivery.await.unwrap().into());
    }
    acks
}

fn producer_ids(topic: &Topic) -> Vec<i64> {
    let mut ids = Vec::from_iter(topic.batches(0).iter().map(|batch| batch.producer_id));
    ids.dedup();
    ids
}

#[test]
fn acks_all_is_idempotent_by_default() {
    let topic = kafka().topic(1);
    round_trip(&topic, kafka().config().batch_size(BATCH_SIZE), &events(5000, 100));
    assert!(matches!(producer_ids(&topic)[..], [id] if id >= 0));
    assert!(
        topic.batches(0).iter().all(|batch| batch.base_offset == i64::from(batch.base_sequence))
    );
}

#[test]
fn acks_all_works_without_idempotence() {
    let topic = kafka().topic(1);
    let config = kafka().config().batch_size(BATCH_SIZE).idempotence(false);
    round_trip(&topic, config, &events(5000, 100));
    assert_eq!(producer_ids(&topic), [-1]);
}

#[test]
fn acks_1_reports_each_offset() {
    let config = kafka().config().batch_size(BATCH_SIZE).acks(Acks::Leader);
    round_trip(&kafka().topic(3), config, &events(5000, 100));
}

#[test]
fn acks_0_delivers_everything_and_reports_no_offset() {
    let (topic, records) = (kafka().topic(1), events(5000, 100));
    let acks = send(&topic, kafka().config().batch_size(BATCH_SIZE).acks(Acks::None), &records);
    assert!(acks.iter().all(|ack| ack.offset.is_none()));
    verify_in_order(&topic, &records);
}

#[test]
fn reported_offsets_follow_those_of_other_producers() {
    let (topic, records) = (kafka().topic(3), events(900, 100));
    let mut acks = topic.produce(&records[..300], &[]);
    acks.extend(send(&topic, kafka().config(), &records[300..600]));
    acks.extend(send(&topic, kafka().config(), &records[600..]));
    verify(&topic, &records, &acks);
}

#[test]
fn the_async_api_needs_no_runtime() {
    let (topic, records) = (kafka().topic(3), events(2000, 100));
    let acks = pollster::block_on(async {
        let producer = Producer::connect(kafka().config()).await.unwrap();
        let acks = send_async(&producer, &topic.name, &records).await;
        producer.close().await.unwrap();
        acks
    });
    verify(&topic, &records, &acks);
}

#[tokio::test(flavor = "multi_thread")]
async fn tasks_share_one_lazy_producer_and_a_small_buffer_across_topics() {
    let config = kafka().config().batch_size(BATCH_SIZE).buffer_memory(64 << 10);
    let producer = Producer::new(config).unwrap();
    let topics = [1, 2, 3].map(|partitions| kafka().topic(partitions));
    let tasks = topics.map(|topic| {
        let (producer, records) = (producer.clone(), events(5000, 100));
        tokio::spawn(async move {
            let acks = send_async(&producer, &topic.name, &records).await;
            (topic, records, acks)
        })
    });
    let mut sent = Vec::new();
    for task in tasks {
        sent.push(task.await.unwrap());
    }
    producer.close().await.unwrap();
    for (topic, records, acks) in sent {
        verify(&topic, &records, &acks);
    }
}

#[tokio::test]
async fn async_sends_of_every_form_keep_their_order_and_are_written_by_flush() {
    let (topic, records) = (kafka().topic(1), events(4, 100));
    let record = |n: usize| records[n].to_franker(&topic.name);
    let producer = Producer::connect(whole_batches(&topic)).await.unwrap();
    producer.enqueue(record(0)).await.unwrap();
    let waited = producer.send(record(1)).await.unwrap();
    producer.try_enqueue(record(2)).unwrap();
    let tried = producer.try_send(record(3)).unwrap();
    producer.flush().await.unwrap();
    assert_eq!(topic.read().len(), records.len());
    verify_in_order(&topic, &records);
    assert_eq!([waited.await, tried.await].map(|ack| ack.unwrap().offset), [Some(1), Some(3)]);
}

#[test]
fn blocking_sends_of_every_form_keep_their_order_and_are_written_by_flush() {
    let (topic, records) = (kafka().topic(1), events(4, 100));
    let [first, second, third, fourth] = [0, 1, 2, 3].map(|n| records[n].to_franker(&topic.name));
    let producer = blocking::Producer::new(whole_batches(&topic)).unwrap();
    let waited = producer.send(first).unwrap();
    producer.enqueue(second).unwrap();
    let tried = producer.try_send(third).unwrap();
    producer.try_enqueue(fourth).unwrap();
    producer.flush().unwrap();
    assert_eq!(topic.read().len(), records.len());
    verify_in_order(&topic, &records);
    assert_eq!([waited, tried].map(|delivery| delivery.wait().unwrap().offset), [Some(0), Some(2)]);
}

#[test]
fn dropping_the_producer_sends_what_is_buffered() {
    let (topic, records) = (kafka().topic(1), events(1000, 100));
    let producer = blocking::Producer::connect(whole_batches(&topic)).unwrap();
    records.iter().for_each(|record| producer.enqueue(record.to_franker(&topic.name)).unwrap());
    drop(producer);
    verify_in_order(&topic, &records);
}
