//! Avro and Protobuf records, as `franker-testdata` frames them for a registry.

use franker_sink::{Error, Record, Sink};
use franker_testdata::{Encoder, Schema, avro, protobuf};

use crate::{BY_FIELD, BY_TIME, DEAD_LETTERS, fate, record, sink};

const AVRO: &str = "value.converter=io.confluent.connect.avro.AvroConverter value.converter.schema.registry.url=${env:URL}";
const PROTOBUF: &str = "value.converter=io.confluent.connect.protobuf.ProtobufConverter";
const PROTO: &str = r#"syntax = "proto3"; import "google/protobuf/timestamp.proto";
    message Other {}
    message Event {
      enum Kind { PAID = 0; }
      google.protobuf.Timestamp at = 1; uint32 count = 2; optional int32 tier = 3; Kind kind = 4;
      oneof who { string user = 5; bool robot = 6; }
      repeated float sizes = 7; map<string, Other> tags = 8;
    }"#;

fn avro_with(at: &str) -> Schema {
    let text = format!(r#"{{"type":"record","name":"E","fields":[{{"name":"at","type":{at}}}]}}"#);
    avro::Schema::parse(&text).unwrap().into()
}

fn framed(schema: &Schema, json: &str) -> Vec<u8> {
    let mut bytes = Vec::new();
    Encoder::new(schema.format(), Some(schema.clone()))
        .unwrap()
        .framed(7)
        .unwrap()
        .encode(json, &mut bytes)
        .unwrap();
    bytes
}

fn by_field(converter: &str, schema: &Schema) -> Sink {
    let mut sink = sink(&[BY_TIME, BY_FIELD, DEAD_LETTERS, converter]);
    sink.add_schema(7, schema).unwrap();
    sink
}

fn holding(bytes: &[u8]) -> Record<'_> {
    Record { value: Some(bytes), ..Record::new("t") }
}

#[test]
fn only_avros_millisecond_timestamp_is_a_timestamp() {
    for (base, logical, at, kind, expected) in [
        ("long", "timestamp-millis", 1_722_816_000_000_i64, "Timestamp", "2024/08/05/00"),
        ("long", "timestamp-micros", 1_722_816_000_000_000, "INT64", "56563/11/13/00"),
        ("long", "local-timestamp-millis", 1_722_816_000_000, "INT64", "2024/08/05/00"),
        ("long", "timestamp", 1_722_816_000_000, "INT64", "2024/08/05/00"),
        ("int", "date", 19_940, "Date", "stops ClassCastException"),
    ] {
        let schema =
            avro_with(&format!(r#"["null",{{"type":"{base}","logicalType":"{logical}"}}]"#));
        let (sink, bytes) =
            (by_field(AVRO, &schema), framed(&schema, &format!(r#"{{"at":{at}}}"#)));
        assert_eq!(fate(&sink, &holding(&bytes)), expected, "{logical}");
        let value = sink.predict(&holding(&bytes), 0).unwrap().delivered.unwrap().value;
        let field = &value.schema.as_ref().unwrap().fields()[0].schema;
        assert_eq!(
            field.logical().map_or(field.kind.name().to_owned(), |it| format!("{it:?}")),
            kind
        );
    }
}

#[test]
fn a_protobuf_message_becomes_a_struct() {
    let schema = protobuf::Schema::parse(PROTO, Some("Event")).unwrap().into();
    let sink = by_field(PROTOBUF, &schema);
    let bytes = framed(
        &schema,
        r#"{"at":"2024-08-05T00:00:00.001999Z","user":"u","sizes":[1.5],"tags":{"a":{}}}"#,
    );
    assert_eq!(fate(&sink, &holding(&bytes)), "2024/08/05/00");
    assert_eq!(
        sink.predict(&holding(&bytes), 0).unwrap().delivered.unwrap().value.value.to_string(),
        r#"{who_0: {user: "u", robot: null}, at: 2024-08-05T00:00:00.001Z, count: 0, tier: null, kind: "PAID", sizes: [1.5], tags: {"a": {}}}"#
    );
    assert_eq!(fate(&sink, &holding(&framed(&schema, "{}"))), "stops DataException");
}

#[test]
fn a_record_needs_the_framing_and_a_known_schema_of_the_converters_kind() {
    let schema = avro_with("\"long\"");
    let bytes = framed(&schema, r#"{"at":1}"#);
    assert_eq!(fate(&by_field(AVRO, &schema), &record(r#"{"at":1}"#)), "dead-letter DataException");
    assert_eq!(fate(&by_field(PROTOBUF, &schema), &holding(&bytes)), "dead-letter DataException");
    assert_eq!(fate(&by_field("", &schema), &holding(&bytes)), "dead-letter DataException");
    assert_eq!(sink(&[AVRO]).predict(&holding(&bytes), 0).unwrap_err(), Error::UnknownSchema(7));

    let by_header = Record { headers: vec![("__value_schema_id", Some(&[1; 17]))], ..record("a") };
    assert!(matches!(sink(&[AVRO]).predict(&by_header, 0), Err(Error::Unmodelled(_))));
    let defaulted = avro_with(r#"["long","null"],"default":1"#);
    assert!(matches!(sink(&[AVRO]).add_schema(7, &defaulted), Err(Error::Unmodelled(_))));
}
