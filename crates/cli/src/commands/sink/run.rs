//! `franker sink run`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use franker_sink::run::{self, Options, Report, RunError, Stop};
use franker_sink::store::Store;
use franker_sink::{Error, Sink};
use franker_testdata::Schema;
use franker_testdata::registry::Registry;

use super::ConnectorArgs;
use crate::args::{self, ClusterArgs, Usage};
use crate::console::{self, counted};
use crate::output;

const EXAMPLES: &str = "\
Examples:
  franker sink run -b localhost:9092 --connector s3.json --store lake
  franker sink run -b localhost:9092 --connector s3.json --store s3://lake --flush

It is no connector: it keeps no offsets, and reads each topic from its beginning. What the store
and the dead letter queue have already is not written again.
The exit status is 1 if a record would stop the sink's task.";

/// Stand in for the sink: read its topics to their end, and write the objects that it would
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Run {
    #[command(flatten)]
    connector: ConnectorArgs,

    /// A folder, or s3://BUCKET/PREFIX with the usual AWS_* variables
    #[arg(long, value_name = "DIR|URL")]
    store: String,

    /// Also write the records that the real sink would still hold
    #[arg(long)]
    flush: bool,

    /// The registry that has the schemas of Avro or Protobuf records. To log in, put USER:PASSWORD
    /// in FRANKER_REGISTRY_AUTH
    #[arg(long, value_name = "URL")]
    registry: Option<String>,

    /// Trust the certificates of this PEM file, and not the system's
    #[arg(long, value_name = "FILE", requires = "registry")]
    registry_ca: Option<PathBuf>,

    #[command(flatten)]
    cluster: ClusterArgs,
}

impl Run {
    #[tokio::main(worker_threads = 1)]
    pub async fn run(self) -> Result<ExitCode> {
        let (mut sink, cluster) = (self.connector.load()?, self.cluster.resolve()?);
        ensure!(
            !cluster.is_embedded,
            Usage("-b embedded starts empty: run `franker broker`, and give its address")
        );
        let registry = self.registry.map(|url| args::registry(&url, self.registry_ca.as_deref()));
        let registry = registry.transpose()?;
        let store = Store::create(&self.store)?;
        introduce(&sink);

        let schemas = |id| schema(registry.as_ref(), id);
        let options = Options { flush: self.flush, schemas: Some(&schemas), ..Options::default() };
        let report = match run::run(&mut sink, &cluster.config, &store, options).await {
            Err(RunError::Model(error)) => return Err(error.into()),
            result => result?,
        };
        for topic in &report.missing_topics {
            console::warning(format_args!("the cluster has no topic '{topic}'"));
        }
        output::print(summary(&report).as_bytes())?;
        report.stops.iter().for_each(tell_stop);
        Ok(if report.stops.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }
}

fn introduce(sink: &Sink) {
    sink.assumptions().iter().for_each(|it| console::note(format_args!("assuming that {it}")));
    if run::writes_json_instead(sink) {
        console::warning(
            "the stand-in writes no Avro or Parquet: such objects are JSON, named .json, in the same directories",
        );
    }
}

fn schema(registry: Option<&Registry>, id: u32) -> Result<Schema, Error> {
    let missing = || Error::Input(format!("the schema with the id {id} needs --registry"));
    let registry = registry.ok_or_else(missing)?;
    // The first message stands for its file, in which each record names its own.
    let found = registry.by_id(id).and_then(|it| Ok(it.schema_for(&[0])?.0));
    found.map_err(|cause| Error::Input(format!("schema {id}: {cause}")))
}

fn summary(report: &Report) -> String {
    let stored = format!("stored in {}", counted(report.objects, "new object"));
    let mut text =
        format!("Read {} from {}\n", counted(report.read, "record"), report.topics.join(", "));
    let lines = [
        (report.stored, &*stored),
        (report.stored_earlier, "already in the store"),
        (report.held, "held, as the real sink would; --flush writes them"),
        (report.dead_letters, "sent to the dead letter queue"),
        (report.dead_letters_earlier, "already in the dead letter queue"),
        (report.skipped, "skipped"),
        (report.stops.len() as u64, "stopped the task"),
        (report.unreached, "not reached, behind a stop"),
    ];
    let width = report.read.to_string().len() + 2;
    for (count, what) in lines.into_iter().filter(|&(count, what)| count > 0 || what == stored) {
        text += &format!("{count:>width$} {what}\n");
    }
    text
}

fn tell_stop(Stop { topic, partition, offset, failure }: &Stop) {
    let (stage, exception) = (failure.stage.name(), &failure.exception);
    console::error(format_args!(
        "the task stops at topic '{topic}', partition {partition}, offset {offset}, with {} in {stage}: {}",
        exception.class, exception.cause
    ));
}
