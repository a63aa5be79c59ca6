//! Parses a schema. Avro's crates drop the members that patterns and annotations are kept in.

use std::collections::{HashMap, HashSet};

use json_comments::StripComments;
use serde_json::Value;

use super::{Field, Kind, Logical, Node, NodeId, Schema};
use crate::time::Unit;
use crate::{Result, json};

const MAX_FIXED_LEN: u64 = 1 << 20;
const MAX_PRECISION: u64 = 1000;

impl Schema {
    /// Parses the JSON of an `.avsc` file. As in Java, it may have comments.
    pub fn parse(text: &str) -> Result<Self> {
        let tree: Value =
            serde_json::from_reader(StripComments::new(text.as_bytes())).map_err(json::explain)?;
        let mut parser = Parser::default();
        let root = parser.node(&tree, "")?;
        let mut schema = Self { text: text.to_owned(), nodes: parser.nodes, root };
        schema.apply_patterns(&tree["properties"])?;
        Ok(schema)
    }
}

#[derive(Default)]
struct Parser {
    nodes: Vec<Node>,
    names: HashMap<String, NodeId>,
}

impl Parser {
    fn node(&mut self, tree: &Value, namespace: &str) -> Result<NodeId> {
        let name = match (tree, &tree["type"]) {
            (Value::Array(branches), _) => return self.union(branches, namespace),
            (Value::String(name), _) | (_, Value::String(name)) => name.as_str(),
            (_, Value::Null) => bail!("a type is missing"),
            (_, inner) => return self.node(inner, namespace),
        };
        let kind = match name {
            "null" => Kind::Null,
            "boolean" => Kind::Boolean,
            "int" => Kind::Int,
            "long" => Kind::Long,
            "float" => Kind::Float,
            "double" => Kind::Double,
            "bytes" => Kind::Bytes,
            "string" => Kind::String,
            "array" => Kind::Array(self.node(&tree["items"], namespace)?),
            "map" => Kind::Map(self.node(&tree["values"], namespace)?),
            "record" | "error" | "enum" | "fixed" => return self.named(name, tree, namespace),
            _ => {
                let found = self.names.get(&full_name(name, namespace)).or(self.names.get(name));
                return found.copied().ok_or_else(|| error!("the type '{name}' is not defined"));
            }
        };
        self.add(kind, name.to_owned(), tree)
    }

    fn add(&mut self, kind: Kind, name: String, tree: &Value) -> Result<NodeId> {
        let (logical, annotation) = (logical(&kind, tree)?, tree.get("arg.properties").cloned());
        self.nodes.push(Node { kind, logical, name, annotation });
        Ok(self.nodes.len() - 1)
    }

    fn union(&mut self, branches: &[Value], namespace: &str) -> Result<NodeId> {
        let ids: Vec<_> =
            branches.iter().map(|it| self.node(it, namespace)).collect::<Result<_>>()?;
        ensure!(!ids.is_empty(), "a union is empty");
        distinct(["union"].into_iter().chain(ids.iter().map(|&id| &*self.nodes[id].name)))?;
        self.add(Kind::Union(ids), "union".into(), &Value::Null)
    }

    fn named(&mut self, kind: &str, tree: &Value, namespace: &str) -> Result<NodeId> {
        let name =
            full_name(name_of(&tree["name"])?, tree["namespace"].as_str().unwrap_or(namespace));
        let list =
            |key| tree[key].as_array().ok_or_else(|| error!("'{name}' has no list of {key}"));
        let shape = match (kind, tree["size"].as_u64()) {
            ("fixed", Some(size @ ..=MAX_FIXED_LEN)) => Kind::Fixed(size as usize),
            ("fixed", _) => bail!("'{name}' needs a size of up to {MAX_FIXED_LEN}"),
            ("enum", _) => {
                let symbols = list("symbols")?.iter().map(name_of).collect::<Result<Vec<_>>>()?;
                ensure!(!symbols.is_empty(), "'{name}' has no symbols");
                distinct(symbols.iter().copied())?;
                Kind::Enum(symbols.into_iter().map(str::to_owned).collect())
            }
            _ => Kind::Record(Vec::new()),
        };
        let id = self.add(shape, name.clone(), tree)?;
        ensure!(self.names.insert(name.clone(), id).is_none(), "'{name}' is defined twice");
        if let Kind::Record(_) = self.nodes[id].kind {
            let has_patterns = super::columns::patterns(&tree["properties"]).next().is_some();
            ensure!(id == 0 || !has_patterns, "column patterns belong to the outermost record");
            let namespace = name.rsplit_once('.').map_or("", |it| it.0);
            let fields = list("fields")?.iter().map(|field| self.field(field, namespace));
            let fields = fields.collect::<Result<Vec<_>>>()?;
            distinct(fields.iter().map(|field| &*field.name))?;
            self.nodes[id].kind = Kind::Record(fields);
        }
        Ok(id)
    }

    fn field(&mut self, tree: &Value, namespace: &str) -> Result<Field> {
        let name = name_of(&tree["name"])?;
        let node = self.node(&tree["type"], namespace).map_err(|error| error.within(name))?;
        Ok(Field {
            name: name.to_owned(),
            node,
            default: tree.get("default").map(Value::to_string),
        })
    }
}

fn name_of(tree: &Value) -> Result<&str> {
    ensure!(!tree.is_null(), "a type or a field has no name");
    let is_word = |word: &str| {
        word.starts_with(|char: char| !char.is_numeric())
            && word.chars().all(|char| char.is_alphanumeric() || char == '_')
    };
    let name = tree.as_str().filter(|name| name.split('.').all(is_word));
    name.ok_or_else(|| error!("{:.60} is not a name of letters, digits and _", tree.to_string()))
}

fn full_name(name: &str, namespace: &str) -> String {
    if name.contains('.') || namespace.is_empty() {
        name.into()
    } else {
        format!("{namespace}.{name}")
    }
}

fn distinct<'a>(mut names: impl Iterator<Item = &'a str>) -> Result<()> {
    let mut seen = HashSet::new();
    names
        .find(|name| !seen.insert(*name))
        .map_or(Ok(()), |name| Err(error!("'{name}' comes twice")))
}

/// As Avro says, a logical type that is unknown or invalid is ignored.
fn logical(kind: &Kind, tree: &Value) -> Result<Logical> {
    let name = tree["logicalType"].as_str().unwrap_or_default();
    let pattern = || tree["pattern"].as_str().map(str::parse).transpose();
    Ok(match (name.strip_prefix("local-").unwrap_or(name), kind) {
        ("timestamp" | "timestamp-millis", Kind::Long) => {
            Logical::Timestamp(Unit::Millis, pattern()?)
        }
        ("timestamp-micros", Kind::Long) => Logical::Timestamp(Unit::Micros, pattern()?),
        ("timestamp-nanos", Kind::Long) => Logical::Timestamp(Unit::Nanos, pattern()?),
        ("timestamp", _) => bail!("the logical type timestamp needs the type long"),
        ("date", Kind::Int) => Logical::Date,
        ("time-millis", Kind::Int) => Logical::TimeOfDay(Unit::Millis),
        ("time-micros", Kind::Long) => Logical::TimeOfDay(Unit::Micros),
        ("uuid", Kind::String) => Logical::Uuid,
        ("decimal", Kind::Bytes | Kind::Fixed(_)) => {
            match (tree["precision"].as_u64(), tree["scale"].as_u64().unwrap_or(0)) {
                (Some(precision @ 1..=MAX_PRECISION), scale) if scale <= precision => {
                    Logical::Decimal { precision: precision as u32, scale: scale as u32 }
                }
                _ => Logical::None,
            }
        }
        _ => Logical::None,
    })
}
