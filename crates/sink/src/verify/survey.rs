//! Lists the store, and reads the objects that can hold records of the run.

use std::cmp::Reverse;

use foldhash::{HashMap, HashSet};
use futures_util::TryStreamExt;

use super::fetch::{Known, Reader};
use super::names::Names;
use super::rows::Coding;
use super::run::{DirectoryId, Key, OTHER, Run};
use crate::store::{Entry, Store, StoreError};

/// The most objects of one upload that are looked at, before a partition's first record.
const MAX_EARLIER: u64 = 10_000;

/// An object that has been listed, and perhaps read.
pub struct Object {
    pub entry: Entry,
    pub directory: String,
    pub directory_id: DirectoryId,
    /// The offset in its key.
    pub start: i64,
    /// Whether it was written before the run began.
    pub is_old: bool,
    pub coding: Coding,
    /// Or why they cannot be read.
    pub rows: Result<Box<[Key]>, String>,
}

/// The objects of one partition.
#[derive(Default)]
pub struct Shelf {
    /// Those that may be of the upload in which the run begins, from the last backwards.
    pub earlier: Vec<Object>,
    /// Those that start between the run's first and last offset.
    pub within: Vec<Object>,
    /// Whether the sink has gone on beyond the run.
    pub has_later: bool,
}

pub struct Survey<'a> {
    run: &'a Run,
    reader: Reader,
    /// For each lane.
    pub shelves: Vec<Shelf>,
    /// Not named as the sink names objects, but of the size of one of the run's.
    pub strays: Vec<Object>,
    /// How many are not named as the sink names objects, and one of them.
    pub unnamed: (u64, Option<String>),
}

/// What a listing gives, before anything is read.
#[derive(Default)]
struct Listing {
    shelves: Vec<Shelf>,
    unnamed: Vec<Entry>,
}

impl<'a> Survey<'a> {
    pub fn new(run: &'a Run, store: &Store) -> Self {
        let reader = Reader::new(store, &run.header);
        Self { run, reader, shelves: Vec::new(), strays: Vec::new(), unnamed: (0, None) }
    }

    /// Reads what is new or has changed, and returns whether anything has.
    pub async fn refresh(&mut self) -> Result<bool, StoreError> {
        let Listing { mut shelves, unnamed } = self.list().await?;
        let had_later: Vec<_> = self.shelves.iter().map(|shelf| shelf.has_later).collect();
        let before = self.shelves.drain(..).flat_map(|it| it.earlier.into_iter().chain(it.within));
        let before = before.chain(self.strays.drain(..)).map(|it| (it.entry.key.clone(), it));
        let mut known = Known { objects: before.collect(), has_news: false };

        let within = shelves.iter_mut().flat_map(|shelf| &mut shelf.within);
        self.reader.read_all(within, &mut known).await?;
        for shelf in &mut shelves {
            self.read_last_upload(&mut shelf.earlier, &mut known).await?;
        }
        let within = shelves.iter().flat_map(|shelf| &shelf.within);
        let codings: HashMap<_, _> = within.map(|it| (it.entry.size, it.coding)).collect();
        self.unnamed = (unnamed.len() as u64, unnamed.iter().map(|it| &it.key).min().cloned());
        let stray =
            |entry: Entry| codings.get(&entry.size).map(|&it| self.object(entry, "", -1, it));
        let mut strays: Vec<_> = unnamed.into_iter().filter_map(stray).collect();
        self.reader.read_all(strays.iter_mut(), &mut known).await?;

        let has_moved_on = !shelves.iter().map(|shelf| shelf.has_later).eq(had_later);
        (self.shelves, self.strays) = (shelves, strays);
        Ok(known.has_news || !known.objects.is_empty() || has_moved_on)
    }

    async fn list(&self) -> Result<Listing, StoreError> {
        let Self { run, .. } = self;
        let mut listing = Listing::default();
        listing.shelves.resize_with(run.lanes.len(), Shelf::default);
        // Twice as many as an upload can have leaves room for copies.
        let most_earlier =
            2 * run.header.uploads.flush_size.saturating_sub(1).min(MAX_EARLIER) as usize;
        let keep_latest = |earlier: &mut Vec<Object>| {
            earlier.sort_by_key(|it| (Reverse(it.start), it.is_old, it.directory_id == OTHER));
            earlier.truncate(most_earlier);
        };
        for topic in run.topics() {
            let names = Names::new(&run.header.objects, topic);
            let mut entries = self.reader.store.list(&names.prefix);
            while let Some(entry) = entries.try_next().await? {
                let Some(name) = names.parse(&entry.key) else {
                    let counts = entry.size > 0 && !names.is_sibling(&entry.key);
                    listing.unnamed.extend(counts.then_some(entry));
                    continue;
                };
                let Some(id) = run.lane_id(topic, name.partition) else { continue };
                let (lane, shelf) = (&run.lanes[id], &mut listing.shelves[id]);
                let object = self.object(entry.clone(), name.directory, name.start, name.coding);
                if name.start > lane.last_offset() {
                    shelf.has_later |= !object.is_old;
                } else if name.start >= lane.offset(0) {
                    shelf.within.push(object);
                } else {
                    shelf.earlier.push(object);
                    if shelf.earlier.len() > 2 * most_earlier {
                        keep_latest(&mut shelf.earlier);
                    }
                }
            }
        }
        for Shelf { earlier, within, .. } in &mut listing.shelves {
            keep_latest(earlier);
            within.sort_by(|a, b| (a.start, &a.entry.key).cmp(&(b.start, &b.entry.key)));
        }
        Ok(listing)
    }

    fn object(&self, entry: Entry, directory: &str, start: i64, coding: Coding) -> Object {
        // S3 gives whole seconds, and a file system's clock ticks coarsely.
        let precision = if entry.modified % 1000 == 0 { 1000 } else { 20 };
        Object {
            is_old: entry.modified.saturating_add(precision) < self.run.header.started_ms,
            entry,
            directory: directory.to_owned(),
            directory_id: if start < 0 { OTHER } else { self.run.directory_id(directory) },
            start,
            coding,
            rows: Ok(Box::default()),
        }
    }

    /// One upload has an object for each directory, and `flush.size` records at most.
    async fn read_last_upload(
        &self,
        earlier: &mut Vec<Object>,
        known: &mut Known,
    ) -> Result<(), StoreError> {
        let (mut directories, mut rows, mut count) = (HashSet::default(), 0, 0);
        // Objects with the same start are copies of the first.
        for copies in earlier.chunk_by_mut(|a, b| a.start == b.start) {
            let is_whole = rows >= self.run.header.uploads.flush_size
                || count > 0 && self.run.header.uploads_each_directory();
            if is_whole || !directories.insert(copies[0].directory.clone()) {
                break;
            }
            self.reader.read_all(copies.iter_mut(), known).await?;
            (rows, count) = (rows + copies[0].keys().len() as u64, count + copies.len());
        }
        earlier.truncate(count);
        Ok(())
    }
}

impl Object {
    /// None, if it cannot be read.
    pub fn keys(&self) -> &[Key] {
        self.rows.as_deref().unwrap_or_default()
    }
}
