//! `sink run`, `sink cases` and `sink verify`, from real Kafka into a bucket.

use std::fs;

use assert_cmd::assert::Assert;
use proto_tests::{Blob, Record, Topic, franker_alone, kafka, s3};
use serde_json::{Value, json};

use crate::{keys, open};

/// A topic, a connector for it with a dead letter queue, and a bucket.
struct Rig {
    topic: Topic,
    queue: Topic,
    bucket: String,
    directory: tempfile::TempDir,
}

impl Rig {
    fn new(partitions: i32, settings: &[(&str, &str)]) -> Self {
        let (topic, directory) = (kafka().topic(partitions), tempfile::tempdir().unwrap());
        let queue = kafka().named_topic(&format!("{}-dlq", topic.name));
        let mut connector: Value = include_str!("../../../connect/s3-sink.json").parse().unwrap();
        let own = [
            ("topics", &*topic.name),
            ("errors.tolerance", "all"),
            ("errors.deadletterqueue.topic.name", &queue.name),
            ("errors.deadletterqueue.context.headers.enable", "true"),
        ];
        own.iter().chain(settings).for_each(|(key, value)| connector["config"][key] = json!(value));
        fs::write(directory.path().join("c.json"), connector.to_string()).unwrap();
        Self { topic, queue, bucket: s3::bucket(), directory }
    }

    fn franker(&self, line: &str) -> Assert {
        let mut command = franker_alone(line, &self.topic.kafka);
        command.env_clear().envs(s3::variables()).current_dir(&self.directory).assert()
    }

    fn run(&self, more: &str) -> Assert {
        self.franker(&format!("sink run --connector c.json --store {}{more}", self.bucket))
    }

    fn verify(&self, status: i32) -> Value {
        let ended =
            self.franker(&format!("sink verify --json --manifest m --store {}", self.bucket));
        serde_json::from_slice(&ended.code(status).get_output().stdout).unwrap()
    }
}

fn printed(ended: Assert) -> String {
    let output = ended.get_output();
    String::from_utf8([&*output.stdout, &output.stderr].concat()).unwrap()
}

#[tokio::test]
async fn a_run_of_more_objects_than_one_listing_has_is_stored_once_and_verified() {
    let rig = Rig::new(3, &[("flush.size", "2"), ("s3.compression.type", "gzip")]);
    let events = format!("gen -t {} -n 2400 --from 2024-08-01 --to 2024-08-03", rig.topic.name);
    rig.franker(&format!("{events} --connector c.json --manifest m --close")).success();
    rig.run("").success();
    let store = open(&rig.bucket);
    let stored = keys(&store).await;
    assert!(stored.len() >= 1200, "{}", stored.len());
    let report = rig.verify(0);
    assert_eq!((&report["stored"], &report["verdict"]), (&json!(2400), &json!("passed")));

    assert!(printed(rig.run("").success()).contains(" 0 stored in 0 new objects"));
    assert_eq!(keys(&store).await, stored);

    // In a listing the copy comes last, far behind the first page.
    let copy = stored[0].replace("day=01", "day=09");
    store.put(&copy, store.get(&stored[0]).await.unwrap()).await.unwrap();
    assert_ne!(rig.verify(1)["duplicates"], 0);
}

#[test]
fn the_cases_pass_on_a_worker_in_utc_and_expose_one_in_seoul() {
    let mut rig = Rig::new(2, &[("timezone", "Europe/Berlin"), ("flush.size", "50")]);
    rig.franker("sink cases --connector c.json --manifest m --poison").success();
    rig.run("").success();
    let report = rig.verify(0);
    assert!(report["stored"].as_u64() > Some(100) && report["dead_letters"] == 1, "{report}");

    rig.bucket += "/seoul";
    rig.run(" --worker-tz Asia/Seoul").success();
    assert!(rig.verify(1)["causes"].to_string().contains("9 hours early"));
}

#[test]
fn java_reads_each_dead_letter_once_with_its_record_and_its_context() {
    let rig = Rig::new(1, &[("flush.size", "1")]);
    let at = |value| Record::new(value).header("createdate", "1722816000000");
    let bad = at("{\"id\":").key("k").null_header("trace").timestamp(1_722_816_000_123);
    rig.topic.produce(&[at("{\"id\":0}"), bad.clone(), at("{\"id\":2}")], &[]);
    assert!(printed(rig.run("").success()).contains("2 stored in 2 new objects"));
    rig.run("").success();

    let [letter] = &rig.queue.read()[..] else { panic!("expected one dead letter") };
    let mut content = letter.content.clone();
    let context = content.headers.split_off(2);
    assert_eq!((content, Some(letter.timestamp)), (bad.content, bad.timestamp));
    let expected = [
        ("topic", &*rig.topic.name),
        ("partition", "0"),
        ("offset", "1"),
        ("connector.name", "lake"),
        ("task.id", "0"),
        ("stage", "VALUE_CONVERTER"),
        ("class.name", "org.apache.kafka.connect.json.JsonConverter"),
        ("exception.class.name", "org.apache.kafka.connect.errors.DataException"),
    ];
    let expected =
        expected.map(|(key, value)| (format!("__connect.errors.{key}"), Some(Blob::new(value))));
    let context: Vec<_> = context.into_iter().map(|header| (header.key, header.value)).collect();
    assert_eq!((&context[..8], context.len()), (&expected[..], 10));
}

#[tokio::test]
async fn the_stand_in_leaves_an_object_with_other_content_alone() {
    let rig = Rig::new(1, &[("flush.size", "1")]);
    rig.topic.produce(&[Record::new("{}").header("createdate", "1722816000000")], &[]);
    let (store, topic) = (open(&rig.bucket), &rig.topic.name);
    let key = format!("topics/{topic}/year=2024/month=08/day=05/hour=00/{topic}+0+0000000000.json");
    store.put(&key, "[]\n".into()).await.unwrap();
    assert!(printed(rig.run("").code(1)).contains("exists with other content"));
    assert_eq!(store.get(&key).await.unwrap(), "[]\n");
}
