//! What an object's key says about it.

use super::rows::Coding;
use crate::Format;
use crate::manifest::Objects;

/// The keys of one topic's objects.
pub struct Names<'a> {
    objects: &'a Objects,
    pub prefix: String,
    /// What stands between the directory and the partition.
    joint: String,
}

/// The parts of a key.
pub struct Name<'a> {
    pub directory: &'a str,
    pub partition: i32,
    pub start: i64,
    pub coding: Coding,
}

impl<'a> Names<'a> {
    pub fn new(objects: &'a Objects, topic: &str) -> Self {
        let Objects { root, directory_delimiter: slash, file_delimiter: plus, .. } = objects;
        let (prefix, joint) = (format!("{root}{topic}{slash}"), format!("{slash}{topic}{plus}"));
        Self { objects, prefix, joint }
    }

    /// `None` unless the sink gives such a key to values, or to the keys of tombstones.
    pub fn parse<'k>(&self, key: &'k str) -> Option<Name<'k>> {
        let Objects { format, extension, keys, tombstone_directory, .. } = self.objects;
        let key = key.strip_prefix(&self.prefix)?;
        // `sink run` writes JSON in place of Avro and Parquet.
        let with_json = |format, extension: &str, infix: &str| {
            let json =
                |tail| self.split(key.strip_suffix(tail)?.strip_suffix(infix)?, key, Format::Json);
            let own = key.strip_suffix(extension).and_then(|stem| self.split(stem, key, format));
            own.or_else(|| json(".json")).or_else(|| json(".json.gz"))
        };
        with_json(*format, extension, "").or_else(|| {
            let (format, extension) = keys.as_ref()?;
            with_json(*format, extension, ".keys").filter(|it| it.directory == tombstone_directory)
        })
    }

    /// Whether it is one of the objects of keys and headers, which go with one of values.
    pub fn is_sibling(&self, key: &str) -> bool {
        let key = key.strip_prefix(&self.prefix).unwrap_or(key);
        let name = key.rsplit_once(&self.joint).map_or(key, |(_, name)| name);
        name.contains(".keys.") || name.contains(".headers.")
    }

    fn split<'k>(&self, stem: &'k str, key: &str, format: Format) -> Option<Name<'k>> {
        let (rest, start) = split_number(stem)?;
        let (rest, partition) = split_number(rest.strip_suffix(&self.objects.file_delimiter)?)?;
        let directory = rest.strip_suffix(&self.joint)?;
        let may_be_gzip = format == Format::Json || self.objects.gzip != Some(false);
        let coding = Coding { format, is_gzip: may_be_gzip && key.ends_with(".gz") };
        Some(Name { directory, partition: partition.try_into().ok()?, start, coding })
    }
}

fn split_number(text: &str) -> Option<(&str, i64)> {
    let rest = text.trim_end_matches(|char: char| char.is_ascii_digit());
    Some((rest, text[rest.len()..].parse().ok()?))
}
