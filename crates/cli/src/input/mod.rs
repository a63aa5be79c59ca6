//! Files and standard input, as a source of records.

mod cells;
mod csv;
mod dump;
mod fields;
mod intake;
mod lines;
mod values;

use std::fs::{self, File};
use std::io::{self, IsTerminal, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
pub use csv::Csv;
pub use dump::Dump;
use encoding_rs_io::DecodeReaderBytesBuilder;
pub use fields::Fields;
pub use intake::{Format, Intake, Rejects, Taken};
pub use lines::Lines;
pub use values::{Clock, Values};

use crate::args::without_secret;
use crate::load::{Outlet, Outlook, Source};

/// A record for each line of each input, in order.
pub struct Files<F> {
    inputs: Inputs,
    lines: Lines,
    /// `None` leaves every byte as it is.
    decoding: Option<DecodeReaderBytesBuilder>,
    intake: Intake<F>,
}

pub struct Inputs(Vec<Input>);

struct Input {
    /// `None` for standard input.
    path: Option<PathBuf>,
    /// 0 if it is not known.
    len: u64,
}

impl Inputs {
    /// Fails unless every file can be opened. `paths` is not empty, and `-` is standard input.
    pub fn check(paths: Vec<PathBuf>) -> Result<Self> {
        let check = |path: PathBuf| {
            if path.as_os_str() == "-" {
                return Ok(Input { path: None, len: 0 });
            }
            let problem = || format!("cannot read {}", without_secret(&path.to_string_lossy()));
            let len = checked_len(&path).with_context(problem)?;
            Ok(Input { path: Some(path), len })
        };
        paths.into_iter().map(check).collect::<Result<_>>().map(Self)
    }
}

impl<F: Format> Files<F> {
    pub fn new(
        inputs: Inputs,
        lines: Lines,
        decoding: Option<DecodeReaderBytesBuilder>,
        intake: Intake<F>,
    ) -> Self {
        Self { inputs, lines, decoding, intake }
    }

    fn send_file(&mut self, index: usize, outlet: &mut Outlet<'_>) -> Result<()> {
        let input = &self.inputs.0[index];
        self.lines.restart();
        self.intake.start_file(input.name());
        let mut reader = outlet.wait_for_input(self.position(), || input.open())?;
        if let Some(decoding) = &self.decoding {
            reader = Box::new(decoding.build(reader));
        }
        loop {
            let position = self.position();
            if outlet.wait_for_input(position, || self.lines.fill(&mut reader))? == 0 {
                break;
            }
            self.lines.drain(|line, number| self.intake.take(line, number, outlet))?;
        }
        outlet.confirm_end_of_input(self.position());
        self.lines.finish(|line, number| self.intake.take(line, number, outlet))?;
        self.intake.end_file(self.lines.number())
    }
}

impl<F: Format> Source for Files<F> {
    fn outlook(&self) -> Outlook {
        let reads_stdin = self.inputs.0.iter().any(|input| input.path.is_none());
        Outlook {
            records: None,
            bytes: self.inputs.0.iter().map(|input| input.len).sum(),
            is_typed: reads_stdin && io::stdin().is_terminal(),
        }
    }

    fn feed(&mut self, outlet: &mut Outlet<'_>) -> Result<()> {
        let result = (0..self.inputs.0.len()).try_for_each(|index| self.send_file(index, outlet));
        self.intake.summarize();
        result
    }

    fn position(&self) -> String {
        self.intake.position(self.lines.number())
    }
}

impl Input {
    fn name(&self) -> String {
        self.path.as_ref().map_or("standard input".into(), |path| path.display().to_string())
    }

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
