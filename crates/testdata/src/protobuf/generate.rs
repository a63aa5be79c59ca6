//! Makes a message for each event.

use prost_reflect::{DynamicMessage, FieldDescriptor, Kind, MessageDescriptor, Value};

use super::Schema;
use crate::events::{Event, Fields, IdPlace};
use crate::random::Random;
use crate::time::{Encoding, TIME_HEADER, Time, Unit, Zone};
use crate::{Error, Result};

/// Below this depth, or past this many, fields that hold messages are left unset.
const MAX_DEPTH: usize = 5;
const MAX_MESSAGES: usize = 1000;

#[derive(Debug)]
pub(crate) struct Generator {
    message: MessageDescriptor,
    id: Option<FieldDescriptor>,
    time: Option<(FieldDescriptor, Encoding)>,
}

impl Generator {
    pub fn new(schema: &Schema, fields: &Fields) -> Result<(Self, IdPlace)> {
        let message = schema.message.clone();
        let find = |given: Option<&str>, usual| {
            let field = message.get_field_by_name(given.unwrap_or(usual));
            let field = field.filter(|it| {
                !it.is_list() && (is_timestamp(it) || number(&it.kind(), 0).is_some())
            });
            match (given, field) {
                (Some(name), None) => {
                    Err(error!("it is no integer, string or timestamp at the top of the message")
                        .within(name))
                }
                (_, field) => Ok(field.filter(|it| !is_timestamp(it))),
            }
        };
        let id = find(fields.id.as_deref(), "id")?;
        let time = find(fields.time.as_ref().map(|it| &*it.name), TIME_HEADER)?.map(|field| {
            let usual = if field.kind() == Kind::String {
                Encoding::Rfc3339
            } else {
                Encoding::Epoch(Unit::Millis)
            };
            (field, fields.time.as_ref().and_then(|it| it.encoding.clone()).unwrap_or(usual))
        });
        let place =
            id.as_ref().map_or(IdPlace::Header, |field| IdPlace::Field(field.name().into()));
        Ok((Self { message, id, time }, place))
    }

    pub fn write(&self, event: &Event, zone: &Zone, out: &mut Vec<u8>) -> Result<()> {
        let mut maker = Maker { random: event.random.clone(), time: event.time, messages: 0 };
        let mut message = maker.message(&self.message, 0)?;
        let mut set = |field: &FieldDescriptor, text: &str| {
            let value = match field.kind() {
                Kind::String => Some(Value::String(text.into())),
                kind => text.parse().ok().and_then(|it| number(&kind, it)),
            };
            let value = value.ok_or_else(|| error!("{text} does not fit").within(field.name()))?;
            message.try_set_field(field, value).map_err(Error::new)
        };
        self.id.iter().try_for_each(|field| set(field, &event.id.to_string()))?;
        if let Some((field, encoding)) = &self.time {
            let mut text = Vec::new();
            encoding.write(event.time, zone, &mut text)?;
            set(field, &String::from_utf8_lossy(&text))?;
        }
        prost::Message::encode(&message, out).map_err(Error::new)
    }
}

fn is_timestamp(field: &FieldDescriptor) -> bool {
    field.kind().as_message().is_some_and(|it| it.full_name() == "google.protobuf.Timestamp")
}

fn number(kind: &Kind, number: i64) -> Option<Value> {
    Some(match kind {
        Kind::Int32 | Kind::Sint32 | Kind::Sfixed32 => Value::I32(number.try_into().ok()?),
        Kind::Uint32 | Kind::Fixed32 => Value::U32(number.try_into().ok()?),
        Kind::Int64 | Kind::Sint64 | Kind::Sfixed64 => Value::I64(number),
        Kind::Uint64 | Kind::Fixed64 => Value::U64(number.try_into().ok()?),
        Kind::String => Value::String(number.to_string()),
        _ => return None,
    })
}

struct Maker {
    random: Random,
    time: Time,
    messages: usize,
}

impl Maker {
    fn message(&mut self, descriptor: &MessageDescriptor, depth: usize) -> Result<DynamicMessage> {
        self.messages += 1;
        let mut message = DynamicMessage::new(descriptor.clone());
        let chosen: Vec<_> = descriptor
            .oneofs()
            .filter_map(|it| it.fields().nth(self.random.below(it.fields().len() as u64) as usize))
            .collect();
        for field in descriptor.fields().filter(|it| it.containing_oneof().is_none()).chain(chosen)
        {
            // A map has one entry, because several would be written in no fixed order.
            let value = match (self.value(&field, depth)?, field.is_list()) {
                (None, _) => continue,
                (Some(Value::Message(entry)), _) if field.is_map() => {
                    let [key, value] =
                        [1, 2].map(|tag| entry.get_field_by_number(tag).map(|it| it.into_owned()));
                    let has_value = entry.has_field_by_number(2);
                    Value::Map(
                        key.and_then(Value::into_map_key)
                            .zip(value)
                            .filter(|_| has_value)
                            .into_iter()
                            .collect(),
                    )
                }
                (Some(first), true) => {
                    Value::List([first].into_iter().chain(self.value(&field, depth)?).collect())
                }
                (Some(value), false) => value,
            };
            message.try_set_field(&field, value).map_err(Error::new)?;
        }
        Ok(message)
    }

    fn value(&mut self, field: &FieldDescriptor, depth: usize) -> Result<Option<Value>> {
        let (draw, mut word) = (self.random.below(100_000), Vec::new());
        Ok(Some(match field.kind() {
            Kind::Bool => Value::Bool(draw % 2 == 0),
            Kind::Float => Value::F32(draw as f32 / 100.0),
            Kind::Double => Value::F64(draw as f64 / 100.0),
            Kind::Bytes => Value::Bytes(self.random.bits().to_be_bytes().to_vec().into()),
            Kind::String => {
                self.random.letters(6 + draw % 7, &mut word);
                Value::String(String::from_utf8_lossy(&word).into())
            }
            Kind::Enum(it) => Value::EnumNumber(
                it.values().nth(draw as usize % it.values().len()).map_or(0, |it| it.number()),
            ),
            Kind::Message(inner) if is_timestamp(field) => {
                let (seconds, mut stamp) =
                    (self.time.to_epoch(Unit::Seconds)?, DynamicMessage::new(inner));
                let nanos = self.time.nanos_since(Time::from_epoch(seconds, Unit::Seconds));
                stamp.try_set_field_by_number(1, Value::I64(seconds)).map_err(Error::new)?;
                stamp.try_set_field_by_number(2, Value::I32(nanos as i32)).map_err(Error::new)?;
                Value::Message(stamp)
            }
            // Random content would not be valid for these.
            Kind::Message(inner)
                if matches!(
                    inner.full_name(),
                    "google.protobuf.Any"
                        | "google.protobuf.Struct"
                        | "google.protobuf.Value"
                        | "google.protobuf.ListValue"
                ) =>
            {
                return Ok(None);
            }
            Kind::Message(_) if depth >= MAX_DEPTH || self.messages > MAX_MESSAGES => {
                return Ok(None);
            }
            Kind::Message(inner) => Value::Message(self.message(&inner, depth + 1)?),
            kind => return Ok(number(&kind, draw as i64)),
        }))
    }
}
