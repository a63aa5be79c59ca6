//! What `AvroConverter` and `ProtobufConverter` share: a schema's id before each body.

use std::collections::HashMap;

use franker_testdata::{Schema, framing, protobuf};

use super::avro::AvroReader;
use crate::data::Data;
use crate::error::{Class, Error, Java};

/// The schemas that the worker would find in its registry.
#[derive(Default)]
pub struct Schemas {
    avro: HashMap<u32, AvroReader>,
    protobuf: HashMap<u32, protobuf::Schema>,
}

impl Schemas {
    pub fn add(&mut self, id: u32, schema: &Schema) -> Result<(), Error> {
        match schema {
            Schema::Avro(schema) => drop(self.avro.insert(id, AvroReader::new(schema.text())?)),
            Schema::Protobuf(schema) => drop(self.protobuf.insert(id, schema.clone())),
            _ => return Err(crate::error::unmodelled("this kind of schema")),
        }
        Ok(())
    }

    pub fn read_avro(&self, bytes: &[u8]) -> Java<Data> {
        let (reader, body) = self.find(&self.avro, bytes)?;
        reader.read(body)
    }

    pub fn read_protobuf(&self, bytes: &[u8]) -> Java<Data> {
        let (schema, rest) = self.find(&self.protobuf, bytes)?;
        let (indexes, body) =
            framing::split_indexes(rest).map_err(|cause| Class::Data.because(cause))?;
        let schema = schema.clone().at(&indexes).map_err(|cause| Class::Data.because(cause))?;
        super::protobuf::read(schema.descriptor(), body)
    }

    fn find<'a, T>(
        &self,
        of_kind: &'a HashMap<u32, T>,
        bytes: &'a [u8],
    ) -> Java<(&'a T, &'a [u8])> {
        if bytes.first() == Some(&1) {
            return Err(crate::error::unmodelled("a schema named by its GUID").into());
        }
        let (id, rest) = framing::split(bytes).map_err(|cause| {
            Class::Data.because(format_args!("{cause}; write it through a Schema Registry"))
        })?;
        match of_kind.get(&id) {
            Some(schema) => Ok((schema, rest)),
            None if self.avro.contains_key(&id) || self.protobuf.contains_key(&id) => {
                Err(Class::Data.because("the schema is of another kind than the converter reads"))
            }
            None => Err(Error::UnknownSchema(id).into()),
        }
    }
}
