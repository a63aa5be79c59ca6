//! Where an event's time goes.

use std::time::Duration;

use anyhow::Result;
use franker_testdata::time::{Stamps, Time, TimeField, Unit, Zone};

#[derive(clap::Args)]
#[command(next_help_heading = "Event time")]
pub struct TimeArgs {
    /// A header for the event's time, in place of createdate; repeatable. ENCODING is rfc3339 (the
    /// default), rfc3339-millis, epoch-s, epoch-ms, epoch-us, epoch-ns, int64 or a java.time pattern
    #[arg(id = "time_header", long = "time-header", value_name = "NAME[:ENCODING]")]
    headers: Vec<TimeField>,

    /// The record's timestamp. By default the present, since retention deletes backdated records;
    /// --format jsonl keeps the record's own
    #[arg(long, value_name = "SOURCE")]
    pub timestamp: Option<Timestamp>,

    /// The zone of patterns, and of times that have no offset: Asia/Seoul or +09:00
    #[arg(long = "time-zone", default_value = "UTC", allow_hyphen_values = true)]
    pub zone: Zone,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Timestamp {
    Now,
    Event,
}

/// Puts an event's time on its record.
pub struct EventTime {
    pub stamps: Stamps,
    sets_timestamp: bool,
}

impl TimeArgs {
    pub fn has_headers(&self) -> bool {
        !self.headers.is_empty()
    }

    pub fn resolve(&self) -> EventTime {
        let stamps = match self.has_headers() {
            true => Stamps::new(self.headers.clone(), self.zone.clone()),
            false => Stamps::default(),
        };
        EventTime { stamps, sets_timestamp: self.timestamp == Some(Timestamp::Event) }
    }
}

impl EventTime {
    /// `None` stands for the present.
    #[inline]
    pub fn timestamp(&self, time: Time) -> Result<Option<i64>> {
        Ok(self.sets_timestamp.then(|| time.to_epoch(Unit::Millis)).transpose()?)
    }
}

pub fn parse_duration(text: &str) -> Result<Duration, &'static str> {
    let with_unit = || {
        let span = text.parse::<jiff::Span>().ok()?;
        span.to_duration(jiff::SpanRelativeTo::days_are_24_hours()).ok()?.try_into().ok()
    };
    let seconds = text.parse().ok().and_then(|it| Duration::try_from_secs_f64(it).ok());
    seconds.or_else(with_unit).ok_or("expected seconds, or a time like 90s or 5m")
}
