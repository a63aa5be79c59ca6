use franker::{
    Acks, Compression, ErrorKind, Header, Json, Null, Producer, Scratch, Serialized, Serializer,
};

use crate::*;

#[tokio::test]
async fn a_delivery_gives_the_partition_offset_and_timestamp() {
    let broker = broker(2);
    let producer = Producer::connect(broker.config()).await.unwrap();
    let mut deliveries = Vec::new();
    for timestamp in [30, 10, 20] {
        deliveries
            .push(producer.send(record("v").partition(1).timestamp(timestamp)).await.unwrap());
    }
    for (delivery, stored) in deliveries.into_iter().zip([(0, 30), (1, 10), (2, 20)]) {
        let ack = delivery.await.unwrap();
        assert_eq!((ack.partition, ack.offset.unwrap(), ack.timestamp), (1, stored.0, stored.1));
    }
    let stored: Vec<_> = broker.records(TOPIC).unwrap().iter().map(|it| it.timestamp).collect();
    assert_eq!(stored, [30, 10, 20]);
}

#[test]
fn log_append_time_replaces_the_records_own() {
    let broker = broker(1);
    broker.set_topic_config(TOPIC, "message.timestamp.type", "LogAppendTime").unwrap();
    let ack = connect(broker.config()).send(record("v").timestamp(1)).unwrap().wait().unwrap();
    assert!(ack.timestamp > 1);
    assert_eq!(ack.timestamp, broker.records(TOPIC).unwrap()[0].timestamp);
}

#[test]
fn null_and_empty_stay_apart_and_headers_keep_their_order() {
    let broker = broker(1);
    let producer = connect(broker.config());
    let more = [Header::new("c", b"\0\xff"), Header::new("", "x"), Header::new("a", "last")];
    producer
        .enqueue(
            record("").key(Null).header("a", "1").null_header("a").header("b", "").headers(&more),
        )
        .unwrap();
    producer.enqueue(record(Null).key("").headers(&more).header("d", "4")).unwrap();
    producer.close().unwrap();

    let stored = broker.records(TOPIC).unwrap();
    assert_eq!((&stored[0].key, &stored[0].value), (&None, &Some(vec![])));
    assert_eq!((&stored[1].key, &stored[1].value), (&Some(vec![]), &None));
    let headers = |at: usize| -> Vec<_> {
        stored[at]
            .headers
            .iter()
            .map(|(key, value)| Header { key, value: value.as_deref() })
            .collect()
    };
    assert_eq!(
        headers(0),
        [&[Header::new("a", "1"), Header::null("a"), Header::new("b", "")], &more[..]].concat()
    );
    assert_eq!(headers(1), [&more[..], &[Header::new("d", "4")]].concat());
}

#[test]
fn every_codec_shrinks_the_batches_and_keeps_their_order() {
    let sent: Vec<_> = (0..20_000).map(|number| format!("{number:0100}")).collect();
    for codec in Compression::ALL {
        let broker = broker(1);
        let producer = connect(broker.config().compression(codec).batch_size(20_000));
        sent.iter().for_each(|value| producer.enqueue(record(value)).unwrap());
        producer.close().unwrap();
        assert_eq!(values(&broker), sent, "{codec}");
        let is_smaller = broker.stats(TOPIC).unwrap()[0].bytes < 1_000_000;
        assert_eq!(is_smaller, codec != Compression::None, "{codec}");
    }
}

#[test]
fn every_acks_level_delivers_in_order_and_only_acks_0_has_no_offset() {
    for (acks, offset) in [(Acks::All, Some(4999)), (Acks::Leader, Some(4999)), (Acks::None, None)]
    {
        let broker = broker(1);
        let producer = connect(broker.config().acks(acks).batch_size(500));
        let deliveries: Vec<_> =
            numbers(0..5000).iter().map(|value| producer.send(record(value)).unwrap()).collect();
        producer.close().unwrap();
        assert_eq!(deliveries[4999].try_result().unwrap().unwrap().offset, offset);
        assert_eq!(values(&broker), numbers(0..5000), "{acks:?}");
    }
}

#[test]
fn a_failing_serializer_fails_only_its_own_send() {
    struct Broken;
    impl Serializer for Broken {
        fn serialize<'a>(&'a self, _: &'a mut Scratch) -> Serialized<'a> {
            Err("out of ink".into())
        }
    }
    let broker = broker(1);
    let producer = connect(broker.config());
    let error = producer.enqueue(record(Broken)).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Serialization);
    assert_names(&error, &["topic 't'", "value", "out of ink"]);
    producer.enqueue(record(Json([1, 2]))).unwrap();
    producer.close().unwrap();
    assert_eq!(values(&broker), ["[1,2]"]);
}

#[test]
fn records_that_can_never_be_sent_are_refused_without_a_broker() {
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let config = Config::new(silent.local_addr().unwrap().to_string()).max_block(NEVER);
    let producer = blocking::Producer::new(config.clone()).unwrap();
    let small = blocking::Producer::new(config.buffer_memory(10_000)).unwrap();
    let large = vec![0; 1 << 20];
    for (result, kind, word) in [
        (producer.enqueue(record(&large)), ErrorKind::RecordTooLarge, "max.request.size=1048576"),
        (producer.try_enqueue(record(&large)), ErrorKind::RecordTooLarge, "max.request.size"),
        (small.enqueue(record(&large[..10_000])), ErrorKind::RecordTooLarge, "buffer.memory=10000"),
        (producer.enqueue(record("v").timestamp(-1)), ErrorKind::InvalidRecord, "before 1970"),
        (producer.enqueue(record("v").partition(-1)), ErrorKind::UnknownPartition, "negative"),
        (
            producer.enqueue(ProducerRecord::new("a b")),
            ErrorKind::InvalidRecord,
            "not a legal topic name",
        ),
    ] {
        let error = result.unwrap_err();
        assert_eq!(error.kind(), kind);
        assert_names(&error, &[word]);
    }
    producer.close().unwrap();
}

#[test]
fn a_record_larger_than_a_batch_gets_one_of_its_own() {
    let broker = broker(1);
    let producer = connect(broker.config().batch_size(1000).linger(NEVER));
    let sent = ["a".to_owned(), "b".repeat(900_000), "c".to_owned()];
    sent.iter().for_each(|value| producer.enqueue(record(value)).unwrap());
    producer.close().unwrap();
    assert_eq!(values(&broker), sent);
    assert_eq!(broker.stats(TOPIC).unwrap()[0].batches, 3);
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn many_tasks_each_keep_their_order_through_a_small_buffer() {
    let broker = cluster(3, 5);
    let producer = Producer::connect(broker.config().buffer_memory(8192)).await.unwrap();
    let mut tasks = tokio::task::JoinSet::new();
    for task in 0..16 {
        let producer = producer.clone();
        tasks.spawn(async move {
            for number in 0..1000 {
                producer.enqueue(record(number.to_string()).key(task)).await.unwrap();
            }
        });
    }
    tasks.join_all().await;
    producer.close().await.unwrap();

    let stored = broker.records(TOPIC).unwrap();
    for task in 0..16i32 {
        let own = stored.iter().filter(|it| it.key.as_deref() == Some(&task.to_be_bytes()));
        assert!(
            own.map(|it| it.value.clone().unwrap())
                .eq(numbers(0..1000).into_iter().map(String::into_bytes))
        );
    }
}
