//! `franker produce`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};

use crate::args::Delimiter;
use crate::input::{Fields, Files, Lines};
use crate::load::LoadArgs;

const EXAMPLES: &str = r"Examples:
  echo hello | franker produce -b embedded -t greetings
  franker produce -b localhost:9092 -t logs -z zstd -H host=web-1 app.log app.log.1
  tail -F app.log | franker produce -F producer.properties -t logs
  printf 'user-7:paid\nuser-8:\n' | franker produce -b localhost:9092 -t orders -K : -Z
  find . -print0 | franker produce -b localhost:9092 -t paths -D '\x00'

The exit status is 0 only if every record was acknowledged.";

/// Send a record for each line of files or standard input
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Produce {
    /// Read in order; `-` is standard input. Empty lines are skipped
    #[arg(value_name = "FILE", default_value = "-")]
    files: Vec<PathBuf>,

    /// What ends a line; may hold \n, \r, \t and \xNN. By default LF or CRLF, and a byte order mark
    /// is dropped. With -D every other byte is kept
    #[arg(short = 'D', long, allow_hyphen_values = true)]
    #[arg(value_parser = Delimiter::non_empty_parser())]
    delimiter: Option<Delimiter>,

    /// Split each line into key and value at the first of these
    #[arg(short = 'K', long, value_name = "DELIMITER", allow_hyphen_values = true)]
    #[arg(value_parser = Delimiter::non_empty_parser())]
    key_delimiter: Option<Delimiter>,

    /// With -K, send an empty key or value as null
    #[arg(short = 'Z', long)]
    null: bool,

    #[command(flatten)]
    load: LoadArgs,
}

impl Produce {
    pub fn run(self) -> Result<ExitCode> {
        let load = self.load.resolve()?;
        let limit = load.config().get("max.request.size").and_then(|size| size.parse().ok());
        let limit = limit.context("max.request.size is not set")?;
        let fields = Fields::new(self.key_delimiter, self.null);
        let lines = Lines::new(self.delimiter, limit, fields.delimiter_len());
        load.run(Files::check(self.files, lines, fields)?)
    }
}
