//! Where a source puts its records.

use anyhow::Result;
use franker::{Header, ProducerRecord, SerializedRecord};
use franker_testdata::time::{Time, Unit};

use super::feeder::Link;
use super::gate::Gate;
use super::ledger::Clerk;

pub type OwnedHeader = (String, Option<Vec<u8>>);

pub fn borrow_headers(headers: &[OwnedHeader]) -> Vec<Header<'_>> {
    headers.iter().map(|(key, value)| Header { key, value: value.as_deref() }).collect()
}

/// What the flags say about every record.
#[derive(Clone)]
pub struct Template {
    /// `None` if each record names its own.
    pub topic: Option<String>,
    pub partition: Option<i32>,
    pub key: Option<Vec<u8>>,
    pub headers: Vec<OwnedHeader>,
}

impl Template {
    /// The bytes that it adds to each record.
    pub fn added_len(&self) -> usize {
        let len = |field: &Option<Vec<u8>>| field.as_ref().map_or(0, Vec::len);
        len(&self.key) + self.headers.iter().map(|it| it.0.len() + len(&it.1)).sum::<usize>()
    }
}

/// A record as a source has it. `-t` and `-p` override its place.
#[derive(Clone, Copy, Default)]
pub struct Draft<'a> {
    pub topic: Option<&'a str>,
    pub partition: Option<i32>,
    pub timestamp: Option<i64>,
    pub key: Option<&'a [u8]>,
    pub value: Option<&'a [u8]>,
    /// The event's time, by which a sink should file it.
    pub time: Option<Time>,
}

pub struct Outlet<'a> {
    gate: Gate,
    template: &'a Template,
    headers: Vec<Header<'a>>,
    /// Always empty. It keeps its memory for joining a record's own headers to `headers`.
    spare: Vec<Header<'static>>,
    link: &'a Link,
    clerk: Option<Clerk>,
}

impl<'a> Outlet<'a> {
    pub(super) fn new(
        gate: Gate,
        template: &'a Template,
        link: &'a Link,
        clerk: Option<Clerk>,
    ) -> Self {
        let headers = borrow_headers(&template.headers);
        Self { gate, template, headers, spare: Vec::new(), link, clerk }
    }

    /// The value of `-k`.
    pub fn fixed_key(&self) -> Option<&'a [u8]> {
        self.template.key.as_deref()
    }

    pub fn has_topic(&self) -> bool {
        self.template.topic.is_some()
    }

    /// Buffers a record, with the headers of `-H`. Waits while the buffer is full.
    #[inline]
    pub fn send(&mut self, key: Option<&[u8]>, value: Option<&[u8]>) -> Result<()> {
        self.put(Draft { key, value, ..Draft::default() }, &self.headers)
    }

    /// The same for a record with more to it. Its own headers come first.
    #[inline]
    pub fn send_with<'h>(
        &mut self,
        draft: Draft<'_>,
        own_headers: impl IntoIterator<Item = Header<'h>>,
    ) -> Result<()> {
        let mut all: Vec<Header<'_>> = std::mem::take(&mut self.spare);
        own_headers.into_iter().for_each(|header| all.push(header));
        all.extend_from_slice(&self.headers);
        let result = self.put(draft, &all);
        // Collecting in place keeps the memory, and sheds the lifetime.
        self.spare = all.into_iter().map_while(|_| None).collect();
        result
    }

    #[inline(always)]
    fn put(&self, draft: Draft<'_>, headers: &[Header<'_>]) -> Result<()> {
        let Some(clerk) = &self.clerk else {
            return Ok(self.gate.enqueue(self.record(draft, headers))?);
        };
        let time = draft.time.map(|time| time.to_epoch(Unit::Millis)).transpose()?;
        clerk.send(&self.gate, self.record(draft, headers), time)
    }

    /// Sends the closing records, if they were asked for. `position` names them.
    pub(super) fn close(&self, position: String) -> Result<()> {
        let Some(clerk) = &self.clerk else { return Ok(()) };
        clerk.close(&self.gate, self.wait_for_input(position, || clerk.topics_to_close())?)
    }

    #[inline(always)]
    fn record<'r>(&'r self, draft: Draft<'r>, headers: &'r [Header<'r>]) -> SerializedRecord<'r> {
        let Template { topic, partition, .. } = self.template;
        ProducerRecord::new(topic.as_deref().or(draft.topic).unwrap_or_default())
            .partition(partition.or(draft.partition))
            .timestamp(draft.timestamp)
            .key(draft.key)
            .value(draft.value)
            .headers(headers)
    }

    /// Runs `wait`, which may never return. If the load stops meanwhile, it stopped at `position`.
    pub fn wait_for_input<T>(&self, position: String, wait: impl FnOnce() -> T) -> T {
        self.link.rest_at(position, wait)
    }

    /// Never returns if a signal has come. Ctrl-C also ends the program that writes to a pipe,
    /// perhaps in the middle of a line, and that must not pass for the end of the input.
    pub fn confirm_end_of_input(&self, position: String) {
        self.link.rest_at(position, || self.link.ask_to_go_on());
    }
}
