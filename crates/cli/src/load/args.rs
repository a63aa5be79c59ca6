//! The flags of every subcommand that sends records.

use std::ffi::OsString;

use anyhow::{Context, Result, ensure};
use clap::builder::{OsStringValueParser, TypedValueParser};

use super::Load;
use super::outlet::{OwnedHeader, Template};
use crate::args::{ClusterArgs, TopicArgs, Usage};

#[derive(clap::Args)]
#[command(mut_arg("name", |topic| topic.required(false)))]
#[command(mut_arg("partition", |partition| partition.requires("name")))]
pub struct LoadArgs {
    #[command(flatten)]
    topic: Option<TopicArgs>,

    /// One key for all records. A key that the input has takes its place
    #[arg(short, long, allow_hyphen_values = true)]
    key: Option<OsString>,

    /// A header for all records. NAME alone gives a null value; repeatable
    #[arg(short = 'H', long = "header", value_name = "NAME=VALUE")]
    #[arg(value_parser = OsStringValueParser::new().try_map(parse_header))]
    headers: Vec<OwnedHeader>,

    /// Compress with none, gzip, snappy, lz4 or zstd
    #[arg(short = 'z', long, value_name = "CODEC")]
    compression: Option<String>,

    /// Create the topic with this many partitions, unless it exists
    #[arg(long, value_name = "PARTITIONS", value_parser = clap::value_parser!(i32).range(1..))]
    #[arg(requires = "name")]
    create_topic: Option<i32>,

    #[command(flatten)]
    cluster: ClusterArgs,
}

impl LoadArgs {
    pub fn resolve(self, needs_topic: bool) -> Result<Load> {
        let mut cluster = self.cluster.resolve()?;
        let needs_topic = needs_topic || cluster.is_embedded;
        ensure!(self.topic.is_some() || !needs_topic, Usage("no topic: give -t TOPIC"));
        if let Some(codec) = self.compression {
            cluster.config = cluster.config.set("compression.type", &codec).context("-z")?;
        }
        let template = Template {
            partition: self.topic.as_ref().and_then(TopicArgs::partition),
            topic: self.topic.map(|topic| topic.name),
            key: self.key.map(OsString::into_encoded_bytes),
            headers: self.headers,
        };
        Ok(Load { cluster, template, partitions_to_create: self.create_topic, filing: None })
    }
}

pub fn parse_header(text: OsString) -> Result<OwnedHeader, &'static str> {
    let mut parts = text.as_encoded_bytes().splitn(2, |&byte| byte == b'=');
    let name = parts.next().filter(|name| !name.is_empty()).ok_or("the header has no name")?;
    let name = str::from_utf8(name).map_err(|_| "a header's name must be UTF-8")?;
    Ok((name.to_owned(), parts.next().map(<[u8]>::to_vec)))
}
