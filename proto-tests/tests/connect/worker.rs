//! franker produces, a real worker consumes, and the model has said what happens to each record.

use std::collections::BTreeMap;

use fastrand::Rng;
use franker::blocking::Producer;
use franker_sink::{Outcome, Settings, Sink};
use proto_tests::connect::Worker;
use proto_tests::{Consumed, Record, Topic, eventually, kafka, now_ms};
use serde_json::{Value, json};

use crate::cases::{Cases, Config, config};
use crate::delivery::describe;

const ZONE: &str = "Asia/Seoul";
const CONVERTERS: &str = "key.converter=org.apache.kafka.connect.storage.StringConverter
value.converter=org.apache.kafka.connect.json.JsonConverter
value.converter.schemas.enable=false";
const ERRORS: &str = "
    tasks.max=2
    errors.tolerance=all
    errors.deadletterqueue.topic.replication.factor=1
    errors.deadletterqueue.context.headers.enable=true
    behavior.on.null.values=ignore";
/// With the worker's converters, whose settings the connector cannot change.
const SCHEMALESS: &str = "
    value.converter.schemas.enable=true
    transforms=time,rename,origin,key
    transforms.time.type=~TimestampConverter$Value
    transforms.time.field=b
    transforms.time.format=yyyy-MM-dd
    transforms.time.target.type=unix
    transforms.rename.type=~ReplaceField$Value
    transforms.rename.renames=b:day
    transforms.origin.type=~InsertField$Value
    transforms.origin.offset.field=offset
    transforms.origin.timestamp.field=written
    transforms.key.type=~ValueToKey
    transforms.key.fields=day";
const WITH_SCHEMAS: &str = "
    key.converter=org.apache.kafka.connect.converters.LongConverter
    value.converter=org.apache.kafka.connect.json.JsonConverter
    transforms=cast,header,mark
    transforms.cast.type=~Cast$Value
    transforms.cast.spec=a:int64
    transforms.header.type=~HeaderFrom$Value
    transforms.header.fields=a
    transforms.header.headers=at
    transforms.header.operation=move
    transforms.mark.type=~InsertHeader
    transforms.mark.header=seen
    transforms.mark.value.literal=2024-08-05T00:00:00.000Z";

/// By partition and offset.
type Fates = BTreeMap<(i64, i64), Value>;

#[test]
fn the_model_predicts_what_a_worker_delivers_and_dead_letters() {
    let kafka = kafka();
    let worker = Worker::start(&kafka, ZONE, CONVERTERS);
    for (name, own, has_schema) in
        [("schemaless", SCHEMALESS, false), ("schemas", WITH_SCHEMAS, true)]
    {
        let (topic, queue) = (kafka.topic(4), kafka.topic(1));
        let mut settings = config(&topic.name);
        let pairs = ERRORS
            .split_whitespace()
            .chain(own.split_whitespace())
            .filter_map(|pair| pair.split_once('='));
        settings.extend(pairs.map(|(key, value)| {
            (key.to_owned(), value.replace('~', "org.apache.kafka.connect.transforms."))
        }));
        settings.insert("errors.deadletterqueue.topic.name".to_owned(), queue.name.clone());
        let mut real_settings = json!(settings);
        real_settings["connector.class"] = json!("RecordingSink");
        worker.create(name, &real_settings, 2);

        produce(&topic, has_schema);
        let (delivered, dead) = predict(&worker, &settings, &topic);
        println!("{name}: {} delivered, {} dead letters", delivered.len(), dead.len());
        assert!(delivered.len() > 100 && dead.len() > 100);

        let mut letters = Vec::new();
        eventually("every record to end somewhere", || {
            letters = queue.read();
            worker.delivered(name).len() + letters.len() >= delivered.len() + dead.len()
        });
        let line =
            |line: Value| ((line[0].as_i64().unwrap(), line[1].as_i64().unwrap()), line[2].clone());
        assert_same(&letters.iter().map(dead_letter).collect(), &dead);
        assert_same(&worker.delivered(name).into_iter().map(line).collect(), &delivered);
    }
}

fn assert_same(real: &Fates, predicted: &Fates) {
    for place in real.keys().chain(predicted.keys()) {
        assert_eq!(real.get(place), predicted.get(place), "partition and offset {place:?}");
    }
}

fn produce(topic: &Topic, has_schema: bool) {
    let (mut cases, producer) =
        (Cases(Rng::with_seed(2)), Producer::connect(topic.kafka.config()).unwrap());
    for index in 0..600 {
        let key = if index % 50 == 1 { "short" } else { "8 bytes." };
        let mut record = Record::new(cases.value(has_schema)).key(key).partition(index % 4);
        record = record
            .header("at", cases.header())
            .header("raw", [0xff, index as u8])
            .null_header("nothing");
        record.content.value.take_if(|_| index % 50 == 0);
        producer.enqueue(record.to_franker(&topic.name)).unwrap();
    }
    producer.close().unwrap();
}

fn predict(worker: &Worker, settings: &Config, topic: &Topic) -> (Fates, Fates) {
    let own = franker_sink::Worker {
        settings: Some(Settings::from_worker_file(worker.file()).unwrap()),
        zone: ZONE.parse().ok(),
    };
    let sink = Sink::new(Settings::from_iter(settings), own).unwrap();
    let (mut delivered, mut dead) = (Fates::new(), Fates::new());
    for Consumed { partition, offset, timestamp, content, .. } in topic.read() {
        let headers = content
            .headers
            .iter()
            .map(|header| (&*header.key, header.value.as_ref().map(|blob| &*blob.0)));
        let [key, value] =
            [&content.key, &content.value].map(|blob| blob.as_ref().map(|blob| &*blob.0));
        let record = franker_sink::Record {
            topic: &topic.name,
            partition,
            offset,
            timestamp,
            key,
            value,
            headers: headers.collect(),
        };
        let (prediction, place) =
            (sink.predict(&record, now_ms()).unwrap(), (partition.into(), offset));
        match &prediction.outcome {
            Outcome::DeadLetter(failure) => dead.insert(
                place,
                json!([failure.stage.name(), failure.class, failure.exception.class.name()]),
            ),
            // Where the S3 sink would stop for want of a time, ours notes that and carries on.
            _ => delivered.insert(place, describe(&prediction)),
        };
    }
    (delivered, dead)
}

fn dead_letter(letter: &Consumed) -> ((i64, i64), Value) {
    let context = |name: &str| {
        let header = letter
            .content
            .headers
            .iter()
            .find(|header| header.key == format!("__connect.errors.{name}"));
        String::from_utf8(header.unwrap().value.clone().unwrap().0).unwrap()
    };
    let place = (context("partition").parse().unwrap(), context("offset").parse().unwrap());
    (place, json!(["stage", "class.name", "exception.class.name"].map(context)))
}
