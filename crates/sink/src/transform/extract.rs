//! `ExtractField` and `ValueToKey`.

use std::sync::Arc;

use super::{Apply, Side, lacks_fields, new_struct, require_map, require_struct, with_defaults};
use crate::data::{Data, Field, Schema, Type, Value, hash_order};
use crate::error::{Class, Error, Java};
use crate::origin::{Carrier, Origin};
use crate::worker::Jvm;
use crate::{Settings, SinkRecord};

/// A field's name, which leads into nested fields under `field.syntax.version=V2`.
struct Path {
    text: String,
    steps: Vec<String>,
}

impl Path {
    fn all(texts: Vec<String>, key: &str, settings: &mut Settings) -> Result<Vec<Self>, Error> {
        let nests =
            settings.choice("field.syntax.version", &[("V1", false), ("V2", true)])? == Some(true);
        if nests && texts.iter().any(|text| text.contains('`')) {
            return Err(settings.unmodelled(key, "quotes a name in backticks"));
        }
        let path = |text: String| Self {
            steps: text.split(|char| nests && char == '.').map(str::to_owned).collect(),
            text,
        };
        Ok(texts.into_iter().map(path).collect())
    }

    fn schema(&self, root: &Arc<Schema>) -> Java<Option<Arc<Schema>>> {
        let mut schema = root;
        for step in &self.steps {
            if !matches!(schema.kind, Type::Struct(_)) {
                return Err(Class::Data.because(format_args!(
                    "{} looks for a field in a {}",
                    self.text,
                    schema.type_name()
                )));
            }
            let Some(field) = schema.field(step) else { return Ok(None) };
            schema = &field.schema;
        }
        Ok(Some(schema.clone()))
    }

    fn value(&self, root: &Value, with_defaults: bool) -> Java<Value> {
        let value = self.steps.iter().try_fold(root, |value, step| match value {
            Value::Null | Value::Map(_) => Ok(value.entry(step)),
            Value::Struct(fields) => fields.get(step, with_defaults).map(|(_, value)| value),
            other => Err(lacks_fields(other)),
        });
        value.cloned()
    }
}

pub struct ExtractField {
    side: Side,
    path: Path,
    with_defaults: bool,
}

impl ExtractField {
    pub fn new(side: Side, settings: &mut Settings) -> Result<Self, Error> {
        let path = Path::all(vec![settings.required("field")?], "field", settings)?.remove(0);
        Ok(Self { side, path, with_defaults: with_defaults(settings)? })
    }
}

impl Apply for ExtractField {
    fn trace_back(&self, origin: &mut Origin) {
        if let (Side::Value, Carrier::Field(path)) = (self.side, &mut origin.carrier) {
            *path = [&self.path.steps[..], path].concat();
        }
    }

    fn apply(&self, record: &mut SinkRecord, _: Jvm) -> Java<()> {
        let data = self.side.of(record);
        let unknown = || {
            Class::IllegalArgument
                .because(format_args!("the schema has no field {}", self.path.text))
        };
        let schema =
            data.schema.as_ref().map(|schema| self.path.schema(schema)?.ok_or_else(unknown));
        *data = Data {
            schema: schema.transpose()?,
            value: self.path.value(&data.value, self.with_defaults)?,
        };
        Ok(())
    }
}

pub struct ValueToKey {
    paths: Vec<Path>,
    with_defaults: bool,
}

impl ValueToKey {
    pub fn new(settings: &mut Settings) -> Result<Self, Error> {
        let paths = Path::all(settings.required_list("fields")?, "fields", settings)?;
        Ok(Self { paths, with_defaults: with_defaults(settings)? })
    }
}

impl Apply for ValueToKey {
    fn apply(&self, record: &mut SinkRecord, _: Jvm) -> Java<()> {
        let Data { schema, value } = &mut record.value;
        let mut key = Value::Map(Vec::new());
        let fields = if schema.is_some() {
            let root = require_struct(value)?.schema();
            let field = |path: &Path| match path.schema(root)? {
                Some(schema) => Ok(Field::new(&path.text, schema)),
                None => {
                    Err(Class::Data.because(format_args!("the schema has no field {}", path.text)))
                }
            };
            Some(Type::structure(self.paths.iter().map(field).collect::<Java<_>>()?)?)
        } else {
            require_map(value).map(|_| None)?
        };
        for path in &self.paths {
            key.put(&path.text, path.value(value, self.with_defaults)?);
        }
        record.key = match fields {
            Some(fields) => {
                new_struct(Schema::of(fields), |field| Ok(key.entry(&field.name).clone()))?
            }
            None => {
                hash_order::arrange(require_map(&mut key)?, self.paths.len());
                Data::schemaless(key)
            }
        };
        Ok(())
    }
}
