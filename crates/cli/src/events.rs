//! Generated events, as a source of records or as lines on standard output.

use std::num::NonZeroU64;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;
use franker::Header;
use franker_testdata::events::{self, Generator, ID_HEADER, IdPlace, Plan};

use crate::args::EventTime;
use crate::load::{Draft, Outlet, Outlook, Source};
use crate::output;

/// About what the built-in event takes in a batch, with its key and header.
const RECORD_LEN: u64 = 280;
const PRINT_LEN: usize = 64 << 10;

pub struct Events {
    plan: Plan,
    events: events::Events,
    generator: Generator,
    time: EventTime,
    rate: Option<NonZeroU64>,
    /// The id of the first event that has not been sent.
    unsent: u64,
}

impl Events {
    pub fn new(
        plan: Plan,
        generator: Generator,
        time: EventTime,
        rate: Option<NonZeroU64>,
    ) -> Result<Self> {
        Ok(Self { events: plan.events()?, plan, generator, time, rate, unsent: 1 })
    }

    /// Prints each value and a newline. A pipe that closes ends it quietly.
    pub fn print(mut self) -> Result<()> {
        let (started, mut text) = (Instant::now(), Vec::new());
        loop {
            let pause = self.pause(started);
            if pause.is_some() || text.len() >= PRINT_LEN {
                if !output::print(&text)? {
                    return Ok(());
                }
                text.clear();
            }
            if let Some(pause) = pause {
                thread::sleep(pause);
            }
            let Some(event) = self.events.next() else { return output::print(&text).map(drop) };
            text.extend_from_slice(self.generator.generate(&event)?.value);
            text.push(b'\n');
        }
    }

    /// How long until the next event is due.
    #[inline]
    fn pause(&self, started: Instant) -> Option<Duration> {
        self.events.next_due(self.rate?)?.checked_sub(started.elapsed())
    }

    fn is_endless(&self) -> bool {
        self.plan.count == u64::MAX
    }
}

impl Source for Events {
    fn outlook(&self) -> Outlook {
        let records = (!self.is_endless()).then(|| self.plan.shard_len());
        let bytes = records.unwrap_or(0).saturating_mul(RECORD_LEN);
        Outlook { records, bytes, is_typed: false }
    }

    fn feed(&mut self, outlet: &mut Outlet<'_>) -> Result<()> {
        let has_id_header = *self.generator.id_place() == IdPlace::Header;
        let (started, mut digits) = (Instant::now(), itoa::Buffer::new());
        while let Some(id) = self.events.next_id() {
            self.unsent = id;
            if let Some(pause) = self.pause(started) {
                outlet.wait_for_input(self.position(), || thread::sleep(pause));
            }
            let Some(event) = self.events.next() else { break };
            let made = self.generator.generate(&event)?;
            let id = has_id_header.then(|| Header::new(ID_HEADER, digits.format(event.id)));
            let (key, timestamp) =
                (outlet.fixed_key().or(made.key), self.time.timestamp(event.time)?);
            let draft = Draft {
                key,
                value: Some(made.value),
                timestamp,
                time: Some(event.time),
                ..Draft::default()
            };
            outlet.send_with(draft, self.time.stamps.at(event.time)?.chain(id))?;
        }
        Ok(())
    }

    fn position(&self) -> String {
        let total =
            if self.is_endless() { String::new() } else { format!(" of {}", self.plan.count) };
        format!("event {}{total}", self.unsent)
    }
}
