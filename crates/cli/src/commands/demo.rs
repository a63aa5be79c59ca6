//! `franker demo`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use franker::broker::Broker;
use franker::{Config, Producer};
use franker_sink::manifest::{Ending, Sent, Writer};
use franker_sink::store::Store;
use franker_sink::verify::{self, Verdict};
use franker_sink::{Record, Settings, Sink, TestRecord, Worker, run};
use futures_util::TryStreamExt;

use super::sink::verdict;
use crate::output::say;

const WIDTH: usize = 92;
const TOPIC: &str = "oops";
const HEADER: &str = "createdate";
const TIMES: [&str; 3] = ["1999-12-31T23:59:59.999Z", "2000-01-01T00:00:00.000Z", "946688400000"];
const CONNECTOR: &str = "\
name=demo
connector.class=io.confluent.connect.s3.S3SinkConnector
topics=oops
flush.size=1
format.class=io.confluent.connect.s3.format.json.JsonFormat
key.converter=org.apache.kafka.connect.storage.StringConverter
value.converter=org.apache.kafka.connect.json.JsonConverter
value.converter.schemas.enable=false
partitioner.class=io.confluent.connect.storage.partitioner.HourlyPartitioner
locale=en
timezone=UTC
timestamp.extractor=franker.connect.HeaderTimestampExtractor
timestamp.header=createdate
";
const CONNECTOR_FILE: &str = "connector.properties";
const MANIFEST_FILE: &str = "oops.manifest";

/// Follow three records from a producer into a bucket, and catch a sink that misfiles them
#[derive(clap::Args)]
#[command(after_help = "It needs no Kafka and no S3: it uses the embedded broker and a folder.")]
pub struct Demo {
    /// Leave the connector's settings, the manifest and the objects in this new or empty folder
    #[arg(long, value_name = "DIR")]
    keep: Option<PathBuf>,
}

impl Demo {
    #[tokio::main(flavor = "current_thread")]
    pub async fn run(self) -> Result<ExitCode> {
        let Some(folder) = &self.keep else {
            show(tempfile::tempdir()?.path()).await?;
            say("With --keep DIR the files stay. For your own sink, see `franker sink --help`.")?;
            return Ok(ExitCode::SUCCESS);
        };
        let name = folder.display();
        let entries = fs::create_dir_all(folder).and_then(|()| folder.read_dir());
        let is_empty = entries.with_context(|| format!("cannot use {name}"))?.next().is_none();
        ensure!(is_empty, "{name} is not empty; give --keep a new folder");
        show(folder).await?;
        say(format_args!(
            "The files are in {name}. For your own sink, see `franker sink --help`."
        ))?;
        Ok(ExitCode::SUCCESS)
    }
}

async fn show(folder: &Path) -> Result<()> {
    let broker = Broker::builder().partitions(1).start()?;
    let config = broker.config();
    fs::write(folder.join(CONNECTOR_FILE), CONNECTOR)?;

    say(
        "Kafka Connect's S3 sink files each record under the hour of its createdate header, in UTC.\n",
    )?;
    say("1. Send three records to the topic oops, and note in a manifest where each belongs\n")?;
    produce(folder, &config).await?;

    say("2. Run a stand-in for the sink, as on a worker in UTC (franker sink run)\n")?;
    let store = stand_in(folder, &config, "UTC", "utc").await?;
    say("3. Compare its objects with the manifest (franker sink verify)\n")?;
    check(folder, &store, Verdict::Passed).await?;

    say("4. Run it with the same settings and records, as on a worker in Seoul\n")?;
    let store = stand_in(folder, &config, "Asia/Seoul", "seoul").await?;
    say("5. The sink reported no error. Compare again\n")?;
    check(folder, &store, Verdict::Failed).await
}

async fn produce(folder: &Path, config: &Config) -> Result<()> {
    let sink = sink(folder, "UTC")?;
    let mut manifest = Writer::create(folder.join(MANIFEST_FILE), &sink, "id")?;
    let (producer, mut lines) = (Producer::connect(config.clone()).await?, Vec::new());
    for (id, time) in (1..).zip(TIMES) {
        let value = format!(r#"{{"id":{id}}}"#);
        lines.push(format!("{value}  {HEADER}={time}"));
        let record = TestRecord {
            timestamp: jiff::Timestamp::now().as_millisecond(),
            value: Some(value.into()),
            headers: vec![(HEADER.to_owned(), time.into())],
            ..TestRecord::default()
        };
        let delivered = producer.send(record.to_send(TOPIC)).await?.await?;
        let offset = delivered.offset.context("the broker gave no offset")?;
        manifest.add(&Sent::new(Record { offset, ..record.as_record(TOPIC) }))?;
    }
    producer.close().await?;
    manifest.finish(Ending::Complete)?;
    indented(&lines.join("\n"))
}

async fn stand_in(folder: &Path, config: &Config, zone: &str, name: &str) -> Result<Store> {
    let store =
        Store::create(folder.join(name).to_str().context("the folder's name is not UTF-8")?)?;
    run::run(&mut sink(folder, zone)?, config, &store, run::Options::default()).await?;
    let mut keys: Vec<_> = store.list("").map_ok(|entry| entry.key).try_collect().await?;
    keys.sort();
    let mut text = String::new();
    for key in keys {
        text += &format!("{key}  {}", String::from_utf8_lossy(&store.get(&key).await?));
    }
    indented(&text)?;
    Ok(store)
}

async fn check(folder: &Path, store: &Store, expected: Verdict) -> Result<()> {
    let options = verify::Options::default();
    let mut report = verify::verify(folder.join(MANIFEST_FILE), store, &options).await?;
    // The listing has shown each record already.
    report.findings.clear();
    indented(&String::from_utf8_lossy(&verdict::to_text(&report)))?;
    ensure!(report.verdict == expected, "the demo expected the verdict {expected:?}");
    Ok(())
}

fn sink(folder: &Path, zone: &str) -> Result<Sink> {
    let settings = Settings::from_connector_file(folder.join(CONNECTOR_FILE))?;
    Ok(Sink::new(settings, Worker { zone: Some(zone.parse()?), settings: None })?)
}

/// Only the items of a list are prose, and may be wrapped.
fn indented(text: &str) -> Result<()> {
    let item = textwrap::Options::new(WIDTH).initial_indent("     - ").subsequent_indent("       ");
    for line in text.lines() {
        match line.strip_prefix("  - ") {
            Some(prose) => say(textwrap::fill(prose, &item))?,
            None => say(format!("   {line}").trim_end())?,
        }
    }
    say("")
}
