//! `franker sink explain`.

use serde_json::{Value, json};

use crate::process::Ended;
use crate::{file, franker, run};

const CONNECTOR: &str = "
topics=oops
flush.size=1
format.class=io.confluent.connect.s3.format.json.JsonFormat
partitioner.class=io.confluent.connect.storage.partitioner.HourlyPartitioner
locale=en-US
timezone=UTC
timestamp.extractor=example.HeaderExtractor
timestamp.header=createdate
errors.tolerance=all
errors.deadletterqueue.topic.name=dlq
aws.secret.access.key=hunter2
";

/// Runs with a worker's file, two schemas, and the file `c`: [`CONNECTOR`] and `more`.
fn explain(more: &str, line: &str) -> Ended {
    let directory = tempfile::tempdir().unwrap();
    file(&directory, "c", [CONNECTOR, more].concat());
    file(&directory, "w", "value.converter=org.apache.kafka.connect.storage.StringConverter");
    file(
        &directory,
        "e.avsc",
        r#"{"type":"record","name":"E","fields":[{"name":"at","type":"long"}]}"#,
    );
    file(&directory, "e.proto", "syntax = 'proto3'; message E { int64 at = 1; }");
    let ended =
        run(franker(&format!("sink explain --connector c {line}")).current_dir(&directory), "");
    assert!(![ended.text(), &ended.stderr].concat().contains("hunter2"), "{}", ended.text());
    ended
}

fn answer(more: &str, line: &str) -> Value {
    serde_json::from_slice(&explain(more, &format!("{line} --json")).expect(0, &[]).stdout).unwrap()
}

#[test]
fn each_step_the_result_and_the_fix_are_shown() {
    let ended =
        explain("", "--worker-tz Asia/Seoul -H createdate=2000-01-01T00:00:00.000Z").expect(0, &[]);
    for words in [
        "SimpleHeaderConverter gives Timestamp 1999-12-31T15:00:00.000Z",
        "Stored in year=1999/month=12/day=31/hour=15\n",
        "hour=15/oops+0+0000000000.json",
        "9 h early",
        "-Duser.timezone=UTC",
        "as there is no --value",
    ] {
        assert!(ended.text().contains(words), "{words} in {}", ended.text());
    }
}

#[test]
fn json_names_each_outcome() {
    let stored = answer("", "-H createdate=946688400000 --worker w --value text");
    assert_eq!(
        [&stored["outcome"], &stored["directory"]],
        ["stored", "year=2000/month=01/day=01/hour=01"]
    );
    for (more, line, outcome, stage) in [
        ("", "--value text", "dead-letter", "VALUE_CONVERTER"),
        ("errors.deadletterqueue.topic.name=", "--value text", "skipped", "VALUE_CONVERTER"),
        ("", "-H createdate=yesterday", "stops", "TASK_PUT"),
        ("", "--tombstone", "stops", "TASK_PUT"),
        ("timestamp.extractor=Record", "--timestamp -1", "dead-letter", "TASK_PUT"),
    ] {
        let answer = answer(more, line);
        assert_eq!(
            json!([answer["outcome"], answer["stage"], answer["directory"]]),
            json!([outcome, stage, null])
        );
    }
}

#[test]
fn without_a_record_it_lists_traps_and_assumptions() {
    let ended = explain("", "").expect(0, &[]);
    for words in [
        "the task stops despite errors.tolerance=all",
        "runs in UTC",
        "the class in timestamp.extractor",
    ] {
        assert!(ended.text().contains(words), "{words} in {}", ended.text());
    }
    assert!(answer("", "").get("outcome").is_none());
}

#[test]
fn what_has_no_answer_is_refused_with_the_cause() {
    explain("timestamp.unit=hunter2", "").expect(2, &["timestamp.unit could change the answer"]);
    explain("timezone=Seoul", "").expect(2, &["the connector would not start: timezone"]);
    explain("", "--worker nowhere").expect(2, &["nowhere: "]);
    explain("", "--worker-tz KST").expect(2, &["must be a zone"]);
    explain("", "-t other").expect(2, &["does not read the topic other"]);
    explain("topics=\ntopics.regex=o.*", "--value 1").expect(2, &["with -t"]);
}

#[test]
fn inserted_literals_stay_secret_and_control_characters_stay_text() {
    let insert = "transforms=a,b\n\
        transforms.a.type=org.apache.kafka.connect.transforms.InsertField$Value\n\
        transforms.a.static.field=token\ntransforms.a.static.value=hunter2\n\
        transforms.b.type=org.apache.kafka.connect.transforms.ExtractField$Value\ntransforms.b.field=token";
    for flag in ["", "--json"] {
        let ended = explain(insert, &format!("-H \x1b\u{9b}=1 {flag}")).expect(0, &[]);
        assert!(ended.text().contains("sets value.token to STRING (not shown)"));
        assert!(!ended.text().contains(['\x1b', '\u{9b}']));
    }
}

#[test]
fn avro_and_protobuf_values_are_given_as_json_with_a_schema() {
    let by_field = "timestamp.extractor=RecordField\ntimestamp.field=at\n";
    for (class, schema) in
        [("avro.AvroConverter", "e.avsc"), ("protobuf.ProtobufConverter", "e.proto")]
    {
        let converter = format!("value.converter=io.confluent.connect.{class}\n");
        let line = format!("--schema {schema} --value {{\"at\":946688400000}}");
        assert_eq!(answer(&[&converter, by_field].concat(), &line)["time_ms"], 946_688_400_000_i64);
        assert_eq!(answer(&converter, "-H createdate=946688400000")["outcome"], "stored");
        explain(&converter, "--value {}").expect(2, &["needs --schema"]);
    }
}
