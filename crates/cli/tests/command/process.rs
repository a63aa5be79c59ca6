//! A child process whose output can be waited for.

use std::io::{Read, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::thread;
use std::time::Duration;

/// Turns a test that would hang into one that fails.
const WAIT_LIMIT: Duration = Duration::from_secs(60);

/// Killed when it is dropped.
pub struct Running {
    child: Child,
    pub stdout: Stream,
    pub stderr: Stream,
}

impl Running {
    pub fn start(command: &mut Command) -> Self {
        Self::start_with(command, Stdio::piped(), Stdio::piped())
    }

    pub fn start_with(
        command: &mut Command,
        stdout: impl Into<Stdio>,
        stderr: impl Into<Stdio>,
    ) -> Self {
        let child = command.stdin(Stdio::piped()).stdout(stdout).stderr(stderr).spawn();
        // The command must not keep the child's ends open.
        command.stdout(Stdio::null()).stderr(Stdio::null());
        let mut child = child.unwrap();
        let (stdout, stderr) = (Stream::new(child.stdout.take()), Stream::new(child.stderr.take()));
        Self { child, stdout, stderr }
    }

    /// The child is free to stop reading.
    pub fn write(&mut self, input: impl AsRef<[u8]>) {
        let _ = self.child.stdin.as_mut().unwrap().write_all(input.as_ref());
    }

    pub fn close_stdin(&mut self) {
        self.child.stdin = None;
    }

    #[cfg(unix)]
    pub fn signal(&self, signal: rustix::process::Signal) {
        let pid = rustix::process::Pid::from_child(&self.child);
        rustix::process::kill_process(pid, signal).unwrap();
    }

    /// Standard input stays open meanwhile.
    pub fn wait(mut self) -> Ended {
        let stderr = String::from_utf8(self.stderr.wait_for_end()).unwrap();
        let stdout = self.stdout.wait_for_end();
        let _stdin = self.child.stdin.take();
        Ended { status: self.child.wait().unwrap().code(), stdout, stderr }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

pub struct Stream {
    chunks: Receiver<Vec<u8>>,
    seen: Vec<u8>,
}

impl Stream {
    pub fn new(source: Option<impl Read + Send + 'static>) -> Self {
        let (sender, chunks) = channel();
        if let Some(mut source) = source {
            thread::spawn(move || {
                let mut buffer = [0; 1 << 16];
                while let Ok(len @ 1..) = source.read(&mut buffer) {
                    let _ = sender.send(buffer[..len].to_vec());
                }
            });
        }
        Self { chunks, seen: Vec::new() }
    }

    /// Returns all that has come so far.
    #[track_caller]
    pub fn wait_for(&mut self, text: &str) -> String {
        while !self.text().contains(text) {
            assert!(self.receive(), "it ended without {text:?}: {}", self.text());
        }
        self.text()
    }

    pub fn wait_for_end(&mut self) -> Vec<u8> {
        while self.receive() {}
        std::mem::take(&mut self.seen)
    }

    fn receive(&mut self) -> bool {
        let chunk = self.chunks.recv_timeout(WAIT_LIMIT);
        assert!(chunk != Err(RecvTimeoutError::Timeout), "it went silent after: {}", self.text());
        chunk.map(|chunk| self.seen.extend(chunk)).is_ok()
    }

    fn text(&self) -> String {
        String::from_utf8_lossy(&self.seen).into()
    }
}

pub struct Ended {
    pub status: Option<i32>,
    pub stdout: Vec<u8>,
    pub stderr: String,
}

impl Ended {
    /// Asserts the exit status, and that standard error has each of `phrases` exactly once.
    #[track_caller]
    pub fn expect(self, status: i32, phrases: &[&str]) -> Self {
        assert_eq!(self.status, Some(status), "{}", self.stderr);
        for phrase in phrases {
            assert_eq!(self.stderr.matches(phrase).count(), 1, "{phrase:?} in: {}", self.stderr);
        }
        self
    }

    pub fn text(&self) -> &str {
        str::from_utf8(&self.stdout).unwrap()
    }

    /// The number that stands before `words` on standard error.
    #[track_caller]
    pub fn count(&self, words: &str) -> usize {
        let (before, _) = self.stderr.rsplit_once(words).expect(&self.stderr);
        before.trim_end().rsplit(|char: char| !char.is_numeric()).next().unwrap().parse().unwrap()
    }
}
