//! The upload that began before the run, and may end with the run's first records.
//!
//! An earlier run with the same bytes may fill it, so rows are counted first. An upload covers
//! consecutive offsets: it reaches into the run by at least the rows that it has beyond those before.

use std::cmp::Reverse;

use foldhash::{HashMap, HashSet};
use memchr::memmem;

use super::run::{ANY, DirectoryId, Key, Lane, NO_KEY, NOWHERE, id_of};
use super::sightings::{ObjectId, Proof, Sightings};
use super::survey::Object;

/// An object of that upload.
struct Part<'a> {
    id: ObjectId,
    object: &'a Object,
    directory: DirectoryId,
    /// The rows after the last that is taken for the run's.
    rest: &'a [Key],
    /// The counted records that it has rows for, in their order.
    found: Vec<usize>,
    /// How sure it is that they are the run's.
    proof: Proof,
}

/// `objects` go from the last backwards.
pub fn align<'a>(seen: &mut Sightings<'a>, objects: &[(&'a Object, ObjectId)], flush_size: u64) {
    let lane = seen.lane;
    let sizes = objects.iter().zip(1..).scan(0, |rows, ((object, _), len)| {
        *rows += object.keys().len() as u64;
        Some((*rows as i64 - (lane.offset(0) - object.start), Reverse(len), *rows))
    });
    // Dead letters and the markers of transactions make the surplus less than the true number.
    let Some((surplus, Reverse(len), rows)) = sizes.max() else { return };
    let mut parts: Vec<_> = objects.iter().map(Part::new).collect();
    let wanted = wanted(seen, &parts, len, flush_size);
    let (counted, further) = wanted.split_at(wanted.len().min(surplus.max(0) as usize));

    let upload = &mut parts[..len];
    find_counted(seen, upload, counted);
    // A full upload has lost no row, so there is none that a double could stand in for.
    let is_full = rows == flush_size;
    if !is_full && !lane.is_shared() {
        doubt_doubles(lane, upload);
    }
    for part in &*upload {
        for &index in &part.found {
            // The count says that it is here, so one that is elsewhere too is a duplicate.
            let is_alone = lane.offset(index) - lane.offset(0) == index as i64;
            let is_again = part.proof == Proof::Likely && is_alone && is_sure(seen, index);
            seen.see(index, part.id, if is_again { Proof::Sure } else { part.proof });
        }
    }
    // A former topic's objects may have been written with another `flush.size`.
    let is_overfull = rows > flush_size && upload.iter().all(|part| !part.object.is_old);
    match upload.iter().find(|part| !part.found.is_empty()) {
        Some(part) if is_overfull => seen.overfull = Some(part.object),
        Some(_) if !is_full => {}
        _ => find_altered(seen, upload, counted),
    }
    let further: Vec<_> = further.iter().copied().filter(|&index| !is_sure(seen, index)).collect();
    follow_on(seen, &mut parts, &further);
}

/// The first records that the objects can have, of which `len` are known to be of the upload. Its
/// others start within the run, each in a directory of its own.
fn wanted(seen: &Sightings, parts: &[Part], len: usize, flush_size: u64) -> Vec<usize> {
    let directories: HashSet<_> = parts[..len].iter().map(|part| &part.object.directory).collect();
    let is_elsewhere = |index| match seen.best(index) {
        Some((Proof::Sure | Proof::Altered, object)) => !directories.contains(&object.directory),
        _ => false,
    };
    let most: usize = parts.iter().map(|part| part.rest.len()).sum();
    let stored = (0..seen.lane.len()).filter(|&index| seen.lane.directory(index) != NOWHERE);
    let near = stored.take(most.saturating_add(flush_size as usize));
    near.filter(|&index| !is_elsewhere(index)).take(most).collect()
}

fn is_sure(seen: &Sightings, index: usize) -> bool {
    seen.best(index).is_some_and(|(proof, _)| proof == Proof::Sure)
}

impl<'a> Part<'a> {
    /// The first row is at the offset in the key, so it is not the run's.
    fn new(&(object, id): &(&'a Object, ObjectId)) -> Self {
        let (directory, rest) = (object.directory_id, object.keys().get(1..).unwrap_or_default());
        Self { id, object, directory, rest, found: Vec::new(), proof: Proof::None }
    }

    /// Goes on after the last row that can be this record, as the run's rows follow any doubles.
    fn skip_to_last(&mut self, lane: &Lane, index: usize) -> bool {
        let last = self.rest.iter().rposition(|&row| lane.matches(index, row));
        last.inspect(|&last| self.rest = &self.rest[last + 1..]).is_some()
    }

    /// The last row at which its records stand together, no later than their offsets allow.
    fn place(&self, lane: &Lane) -> Option<usize> {
        let (rows, &first) = (self.object.keys(), self.found.first()?);
        let latest = (lane.offset(first) - self.object.start) as usize;
        let rows = &rows[..rows.len().min(latest.saturating_add(self.found.len()))];
        if self.found.iter().any(|&index| lane.key(index) == NO_KEY) {
            return rows.len().checked_sub(self.found.len());
        }
        let own: Vec<_> = self.found.iter().flat_map(|&it| lane.key(it).to_be_bytes()).collect();
        let rows: Vec<_> = rows.iter().flat_map(|row| row.to_be_bytes()).collect();
        memmem::rfind(&rows, &own).map(|at| at / size_of::<Key>())
    }
}

/// Looks for the records that the upload is known to have.
fn find_counted(seen: &mut Sightings, parts: &mut [Part], counted: &[usize]) {
    let lane = seen.lane;
    let (mut wanted, mut by_key) = (HashMap::<_, Vec<_>>::default(), HashMap::default());
    for &index in counted.iter().rev() {
        wanted.entry((lane.key(index), lane.directory(index))).or_default().push(index);
        by_key.insert(lane.key(index), index);
    }
    for part in parts {
        let here = part.directory;
        for &key in part.rest {
            let guises = [(key, here), (key, ANY), (NO_KEY, here), (NO_KEY, ANY)];
            if let Some(index) = guises.iter().find_map(|guise| wanted.get_mut(guise)?.pop()) {
                part.found.push(index);
            } else if let Some(&index) = by_key.get(&key).filter(|&&it| !lane.belongs_in(it, here))
            {
                seen.see(index, part.id, Proof::Hint);
            }
        }
        part.found.sort_unstable();
        if let Some(&last) = part.found.last() {
            part.skip_to_last(lane, last);
            part.proof = Proof::Likely;
        }
    }
}

/// Rows that stand so early that all could lie before the run may be an earlier run's.
fn doubt_doubles(lane: &Lane, parts: &mut [Part]) {
    let places: Vec<_> = parts.iter().map(|part| part.place(lane)).collect();
    let rows_before =
        parts.iter().zip(&places).map(|(it, at)| at.unwrap_or(it.object.keys().len()));
    let offsets_before = parts.last().map_or(0, |first| lane.offset(0) - first.object.start);
    let room = (offsets_before as usize).saturating_sub(rows_before.sum());
    let all: usize = parts.iter().map(|part| part.found.len()).sum();
    for (part, place) in parts.iter_mut().zip(places).filter(|it| !it.0.found.is_empty()) {
        let keys: HashSet<_> = part.found.iter().map(|&index| lane.key(index)).collect();
        let rows = &part.object.keys()[place.unwrap_or(0)..];
        let has_doubles = rows.iter().filter(|row| keys.contains(row)).count() > part.found.len();
        if room >= all || has_doubles && (place.is_none() || room >= part.found.len()) {
            part.proof = Proof::Unsure;
        }
    }
}

/// Looks for the ids of the counted records that no row matches.
fn find_altered(seen: &mut Sightings, parts: &[Part], counted: &[usize]) {
    let (lane, mut ids) = (seen.lane, HashMap::default());
    for part in parts {
        for &row in part.object.keys().iter().skip(1) {
            ids.extend([part.directory, ANY].map(|place| ((id_of(row), place), part.id)));
        }
    }
    for &index in counted {
        if let Some(&object) = ids.get(&(id_of(lane.key(index)), lane.directory(index))) {
            seen.see(index, object, Proof::Altered);
        }
    }
}

/// Takes the records that the count may have missed. One that follows a record of the run in its
/// object is the run's, and vouches for those before it.
fn follow_on(seen: &mut Sightings, parts: &mut [Part], further: &[usize]) {
    let lane = seen.lane;
    let places = parts.iter().enumerate().rev().map(|(at, part)| (part.directory, at));
    let places: HashMap<_, _> = places.chain([(ANY, 0)]).collect();
    let mut unsure = Vec::new();
    for &index in further {
        let Some(&at) = places.get(&lane.directory(index)) else { break };
        let part = &mut parts[at];
        let is_there = match part.proof {
            Proof::None => part.skip_to_last(lane, index),
            _ => {
                let next = part.rest.iter().position(|&key| lane.matches(index, key));
                next.inspect(|&next| part.rest = &part.rest[next + 1..]).is_some()
            }
        };
        if !is_there {
            break;
        }
        part.proof = part.proof.max(Proof::Unsure);
        unsure.push((index, at));
        if part.proof == Proof::Likely {
            unsure.drain(..).for_each(|(index, at)| seen.see(index, parts[at].id, Proof::Likely));
        }
    }
    let proof = if goes_on(seen, parts, &unsure) { Proof::Likely } else { Proof::Unsure };
    unsure.into_iter().for_each(|(index, at)| seen.see(index, parts[at].id, proof));
}

/// Whether the upload ends with these records, each in its part, and the run goes on after it. Had
/// an earlier run with the same bytes put them there, its next record would be in the upload too.
fn goes_on(seen: &Sightings, parts: &[Part], records: &[(usize, usize)]) -> bool {
    let (lane, Some(&(last, home))) = (seen.lane, records.last()) else { return false };
    let next = (last + 1..lane.len()).find(|&index| lane.directory(index) != NOWHERE);
    let Some(next) = next.filter(|&next| is_sure(seen, next)) else { return false };
    let has_next = |part: &Part| part.object.keys().iter().any(|&row| lane.matches(next, row));
    let has_checksum = |index| lane.key(index) != id_of(lane.key(index));
    records.iter().all(|&(index, at)| has_checksum(index) && parts[at].rest.is_empty())
        && !parts.iter().enumerate().any(|(at, part)| at != home && has_next(part))
}
