//! Judges what a producer reported against what its topic holds.
//!
//! The simulation, the fault proxy and the three-broker soak all end here. Give it each record's
//! reported [`Fate`], then the log, then what the producer still holds. It knows nothing of franker.

use std::collections::HashMap;
use std::fmt;

#[cfg(test)]
mod tests;

/// Names a record: who sent it, and how many that sender had sent before.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Id {
    /// One thread or task, whose records must stay in order.
    pub sender: u32,
    /// Counts from 0.
    pub number: u32,
}

impl Id {
    /// A value that starts with this id, padded to `len` bytes.
    pub fn to_value(self, len: usize) -> Vec<u8> {
        let mut value = format!("{self};").into_bytes();
        value.resize(len.max(value.len()), b'.');
        value
    }

    /// The id that a value starts with.
    pub fn from_value(value: &[u8]) -> Option<Self> {
        let text = str::from_utf8(value.split(|&byte| byte == b';').next()?).ok()?;
        let (sender, number) = text.split_once('/')?;
        Some(Self { sender: sender.parse().ok()?, number: number.parse().ok()? })
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.sender, self.number)
    }
}

/// What the producer said became of a record.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fate {
    /// It must be in the log once, at this place.
    Written {
        /// The partition.
        partition: i32,
        /// The offset, if one was reported.
        offset: Option<i64>,
    },
    /// It must not be in the log. This covers a send that was refused or cancelled, too.
    NotWritten,
    /// It may be in the log once.
    Unknown,
}

/// What the producer said became of a transaction. The log must be read as `read_committed`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    /// All its records must be visible.
    Committed,
    /// None may be.
    Aborted,
    /// All or none must be.
    Unknown,
}

/// What the producer does not promise in this run. By default it promises everything.
#[derive(Clone, Copy, Debug, Default)]
pub struct Waivers {
    /// Without idempotence, a retry may write a record again.
    pub duplicates: bool,
    /// Nothing fences a delayed copy of an unknown record without idempotence, or once the
    /// producer has a new id.
    pub order_of_unknown: bool,
    /// A log that was cut back or created anew takes delayed copies in any order.
    pub order: bool,
}

/// What a closed producer still holds. All must be zero.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Held {
    /// Bytes of its memory budget.
    pub bytes: usize,
    /// Threads.
    pub threads: usize,
    /// Open connections.
    pub sockets: usize,
}

/// A broken promise.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs)]
pub enum Violation {
    #[error("record {0} got two outcomes")]
    TwoOutcomes(Id),
    #[error("record {0} got no outcome")]
    NoOutcome(Id),
    #[error("partition {0} offset {1} holds a record that nobody sent")]
    Stranger(i32, i64),
    #[error("record {0} was reported as not written, but is in the log")]
    Phantom(Id),
    #[error("record {0} is in the log twice")]
    Duplicate(Id),
    #[error("record {0} is in the log after {1}")]
    Reordered(Id, Id),
    #[error("record {0} was reported as {1:?}, but is not there")]
    Lost(Id, Fate),
    #[error("a transaction was committed although its record {0} had failed")]
    CommittedWithout(Id),
    #[error("of one transaction, record {0} is visible and record {1} is not")]
    Torn(Id, Id),
    #[error("the closed producer still has {0:?}")]
    Leak(Held),
}

/// How many records had each fate.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct Summary {
    pub written: u64,
    pub not_written: u64,
    pub unknown: u64,
}

#[derive(Clone, Copy, Debug, Default)]
struct Entry {
    fate: Option<Fate>,
    is_seen: bool,
    is_seen_in_place: bool,
    was_destroyed: bool,
}

/// The records of one run. Ids are unique across its topics.
#[derive(Debug, Default)]
pub struct Checker {
    waivers: Waivers,
    /// By sender, then by number.
    entries: Vec<Vec<Entry>>,
    /// The records of each transaction whose ending is unknown.
    in_doubt: Vec<Vec<Id>>,
    /// For each topic, the last number by partition and sender.
    last_seen: HashMap<String, HashMap<(i32, u32), u32>>,
}

impl Checker {
    /// Sets what is not promised. Call it before the log is read.
    pub fn waive(&mut self, waivers: Waivers) {
        self.waivers = waivers;
    }

    fn entry(&mut self, id: Id) -> &mut Entry {
        let (sender, number) = (id.sender as usize, id.number as usize);
        self.entries.resize_with(self.entries.len().max(sender + 1), Vec::new);
        let entries = &mut self.entries[sender];
        entries.resize(entries.len().max(number + 1), Entry::default());
        &mut entries[number]
    }

    /// Notes a record's outcome. Every number up to a sender's last must get one.
    pub fn report(&mut self, id: Id, fate: Fate) -> Result<(), Violation> {
        self.entry(id).fate.replace(fate).map_or(Ok(()), |_| Err(Violation::TwoOutcomes(id)))
    }

    /// Notes a transaction's ending, and each of its records with the outcome of its own send.
    pub fn report_transaction(
        &mut self,
        records: &[(Id, Fate)],
        ending: Ending,
    ) -> Result<(), Violation> {
        if ending == Ending::Unknown {
            self.in_doubt.push(records.iter().map(|&(id, _)| id).collect());
        }
        records.iter().try_for_each(|&(id, fate)| match (ending, fate) {
            (Ending::Committed, Fate::Written { .. }) => self.report(id, fate),
            (Ending::Committed, _) => Err(Violation::CommittedWithout(id)),
            (Ending::Aborted, _) => self.report(id, Fate::NotWritten),
            (Ending::Unknown, _) => self.report(id, Fate::Unknown),
        })
    }

    /// Notes that the test itself took this record out of the log.
    pub fn destroyed(&mut self, id: Id) {
        self.entry(id).was_destroyed = true;
    }

    /// Checks one record of the log. Each partition's must come in order, after all reports.
    pub fn read(
        &mut self,
        topic: &str,
        partition: i32,
        offset: i64,
        value: &[u8],
    ) -> Result<(), Violation> {
        let stranger = || Violation::Stranger(partition, offset);
        let id = Id::from_value(value).ok_or_else(stranger)?;
        let entries = self.entries.get_mut(id.sender as usize);
        let entry = entries.and_then(|all| all.get_mut(id.number as usize)).ok_or_else(stranger)?;
        if std::mem::replace(&mut entry.is_seen, true) && !self.waivers.duplicates {
            return Err(Violation::Duplicate(id));
        }
        let must_be_in_order = match entry.fate.ok_or(Violation::NoOutcome(id))? {
            Fate::NotWritten => return Err(Violation::Phantom(id)),
            Fate::Unknown => !self.waivers.order_of_unknown,
            Fate::Written { partition: reported, offset: at } => {
                let is_in_place = reported == partition && at.is_none_or(|at| at == offset);
                is_in_place && !std::mem::replace(&mut entry.is_seen_in_place, true)
            }
        };
        if !must_be_in_order || self.waivers.order {
            return Ok(());
        }
        let last_seen = self.last_seen.entry(topic.to_owned()).or_default();
        match last_seen.insert((partition, id.sender), id.number) {
            Some(number) if number > id.number => {
                Err(Violation::Reordered(id, Id { number, ..id }))
            }
            _ => Ok(()),
        }
    }

    /// Checks that nothing written is missing, once the whole log has been read.
    pub fn finish(self, held: Held) -> Result<Summary, Violation> {
        for ids in &self.in_doubt {
            let find = |is_seen| {
                ids.iter().find(|id| {
                    self.entries[id.sender as usize][id.number as usize].is_seen == is_seen
                })
            };
            if let (Some(&visible), Some(&missing)) = (find(true), find(false)) {
                return Err(Violation::Torn(visible, missing));
            }
        }
        let mut summary = Summary::default();
        for (entries, sender) in self.entries.iter().zip(0..) {
            for (entry, number) in entries.iter().zip(0..) {
                let id = Id { sender, number };
                match entry.fate.ok_or(Violation::NoOutcome(id))? {
                    Fate::NotWritten => summary.not_written += 1,
                    Fate::Unknown => summary.unknown += 1,
                    _ if entry.is_seen_in_place || entry.was_destroyed => summary.written += 1,
                    fate => return Err(Violation::Lost(id, fate)),
                }
            }
        }
        if held == Held::default() { Ok(summary) } else { Err(Violation::Leak(held)) }
    }
}
