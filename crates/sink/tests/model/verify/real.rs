//! The objects that the real sink wrote.

use std::fs;
use std::path::Path;

use franker::ProducerRecord;
use franker::blocking::Producer;
use franker::broker::Broker;
use franker_sink::manifest::Sent;
use franker_sink::verify::{Options, Verdict};
use franker_sink::{Record, Settings, Sink, Worker};
use serde_json::Value;

use super::{Lake, assert_cause, elsewhere};
use crate::vectors::{records, runs};

struct Real {
    lake: Lake,
    options: Options,
    /// Each key, with the number of its records.
    objects: Vec<(String, u64)>,
    _broker: Broker,
}

/// The manifest assumes a worker in UTC, as its user would.
fn replay(folder: &Path, run: &Value) -> Real {
    let settings = Settings::from_connector_file(folder.join("connector.json")).unwrap();
    let sink = Sink::new(settings, Worker::default()).unwrap();
    let lake = Lake::new(&sink, "id", records(run).map(Sent::new));
    let objects = run["observed"]["objects"].as_object().unwrap().iter().map(|(key, ids)| {
        lake.put(key, fs::read(folder.join("store").join(key)).unwrap());
        (key.clone(), ids.as_array().unwrap().len() as u64)
    });
    let objects = objects.collect();

    let broker = Broker::start().unwrap();
    let producer = Producer::connect(broker.config()).unwrap();
    for letter in run["observed"]["dead_letters"].as_array().unwrap() {
        let context = letter.as_object().unwrap().iter();
        let context = context.map(|(name, value)| (&**name, value.as_str().unwrap()));
        let context = context.chain([("topic", &*sink.topics()[0])]);
        let context: Vec<_> =
            context.map(|it| (format!("__connect.errors.{}", it.0), it.1)).collect();
        let is_source = |it: &Record| {
            letter["partition"] == *it.partition.to_string()
                && letter["offset"] == *it.offset.to_string()
        };
        let Record { key, value, timestamp, .. } = records(run).find(is_source).unwrap();
        let record = ProducerRecord::new(sink.dead_letter_topic().unwrap());
        let record = record.key(key).value(value).timestamp(timestamp);
        producer
            .enqueue(context.iter().fold(record, |it, (name, value)| it.header(name, value)))
            .unwrap();
    }
    producer.close().unwrap();
    let options =
        Options { cluster: Some(broker.config()), allow_held: true, ..Options::default() };
    Real { lake, options, objects, _broker: broker }
}

fn good_runs() -> Vec<(Value, Real)> {
    let is_good = |(_, run): &(_, Value)| {
        run["observed"]["task_stopped_by"].is_null() && run["observed"]["worker_zone"] == "UTC"
    };
    let replayed = runs().filter(is_good).map(|(folder, run)| (replay(&folder, &run), run));
    let all: Vec<_> = replayed.map(|(real, run)| (run, real)).collect();
    assert_eq!(all.len(), 10);
    all
}

fn named(name: &str) -> Real {
    let (folder, run) = runs().find(|(folder, _)| folder.ends_with(name)).unwrap();
    replay(&folder, &run)
}

#[test]
fn the_good_runs_pass() {
    for (run, Real { lake, options, objects, .. }) in &good_runs() {
        let report = lake.verify_with(options);
        let stored: u64 = objects.iter().map(|(_, count)| count).sum();
        let letters = run["observed"]["dead_letters"].as_array().unwrap().len() as u64;
        let held = records(run).count() as u64 - stored - letters;
        let counts = report.counts;
        let found = (report.verdict, counts.stored, counts.dead_letters, counts.held);
        assert_eq!(found, (Verdict::Passed, stored, letters, held), "{report:#?}");
        assert!(report.notes.is_empty(), "{report:#?}");
    }
}

#[test]
fn each_object_that_is_removed_copied_or_moved_fails_its_run() {
    for (_, Real { lake, options, objects, .. }) in &good_runs() {
        for (key, count) in objects {
            let faults = |keys: &[&str]| {
                let report = lake.with_object_at(key, keys, options);
                assert_eq!(report.verdict, Verdict::Failed, "{key} as {keys:?}: {report:#?}");
                let counts = report.counts;
                [counts.lost + counts.overdue, counts.duplicates, counts.misplaced]
            };
            let (other, backup) = (elsewhere(key), format!("{key}.bak"));
            assert!(matches!(faults(&[]), [1..=u64::MAX, 0, 0]), "{key}");
            assert_eq!(faults(&[key, &other]), [0, *count, 0], "{key}");
            assert_eq!(faults(&[key, &backup]), [0, *count, 0], "{key}");
            assert_eq!(faults(&[&other]), [0, 0, *count], "{key}");
        }
    }
}

#[test]
fn the_worker_in_seoul_is_named() {
    let report = named("header-seoul-worker").lake.verify();
    assert_eq!((report.verdict, report.counts.misplaced), (Verdict::Failed, 2));
    assert_eq!(report.causes.len(), 1);
    assert_cause(&report, "every three-digit header is 9 hours early: the worker is not in UTC");
}

#[test]
fn a_stopped_task_is_named() {
    for name in ["bad-header-stops", "tombstone-stops", "regex-router"] {
        let report = named(name).lake.verify();
        assert_eq!((report.verdict, report.counts.lost), (Verdict::Failed, 0), "{name}");
        assert_cause(&report, "stops the task");
    }
}

#[test]
fn what_was_not_seen_does_not_pass_by_default() {
    for (name, phrase) in [("flush-size-gzip", "--close"), ("bad-value-dead-letter", "give -b")] {
        let report = named(name).lake.verify();
        assert_eq!(report.verdict, Verdict::Incomplete, "{name}");
        assert_cause(&report, phrase);
    }
}

#[test]
fn a_dead_letter_that_is_not_in_its_topic_is_lost() {
    let (real, broker) = (named("bad-value-dead-letter"), Broker::start().unwrap());
    let report = real.lake.verify_with(&Options { cluster: Some(broker.config()), ..real.options });
    assert_eq!((report.verdict, report.counts.lost), (Verdict::Failed, 1));
    assert_cause(&report, "1 record is not in the dead letter topic");
}
