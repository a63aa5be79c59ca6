//! `JsonConverter`.

use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};

use super::jackson::Node;
use crate::data::{
    Data, Field, Logical, Schema, Struct, Type, Value, decimal_from_bytes, hash_order,
};
use crate::error::{Class, Error, Halt, Java};
use crate::settings::Settings;

#[derive(Debug)]
pub struct JsonConverter {
    pub has_schemas: bool,
    /// From `schema.content`, in place of an envelope.
    schema: Option<Arc<Schema>>,
    with_defaults: bool,
}

fn bad(cause: impl std::fmt::Display) -> Halt {
    Class::Data.because(cause)
}

impl JsonConverter {
    pub fn new(settings: &mut Settings) -> Result<Self, Error> {
        let mut converter = Self {
            has_schemas: settings.flag("schemas.enable", true)?,
            schema: None,
            with_defaults: settings.flag("replace.null.with.default", true)?,
        };
        if let Some(text) = settings.filled("schema.content")?.filter(|_| converter.has_schemas) {
            let schema = Node::parse(text.as_bytes()).and_then(|node| converter.schema(&node));
            converter.schema = schema
                .map_err(|_| settings.invalid("schema.content", "is not a Connect schema"))?;
        }
        Ok(converter)
    }

    /// Reads bare payloads of a schema. `None` if it is not one.
    pub fn with_schema(text: &str) -> Option<Self> {
        Self::new(&mut Settings::from_iter([("schema.content", text)])).ok()
    }

    pub fn reads_envelopes(&self) -> bool {
        self.has_schemas && self.schema.is_none()
    }

    pub fn read(&self, bytes: &[u8]) -> Java<Data> {
        let node = Node::parse(bytes)?;
        let (schema, payload) = match (&node, node.get("schema"), node.get("payload")) {
            _ if !self.has_schemas || self.schema.is_some() => (self.schema.clone(), &node),
            (Node::Object(members), Some(schema), Some(payload)) if members.len() == 2 => {
                (self.schema(schema)?, payload)
            }
            _ => {
                return Err(bad(
                    "JsonConverter expects an object of just \"schema\" and \"payload\"; \
                                for plain JSON set the converter's schemas.enable=false",
                ));
            }
        };
        Ok(Data { value: self.value(schema.as_ref(), payload)?, schema })
    }

    fn schema(&self, node: &Node) -> Java<Option<Arc<Schema>>> {
        if let Node::Null = node {
            return Ok(None);
        }
        let text = |name| node.get(name).and_then(Node::text).map(str::to_owned);
        let mut schema = Schema {
            optional: matches!(node.get("optional"), Some(Node::Boolean(true))),
            name: text("name"),
            version: node
                .get("version")
                .and_then(Node::integer)
                .and_then(|digits| digits.parse().ok()),
            doc: text("doc"),
            ..Schema::of(self.kind(node)?)
        };
        if let Some(Node::Object(parameters)) = node.get("parameters") {
            for (name, value) in parameters {
                let value =
                    value.text().ok_or_else(|| bad("a schema's parameters must be strings"))?;
                schema.parameters.insert(name.clone(), value.to_owned());
            }
        }
        if let Some(default) = node.get("default") {
            schema.default = self.value(Some(&Arc::new(schema.clone())), default)?;
            if !schema.admits(&schema.default) {
                return Err(Class::SchemaBuilder.because("a default does not fit its schema"));
            }
        }
        Ok(Some(Arc::new(schema)))
    }

    fn kind(&self, node: &Node) -> Java<Type> {
        let inner = |node: Option<&Node>, name| {
            let schema = node.map(|node| self.schema(node)).transpose()?.flatten();
            schema.ok_or_else(|| bad(format_args!("the schema lacks \"{name}\"")))
        };
        let member = |name| inner(node.get(name), name).map(Some);
        let field = |node: &Node| {
            let name = node.get("field").and_then(Node::text);
            let name =
                name.ok_or_else(|| bad("each of a struct's fields needs its name in \"field\""))?;
            Ok(Field::new(name, inner(Some(node), "type")?))
        };
        Ok(match (node.get("type").and_then(Node::text).unwrap_or_default(), node.get("fields")) {
            ("boolean", _) => Type::Boolean,
            ("int8", _) => Type::Int8,
            ("int16", _) => Type::Int16,
            ("int32", _) => Type::Int32,
            ("int64", _) => Type::Int64,
            ("float", _) => Type::Float32,
            ("double", _) => Type::Float64,
            ("bytes", _) => Type::Bytes,
            ("string", _) => Type::String,
            ("array", _) => Type::Array(member("items")?),
            ("map", _) => Type::Map(member("keys")?, member("values")?),
            ("struct", Some(Node::Array(fields))) => {
                Type::structure(fields.iter().map(field).collect::<Java<_>>()?)?
            }
            ("struct", _) => return Err(bad("a struct's schema needs an array \"fields\"")),
            (other, _) => {
                return Err(bad(format_args!(
                    "the schema's type {other:.40?} is not one of Connect's"
                )));
            }
        })
    }

    fn value(&self, schema: Option<&Arc<Schema>>, node: &Node) -> Java<Value> {
        let Some(schema) = schema else { return self.schemaless(node) };
        if let Node::Null = node {
            return match &schema.default {
                default if !default.is_null() && self.with_defaults => Ok(default.clone()),
                _ if schema.optional => Ok(Value::Null),
                _ => Err(bad(format_args!("a required {} is null or missing", schema.type_name()))),
            };
        }
        if let Some(logical) = schema.logical() {
            return logical_value(logical, schema, node);
        }
        // Single values are not checked: one of another JSON type reads as zero, false or null.
        Ok(match (&schema.kind, node) {
            (Type::Boolean, _) => Value::Boolean(matches!(node, Node::Boolean(true))),
            (Type::String, Node::Text(text)) => Value::String(text.clone()),
            (Type::Bytes, Node::Text(text)) => Value::Bytes(base64(text)?),
            (Type::String | Type::Bytes, _) => Value::Null,
            (Type::Array(items), _) => self.array(items.as_ref(), node)?,
            (Type::Map(keys, values), _) => self.map(keys.as_ref(), values.as_ref(), node)?,
            (Type::Struct(_), Node::Object(_)) => {
                Value::Struct(Struct::build(schema.clone(), |field| {
                    self.value(Some(&field.schema), node.get(&field.name).unwrap_or(&Node::Null))
                })?)
            }
            (Type::Struct(_), _) => return Err(bad("a struct must be a JSON object")),
            (kind, Node::Number(text)) => number(text, kind)?,
            (kind, _) => number("0", kind)?,
        })
    }

    fn schemaless(&self, node: &Node) -> Java<Value> {
        match node {
            Node::Null => Ok(Value::Null),
            Node::Boolean(flag) => Ok(Value::Boolean(*flag)),
            Node::Text(text) => Ok(Value::String(text.clone())),
            Node::Number(text) if node.integer().is_some() => number(text, &Type::Int64),
            Node::Number(text) => number(text, &Type::Float64),
            Node::Array(_) => self.array(None, node),
            Node::Object(_) => self.map(None, None, node),
        }
    }

    fn array(&self, schema: Option<&Arc<Schema>>, node: &Node) -> Java<Value> {
        let items: Java<_> = match node {
            Node::Array(items) => items.iter().map(|item| self.value(schema, item)).collect(),
            Node::Object(members) => {
                members.iter().map(|(_, item)| self.value(schema, item)).collect()
            }
            _ => Ok(Vec::new()),
        };
        items.map(Value::Array)
    }

    fn map(
        &self,
        keys: Option<&Arc<Schema>>,
        values: Option<&Arc<Schema>>,
        node: &Node,
    ) -> Java<Value> {
        let member = |(key, value): &(String, Node)| {
            Ok((Value::String(key.clone()), self.value(values, value)?))
        };
        let pair = |node: &Node| match node {
            Node::Array(pair) if pair.len() == 2 => {
                Ok((self.value(keys, &pair[0])?, self.value(values, &pair[1])?))
            }
            _ => Err(bad("a map's entry must be an array of key and value")),
        };
        let entries: Java<_> = match (node, keys.is_none_or(|keys| keys.kind == Type::String)) {
            (Node::Object(members), true) => members.iter().map(member).collect(),
            (Node::Array(pairs), false) => pairs.iter().map(pair).collect(),
            _ => {
                Err(bad("a map must be an object if its keys are strings, and otherwise an array"))
            }
        };
        let mut entries: Vec<_> = entries?;
        hash_order::arrange(&mut entries, hash_order::USUAL_CAPACITY);
        Ok(Value::Map(entries))
    }
}

fn exact(text: &str) -> Java<Value> {
    Value::decimal(text.parse().map_err(|_| bad("a number is out of range"))?)
}

fn number(text: &str, kind: &Type) -> Java<Value> {
    let number = text.parse().map(Value::Int64).or_else(|_| exact(text))?;
    Ok(number.to_number(kind).unwrap_or_default())
}

fn base64(text: &str) -> Java<Vec<u8>> {
    let compact: String = text.split_ascii_whitespace().collect();
    BASE64_STANDARD.decode(compact).map_err(|_| bad("bytes must be in base64"))
}

fn logical_value(logical: Logical, schema: &Schema, node: &Node) -> Java<Value> {
    match (logical, node, node.integer()) {
        (Logical::Decimal, Node::Number(text), _) => exact(text),
        (Logical::Decimal, Node::Text(text), _) => {
            let scale = schema.parameters.get("scale").and_then(|scale| scale.parse().ok());
            decimal_from_bytes(
                &base64(text)?,
                scale.ok_or_else(|| bad("a Decimal needs the parameter \"scale\""))?,
            )
        }
        (Logical::Timestamp, _, Some(digits)) => {
            logical.date(number(digits, &Type::Int64)?.long().unwrap_or(0))
        }
        (_, _, Some(digits)) if let Ok(number) = digits.parse::<i32>() => {
            logical.date(number.into())
        }
        _ => {
            Err(bad(format_args!("a {} must be a whole JSON number in its range", logical.name())))
        }
    }
}
