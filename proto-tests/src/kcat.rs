//! kcat, and through it librdkafka.

use std::process::Output;
use std::time::Duration;

use assert_cmd::Command;
use serde_json::Value;

use crate::{Topic, jars};

const TIMEOUT: Duration = Duration::from_secs(60);

/// Writes a record for each line of `input`, with further `arguments` such as `-K:`.
pub fn produce(topic: &Topic, arguments: &[&str], input: &str) {
    run(topic, &[&["-P"], arguments].concat(), input);
}

/// All that the topic holds and has committed, as `-J` prints it, by partition and then by offset.
pub fn read(topic: &Topic) -> Vec<Value> {
    let arguments = ["-C", "-e", "-J", "-X", "check.crcs=true", "-X", "fetch.wait.max.ms=10"];
    let output = run(topic, &arguments, "");
    let lines = serde_json::Deserializer::from_slice(&output).into_iter::<Value>();
    let mut records: Vec<_> = lines.map(Result::unwrap).collect();
    records.sort_by_key(|record| record["partition"].as_i64());
    records
}

/// Subscribes as a member of a consumer group, and returns what kcat prints as it gives up.
pub fn fail_to_join_group(topic: &Topic) -> String {
    let output = execute(topic, &["-G", "group", &topic.name], "");
    assert_eq!(output.status.code(), Some(1), "{output:?}");
    String::from_utf8_lossy(&output.stderr).into()
}

fn run(topic: &Topic, arguments: &[&str], input: &str) -> Vec<u8> {
    let output = execute(topic, &[&["-t", &topic.name], arguments].concat(), input);
    let errors = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "kcat {arguments:?} ended with {}: {errors}", output.status);
    output.stdout
}

fn execute(topic: &Topic, arguments: &[&str], input: &str) -> Output {
    let mut kcat = Command::new("kcat");
    // The empty file keeps the user's own kcat.conf out.
    kcat.args(["-F", "/dev/null", "-b", &topic.kafka.bootstrap_servers]);
    let output = kcat.args(arguments).write_stdin(input).timeout(TIMEOUT).output();
    output.unwrap_or_else(|error| jars::cannot_start("kcat", &error))
}
