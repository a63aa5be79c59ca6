//! Where a record belongs: where the sink would put it if it read the time that was meant.

use super::format::has_plain_rows;
use super::{Destiny, Fate, Id, IdField, row_checksum};
use crate::data::Value;
use crate::explain::Trace;
use crate::extractor::Extractor;
use crate::time::{HOUR, MINUTE};
use crate::worker::Jvm;
use crate::{Format, Outcome, Place, Prediction, Record, Sink, SinkRecord, Zone};

/// An event this close to its record's timestamp is live, and either clock is right for it.
const LIVE: u64 = MINUTE as u64;

/// A record that the cluster has acknowledged.
#[derive(Clone, Debug)]
pub struct Sent<'a> {
    /// With the partition, the offset and the timestamp of its delivery.
    pub record: Record<'a>,
    /// The time that the sink should file it under, in epoch milliseconds. By default, what a
    /// worker in UTC would read.
    pub time: Option<i64>,
    /// Whether it only serves to make the sink upload the records before it.
    pub is_closing: bool,
}

impl<'a> Sent<'a> {
    /// A record of the run, with no time of its own.
    pub fn new(record: Record<'a>) -> Self {
        Self { record, time: None, is_closing: false }
    }
}

pub(super) struct Intent {
    pub id: Option<Id<'static>>,
    pub checksum: u32,
    pub time: Option<i64>,
    pub fate: Fate,
    /// The other directory that the model expects the sink to choose.
    pub misfiled_in: Option<String>,
}

impl Intent {
    pub fn new(sink: &Sink, field: &IdField, sent: &Sent, now: i64) -> Self {
        let record = &sent.record;
        let mut intent = match sink.predict(record, now) {
            Ok(Prediction { outcome: Outcome::Stored(place), delivered: Some(delivered) }) => {
                Self::stored(sink, field, sent, (place, &delivered), now)
            }
            Ok(Prediction { outcome, .. }) => {
                let id = record.value.map(|value| field.in_bytes(value).into_owned());
                Self { id, ..Self::bare(not_stored(record, &outcome)) }
            }
            Err(error) => Self::bare(Fate::new(Destiny::Unknown, Some(error.to_string()))),
        };
        intent.fate.closing = sent.is_closing;
        intent
    }

    fn bare(fate: Fate) -> Self {
        Self { id: None, checksum: 0, time: None, fate, misfiled_in: None }
    }

    fn stored(
        sink: &Sink,
        field: &IdField,
        sent: &Sent,
        (place, delivered): (Place, &SinkRecord),
        now: i64,
    ) -> Self {
        let format = sink.layout.format();
        if let (Format::ByteArray, Value::Bytes(bytes)) = (format, &delivered.value.value)
            && let separator = sink.layout.separator.as_bytes()
            && memchr::memmem::find(&[&bytes[..], separator].concat(), separator)
                != Some(bytes.len())
        {
            let cause = "the value holds format.bytearray.separator, so an object splits it";
            return Self::bare(Fate::new(Destiny::Unknown, Some(cause.to_owned())));
        }
        let mut intent = Self::bare(Fate::new(Destiny::Stored, None));
        intent.id = field.of_value(&delivered.value, format).map(Id::into_owned);
        if intent.id.is_some() && has_plain_rows(sink) {
            let mut row = Vec::with_capacity(2 * sent.record.value.map_or(0, <[u8]>::len));
            crate::run::rows::print(&sink.layout, format, &delivered.value.value, &mut row);
            intent.checksum = row_checksum(&row);
        }
        let by_time = sink.partitioner.by_time().filter(|_| !place.is_tombstone);
        let Some((by_time, read)) = by_time.zip(place.time) else {
            intent.fate.directory = Some(place.directory);
            return intent;
        };

        let read_in = |offset| {
            let jvm = Jvm { zone: &Zone::fixed(offset)?, now };
            sink.follow(&sent.record, jvm, &mut Trace::default()).ok()?.outcome.place()?.time
        };
        let mut in_utc = read;
        if may_use_zone(sink, delivered) {
            let is_utc = sink.zone.is_offset() && sink.zone.is_like_utc();
            in_utc = if is_utc { read } else { read_in(0).unwrap_or(read) };
            intent.fate.local_time = in_utc != read || read_in(HOUR) != Some(in_utc);
        }
        let is_live = |time: i64| time.abs_diff(sent.record.timestamp) < LIVE;
        let time = match (&by_time.extractor, sent.time) {
            (Extractor::Wallclock, time) if time.is_none_or(is_live) => return intent,
            (Extractor::Record, Some(time)) if is_live(time) => read,
            (_, time) => time.unwrap_or(in_utc),
        };
        let other = (time != read).then(|| by_time.bucket(time).ok()).flatten();
        let other = other.map(|(other, _)| sink.layout.with_schema_level(other, &delivered.value));
        (intent.fate.directory, intent.misfiled_in) = match other {
            Some(other) if other != place.directory => (Some(other), Some(place.directory)),
            _ => (Some(place.directory), None),
        };
        Self { time: Some(time), ..intent }
    }
}

/// False where it is plain that the worker's zone plays no part, which saves a prediction.
fn may_use_zone(sink: &Sink, delivered: &SinkRecord) -> bool {
    let is_date = |(_, data): &(_, crate::data::Data)| matches!(data.value, Value::Date(_));
    match sink.extractor() {
        Some(Extractor::Header { .. }) => {
            !sink.transforms.is_empty() || delivered.headers.iter().any(is_date)
        }
        Some(Extractor::RecordField(_)) => true,
        _ => false,
    }
}

/// The cause leaves out the exception's message, which may quote a transform's literal.
fn not_stored(record: &Record, outcome: &Outcome) -> Fate {
    let cause =
        outcome.failure().map(|it| format!("{} in {}", it.exception.class, it.stage.name()));
    let destiny = match outcome {
        Outcome::DeadLetter(_) => Destiny::DeadLetter,
        Outcome::Skipped(_) => Destiny::Skipped,
        Outcome::Stops { .. } => Destiny::Stops,
        Outcome::Stored(_) => Destiny::Unknown,
    };
    let checksum = (destiny == Destiny::DeadLetter)
        .then(|| Fate::checksum_of(record.timestamp, record.key, record.value));
    Fate { checksum, ..Fate::new(destiny, cause) }
}
