//! Connect's schemas.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use super::Value;
use crate::error::{Class, Java};

const LOGICAL_PACKAGE: &str = "org.apache.kafka.connect.data.";

/// A schema's type, with the schemas inside it. Those of a header's array or map are `None`.
#[derive(Clone, Debug, PartialEq)]
#[allow(missing_docs)]
pub enum Type {
    Boolean,
    Int8,
    Int16,
    Int32,
    Int64,
    Float32,
    Float64,
    String,
    Bytes,
    Array(Option<Arc<Schema>>),
    Map(Option<Arc<Schema>>, Option<Arc<Schema>>),
    Struct(Vec<Field>),
}

impl Type {
    /// Connect's name for it.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Boolean => "BOOLEAN",
            Self::Int8 => "INT8",
            Self::Int16 => "INT16",
            Self::Int32 => "INT32",
            Self::Int64 => "INT64",
            Self::Float32 => "FLOAT32",
            Self::Float64 => "FLOAT64",
            Self::String => "STRING",
            Self::Bytes => "BYTES",
            Self::Array(_) => "ARRAY",
            Self::Map(..) => "MAP",
            Self::Struct(_) => "STRUCT",
        }
    }

    pub(crate) fn structure(fields: Vec<Field>) -> Java<Self> {
        let mut names = HashSet::new();
        if let Some(Field { name, .. }) = fields.iter().find(|field| !names.insert(&field.name)) {
            return Err(Class::SchemaBuilder
                .because(format_args!("the schema would have two fields named {name}")));
        }
        Ok(Self::Struct(fields))
    }
}

/// A type that Connect knows by the schema's name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Logical {
    Timestamp,
    Date,
    Time,
    Decimal,
}

impl Logical {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Timestamp => "Timestamp",
            Self::Date => "Date",
            Self::Time => "Time",
            Self::Decimal => "Decimal",
        }
    }

    pub(crate) fn schema(self) -> Schema {
        let kind = match self {
            Self::Timestamp => Type::Int64,
            Self::Date | Self::Time => Type::Int32,
            Self::Decimal => Type::Bytes,
        };
        Schema {
            name: Some([LOGICAL_PACKAGE, self.name()].concat()),
            version: Some(1),
            ..Schema::of(kind)
        }
    }

    /// The value of a Timestamp, Date or Time, from the number that stands for it.
    pub(crate) fn date(self, number: i64) -> Java<Value> {
        match self {
            Self::Date => Ok(Value::Date(number.wrapping_mul(crate::time::DAY))),
            Self::Time if !(0..=crate::time::DAY).contains(&number) => {
                Err(Class::Data.because("a Time must be milliseconds within one day"))
            }
            _ => Ok(Value::Date(number)),
        }
    }
}

/// A field of a struct.
#[derive(Clone, Debug, PartialEq)]
#[allow(missing_docs)]
pub struct Field {
    pub name: String,
    pub schema: Arc<Schema>,
}

impl Field {
    pub(crate) fn new(name: &str, schema: impl Into<Arc<Schema>>) -> Self {
        Self { name: name.to_owned(), schema: schema.into() }
    }
}

/// The members of Connect's `Schema`. A difference in any of them starts a new object.
#[derive(Clone, Debug, PartialEq)]
#[allow(missing_docs)]
pub struct Schema {
    pub kind: Type,
    pub optional: bool,
    /// Null if there is none.
    pub default: Value,
    pub name: Option<String>,
    pub version: Option<i32>,
    pub doc: Option<String>,
    pub parameters: BTreeMap<String, String>,
}

impl Schema {
    pub(crate) fn of(kind: Type) -> Self {
        let (default, parameters) = Default::default();
        Self { kind, optional: false, default, name: None, version: None, doc: None, parameters }
    }

    pub(crate) fn optional(self, optional: bool) -> Self {
        Self { optional, ..self }
    }

    /// What a transform keeps of a schema: name, version, doc and parameters.
    pub(crate) fn basics(&self, kind: Type) -> Self {
        let (name, doc, parameters) =
            (self.name.clone(), self.doc.clone(), self.parameters.clone());
        Self { name, version: self.version, doc, parameters, ..Self::of(kind) }
    }

    /// Its logical type, if any.
    pub fn logical(&self) -> Option<Logical> {
        let name = self.name.as_ref()?.strip_prefix(LOGICAL_PACKAGE)?;
        let all = [Logical::Timestamp, Logical::Date, Logical::Time, Logical::Decimal];
        all.into_iter().find(|logical| logical.name() == name)
    }

    /// The fields of a struct. Other types have none.
    pub fn fields(&self) -> &[Field] {
        if let Type::Struct(fields) = &self.kind { fields } else { &[] }
    }

    pub(crate) fn field(&self, name: &str) -> Option<&Field> {
        self.fields().iter().find(|field| field.name == name)
    }

    pub(crate) fn type_name(&self) -> &'static str {
        self.logical().map_or(self.kind.name(), Logical::name)
    }

    pub(crate) fn admits(&self, value: &Value) -> bool {
        let inner = |schema: &Option<Arc<Self>>, value| {
            schema.as_ref().is_none_or(|schema| schema.admits(value))
        };
        match (value, self.logical(), &self.kind) {
            (Value::Null, ..) => self.optional,
            (_, Some(Logical::Decimal), _) => matches!(value, Value::Decimal(_)),
            (_, Some(_), _) => matches!(value, Value::Date(_)),
            (Value::Array(items), _, Type::Array(schema)) => {
                items.iter().all(|item| inner(schema, item))
            }
            (Value::Map(entries), _, Type::Map(keys, values)) => {
                entries.iter().all(|(key, value)| inner(keys, key) && inner(values, value))
            }
            (Value::Struct(_), _, Type::Struct(_)) => true,
            (_, _, kind) => value.primitive_type().as_ref() == Some(kind),
        }
    }
}
