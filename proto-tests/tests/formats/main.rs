//! What `gen` and `produce` write, decoded by programs that we did not write.

mod dumps;
mod java;
mod patterns;
mod registry;
mod stand_in;

use franker_testdata::time::{Encoding, Time, Zone};
use proto_tests::{Blob, Topic, formats, franker, kafka};
use serde_json::{Value, json};

const AVSC: &str = "../crates/testdata/tests/everything.avsc";
const COUNT: usize = 200;

/// The same events each time, on both sides of 1970.
fn generate(flags: &str) -> String {
    format!("gen -n {COUNT} --seed 3 --from 1969-12-01T00:00:00.000007Z --to 1970-02-01 {flags}")
        .trim()
        .into()
}

/// The values that the command writes to a topic of its own, as Java's consumer reads them.
fn sent(line: &str, input: &str) -> Vec<Blob> {
    let topic = kafka().topic(1);
    franker(&topic, line).write_stdin(input).assert().success();
    topic.read().into_iter().map(|record| record.content.value.unwrap()).collect()
}

/// The values of [`generate`] as plain JSON.
fn intended(flags: &str) -> Vec<Value> {
    let values = sent(&generate(flags), "");
    assert_eq!(values.len(), COUNT);
    values.iter().map(|value| serde_json::from_slice(&value.0).unwrap()).collect()
}

fn time(text: &Value, encoding: &str) -> Time {
    encoding.parse::<Encoding>().unwrap().read(text.as_str().unwrap(), &Zone::UTC).unwrap()
}

/// The times of an order of [`AVSC`], as its patterns print them.
fn order_times(order: &Value) -> [Time; 3] {
    [("at", "yyyy-MM-dd HH:mm:ss.SSS"), ("fine", "dd/MM/yyyy HH:mm:ss.SSSSSS"), ("day", "rfc3339")]
        .map(|(name, pattern)| time(&order[name], pattern))
}

/// Lets `adapt` turn each pair into one form, and compares all the rest.
#[track_caller]
fn assert_same(decoded: Vec<Value>, intended: Vec<Value>, adapt: impl Fn(&mut Value, &mut Value)) {
    assert_eq!(decoded.len(), intended.len());
    for (mut decoded, mut intended) in decoded.into_iter().zip(intended) {
        adapt(&mut decoded, &mut intended);
        assert_eq!(decoded, intended);
    }
}
