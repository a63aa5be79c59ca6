//! Writes a manifest while its run goes on.

use std::collections::BTreeMap;
use std::fs::{File, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use foldhash::HashMap;

use super::intent::Intent;
use super::{Block, Destiny, End, Ending, Fate, Header, IdField, Sent};
use crate::{Error, Record, Sink};

/// A block is written once it has this many records, and all are once they have `MAX_HELD`.
const BLOCK_LEN: usize = 4096;
const MAX_HELD: usize = 64 * BLOCK_LEN;
/// Ids and directories are the user's text, so the count alone does not bound a line.
const BLOCK_TEXT_LEN: usize = 1 << 20;

/// Writes a manifest. Without [`finish`](Self::finish) it reads as that of a run that was killed.
#[derive(Debug)]
pub struct Writer<'a> {
    sink: &'a Sink,
    field: IdField,
    output: Output,
    open: BTreeMap<String, BTreeMap<i32, OpenBlock>>,
    held: usize,
    end: End,
    summary: Summary,
}

/// What a manifest expects. Closing records count only as such.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs)]
pub struct Summary {
    pub stored: u64,
    pub dead_letters: u64,
    pub skipped: u64,
    pub stops: u64,
    pub closing: u64,
    /// Records that cannot be checked, and the reason for the first.
    pub unknown: (u64, Option<String>),
    /// Stored records that have no id.
    pub without_id: u64,
    /// Stored records that the model expects in another directory than they belong in.
    pub misfiled: u64,
    /// For the first of them: where it belongs, and where it will go.
    pub first_misfiled: Option<(String, String)>,
}

#[derive(Debug)]
struct Output {
    path: PathBuf,
    file: File,
    /// Waits for the next line, so that a run that never began leaves an empty file.
    header: Option<Header>,
}

#[derive(Debug, Default)]
struct OpenBlock {
    block: Block<'static>,
    fates: HashMap<Fate, usize>,
    last_offset: i64,
    last_time: i64,
    text_len: usize,
}

impl<'a> Writer<'a> {
    /// Refuses a file with content, which may be the only account of an earlier run, and one
    /// that another run is about to write.
    ///
    /// `id_field` names the id in a value as the sink stores it, after its transforms.
    pub fn create(path: impl AsRef<Path>, sink: &'a Sink, id_field: &str) -> Result<Self, Error> {
        let path = path.as_ref();
        let file = File::options().append(true).create(true).open(path);
        let file = file.map_err(|error| unwritable(path, error))?;
        let metadata = || file.metadata().map_err(|error| unwritable(path, error));
        // A file system without locks is no reason to refuse.
        if metadata()?.is_file() && matches!(file.try_lock(), Err(TryLockError::WouldBlock)) {
            return Err(unwritable(path, "another run is writing it; give each run a new file"));
        }
        if metadata()?.len() > 0 {
            return Err(unwritable(path, "it is not empty; give each run a new file"));
        }
        let header = Some(Header::new(sink, id_field, now()));
        Ok(Self {
            sink,
            field: IdField::new(id_field),
            output: Output { path: path.to_owned(), file, header },
            open: BTreeMap::new(),
            held: 0,
            end: End { ending: Ending::CutShort, records: 0, not_written: 0, unknown: 0 },
            summary: Summary::default(),
        })
    }

    /// Whether `sink` would store a record without a number or a string in `id_field`.
    pub fn lacks_id(sink: &Sink, id_field: &str, record: &Record) -> Result<bool, Error> {
        let prediction = sink.predict(record, now())?;
        let has_value = prediction.outcome.place().is_some_and(|place| !place.is_tombstone);
        let (field, format) = (IdField::new(id_field), sink.layout.format());
        let delivered = prediction.delivered.filter(|_| has_value);
        Ok(delivered.is_some_and(|record| field.field_of(&record.value, format).is_none()))
    }

    /// Writes the first line. Call it before the first record is sent: a run that is killed must
    /// not leave the empty file of one that never began.
    pub fn begin(&mut self) -> Result<(), Error> {
        self.output.begin()
    }

    /// Lists a record. One that the model cannot follow is listed as unknown.
    pub fn add(&mut self, sent: &Sent) -> Result<(), Error> {
        let Record { topic, partition, offset, timestamp, .. } = sent.record;
        let intent = Intent::new(self.sink, &self.field, sent, now());
        self.summary.count(&intent);
        let partitions = match self.open.get_mut(topic) {
            Some(partitions) => partitions,
            None => self.open.entry(topic.to_owned()).or_default(),
        };
        let open = partitions.entry(partition).or_default();
        open.push(offset, timestamp, intent);
        (self.held, self.end.records) = (self.held + 1, self.end.records + 1);
        if open.block.offsets.len() >= BLOCK_LEN || open.text_len >= BLOCK_TEXT_LEN {
            self.held -= open.block.offsets.len();
            self.output.write(&std::mem::take(open).close(topic, partition))?;
        }
        if self.held >= MAX_HELD { self.flush() } else { Ok(()) }
    }

    /// Counts a record that failed, and is not in the topic.
    pub fn add_not_written(&mut self) {
        self.end.not_written += 1;
    }

    /// Counts a record that may be in the topic, at an offset that is not known.
    pub fn add_unknown(&mut self) {
        self.end.unknown += 1;
    }

    /// Writes the rest, and the line that says how the run ended. A run that failed before its
    /// first record leaves the file empty, for the next attempt.
    pub fn finish(mut self, ending: Ending) -> Result<Summary, Error> {
        let End { records, not_written, unknown, .. } = self.end;
        let has_begun = self.output.header.is_none();
        if has_begun || ending == Ending::Complete || records + not_written + unknown > 0 {
            self.flush()?;
            self.output.write(&End { ending, ..self.end })?;
        }
        Ok(self.summary)
    }

    /// Writes the records that wait for their block to fill.
    pub fn flush(&mut self) -> Result<(), Error> {
        self.held = 0;
        for (topic, partitions) in std::mem::take(&mut self.open) {
            for (partition, open) in partitions.into_iter().filter(|it| !it.1.fates.is_empty()) {
                self.output.write(&open.close(&topic, partition))?;
            }
        }
        Ok(())
    }
}

impl Summary {
    fn count(&mut self, Intent { id, fate, misfiled_in, .. }: &Intent) {
        *match fate.outcome {
            _ if fate.closing => return self.closing += 1,
            Destiny::Stored => &mut self.stored,
            Destiny::DeadLetter => &mut self.dead_letters,
            Destiny::Skipped => &mut self.skipped,
            Destiny::Stops => &mut self.stops,
            Destiny::Unknown => {
                self.unknown.1 = self.unknown.1.take().or_else(|| fate.cause.clone());
                &mut self.unknown.0
            }
        } += 1;
        self.without_id += u64::from(fate.outcome == Destiny::Stored && id.is_none());
        if let Some((right, wrong)) = fate.directory.as_ref().zip(misfiled_in.as_ref()) {
            self.misfiled += 1;
            self.first_misfiled.get_or_insert_with(|| (right.clone(), wrong.clone()));
        }
    }
}

impl Output {
    fn begin(&mut self) -> Result<(), Error> {
        let Some(header) = self.header.take() else { return Ok(()) };
        self.write(&header).inspect_err(|_| self.header = Some(header))
    }

    fn write(&mut self, line: &impl serde::Serialize) -> Result<(), Error> {
        self.begin()?;
        let written = serde_json::to_vec(line).map_err(io::Error::from).and_then(|mut text| {
            text.push(b'\n');
            self.file.write_all(&text)
        });
        written.map_err(|error| unwritable(&self.path, error))
    }
}

impl OpenBlock {
    fn push(
        &mut self,
        offset: i64,
        timestamp: i64,
        Intent { id, checksum, time, fate, .. }: Intent,
    ) {
        let Self { block, fates, last_offset, last_time, text_len } = self;
        if let Some(super::Id::Text(text)) = &id {
            *text_len += text.len();
        }
        block.offsets.push(offset.wrapping_sub(std::mem::replace(last_offset, offset)));
        block.ids.push(id);
        block.checksums.push(checksum);
        let [low, high] = block.timestamps.unwrap_or([timestamp; 2]);
        block.timestamps = Some([low.min(timestamp), high.max(timestamp)]);
        block.times.push(time.map(|time| time.wrapping_sub(std::mem::replace(last_time, time))));
        block.fate_of.push(*fates.entry(fate).or_insert_with_key(|fate| {
            *text_len += fate.directory.as_ref().map_or(0, String::len);
            block.fates.push(fate.clone());
            block.fates.len() - 1
        }));
    }

    fn close(mut self, topic: &str, partition: i32) -> Block<'static> {
        if self.block.checksums.iter().all(|&checksum| checksum == 0) {
            self.block.checksums.clear();
        }
        Block { topic: topic.to_owned(), partition, ..self.block }
    }
}

fn now() -> i64 {
    jiff::Timestamp::now().as_millisecond()
}

fn unwritable(path: &Path, cause: impl std::fmt::Display) -> Error {
    Error::Input(format!("cannot write the manifest {}: {cause}", path.display()))
}
