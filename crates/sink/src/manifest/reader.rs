//! Reads a manifest, a block at a time.

use std::fmt::Display;
use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use encoding_rs_io::{DecodeReaderBytes, DecodeReaderBytesBuilder};
use serde::Deserialize;

use super::format::VERSION;
use super::{Block, End, Header};
use crate::Error;

const MAX_LINE_LEN: u64 = 64 << 20;
/// A longer line is a block, and is not parsed twice.
const MAX_END_LEN: usize = 1 << 10;

/// Reads a manifest.
pub struct Reader {
    lines: Lines,
    header: Header,
    records: u64,
    end: Option<End>,
}

struct Lines {
    path: PathBuf,
    input: BufReader<DecodeReaderBytes<File, Vec<u8>>>,
    line: Vec<u8>,
    number: u64,
}

#[derive(Deserialize)]
struct Version {
    franker_manifest: u64,
}

impl Reader {
    /// Reads the first line. Refuses a version that a later release wrote.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        let file = File::open(path).map_err(|error| unreadable(path, error))?;
        let mut decoding = DecodeReaderBytesBuilder::new();
        let input = decoding.utf8_passthru(true).strip_bom(true).build(file);
        let input = BufReader::with_capacity(1 << 16, input);
        let mut lines = Lines { path: path.to_owned(), input, line: Vec::new(), number: 0 };
        if !lines.advance()? {
            return Err(unreadable(path, "it is empty, so its run never sent a record"));
        }
        let header = match lines.parse() {
            Ok(Version { franker_manifest: VERSION }) => lines.parse()?,
            Ok(Version { franker_manifest: other }) => {
                let cause = format_args!("it has version {other}, which needs a later franker");
                return Err(unreadable(path, cause));
            }
            Err(error) if memchr::memmem::find(&lines.line, b"franker_manifest").is_some() => {
                return Err(error);
            }
            Err(_) => return Err(lines.bad("this is not the first line of a manifest")),
        };
        Ok(Self { lines, header, records: 0, end: None })
    }

    /// What the first line says.
    pub fn header(&self) -> &Header {
        &self.header
    }

    /// The next records. A last line that a killed run left unfinished is passed over.
    pub fn next_block(&mut self) -> Result<Option<Block<'_>>, Error> {
        if !self.lines.advance()? {
            return Ok(None);
        }
        if self.lines.line.len() < MAX_END_LEN
            && let Ok(end) = self.lines.parse()
        {
            return self.close(end).map(|()| None);
        }
        let block: Block = match serde_json::from_slice(&self.lines.line) {
            Err(error) if error.is_eof() && !self.lines.line.ends_with(b"\n") => return Ok(None),
            result => result.map_err(|error| self.lines.malformed(error))?,
        };
        block.check().map_err(|cause| self.lines.bad(cause))?;
        self.records += block.offsets.len() as u64;
        Ok(Some(block))
    }

    /// After the last block: how the run ended, unless it was killed or still goes on.
    pub fn end(&self) -> Option<End> {
        self.end
    }

    fn close(&mut self, end: End) -> Result<(), Error> {
        if end.records != self.records {
            let (listed, found) = (end.records, self.records);
            let cause = format_args!("the run had {listed} records, but the lines have {found}");
            return Err(self.lines.bad(cause));
        }
        if self.lines.advance()? {
            return Err(self.lines.bad("it follows the end; a manifest is of one run"));
        }
        self.end = Some(end);
        Ok(())
    }
}

impl Lines {
    /// Goes to the next line that is not blank, if there is one.
    fn advance(&mut self) -> Result<bool, Error> {
        loop {
            self.line.clear();
            self.number += 1;
            let read = (&mut self.input).take(MAX_LINE_LEN).read_until(b'\n', &mut self.line);
            match read.map_err(|error| unreadable(&self.path, error))? as u64 {
                0 => return Ok(false),
                MAX_LINE_LEN => return Err(self.bad("it is longer than 64 MiB")),
                _ if self.line.trim_ascii().is_empty() => {}
                _ => return Ok(true),
            }
        }
    }

    fn parse<'a, T: Deserialize<'a>>(&'a self) -> Result<T, Error> {
        serde_json::from_slice(&self.line).map_err(|error| self.malformed(error))
    }

    fn malformed(&self, error: serde_json::Error) -> Error {
        self.bad(format_args!("{:.300}", franker_testdata::json::explain(error).to_string()))
    }

    fn bad(&self, cause: impl Display) -> Error {
        unreadable(&self.path, format_args!("line {}: {cause}", self.number))
    }
}

fn unreadable(path: &Path, cause: impl Display) -> Error {
    Error::Input(format!("cannot read the manifest {}: {cause}", path.display()))
}
