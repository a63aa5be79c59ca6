//! What the real sink did.

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::path::PathBuf;

use franker_sink::{Outcome, Record, Sink, Worker};
use serde_json::{Value, json};

use crate::{BY_FIELD, BY_HEADER, BY_TIME, record, settings, stamped};

fn lines(file: &str) -> impl Iterator<Item = Value> {
    file.lines().map(|line| serde_json::from_str(line).unwrap())
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

fn worker(zone: &Value) -> Worker {
    Worker { zone: Some(text(zone).parse().unwrap()), settings: None }
}

fn check_record(case: Value) {
    let header = case["header"].as_str();
    let own = [
        ("timezone", text(&case["timezone"])),
        ("partition.duration.ms", &case["duration_ms"].to_string()),
        ("path.format", text(&case["path_format"])),
    ];
    let mut settings = settings(&[BY_TIME, if header.is_some() { BY_HEADER } else { BY_FIELD }]);
    settings.extend(own);
    let sink = Sink::new(settings, worker(&case["worker_zone"])).unwrap();
    let record = header.map_or_else(|| record(text(&case["value"])), stamped);
    let prediction = sink.predict(&record, 0).unwrap();

    if let [(_, header)] = &prediction.delivered.unwrap().headers[..] {
        assert_eq!(header.type_name(), case["header_type"].as_str().unwrap_or("null"), "{case}");
    }
    let predicted = match prediction.outcome {
        Outcome::Stored(place) => json!([place.time, place.directory, null]),
        Outcome::Stops { failure, .. } => json!([null, null, failure.exception.class.to_string()]),
        other => panic!("{other:?} for {case}"),
    };
    assert_eq!(
        predicted,
        json!([case["extracted_ms"], case["directory"], case["stops"]]),
        "{case}"
    );
}

#[test]
fn headers_are_read_as_the_real_sink_read_them() {
    assert_eq!(lines(include_str!("../vectors/headers.jsonl")).map(check_record).count(), 207);
}

#[test]
fn fields_are_read_as_the_real_sink_read_them() {
    assert_eq!(lines(include_str!("../vectors/fields.jsonl")).map(check_record).count(), 58);
}

#[test]
fn buckets_are_those_of_the_real_sink() {
    assert_eq!(lines(include_str!("../vectors/buckets.jsonl")).map(check_record).count(), 400);
}

#[test]
fn whole_runs_give_the_real_objects_dead_letters_and_stops() {
    assert_eq!(runs().map(|(_, run)| check_run(run)).count(), 14);
}

/// Each recorded run's folder, and its `connector`, `records` and `observed`.
pub fn runs() -> impl Iterator<Item = (PathBuf, Value)> {
    let folders = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/vectors/runs"));
    folders.unwrap().map(|entry| {
        let folder = entry.unwrap().path();
        let read = |name| fs::read_to_string(folder.join(name)).unwrap();
        let parse = |name| read(name).parse::<Value>().unwrap();
        let run = json!({
            "connector": parse("connector.json"),
            "records": lines(&read("records.jsonl")).collect::<Value>(),
            "observed": parse("observed.json"),
        });
        (folder, run)
    })
}

pub fn records(run: &Value) -> impl Iterator<Item = Record<'_>> {
    let mut offsets = HashMap::new();
    run["records"].as_array().unwrap().iter().map(move |record| {
        let partition = record["partition"].as_i64().unwrap() as i32;
        let headers = record["headers"].as_array().unwrap().iter();
        Record {
            topic: text(&record["topic"]),
            partition,
            offset: *offsets.entry(partition).and_modify(|offset| *offset += 1).or_default(),
            timestamp: record["timestamp"].as_i64().unwrap(),
            key: record["key"].as_str().map(str::as_bytes),
            value: record["value"].as_str().map(str::as_bytes),
            headers: headers
                .map(|pair| (text(&pair[0]), pair[1].as_str().map(str::as_bytes)))
                .collect(),
        }
    })
}

fn check_run(run: Value) {
    let (name, observed) = (text(&run["connector"]["name"]), &run["observed"]);
    let config = run["connector"]["config"].as_object().unwrap();
    let settings = config.iter().map(|(key, value)| (key, text(value))).collect();
    let sink = Sink::new(settings, worker(&observed["worker_zone"])).unwrap();

    let (mut rotation, mut objects, mut dead_letters, mut stop) =
        (sink.rotation(), BTreeMap::new(), Vec::new(), None);
    for (index, record) in records(&run).enumerate() {
        let prediction = sink.predict(&record, 0).unwrap();
        match prediction.outcome {
            Outcome::Stored(place) => {
                let uploads =
                    rotation.push(&prediction.delivered.unwrap(), &place, format!("r{index}"));
                objects.extend(
                    uploads
                        .unwrap()
                        .into_iter()
                        .map(|object| (object.keys.concat(), object.records)),
                );
            }
            Outcome::DeadLetter(failure) => dead_letters.push(json!({
                "partition": record.partition.to_string(),
                "offset": record.offset.to_string(),
                "stage": failure.stage.name(),
                "class.name": failure.class,
                "exception.class.name": failure.exception.class.name(),
            })),
            Outcome::Skipped(failure) => panic!("{name}: {failure:?}"),
            Outcome::Stops { failure, .. } => {
                stop = Some(failure.exception.class.name());
                break;
            }
        }
    }
    assert_eq!(
        json!([dead_letters, stop]),
        json!([observed["dead_letters"], observed["task_stopped_by"]]),
        "{name}"
    );
    if stop.is_some() {
        // The real task may have stopped before it wrote earlier records of the same batch.
        objects.retain(|key, _| observed["objects"].get(key).is_some());
    }
    assert_eq!(json!(objects), observed["objects"], "{name}");
}
