//! `franker gen`.

use std::process::ExitCode;

use anyhow::Result;

use crate::events::Events;
use crate::load::LoadArgs;

const EXAMPLES: &str = "\
Examples:
  franker gen -b embedded -t events -n 1000000
  franker gen -b localhost:9092 -t events -n 50000 --create-topic 12 -z lz4 -H source=test

The exit status is 0 only if every record was acknowledged.";

/// Send generated JSON events, each with a key and a `createdate` header
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Gen {
    /// How many events to send
    #[arg(short = 'n', long)]
    count: u64,

    #[command(flatten)]
    load: LoadArgs,
}

impl Gen {
    pub fn run(self) -> Result<ExitCode> {
        self.load.resolve()?.run(Events::new(self.count))
    }
}
