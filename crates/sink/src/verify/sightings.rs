//! Where each record of a lane was seen, and how sure that is.

use foldhash::HashMap;

use super::run::Lane;
use super::survey::Object;

/// How well a row is known to be the run's record, and not another with the same id.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Proof {
    None,
    /// A row in its place has its id, but other content.
    Altered,
    /// It is in the right place, but offsets that are in no object leave room for another's.
    Unsure,
    /// It is in a wrong place. That counts if the record is seen nowhere else.
    Hint,
    /// Enough to call the record found, but not to call a second sighting a duplicate.
    Likely,
    Sure,
}

pub struct Sightings<'a> {
    pub lane: &'a Lane,
    objects: Vec<&'a Object>,
    /// For each record, its best sighting.
    proofs: Vec<Proof>,
    seen_in: Vec<u32>,
    /// Each further sighting, as a record and an object.
    copies: Vec<(u32, u32)>,
    /// An object of an upload that has records of the run, and more rows than `flush.size`.
    pub overfull: Option<&'a Object>,
}

/// An object's number among those of a [`Sightings`].
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct ObjectId(u32);

impl<'a> Sightings<'a> {
    pub fn new(lane: &'a Lane) -> Self {
        let (proofs, seen_in) = (vec![Proof::None; lane.len()], vec![0; lane.len()]);
        Self { lane, objects: Vec::new(), proofs, seen_in, copies: Vec::new(), overfull: None }
    }

    pub fn enrol(&mut self, object: &'a Object) -> ObjectId {
        self.objects.push(object);
        ObjectId(self.objects.len() as u32 - 1)
    }

    #[inline]
    pub fn see(&mut self, index: usize, ObjectId(object): ObjectId, proof: Proof) {
        if self.proofs[index] == Proof::None {
            (self.proofs[index], self.seen_in[index]) = (proof, object);
        } else {
            self.see_again(index, object, proof);
        }
    }

    /// Objects from before the run must come last.
    fn see_again(&mut self, index: usize, object: u32, proof: Proof) {
        let rank = |&(proof, object): &(Proof, u32)| {
            let Object { directory_id, is_old, .. } = *self.objects[object as usize];
            let is_right = self.lane.belongs_in(index, directory_id);
            (proof >= Proof::Likely, is_right && !is_old, is_right, proof)
        };
        let mut both = [(proof, object), (self.proofs[index], self.seen_in[index])];
        both.sort_by_key(rank);
        let [worse, best] = both;
        // A topic that was made anew uses its offsets again.
        let is_of_former_topic = rank(&best).1 && self.objects[worse.1 as usize].is_old;
        if (worse.0, best.0) == (Proof::Sure, Proof::Sure) && !is_of_former_topic {
            self.copies.push((index as u32, worse.1));
        }
        (self.proofs[index], self.seen_in[index]) = best;
    }

    /// Notes that each of `copies` has all that its original has. Nothing is seen after this.
    pub fn close(&mut self, copies: &HashMap<ObjectId, Vec<ObjectId>>) {
        if !copies.is_empty() {
            for (index, (&proof, &object)) in self.proofs.iter().zip(&self.seen_in).enumerate() {
                let copies = copies.get(&ObjectId(object)).filter(|_| proof >= Proof::Likely);
                self.copies.extend(copies.into_iter().flatten().map(|it| (index as u32, it.0)));
            }
        }
        self.copies.sort_unstable();
    }

    #[inline]
    pub fn best(&self, index: usize) -> Option<(Proof, &'a Object)> {
        let proof = self.proofs[index];
        (proof != Proof::None).then(|| (proof, self.objects[self.seen_in[index] as usize]))
    }

    /// The objects that have the record too.
    #[inline]
    pub fn copies(&self, index: usize) -> impl ExactSizeIterator<Item = &'a Object> {
        let before = |bound| self.copies.partition_point(|&(own, _)| (own as usize) < bound);
        self.copies[before(index)..before(index + 1)].iter().map(|it| self.objects[it.1 as usize])
    }

    /// The last record that was found.
    pub fn last_found(&self) -> Option<usize> {
        self.proofs.iter().rposition(|&proof| proof >= Proof::Likely)
    }
}
