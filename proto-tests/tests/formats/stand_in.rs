//! The commands around the S3 sink, with values that need a registry.

use proto_tests::{formats, franker_alone, kafka};
use serde_json::{Value, json};

#[test]
fn cases_in_avro_and_protobuf_are_stored_and_verified() {
    for converter in ["avro.AvroConverter", "protobuf.ProtobufConverter"] {
        let (topic, directory) = (kafka().topic(2), tempfile::tempdir().unwrap());
        let mut connector: Value = include_str!("../../../connect/s3-sink.json").parse().unwrap();
        for (key, value) in [
            ("topics", &*topic.name),
            ("flush.size", "20"),
            ("value.converter", &format!("io.confluent.connect.{converter}")),
            ("timestamp.extractor", "RecordField"),
            ("timestamp.field", "createdate"),
        ] {
            connector["config"][key] = json!(value);
        }
        std::fs::write(directory.path().join("c.json"), connector.to_string()).unwrap();
        let sink = |line: &str| {
            let mut command = franker_alone(&format!("sink {line}"), &topic.kafka);
            command.current_dir(&directory).assert().success().get_output().stdout.clone()
        };

        let both = format!("--connector c.json --registry {}", formats::registry());
        sink(&format!("cases {both} --manifest m"));
        sink(&format!("run {both} --store lake"));
        let report = sink("verify --json --manifest m --store lake");
        let report: Value = serde_json::from_slice(&report).unwrap();
        assert!(report["stored"].as_u64() > Some(20), "{report}");
    }
}
