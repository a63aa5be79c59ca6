//! Where a source puts its records.

use franker::{Header, ProducerRecord};

use super::feeder::Link;
use super::gate::Gate;

pub type OwnedHeader = (String, Option<Vec<u8>>);

/// What the flags say about every record.
#[derive(Clone)]
pub struct Template {
    pub topic: String,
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

pub struct Outlet<'a> {
    gate: Gate,
    template: &'a Template,
    headers: Vec<Header<'a>>,
    /// Always empty. It keeps its memory for joining a record's own headers to `headers`.
    spare: Vec<Header<'static>>,
    link: &'a Link,
}

impl<'a> Outlet<'a> {
    pub(super) fn new(gate: Gate, template: &'a Template, link: &'a Link) -> Self {
        let headers = template.headers.iter().map(|(name, value)| match value {
            Some(value) => Header::new(name, value),
            None => Header::null(name),
        });
        Self { gate, template, headers: headers.collect(), spare: Vec::new(), link }
    }

    /// The value of `-k`.
    pub fn fixed_key(&self) -> Option<&'a [u8]> {
        self.template.key.as_deref()
    }

    /// Buffers a record, with the headers of `-H` after its own. Waits while the buffer is full.
    #[inline]
    pub fn send(
        &mut self,
        key: Option<&[u8]>,
        value: Option<&[u8]>,
        own_headers: &[Header<'_>],
    ) -> franker::Result<()> {
        let Template { topic, partition, .. } = self.template;
        let record = ProducerRecord::new(topic).partition(*partition).key(key).value(value);
        match (own_headers, &self.headers[..]) {
            (only, []) | ([], only) => self.gate.enqueue(record.headers(only)),
            (own, fixed) => {
                let mut all: Vec<Header<'_>> = std::mem::take(&mut self.spare);
                all.extend(own.iter().chain(fixed));
                let result = self.gate.enqueue(record.headers(&all));
                // Collecting in place keeps the memory, and sheds the lifetime.
                self.spare = all.into_iter().map_while(|_| None).collect();
                result
            }
        }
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
