//! The `franker` command.

use std::path::PathBuf;
use std::process::Command;
use std::sync::LazyLock;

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
