//! `franker perf`.

use std::num::{NonZeroU16, NonZeroU32, NonZeroU64};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use clap::ArgGroup;
use clap::builder::{OsStringValueParser, TypedValueParser};
use regex::Regex;

use crate::args::{self, ClusterArgs, Usage};
use crate::load::{OwnedHeader, parse_header};
use crate::perf::{self, Keys, Payloads, Plan, Records, Style};

/// Apache's choices, which quotas and ACLs may name.
const CLIENT_ID: &str = "perf-producer-client";
const TRANSACTIONAL_ID_PREFIX: &str = "performance-producer-";
const TRANSACTION_DURATION: Duration = Duration::from_secs(3);

const EXAMPLES: &str = "\
Examples:
  franker perf -b embedded -t test --num-records 10000000 --record-size 100
  franker perf --topic test --num-records 1000000 --record-size 1000 --throughput -1 \\
      --bootstrap-server localhost:9092 --command-property acks=1 linger.ms=20
  franker perf -F client.properties -t test --duration 1m --throughput 50000 --record-size 200 \\
      --key-distribution random --record-key-range 100000 --json

The exit status is 0 only if every record was acknowledged.";

/// Measure throughput and latency, with the flags and lines of kafka-producer-perf-test
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
#[command(group = ArgGroup::new("payload").required(true))]
#[command(mut_arg("brokers", |it| it.visible_alias("bootstrap-server")))]
#[command(mut_arg("settings", |it| it.visible_alias("command-property").alias("producer-props").num_args(1..)))]
#[command(mut_arg("config_files", |it| it.visible_alias("command-config").alias("producer.config")))]
pub struct Perf {
    /// The topic
    #[arg(short, long)]
    topic: String,

    /// How many records to send
    #[arg(short, long, value_name = "COUNT", required_unless_present = "duration")]
    num_records: Option<NonZeroU64>,

    /// Stop after this long, as in 30s or 5m
    #[arg(long, value_parser = parse_duration)]
    duration: Option<Duration>,

    /// Records a second, from all threads together; -1 is as many as possible
    #[arg(long, value_name = "RATE", default_value_t = -1.0, allow_negative_numbers = true)]
    throughput: f64,

    /// Sending threads, which share one producer
    #[arg(long, value_name = "COUNT", default_value = "1")]
    threads: NonZeroU16,

    /// Values are so many random capital letters
    #[arg(long, value_name = "BYTES", group = "payload")]
    record_size: Option<u32>,

    /// Values are picked at random from the lines of this file
    #[arg(long, value_name = "FILE", group = "payload")]
    payload_file: Option<PathBuf>,

    /// Values are 0, 1, 2 and so on
    #[arg(long, group = "payload")]
    payload_monotonic: bool,

    /// What separates the file's values, as a regular expression
    #[arg(long, value_name = "REGEX", default_value = r"\r\n|\r|\n")]
    #[arg(conflicts_with_all = ["record_size", "payload_monotonic"])]
    payload_delimiter: Regex,

    /// Take the file's values in turn, so that no batch shrinks by holding one twice
    #[arg(long, conflicts_with_all = ["record_size", "payload_monotonic"])]
    payload_in_order: bool,

    /// Keys are null, or numbers below --record-key-range, in turn or at random
    #[arg(long, value_name = "KIND", default_value = "none", ignore_case = true)]
    key_distribution: KeyDistribution,

    /// How many different keys there are
    #[arg(long, value_name = "COUNT")]
    record_key_range: Option<NonZeroU32>,

    /// Text before the number of each key
    #[arg(long, value_name = "TEXT", default_value = "", hide_default_value = true)]
    #[arg(requires = "record_key_range")]
    key_prefix: String,

    /// A header for all records. NAME alone gives a null value; repeatable
    #[arg(short = 'H', long = "header", value_name = "NAME=VALUE")]
    #[arg(value_parser = OsStringValueParser::new().try_map(parse_header))]
    headers: Vec<OwnedHeader>,

    /// For the random keys and values
    #[arg(long, value_name = "SEED", default_value_t = 0, allow_negative_numbers = true)]
    random_seed: i64,

    /// Send in transactions, with this id
    #[arg(long, value_name = "ID")]
    transactional_id: Option<String>,

    /// Send in transactions, and commit after this long; 3000 by default
    #[arg(long, value_name = "MS")]
    transaction_duration_ms: Option<NonZeroU32>,

    /// Also report on the steady state: all but so many first records
    #[arg(long, value_name = "COUNT", default_value_t = 0)]
    warmup_records: u64,

    /// The time between lines of progress
    #[arg(long, value_name = "MS", default_value = "5000")]
    reporting_interval: NonZeroU32,

    /// Print the producer's metrics at the end
    #[arg(long, conflicts_with = "json")]
    print_metrics: bool,

    /// Show the latency histogram even if standard error is no terminal
    #[arg(long)]
    histogram: bool,

    /// Print one JSON object at the end, and no other line
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    cluster: ClusterArgs,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum KeyDistribution {
    None,
    Range,
    Random,
}

impl Perf {
    pub fn run(self) -> Result<ExitCode> {
        let style = Style {
            is_json: self.json,
            has_metrics: self.print_metrics,
            has_histogram: self.histogram,
            interval: millis(self.reporting_interval),
        };
        let (mut plan, records) = (self.plan()?, self.records(&style)?);
        let mut cluster = self.cluster.resolve()?;
        let mut config = cluster.config;
        if !config.is_set("client.id") {
            config = config.set("client.id", CLIENT_ID)?;
        }
        let needs_id = plan.transaction_duration.is_some() && !config.is_set("transactional.id");
        let made_up = || format!("{TRANSACTIONAL_ID_PREFIX}{:032x}", fastrand::u128(..));
        if let Some(id) = self.transactional_id.or_else(|| needs_id.then(made_up)) {
            config = config.set("transactional.id", &id)?;
        }
        if config.is_set("transactional.id") {
            plan.transaction_duration.get_or_insert(TRANSACTION_DURATION);
        }
        cluster.config = config;
        perf::run(cluster, plan, records, style)
    }

    fn plan(&self) -> Result<Plan> {
        let count = self.num_records.map_or(u64::MAX, u64::from);
        ensure!(self.warmup_records < count, Usage("--warmup-records must be below --num-records"));
        let is_limited = self.throughput >= 0.001;
        ensure!(
            is_limited || self.throughput < 0.0,
            Usage("--throughput is at least 0.001, or -1 for no limit")
        );
        Ok(Plan {
            count,
            duration: self.duration,
            rate: is_limited.then_some(self.throughput),
            threads: self.threads.get(),
            warm_up: self.warmup_records,
            transaction_duration: self.transaction_duration_ms.map(millis),
        })
    }

    fn records(&self, style: &Style) -> Result<Records> {
        let keys = match (self.key_distribution, self.record_key_range) {
            (KeyDistribution::None, None) => Keys::Null,
            (KeyDistribution::Range, Some(range)) => Keys::InTurn(range),
            (KeyDistribution::Random, Some(range)) => Keys::Random(range),
            _ => bail!(Usage(
                "--record-key-range and --key-distribution range or random go together"
            )),
        };
        let seed = self.random_seed as u64;
        let payloads = match (self.record_size, &self.payload_file) {
            (Some(len), _) => Payloads::letters(len as usize, seed)?,
            (_, Some(path)) => {
                style.say(format_args!(
                    "Reading payloads from: {}",
                    std::path::absolute(path)?.display()
                ))?;
                let values = perf::read_payloads(path, &self.payload_delimiter)?;
                style.say(format_args!("Number of records read: {}", values.len()))?;
                Payloads::Listed { values, is_in_order: self.payload_in_order }
            }
            (None, None) => Payloads::Monotonic,
        };
        let (topic, key_prefix, headers) =
            (self.topic.clone(), self.key_prefix.clone(), self.headers.clone());
        Ok(Records { topic, keys, key_prefix, payloads, headers, seed })
    }
}

fn millis(count: NonZeroU32) -> Duration {
    Duration::from_millis(count.get().into())
}

fn parse_duration(text: &str) -> Result<Duration, &'static str> {
    Some(args::parse_duration(text)?).filter(|it| !it.is_zero()).ok_or("it is zero")
}
