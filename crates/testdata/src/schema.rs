//! A schema of either kind.

use std::fs::File;
use std::io::Read;
use std::path::Path;

#[cfg(feature = "avro")]
use crate::avro;
#[cfg(feature = "protobuf")]
use crate::protobuf;
use crate::time::{Encoding, Zone};
use crate::{Error, Format, Result};

const MAX_FILE_LEN: u64 = 4 << 20;

/// An Avro schema, or a message of a `.proto` file.
#[derive(Clone, Debug)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the names say it")]
pub enum Schema {
    #[cfg(feature = "avro")]
    Avro(avro::Schema),
    #[cfg(feature = "protobuf")]
    Protobuf(protobuf::Schema),
}

/// How input is read through a schema.
#[derive(Clone, Copy)]
pub(crate) struct Reading<'a> {
    pub zone: &'a Zone,
    /// Whether a time that is finer than its column is cut, rather than refused.
    pub truncates: bool,
    /// Whether the members are a table's cells: strings, whatever their type, and empty if absent.
    pub has_cells: bool,
}

impl Schema {
    /// Reads a `.proto` file and its `message`, by default the first. Any other file is Avro.
    pub fn load(path: &Path, message: Option<&str>) -> Result<Self> {
        let is_proto = path.extension().is_some_and(|it| it.eq_ignore_ascii_case("proto"));
        let schema = match (is_proto, message) {
            #[cfg(feature = "protobuf")]
            (true, _) => protobuf::Schema::load(path, message).map(Self::Protobuf),
            #[cfg(feature = "avro")]
            (false, None) => {
                read_text(path).and_then(|it| avro::Schema::parse(&it)).map(Self::Avro)
            }
            (false, Some(_)) => Err(error!("only a .proto file has messages")),
            #[allow(unreachable_patterns, reason = "it depends on the features")]
            _ => Err(error!("the feature for this kind of schema is off")),
        };
        schema.map_err(|cause| error!("{}: {cause}", path.display()))
    }

    /// The binary format that goes with it.
    pub fn format(&self) -> Format {
        match *self {
            #[cfg(feature = "avro")]
            Self::Avro(_) => Format::Avro,
            #[cfg(feature = "protobuf")]
            Self::Protobuf(_) => Format::Protobuf,
        }
    }

    /// Decodes an Avro datum or a Protobuf message with no framing, and appends it as JSON.
    pub fn to_json(&self, binary: &[u8], zone: &Zone, out: &mut Vec<u8>) -> Result<()> {
        match *self {
            #[cfg(feature = "avro")]
            Self::Avro(ref schema) => schema.to_json(binary, zone, out),
            #[cfg(feature = "protobuf")]
            Self::Protobuf(ref schema) => schema.to_json(binary, out),
        }
    }

    /// The fields of the outermost record or message.
    pub fn field_names(&self) -> Vec<String> {
        match *self {
            #[cfg(feature = "avro")]
            Self::Avro(ref schema) => schema.field_names(),
            #[cfg(feature = "protobuf")]
            Self::Protobuf(ref schema) => {
                schema.descriptor().fields().map(|field| field.name().to_owned()).collect()
            }
        }
    }

    /// How input spells the timestamp column at `path`: as a number, and as text.
    pub fn time_encodings(&self, path: &str) -> Option<(Encoding, Option<Encoding>)> {
        match *self {
            #[cfg(feature = "avro")]
            Self::Avro(ref schema) => schema.time_encodings(path),
            #[cfg(feature = "protobuf")]
            Self::Protobuf(_) => None,
        }
    }

    pub(crate) fn read(&self, json: &str, reading: Reading<'_>, out: &mut Vec<u8>) -> Result<()> {
        match *self {
            #[cfg(feature = "avro")]
            Self::Avro(ref schema) => schema.read(json, reading, out),
            #[cfg(feature = "protobuf")]
            Self::Protobuf(ref schema) => schema.read(json, reading, out),
        }
    }
}

#[cfg(feature = "avro")]
impl From<avro::Schema> for Schema {
    fn from(schema: avro::Schema) -> Self {
        Self::Avro(schema)
    }
}

#[cfg(feature = "protobuf")]
impl From<protobuf::Schema> for Schema {
    fn from(schema: protobuf::Schema) -> Self {
        Self::Protobuf(schema)
    }
}

/// UTF-8, or what a byte order mark says.
pub(crate) fn read_text(path: &Path) -> Result<String> {
    let mut bytes = Vec::new();
    let read =
        File::open(path).and_then(|file| file.take(MAX_FILE_LEN + 1).read_to_end(&mut bytes));
    ensure!(read.map_err(Error::new)? as u64 <= MAX_FILE_LEN, "it is larger than 4 MiB");
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
    ensure!(!is_malformed, "it is not UTF-8");
    Ok(text.into_owned())
}
