//! The public API. `proto-tests` has other programs decode the same bytes.

mod avro;
mod events;
mod registry;
#[path = "../../../../tests/security/support.rs"]
#[expect(dead_code, reason = "part of it is for tests of the producer")]
mod support;
mod time;

use franker_testdata::events::{Clock, Fields, Generator, Plan};
use franker_testdata::time::Zone;
use franker_testdata::{Encoder, Format, Result, Schema};

/// Events through August 2024.
fn plan(count: u64) -> Plan {
    let clock = Clock::Between("2024-08-01".parse().unwrap(), "2024-09-01".parse().unwrap());
    Plan { count, seed: 7, clock, ..Plan::DEFAULT }
}

fn schema(text: &str) -> Result<Schema> {
    franker_testdata::avro::Schema::parse(text).map(Schema::from)
}

fn generate(schema: &Schema, format: Format, count: u64) -> Result<Vec<Vec<u8>>> {
    let mut generator = Generator::new(schema.clone(), format, Fields::default(), Zone::UTC)?;
    plan(count).events()?.map(|event| Ok(generator.generate(&event)?.value.to_vec())).collect()
}

fn encode(schema: &Schema, format: Format, json: &str) -> Result<Vec<u8>> {
    let mut out = Vec::new();
    Encoder::new(format, Some(schema.clone()))?.encode(json, &mut out).map(|()| out)
}

#[track_caller]
fn assert_refused<T: std::fmt::Debug>(result: Result<T>, cause: &str) {
    let error = result.unwrap_err().to_string();
    assert!(error.contains(cause), "{error}");
}

#[test]
fn generated_json_reads_back_as_the_generated_binary() {
    for (file, message) in
        [("tests/everything.avsc", None), ("tests/everything.proto", Some("Order"))]
    {
        let schema = Schema::load(file.as_ref(), message).unwrap();
        let [texts, binaries] =
            [Format::Json, schema.format()].map(|it| generate(&schema, it, 200).unwrap());
        for (text, binary) in texts.iter().zip(binaries) {
            assert_eq!(
                encode(&schema, schema.format(), str::from_utf8(text).unwrap()).unwrap(),
                binary
            );
        }
    }
}

#[test]
fn damaged_bytes_never_make_a_decoder_panic() {
    let schema = Schema::load("tests/everything.avsc".as_ref(), None).unwrap();
    for datum in generate(&schema, Format::Avro, 10).unwrap() {
        for at in 0..datum.len() {
            assert!(schema.to_json(&datum[..at], &Zone::UTC, &mut Vec::new()).is_err());
            let mut damaged = datum.clone();
            damaged[at] ^= 0xff;
            let _ = schema.to_json(&damaged, &Zone::UTC, &mut Vec::new());
        }
    }
}
