//! Decides which rows of a partition's objects are the run's records.
//!
//! Ids alone cannot: other runs use the same. But a key gives the offset of an object's first row,
//! and the rest follow in the order of their offsets. So each row is the run's next record for that
//! directory, or else one of the records that others put before it, whose number is known.

use foldhash::HashMap;

use super::head;
use super::run::{ANY, DirectoryId, Key, Lane, NOWHERE, Run};
use super::sightings::{ObjectId, Proof, Sightings};
use super::survey::{Object, Shelf};

pub fn align<'a>(
    run: &Run,
    lane: &'a Lane,
    shelf: &'a Shelf,
    strays: &'a [Object],
) -> Sightings<'a> {
    let (mut seen, flush_size) = (Sightings::new(lane), run.header.uploads.flush_size);
    // For each object, the start of the next in its directory.
    let (mut objects, mut starts) = (Vec::new(), HashMap::<&str, [i64; 2]>::default());
    for object in shelf.within.iter().rev() {
        let [next, after_next] = starts.entry(&object.directory).or_insert([i64::MAX; 2]);
        if object.start < *next {
            *after_next = std::mem::replace(next, object.start);
        }
        objects.extend(object.keys().first().map(|&first| (object, first, *after_next)));
    }
    objects.reverse();
    objects.sort_by_key(|(object, ..)| object.is_old);

    let (mut originals, mut misnamed) = (Vec::new(), Vec::new());
    for (object, first, limit) in objects {
        if lane.at(object.start).is_some_and(|index| !lane.shares_id(index, first)) {
            misnamed.push(object);
        } else {
            let id = seen.enrol(object);
            Walk::new(run, &mut seen, object, id, limit).through(&object.keys()[1..]);
            originals.push((object, id));
            let is_own = !object.is_old && lane.at(object.start).is_some();
            if is_own && object.keys().len() as u64 > flush_size {
                seen.overfull.get_or_insert(object);
            }
        }
    }
    let mut earlier = Vec::new();
    for same_start in shelf.earlier.chunk_by(|a, b| a.start == b.start) {
        earlier.push((&same_start[0], seen.enrol(&same_start[0])));
        misnamed.extend(&same_start[1..]);
    }
    head::align(&mut seen, &earlier, flush_size);
    originals.extend(earlier);

    let mut copies = HashMap::<_, Vec<_>>::default();
    if !misnamed.is_empty() || !strays.is_empty() {
        let content = |object: &'a Object| (object.entry.size, object.keys());
        let originals: HashMap<_, _> = originals.iter().map(|it| (content(it.0), *it)).collect();
        for object in misnamed.into_iter().chain(strays) {
            match originals.get(&content(object)) {
                Some((original, _)) if object.is_old && !original.is_old => {}
                Some(&(_, original)) => {
                    copies.entry(original).or_default().push(seen.enrol(object))
                }
                None if object.is_old || object.start < lane.offset(0) => {}
                None => go_by_ids(&mut seen, object),
            }
        }
    }
    seen.close(&copies);
    seen
}

/// For an object whose first row is not the record that its key names.
fn go_by_ids<'a>(seen: &mut Sightings<'a>, object: &'a Object) {
    let (lane, id) = (seen.lane, seen.enrol(object));
    let mut from = lane.rank(object.start);
    for &key in object.keys() {
        if let [_, Some(index)] = lane.around(key, from) {
            let is_right = lane.belongs_in(index, object.directory_id);
            seen.see(index, id, if is_right { Proof::Likely } else { Proof::Hint });
            from = if is_right { index + 1 } else { from };
        }
    }
}

/// For a row with a record's id, where no other record can be.
fn proof_by_place(lane: &Lane, index: usize, object: &Object, key: Key) -> Proof {
    let is_altered = !lane.matches(index, key) && lane.belongs_in(index, object.directory_id);
    if is_altered { Proof::Altered } else { Proof::Sure }
}

/// An offset before which the run's own records must have triggered an object's upload.
fn upload_end(run: &Run, lane: &Lane, start: i64, directory: DirectoryId) -> Option<i64> {
    let from = lane.rank(start + 1);
    let more =
        run.header.uploads.flush_size.saturating_sub(1).saturating_add(lane.holes.len() as u64);
    let full = from.saturating_add(more.try_into().unwrap_or(usize::MAX));
    let is_elsewhere = |&index: &usize| ![directory, ANY, NOWHERE].contains(&lane.directory(index));
    let rotates = run.header.uploads_each_directory();
    match rotates.then(|| (from..full.min(lane.len())).find(is_elsewhere)).flatten() {
        Some(index) => Some(lane.offset(index)),
        None => (1..=lane.len()).contains(&full).then(|| lane.offset(full - 1).max(start) + 1),
    }
}

/// Goes through the rows of an object that starts within the run.
struct Walk<'a, 'b> {
    seen: &'b mut Sightings<'a>,
    lane: &'a Lane,
    object: &'a Object,
    id: ObjectId,
    /// The start of the next object in the directory.
    limit: i64,
    /// An offset that no row reaches if the sink keeps its rules, should there be one.
    end: Option<i64>,
    /// The offset of the last row that was recognized, and the first record after it.
    offset: i64,
    from: usize,
    /// The records that should come next.
    expected: &'a [u32],
    /// How many offsets of other people's lie before `offset`, less the rows taken for theirs.
    spare: i64,
    /// Rows since `offset` that were taken for other people's, as the records with their ids.
    doubles: Vec<usize>,
    /// Whether the object has shown that it is not as it should be.
    is_faulty: bool,
    /// Whether it has records that the next object should, once that has come up.
    overlaps: Option<bool>,
}

impl<'a, 'b> Walk<'a, 'b> {
    fn new(
        run: &Run,
        seen: &'b mut Sightings<'a>,
        object: &'a Object,
        id: ObjectId,
        limit: i64,
    ) -> Self {
        let lane = seen.lane;
        let from = lane.rank(object.start + 1);
        let own = lane.at(object.start).inspect(|&index| {
            seen.see(index, id, proof_by_place(lane, index, object, object.keys()[0]));
        });
        let directories = [own.map_or(object.directory_id, |it| lane.directory(it)), ANY];
        let expected = directories.into_iter().map(|it| lane.of_directory(it, from));
        let expected = expected.into_iter().find(|records| !records.is_empty()).unwrap_or_default();
        let end = upload_end(run, lane, object.start, directories[0]);
        let end = end.into_iter().chain((limit < i64::MAX).then_some(limit)).min();
        let (offset, doubles) = (object.start, Vec::new());
        Self {
            seen,
            lane,
            object,
            id,
            limit,
            end,
            offset,
            from,
            expected,
            spare: 0,
            overlaps: None,
            doubles,
            is_faulty: false,
        }
    }

    fn through(mut self, mut rows: &[Key]) {
        while let Some(&key) = rows.split_off_first() {
            match self.expected.first().map(|&next| next as usize) {
                Some(next) if self.lane.matches(next, key) && self.fits(next, rows) => {
                    self.take(next, Proof::Sure);
                    self.expected = &self.expected[1..];
                }
                Some(next) if self.is_altered(next, key) => {
                    self.take(next, proof_by_place(self.lane, next, self.object, key));
                    self.expected = &self.expected[1..];
                }
                _ => self.unexpected(key, rows),
            }
        }
    }

    /// Whether a row that is no record of the run has the id and the place of this one.
    fn is_altered(&self, index: usize, key: Key) -> bool {
        let offset = self.lane.offset(index);
        self.lane.shares_id(index, key)
            && offset < self.limit
            && self.spare <= 0
            && self.others_before(offset, index) == 0
            && self.lane.around(key, self.from) == [None; 2]
    }

    /// A record that the next object should have is here too only if the row cannot be a double.
    #[inline]
    fn fits(&mut self, index: usize, rest: &[Key]) -> bool {
        let offset = self.lane.offset(index);
        if offset < self.limit || self.overlaps == Some(true) {
            return true;
        }
        // If the last row was a double, its original is still to come.
        let is_sure = || self.spare <= 0 || !rest.contains(&self.lane.key(self.from - 1));
        self.others_before(offset, index) == 0 && {
            self.overlaps = self.overlaps.or_else(|| Some(is_sure()));
            self.overlaps == Some(true)
        }
    }

    /// How many offsets that are not the run's lie before `offset`, whose rank is given.
    fn others_before(&self, offset: i64, rank: usize) -> i64 {
        ((offset - self.offset - 1) - (rank as i64 - self.from as i64)).max(0)
    }

    #[inline]
    fn take(&mut self, index: usize, proof: Proof) {
        self.seen.see(index, self.id, proof);
        let offset = self.lane.offset(index);
        self.spare = (self.spare + self.others_before(offset, index)).max(0);
        (self.offset, self.from) = (offset, index + 1);
        self.doubles.clear();
    }

    fn resume_at(&mut self, index: usize, proof: Proof) {
        self.take(index, proof);
        self.expected = self.lane.of_directory(self.lane.directory(index), self.from);
    }

    fn unexpected(&mut self, key: Key, rest: &[Key]) {
        let (lane, directory) = (self.lane, self.object.directory_id);
        let [passed, coming] = lane.around(key, self.from);
        let next_here = lane.of_directory(directory, self.from).first().map(|&it| it as usize);
        if let Some(index) = coming.filter(|&it| Some(it) == next_here && self.fits(it, rest)) {
            return self.resume_at(index, Proof::Sure);
        }
        let room = match (self.expected.first(), self.end) {
            (Some(&next), _) => self.others_before(lane.offset(next as usize), next as usize),
            (None, Some(end)) => self.others_before(end, lane.rank(end)),
            (None, None) => i64::MAX,
        };
        let is_own = room == 0 && self.spare <= 0 && self.doubles.is_empty();
        self.spare -= 1;
        self.is_faulty |= self.spare.saturating_add(room) < 0;
        match (coming, passed) {
            (Some(index), _) if self.is_faulty => {
                self.doubles.iter().for_each(|&it| self.seen.see(it, self.id, Proof::Likely));
                self.resume_at(index, if is_own { Proof::Sure } else { Proof::Likely });
            }
            (Some(index), _) if lane.belongs_in(index, directory) => self.doubles.push(index),
            (Some(index), _) => self.seen.see(index, self.id, Proof::Hint),
            (None, Some(index)) if is_own => self.seen.see(index, self.id, Proof::Sure),
            (None, _) => {}
        }
    }
}
