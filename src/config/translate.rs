//! Foreign keys whose values need more than a new name.

use std::time::Duration;

use super::foreign::simple_name;
use super::{Config, invalid};
use crate::error::Result;
use crate::partitioner::Partitioner;

fn number(value: &str) -> Result<i64> {
    value.parse().map_err(|_| invalid("must be a whole number"))
}

pub(super) fn buffer_kbytes(config: Config, value: &str) -> Result<Config> {
    config.assign("buffer.memory", &number(value)?.saturating_mul(1024).to_string())
}

pub(super) fn codec(config: Config, value: &str) -> Result<Config> {
    if value == "inherit" { Ok(config) } else { config.assign("compression.type", value) }
}

/// One scale serves all of librdkafka's codecs.
pub(super) fn level(config: Config, value: &str) -> Result<Config> {
    match number(value)? {
        -1 => Ok(config),
        level @ 0..=12 => Ok(config.gzip_level(level.clamp(1, 9) as i32).zstd_level(level as i32)),
        _ => Err(invalid("must be from -1 to 12")),
    }
}

pub(super) fn refresh_interval(config: Config, value: &str) -> Result<Config> {
    match value {
        "0" | "-1" => Ok(config.metadata_max_age(Duration::MAX)),
        _ => config.assign("metadata.max.age.ms", value),
    }
}

pub(super) fn partitioner_class(config: Config, class: &str) -> Result<Config> {
    // By the whole name: a class of the user's own may be called the same.
    let own = class.split_once("org.apache.kafka.clients.producer.").map(|(_, name)| name);
    match own {
        None if class.is_empty() => Ok(config),
        Some("internals.DefaultPartitioner") => Ok(config.partitioner(Partitioner::Murmur2)),
        Some("RoundRobinPartitioner") => Ok(config.partitioner(Partitioner::RoundRobin)),
        Some("UniformStickyPartitioner") => Ok(config.partitioner(Partitioner::Sticky)),
        _ => {
            Err(invalid("franker cannot run Java classes; write its rule with Partitioner::custom"))
        }
    }
}

/// The type that is sent decides the bytes. Strings and bytes come out as they do from Java, whoever
/// sends them; for any other class, text would silently be sent in place of what readers expect.
pub(super) fn serializer(config: Config, class: &str) -> Result<Config> {
    let is_kafkas = class.contains("org.apache.kafka.common.serialization.");
    let rust_type = match simple_name(class).strip_suffix("Serializer").filter(|_| is_kafkas) {
        Some("String" | "ByteArray" | "ByteBuffer" | "Bytes") => return Ok(config),
        Some("Short") => "an i16",
        Some("Integer") => "an i32",
        Some("Long") => "an i64",
        Some("Float") => "an f32",
        Some("Double") => "an f64",
        Some("Boolean") => "a bool",
        Some("UUID") => "a Uuid",
        Some("Void") => "Null",
        _ => "a type whose Serializer writes them",
    };
    Err(invalid(format_args!(
        "franker cannot run Java classes, and the type that you send decides the bytes; \
         for the same bytes send {rust_type}, and remove this setting"
    )))
}
