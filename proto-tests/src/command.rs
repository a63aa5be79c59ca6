//! The `franker` command.

use std::path::PathBuf;
use std::process::Command;
use std::sync::LazyLock;
use std::time::Duration;

use crate::Topic;

const TIMEOUT: Duration = Duration::from_secs(300);

/// It belongs to the other workspace, so Cargo does not build it for these tests unasked.
static BINARY: LazyLock<PathBuf> = LazyLock::new(|| {
    let manifest = concat!(env!("CARGO_MANIFEST_DIR"), "/../crates/cli/Cargo.toml");
    escargot::CargoBuild::new().manifest_path(manifest).bin("franker").run().unwrap().path().into()
});

/// `franker` with the words of `line`, aimed at a topic.
pub fn command(line: &str, bootstrap_servers: &str, topic: &str) -> Command {
    let mut command = Command::new(&*BINARY);
    command.args(line.split(' ')).args(["-b", bootstrap_servers, "-t", topic]);
    command
}

/// The same, for a test that waits for its end.
pub fn franker(topic: &Topic, line: &str) -> assert_cmd::Command {
    let command = command(line, &topic.kafka.bootstrap_servers, &topic.name);
    let mut command = assert_cmd::Command::from(command);
    command.timeout(TIMEOUT);
    command
}
