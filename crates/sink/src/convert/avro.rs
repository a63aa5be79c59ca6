//! `AvroConverter`. `franker-testdata` maps the schema and the datum to JsonConverter's forms.

use franker_testdata::avro;
use serde_json::Value as Json;

use super::json::JsonConverter;
use crate::data::{Data, Value};
use crate::error::{Class, Error, Java, unmodelled};

/// Connect reads any other logical type as its base type.
const LOGICAL_TYPES: [&str; 4] = ["timestamp-millis", "date", "time-millis", "decimal"];

pub struct AvroReader {
    schema: avro::Schema,
    converter: JsonConverter,
}

impl AvroReader {
    pub fn new(text: &str) -> Result<Self, Error> {
        let mut tree =
            serde_json::from_str(text).map_err(|error| Error::Input(error.to_string()))?;
        keep_what_connect_reads(&mut tree)?;
        let schema = avro::Schema::parse(&tree.to_string())
            .map_err(|error| Error::Input(error.to_string()))?;
        let converter =
            schema.connect_schema().ok().and_then(|it| JsonConverter::with_schema(&it.to_string()));
        Ok(Self {
            schema,
            converter: converter
                .ok_or_else(|| unmodelled("a recursive or very large Avro schema"))?,
        })
    }

    pub fn read(&self, body: &[u8]) -> Java<Data> {
        // Confluent's serializer leaves out the length here.
        if self.schema.is_bytes() {
            return Ok(Data::primitive(Value::Bytes(body.to_vec())));
        }
        let mut payload = Vec::new();
        match self.schema.to_connect_payload(body, &mut payload) {
            Ok(()) => self.converter.read(&payload),
            // Java reads some of what fails here: NaN, bad UTF-8, bytes after the datum.
            Err(cause) if !body.is_empty() => {
                Err(unmodelled(format_args!("an Avro datum where {cause}")).into())
            }
            Err(cause) => Err(Class::Data.because(cause)),
        }
    }
}

fn keep_what_connect_reads(tree: &mut Json) -> Result<(), Error> {
    if let Json::Array(branches) = tree {
        return branches.iter_mut().try_for_each(keep_what_connect_reads);
    }
    let Json::Object(members) = tree else { return Ok(()) };
    let is_known = |name: &Json| LOGICAL_TYPES.iter().any(|known| name == known);
    members.retain(|key, value| key != "properties" && (key != "logicalType" || is_known(value)));

    let get = |key| members.get(key).unwrap_or(&Json::Null);
    let names_logical_type = get("connect.name")
        .as_str()
        .is_some_and(|name| name.starts_with("org.apache.kafka.connect.data."));
    if !get("connect.type").is_null() || names_logical_type && get("logicalType").is_null() {
        return Err(unmodelled("an Avro type that connect.type or connect.name changes"));
    }
    let is_nullable = get("type")
        .as_array()
        .is_some_and(|branches| branches.iter().any(|branch| branch == "null"));
    if is_nullable && !get("default").is_null() {
        return Err(unmodelled("an Avro field whose null gives way to a default"));
    }
    let inner = members
        .iter_mut()
        .filter(|(key, _)| ["type", "fields", "items", "values"].contains(&key.as_str()));
    inner.map(|(_, value)| value).try_for_each(keep_what_connect_reads)
}
