//! The `franker` command.

use std::path::PathBuf;
use std::process::Command;
use std::sync::LazyLock;
use std::time::Duration;

use crate::{Kafka, Topic};

const TIMEOUT: Duration = Duration::from_secs(300);

/// It belongs to the other workspace, so Cargo does not build it for these tests unasked.
static BINARY: LazyLock<PathBuf> = LazyLock::new(|| {
    let manifest = concat!(env!("CARGO_MANIFEST_DIR"), "/../crates/cli/Cargo.toml");
    escargot::CargoBuild::new().manifest_path(manifest).bin("franker").run().unwrap().path().into()
});

fn at(line: &str, bootstrap_servers: &str) -> Command {
    let mut command = Command::new(&*BINARY);
    command.args(line.split(' ')).args(["-b", bootstrap_servers]);
    command
}

/// `franker` with the words of `line`, aimed at a topic.
pub fn command(line: &str, bootstrap_servers: &str, topic: &str) -> Command {
    at(&format!("{line} -t {topic}"), bootstrap_servers)
}

/// The same, for a test that waits for its end.
pub fn franker(topic: &Topic, line: &str) -> assert_cmd::Command {
    franker_alone(&format!("{line} -t {}", topic.name), &topic.kafka)
}

/// The same with no topic.
pub fn franker_alone(line: &str, kafka: &Kafka) -> assert_cmd::Command {
    let mut command = assert_cmd::Command::from(at(line, &kafka.bootstrap_servers));
    command.timeout(TIMEOUT);
    command
}
