//! The records that the store has already. A connector would know them by its committed offsets;
//! the stand-in keeps no state, and recognizes them in the objects.

use std::collections::HashMap;
use std::io::{self, Write};

use flate2::write::MultiGzDecoder;
use futures_util::TryStreamExt;

use super::rows::Target;
use crate::Sink;
use crate::extractor::Extractor;
use crate::store::{Store, StoreError};

#[derive(Default)]
struct Digest {
    len: u64,
    hasher: crc32fast::Hasher,
}

impl Digest {
    fn add(&mut self, bytes: &[u8]) {
        self.len += bytes.len() as u64;
        self.hasher.update(bytes);
    }
}

impl Write for Digest {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.add(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// An object that is being compared with the topic, record by record.
struct Comparison {
    key: String,
    stored: Digest,
    read: Digest,
}

/// The objects that one topic had when the run began.
pub struct Earlier<'a> {
    store: &'a Store,
    /// Each key, by its identity.
    keys: HashMap<String, String>,
    /// What ends a directory, if directories go by the clock and so differ from run to run.
    clock_delimiter: Option<String>,
    /// By partition and directory.
    open: HashMap<(i32, String), Comparison>,
}

impl<'a> Earlier<'a> {
    pub async fn list(store: &'a Store, sink: &Sink, topic: &str) -> Result<Self, StoreError> {
        let is_by_clock = matches!(sink.extractor(), Some(Extractor::Wallclock));
        let clock_delimiter = is_by_clock.then(|| format!("{}{topic}", sink.layout.delimiter));
        let mut earlier =
            Self { store, keys: HashMap::new(), clock_delimiter, open: HashMap::new() };
        let mut entries = store.list(&sink.layout.prefix(topic));
        while let Some(entry) = entries.try_next().await? {
            earlier.keys.insert(earlier.identity(&entry.key).to_owned(), entry.key);
        }
        Ok(earlier)
    }

    fn identity<'k>(&self, key: &'k str) -> &'k str {
        let name = self.clock_delimiter.as_ref().and_then(|end| key.rsplit_once(end));
        name.map_or(key, |(_, name)| name)
    }

    /// Whether the next record of this directory is stored. `target` is the object that would begin
    /// with it. Fails if an object that should have it has something else.
    pub async fn has(
        &mut self,
        place: (i32, String),
        target: impl FnOnce() -> Target,
        row: &[u8],
    ) -> Result<bool, StoreError> {
        let mut comparison = match self.open.remove(&place) {
            Some(comparison) => comparison,
            None if self.keys.is_empty() => return Ok(false),
            None => {
                let Target { key, is_gzip } = target();
                let Some(key) = self.keys.remove(self.identity(&key)) else { return Ok(false) };
                let stored = self.digest(&key, is_gzip).await?;
                Comparison { key, stored, read: Digest::default() }
            }
        };
        comparison.read.add(row);
        if comparison.read.len < comparison.stored.len {
            self.open.insert(place, comparison);
            return Ok(true);
        }
        let Comparison { key, stored, read } = comparison;
        let is_same = read.len == stored.len && read.hasher.finalize() == stored.hasher.finalize();
        if is_same { Ok(true) } else { Err(StoreError::Conflict(key)) }
    }

    async fn digest(&self, key: &str, is_gzip: bool) -> Result<Digest, StoreError> {
        let not_gzip = |_| StoreError::Conflict(key.to_owned());
        let (mut plain, mut unzipped) = (Digest::default(), MultiGzDecoder::new(Digest::default()));
        let mut pieces = self.store.read(key).await?;
        while let Some(piece) = pieces.try_next().await? {
            if is_gzip { unzipped.write_all(&piece).map_err(not_gzip)? } else { plain.add(&piece) }
        }
        if is_gzip { unzipped.finish().map_err(not_gzip) } else { Ok(plain) }
    }

    /// Fails if an object has more than the topic.
    pub fn finish(self) -> Result<(), StoreError> {
        let key = self.open.into_values().map(|comparison| comparison.key).min();
        key.map_or(Ok(()), |key| Err(StoreError::Conflict(key)))
    }
}
