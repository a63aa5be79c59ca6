//! The real binary, against the in-process broker.

mod broker;
mod consume;
mod demo;
mod failures;
mod files;
mod generate;
mod perf;
mod process;
mod produce;
#[path = "../../../../tests/broker/raw.rs"]
mod raw;
mod settings;
#[cfg(unix)]
mod signals;
mod sink;
mod stand_in;
#[cfg(unix)]
mod terminal;
mod transactions;
#[path = "../../../../tests/broker/txn.rs"]
mod txn;
mod verify;

use std::process::Command;

use franker::broker::Broker;
use process::{Ended, Running};

const TOPIC: &str = "t";

/// One node, with [`TOPIC`].
fn broker(partitions: i32) -> Broker {
    let broker = Broker::builder().auto_create_topics(false).start().unwrap();
    broker.create_topic(TOPIC, partitions).unwrap();
    broker
}

/// `franker`, with the words of `line` as arguments.
fn franker(line: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_franker"));
    command.args(line.split_whitespace());
    command
}

/// The same, aimed at [`TOPIC`] of `broker`.
fn against(broker: &Broker, line: &str) -> Command {
    franker(&format!("{line} -b {} -t {TOPIC}", broker.bootstrap_servers()))
}

fn run(command: &mut Command, input: impl AsRef<[u8]>) -> Ended {
    let mut running = Running::start(command);
    running.write(input);
    running.close_stdin();
    running.wait()
}

/// The values in [`TOPIC`], by partition and offset.
fn values(broker: &Broker) -> Vec<String> {
    let records = broker.records(TOPIC).unwrap();
    records.iter().map(|record| record.value_str().unwrap().to_owned()).collect()
}

/// Writes a file in `directory`.
fn file(directory: &tempfile::TempDir, name: &str, content: impl AsRef<[u8]>) {
    std::fs::write(directory.path().join(name), content).unwrap();
}
