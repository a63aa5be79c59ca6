//! The sink's own rules, where no recorded run shows them.

use franker_sink::{Record, Sink, Worker};

use crate::{BY_FIELD, BY_HEADER, BY_TIME, DEAD_LETTERS, fate, record, settings, sink, stamped};

const BY_NAME: &str = "
    partitioner.class=io.confluent.connect.storage.partitioner.FieldPartitioner
    partition.field.name=at";
const SCHEMAS: &str = "value.converter.schemas.enable=true";

/// A struct whose field `at` has these members in its schema.
fn envelope(schema: &str, at: &str) -> String {
    format!(
        r#"{{"schema":{{"type":"struct","name":"E","fields":[{{"field":"at",{schema}}}]}},"payload":{{"at":{at}}}}}"#
    )
}

#[test]
fn tolerance_and_reporters_decide_what_a_failure_leads_to() {
    for (policy, in_converter, in_partitioner, tombstone) in [
        ("", "stops", "stops", "skipped"),
        ("errors.tolerance=all", "skipped", "stops", "skipped"),
        ("errors.tolerance=all errors.log.enable=true", "skipped", "skipped", "skipped"),
        ("errors.deadletterqueue.topic.name=dlq", "stops", "stops", "stops"),
        (DEAD_LETTERS, "dead-letter", "dead-letter", "dead-letter"),
        (
            &format!("{DEAD_LETTERS} report.null.values.to.dlq=false"),
            "dead-letter",
            "dead-letter",
            "skipped",
        ),
    ] {
        let sink =
            sink(&[BY_TIME, "timestamp.extractor=Record behavior.on.null.values=ignore", policy]);
        let outcomes = [record("{"), record("{}"), Record::new("t")]
            .map(|record| sink.predict(&record, 0).unwrap().outcome.name());
        assert_eq!(outcomes, [in_converter, in_partitioner, tombstone], "{policy}");
    }
}

#[test]
fn a_structs_field_is_read_by_its_schema() {
    let (by_time, by_name) = (
        sink(&[BY_TIME, BY_FIELD, SCHEMAS, DEAD_LETTERS]),
        sink(&[BY_NAME, SCHEMAS, DEAD_LETTERS]),
    );
    for (schema, at, time, name) in [
        (r#""type":"int32""#, "3600000", "1970/01/01/01", "at=3600000"),
        (r#""type":"int64""#, "\"3600000\"", "1970/01/01/00", "at=0"),
        (r#""type":"int64","default":7200000"#, "null", "1970/01/01/02", "at=7200000"),
        (r#""type":"int16""#, "1", "stops PartitionException", "at=1"),
        (r#""type":"double""#, "1", "stops PartitionException", "dead-letter PartitionException"),
        (r#""type":"string","optional":true"#, "null", "stops DataException", "at=null"),
        (
            r#""type":"int32","name":"org.apache.kafka.connect.data.Date""#,
            "1",
            "stops ClassCastException",
            "stops ClassCastException",
        ),
    ] {
        let value = envelope(schema, at);
        assert_eq!(
            [&by_time, &by_name].map(|sink| fate(sink, &record(&value))),
            [time, name],
            "{value}"
        );
    }
}

#[test]
fn a_dot_leads_into_a_nested_field() {
    let sink = sink(&[BY_TIME, BY_FIELD, "timestamp.field=a.b"]);
    assert_eq!(fate(&sink, &record(r#"{"a":{"b":3600000}}"#)), "1970/01/01/01");
    assert_eq!(fate(&sink, &record(r#"{"a.b":3600000}"#)), "stops DataException");
}

#[test]
fn wallclock_reads_the_workers_clock() {
    let outcome = sink(&[BY_TIME]).predict(&record("1"), 1_722_816_000_000).unwrap().outcome;
    assert_eq!(outcome.place().unwrap().directory, "2024/08/05/00");
}

#[test]
fn keys_follow_the_settings_and_siblings_need_their_parts() {
    let layout = "topics.dir= directory.delim=_ file.delim=- filename.offset.zero.pad.width=3 s3.compression.type=gzip
        s3.schema.partition.affix.type=PREFIX store.kafka.keys=true store.kafka.headers=true behavior.on.null.values=write";
    let sink = sink(&[layout, DEAD_LETTERS]);
    let whole = Record { key: Some(b"k"), offset: 7, ..stamped("1") };
    let keys = |record: &Record| sink.explain(record, 0).unwrap().keys;
    assert_eq!(
        keys(&whole),
        [".json.gz", ".keys.avro", ".headers.avro"]
            .map(|end| format!("t_schema_name=null_partition=0_t-0-007{end}"))
    );
    assert_eq!(
        keys(&Record { value: None, ..whole.clone() }),
        ["t_tombstone_t-0-007.keys.avro", "t_tombstone_t-0-007.headers.avro"]
    );
    for lacking in [
        Record { key: None, ..whole.clone() },
        Record { headers: Vec::new(), ..whole.clone() },
        Record { headers: vec![("at", None)], ..whole.clone() },
    ] {
        assert_eq!(fate(&sink, &lacking), "dead-letter DataException");
    }
}

#[test]
fn a_key_that_looks_like_a_tombstones_stops_the_task() {
    assert_eq!(
        fate(&sink(&["topics.dir=tombstones", DEAD_LETTERS]), &record("1")),
        "stops ConnectException"
    );
}

#[test]
fn a_new_schema_or_too_many_directories_upload_all_that_is_open() {
    let sink = sink(&[BY_NAME, SCHEMAS, "flush.size=100 partitioner.max.open.files=2"]);
    let (mut rotation, mut uploads) = (sink.rotation(), Vec::new());
    for (index, (kind, at)) in
        [(32, "1"), (32, "2"), (32, "1"), (64, "1"), (64, "2"), (64, "3")].into_iter().enumerate()
    {
        let prediction =
            sink.predict(&record(&envelope(&format!(r#""type":"int{kind}""#), at)), 0).unwrap();
        let objects = rotation.push(
            &prediction.delivered.unwrap(),
            prediction.outcome.place().unwrap(),
            index,
        );
        uploads.extend(objects.unwrap().into_iter().map(|object| object.records));
    }
    assert_eq!(uploads, [vec![0, 2], vec![1], vec![3], vec![4]]);
    assert_eq!(rotation.into_open()[0].records, [5]);
}

#[test]
fn a_time_that_is_probably_misread_earns_a_warning() {
    for (zone, header, words) in [
        ("UTC", "1722816000", "as seconds it would be 2024-08-05"),
        ("UTC", "1722816000000000", "as microseconds it would be 2024-08-05"),
        ("UTC", "1722816000000000000", "as nanoseconds it would be 2024-08-05"),
        ("UTC", "20240805", "not as a date"),
        ("UTC", "-40000", "rounds up"),
        ("UTC", "2024-08-05T00:00:00.000Z", "a worker in +09:00 gives 2024/08/04/15"),
        ("Asia/Seoul", "2024-08-05T00:00:00.000Z", "9 h early"),
        ("Asia/Seoul", "2024-08-05T00:00:00Z", ""),
    ] {
        let worker = Worker { zone: zone.parse().ok(), settings: None };
        let sink = Sink::new(settings(&[BY_TIME, BY_HEADER]), worker).unwrap();
        let warnings = sink.explain(&stamped(header), 0).unwrap().warnings.concat();
        assert!(
            warnings.contains(words) && warnings.is_empty() == words.is_empty(),
            "{header}: {warnings}"
        );
    }
}
