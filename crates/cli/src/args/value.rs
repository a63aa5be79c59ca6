//! The format of values, their schema, and the registry.

use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use franker_testdata::registry::Registry;
use franker_testdata::{Encoder, Format, Schema};

use super::Usage;
use crate::console;

const AUTH_VARIABLE: &str = "FRANKER_REGISTRY_AUTH";

#[derive(clap::Args)]
#[command(next_help_heading = "Values")]
pub struct ValueArgs {
    /// An Avro schema, or a .proto file
    #[arg(long, value_name = "FILE")]
    schema: Option<PathBuf>,

    /// The message of the .proto file; by default its first
    #[arg(long, value_name = "NAME", requires = "schema")]
    message: Option<String>,

    /// By default json; with --registry, avro or protobuf
    #[arg(long = "value-format", value_name = "FORMAT")]
    #[arg(value_parser = PossibleValuesParser::new(Format::NAMES).try_map(|it| it.parse::<Format>()))]
    pub value_format: Option<Format>,

    /// Register the schema, and give values Confluent's framing. To log in, put USER:PASSWORD in
    /// FRANKER_REGISTRY_AUTH, or in the URL
    #[arg(long, value_name = "URL")]
    registry: Option<String>,

    /// The subject; by default TOPIC-value
    #[arg(long, requires = "registry")]
    subject: Option<String>,

    /// Only look the schema up, and fail if the subject does not have it
    #[arg(long, requires = "registry")]
    no_register: bool,

    /// Trust the certificates of this PEM file, and not the system's
    #[arg(long, value_name = "FILE", requires = "registry")]
    registry_ca: Option<PathBuf>,
}

impl ValueArgs {
    pub fn has_schema(&self) -> bool {
        self.schema.is_some() || self.registry.is_some()
    }

    pub fn load(&self) -> Result<(Format, Option<Schema>)> {
        let schema = self.schema.as_ref().map(|path| Schema::load(path, self.message.as_deref()));
        let schema = schema.transpose()?;
        let usual = match self.registry {
            Some(_) => schema.as_ref().map_or(Format::Avro, Schema::format),
            None => Format::Json,
        };
        Ok((self.value_format.unwrap_or(usual), schema))
    }

    /// With `--registry`, gets the schema's id and makes `encoder` frame its values.
    pub fn register(&self, encoder: &mut Encoder, topic: Option<&str>) -> Result<()> {
        let Some(url) = &self.registry else { return Ok(()) };
        let subject = self.subject.clone().or(topic.map(|topic| format!("{topic}-value")));
        let subject = subject.ok_or(Usage("--registry needs -t or --subject"))?;
        let (schema, registry) =
            (encoder.binary_schema()?, registry(url, self.registry_ca.as_deref())?);
        let find = if self.no_register { Registry::look_up } else { Registry::register };
        let id = find(&registry, &subject, schema)?;
        console::note(format_args!("the schema has the id {id} in subject '{subject}'"));
        *encoder = encoder.clone().framed(id)?;
        Ok(())
    }
}

/// With the credentials of the environment. `ca` takes the place of the system's certificates.
pub fn registry(url: &str, ca: Option<&Path>) -> Result<Registry> {
    let mut registry = Registry::new(url)?;
    if let Ok(credentials) = env::var(AUTH_VARIABLE) {
        registry = registry.basic_auth(&credentials);
    }
    let Some(path) = ca else { return Ok(registry) };
    let problem = || format!("cannot read {}", path.display());
    registry.trust(&fs::read(path).with_context(problem)?).with_context(problem)
}
