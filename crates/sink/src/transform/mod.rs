//! The chain of single message transforms.

mod cast;
mod extract;
mod headers;
mod insert;
mod replace;
mod router;
mod timestamp;

use std::collections::HashSet;
use std::sync::Arc;

use crate::data::{Data, Field, Schema, Struct, Value, hash_order};
use crate::error::{Class, Error, Halt, Java};
use crate::origin::Origin;
use crate::worker::Jvm;
use crate::{Settings, SinkRecord};
pub use router::JavaRegex;

const PACKAGE: &str = "org.apache.kafka.connect.transforms.";

/// One of Kafka's transforms, configured.
pub trait Apply: Send + Sync {
    fn apply(&self, record: &mut SinkRecord, jvm: Jvm) -> Java<()>;

    /// Whether an explanation may show what it writes. A literal from the settings may be a secret.
    fn shows_values(&self) -> bool {
        true
    }

    /// Moves `origin` to where its content is before this transform.
    fn trace_back(&self, _origin: &mut Origin) {}

    /// Likely mistakes in its settings.
    fn traps(&self) -> Vec<&'static str> {
        Vec::new()
    }
}

pub struct Transform {
    pub alias: String,
    pub class: String,
    pub action: Box<dyn Apply>,
}

impl Transform {
    pub fn chain(connector: &mut Settings) -> Result<Vec<Self>, Error> {
        let (aliases, mut seen) = (connector.list("transforms")?, HashSet::new());
        if !aliases.iter().all(|alias| seen.insert(alias)) {
            return Err(connector.invalid("transforms", "names a transform twice"));
        }
        let mut all = connector.section("transforms");
        aliases.iter().map(|alias| Self::new(alias, all.section(alias))).collect()
    }

    fn new(alias: &str, mut settings: Settings) -> Result<Self, Error> {
        let class = settings.required("type")?;
        let name = class.strip_prefix(PACKAGE).unwrap_or_default();
        let (name, side) = match name.split_once('$') {
            Some((name, "Key")) => (name, Some(Side::Key)),
            Some((name, "Value")) => (name, Some(Side::Value)),
            _ => (name, None),
        };
        let own = &mut settings;
        let action: Box<dyn Apply> = match (name, side) {
            ("Cast", Some(side)) => Box::new(cast::Cast::new(side, own)?),
            ("InsertField", Some(side)) => Box::new(insert::InsertField::new(side, own)?),
            ("ExtractField", Some(side)) => Box::new(extract::ExtractField::new(side, own)?),
            ("ReplaceField", Some(side)) => Box::new(replace::ReplaceField::new(side, own)?),
            ("HeaderFrom", Some(side)) => Box::new(headers::HeaderFrom::new(side, own)?),
            ("TimestampConverter", Some(side)) => {
                Box::new(timestamp::TimestampConverter::new(side, own)?)
            }
            ("ValueToKey", None) => Box::new(extract::ValueToKey::new(own)?),
            ("InsertHeader", None) => Box::new(headers::InsertHeader::new(own)?),
            ("DropHeaders", None) => Box::new(headers::DropHeaders::new(own)?),
            ("RegexRouter", None) => Box::new(router::RegexRouter::new(own)?),
            _ => return Err(settings.unmodelled("type", "names another transform")),
        };
        settings.finish("plugin.version")?;
        Ok(Self { alias: alias.to_owned(), class, action })
    }
}

/// What a transform works on: `$Key` or `$Value`.
#[derive(Clone, Copy, PartialEq)]
enum Side {
    Key,
    Value,
}

impl Side {
    fn of(self, record: &mut SinkRecord) -> &mut Data {
        match self {
            Self::Key => &mut record.key,
            Self::Value => &mut record.value,
        }
    }
}

fn with_defaults(settings: &mut Settings) -> Result<bool, Error> {
    settings.flag("replace.null.with.default", true)
}

fn lacks_fields(value: &Value) -> Halt {
    let found = value.type_name();
    Class::Data.because(format_args!(
        "it needs fields, and gets {found}; use a converter that gives a Struct or a schemaless Map"
    ))
}

fn require_struct(value: &Value) -> Java<&Struct> {
    if let Value::Struct(fields) = value { Ok(fields) } else { Err(lacks_fields(value)) }
}

fn require_map(value: &mut Value) -> Java<&mut Vec<(Value, Value)>> {
    if let Value::Map(entries) = value { Ok(entries) } else { Err(lacks_fields(value)) }
}

/// Changes a schemaless value as Java does, in a copy whose entries may be in another order.
fn edit_map(value: &mut Value, edit: impl FnOnce(&mut Value) -> Java<()>) -> Java<()> {
    let capacity = hash_order::capacity_of_copy(require_map(value)?.len());
    edit(value)?;
    hash_order::arrange(require_map(value)?, capacity);
    Ok(())
}

fn new_struct(schema: Schema, value: impl FnMut(&Field) -> Java<Value>) -> Java<Data> {
    let schema = Arc::new(schema);
    Ok(Data::new(schema.clone(), Value::Struct(Struct::build(schema, value)?)))
}
