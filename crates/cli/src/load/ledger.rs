//! Follows each record to its offset, on a thread of its own, for the manifest and for `--close`.

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, SyncSender};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use franker::{Delivery, Outcome, RecordMetadata, SerializedRecord};
use franker_sink::manifest::{Ending, Sent, Summary, Writer};
use franker_sink::{Record, TestRecord, closing};
use tokio::sync::SetOnce;

use super::OwnedHeader;
use super::filing::{Filing, FlagError};
use super::gate::Gate;
use crate::console::{self, counted};

/// How many records may wait, beside as many that the thread has taken.
const BACKLOG: usize = 1 << 15;
/// How long a record waits for its block to fill. A run that is killed does not list those that wait.
const FLUSH_TIME: Duration = Duration::from_secs(1);
/// After so many bytes of keys and values, the source lets the thread catch up.
const BACKLOG_LEN: usize = 64 << 20;
const DIED: &str = "the thread that writes the manifest has died";

/// The load's side of the thread.
pub(super) struct Ledger {
    messages: SyncSender<Message>,
    thread: JoinHandle<bool>,
    filing: Filing,
}

/// The source's side.
pub(super) struct Clerk {
    messages: SyncSender<Message>,
    filing: Filing,
    has_checked: Cell<bool>,
    posted_len: Cell<usize>,
}

enum Message {
    /// Asks for the manifest's first line.
    Begin(SyncSender<Result<(), franker_sink::Error>>),
    Sent(Pending, Delivery),
    /// Asks where the records so far went.
    Topics(SyncSender<Topics>),
    /// Is dropped when its turn comes.
    Marker(SyncSender<()>),
    End(Ending),
}

struct Pending {
    topic: String,
    key: Option<Vec<u8>>,
    value: Option<Vec<u8>>,
    headers: Vec<OwnedHeader>,
    time: Option<i64>,
    is_closing: bool,
}

pub(super) type Topics = BTreeMap<String, Topic>;

#[derive(Default)]
pub(super) struct Topic {
    partitions: BTreeSet<i32>,
    /// A value that the sink stores.
    sample: Option<Vec<u8>>,
}

struct Books {
    filing: Filing,
    writer: Option<Writer<'static>>,
    topics: Topics,
}

impl Ledger {
    /// A manifest that cannot be written sets `has_failed`, which stops the load.
    pub fn open(filing: Filing, has_failed: Arc<SetOnce<()>>) -> Result<Self> {
        let writer = filing.create_manifest()?;
        let books = Books { filing: filing.clone(), writer, topics: Topics::new() };
        let (messages, received) = mpsc::sync_channel(BACKLOG);
        let keep = move || {
            let result = books.keep(&received, &has_failed);
            result.inspect_err(|error| console::error(error)).is_ok()
        };
        let thread = thread::Builder::new().name("franker-ledger".to_owned()).spawn(keep)?;
        Ok(Self { messages, thread, filing })
    }

    pub fn clerk(&self) -> Clerk {
        let (messages, filing) = (self.messages.clone(), self.filing.clone());
        Clerk { messages, filing, has_checked: Cell::default(), posted_len: Cell::default() }
    }

    /// Returns whether all was written. The producer must be closed, and the source at rest.
    pub fn finish(self, ending: Ending) -> Result<bool> {
        let _ = self.messages.send(Message::End(ending));
        self.thread.join().ok().context(DIED)
    }
}

impl Clerk {
    #[inline(never)]
    pub fn send(&self, gate: &Gate, record: SerializedRecord, time: Option<i64>) -> Result<()> {
        let pending = Pending::new(&record, time);
        if !self.has_checked.get() {
            let timestamp = record.timestamp.unwrap_or(jiff::Timestamp::now().as_millisecond());
            self.filing.check_first(&Record { timestamp, ..pending.record() })?;
            let (answer, begun) = mpsc::sync_channel(1);
            self.post(Message::Begin(answer))?;
            begun.recv().context(DIED)?.context(FlagError("--manifest"))?;
            self.has_checked.set(true);
        }
        let len = [record.key, record.value].into_iter().flatten().map(<[u8]>::len).sum::<usize>();
        self.posted_len.update(|posted| posted + len);
        if self.posted_len.get() > BACKLOG_LEN {
            let (marker, passed) = mpsc::sync_channel(0);
            self.post(Message::Marker(marker))?;
            let _ = passed.recv();
            self.posted_len.set(0);
        }
        self.post(Message::Sent(pending, gate.send(record)?))
    }

    /// With `--close`, waits until it is known which partitions have had records.
    pub fn topics_to_close(&self) -> Result<Topics> {
        if !self.filing.closes {
            return Ok(Topics::new());
        }
        let (answer, topics) = mpsc::sync_channel(1);
        self.post(Message::Topics(answer))?;
        topics.recv().ok().context(DIED)
    }

    pub fn close(&self, gate: &Gate, topics: Topics) -> Result<()> {
        for (topic, Topic { partitions, sample }) in topics {
            let template = self.filing.template(&topic, sample.as_deref())?;
            console::note(format_args!("closing records: {}", closing::Method::of(&template)?));
            closing::records(&template, partitions)?.try_for_each(|record: TestRecord| {
                let record = record.to_send(&topic);
                let pending = Pending { is_closing: true, ..Pending::new(&record, None) };
                self.post(Message::Sent(pending, gate.send(record)?))
            })?;
        }
        Ok(())
    }

    fn post(&self, message: Message) -> Result<()> {
        self.messages.send(message).ok().context(DIED)
    }
}

impl Pending {
    fn new(record: &SerializedRecord, time: Option<i64>) -> Self {
        let own = |bytes: Option<&[u8]>| bytes.map(<[u8]>::to_vec);
        let headers = record.headers.iter().map(|it| (it.key.to_owned(), own(it.value))).collect();
        let (key, value) = (own(record.key), own(record.value));
        Self { topic: record.topic.to_owned(), key, value, headers, time, is_closing: false }
    }

    fn record(&self) -> Record<'_> {
        Record {
            key: self.key.as_deref(),
            value: self.value.as_deref(),
            headers: self.headers.iter().map(|(name, value)| (&**name, value.as_deref())).collect(),
            ..Record::new(&self.topic)
        }
    }
}

impl Books {
    fn keep(
        mut self,
        messages: &Receiver<Message>,
        has_failed: &SetOnce<()>,
    ) -> Result<(), franker_sink::Error> {
        let (mut result, mut flushed_at, mut taken) = (Ok(()), Instant::now(), VecDeque::new());
        loop {
            if flushed_at.elapsed() >= FLUSH_TIME {
                result = result.and_then(|()| self.writer.as_mut().map_or(Ok(()), Writer::flush));
                flushed_at = Instant::now();
            }
            if result.is_err() {
                let _ = has_failed.set(());
            }
            let Some(message) = taken.pop_front() else {
                match messages.recv_timeout(FLUSH_TIME.saturating_sub(flushed_at.elapsed())) {
                    // Taken one by one, each would wake a source that waits for room.
                    Ok(first) => {
                        taken.extend([first].into_iter().chain(messages.try_iter().take(BACKLOG)))
                    }
                    Err(RecvTimeoutError::Timeout) => {}
                    Err(RecvTimeoutError::Disconnected) => return result,
                }
                continue;
            };
            match message {
                Message::Begin(answer) => {
                    drop(answer.send(self.writer.as_mut().map_or(Ok(()), Writer::begin)));
                }
                Message::Sent(pending, delivery) => {
                    result = result.and_then(|()| self.enter(&pending, delivery.wait()));
                }
                Message::Topics(answer) => drop(answer.send(std::mem::take(&mut self.topics))),
                Message::Marker(marker) => drop(marker),
                Message::End(ending) => {
                    result?;
                    let summary = self.writer.map(|writer| writer.finish(ending)).transpose();
                    return summary.map(|summary| summary.iter().for_each(summarize));
                }
            }
        }
    }

    fn enter(
        &mut self,
        pending: &Pending,
        delivered: franker::Result<RecordMetadata>,
    ) -> Result<(), franker_sink::Error> {
        let record = |&RecordMetadata { partition, offset, timestamp, .. }: &RecordMetadata| {
            Record { partition, offset: offset.unwrap_or(0), timestamp, ..pending.record() }
        };
        if let (true, Ok(metadata)) = (self.filing.closes, &delivered) {
            let topic = self.topics.entry(pending.topic.clone()).or_default();
            topic.partitions.insert(metadata.partition);
            if topic.sample.is_none() && self.filing.is_stored(&record(metadata)) {
                topic.sample.clone_from(&pending.value);
            }
        }
        let Some(writer) = &mut self.writer else { return Ok(()) };
        let Pending { time, is_closing, .. } = *pending;
        match &delivered {
            Ok(metadata) if metadata.offset.is_some() => {
                writer.add(&Sent { record: record(metadata), time, is_closing })?
            }
            Err(error) if error.outcome() != Outcome::Unknown => writer.add_not_written(),
            _ => writer.add_unknown(),
        }
        Ok(())
    }
}

pub fn summarize(summary: &Summary) {
    let Summary { stored, dead_letters, skipped, stops, misfiled, without_id, .. } = *summary;
    console::note(format_args!(
        "the manifest expects {stored} stored, {} and {skipped} skipped",
        counted(dead_letters, "dead letter")
    ));
    let warn = |count, what: std::fmt::Arguments| {
        if count > 0 {
            console::warning(format_args!("{} {what}", counted(count, "record")));
        }
    };
    warn(stops, format_args!("will stop the sink's task"));
    warn(without_id, format_args!("without an id can only be counted; --id-from names the field"));
    if let (count, Some(cause)) = &summary.unknown {
        warn(*count, format_args!("cannot be verified: {cause}"));
    }
    if let Some((right, wrong)) = &summary.first_misfiled {
        warn(misfiled, format_args!("will be misplaced, the first in {wrong} and not in {right}"));
    }
}
