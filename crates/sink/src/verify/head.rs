//! The upload that began before the run, and may end with the run's first records.
//!
//! An earlier run with the same ids may fill it, so rows are counted first. An upload covers
//! consecutive offsets: what it has beyond those before the run must be the run's.

use std::cmp::Reverse;

use foldhash::HashMap;

use super::run::{ANY, DirectoryId, Key, NO_KEY, NOWHERE};
use super::sightings::{ObjectId, Proof, Sightings};
use super::survey::Object;

/// An object of that upload.
struct Part<'a> {
    id: ObjectId,
    directory: DirectoryId,
    /// The rows after the last that is taken for the run's.
    rest: &'a [Key],
    /// How sure it is that one is.
    proof: Proof,
}

/// `objects` go from the last backwards.
pub fn align(seen: &mut Sightings, objects: &[(&Object, ObjectId)]) {
    let lane = seen.lane;
    let surpluses = objects.iter().scan(0, |rows, (object, _)| {
        *rows += object.keys().len() as i64;
        Some(*rows - (lane.offset(0) - object.start))
    });
    // Dead letters and the markers of transactions make it less than the true number.
    let best = surpluses.zip(1..).max_by_key(|&(surplus, len)| (surplus, Reverse(len)));
    let Some((surplus, len)) = best.filter(|&(surplus, _)| surplus != 0) else { return };
    let mut parts: Vec<_> = objects.iter().map(Part::new).collect();

    let is_wanted = |&index: &usize| {
        lane.directory(index) != NOWHERE && seen.best(index).is_none_or(|it| it.0 != Proof::Sure)
    };
    let most = parts.iter().map(|part| part.rest.len()).sum();
    let wanted: Vec<_> = (0..lane.len()).filter(is_wanted).take(most).collect();
    let (counted, further) = wanted.split_at(wanted.len().min(surplus.max(0) as usize));
    find_counted(seen, &mut parts[..len], counted);
    follow_on(seen, &mut parts, further);
}

impl<'a> Part<'a> {
    /// The first row is at the offset in the key, so it is not the run's.
    fn new(&(object, id): &(&'a Object, ObjectId)) -> Self {
        let rest = object.keys().get(1..).unwrap_or_default();
        Self { id, directory: object.directory_id, rest, proof: Proof::None }
    }

    /// Goes on after the last row with this key, as the run's rows follow any doubles.
    fn skip_to_last(&mut self, key: Key) -> bool {
        let last = self.rest.iter().rposition(|&row| row == key || key == NO_KEY);
        last.inspect(|&last| self.rest = &self.rest[last + 1..]).is_some()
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
        let (here, mut last) = (part.directory, None);
        for &key in part.rest {
            let guises = [(key, here), (key, ANY), (NO_KEY, here), (NO_KEY, ANY)];
            if let Some(index) = guises.iter().find_map(|guise| wanted.get_mut(guise)?.pop()) {
                seen.see(index, part.id, Proof::Likely);
                last = last.max(Some(index));
            } else if let Some(&index) = by_key.get(&key).filter(|&&it| !lane.belongs_in(it, here))
            {
                seen.see(index, part.id, Proof::Hint);
            }
        }
        if last.is_some_and(|index| part.skip_to_last(lane.key(index))) {
            part.proof = Proof::Likely;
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
            Proof::None => part.skip_to_last(lane.key(index)),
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
    // Unless the run ends here, other rows after them show that they were doubles.
    let ends_run = unsure.last().is_some_and(|&(index, _)| index + 1 == lane.len());
    if ends_run || unsure.iter().all(|&(_, at)| parts[at].rest.is_empty()) {
        unsure.into_iter().for_each(|(index, at)| seen.see(index, parts[at].id, Proof::Unsure));
    }
}
