//! Standard output: records, as they are or as JSON.

mod json;
mod plain;
mod terminal;

use std::io::{self, ErrorKind, Write};

use anyhow::{Context, Result};
use franker::reader::BorrowedRecord;
pub use json::Json;
pub use plain::Plain;
pub use terminal::{escape_controls, excerpt, json_line};

use crate::args::Delimiter;

/// What a pipe holds.
const WRITE_LEN: usize = 64 << 10;

pub enum Format {
    Plain(Plain),
    Json(Json),
}

/// Buffers records, and writes only whole ones.
pub struct Printer {
    format: Format,
    delimiter: Delimiter,
    buffer: Vec<u8>,
    is_open: bool,
}

impl Printer {
    pub fn new(format: Format, delimiter: Delimiter) -> Self {
        Self { format, delimiter, buffer: Vec::new(), is_open: true }
    }

    #[inline]
    pub fn print(&mut self, record: &BorrowedRecord<'_>) -> Result<()> {
        match &self.format {
            Format::Plain(plain) => plain.write(record, &mut self.buffer),
            Format::Json(json) => json.write(record, &mut self.buffer),
        }
        self.buffer.extend_from_slice(&self.delimiter.0);
        if self.buffer.len() < WRITE_LEN { Ok(()) } else { self.flush() }
    }

    pub fn flush(&mut self) -> Result<()> {
        self.is_open = self.is_open && print(&self.buffer)?;
        self.buffer.clear();
        Ok(())
    }

    /// Whether anybody still reads.
    pub fn is_open(&self) -> bool {
        self.is_open
    }
}

/// Writes `bytes` at once. Returns false if the reader has gone, as `head` does, which is no error.
pub fn print(bytes: &[u8]) -> Result<bool> {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(bytes).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(false),
        result => result.map(|()| true).context("cannot write to standard output"),
    }
}

/// Prints lines for people, so control characters are escaped.
pub fn say(text: impl std::fmt::Display) -> Result<()> {
    let mut out = Vec::new();
    for line in text.to_string().split('\n') {
        escape_controls(line.as_bytes(), &mut out);
        out.push(b'\n');
    }
    print(&out).map(drop)
}

/// Waits until standard output is a pipe with no reader. On a quiet topic no write would tell.
pub async fn closed() {
    #[cfg(unix)]
    {
        let (tell, hear) = tokio::sync::oneshot::channel();
        std::thread::spawn(|| tell.send(wait_for_hang_up()));
        if hear.await == Ok(true) {
            return;
        }
    }
    std::future::pending().await
}

#[cfg(unix)]
fn wait_for_hang_up() -> bool {
    use rustix::event::{PollFd, PollFlags, poll};

    let stdout = io::stdout();
    // These two are reported without being asked for.
    let hung_up = PollFlags::ERR | PollFlags::HUP;
    let mut watched = [PollFd::new(&stdout, PollFlags::empty())];
    rustix::io::retry_on_intr(|| poll(&mut watched, None)).is_ok()
        && watched[0].revents().intersects(hung_up)
}
