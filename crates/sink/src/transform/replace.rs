//! `ReplaceField`.

use std::collections::{BTreeMap, HashMap};

use super::{Apply, Side, new_struct, require_map, require_struct, with_defaults};
use crate::data::{Data, Field, Type, Value, hash_order};
use crate::error::{Error, Java, unmodelled};
use crate::origin::{Carrier, Origin};
use crate::worker::Jvm;
use crate::{Settings, SinkRecord};

pub struct ReplaceField {
    side: Side,
    exclude: Vec<String>,
    include: Vec<String>,
    renames: BTreeMap<String, String>,
    with_defaults: bool,
}

impl ReplaceField {
    pub fn new(side: Side, settings: &mut Settings) -> Result<Self, Error> {
        let pair = |item: &String| match item.split(':').collect::<Vec<_>>()[..] {
            [old, new] if !new.is_empty() => Some((old.to_owned(), new.to_owned())),
            _ => None,
        };
        let renames = settings.list("renames")?.iter().map(pair).collect::<Option<_>>();
        Ok(Self {
            side,
            exclude: settings.list("exclude")?,
            include: settings.list("include")?,
            renames: renames
                .ok_or_else(|| settings.invalid("renames", "must be pairs such as old:new"))?,
            with_defaults: with_defaults(settings)?,
        })
    }

    /// `None` if the field is dropped.
    fn new_name<'a>(&'a self, name: &'a String) -> Option<&'a String> {
        let stays = !self.exclude.contains(name)
            && (self.include.is_empty() || self.include.contains(name));
        stays.then(|| self.renames.get(name).unwrap_or(name))
    }

    /// The field that Java reads a value from: the renamed one, even if there is none.
    fn old_name<'a>(&'a self, name: &'a String) -> Result<&'a String, Error> {
        let mut sources = self.renames.iter().filter(|(_, new)| *new == name).map(|(old, _)| old);
        let source = sources.next().unwrap_or(name);
        if sources.next().is_some() { Err(collision(name)) } else { Ok(source) }
    }

    fn replace_in_struct(&self, value: &Value) -> Java<Data> {
        let old = require_struct(value)?;
        let renamed =
            |field: &Field| Some(Field::new(self.new_name(&field.name)?, field.schema.clone()));
        let fields = Type::structure(old.schema().fields().iter().filter_map(renamed).collect())?;
        new_struct(old.schema().basics(fields), |field| {
            Ok(old.get(self.old_name(&field.name)?, self.with_defaults)?.1.clone())
        })
    }

    fn replace_in_map(&self, entries: &[(Value, Value)]) -> Result<Vec<(Value, Value)>, Error> {
        let (mut kept, mut seen) = (Vec::new(), HashMap::new());
        for (key, value) in entries {
            let Value::String(key) = key else { continue };
            let Some(name) = self.new_name(key) else { continue };
            match seen.insert(name, value) {
                None => kept.push((Value::String(name.clone()), value.clone())),
                Some(other) if other != value => return Err(collision(name)),
                Some(_) => {}
            }
        }
        hash_order::arrange(&mut kept, entries.len());
        Ok(kept)
    }
}

fn collision(name: &str) -> Error {
    unmodelled(format_args!(
        "ReplaceField gives two fields the name {name}, and the hash order that picks one"
    ))
}

impl Apply for ReplaceField {
    fn trace_back(&self, origin: &mut Origin) {
        if let (Side::Value, Carrier::Field(path)) = (self.side, &mut origin.carrier)
            && let Some(name) = path.first_mut()
            && let Ok(old) = self.old_name(name).cloned()
        {
            *name = old;
        }
    }

    fn apply(&self, record: &mut SinkRecord, _: Jvm) -> Java<()> {
        let data = self.side.of(record);
        match data.schema {
            _ if data.value.is_null() => {}
            Some(_) => *data = self.replace_in_struct(&data.value)?,
            None => data.value = Value::Map(self.replace_in_map(require_map(&mut data.value)?)?),
        }
        Ok(())
    }
}
