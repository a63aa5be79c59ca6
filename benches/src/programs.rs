//! Builds each program that races, once.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use escargot::CargoBuild;

pub static FRANKER: LazyLock<PathBuf> =
    LazyLock::new(|| cargo("../crates/cli/Cargo.toml", "franker"));
pub static OURS: LazyLock<PathBuf> = LazyLock::new(|| cargo("Cargo.toml", "ours"));
pub static RUST_PEERS: LazyLock<PathBuf> = LazyLock::new(|| cargo("Cargo.toml", "rust-peers"));

pub static FRANZ_GO: LazyLock<PathBuf> = LazyLock::new(|| {
    let program = here("target/franz-go");
    run(Command::new("go").args(["build", "-o"]).arg(&program).current_dir(here("peers/franz-go")));
    program
});

pub static JAVA_CLASS_PATH: LazyLock<String> = LazyLock::new(|| {
    let (jars, classes) =
        (proto_tests::class_path(proto_tests::DEFAULT_VERSION), here("target/java"));
    let mut javac = Command::new("javac");
    javac.args(["-proc:none", "-cp", &jars, "-d"]).arg(&classes);
    run(javac.arg(here("peers/java/Racer.java")));
    format!("{}:{jars}", classes.display())
});

fn here(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

fn cargo(manifest: &str, name: &str) -> PathBuf {
    let build = CargoBuild::new().manifest_path(here(manifest)).bin(name).release();
    // What `cargo run` told this process about itself would make build scripts run again.
    let inherited = std::env::vars()
        .map(|(key, _)| key)
        .filter(|key| key.starts_with("CARGO_PKG_") || key.starts_with("CARGO_MANIFEST_"));
    let build = inherited.fold(build, CargoBuild::env_remove);
    eprintln!("building {name}");
    build.run().unwrap_or_else(|error| panic!("cannot build {name}: {error}")).path().into()
}

fn run(command: &mut Command) {
    let status = command.status().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    assert!(status.success(), "{command:?} failed");
}
