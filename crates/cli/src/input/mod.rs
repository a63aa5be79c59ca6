//! Files and standard input, as a source of records.

mod fields;
mod lines;

use std::fs::{self, File};
use std::io::{self, IsTerminal, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
pub use fields::Fields;
pub use lines::Lines;

use crate::args::without_secret;
use crate::console;
use crate::load::{Outlet, Outlook, Source};

/// A record for each line of each input, in order.
pub struct Files {
    inputs: Vec<Input>,
    /// The index of the input that is being read.
    current: usize,
    lines: Lines,
    fields: Fields,
}

struct Input {
    /// `None` for standard input.
    path: Option<PathBuf>,
    /// 0 if it is not known.
    len: u64,
}

impl Files {
    /// Fails unless every file can be opened. `paths` is not empty, and `-` is standard input.
    pub fn check(paths: Vec<PathBuf>, lines: Lines, fields: Fields) -> Result<Self> {
        let check = |path: PathBuf| {
            if path.as_os_str() == "-" {
                return Ok(Input { path: None, len: 0 });
            }
            let problem = || format!("cannot read {}", without_secret(&path.to_string_lossy()));
            let len = checked_len(&path).with_context(problem)?;
            Ok(Input { path: Some(path), len })
        };
        let inputs = paths.into_iter().map(check).collect::<Result<_>>()?;
        Ok(Self { inputs, current: 0, lines, fields })
    }

    fn send_current(&mut self, outlet: &mut Outlet<'_>) -> Result<()> {
        let input = &self.inputs[self.current];
        let mut reader = outlet.wait_for_input(self.position(), || input.open())?;
        loop {
            let position = self.position();
            if outlet.wait_for_input(position, || self.lines.fill(&mut reader))? == 0 {
                break;
            }
            self.lines.drain(|line| self.fields.send(line, outlet))?;
        }
        outlet.confirm_end_of_input(self.position());
        if self.lines.has_only_cr_endings() {
            let advice = r"has CR but no LF, so it is one record; -D '\r' would split it";
            console::warning(format_args!("{} {advice}", self.position()));
        }
        self.lines.finish(|line| self.fields.send(line, outlet))
    }
}

impl Source for Files {
    fn outlook(&self) -> Outlook {
        let reads_stdin = self.inputs.iter().any(|input| input.path.is_none());
        Outlook {
            records: None,
            bytes: self.inputs.iter().map(|input| input.len).sum(),
            is_typed: reads_stdin && io::stdin().is_terminal(),
        }
    }

    fn feed(&mut self, outlet: &mut Outlet<'_>) -> Result<()> {
        for index in 0..self.inputs.len() {
            self.current = index;
            self.lines.restart();
            self.send_current(outlet)?;
        }
        Ok(())
    }

    fn position(&self) -> String {
        let line = self.lines.number();
        match &self.inputs[self.current].path {
            Some(path) => format!("line {line} of {}", path.display()),
            None => format!("line {line} of standard input"),
        }
    }
}

impl Input {
    fn open(&self) -> io::Result<Box<dyn Read>> {
        Ok(match &self.path {
            Some(path) => Box::new(File::open(path)?),
            None => Box::new(io::stdin()),
        })
    }
}

/// Leaves nothing open, since there may be more files than descriptors.
fn checked_len(path: &Path) -> Result<u64> {
    let metadata = fs::metadata(path)?;
    ensure!(!metadata.is_dir(), "it is a directory");
    // Opening a named pipe would wait for its writer, and closing it would end that writer.
    if metadata.is_file() {
        File::open(path)?;
    }
    Ok(metadata.len())
}
