//! A JVM that cannot outlive the test process, and the directory for its files.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Write};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{self, Child, Command, Stdio};
use std::sync::Once;
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::{Duration, Instant};

use rustix::io::Errno;
use rustix::process::{Pid, Signal, kill_process, test_kill_process};

use crate::{eventually, jars};

const START_TIMEOUT: Duration = Duration::from_secs(120);
const FLAGS: &[&str] = &[
    "-Xmx512m",
    "-XX:+ExitOnOutOfMemoryError",
    // These three halve the time to start.
    "-XX:TieredStopAtLevel=1",
    "-XX:+UseSerialGC",
    "-XX:-UsePerfData",
    "-Dorg.slf4j.simpleLogger.showDateTime=true",
    "-Dorg.slf4j.simpleLogger.dateTimeFormat=HH:mm:ss.SSS",
    "-Dorg.slf4j.simpleLogger.log.org.apache.kafka.clients=warn",
    "-Dzookeeper.jmx.log4j.disable=true",
];

/// Killed when dropped. Otherwise `Launcher.java` halts it when this process closes its input.
pub struct Jvm {
    child: Child,
    log: PathBuf,
    /// What it prints, until it is ready.
    lines: Option<Receiver<String>>,
}

impl Jvm {
    /// Runs a main class and its arguments in `dir`, and appends its output to a log there.
    pub fn spawn(version: &str, dir: &Path, main: &[&str]) -> Self {
        Self::spawn_with(&jars::class_path(version), &[], dir, main)
    }

    /// The same for a program that is not Kafka.
    pub fn spawn_with(class_path: &str, flags: &[&str], dir: &Path, main: &[&str]) -> Self {
        let (output, output_writer) = io::pipe().unwrap();
        let mut java = Command::new("java");
        java.args(FLAGS).args(flags).arg(format!("-Djava.io.tmpdir={}", dir.display()));
        java.args(["-cp", class_path, "Launcher"]).args(main).current_dir(dir);
        java.stdin(Stdio::piped()).stdout(output_writer.try_clone().unwrap()).stderr(output_writer);
        // A paused JVM cannot see its input close, but the kernel wakes an orphaned process group.
        java.process_group(0);
        let child = java.spawn().unwrap_or_else(|error| jars::cannot_start("java", &error));

        let log = dir.join(format!("{}.log", main[0]));
        let mut file = File::options().create(true).append(true).open(&log).unwrap();
        let (sender, lines) = mpsc::channel();
        thread::spawn(move || {
            for line in BufReader::new(output).split(b'\n').map_while(Result::ok) {
                let line = String::from_utf8_lossy(&line) + "\n";
                // Whatever else fails, the pipe must be drained, or the JVM would block.
                let _ = file.write_all(line.as_bytes());
                let _ = sender.send(line.into_owned());
            }
        });
        Self { child, log, lines: Some(lines) }
    }

    /// The first line that holds `marker`, or else all that the JVM printed and where its log is.
    pub fn await_line(&mut self, marker: &str) -> Result<String, String> {
        let lines = self.lines.take().expect("a JVM is awaited once");
        let deadline = Instant::now() + START_TIMEOUT;
        let mut printed = String::new();
        while let Ok(line) = lines.recv_timeout(deadline.saturating_duration_since(Instant::now()))
        {
            if line.contains(marker) {
                return Ok(line);
            }
            printed += &line;
        }
        Err(format!("{printed}\nthe JVM never printed '{marker}'; see {}", self.log.display()))
    }

    /// As [`Self::await_line`], for a JVM that gets one chance.
    pub fn expect_line(&mut self, marker: &str) -> String {
        self.await_line(marker).unwrap_or_else(|printed| panic!("{printed}"))
    }

    /// Waits for a tool to end, and requires that it succeeded.
    pub fn expect_success(mut self) {
        // `wait` would close its input, which halts it.
        let _input = self.child.stdin.take();
        let status = self.child.wait().unwrap();
        assert!(status.success(), "the JVM ended with {status}; see {}", self.log.display());
    }

    pub fn await_end(mut self) {
        eventually("the JVM to end", || self.child.try_wait().unwrap().is_some());
    }

    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }
}

impl Drop for Jvm {
    fn drop(&mut self) {
        // These fail only if it has ended already.
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// A new directory in `target/run/PID`. It stays for its logs until a later run removes it.
pub fn run_dir(name: &str) -> PathBuf {
    static PRUNED: Once = Once::new();
    let runs = jars::in_project("target/run");
    let ours = runs.join(process::id().to_string());
    fs::create_dir_all(&ours).unwrap();
    PRUNED.call_once(|| remove_ended_runs(&runs));
    tempfile::TempDir::with_prefix_in(format!("{name}-"), ours).unwrap().keep()
}

fn remove_ended_runs(runs: &Path) {
    for run in fs::read_dir(runs).unwrap().flatten() {
        let owner = run.file_name().to_str().and_then(|name| Pid::from_raw(name.parse().ok()?));
        if owner.is_some_and(|owner| test_kill_process(owner) == Err(Errno::SRCH)) {
            // Another test process may be removing it too.
            let _ = fs::remove_dir_all(run.path());
        }
    }
}
