//! Turns a serde value into the datum that its JSON would give, mostly without that JSON.
//!
//! Structs with their fields in the schema's order, sequences, options and plain scalars are
//! written directly. Any other part, and any that does not fit, goes through [`super::read`],
//! which alone knows the other spellings and words the errors.

use serde::ser::{self, Impossible, Serialize};

use super::{Field, Kind, Logical, MAX_DEPTH, Node, NodeId, Schema, write_sized};
use crate::framing::write_long;
use crate::schema::Reading;
use crate::{Error, Result};

impl Schema {
    pub(crate) fn serialize<T: Serialize + ?Sized>(
        &self,
        value: &T,
        reading: Reading<'_>,
        out: &mut Vec<u8>,
    ) -> Result<()> {
        Writer { schema: self, reading, depth: 0, out }.value(self.root, value)
    }
}

struct Writer<'a> {
    schema: &'a Schema,
    reading: Reading<'a>,
    depth: usize,
    out: &'a mut Vec<u8>,
}

impl Writer<'_> {
    #[inline]
    fn value<T: Serialize + ?Sized>(&mut self, id: NodeId, value: &T) -> Result<()> {
        let (start, node) = (self.out.len(), &self.schema.nodes[id]);
        self.depth += 1;
        // A union and its branch are two levels to the reader.
        let is_written =
            2 * self.depth < MAX_DEPTH && value.serialize(Direct { writer: self, node }).is_ok();
        self.depth -= 1;
        if is_written {
            return Ok(());
        }
        self.out.truncate(start);
        let json = serde_json::to_string(value).map_err(Error::new)?;
        self.schema.read_part(id, 2 * self.depth, json.trim_ascii(), self.reading, self.out)
    }
}

/// The value is not one for [`Direct`].
#[derive(Debug)]
struct Declined;

type Written = Result<(), Declined>;

impl std::fmt::Display for Declined {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("declined")
    }
}

impl std::error::Error for Declined {}

impl ser::Error for Declined {
    fn custom<T>(_: T) -> Self {
        Self
    }
}

struct Direct<'w, 'a> {
    writer: &'w mut Writer<'a>,
    node: &'a Node,
}

impl<'a> Direct<'_, 'a> {
    /// The type of a value that is not null. In an optional, that takes writing the branch.
    #[inline]
    fn kind(&mut self) -> Result<&'a Kind, Declined> {
        if let Kind::Union(branches) = &self.node.kind {
            let (index, id) = self.writer.schema.sole_branch(branches).ok_or(Declined)?;
            write_long(index as i64, self.writer.out);
            self.node = &self.writer.schema.nodes[id];
        }
        match (&self.node.kind, &self.node.logical) {
            (kind, Logical::None) => Ok(kind),
            (kind @ (Kind::Int | Kind::Long), Logical::Timestamp(..) | Logical::Date) => Ok(kind),
            _ => Err(Declined),
        }
    }

    #[inline]
    fn write_if(
        mut self,
        fits: impl Fn(&Kind) -> bool,
        write: impl FnOnce(&mut Vec<u8>),
    ) -> Written {
        fits(self.kind()?).then(|| write(self.writer.out)).ok_or(Declined)
    }
}

macro_rules! integers {
    ($($method:ident: $type:ty),*) => {$(
        #[inline]
        fn $method(self, number: $type) -> Written {
            self.serialize_i64(i64::try_from(number).map_err(|_| Declined)?)
        }
    )*};
}

macro_rules! declined {
    ($($method:ident($($type:ty),*) -> $result:ty;)*) => {$(
        fn $method(self, $(_: $type),*) -> Result<$result, Declined> {
            Err(Declined)
        }
    )*};
}

type Name = &'static str;
type Never = Impossible<(), Declined>;

impl<'w, 'a> ser::Serializer for Direct<'w, 'a> {
    type Ok = ();
    type Error = Declined;
    type SerializeSeq = Items<'w, 'a>;
    type SerializeStruct = Fields<'w, 'a>;
    type SerializeTuple = Never;
    type SerializeTupleStruct = Never;
    type SerializeTupleVariant = Never;
    type SerializeMap = Never;
    type SerializeStructVariant = Never;

    integers!(serialize_i8: i8, serialize_i16: i16, serialize_i32: i32);
    integers!(serialize_u8: u8, serialize_u16: u16, serialize_u32: u32, serialize_u64: u64);
    declined! {
        serialize_char(char) -> ();
        serialize_bytes(&[u8]) -> ();
        serialize_unit() -> ();
        serialize_unit_struct(Name) -> ();
        serialize_tuple(usize) -> Never;
        serialize_tuple_struct(Name, usize) -> Never;
        serialize_tuple_variant(Name, u32, Name, usize) -> Never;
        serialize_map(Option<usize>) -> Never;
        serialize_struct_variant(Name, u32, Name, usize) -> Never;
    }

    #[inline]
    fn serialize_i64(self, number: i64) -> Written {
        let fits = |kind: &Kind| match kind {
            Kind::Int => i32::try_from(number).is_ok(),
            kind => matches!(kind, Kind::Long),
        };
        self.write_if(fits, |out| write_long(number, out))
    }

    fn serialize_bool(self, truth: bool) -> Written {
        self.write_if(|kind| matches!(kind, Kind::Boolean), |out| out.push(truth.into()))
    }

    fn serialize_f32(self, number: f32) -> Written {
        let fits = |kind: &Kind| matches!(kind, Kind::Float) && number.is_finite();
        self.write_if(fits, |out| out.extend(number.to_le_bytes()))
    }

    fn serialize_f64(self, number: f64) -> Written {
        let fits = |kind: &Kind| matches!(kind, Kind::Double) && number.is_finite();
        self.write_if(fits, |out| out.extend(number.to_le_bytes()))
    }

    #[inline]
    fn serialize_str(mut self, text: &str) -> Written {
        match self.kind()? {
            Kind::String => write_sized(text.as_bytes(), self.writer.out),
            Kind::Enum(symbols) => {
                let index = symbols.iter().position(|it| it == text).ok_or(Declined)?;
                write_long(index as i64, self.writer.out)
            }
            _ => return Err(Declined),
        }
        Ok(())
    }

    fn serialize_unit_variant(self, _: Name, _: u32, variant: Name) -> Written {
        self.serialize_str(variant)
    }

    fn serialize_none(self) -> Written {
        let Kind::Union(branches) = &self.node.kind else { return Err(Declined) };
        let index = branches.iter().position(|&id| self.writer.schema.is_null(id));
        index.map(|index| write_long(index as i64, self.writer.out)).ok_or(Declined)
    }

    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Written {
        value.serialize(self)
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(self, _: Name, value: &T) -> Written {
        value.serialize(self)
    }

    fn serialize_newtype_variant<T: ?Sized>(self, _: Name, _: u32, _: Name, _: &T) -> Written {
        Err(Declined)
    }

    #[inline]
    fn serialize_seq(mut self, len: Option<usize>) -> Result<Items<'w, 'a>, Declined> {
        let (&Kind::Array(item), Some(left)) = (self.kind()?, len) else { return Err(Declined) };
        if left > 0 {
            write_long(left as i64, self.writer.out);
        }
        Ok(Items { writer: self.writer, item, left })
    }

    #[inline]
    fn serialize_struct(mut self, _: Name, _: usize) -> Result<Fields<'w, 'a>, Declined> {
        let Kind::Record(left) = self.kind()? else { return Err(Declined) };
        Ok(Fields { writer: self.writer, left })
    }
}

struct Items<'w, 'a> {
    writer: &'w mut Writer<'a>,
    item: NodeId,
    left: usize,
}

impl ser::SerializeSeq for Items<'_, '_> {
    type Ok = ();
    type Error = Declined;

    #[inline]
    fn serialize_element<T: Serialize + ?Sized>(&mut self, value: &T) -> Written {
        self.left = self.left.checked_sub(1).ok_or(Declined)?;
        self.writer.value(self.item, value).map_err(|_| Declined)
    }

    fn end(self) -> Written {
        (self.left == 0).then(|| self.writer.out.push(0)).ok_or(Declined)
    }
}

struct Fields<'w, 'a> {
    writer: &'w mut Writer<'a>,
    left: &'a [Field],
}

impl ser::SerializeStruct for Fields<'_, '_> {
    type Ok = ();
    type Error = Declined;

    #[inline]
    fn serialize_field<T: Serialize + ?Sized>(&mut self, name: Name, value: &T) -> Written {
        let field = self.left.split_off_first().filter(|it| it.name == name).ok_or(Declined)?;
        self.writer.value(field.node, value).map_err(|_| Declined)
    }

    fn end(self) -> Written {
        self.left.is_empty().then_some(()).ok_or(Declined)
    }
}
