//! Avro schemas, with timestamp patterns and kafka-connect-datagen's annotations.
//!
//! The binary datum is the hub: input and the generator write it, and JSON is printed from it.

mod columns;
mod connect;
mod decimal;
mod generate;
mod parse;
mod print;
mod read;
mod regex;
mod rule;
mod serialize;

pub(crate) use generate::Generator;
use serde_json::Value;

use crate::framing::{read_long, write_long};
use crate::time::{Pattern, Unit};

/// How deep a value may nest.
const MAX_DEPTH: usize = 100;

/// A parsed schema, which keeps its text.
#[derive(Clone, Debug)]
pub struct Schema {
    text: String,
    nodes: Vec<Node>,
    root: NodeId,
}

type NodeId = usize;

#[derive(Clone, Debug)]
struct Node {
    kind: Kind,
    logical: Logical,
    /// The full name of a named type, and otherwise the type's own.
    name: String,
    /// Its `arg.properties`.
    annotation: Option<Value>,
}

#[derive(Clone, Debug)]
enum Kind {
    Null,
    Boolean,
    Int,
    Long,
    Float,
    Double,
    Bytes,
    String,
    Fixed(usize),
    Enum(Vec<String>),
    Array(NodeId),
    Map(NodeId),
    Union(Vec<NodeId>),
    Record(Vec<Field>),
}

#[derive(Clone, Debug)]
enum Logical {
    None,
    Timestamp(Unit, Option<Pattern>),
    Date,
    TimeOfDay(Unit),
    Decimal { precision: u32, scale: u32 },
    Uuid,
}

#[derive(Clone, Debug)]
struct Field {
    name: String,
    node: NodeId,
    /// As JSON.
    default: Option<String>,
}

impl Schema {
    /// The schema as it was written.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// Whether the schema is only `bytes`.
    pub fn is_bytes(&self) -> bool {
        matches!(self.nodes[self.root].kind, Kind::Bytes)
    }

    /// What a datum holds, if the schema is only `bytes` or `fixed`.
    pub(crate) fn content<'a>(&self, mut datum: &'a [u8]) -> Option<&'a [u8]> {
        match self.nodes[self.root].kind {
            Kind::Bytes => read_long(&mut datum).ok().map(|_| datum),
            Kind::Fixed(_) => Some(datum),
            _ => None,
        }
    }

    fn is_null(&self, id: NodeId) -> bool {
        matches!(self.nodes[id].kind, Kind::Null)
    }

    /// The one branch of a union that is not null, with its index.
    fn sole_branch(&self, branches: &[NodeId]) -> Option<(usize, NodeId)> {
        let mut others = branches.iter().copied().enumerate().filter(|it| !self.is_null(it.1));
        others.next().filter(|_| others.next().is_none())
    }
}

#[inline]
fn write_sized(bytes: &[u8], out: &mut Vec<u8>) {
    write_long(bytes.len() as i64, out);
    out.extend_from_slice(bytes);
}
