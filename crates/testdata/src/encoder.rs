//! Puts values in the format that a Connect converter reads.

use std::fmt;
use std::str::FromStr;

use franker::{Scratch, Serialized, Serializer};

use crate::schema::Reading;
use crate::time::Zone;
use crate::{Error, Result, Schema, framing, json};

/// The format of a record's value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// For StringConverter: a string with no quotes, and any other value as JSON.
    String,
    /// For ByteArrayConverter: the content of Avro `bytes` or `fixed`, and otherwise as `String`.
    Bytes,
    /// For JsonConverter with `schemas.enable=false`.
    Json,
    /// For JsonConverter with `schemas.enable=true`. It needs an Avro schema.
    ConnectJson,
    /// One binary datum. It needs an Avro schema.
    Avro,
    /// One message. It needs a `.proto` file.
    Protobuf,
}

impl Format {
    const ALL: [Self; 6] =
        [Self::String, Self::Bytes, Self::Json, Self::ConnectJson, Self::Avro, Self::Protobuf];
    /// What each is called.
    pub const NAMES: [&str; 6] = ["string", "bytes", "json", "connect-json", "avro", "protobuf"];
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(Self::NAMES[*self as usize])
    }
}

impl FromStr for Format {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let format = Self::ALL.into_iter().find(|format| Self::NAMES[*format as usize] == text);
        format.ok_or_else(|| error!("the formats are {}", Self::NAMES.join(", ")))
    }
}

/// Turns JSON, rows and serde values into one [`Format`], through a schema if there is one.
///
/// ```
/// use franker::{ProducerRecord, blocking::Producer, broker::Broker};
/// use franker_testdata::{Encoder, Format, avro};
///
/// let schema = avro::Schema::parse(
///     r#"{"type":"record","name":"Order","fields":[{"name":"cents","type":"long"}]}"#,
/// )?;
/// let avro = Encoder::new(Format::Avro, Some(schema.into()))?.framed(7)?;
///
/// let broker = Broker::start()?;
/// let producer = Producer::connect(broker.config())?;
/// let order = serde_json::json!({ "cents": 21 });
/// producer.send(ProducerRecord::new("orders").value(avro.value(&order)))?.wait()?;
/// assert_eq!(broker.records("orders")?[0].value, Some(vec![0, 0, 0, 0, 7, 42]));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct Encoder {
    format: Format,
    schema: Option<Schema>,
    /// What each value starts with: Confluent's framing, or the envelope up to its payload.
    prefix: Vec<u8>,
    pub(crate) zone: Zone,
    truncates: bool,
}

impl Encoder {
    /// Fails if `format` needs another schema.
    pub fn new(format: Format, schema: Option<Schema>) -> Result<Self> {
        let prefix = match (format, &schema) {
            (Format::String | Format::Bytes | Format::Json, _) => Vec::new(),
            (_, Some(schema)) if schema.format() == format => Vec::new(),
            #[cfg(feature = "avro")]
            (Format::ConnectJson, Some(Schema::Avro(schema))) => {
                format!(r#"{{"schema":{},"payload":"#, schema.connect_schema()?).into()
            }
            (Format::Protobuf, _) => bail!("the format protobuf needs a .proto file as its schema"),
            _ => bail!("the format {format} needs an Avro schema"),
        };
        Ok(Self { format, schema, prefix, zone: Zone::UTC, truncates: false })
    }

    /// The zone of patterns, and of times with no offset. UTC by default.
    #[must_use]
    pub fn zone(self, zone: Zone) -> Self {
        Self { zone, ..self }
    }

    /// Whether a time that is finer than its column is cut. By default it is refused.
    #[must_use]
    pub fn truncate_times(self, truncates: bool) -> Self {
        Self { truncates, ..self }
    }

    /// Gives each value Confluent's framing, with this id.
    pub fn framed(self, schema_id: u32) -> Result<Self> {
        let indexes = match self.binary_schema()? {
            #[cfg(feature = "protobuf")]
            Schema::Protobuf(schema) => schema.indexes(),
            #[allow(unreachable_patterns, reason = "it depends on the features")]
            _ => Vec::new(),
        };
        Ok(Self { prefix: framing::prefix(schema_id, &indexes), ..self })
    }

    /// The id that [`Self::framed`] gave it.
    pub fn schema_id(&self) -> Option<u32> {
        framing::split(&self.prefix).ok().map(|(id, _)| id)
    }

    /// The schema, if values are in its own binary format, which alone a registry describes.
    pub fn binary_schema(&self) -> Result<&Schema> {
        let schema = self.schema().filter(|schema| schema.format() == self.format);
        schema.ok_or_else(|| error!("a registry is for avro and protobuf, not for {}", self.format))
    }

    /// The schema, if there is one.
    #[inline]
    pub fn schema(&self) -> Option<&Schema> {
        self.schema.as_ref()
    }

    /// Whether JSON comes out as it went in.
    #[inline]
    pub fn keeps_json(&self) -> bool {
        self.schema.is_none() && self.format == Format::Json
    }

    /// A key or value for the producer.
    pub fn value<'a, T: serde::Serialize + ?Sized>(&'a self, value: &'a T) -> Encoded<'a, T> {
        Encoded { encoder: self, value }
    }

    /// Appends the value that `json` spells. After an error, `out` may hold a part of it.
    pub fn encode(&self, json: &str, out: &mut Vec<u8>) -> Result<()> {
        self.encode_text(json, false, out)
    }

    /// The same for a table's row: a JSON object of strings, which the schema gives their types.
    pub fn encode_row(&self, row: &str, out: &mut Vec<u8>) -> Result<()> {
        self.encode_text(row, true, out)
    }

    fn encode_text(&self, text: &str, has_cells: bool, out: &mut Vec<u8>) -> Result<()> {
        json::check(text)?;
        let text = text.trim_ascii();
        let Some(schema) = &self.schema else {
            let is_json = self.format == Format::Json;
            out.extend_from_slice(
                if is_json { text.into() } else { json::unquote(text)? }.as_bytes(),
            );
            return Ok(());
        };
        let mut scratch = Scratch::new();
        let binary = scratch.buffer();
        schema.read(text, self.reading(has_cells), binary)?;
        self.encode_binary(binary, out)
    }

    fn reading(&self, has_cells: bool) -> Reading<'_> {
        Reading { zone: &self.zone, truncates: self.truncates, has_cells }
    }

    /// `binary` is a valid datum or message of the schema.
    pub(crate) fn encode_binary(&self, binary: &[u8], out: &mut Vec<u8>) -> Result<()> {
        out.extend_from_slice(&self.prefix);
        match (self.format, &self.schema) {
            #[cfg(feature = "avro")]
            (Format::ConnectJson, Some(Schema::Avro(schema))) => {
                schema.to_connect_payload(binary, out)?;
                out.push(b'}');
            }
            // Confluent's serializers leave out the length of a schema that is only `bytes`.
            #[cfg(feature = "avro")]
            (Format::Avro, Some(Schema::Avro(schema)))
                if !self.prefix.is_empty() && schema.is_bytes() =>
            {
                out.extend_from_slice(schema.content(binary).unwrap_or(binary));
            }
            #[cfg(feature = "avro")]
            (Format::Bytes, Some(Schema::Avro(schema)))
                if let Some(content) = schema.content(binary) =>
            {
                out.extend_from_slice(content);
            }
            (Format::Avro | Format::Protobuf, _) | (_, None) => out.extend_from_slice(binary),
            (Format::Json, Some(schema)) => schema.to_json(binary, &self.zone, out)?,
            (_, Some(schema)) => {
                let mut scratch = Scratch::new();
                let text = scratch.buffer();
                schema.to_json(binary, &self.zone, text)?;
                out.extend_from_slice(json::unquote(&String::from_utf8_lossy(text))?.as_bytes());
            }
        }
        Ok(())
    }
}

/// A serde value in an [`Encoder`]'s format. Its JSON form must fit the schema.
#[derive(Clone, Copy, Debug)]
pub struct Encoded<'a, T: ?Sized> {
    encoder: &'a Encoder,
    value: &'a T,
}

impl<T: serde::Serialize + ?Sized> Serializer for Encoded<'_, T> {
    fn serialize<'a>(&'a self, scratch: &'a mut Scratch) -> Serialized<'a> {
        let (mut spare, out) = (Scratch::new(), scratch.buffer());
        #[cfg(feature = "avro")]
        if let Some(Schema::Avro(schema)) = &self.encoder.schema {
            let binary = spare.buffer();
            schema.serialize(self.value, self.encoder.reading(false), binary)?;
            self.encoder.encode_binary(binary, out)?;
            return Ok(Some(out));
        }
        let text = spare.buffer();
        serde_json::to_writer(&mut *text, self.value)?;
        self.encoder.encode(str::from_utf8(text)?, out)?;
        Ok(Some(out))
    }
}
