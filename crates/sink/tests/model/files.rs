//! The three forms of a settings file.

use franker_sink::{Error, Settings, Sink, Worker};

use crate::{fate, record};

const PROPERTIES: &str = "# The lake\r\ntopics = t\r\nflush.size: 3\r\nvalue.converter=StringConverter\r\n\
    format.class=io.confluent.connect.s3.format.\\\r\n  json.JsonFormat\r\ntopics.dir=é \r\n";
const CONFIG: &str = r#"{"topics": "t", "flush.size": 3, "value.converter": "StringConverter", "locale": null,
    "format.class": "io.confluent.connect.s3.format.json.JsonFormat", "topics.dir": "é"}"#;
const STRIMZI: &str = "
kind: KafkaConnect
spec:
  config:
    value.converter: org.apache.kafka.connect.json.JsonConverter
    value.converter.schemas.enable: false
---
apiVersion: kafka.strimzi.io/v1beta2
kind: KafkaConnector
metadata: {name: lake}
spec:
  class: io.confluent.connect.s3.S3SinkConnector
  config:
    topics: t
    flush.size: 3
    format.class: io.confluent.connect.s3.format.json.JsonFormat
    topics.dir: é
";

fn read(content: impl AsRef<[u8]>) -> Result<(Settings, Result<Settings, Error>), Error> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, content).unwrap();
    Ok((Settings::from_connector_file(&file)?, Settings::from_worker_file(&file)))
}

#[test]
fn every_form_gives_the_same_settings() {
    let wrapped = format!("\u{feff}{{\"name\": \"lake\", \"config\": {CONFIG}}}");
    for content in [PROPERTIES, CONFIG, &wrapped, STRIMZI] {
        let sink = Sink::new(read(content).unwrap().0, Worker::default()).unwrap();
        assert_eq!(sink.layout().prefix("t"), "é/t/", "{content}");
    }
}

#[test]
fn the_worker_lends_its_converter_with_its_own_settings() {
    let (mut connector, worker) = read(STRIMZI).unwrap();
    connector.extend([("value.converter.schemas.enable", "true")]);
    let alone = Sink::new(connector.clone(), Worker::default()).unwrap();
    assert_eq!(fate(&alone, &record("{}")), "stops DataException");
    assert!(alone.assumptions().concat().contains("value.converter is JsonConverter with schemas"));

    let sink = Sink::new(connector, Worker { settings: worker.ok(), zone: None }).unwrap();
    assert_eq!(fate(&sink, &record("{}")), "partition=0");
    assert!(!sink.assumptions().concat().contains("value.converter"));
    assert!(sink.traps().concat().contains("value.converter.schemas.enable is ignored"));
}

#[test]
fn a_bad_file_is_refused_by_place_and_is_not_quoted() {
    for (content, cause) in [
        ("{\"a.b\": hunter2}", "line 1 column 9"),
        ("{\"a.b\": [\"hunter2\"]}", "a.b must be text"),
        ("[\"hunter2\"]", "expected an object"),
        ("a.b=1\nhunter2\n", "line 2 is not a setting"),
        ("a.b=1\na.c=\\uhunter2\n", "line 2: bad escape"),
        ("kind: KafkaConnector\nspec: [hunter2\n", "bad YAML at line"),
        ("kind: KafkaConnector\na: &a hunter2\nb: *a\n", "line 3: write out this YAML alias"),
        ("kind: Secret\ndata: hunter2\n", "expected one KafkaConnector resource, found 0"),
        (&format!("kind: {}", "[".repeat(100)), "nested more than"),
        ("format.class='hunter2'", "line 1: Java keeps quotes"),
        ("", "holds no settings"),
        (&"#".repeat((1 << 20) + 1), "larger than 1 MiB"),
    ] {
        let error = read(content).unwrap_err().to_string();
        assert!(error.contains(cause) && !error.contains("hunter2"), "{error}");
    }
}
