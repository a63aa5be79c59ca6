//! The upload that began before the run, and may end with the run's first records.
//!
//! An earlier run with the same ids may fill it, so rows are counted first. An upload covers
//! consecutive offsets: what it has beyond those before the run must be the run's.

use foldhash::{HashMap, HashSet};

use super::run::{ANY, Lane, NO_KEY, NOWHERE};
use super::sightings::{ObjectId, Proof, Sightings};
use super::survey::Object;

/// `earlier` goes from the last object backwards.
pub fn align<'a>(seen: &mut Sightings<'a>, earlier: &'a [Object]) {
    let lane = seen.lane;
    let surpluses = earlier.iter().scan(0, |rows, object| {
        *rows += object.keys().len() as i64;
        Some(*rows - (lane.offset(0) - object.start))
    });
    // Dead letters and the markers of transactions make it less than the true number.
    let Some(surplus) = surpluses.max().filter(|&surplus| surplus != 0) else { return };
    let objects: Vec<_> = earlier.iter().map(|object| (object, seen.enrol(object))).collect();
    let is_counted = |&index: &usize| {
        let holes = lane.holes.partition_point(|&hole| (hole as usize) < index);
        lane.offset(index) - lane.offset(0) - (holes as i64) < surplus
    };
    let counted = (0..lane.len()).take_while(is_counted).count();
    find_counted(seen, &objects, counted);
    follow_on(seen, &objects, counted, if surplus > 0 { Proof::Likely } else { Proof::Unsure });
}

/// The first row is at the offset in the key, so it is not the run's.
fn rows(object: &Object) -> &[u64] {
    object.keys().get(1..).unwrap_or_default()
}

/// Looks for the first `counted` records, which the upload is known to have.
fn find_counted(seen: &mut Sightings, objects: &[(&Object, ObjectId)], counted: usize) {
    let lane: &Lane = seen.lane;
    let mut wanted = HashMap::<_, Vec<usize>>::default();
    for index in (0..counted).rev() {
        wanted.entry((lane.key(index), lane.directory(index))).or_default().push(index);
    }
    for &(object, id) in objects {
        for &key in rows(object) {
            let here = object.directory_id;
            let guises = [(key, here), (key, ANY), (NO_KEY, here), (NO_KEY, ANY)];
            match guises.iter().find_map(|guise| wanted.get_mut(guise)?.pop()) {
                Some(index) => seen.see(index, id, Proof::Likely),
                None => {
                    let [index, _] = lane.around(key, counted);
                    let is_stored = |&it: &usize| lane.directory(it) != NOWHERE;
                    if let Some(index) =
                        index.filter(|it| is_stored(it) && !lane.belongs_in(*it, here))
                    {
                        seen.see(index, id, Proof::Hint);
                    }
                }
            }
        }
    }
}

/// Takes further records for as long as each follows those before it in its object.
fn follow_on(seen: &mut Sightings, objects: &[(&Object, ObjectId)], counted: usize, proof: Proof) {
    let lane = seen.lane;
    let keys: HashSet<_> = (0..counted).map(|index| lane.key(index)).collect();
    let mut rests = HashMap::default();
    for &(object, id) in objects.iter().rev() {
        let rest = rows(object).rsplit(|key| keys.contains(key)).next().unwrap_or_default();
        rests.insert(object.directory_id, (rest.iter(), id));
        rests.insert(ANY, (rest.iter(), id));
    }
    for index in (counted..lane.len()).filter(|&index| lane.directory(index) != NOWHERE) {
        let Some((rest, id)) = rests.get_mut(&lane.directory(index)) else { return };
        let is_elsewhere = seen.best(index).is_some_and(|(proof, _)| proof == Proof::Sure);
        if is_elsewhere || !rest.any(|&key| lane.matches(index, key)) {
            return;
        }
        seen.see(index, *id, proof);
    }
}
