//! A manifest in memory, at 20 bytes a record. Ids as text and times stay in the file.

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::hash::BuildHasher;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use foldhash::HashMap;
use foldhash::quality::FixedState;

use crate::Error;
use crate::manifest::{Destiny, End, Ending, Entry, Fate, Header, Id, Reader};

/// An id in 40 bits, and then the checksum of the row in 24, which is 0 if it is not known.
pub type Key = u64;
/// Of a record or a row that has no id.
pub const NO_KEY: Key = 1 << 63;

/// A directory's place in [`Run::directories`], or one of the constants.
pub type DirectoryId = u32;
/// The worker's clock chooses, so each is right.
pub const ANY: DirectoryId = u32::MAX;
/// The record belongs in no object.
pub const NOWHERE: DirectoryId = u32::MAX - 1;
/// No record of the run belongs in it.
pub const OTHER: DirectoryId = u32::MAX - 2;

#[inline]
pub fn key_of(id: Option<&Id>, checksum: u32) -> Key {
    let id = match id {
        None => return NO_KEY,
        Some(Id::Number(number)) => *number as Key,
        Some(Id::Text(text)) => FixedState::default().hash_one(text),
    };
    (id ^ id >> 40) << 24 | Key::from(checksum)
}

/// The key without its checksum.
#[inline]
pub fn id_of(key: Key) -> Key {
    key & !Key::from(Entry::CHECKSUM_MASK)
}

pub struct Run {
    pub path: PathBuf,
    pub header: Header,
    pub end: Option<End>,
    pub lanes: Vec<Lane>,
    lane_ids: BTreeMap<String, HashMap<i32, usize>>,
    /// Each with its earliest intended time.
    pub directories: Vec<(String, Option<i64>)>,
    directory_ids: HashMap<String, DirectoryId>,
    pub fates: Vec<Fate>,
    /// Records that cannot be checked, by cause. They count as other people's.
    pub unknown: BTreeMap<String, u64>,
}

/// The run's records in one partition. A record is known by its index, in the order of offsets.
#[derive(Default)]
pub struct Lane {
    pub topic: String,
    pub partition: i32,
    /// The lowest and the highest of the records' timestamps.
    pub timestamps: Option<[i64; 2]>,
    base: i64,
    /// From `base`.
    offsets: Vec<i32>,
    keys: Vec<Key>,
    fates: Vec<u32>,
    /// For each fate of the run.
    directories: Arc<[DirectoryId]>,
    /// The records that belong in no object.
    pub holes: Vec<u32>,
    /// All indexes, by directory and then in their own order.
    by_directory: Vec<u32>,
    /// The same by key. A sole producer's faultless run never needs it.
    by_key: OnceCell<Vec<u32>>,
}

impl Run {
    pub fn load(path: &Path) -> Result<Self, Error> {
        let refuse = |cause| Error::Input(format!("cannot verify {}: {cause}", path.display()));
        let mut reader = Reader::open(path)?;
        let mut run = Self {
            path: path.to_owned(),
            header: reader.header().clone(),
            end: None,
            lanes: Vec::new(),
            lane_ids: BTreeMap::new(),
            directories: Vec::new(),
            directory_ids: HashMap::default(),
            fates: Vec::new(),
            unknown: BTreeMap::new(),
        };
        let (mut fate_ids, mut directories) = (HashMap::default(), Vec::new());
        while let Some(block) = reader.next_block()? {
            let intern = |fate: &Fate| {
                *fate_ids.entry(fate.clone()).or_insert_with(|| {
                    directories.push(run.intern_directory(fate));
                    run.fates.push(fate.clone());
                    run.fates.len() - 1
                })
            };
            let fates: Vec<usize> = block.fates.iter().map(intern).collect();
            let mut lane = None;
            for entry in block.entries() {
                if entry.fate.outcome == Destiny::Unknown {
                    *run.unknown
                        .entry(entry.fate.cause.clone().unwrap_or_default())
                        .or_default() += 1;
                    continue;
                }
                let fate = fates[entry.fate_index];
                if let Some((_, earliest)) = run.directories.get_mut(directories[fate] as usize) {
                    *earliest = earliest.zip(entry.time).map(|(a, b)| a.min(b)).or(entry.time);
                }
                let lane = *lane.get_or_insert_with(|| {
                    run.intern_lane(&block.topic, block.partition, entry.offset)
                });
                let lane = &mut run.lanes[lane];
                let offset = (entry.offset - lane.base).try_into();
                lane.offsets.push(offset.map_err(|_| refuse("it spans over two billion offsets"))?);
                lane.keys.push(key_of(entry.id, entry.checksum));
                lane.fates.push(fate as u32);
            }
            if let Some((lane, [low, high])) = lane.zip(block.timestamps) {
                let all = run.lanes[lane].timestamps.get_or_insert([low, high]);
                *all = [all[0].min(low), all[1].max(high)];
            }
        }
        run.end = reader.end();
        if run.end.is_some_and(|end| end.ending == Ending::NotCommitted) {
            return Err(refuse("its transaction was not committed"));
        }
        let directories = directories.into();
        if !run.lanes.iter_mut().all(|lane| lane.index(&directories)) {
            return Err(refuse("it lists an offset twice"));
        }
        Ok(run)
    }

    fn intern_directory(&mut self, fate: &Fate) -> DirectoryId {
        match (fate.outcome, &fate.directory) {
            (Destiny::Stored, None) => ANY,
            (Destiny::Stored, Some(name)) => {
                *self.directory_ids.entry(name.clone()).or_insert_with(|| {
                    self.directories.push((name.clone(), None));
                    self.directories.len() as DirectoryId - 1
                })
            }
            _ => NOWHERE,
        }
    }

    fn intern_lane(&mut self, topic: &str, partition: i32, base: i64) -> usize {
        let partitions = self.lane_ids.entry(topic.to_owned()).or_default();
        *partitions.entry(partition).or_insert_with(|| {
            self.lanes.push(Lane { topic: topic.to_owned(), partition, base, ..Lane::default() });
            self.lanes.len() - 1
        })
    }

    pub fn topics(&self) -> impl Iterator<Item = &str> {
        self.lane_ids.keys().map(String::as_str)
    }

    pub fn lane_id(&self, topic: &str, partition: i32) -> Option<usize> {
        self.lane_ids.get(topic)?.get(&partition).copied()
    }

    pub fn directory_id(&self, name: &str) -> DirectoryId {
        self.directory_ids.get(name).copied().unwrap_or(OTHER)
    }
}

impl Lane {
    /// Returns whether the offsets are distinct.
    fn index(&mut self, directories: &Arc<[DirectoryId]>) -> bool {
        // Without idempotence, a retry can overtake.
        if !self.offsets.is_sorted() {
            let order = self.sorted_by(|index| self.offsets[index]);
            fn reorder<T: Copy>(column: &mut Vec<T>, order: &[u32]) {
                *column = order.iter().map(|&index| column[index as usize]).collect();
            }
            reorder(&mut self.offsets, &order);
            reorder(&mut self.keys, &order);
            reorder(&mut self.fates, &order);
        }
        self.offsets.shrink_to_fit();
        self.keys.shrink_to_fit();
        self.fates.shrink_to_fit();
        self.directories = directories.clone();
        self.by_directory = self.sorted_by(|index| self.directory(index));
        let holes = (0..self.len()).filter(|&index| self.directory(index) == NOWHERE);
        self.holes = holes.map(|index| index as u32).collect();
        self.offsets.is_sorted_by(|a, b| a < b)
    }

    fn sorted_by<K: Ord>(&self, key: impl Fn(usize) -> K) -> Vec<u32> {
        let mut order: Vec<u32> = (0..self.len() as u32).collect();
        order.sort_by_key(|&index| key(index as usize));
        order
    }

    /// Never 0.
    pub fn len(&self) -> usize {
        self.offsets.len()
    }

    #[inline]
    pub fn offset(&self, index: usize) -> i64 {
        self.base + i64::from(self.offsets[index])
    }

    pub fn last_offset(&self) -> i64 {
        self.offset(self.len() - 1)
    }

    /// Whether other records lie between those of the run.
    pub fn is_shared(&self) -> bool {
        self.last_offset() - self.offset(0) >= self.len() as i64
    }

    pub fn key(&self, index: usize) -> Key {
        self.keys[index]
    }

    /// Whether a row with this key can be that record.
    #[inline]
    pub fn matches(&self, index: usize, key: Key) -> bool {
        [key, id_of(key), NO_KEY].contains(&self.keys[index])
    }

    /// Whether the row has that record's id, whatever else it has.
    pub fn shares_id(&self, index: usize, key: Key) -> bool {
        [id_of(key), NO_KEY].contains(&id_of(self.keys[index]))
    }

    pub fn fate(&self, index: usize) -> usize {
        self.fates[index] as usize
    }

    #[inline]
    pub fn directory(&self, index: usize) -> DirectoryId {
        self.directories[self.fates[index] as usize]
    }

    #[inline]
    pub fn belongs_in(&self, index: usize, directory: DirectoryId) -> bool {
        [directory, ANY].contains(&self.directory(index))
    }

    /// How many records have a lower offset.
    pub fn rank(&self, offset: i64) -> usize {
        self.offsets.partition_point(|&own| self.base + i64::from(own) < offset)
    }

    pub fn at(&self, offset: i64) -> Option<usize> {
        Some(self.rank(offset)).filter(|&index| index < self.len() && self.offset(index) == offset)
    }

    /// The records that belong in `directory`, from the index `from` on.
    pub fn of_directory(&self, directory: DirectoryId, from: usize) -> &[u32] {
        let before = |bound| {
            let all = &self.by_directory;
            all.partition_point(|&it| {
                (self.directory(it as usize), it as usize) < (directory, bound)
            })
        };
        &self.by_directory[before(from)..before(usize::MAX)]
    }

    /// The records with this key that are nearest to `from`: before it, and from it on.
    pub fn around(&self, key: Key, from: usize) -> [Option<usize>; 2] {
        let all = self.by_key.get_or_init(|| self.sorted_by(|index| self.keys[index]));
        let nearest = |key| {
            let at = all.partition_point(|&it| (self.keys[it as usize], it as usize) < (key, from));
            [at.wrapping_sub(1), at]
                .map(|at| all.get(at).map(|&it| it as usize).filter(|&it| self.keys[it] == key))
        };
        Some(nearest(key)).filter(|it| *it != [None; 2]).unwrap_or_else(|| nearest(id_of(key)))
    }
}
