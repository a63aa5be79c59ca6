//! The schema of JsonConverter's envelope. Types map as in Confluent's AvroConverter.

use serde_json::{Value, json};

use super::{Kind, Logical, MAX_DEPTH, Node, NodeId, Schema};
use crate::Result;
use crate::time::Unit;

const MAX_TYPES: usize = 20_000;

/// The field that a union's branch has in the struct that stands for the union.
pub(super) fn branch_name(node: &Node) -> &str {
    node.name.rsplit('.').next().unwrap_or_default()
}

impl Schema {
    /// The schema as JsonConverter spells it.
    ///
    /// Defaults are left out, because JsonConverter would put them in the place of nulls.
    pub fn connect_schema(&self) -> Result<Value> {
        self.connect(self.root, 0, &mut 0)
            .map_err(|_| error!("Connect has no schema that is recursive or this large"))
    }

    fn connect(&self, id: NodeId, depth: usize, types: &mut usize) -> Result<Value> {
        *types += 1;
        ensure!(depth < MAX_DEPTH && *types < MAX_TYPES, "it is too large");
        let node = &self.nodes[id];
        let mut child = |id, name: Option<&str>, is_optional: bool| {
            let mut schema = self.connect(id, depth + 1, types)?;
            name.into_iter().for_each(|name| schema["field"] = name.into());
            schema["optional"] = (is_optional || schema["optional"] == true).into();
            Ok(schema)
        };
        let mut schema = match &node.kind {
            Kind::Null => json!({ "type": "string", "optional": true }),
            Kind::Int => json!({ "type": "int32" }),
            Kind::Long => json!({ "type": "int64" }),
            Kind::Boolean | Kind::Float | Kind::Double => json!({ "type": node.name }),
            Kind::Bytes | Kind::Fixed(_) => json!({ "type": "bytes" }),
            Kind::String | Kind::Enum(_) => json!({ "type": "string" }),
            Kind::Array(item) => json!({ "type": "array", "items": child(*item, None, false)? }),
            Kind::Map(value) => {
                json!({ "type": "map", "keys": { "type": "string" }, "values": child(*value, None, false)? })
            }
            Kind::Record(fields) => {
                let fields = fields.iter().map(|it| child(it.node, Some(&it.name), false));
                json!({ "type": "struct", "name": node.name, "fields": fields.collect::<Result<Value>>()? })
            }
            Kind::Union(branches) => {
                let is_optional = branches.iter().any(|&id| self.is_null(id));
                if let Some((_, id)) = self.sole_branch(branches) {
                    return child(id, None, is_optional);
                }
                let others = branches.iter().filter(|&&id| !self.is_null(id));
                let fields = others.map(|&id| child(id, Some(branch_name(&self.nodes[id])), true));
                let (name, fields) =
                    ("io.confluent.connect.avro.Union", fields.collect::<Result<Value>>()?);
                json!({ "type": "struct", "name": name, "optional": is_optional, "fields": fields })
            }
        };
        let logical = match node.logical {
            Logical::Timestamp(Unit::Millis, _) => "Timestamp",
            Logical::Date => "Date",
            Logical::TimeOfDay(Unit::Millis) => "Time",
            Logical::Decimal { scale, .. } => {
                schema["parameters"] = json!({ "scale": scale.to_string() });
                "Decimal"
            }
            _ => return Ok(schema),
        };
        schema["name"] = format!("org.apache.kafka.connect.data.{logical}").into();
        schema["version"] = 1.into();
        Ok(schema)
    }
}
