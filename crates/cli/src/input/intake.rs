//! Hands lines to a format, and decides what a bad one leads to.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use franker::ErrorKind;

use crate::console::{self, counted};
use crate::load::{FlagError, Outlet};

/// Turns lines into records.
pub trait Format: Send + 'static {
    /// Makes ready for another file.
    fn restart(&mut self) {}

    /// Whether the next line is needed to read those that follow it.
    fn is_in_header(&self) -> bool {
        false
    }

    fn take(&mut self, line: &[u8], outlet: &mut Outlet<'_>) -> Result<Taken>;
}

pub enum Taken {
    Whole,
    /// The record goes on in the next line.
    Part,
}

pub struct Intake<F> {
    format: F,
    /// Lines of the first file before this are skipped.
    start_line: u64,
    rejects: Option<Rejects>,
    /// A transaction that stops loads nothing, so it starts again from the top.
    can_resume: bool,
    max_len: usize,
    /// Whether U+FFFD can only have come from bytes that the encoding lacks.
    pub refuses_replacements: bool,
    name: String,
    /// The earlier lines of a record that has several, and how many they are.
    held: (Vec<u8>, u64),
}

/// Bad lines as they were, under their header, so that they can be mended and sent.
pub struct Rejects {
    path: PathBuf,
    file: File,
    /// What ends each line, as in the input.
    ending: Vec<u8>,
    count: u64,
    /// Written before the first bad line, unless the last file had the same.
    header: Vec<u8>,
    written_header: Vec<u8>,
}

impl<F: Format> Intake<F> {
    pub fn new(
        format: F,
        start_line: u64,
        rejects: Option<Rejects>,
        can_resume: bool,
        max_len: usize,
    ) -> Self {
        Self {
            format,
            start_line,
            rejects,
            can_resume,
            max_len,
            refuses_replacements: false,
            name: String::new(),
            held: (Vec::new(), 0),
        }
    }

    pub(super) fn start_file(&mut self, name: String) {
        self.name = name;
        self.format.restart();
        self.rejects.iter_mut().for_each(|rejects| rejects.header.clear());
    }

    /// Names the start of the record that line `number` belongs to.
    pub(super) fn position(&self, number: u64) -> String {
        format!("line {} of {}", number - self.held.1, self.name)
    }

    #[inline]
    pub(super) fn take(&mut self, line: &[u8], number: u64, outlet: &mut Outlet<'_>) -> Result<()> {
        let is_in_header = self.format.is_in_header();
        if number < self.start_line && !is_in_header {
            return Ok(());
        }
        // Not for the rejects, which would not have those bytes either.
        ensure!(
            !self.refuses_replacements
                || memchr::memmem::find(line, "\u{fffd}".as_bytes()).is_none(),
            "it has bytes that --encoding cannot decode"
        );
        if let (true, Some(rejects)) = (is_in_header, &mut self.rejects) {
            rejects.header.extend([line, &rejects.ending].concat());
        }
        match self.format.take(line, outlet) {
            Ok(Taken::Whole) => {}
            Ok(Taken::Part) => return self.hold(line),
            Err(error) if is_in_header => return Err(error),
            Err(error) => self.refuse(line, number, error)?,
        }
        self.held.0.clear();
        self.held.1 = 0;
        Ok(())
    }

    fn hold(&mut self, line: &[u8]) -> Result<()> {
        ensure!(
            self.held.0.len() + line.len() < self.max_len,
            "a quote is not closed within max.request.size"
        );
        self.held.0.extend_from_slice(line);
        self.held.0.push(b'\n');
        self.held.1 += 1;
        Ok(())
    }

    /// `number` is that of the line after the last.
    pub(super) fn end_file(&mut self, number: u64) -> Result<()> {
        if self.held.1 > 0 {
            self.held.0.pop();
            self.refuse(b"", number, anyhow!("a quote is never closed"))?;
        }
        (self.held, self.start_line) = ((Vec::new(), 0), 0);
        Ok(())
    }

    #[cold]
    fn refuse(&mut self, line: &[u8], number: u64, error: anyhow::Error) -> Result<()> {
        let kind = error.downcast_ref().map(franker::Error::kind);
        if error.is::<FlagError>()
            || !matches!(kind, None | Some(ErrorKind::InvalidRecord | ErrorKind::RecordTooLarge))
        {
            return Err(error);
        }
        let (position, first) = (self.position(number), number - self.held.1);
        // At the end of a file there is no further line.
        let count = self.held.1 + u64::from(!line.is_empty());
        match &mut self.rejects {
            Some(rejects) => rejects.add(&[&self.held.0, line].concat(), count)?,
            None if self.can_resume => {
                return Err(anyhow!(
                    "{error:#}. Resume from this file with --start-line {first}; --rejects FILE sets bad lines aside"
                ));
            }
            None => return Err(error),
        }
        console::note(format_args!("rejected {position}: {error:#}"));
        Ok(())
    }

    pub(super) fn summarize(&self) {
        if let Some(Rejects { path, count: count @ 1.., .. }) = &self.rejects {
            console::warning(format_args!(
                "{} set aside in {}",
                counted(*count, "bad line"),
                path.display()
            ));
        }
    }
}

impl Rejects {
    /// Refuses a file with content, which may be the input, or the only copy of earlier bad lines.
    pub fn create(path: &Path, ending: Vec<u8>) -> Result<Self> {
        let file = File::options().append(true).create(true).open(path);
        let file = file.with_context(|| format!("cannot write {}", path.display()))?;
        ensure!(
            file.metadata()?.len() == 0,
            "{} is not empty: give --rejects a new file",
            path.display()
        );
        Ok(Self {
            path: path.into(),
            file,
            ending,
            count: 0,
            header: Vec::new(),
            written_header: Vec::new(),
        })
    }

    fn add(&mut self, lines: &[u8], count: u64) -> Result<()> {
        let header: &[u8] = if self.header == self.written_header { b"" } else { &self.header };
        let written = self.file.write_all(&[header, lines, &self.ending].concat());
        written.with_context(|| {
            format!("the line is bad, and cannot be written to {}", self.path.display())
        })?;
        self.written_header.clone_from(&self.header);
        self.count += count;
        Ok(())
    }
}
