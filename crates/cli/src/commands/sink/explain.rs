//! `franker sink explain`.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Context;
use clap::builder::{OsStringValueParser, TypedValueParser};
use franker_sink::{Record, Sink};
use franker_testdata::{Encoder, Format, Schema, avro, protobuf};

use super::ConnectorArgs;
use super::answer::Answer;
use crate::args::Usage;
use crate::load::{OwnedHeader, parse_header};

const EXAMPLES: &str = "\
Examples:
  franker sink explain --connector s3.json
  franker sink explain --connector s3.json -H createdate=1722816000
  franker sink explain --connector s3.yaml --worker-tz Asia/Seoul --value '{\"at\":\"2024-08-05\"}'";

const EMPTY_ENVELOPE: &str = r#"{"schema":{"type":"struct","fields":[]},"payload":{}}"#;

/// Any will do, as no registry is asked.
const SCHEMA_ID: u32 = 1;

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

    /// An Avro schema or a .proto file. --value is then JSON, which is encoded with it
    #[arg(long, value_name = "FILE", requires = "value")]
    schema: Option<PathBuf>,

    /// The message of the .proto file [default: its first]
    #[arg(long, value_name = "NAME", requires = "schema")]
    message: Option<String>,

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
        let mut sink = self.connector.load()?;
        let value = self.value(&mut sink)?;
        let mut answer = Answer::about_settings(&sink);
        if self.has_record() {
            self.follow_record(&sink, value.as_deref(), &mut answer)?;
        }
        let text = if self.json { answer.to_json() } else { answer.to_text() };
        crate::output::print(&text)?;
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

    fn follow_record(
        &self,
        sink: &Sink,
        value: Option<&[u8]>,
        answer: &mut Answer,
    ) -> anyhow::Result<()> {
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
            value,
            headers: self
                .headers
                .iter()
                .map(|(name, value)| (name.as_str(), value.as_deref()))
                .collect(),
        };
        if self.value.is_none() && !self.tombstone {
            answer.assume("the value is one without fields, as there is no --value");
        }
        answer.add(sink.explain(&record, now)?);
        Ok(())
    }

    /// The value's bytes. Tells `sink` their schema, if they have one.
    fn value(&self, sink: &mut Sink) -> anyhow::Result<Option<Vec<u8>>> {
        let (schema, json) = match (&self.schema, &self.value, empty_schema(sink)?) {
            _ if self.tombstone => return Ok(None),
            (Some(path), Some(json), _) => {
                (Schema::load(path, self.message.as_deref())?, json.to_string_lossy())
            }
            (_, Some(_), Some(_)) => {
                return Err(Usage(
                    "value.converter reads Avro or Protobuf, so --value needs --schema",
                )
                .into());
            }
            (_, Some(text), None) => return Ok(Some(text.as_encoded_bytes().to_vec())),
            (_, None, Some(empty)) => (empty, "{}".into()),
            (_, None, None) if sink.wants_envelope() => return Ok(Some(EMPTY_ENVELOPE.into())),
            (_, None, None) => return Ok(Some("{}".into())),
        };
        sink.add_schema(SCHEMA_ID, &schema)?;
        let (encoder, mut bytes) =
            (Encoder::new(schema.format(), Some(schema))?.framed(SCHEMA_ID)?, Vec::new());
        encoder.encode(&json, &mut bytes).context("--value does not fit --schema")?;
        Ok(Some(bytes))
    }
}

/// A schema without fields, if the value converter needs one.
fn empty_schema(sink: &Sink) -> franker_testdata::Result<Option<Schema>> {
    Ok(match sink.registry_format() {
        Some(Format::Avro) => {
            Some(avro::Schema::parse(r#"{"type":"record","name":"Empty","fields":[]}"#)?.into())
        }
        Some(_) => {
            Some(protobuf::Schema::parse("syntax = 'proto3'; message Empty {}", None)?.into())
        }
        None => None,
    })
}
