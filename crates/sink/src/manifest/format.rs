//! The lines of a manifest. Users keep these files, so a member's name and meaning never change.

use serde::{Deserialize, Serialize};

use super::Id;
use crate::extractor::Extractor;
use crate::{Format, Sink};

pub(super) const VERSION: u64 = 1;

/// The first line: as much of the connector as it takes to find and read its objects.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Header {
    /// The format's version.
    #[serde(rename = "franker_manifest")]
    pub version: u64,
    /// When the run began, in epoch milliseconds.
    pub started_ms: i64,
    /// The field of a stored value that has its id.
    pub id_field: String,
    /// How objects are named and written.
    pub objects: Objects,
    /// When they are uploaded.
    pub uploads: Uploads,
    /// How a time gives a directory, if the partitioner goes by time.
    pub buckets: Option<Buckets>,
    /// The connector's dead letter topic.
    pub dead_letter_topic: Option<String>,
    /// The connector's name, which its dead letters carry.
    #[serde(default)]
    pub connector: Option<String>,
    /// Whether the blocks have checksums of rows.
    #[serde(default)]
    pub row_checksums: bool,
}

/// How objects are named and written.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Objects {
    /// What stands before the topic in a key, with its delimiter.
    pub root: String,
    /// `directory.delim`.
    pub directory_delimiter: String,
    /// `file.delim`.
    pub file_delimiter: String,
    /// The format of values.
    pub format: Format,
    /// What follows the offset in the key of an object of values.
    pub extension: String,
    /// Whether the sink compresses JSON and bytes. If that is not stated, the extension tells.
    #[serde(default)]
    pub gzip: Option<bool>,
    /// What follows each value in the format `bytes`.
    pub separator: String,
    /// Where tombstones go, if they are written.
    pub tombstone_directory: String,
    /// The format and the extension of the objects of keys, which alone hold tombstones.
    pub keys: Option<(Format, String)>,
}

/// The connector's settings that trigger an upload.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct Uploads {
    pub flush_size: u64,
    pub interval_ms: Option<i64>,
    pub on_directory_change: bool,
    pub schedule_ms: Option<i64>,
}

/// The settings of a partitioner that goes by time.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct Buckets {
    /// `wallclock`, `record`, `field` or `header`.
    pub extractor: String,
    pub duration_ms: i64,
    pub timezone: String,
    pub path_format: String,
    pub locale: String,
}

impl Header {
    /// Whether a record for another directory makes the sink upload what it holds.
    pub(crate) fn uploads_each_directory(&self) -> bool {
        let Uploads { interval_ms, on_directory_change, .. } = self.uploads;
        self.buckets.is_some() && interval_ms.is_some() && on_directory_change
    }

    pub(super) fn new(sink: &Sink, id_field: &str, started_ms: i64) -> Self {
        let triggers = &sink.triggers;
        let buckets = sink.partitioner.by_time().map(|by_time| Buckets {
            extractor: String::from(match by_time.extractor {
                Extractor::Wallclock => "wallclock",
                Extractor::Record => "record",
                Extractor::RecordField(_) => "field",
                Extractor::Header { .. } => "header",
            }),
            duration_ms: by_time.duration,
            timezone: by_time.zone.to_string(),
            path_format: by_time.path_format.clone(),
            locale: by_time.locale.clone(),
        });
        Self {
            version: VERSION,
            started_ms,
            id_field: id_field.to_owned(),
            objects: sink.layout.describe(),
            uploads: Uploads {
                flush_size: triggers.flush_size as u64,
                interval_ms: triggers.interval,
                on_directory_change: triggers.on_directory_change,
                schedule_ms: triggers.schedule,
            },
            buckets,
            dead_letter_topic: sink.dead_letter_topic().map(str::to_owned),
            connector: Some(sink.name.clone()).filter(|name| !name.is_empty()),
            row_checksums: has_plain_rows(sink),
        }
    }
}

/// Whether the model knows each byte of a row.
pub(super) fn has_plain_rows(sink: &Sink) -> bool {
    matches!(sink.layout.format(), Format::Json | Format::ByteArray)
}

/// What [`Entry::checksum`] holds.
#[inline]
pub(crate) fn row_checksum(row: &[u8]) -> u32 {
    (crc32fast::hash(row) & Entry::CHECKSUM_MASK).max(1)
}

/// What should become of a record.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Destiny {
    /// It goes into an object.
    Stored,
    /// It goes to the dead letter topic.
    DeadLetter,
    /// The sink drops it.
    Skipped,
    /// It stops the sink's task.
    Stops,
    /// The model has no answer, or the record could not be told apart in an object.
    Unknown,
}

/// Where records belong.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Fate {
    /// The kind of place.
    pub outcome: Destiny,
    /// The directory of a stored record, unless the worker's clock chooses it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub directory: Option<String>,
    /// Why it is not stored.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
    /// Of a dead letter.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub checksum: Option<u32>,
    /// Whether the worker reads the record's time in its own zone.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub local_time: bool,
    /// Whether the record was only sent to make the sink upload those before it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub closing: bool,
}

impl Fate {
    pub(super) fn new(outcome: Destiny, cause: Option<String>) -> Self {
        Self { outcome, directory: None, cause, checksum: None, local_time: false, closing: false }
    }

    /// What [`Self::checksum`] holds. A dead letter keeps all three parts.
    pub(crate) fn checksum_of(timestamp: i64, key: Option<&[u8]>, value: Option<&[u8]>) -> u32 {
        let mut hasher = crc32fast::Hasher::new();
        [&timestamp.to_be_bytes(), key.unwrap_or_default(), value.unwrap_or_default()]
            .iter()
            .for_each(|part| hasher.update(part));
        hasher.finalize()
    }
}

/// Acknowledged records of one partition, as columns.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Block<'a> {
    /// Their topic.
    pub topic: String,
    /// Their partition.
    pub partition: i32,
    /// Each fate that one of them has.
    pub fates: Vec<Fate>,
    /// The lowest and the highest of their timestamps.
    #[serde(default)]
    pub timestamps: Option<[i64; 2]>,
    /// Each is the difference from the one before, as in `times`.
    pub(super) offsets: Vec<i64>,
    #[serde(borrow)]
    pub(super) ids: Vec<Option<Id<'a>>>,
    pub(super) times: Vec<Option<i64>>,
    pub(super) fate_of: Vec<usize>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) checksums: Vec<u32>,
}

/// One record of a [`Block`].
#[derive(Clone, Copy, Debug)]
pub struct Entry<'a> {
    /// Its offset.
    pub offset: i64,
    /// `None` if its value has none. It is then known by its place among the others.
    pub id: Option<&'a Id<'a>>,
    /// The intended time in epoch milliseconds, if time decides its directory.
    pub time: Option<i64>,
    /// Where it belongs.
    pub fate: &'a Fate,
    /// The place of `fate` in [`Block::fates`].
    pub fate_index: usize,
    /// Of its row in an object: 24 bits, which are 0 only if the row is not known.
    pub checksum: u32,
}

impl Entry<'_> {
    pub(crate) const CHECKSUM_MASK: u32 = (1 << 24) - 1;
}

impl Block<'_> {
    /// The records, in the order in which they were sent.
    pub fn entries(&self) -> impl Iterator<Item = Entry<'_>> {
        let (mut offset, mut last_time) = (0_i64, 0_i64);
        let columns = self.offsets.iter().zip(&self.ids).zip(&self.times).zip(&self.fate_of);
        let mut checksums = self.checksums.iter();
        columns.map(move |(((&step, id), time), &fate_index)| {
            offset = offset.wrapping_add(step);
            last_time = last_time.wrapping_add(time.unwrap_or(0));
            let (id, time) = (id.as_ref(), time.map(|_| last_time));
            let checksum = checksums.next().map_or(0, |it| it & Entry::CHECKSUM_MASK);
            Entry { offset, id, time, fate: &self.fates[fate_index], fate_index, checksum }
        })
    }

    pub(super) fn check(&self) -> Result<(), &'static str> {
        let len = self.offsets.len();
        if [self.ids.len(), self.times.len(), self.fate_of.len()] != [len; 3]
            || ![0, len].contains(&self.checksums.len())
        {
            Err("its lists differ in length")
        } else if self.fate_of.iter().any(|&index| index >= self.fates.len()) {
            Err("a record has a fate that is not listed")
        } else if self.entries().any(|entry| !(0..1 << 62).contains(&entry.offset)) {
            Err("an offset is out of range")
        } else {
            Ok(())
        }
    }
}

/// How a run ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Ending {
    /// It reached the end of its input.
    Complete,
    /// A signal, a bad line or a failed record ended it early.
    CutShort,
    /// Its transaction was aborted, or the commit got no answer.
    NotCommitted,
}

/// The last line. A manifest without one is of a run that was killed, or still goes on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct End {
    /// How the run ended.
    #[serde(rename = "end")]
    pub ending: Ending,
    /// How many records the blocks list, so that a lost line shows.
    pub records: u64,
    /// Records that failed, and are not in the topic.
    pub not_written: u64,
    /// Records that may be in the topic, at an offset that is not known.
    pub unknown: u64,
}
