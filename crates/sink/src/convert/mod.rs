//! Converters: from a key's, a value's or a header's bytes to Connect's data.

mod avro;
pub mod header;
mod jackson;
mod json;
mod protobuf;
mod registry;

use franker_testdata::Format;

use crate::data::{Data, Schema, Type, Value};
use crate::error::{Class, Error, Java, simple_name};
use crate::settings::Settings;
use crate::worker::Jvm;
use json::JsonConverter;
pub use registry::Schemas;

const STRING: &str = "org.apache.kafka.connect.storage.StringConverter";
const BYTES: &str = "org.apache.kafka.connect.converters.ByteArrayConverter";
const LONG: &str = "org.apache.kafka.connect.converters.LongConverter";
const JSON: &str = "org.apache.kafka.connect.json.JsonConverter";
const SIMPLE_HEADER: &str = "org.apache.kafka.connect.storage.SimpleHeaderConverter";
const AVRO: &str = "io.confluent.connect.avro.AvroConverter";
const PROTOBUF: &str = "io.confluent.connect.protobuf.ProtobufConverter";
const CLASSES: [&str; 7] = [STRING, BYTES, LONG, JSON, SIMPLE_HEADER, AVRO, PROTOBUF];

/// Settings that the chosen converter does not read, or that only concern writing or access.
const HARMLESS: &str = "
    plugin.version converter.type schemas.enable schemas.cache.size decimal.format
    schema.registry. basic.auth. bearer.auth. auto.register.schemas connect.meta.data
    schemas.cache.config";

#[derive(Debug)]
pub enum Kind {
    String,
    Bytes,
    Long,
    Json(JsonConverter),
    SimpleHeader,
    Avro,
    Protobuf,
}

#[derive(Debug)]
pub struct Converter {
    pub class: &'static str,
    pub kind: Kind,
}

/// What choosing the converters found worth saying.
#[derive(Debug, Default)]
pub struct Remarks {
    pub assumptions: Vec<String>,
    pub traps: Vec<String>,
}

impl Converter {
    /// The converter for `role`. Its class and its settings come from one file, never from both.
    pub fn choose(
        role: &str,
        connector: &mut Settings,
        worker: &mut Settings,
        remarks: &mut Remarks,
    ) -> Result<Self, Error> {
        let key = format!("{role}.converter");
        let own = connector.section(&key);
        if let Some(class) = connector.filled(&key)? {
            return Self::new(&class, &key, connector, own);
        }
        if let Some(name) = own.first_name() {
            remarks.traps.push(format!("{name} is ignored unless the connector also sets {key}"));
        }
        if let Some(class) = worker.filled(&key)? {
            let section = worker.section(&key);
            return Self::new(&class, &key, worker, section);
        }
        let (class, detail) = if role == "header" {
            (SIMPLE_HEADER, "")
        } else {
            (JSON, " with schemas.enable=true")
        };
        remarks.assumptions.push(format!("the worker's {key} is {}{detail}", simple_name(class)));
        Self::new(class, &key, worker, Settings::default())
    }

    fn new(name: &str, key: &str, file: &Settings, mut settings: Settings) -> Result<Self, Error> {
        // Connect also knows a plugin by its simple name, with or without the last word.
        let is_named = |class: &&str| {
            let simple = simple_name(class);
            [class, simple, simple.trim_end_matches("Converter")].contains(&name)
        };
        let class = CLASSES.into_iter().find(is_named).unwrap_or_default();
        let kind = match class {
            STRING => {
                let encoding = settings.text_or("converter.encoding", "UTF-8")?;
                if !["UTF-8", "UTF8"].contains(&encoding.to_uppercase().as_str()) {
                    return Err(settings.unmodelled("converter.encoding", "is other than UTF-8"));
                }
                Kind::String
            }
            BYTES => Kind::Bytes,
            LONG => Kind::Long,
            JSON => Kind::Json(JsonConverter::new(&mut settings)?),
            SIMPLE_HEADER if key.starts_with("header") => Kind::SimpleHeader,
            AVRO if !key.starts_with("header") => Kind::Avro,
            PROTOBUF if !key.starts_with("header") => Kind::Protobuf,
            _ => return Err(file.unmodelled(key, "names another converter")),
        };
        settings.finish(HARMLESS)?;
        Ok(Self { class, kind })
    }

    pub fn wants_envelope(&self) -> bool {
        matches!(&self.kind, Kind::Json(json) if json.has_schemas)
    }

    pub fn registry_format(&self) -> Option<Format> {
        match self.kind {
            Kind::Avro => Some(Format::Avro),
            Kind::Protobuf => Some(Format::Protobuf),
            _ => None,
        }
    }

    pub fn read(&self, bytes: Option<&[u8]>, schemas: &Schemas, jvm: Jvm) -> Java<Data> {
        let optional = |kind, value: Option<Value>| {
            Data::new(Schema::of(kind).optional(true), value.unwrap_or_default())
        };
        let text = || bytes.map(String::from_utf8_lossy);
        let long = |bytes: &[u8]| {
            let wrong = |_| {
                Class::Data
                    .because(format_args!("LongConverter needs 8 bytes, not {}", bytes.len()))
            };
            bytes.try_into().map(|bytes| Value::Int64(i64::from_be_bytes(bytes))).map_err(wrong)
        };
        Ok(match &self.kind {
            Kind::String => optional(Type::String, text().map(|text| Value::String(text.into()))),
            Kind::Bytes => optional(Type::Bytes, bytes.map(|bytes| Value::Bytes(bytes.into()))),
            Kind::Long => optional(Type::Int64, bytes.map(long).transpose()?),
            Kind::Json(json) => {
                bytes.map(|bytes| json.read(bytes)).transpose()?.unwrap_or_default()
            }
            Kind::Avro => {
                bytes.map(|bytes| schemas.read_avro(bytes)).transpose()?.unwrap_or_default()
            }
            Kind::Protobuf => {
                bytes.map(|bytes| schemas.read_protobuf(bytes)).transpose()?.unwrap_or_default()
            }
            Kind::SimpleHeader => {
                text().map(|text| header::infer(&text, jvm)).transpose()?.unwrap_or_default()
            }
        })
    }
}
