//! What a verification found. As JSON, it is what `franker sink verify --json` prints.

use serde::Serialize;

/// The answer in one word.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    /// The whole run is where it belongs, once.
    Passed,
    /// There is a fault.
    Failed,
    /// There is none, but not all could be checked. [`Report::causes`] says why.
    Incomplete,
}

/// What a verification found.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Report {
    /// The answer.
    pub verdict: Verdict,
    /// What became of the records.
    #[serde(flatten)]
    pub counts: Counts,
    /// How many objects start within the run.
    pub objects: u64,
    /// The likely causes of a verdict other than passed, with what to do.
    pub causes: Vec<String>,
    /// What else limits the answer.
    pub notes: Vec<String>,
    /// The first records of each kind of finding.
    pub findings: Vec<Finding>,
    /// Each directory that has records of the run or should, in the order of time.
    pub directories: Vec<Directory>,
}

/// Each record counts once, so all but `duplicates` add up to `records`. Closing records are left out.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Counts {
    /// All that the manifest lists.
    pub records: u64,
    /// In the right directory.
    pub stored: u64,
    /// In the dead letter topic, as expected.
    pub dead_letters: u64,
    /// Nowhere, as expected.
    pub skipped: u64,
    /// Somewhere else than they belong.
    pub misplaced: u64,
    /// Missing, though later records of their partition are uploaded.
    pub lost: u64,
    /// Not uploaded yet, though the connector's settings call for it.
    pub overdue: u64,
    /// Not uploaded yet, as nothing has triggered it.
    pub held: u64,
    /// Those that stop the sink's task.
    pub stops: u64,
    /// Those that could not be checked.
    pub unchecked: u64,
    /// Copies beyond the first.
    pub duplicates: u64,
}

/// What is the matter with a record. See [`Counts`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
#[allow(missing_docs)]
pub enum Kind {
    Stops,
    Lost,
    Misplaced,
    Duplicate,
    Overdue,
    Held,
}

/// A record that is not, or not only, where it belongs.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
#[allow(missing_docs)]
pub struct Finding {
    pub kind: Kind,
    pub topic: String,
    pub partition: i32,
    pub offset: i64,
    pub id: Option<crate::manifest::Id<'static>>,
    /// The intended time.
    pub time_ms: Option<i64>,
    /// Its directory, or another place in words.
    pub belongs_in: String,
    /// The keys of the objects that have it, and the dead letter topic in words.
    pub found_in: Vec<String>,
}

/// The run's records in one directory.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Directory {
    /// The partitioner's part of a key.
    pub directory: String,
    /// How many belong here.
    pub expected: u64,
    /// How many of them are here.
    pub found: u64,
    /// How many more are here: misplaced records and duplicates.
    pub extra: u64,
}
