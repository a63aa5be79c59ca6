//! Fetches Kafka's jars and compiles our Java, once, into `target/java`.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Mutex;

/// The version of the checking client, and of the brokers unless `KAFKA_VERSION` names another.
pub const DEFAULT_VERSION: &str = "4.4.0";

/// A path inside `proto-tests`.
pub fn in_project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// Our classes, and the jars of this version of Kafka.
pub fn class_path(version: &str) -> String {
    format!("{}:{}/*", classes().display(), jars(version).display())
}

fn jars(version: &str) -> PathBuf {
    let pom = [in_project("pom.xml")];
    cached(&format!("kafka-{version}"), &pom, |out| {
        let mut mvn = Command::new("mvn");
        mvn.args(["--batch-mode", "--quiet", "dependency:copy-dependencies", "--file"]).args(&pom);
        mvn.arg(format!("-Dkafka.version={version}"));
        mvn.arg(format!("-DoutputDirectory={}", out.display()));
        mvn
    })
}

pub fn classes() -> PathBuf {
    let jars = jars(DEFAULT_VERSION);
    let entries = fs::read_dir(in_project("java")).unwrap().map(|entry| entry.unwrap().path());
    let entries = entries.chain([in_project("../connect/HeaderTimestampExtractor.java")]);
    let sources: Vec<_> =
        entries.filter(|path| path.extension() == Some("java".as_ref())).collect();
    cached("classes", &sources, |out| {
        let mut javac = Command::new("javac");
        javac.args(["-Xlint:all", "-Werror", "-proc:none", "--release", "17"]);
        javac.arg("-cp").arg(jars.join("*")).arg("-d").arg(out).args(&sources);
        javac
    })
}

/// The directory that `command` fills from `inputs`. It appears whole or not at all.
pub fn cached(name: &str, inputs: &[PathBuf], command: impl FnOnce(&Path) -> Command) -> PathBuf {
    static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
    // A poisoned lock is held all the same, and each test then fails with the real cause.
    let _held = ONE_AT_A_TIME.lock();

    let mut hasher = DefaultHasher::new();
    inputs.iter().for_each(|input| fs::read(input).unwrap().hash(&mut hasher));
    let cache = in_project("target/java");
    let finished = cache.join(format!("{name}-{:016x}", hasher.finish()));
    if !finished.exists() {
        fs::create_dir_all(&cache).unwrap();
        let partial = tempfile::tempdir_in(&cache).unwrap();
        run(command(partial.path()));
        if let Err(error) = fs::rename(&partial, &finished) {
            // Another test process may have got there first.
            assert!(finished.exists(), "cannot create {}: {error}", finished.display());
        }
    }
    finished
}

fn run(mut command: Command) {
    let output =
        command.output().unwrap_or_else(|error| cannot_start(command.get_program(), &error));
    let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success(), "{command:?} failed:\n{text}");
}

pub fn cannot_start(program: impl AsRef<Path>, error: &std::io::Error) -> ! {
    let program = program.as_ref().display();
    panic!("cannot run {program}: {error}. These tests need a JDK (17 or later), Maven and kcat.")
}
