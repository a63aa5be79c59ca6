//! Finds columns by their dotted path, and gives timestamps their patterns.

use serde_json::Value;

use super::{Kind, Logical, NodeId, Schema};
use crate::Result;
use crate::time::{Encoding, Pattern};

/// The column and the value of each `column.<name>.pattern`.
pub(super) fn patterns(properties: &Value) -> impl Iterator<Item = (&str, &Value)> {
    let members = properties.as_object().into_iter().flatten();
    members.filter_map(|(key, value)| {
        Some((key.strip_prefix("column.")?.strip_suffix(".pattern")?, value))
    })
}

impl Schema {
    /// A column's own pattern wins, then its type's, then the one for all.
    pub(super) fn apply_patterns(&mut self, properties: &Value) -> Result<()> {
        for (column, value) in patterns(properties) {
            self.apply_pattern(column, value)
                .map_err(|cause| error!("column.{column}.pattern: {cause}"))?;
        }
        Ok(())
    }

    fn apply_pattern(&mut self, column: &str, value: &Value) -> Result<()> {
        let pattern: Pattern =
            value.as_str().ok_or_else(|| error!("it is not a string"))?.parse()?;
        match (column, self.own(column).map(|way| way[way.len() - 1].0)) {
            ("all", Some(_)) => {
                bail!("a column is called 'all', so this could mean it or every one")
            }
            ("all", None) => self.nodes.iter_mut().for_each(|node| {
                if let Logical::Timestamp(_, unset @ None) = &mut node.logical {
                    *unset = Some(pattern.clone());
                }
            }),
            (_, Some(id)) => match &mut self.nodes[id].logical {
                Logical::Timestamp(_, slot) => *slot = Some(pattern),
                _ => bail!("that column is not a timestamp"),
            },
            (_, None) => bail!("there is no such column"),
        }
        Ok(())
    }

    /// The nodes from the root to a column, each with the index of the child that comes next.
    fn way_to(&self, path: &str) -> Option<Vec<(NodeId, usize)>> {
        let (mut names, mut way, mut id) = (path.split('.').peekable(), Vec::new(), self.root);
        loop {
            let (index, child) = match (&self.nodes[id].kind, names.peek().copied()) {
                (Kind::Union(branches), _) => self.sole_branch(branches)?,
                (Kind::Array(child) | Kind::Map(child), _) => (0, *child),
                (Kind::Record(fields), Some(name)) => {
                    names.next();
                    let index = fields.iter().position(|field| field.name == name)?;
                    (index, fields[index].node)
                }
                (_, Some(_)) => return None,
                (_, None) => return Some([way, vec![(id, 0)]].concat()),
            };
            way.push((id, index));
            id = child;
        }
    }

    /// Copies the way to a column, so that a change to it spares other uses of a named type.
    pub(super) fn own(&mut self, path: &str) -> Option<Vec<(NodeId, usize)>> {
        let mut way = self.way_to(path)?;
        self.root = self.nodes.len();
        let last = self.root + way.len() - 1;
        for (id, index) in &mut way {
            let (mut copy, next) = (self.nodes[*id].clone(), self.nodes.len() + 1);
            *id = self.nodes.len();
            match &mut copy.kind {
                _ if *id == last => {}
                Kind::Union(branches) => branches[*index] = next,
                Kind::Array(child) | Kind::Map(child) => *child = next,
                Kind::Record(fields) => fields[*index].node = next,
                _ => {}
            }
            self.nodes.push(copy);
        }
        Some(way)
    }

    pub(super) fn column(&self, path: &str) -> Option<&super::Node> {
        Some(&self.nodes[self.way_to(path)?.last()?.0])
    }

    pub(crate) fn field_names(&self) -> Vec<String> {
        let Kind::Record(fields) = &self.nodes[self.root].kind else { return Vec::new() };
        fields.iter().map(|field| field.name.clone()).collect()
    }

    pub(crate) fn time_encodings(&self, path: &str) -> Option<(Encoding, Option<Encoding>)> {
        let Logical::Timestamp(unit, pattern) = &self.column(path)?.logical else { return None };
        Some((Encoding::Epoch(*unit), pattern.clone().map(Encoding::Pattern)))
    }
}
