//! `franker sink run` and `franker sink cases`.

use std::fs;
use std::path::{Path, PathBuf};

use franker::broker::Broker;
use tempfile::TempDir;

use crate::process::Ended;
use crate::{franker, run};

/// A broker, a working directory, and one of the runs that the real sink made.
struct Rig {
    broker: Broker,
    directory: TempDir,
    recorded: PathBuf,
}

impl Rig {
    fn new(name: &str) -> Self {
        let runs = Path::new(env!("CARGO_MANIFEST_DIR")).join("../sink/tests/vectors/runs");
        let (recorded, directory) = (runs.join(name), tempfile::tempdir().unwrap());
        fs::copy(recorded.join("connector.json"), directory.path().join("c.json")).unwrap();
        Self { broker: Broker::builder().partitions(2).start().unwrap(), directory, recorded }
    }

    fn run(&self, line: &str, input: &str) -> Ended {
        let line = format!("{line} -b {}", self.broker.bootstrap_servers());
        run(franker(&line).current_dir(&self.directory), input)
    }

    /// With the run's records in its topic.
    fn filled(name: &str) -> Self {
        let rig = Self::new(name);
        let records = fs::read_to_string(rig.recorded.join("records.jsonl")).unwrap();
        let dump = records.lines().map(|line| {
            let it: serde_json::Value = line.parse().unwrap();
            let pairs = it["headers"].as_array().unwrap().iter();
            let headers: Vec<_> = pairs.flat_map(|pair| pair.as_array().unwrap()).collect();
            let dumped = serde_json::json!({
                "topic": it["topic"], "partition": it["partition"], "ts": it["timestamp"],
                "headers": headers, "key": it["key"], "payload": it["value"],
            });
            format!("{dumped}\n")
        });
        rig.run("produce --format jsonl", &dump.collect::<String>()).expect(0, &[]);
        rig
    }

    fn stand_in(&self, more: &str) -> Ended {
        self.run(&format!("sink run --connector c.json --store lake {more}"), "")
    }
}

/// Each file under `root`, with its content.
fn files(root: &Path) -> Vec<(PathBuf, Vec<u8>)> {
    let (mut files, mut left) = (Vec::new(), vec![root.to_owned()]);
    while let Some(path) = left.pop() {
        match path.read_dir() {
            Ok(entries) => left.extend(entries.map(|entry| entry.unwrap().path())),
            Err(_) => {
                files.push((path.strip_prefix(root).unwrap().into(), fs::read(path).unwrap()))
            }
        }
    }
    files.sort();
    files
}

#[test]
fn the_stand_in_writes_what_the_real_sink_wrote_however_often_it_runs() {
    for (name, flags, letters) in [
        ("transform-chain", "", 1),
        ("rotate-interval", "", 0),
        ("bytes-default", "", 0),
        ("header-seoul-worker", "--worker-tz Asia/Seoul", 0),
    ] {
        let rig = Rig::filled(name);
        rig.stand_in(flags).expect(0, &[]);
        assert!(rig.stand_in(flags).expect(0, &[]).text().contains(" 0 stored in 0 new objects"));
        assert_eq!(files(&rig.directory.path().join("lake")), files(&rig.recorded.join("store")));
        assert_eq!(rig.broker.records("events-dlq").unwrap_or_default().len(), letters);
    }
}

#[test]
fn held_records_are_counted_until_flush() {
    let rig = Rig::filled("rotate-interval");
    assert!(rig.stand_in("").expect(0, &[]).text().contains(" 1 held"));
    assert!(rig.stand_in("--flush").expect(0, &[]).text().contains(" 1 stored in 1 new object"));
}

#[test]
fn a_stop_is_a_failure_that_names_its_record() {
    let phrases = ["topic 'events', partition 0, offset 1", "PartitionException", "createdate"];
    Rig::filled("bad-header-stops").stand_in("").expect(1, &phrases);
}

#[test]
fn json_in_place_of_parquet_is_announced() {
    Rig::filled("daily-parquet").stand_in("").expect(0, &["writes no Avro or Parquet"]);
}

#[test]
fn cases_are_listed_without_a_broker() {
    let rig = Rig::new("daily-parquet");
    let mut list = franker("sink cases --connector c.json --list");
    let listed = run(list.current_dir(&rig.directory), "").expect(0, &[]);
    assert!(listed.text().contains("clocks back -1 ms"), "{}", listed.text());
}

#[test]
fn poison_that_stops_the_task_is_sent_only_when_named() {
    let rig = Rig::new("tombstone-ignored");
    let left_out = "bad-time is left out, as it stops the task";
    rig.run("sink cases --connector c.json --poison", "").expect(0, &[left_out]);
    assert!(rig.stand_in("").expect(0, &[]).text().contains(" 2 sent to the dead letter queue"));
    rig.run("sink cases --connector c.json --poison=bad-time", "").expect(0, &["stops the task"]);
    rig.stand_in("").expect(1, &["Instant.parse refuses"]);
}
