//! Kafka Connect's data model: what converters make, and transforms and sinks read.

pub(crate) mod hash_order;
mod number;
mod schema;
mod text;

use std::sync::Arc;

pub use bigdecimal::BigDecimal;
pub(crate) use number::decimal_from_bytes;
pub use schema::{Field, Logical, Schema, Type};
pub(crate) use text::TIME_FORMS;

use crate::error::{Class, Java};

/// A value, by its Java class.
#[derive(Clone, Debug, Default, PartialEq)]
#[allow(missing_docs)]
pub enum Value {
    #[default]
    Null,
    Boolean(bool),
    Int8(i8),
    Int16(i16),
    Int32(i32),
    Int64(i64),
    Float32(f32),
    Float64(f64),
    String(String),
    Bytes(Vec<u8>),
    Decimal(BigDecimal),
    /// A `java.util.Date` in epoch milliseconds: the value of a Timestamp, a Date or a Time.
    Date(i64),
    Array(Vec<Value>),
    Map(Vec<(Value, Value)>),
    Struct(Struct),
}

impl Value {
    /// Whether this is Java's null.
    pub fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    pub(crate) fn is_text(&self, text: &str) -> bool {
        matches!(self, Self::String(own) if own == text)
    }

    /// A Map's entry. A missing one is null.
    pub(crate) fn entry(&self, name: &str) -> &Self {
        let Self::Map(entries) = self else { return &Self::Null };
        entries.iter().find(|(key, _)| key.is_text(name)).map_or(&Self::Null, |(_, value)| value)
    }

    /// Sets a Map's entry.
    pub(crate) fn put(&mut self, name: &str, value: Self) {
        let Self::Map(entries) = self else { return };
        match entries.iter_mut().find(|(key, _)| key.is_text(name)) {
            Some((_, old)) => *old = value,
            None => entries.push((Self::String(name.to_owned()), value)),
        }
    }

    /// The schema type of a value that is not a container and has no logical type.
    pub(crate) fn primitive_type(&self) -> Option<Type> {
        Some(match self {
            Self::Boolean(_) => Type::Boolean,
            Self::Int8(_) => Type::Int8,
            Self::Int16(_) => Type::Int16,
            Self::Int32(_) => Type::Int32,
            Self::Int64(_) => Type::Int64,
            Self::Float32(_) => Type::Float32,
            Self::Float64(_) => Type::Float64,
            Self::String(_) => Type::String,
            Self::Bytes(_) => Type::Bytes,
            _ => return None,
        })
    }

    pub(crate) fn type_name(&self) -> &'static str {
        match self {
            Self::Decimal(_) => "Decimal",
            Self::Date(_) => "Timestamp",
            Self::Array(_) => "ARRAY",
            Self::Map(_) => "MAP",
            Self::Struct(_) => "STRUCT",
            other => other.primitive_type().map_or("null", |kind| kind.name()),
        }
    }
}

/// Values for the fields of a schema.
#[derive(Clone, Debug, PartialEq)]
pub struct Struct {
    schema: Arc<Schema>,
    values: Vec<Value>,
}

impl Struct {
    /// Asks for each field's value, and checks it as `Struct.put` does.
    pub(crate) fn build(
        schema: Arc<Schema>,
        mut value: impl FnMut(&Field) -> Java<Value>,
    ) -> Java<Self> {
        let checked = |field: &Field| {
            let value = value(field)?;
            if field.schema.admits(&value) {
                return Ok(value);
            }
            let (name, found, wanted) = (&field.name, value.type_name(), field.schema.type_name());
            Err(Class::Data
                .because(format_args!("the field {name} needs a valid {wanted}, not this {found}")))
        };
        let values = schema.fields().iter().map(checked).collect::<Java<_>>()?;
        Ok(Self { schema, values })
    }

    /// Its schema.
    pub fn schema(&self) -> &Arc<Schema> {
        &self.schema
    }

    /// Each field with its value. A null stays null, whatever the field's default.
    pub fn iter(&self) -> impl Iterator<Item = (&Field, &Value)> {
        self.schema.fields().iter().zip(&self.values)
    }

    pub(crate) fn get(&self, name: &str, with_default: bool) -> Java<(&Field, &Value)> {
        let (field, value) = self
            .iter()
            .find(|(field, _)| field.name == name)
            .ok_or_else(|| Class::Data.because(format_args!("the schema has no field {name}")))?;
        Ok((field, if value.is_null() && with_default { &field.schema.default } else { value }))
    }
}

/// A value, and its schema if it has one.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Data {
    /// `None` for schemaless data.
    pub schema: Option<Arc<Schema>>,
    /// The value.
    pub value: Value,
}

impl Data {
    pub(crate) fn new(schema: impl Into<Arc<Schema>>, value: Value) -> Self {
        Self { schema: Some(schema.into()), value }
    }

    pub(crate) fn schemaless(value: Value) -> Self {
        Self { schema: None, value }
    }

    pub(crate) fn primitive(value: Value) -> Self {
        Self { schema: value.primitive_type().map(|kind| Schema::of(kind).into()), value }
    }

    /// Connect's name for the type: `INT64`, `STRING`, `Timestamp` and so on.
    pub fn type_name(&self) -> &'static str {
        self.schema.as_ref().map_or(self.value.type_name(), |schema| schema.type_name())
    }
}
