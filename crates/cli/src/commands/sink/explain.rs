//! `franker sink explain`.

use std::ffi::OsString;
use std::io::{self, Write};
use std::process::ExitCode;

use clap::builder::{OsStringValueParser, TypedValueParser};
use franker_sink::{Record, Sink};

use super::ConnectorArgs;
use super::answer::Answer;
use crate::args::Usage;
use crate::load::{OwnedHeader, parse_header};

const EXAMPLES: &str = "\
Examples:
  franker sink explain --connector s3.json
  franker sink explain --connector s3.json -H createdate=1722816000
  franker sink explain --connector s3.yaml --worker-tz Asia/Seoul --value '{\"at\":\"2024-08-05\"}'";

/// Stands in for a value that was not given. JsonConverter reads it with or without schemas.
const SOME_VALUE: &str = r#"{"schema":{"type":"struct","fields":[]},"payload":{}}"#;

/// Show, offline, where the sink puts a record; with no record, check its settings for traps
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Explain {
    #[command(flatten)]
    connector: ConnectorArgs,

    /// A header of the record. NAME alone gives a null value; repeatable
    #[arg(short = 'H', long = "header", value_name = "NAME=VALUE")]
    #[arg(value_parser = OsStringValueParser::new().try_map(parse_header))]
    headers: Vec<OwnedHeader>,

    /// The record's value [default: one without fields]
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    value: Option<OsString>,

    /// Give the record a null value
    #[arg(long, conflicts_with = "value")]
    tombstone: bool,

    /// The record's key [default: null]
    #[arg(short, long, value_name = "TEXT")]
    key: Option<OsString>,

    /// The record's timestamp in epoch milliseconds, or -1 for none [default: now]
    #[arg(long, value_name = "MS", allow_negative_numbers = true)]
    timestamp: Option<i64>,

    /// The record's topic [default: the connector's first]
    #[arg(short, long)]
    topic: Option<String>,

    /// The record's partition [default: 0]
    #[arg(short, long, value_parser = clap::value_parser!(i32).range(0..))]
    partition: Option<i32>,

    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

impl Explain {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        let sink = self.connector.load()?;
        let mut answer = Answer::about_settings(&sink);
        if self.has_record() {
            self.follow_record(&sink, &mut answer)?;
        }
        let text = if self.json { answer.to_json() } else { answer.to_text() };
        io::stdout().write_all(&text)?;
        Ok(ExitCode::SUCCESS)
    }

    fn has_record(&self) -> bool {
        let has_place =
            self.topic.is_some() || self.partition.is_some() || self.timestamp.is_some();
        has_place
            || self.tombstone
            || self.value.is_some()
            || self.key.is_some()
            || !self.headers.is_empty()
    }

    fn follow_record(&self, sink: &Sink, answer: &mut Answer) -> anyhow::Result<()> {
        let topic = self.topic.as_ref().or(sink.topics().first());
        let topic = topic
            .ok_or(Usage("the connector has topics.regex, so name the record's topic with -t"))?;
        let now = jiff::Timestamp::now().as_millisecond();
        let record = Record {
            topic,
            partition: self.partition.unwrap_or(0),
            offset: 0,
            timestamp: self.timestamp.unwrap_or(now),
            key: self.key.as_ref().map(|key| key.as_encoded_bytes()),
            value: self.value(sink, answer)?,
            headers: self
                .headers
                .iter()
                .map(|(name, value)| (name.as_str(), value.as_deref()))
                .collect(),
        };
        answer.add(sink.explain(&record, now)?);
        Ok(())
    }

    fn value(&self, _: &Sink, answer: &mut Answer) -> anyhow::Result<Option<&[u8]>> {
        Ok(match &self.value {
            Some(value) => Some(value.as_encoded_bytes()),
            None if self.tombstone => None,
            None => {
                answer.assume("the value is one without fields, as there is no --value");
                Some(SOME_VALUE.as_bytes())
            }
        })
    }
}
