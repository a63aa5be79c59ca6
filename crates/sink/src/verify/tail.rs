//! Tells the records that the sink still holds from those that it should have uploaded.

use foldhash::HashSet;

use super::run::{DirectoryId, Lane};
use crate::manifest::Header;

/// Follows the sink through a lane's stored records.
pub struct Tail<'a> {
    header: &'a Header,
    /// How many of the lane's records the store shows the sink to have got past.
    passed: usize,
    /// The same, if it had made each upload that its settings call for.
    pub due: usize,
    /// Whether `held` is known to be what the sink held. If not, it starts afresh at `passed`.
    is_exact: bool,
    held: Held,
}

#[derive(Default)]
struct Held {
    count: u64,
    first_time: Option<i64>,
    last_directory: Option<DirectoryId>,
    directories: HashSet<DirectoryId>,
}

impl<'a> Tail<'a> {
    pub fn new(header: &'a Header, lane: &Lane, passed: usize) -> Self {
        let is_alone = lane.offset(0) == 0 && !lane.is_shared();
        let is_exact = is_alone && header.uploads.schedule_ms.is_none();
        Self { header, passed, due: passed, is_exact, held: Held::default() }
    }

    /// `is_first` says whether the record begins its object, if it has been found in one.
    pub fn follow(
        &mut self,
        index: usize,
        directory: DirectoryId,
        time: Option<i64>,
        is_first: Option<bool>,
    ) {
        if index < self.passed && !self.is_exact {
            return;
        }
        let (uploads, held) = (&self.header.uploads, &self.held);
        let is_later = (uploads.interval_ms.zip(time.zip(held.first_time)))
            .is_some_and(|(interval, (time, first))| time.saturating_sub(first) >= interval);
        let has_moved = held.last_directory.is_some_and(|last| last != directory);
        if is_later || has_moved && self.header.uploads_each_directory() {
            self.upload_before(index);
        }
        let held = &mut self.held;
        let opens = held.directories.insert(directory);
        (held.count, held.first_time) = (held.count + 1, held.first_time.or(time));
        held.last_directory = Some(directory);
        if is_first == Some(!opens) {
            (self.is_exact, self.held) = (false, Held::default());
        } else if held.count >= uploads.flush_size {
            self.upload_before(index + 1);
        }
    }

    fn upload_before(&mut self, index: usize) {
        (self.due, self.held) = (self.due.max(index), Held::default());
    }
}
