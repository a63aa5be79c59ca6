//! `franker sink verify`.

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Result, ensure};
use franker_sink::store::Store;
use franker_sink::verify::{self, Options, Verdict, VerifyError};

use super::verdict;
use crate::args::{ClusterArgs, Usage};
use crate::{console, output};

const NO_VERDICT: u8 = 2;
const INCOMPLETE: u8 = 3;

const EXAMPLES: &str = "\
Examples:
  franker gen -b localhost:9092 -t events -n 100000 \\
      --connector s3.json --manifest run.manifest --close
  franker sink verify --manifest run.manifest --store s3://lake -b localhost:9092 --timeout 5m

The exit status is 0 if all is well, 1 for a fault, 2 if something cannot be read, and 3 if there is
no fault but a part of the run could not be checked.";

/// Check that the sink filed each record of a run once, and in the right place
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Verify {
    /// What gen, produce or sink cases wrote with --manifest
    #[arg(long, value_name = "FILE")]
    manifest: PathBuf,

    /// A folder, or s3://BUCKET[/PREFIX] with the usual AWS_* variables. It is only read
    #[arg(long, value_name = "DIR|s3://…")]
    store: String,

    /// Wait so long for records that are not there yet: 90, 90s or 5m
    #[arg(long, value_name = "TIME", default_value = "0", value_parser = crate::args::parse_duration)]
    timeout: Duration,

    /// Pass although the sink still holds records that nothing has made it upload
    #[arg(long)]
    allow_held: bool,

    /// Print one JSON object
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    cluster: ClusterArgs,
}

impl Verify {
    #[tokio::main(flavor = "current_thread")]
    pub async fn run(self) -> Result<ExitCode> {
        let cluster = self.cluster.is_given().then(|| self.cluster.resolve()).transpose()?;
        ensure!(
            !cluster.as_ref().is_some_and(|cluster| cluster.is_embedded),
            Usage("-b embedded starts empty, so it has no dead letters")
        );
        let cluster = cluster.map(|cluster| cluster.config);
        let options = Options { cluster, timeout: self.timeout, allow_held: self.allow_held };
        let verified =
            async { verify::verify(&self.manifest, &Store::open(&self.store)?, &options).await };
        let report = match verified.await {
            Ok(report) => report,
            Err::<_, VerifyError>(error) => {
                console::error(error);
                return Ok(NO_VERDICT.into());
            }
        };
        output::print(&match self.json {
            true => output::json_line(&serde_json::to_value(&report)?),
            false => verdict::to_text(&report),
        })?;
        Ok(match report.verdict {
            Verdict::Passed => ExitCode::SUCCESS,
            Verdict::Failed => ExitCode::FAILURE,
            Verdict::Incomplete => INCOMPLETE.into(),
        })
    }
}
