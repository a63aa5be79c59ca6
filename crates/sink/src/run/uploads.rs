//! Open objects, and their way into the store.

use std::collections::BTreeMap;
use std::io;

use flate2::Compression;
use flate2::write::GzEncoder;
use tokio::task::JoinSet;

use super::rows::{Row, Target};
use super::spool::{Handle, Spool};
use super::{MAX_OBJECT_LEN, RunError};
use crate::store::{self, Put, Store, StoreError};

const MAX_IN_FLIGHT: usize = 16;
/// A larger object goes alone.
const MAX_SHARING_LEN: usize = 4 << 20;

/// The objects of one directory: of values, keys and headers.
struct Open {
    parts: Vec<(Target, Handle)>,
    records: u64,
}

pub struct Uploads<'a> {
    store: &'a Store,
    spool: Spool,
    /// By partition, and then by directory.
    open: BTreeMap<i32, BTreeMap<String, Open>>,
    /// Each gives its records, and the objects that it made.
    in_flight: JoinSet<Result<(u64, u64), StoreError>>,
    pub records: u64,
    pub objects: u64,
}

impl<'a> Uploads<'a> {
    pub fn new(store: &'a Store, memory: usize) -> Self {
        let (open, in_flight) = Default::default();
        Self { store, spool: Spool::new(memory), open, in_flight, records: 0, objects: 0 }
    }

    /// `targets` are the objects that would begin with this record.
    pub fn add(
        &mut self,
        partition: i32,
        directory: &str,
        targets: impl FnOnce() -> Vec<Target>,
        rows: &[Row],
    ) -> Result<(), RunError> {
        let directories = self.open.entry(partition).or_default();
        let open = match directories.get_mut(directory) {
            Some(open) => open,
            None => {
                let targets = targets();
                targets.iter().try_for_each(|target| store::path(&target.key).map(drop))?;
                let parts = targets.into_iter().map(|it| (it, self.spool.open())).collect();
                directories.entry(directory.to_owned()).or_insert(Open { parts, records: 0 })
            }
        };
        open.records += 1;
        for ((target, handle), row) in open.parts.iter().zip(rows) {
            if self.spool.append(*handle, &row.bytes)? > MAX_OBJECT_LEN {
                return Err(RunError::TooLarge(target.key.clone()));
            }
        }
        Ok(())
    }

    /// Starts to upload all that a partition holds.
    pub async fn upload(&mut self, partition: i32) -> Result<(), RunError> {
        for Open { parts, records } in
            self.open.remove(&partition).unwrap_or_default().into_values()
        {
            // The first goes last, as it tells a later run that the others are there.
            let contents = parts.into_iter().rev().map(|(it, handle)| self.content(it, handle));
            let contents = contents.collect::<io::Result<Vec<_>>>()?;
            let len: usize = contents.iter().map(|(_, content)| content.len()).sum();
            let store = self.store.clone();
            self.in_flight.spawn(async move {
                let mut objects = 0;
                for (key, content) in contents {
                    objects += u64::from(store.put(&key, content.into()).await? == Put::Created);
                }
                Ok((records, objects))
            });
            self.wait_until(if len > MAX_SHARING_LEN { 0 } else { MAX_IN_FLIGHT }).await?;
        }
        Ok(())
    }

    /// Ends a topic. Returns how many records stay unwritten.
    pub async fn end_topic(&mut self, flushes: bool) -> Result<u64, RunError> {
        while flushes && let Some(&partition) = self.open.keys().next() {
            self.upload(partition).await?;
        }
        let mut held = 0;
        for open in std::mem::take(&mut self.open).into_values().flat_map(BTreeMap::into_values) {
            held += open.records;
            open.parts.iter().try_for_each(|(_, it)| self.spool.take(*it, &mut io::sink()))?;
        }
        Ok(held)
    }

    /// Waits until at most `count` uploads are under way.
    pub async fn wait_until(&mut self, count: usize) -> Result<(), RunError> {
        while self.in_flight.len() > count
            && let Some(joined) = self.in_flight.join_next().await
        {
            let (records, objects) = joined.map_err(io::Error::other)??;
            self.records += records;
            self.objects += objects;
        }
        Ok(())
    }

    fn content(&mut self, target: Target, handle: Handle) -> io::Result<(String, Vec<u8>)> {
        let mut content = Vec::new();
        if target.is_gzip {
            let mut encoder = GzEncoder::new(&mut content, Compression::default());
            self.spool.take(handle, &mut encoder)?;
            encoder.finish()?;
        } else {
            self.spool.take(handle, &mut content)?;
        }
        Ok((target.key, content))
    }
}
