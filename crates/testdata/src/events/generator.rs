//! Gives events their keys and values.

use super::Event;
use super::shop::{self, Shop};
#[cfg(feature = "avro")]
use crate::avro;
#[cfg(feature = "protobuf")]
use crate::protobuf;
use crate::time::{Encoding, TIME_HEADER, TimeField, Zone};
use crate::{Encoder, Format, Result, Schema, json};

/// The header that holds an event's id when its value has no field for it.
pub const ID_HEADER: &str = "franker.id";

/// The fields of a generated value that have a job. Nested ones have dotted paths.
#[derive(Clone, Debug, Default)]
pub struct Fields {
    /// Gets the event's id. By default `id`, if it is a number or text with no annotation.
    pub id: Option<String>,
    /// Gets the event's time, as timestamps with no annotation do. By default `createdate`.
    pub time: Option<TimeField>,
    /// Gives the record's key. By default the key is `user-` and the event's key number.
    pub key: Option<String>,
}

/// Where a checker finds a record's id, as a decimal number.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum IdPlace {
    /// In the value, at this path.
    Field(String),
    /// In [`ID_HEADER`], which the sender adds.
    Header,
}

/// A key and a value, valid until the next event.
#[derive(Clone, Copy, Debug)]
pub struct Generated<'a> {
    /// Null only if [`Fields::key`] names a field that is.
    pub key: Option<&'a [u8]>,
    /// In the generator's format.
    pub value: &'a [u8],
}

#[derive(Debug)]
enum Source {
    Shop(Box<Shop>),
    #[cfg(feature = "avro")]
    Avro(avro::Generator),
    #[cfg(feature = "protobuf")]
    Protobuf(protobuf::Generator),
}

/// Makes the key and the value of each [`Event`], and reuses its memory.
#[derive(Debug)]
pub struct Generator {
    source: Source,
    encoder: Encoder,
    id_place: IdPlace,
    key_field: Option<String>,
    key: Vec<u8>,
    /// The value as its source makes it: JSON, Avro or Protobuf.
    draft: Vec<u8>,
    value: Vec<u8>,
}

impl Generator {
    /// Makes the built-in event, of a web shop.
    pub fn built_in(format: Format, fields: Fields, zone: Zone) -> Result<Self> {
        ensure!(
            fields.id.as_deref().is_none_or(|id| id == "id"),
            "the built-in event's id is 'id'"
        );
        let name = fields.time.as_ref().map_or(TIME_HEADER, |time| &time.name);
        let given = fields.time.as_ref().and_then(|time| time.encoding.as_ref());
        let (schema, default) = match format {
            #[cfg(feature = "avro")]
            Format::Avro | Format::ConnectJson => {
                let schema = avro::Schema::parse(&shop::avro_schema(name, given))?;
                (Some(schema.into()), Encoding::Epoch(crate::time::Unit::Millis))
            }
            #[cfg(feature = "protobuf")]
            Format::Protobuf => {
                let schema = protobuf::Schema::parse(&shop::proto_file(name, given), None)?;
                (Some(schema.into()), Encoding::Rfc3339)
            }
            _ => (None, Encoding::Rfc3339),
        };
        let shop = Shop::new(name, given.cloned().unwrap_or(default))?;
        let encoder = Encoder::new(format, schema)?.zone(zone);
        Ok(Self::with(Source::Shop(shop.into()), IdPlace::Field("id".into()), encoder, fields))
    }

    /// Makes values of `schema`.
    #[cfg(any(feature = "avro", feature = "protobuf"))]
    pub fn new(schema: Schema, format: Format, fields: Fields, zone: Zone) -> Result<Self> {
        let (source, id_place) = match &schema {
            #[cfg(feature = "avro")]
            Schema::Avro(schema) => {
                avro::Generator::new(schema, &fields).map(|(it, id)| (Source::Avro(it), id))?
            }
            #[cfg(feature = "protobuf")]
            Schema::Protobuf(schema) => protobuf::Generator::new(schema, &fields)
                .map(|(it, id)| (Source::Protobuf(it), id))?,
        };
        Ok(Self::with(source, id_place, Encoder::new(format, Some(schema))?.zone(zone), fields))
    }

    fn with(source: Source, id_place: IdPlace, encoder: Encoder, fields: Fields) -> Self {
        let [key, draft, value] = Default::default();
        Self { source, encoder, id_place, key_field: fields.key, key, draft, value }
    }

    /// Where each record has its id.
    pub fn id_place(&self) -> &IdPlace {
        &self.id_place
    }

    /// What puts values in their format, and can register their schema.
    pub fn encoder(&mut self) -> &mut Encoder {
        &mut self.encoder
    }

    /// The same event always gives the same bytes.
    #[inline]
    pub fn generate(&mut self, event: &Event) -> Result<Generated<'_>> {
        let Self { source, encoder, draft, value, .. } = self;
        draft.clear();
        value.clear();
        match source {
            Source::Shop(shop) if encoder.schema().is_none() => {
                shop.write(event, &encoder.zone, value)?
            }
            Source::Shop(shop) => {
                shop.write(event, &encoder.zone, draft)?;
                encoder.encode(&String::from_utf8_lossy(draft), value)?;
            }
            #[cfg(feature = "avro")]
            Source::Avro(generator) => {
                generator.write(event, &encoder.zone, draft)?;
                encoder.encode_binary(draft, value)?;
            }
            #[cfg(feature = "protobuf")]
            Source::Protobuf(generator) => {
                generator.write(event, &encoder.zone, draft)?;
                encoder.encode_binary(draft, value)?;
            }
        }
        let has_key = self.write_key(event)?;
        Ok(Generated { key: has_key.then_some(&self.key), value: &self.value })
    }

    /// Returns false for a null key.
    #[inline]
    fn write_key(&mut self, event: &Event) -> Result<bool> {
        self.key.clear();
        let Some(path) = &self.key_field else {
            self.key.extend_from_slice(shop::KEY_PREFIX.as_bytes());
            json::write_integer(event.key, &mut self.key);
            return Ok(true);
        };
        let mut text = Vec::new();
        match (&self.source, self.encoder.schema()) {
            (Source::Shop(shop), _) => shop.write(event, &self.encoder.zone, &mut text)?,
            (_, schema) => schema.into_iter().try_for_each(|it: &Schema| {
                it.to_json(&self.draft, &self.encoder.zone, &mut text)
            })?,
        }
        let text = String::from_utf8_lossy(&text);
        let [found] = json::find(&text, [Some(path)])?;
        let found =
            found.ok_or_else(|| error!("it is missing, so it gives no key").within(path))?;
        self.key.extend_from_slice(json::unquote(found)?.as_bytes());
        Ok(found != "null")
    }
}
