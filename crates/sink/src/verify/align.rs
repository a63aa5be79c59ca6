//! Decides which rows of a partition's objects are the run's records.
//!
//! Ids alone cannot: other runs use the same. But a key gives the offset of an object's first row,
//! and the rest follow in the order of their offsets. So each row is the run's next record for that
//! directory, or else one of the records that others put before it, whose number is known.

use foldhash::HashMap;

use super::head;
use super::run::{ANY, Key, Lane, Run};
use super::sightings::{ObjectId, Proof, Sightings};
use super::survey::{Object, Shelf};

pub fn align<'a>(
    run: &Run,
    lane: &'a Lane,
    shelf: &'a Shelf,
    strays: &'a [Object],
) -> Sightings<'a> {
    let mut seen = Sightings::new(lane);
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
        if lane.at(object.start).is_some_and(|index| !lane.matches(index, first)) {
            misnamed.push(object);
        } else {
            let id = seen.enrol(object);
            Walk::new(run, &mut seen, object, id, limit).through(&object.keys()[1..]);
            originals.push((object, id));
        }
    }
    head::align(&mut seen, &shelf.earlier);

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
                None if object.is_old || object.start < 0 => {}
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
    /// How many rows since `offset` were taken for other people's, and the records that they
    /// would otherwise be.
    strangers: i64,
    doubles: Vec<usize>,
    /// Whether the object has shown that it is not as it should be.
    is_faulty: bool,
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
        let own = lane.at(object.start).inspect(|&index| seen.see(index, id, Proof::Sure));
        let directories = [own.map_or(object.directory_id, |it| lane.directory(it)), ANY];
        let expected = directories.into_iter().map(|it| lane.of_directory(it, from));
        let expected = expected.into_iter().find(|records| !records.is_empty()).unwrap_or_default();
        // The upload has come by the time that so many more of the run's records were stored.
        let more = run.header.uploads.flush_size.saturating_sub(1) + lane.holes.len() as u64;
        let last =
            (from as u64).saturating_add(more).checked_sub(1).filter(|&it| it < lane.len() as u64);
        let end = last.map(|last| lane.offset(last as usize).max(object.start) + 1);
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
            strangers: 0,
            doubles,
            is_faulty: false,
        }
    }

    fn through(mut self, rows: &[Key]) {
        for &key in rows {
            match self.expected {
                [next, rest @ ..]
                    if self.lane.matches(*next as usize, key) && self.fits(*next as usize) =>
                {
                    self.take(*next as usize, Proof::Sure);
                    self.expected = rest;
                }
                _ => self.unexpected(key),
            }
        }
    }

    /// A record that the next object should have is here too only if no stranger can be its double.
    #[inline]
    fn fits(&self, index: usize) -> bool {
        let offset = self.lane.offset(index);
        offset < self.limit || self.others_before(offset, index) == 0
    }

    /// How many offsets that are not the run's lie before `offset`, whose rank is given.
    fn others_before(&self, offset: i64, rank: usize) -> i64 {
        ((offset - self.offset - 1) - (rank as i64 - self.from as i64)).max(0)
    }

    #[inline]
    fn take(&mut self, index: usize, proof: Proof) {
        self.seen.see(index, self.id, proof);
        (self.offset, self.from, self.strangers) = (self.lane.offset(index), index + 1, 0);
        self.doubles.clear();
    }

    fn resume_at(&mut self, index: usize, proof: Proof) {
        self.take(index, proof);
        self.expected = self.lane.of_directory(self.lane.directory(index), self.from);
    }

    fn unexpected(&mut self, key: Key) {
        let (lane, directory) = (self.lane, self.object.directory_id);
        let [passed, coming] = lane.around(key, self.from);
        let is_next_here = |&index: &usize| {
            lane.of_directory(directory, self.from).first() == Some(&(index as u32))
                && self.fits(index)
        };
        if let Some(index) = coming.filter(is_next_here) {
            return self.resume_at(index, Proof::Sure);
        }
        let room = match (self.expected.first(), self.end) {
            (Some(&next), _) => self.others_before(lane.offset(next as usize), next as usize),
            (None, Some(end)) => self.others_before(end, lane.rank(end)),
            (None, None) => i64::MAX,
        };
        self.strangers += 1;
        self.is_faulty |= self.strangers > room;
        match (coming, passed) {
            (Some(index), _) if self.is_faulty => {
                self.doubles.iter().for_each(|&it| self.seen.see(it, self.id, Proof::Likely));
                self.resume_at(index, if room == 0 { Proof::Sure } else { Proof::Likely });
            }
            (Some(index), _) if lane.belongs_in(index, directory) => self.doubles.push(index),
            (Some(index), _) => self.seen.see(index, self.id, Proof::Hint),
            (None, Some(index)) if room == 0 => self.seen.see(index, self.id, Proof::Sure),
            (None, _) => {}
        }
    }
}
