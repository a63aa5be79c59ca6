//! Objects in each format, and damaged ones.

use std::fs;

use franker_sink::manifest::Sent;
use franker_sink::verify::Verdict;
use franker_sink::{Record, Sink};
use serde_json::json;

use super::{Lake, assert_cause};
use crate::{record, sink};

const PACKAGE: &str = "format.class=io.confluent.connect.s3.format.";

fn lake(sink: &Sink, id_field: &str, values: &[impl AsRef<str>]) -> Lake {
    let records = (0..).zip(values).map(|(offset, it)| Record { offset, ..record(it.as_ref()) });
    Lake::new(sink, id_field, records.map(Sent::new))
}

/// A run of the rows of `samples/make.py`, and the key of its object. `wrong` has another id.
fn of_samples(extension: &str, id_field: &str, wrong: Option<u64>) -> (Lake, String) {
    let format = if extension == "avro" { "avro.AvroFormat" } else { "parquet.ParquetFormat" };
    let more = "value.converter.schemas.enable=true parquet.codec=none flush.size=40";
    let name = json!({ "field": "name", "type": "string", "optional": true });
    let user = json!({ "field": "user", "type": "struct", "fields": [name] });
    let schema = json!({ "type": "struct", "fields": [user, { "field": "id", "type": "int64" }] });
    let value = |row: u64| {
        let id = if Some(row) == wrong { 99 } else { row };
        let name = (!row.is_multiple_of(5)).then(|| format!("u{id}"));
        json!({ "schema": schema, "payload": { "user": { "name": name }, "id": id } }).to_string()
    };
    let values: Vec<_> = (0..40).map(value).collect();
    let lake = lake(&sink(&[&format!("{PACKAGE}{format}"), more]), id_field, &values);
    (lake, format!("topics/t/partition=0/t+0+0000000000.{extension}"))
}

/// Each with its extension.
fn samples() -> Vec<(String, Vec<u8>)> {
    let files = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/samples")).unwrap();
    let sample = |path: std::path::PathBuf| {
        let extension = path.extension()?.to_str().filter(|it| ["avro", "parquet"].contains(it))?;
        Some((extension.to_owned(), fs::read(&path).unwrap()))
    };
    let samples: Vec<_> = files.filter_map(|file| sample(file.unwrap().path())).collect();
    assert_eq!(samples.len(), 10);
    samples
}

#[test]
fn ids_are_read_from_what_fastavro_and_pyarrow_wrote() {
    for (extension, content) in samples() {
        for (id_field, wrong) in
            [("id", None), ("user.name", None), ("id", Some(27)), ("user.name", Some(27))]
        {
            let (lake, key) = of_samples(&extension, id_field, wrong);
            lake.put(&key, &content);
            let report = lake.verify();
            let expected =
                if wrong.is_some() { (Verdict::Failed, 1) } else { (Verdict::Passed, 0) };
            assert_eq!((report.verdict, report.counts.lost), expected, "{key}: {report:#?}");
        }
    }
}

#[test]
fn an_object_that_is_cut_off_is_named() {
    for (extension, content) in samples() {
        let (lake, key) = of_samples(&extension, "id", None);
        for len in [3, content.len() / 2, content.len() - 1] {
            lake.put(&key, &content[..len]);
            assert_cause(&lake.verify(), &format!("the object {key} cannot be read"));
        }
    }
    let lake = lake(&sink(&[]), "id", &[r#"{"id":1,"a":2}"#]);
    for (extension, content) in [("json", r#"{"id":1,"a"#), ("json.gz", "no gzip")] {
        let key = format!("topics/t/partition=0/t+0+0000000000.{extension}");
        lake.put(&key, content);
        assert_cause(&lake.verify(), &format!("the object {key} cannot be read"));
    }
}

#[test]
fn any_damage_to_a_sample_gives_a_report() {
    let mut random = fastrand::Rng::with_seed(0);
    for (extension, content) in samples() {
        let (lake, key) = of_samples(&extension, "user.name", None);
        for _ in 0..20 {
            let mut damaged = content.clone();
            damaged[random.usize(..content.len())] = random.u8(..);
            lake.put(&key, damaged);
            assert_eq!(lake.verify().counts.records, 40);
        }
    }
}

#[test]
fn lines_without_an_id_field_are_known_by_their_content() {
    let bytes = format!(
        r"{PACKAGE}bytearray.ByteArrayFormat value.converter=ByteArrayConverter format.bytearray.separator=\r\n"
    );
    let cases = [
        (&*bytes, "bin", "one\r\nt\"wo\r\n"),
        ("value.converter=StringConverter", "json", "\"one\"\n\"t\\\"wo\"\n"),
        ("value.converter=ByteArrayConverter", "json", "\"b25l\"\n\"dCJ3bw==\"\n"),
    ];
    for (settings, extension, content) in cases {
        let sink = sink(&[settings, "flush.size=2"]);
        for (second, verdict) in [("t\"wo", Verdict::Passed), ("other", Verdict::Failed)] {
            let lake = lake(&sink, "id", &["one", second]);
            lake.put(&format!("topics/t/partition=0/t+0+0000000000.{extension}"), content);
            assert_eq!(lake.verify().verdict, verdict, "{settings}");
        }
    }
}

#[test]
fn records_without_an_id_are_counted() {
    let lake = lake(&sink(&["flush.size=3"]), "id", &["{}"; 3]);
    for (rows, verdict) in [(3, Verdict::Passed), (2, Verdict::Failed)] {
        lake.put("topics/t/partition=0/t+0+0000000000.json", "{}\n".repeat(rows));
        let report = lake.verify();
        assert_eq!((report.verdict, report.counts.stored), (verdict, rows as u64));
        assert!(report.notes[0].contains("only counted"));
    }
}

#[test]
fn an_object_too_large_to_hold_is_read_as_it_arrives() {
    let lake = lake(&sink(&["flush.size=2"]), "id", &[r#"{"id":1}"#, r#"{"id":2}"#]);
    let content = format!("{{\"id\":1}}\n{{\"id\":2}}{}\n", " ".repeat(25 << 20));
    lake.put("topics/t/partition=0/t+0+0000000000.json", content);
    assert_eq!(lake.verify().verdict, Verdict::Passed);
}

#[test]
fn written_tombstones_are_found_among_the_keys() {
    let keys = "store.kafka.keys=true behavior.on.null.values=write
        keys.format.class=io.confluent.connect.s3.format.json.JsonFormat";
    let tombstone = Record { key: Some(b"k"), ..Record::new("t") };
    let lake = Lake::new(&sink(&[keys]), "id", [Sent::new(tombstone)]);
    assert_eq!(lake.verify().counts.overdue, 1);
    lake.put("topics/t/tombstone/t+0+0000000000.keys.json", "\"k\"\n");
    assert_eq!(lake.verify().verdict, Verdict::Passed);
}

fn bytes_sink(more: &str) -> Sink {
    let format = format!("{PACKAGE}bytearray.ByteArrayFormat");
    sink(&[&format, "value.converter=ByteArrayConverter flush.size=3", more])
}

#[test]
fn a_value_that_holds_its_separator_is_unchecked_and_no_fault() {
    let lake = lake(&bytes_sink(""), "id", &["a", "b\nc", "d"]);
    lake.put("topics/t/partition=0/t+0+0000000000.bin", "a\nb\nc\nd\n");
    assert_eq!(lake.verify().verdict, Verdict::Incomplete);
}

#[test]
fn an_extension_alone_does_not_make_an_object_gzip() {
    let lake = lake(&bytes_sink("format.bytearray.extension=.gz"), "id", &["a", "b", "c"]);
    lake.put("topics/t/partition=0/t+0+0000000000.gz", "a\nb\nc\n");
    assert_eq!(lake.verify().verdict, Verdict::Passed);
}

#[test]
fn a_renamed_copy_is_found_even_if_the_topic_is_named_like_an_object_of_keys() {
    let (topic, row) = ("a.keys.b", r#"{"id":1}"#);
    let sink = sink(&["flush.size=1", &format!("topics={topic}")]);
    let lake = Lake::new(&sink, "id", [Sent::new(Record { topic, ..record(row) })]);
    let directory = format!("topics/{topic}/partition=0");
    lake.put(&format!("{directory}/{topic}+0+0000000000.json"), format!("{row}\n"));
    assert_eq!(lake.verify().verdict, Verdict::Passed);
    lake.put(&format!("{directory}/copy.json"), format!("{row}\n"));
    assert_eq!(lake.verify().verdict, Verdict::Failed);
}
