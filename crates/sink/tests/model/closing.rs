//! Closing records.

use franker_sink::closing::{self, Method};
use franker_sink::{Record, Sink, Template, TestRecord};
use franker_testdata::{Encoder, Format, Schema, avro};

use crate::{BY_FIELD, BY_HEADER, BY_TIME, record, sink, stamped};

pub const NOW: i64 = 1_798_891_200_123;

/// Checks that the closing records upload any number of copies of `sample`, and returns them.
fn close(sink: &Sink, sample: &Record, encoder: Option<&Encoder>) -> Vec<TestRecord> {
    let template = Template::new(sink, "t", NOW).like(sample.value.unwrap(), encoder).unwrap();
    let closers: Vec<_> = closing::records(&template, [0]).unwrap().collect();
    for count in 1..12 {
        let mut rotation = sink.rotation();
        let run = std::iter::repeat_n((sample.clone(), true), count);
        for (record, is_own) in run.chain(closers.iter().map(|it| (it.as_record("t"), false))) {
            let prediction = sink.predict(&record, NOW).unwrap();
            let place = prediction.outcome.place().unwrap();
            rotation.push(prediction.delivered.as_ref().unwrap(), place, is_own).unwrap();
        }
        assert!(!rotation.into_open().iter().any(|it| it.records.contains(&true)), "{count}");
    }
    closers
}

fn value(record: &TestRecord) -> &str {
    str::from_utf8(record.value.as_ref().unwrap()).unwrap()
}

#[test]
fn the_tail_is_uploaded_with_few_records() {
    let now = NOW.to_string();
    for (more, count) in [
        ("flush.size=1", 0),
        ("flush.size=7", 6),
        ("flush.size=1000000 rotate.interval.ms=600000", 2),
        ("flush.size=9 rotate.interval.ms=600000 path.format=yyyy", 2),
        ("flush.size=9 rotate.interval.ms=600000 path.format='all'", 8),
        ("flush.size=9 rotate.interval.ms=600000 rotate.file.on.partition.change=false", 8),
        ("flush.size=9 rotate.interval.ms=600000 timestamp.extractor=Wallclock", 8),
        ("flush.size=9 rotate.interval.ms=600000 timestamp.extractor=Record", 2),
    ] {
        let sample = Record { timestamp: NOW, ..stamped(&now) };
        assert_eq!(close(&sink(&[BY_TIME, BY_HEADER, more]), &sample, None).len(), count, "{more}");
    }
}

#[test]
fn closing_records_repeat_neither_the_id_nor_the_key_nor_the_data_of_the_run() {
    let sink = sink(&[BY_TIME, BY_FIELD, "flush.size=2"]);
    let closers = close(&sink, &record(r#"{"id":"a","at":99999,"cents":5}"#), None);
    assert_eq!(value(&closers[0]), format!(r#"{{"at":{NOW},"id":"franker-closing"}}"#));
    assert_eq!(closers[0].key.as_deref(), Some(closing::ID.as_bytes()));
    let closers = close(&sink, &record(r#"{"id":7,"at":99999}"#), None);
    assert_eq!(value(&closers[0]), format!(r#"{{"at":{NOW},"id":-1}}"#));
}

#[test]
fn closing_records_have_the_schema_of_the_run() {
    let text = r#"{"type":"record","name":"R","fields":[{"name":"id","type":"long"},
        {"name":"at","type":{"type":"long","logicalType":"timestamp-millis"}}]}"#;
    let schema = Schema::from(avro::Schema::parse(text).unwrap());
    for (format, converter) in [
        (Format::Avro, "value.converter=io.confluent.connect.avro.AvroConverter"),
        (Format::ConnectJson, "value.converter.schemas.enable=true"),
    ] {
        let mut sink = sink(&[BY_TIME, BY_FIELD, "flush.size=3", converter]);
        sink.add_schema(4, &schema).unwrap();
        let encoder = Encoder::new(format, Some(schema.clone())).unwrap();
        let (encoder, mut bytes) = (encoder.clone().framed(4).unwrap_or(encoder), Vec::new());
        encoder.encode(r#"{"id":1,"at":"2024-08-05T00:00:00Z"}"#, &mut bytes).unwrap();
        let sample = Record { value: Some(&bytes), ..Record::new("t") };
        let closers = close(&sink, &sample, Some(&encoder));
        let [own, closer] = [sample, closers[0].as_record("t")]
            .map(|record| sink.predict(&record, NOW).unwrap().delivered.unwrap().value);
        assert_eq!(closer.schema, own.schema);
        assert!(closer.value.to_string().contains("id: -1"), "{closer}");
    }
}

#[test]
fn a_huge_flush_size_is_left_to_the_schedule_or_refused() {
    let method = |more| Method::of(&Template::new(&sink(&["flush.size=9000000", more]), "t", NOW));
    assert_eq!(
        method("timezone=UTC rotate.schedule.interval.ms=60000"),
        Ok(Method::Schedule(60000))
    );
    assert!(method("").unwrap_err().to_string().contains("lower flush.size"));
}
