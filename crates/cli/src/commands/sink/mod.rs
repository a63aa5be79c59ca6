//! `franker sink`: the model of Confluent's S3 sink.

mod answer;
mod cases;
mod explain;
mod run;
pub(super) mod verdict;
mod verify;

use std::path::PathBuf;
use std::process::ExitCode;

use franker_sink::{Settings, Worker, Zone};

/// Predict, test and verify what Confluent's S3 sink does with records
#[derive(clap::Subcommand)]
pub enum Sink {
    Explain(explain::Explain),
    Cases(cases::Cases),
    Run(run::Run),
    Verify(verify::Verify),
}

impl Sink {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        match self {
            Self::Explain(command) => command.run(),
            Self::Cases(command) => command.run(),
            Self::Run(command) => command.run(),
            Self::Verify(command) => command.run(),
        }
    }
}

/// The flags that describe a connector and its worker.
#[derive(clap::Args)]
pub struct ConnectorArgs {
    /// The connector's settings: REST JSON, properties or Strimzi YAML
    #[arg(long, value_name = "FILE")]
    connector: PathBuf,

    /// The worker's settings, for the converters that the connector does not name
    #[arg(long, value_name = "FILE")]
    worker: Option<PathBuf>,

    /// The zone of the worker's JVM, such as Asia/Seoul [default: UTC]
    #[arg(long, value_name = "ZONE", allow_hyphen_values = true)]
    worker_tz: Option<Zone>,
}

impl ConnectorArgs {
    pub fn load(&self) -> Result<franker_sink::Sink, franker_sink::Error> {
        let connector = Settings::from_connector_file(&self.connector)?;
        let settings = self.worker.as_ref().map(Settings::from_worker_file).transpose()?;
        franker_sink::Sink::new(connector, Worker { settings, zone: self.worker_tz.clone() })
    }
}
