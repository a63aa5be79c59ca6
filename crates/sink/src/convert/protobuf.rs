//! `ProtobufConverter` with its default settings, under which every field is optional.

use std::sync::Arc;

use prost_reflect::{
    DynamicMessage, FieldDescriptor, Kind, MessageDescriptor, OneofDescriptor, ReflectMessage,
    Value as Proto,
};

use crate::data::{Data, Field, Logical, Schema, Struct, Type, Value};
use crate::error::{Class, Java, unmodelled};

const TIMESTAMP: &str = "google.protobuf.Timestamp";
/// Other messages that become logical types.
const UNMODELLED: [&str; 3] =
    ["google.type.Date", "google.type.TimeOfDay", "confluent.type.Decimal"];
/// Bounds the schema of a recursive message, and the depth of the stack.
const MAX_MESSAGES: usize = 200;

pub fn read(descriptor: &MessageDescriptor, body: &[u8]) -> Java<Data> {
    let schema = Arc::new(message_schema(descriptor, &mut 0)?);
    let message = DynamicMessage::decode(descriptor.clone(), body)
        .map_err(|cause| Class::Data.because(cause))?;
    Ok(Data::new(schema.clone(), message_value(&schema, &message)?))
}

/// Each `oneof` under the name of its struct. A proto3 `optional` field's does not count.
fn oneofs(message: &MessageDescriptor) -> impl Iterator<Item = (String, OneofDescriptor)> {
    let declared = message.oneofs().filter(|oneof| !oneof.is_synthetic());
    declared.enumerate().map(|(index, oneof)| (format!("{}_{index}", oneof.name()), oneof))
}

fn message_schema(message: &MessageDescriptor, count: &mut usize) -> Java<Schema> {
    *count += 1;
    if *count > MAX_MESSAGES {
        return Err(unmodelled("a recursive or very large Protobuf message").into());
    }
    match message.full_name() {
        TIMESTAMP => return Ok(Logical::Timestamp.schema()),
        name if UNMODELLED.contains(&name) => {
            return Err(unmodelled(format_args!("the message {name}")).into());
        }
        _ => {}
    }
    let mut field =
        |field: FieldDescriptor| Ok(Field::new(field.name(), field_schema(&field, count)?));
    let mut fields = Vec::new();
    for (name, oneof) in oneofs(message) {
        let members = Type::Struct(oneof.fields().map(&mut field).collect::<Java<_>>()?);
        fields.push(Field::new(&name, Schema::of(members).optional(true)));
    }
    for plain in message
        .fields()
        .filter(|field| field.containing_oneof().is_none_or(|oneof| oneof.is_synthetic()))
    {
        fields.push(field(plain)?);
    }
    Ok(Schema { name: Some(message.name().to_owned()), ..Schema::of(Type::structure(fields)?) })
}

fn field_schema(field: &FieldDescriptor, count: &mut usize) -> Java<Schema> {
    let single = match field.kind() {
        Kind::Message(entry) if field.is_map() => {
            let mut part = |field| field_schema(&field, count).map(|schema| Some(schema.into()));
            Schema::of(Type::Map(
                part(entry.map_entry_key_field())?,
                part(entry.map_entry_value_field())?,
            ))
        }
        Kind::Message(message) => message_schema(&message, count)?,
        Kind::Bool => Schema::of(Type::Boolean),
        Kind::Float => Schema::of(Type::Float32),
        Kind::Double => Schema::of(Type::Float64),
        Kind::Bytes => Schema::of(Type::Bytes),
        Kind::String | Kind::Enum(_) => Schema::of(Type::String),
        Kind::Int32 | Kind::Sint32 | Kind::Sfixed32 => Schema::of(Type::Int32),
        _ => Schema::of(Type::Int64),
    }
    .optional(true);
    Ok(if field.is_list() {
        Schema::of(Type::Array(Some(single.into()))).optional(true)
    } else {
        single
    })
}

fn message_value(schema: &Arc<Schema>, message: &DynamicMessage) -> Java<Value> {
    let descriptor = message.descriptor();
    if descriptor.full_name() == TIMESTAMP {
        let seconds =
            message.get_field_by_name("seconds").and_then(|value| value.as_i64()).unwrap_or(0);
        let nanos =
            message.get_field_by_name("nanos").and_then(|value| value.as_i32()).unwrap_or(0);
        if !(-62_135_596_800..=253_402_300_799).contains(&seconds)
            || !(0..1_000_000_000).contains(&nanos)
        {
            return Err(
                Class::IllegalArgument.because("a Timestamp is outside the years 1 to 9999")
            );
        }
        return Ok(Value::Date(seconds * 1000 + i64::from(nanos) / 1_000_000));
    }
    let fields = Struct::build(schema.clone(), |field| {
        let oneof = oneofs(&descriptor).find(|(name, _)| *name == field.name);
        match (descriptor.get_field_by_name(&field.name), oneof) {
            (Some(own), _) if message.has_field(&own) || !own.supports_presence() => {
                value(&field.schema, &own, &message.get_field(&own))
            }
            (None, Some((_, oneof))) if oneof.fields().any(|own| message.has_field(&own)) => {
                message_value(&field.schema, message)
            }
            _ => Ok(Value::Null),
        }
    });
    fields.map(Value::Struct)
}

fn value(schema: &Arc<Schema>, field: &FieldDescriptor, own: &Proto) -> Java<Value> {
    Ok(match (own, &schema.kind, field.kind()) {
        (&Proto::Bool(flag), ..) => Value::Boolean(flag),
        (&Proto::I32(number), ..) => Value::Int32(number),
        (&Proto::I64(number), ..) => Value::Int64(number),
        (&Proto::U32(number), ..) => Value::Int64(number.into()),
        (&Proto::U64(number), ..) => Value::Int64(number as i64),
        (&Proto::F32(number), ..) => Value::Float32(number),
        (&Proto::F64(number), ..) => Value::Float64(number),
        (Proto::String(text), ..) => Value::String(text.clone()),
        (Proto::Bytes(bytes), ..) => Value::Bytes(bytes.to_vec()),
        (Proto::Message(message), ..) => message_value(schema, message)?,
        (&Proto::EnumNumber(number), _, Kind::Enum(names))
            if let Some(named) = names.get_value(number) =>
        {
            Value::String(named.name().to_owned())
        }
        (Proto::List(items), Type::Array(Some(schema)), _) => {
            Value::Array(items.iter().map(|item| value(schema, field, item)).collect::<Java<_>>()?)
        }
        (Proto::Map(entries), Type::Map(Some(keys), Some(values)), Kind::Message(entry)) => {
            let mut sorted: Vec<_> = entries.iter().collect();
            sorted.sort_by_key(|(key, _)| *key);
            let pairs = sorted.into_iter().map(|(key, item)| {
                Ok((
                    value(keys, &entry.map_entry_key_field(), &key.clone().into())?,
                    value(values, &entry.map_entry_value_field(), item)?,
                ))
            });
            Value::Map(pairs.collect::<Java<_>>()?)
        }
        _ => return Err(unmodelled("a number that its enum does not name").into()),
    })
}
