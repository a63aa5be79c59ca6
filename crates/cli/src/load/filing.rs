//! The flags that tie a load to the S3 sink that will file its records.

use std::path::PathBuf;

use anyhow::{Context, Result, anyhow, ensure};
use franker_sink::manifest::Writer;
use franker_sink::{Error, Record, Sink, Template, closing};
use franker_testdata::Encoder;

use super::Load;
use crate::args::Usage;
use crate::commands::ConnectorArgs;

const USUAL_ID: &str = "id";

#[derive(clap::Args)]
#[command(next_help_heading = "S3 sink")]
#[command(group(clap::ArgGroup::new("filing").multiple(true).requires("connector")))]
#[command(mut_arg("connector", |flag| flag.required(false).requires("filing")))]
#[command(mut_arg("worker", |flag| flag.requires("connector")))]
#[command(mut_arg("worker_tz", |flag| flag.requires("connector")))]
pub struct FilingArgs {
    #[command(flatten)]
    connector: Option<ConnectorArgs>,

    /// Write to this new file where each record belongs, for `franker sink verify`
    #[arg(long, value_name = "FILE", group = "filing")]
    manifest: Option<PathBuf>,

    /// The field that tells records apart, as the sink stores it; by default id
    #[arg(long, value_name = "FIELD", requires = "manifest")]
    id_from: Option<String>,

    /// End with the records that make the sink upload all that it holds
    #[arg(long, group = "filing")]
    close: bool,
}

/// The context of an error that lies in a flag, and not in the record that showed it.
#[derive(Debug, thiserror::Error)]
#[error("{0} cannot be used")]
pub struct FlagError(pub(super) &'static str);

/// What a load knows of its sink.
#[derive(Clone)]
pub struct Filing {
    sink: &'static Sink,
    manifest: Option<PathBuf>,
    id_field: String,
    /// Whether the user named the field, so that a record without it is a mistake.
    needs_id: bool,
    pub(super) closes: bool,
    encoder: Option<Encoder>,
}

impl FilingArgs {
    /// `encoder` makes the values, and `id_field` is where they have an id unless `--id-from` says.
    pub fn apply(
        &self,
        load: &mut Load,
        encoder: Option<&Encoder>,
        id_field: Option<&str>,
    ) -> Result<()> {
        let Some(connector) = &self.connector else { return Ok(()) };
        ensure!(
            crate::args::is_acknowledged(load.config()),
            Usage("--manifest and --close need offsets, which acks=0 does not give")
        );
        let mut sink = connector.load()?;
        if let Some((id, schema)) = encoder.and_then(|it| it.schema_id().zip(it.schema())) {
            sink.add_schema(id, schema)?;
        }
        let filing = Filing {
            // The threads of the load share it until the process ends.
            sink: Box::leak(Box::new(sink)),
            manifest: self.manifest.clone(),
            id_field: self.id_from.as_deref().or(id_field).unwrap_or(USUAL_ID).to_owned(),
            needs_id: self.id_from.is_some(),
            closes: self.close,
            encoder: encoder.cloned(),
        };
        if let Some(topic) = load.topic() {
            filing.check_topic(topic)?;
        }
        load.filing = Some(filing);
        Ok(())
    }
}

impl Filing {
    pub(super) fn create_manifest(&self) -> Result<Option<Writer<'static>>, Error> {
        self.manifest.as_ref().map(|it| Writer::create(it, self.sink, &self.id_field)).transpose()
    }

    fn check_topic(&self, topic: &str) -> Result<(), Error> {
        if !self.sink.reads(topic) {
            return Err(Error::Input(format!("the connector does not read the topic {topic}")));
        }
        let method = || closing::Method::of(&Template::new(self.sink, topic, now()));
        self.closes.then(method).transpose().map(drop)
    }

    /// Refuses a first record that shows that the run could not be verified or closed.
    pub(super) fn check_first(&self, record: &Record) -> Result<()> {
        self.check_topic(record.topic).context(FlagError("--connector"))?;
        if self.manifest.is_some() {
            let lacks_id = Writer::lacks_id(self.sink, &self.id_field, record)?;
            if lacks_id && self.needs_id {
                let field = &self.id_field;
                let cause =
                    anyhow!("the sink would store no number or string in the field '{field}'");
                return Err(cause.context(FlagError("--id-from")));
            }
        }
        if self.closes {
            let template = self.template(record.topic, record.value);
            template
                .and_then(|it| closing::records(&it, []).map(drop))
                .context(FlagError("--close"))?;
        }
        Ok(())
    }

    /// Whether closing records can be modelled on this one.
    pub(super) fn is_stored(&self, record: &Record) -> bool {
        let prediction = self.sink.predict(record, now());
        prediction.is_ok_and(|it| it.outcome.place().is_some_and(|place| !place.is_tombstone))
    }

    pub(super) fn template(&self, topic: &str, like: Option<&[u8]>) -> Result<Template<'_>, Error> {
        let mut template = Template::new(self.sink, topic, now());
        if self.id_field != USUAL_ID {
            template = template.id_field(&self.id_field);
        }
        match like {
            Some(value) => template.like(value, self.encoder.as_ref()),
            None => Ok(template),
        }
    }
}

fn now() -> i64 {
    jiff::Timestamp::now().as_millisecond()
}
