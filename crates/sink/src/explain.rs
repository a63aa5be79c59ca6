//! A prediction in words.

use std::fmt::Display;

use crate::data::{Data, Value};
use crate::error::simple_name;
use crate::extractor::Extractor;
use crate::time::{DAY, HOUR, span};
use crate::transform::Transform;
use crate::worker::Jvm;
use crate::{Error, Outcome, Place, Prediction, Record, Sink, SinkRecord, Stage, Zone, rfc3339};

const YEAR_10000: i64 = 253_402_300_800_000;
/// Epoch seconds up to the year 2286 are less than this, and as milliseconds all in 1970.
const SECONDS_BOUND: i64 = 10_000_000_000;

/// One step of a record's way.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Step {
    /// What it concerns: `value`, `header createdate`, `time` and so on.
    pub name: String,
    /// What happened.
    pub text: String,
}

/// A prediction, how it came about, and what looks wrong with it.
#[derive(Clone, Debug)]
pub struct Explanation {
    /// The answer.
    pub prediction: Prediction,
    /// The steps that succeeded, in order.
    pub steps: Vec<Step>,
    /// The keys of the objects that would begin with this record.
    pub keys: Vec<String>,
    /// What is probably not meant, each with what to change.
    pub warnings: Vec<String>,
}

/// Collects steps, or by default costs nothing.
#[derive(Default)]
pub(crate) struct Trace(Option<Vec<Step>>);

impl Trace {
    pub fn is_on(&self) -> bool {
        self.0.is_some()
    }

    pub fn step(&mut self, name: impl Display, text: impl FnOnce() -> String) {
        if let Some(steps) = &mut self.0 {
            steps.push(Step { name: name.to_string(), text: text() });
        }
    }

    pub fn transformed(
        &mut self,
        transform: &Transform,
        before: &SinkRecord,
        after: &SinkRecord,
        shows_values: bool,
    ) {
        let (old, new) = (parts(before), parts(after));
        let find = |parts: &[(String, Data)], name: &str| {
            parts.iter().rfind(|(own, _)| own == name).map(|(_, data)| data.clone())
        };
        let removed = old
            .iter()
            .filter(|(name, _)| find(&new, name).is_none())
            .map(|(name, _)| format!("removes {name}"));
        let set = new.iter().filter(|(name, data)| find(&old, name).as_ref() != Some(data)).map(
            |(name, data)| {
                let value =
                    if shows_values { data.value.excerpt() } else { "(not shown)".to_owned() };
                format!("sets {name} to {} {value}", data.type_name())
            },
        );
        let changes: Vec<_> = removed.chain(set).collect();
        let changes =
            if changes.is_empty() { "changes nothing".to_owned() } else { changes.join(", ") };
        self.step(format_args!("transform {}", transform.alias), || {
            format!("{} {changes}", simple_name(&transform.class))
        });
    }

    pub fn placed(&mut self, sink: &Sink, place: &Place) {
        if let (Some(by_time), Some(time), Some(bucket)) =
            (sink.partitioner.by_time(), place.time, place.bucket)
        {
            self.step("time", || {
                format!("{} gives {time}, which is {}", by_time.extractor, rfc3339(time))
            });
            self.step("bucket", || {
                format!("{} in {}, from {}", span(by_time.duration), by_time.zone, rfc3339(bucket))
            });
        }
        self.step("directory", || place.directory.clone());
    }
}

/// The topic, the headers, and the key and the value or their fields, each under its name.
fn parts(record: &SinkRecord) -> Vec<(String, Data)> {
    let mut parts =
        vec![("the topic".to_owned(), Data::schemaless(Value::String(record.topic.clone())))];
    for (side, data) in [("key", &record.key), ("value", &record.value)] {
        match &data.value {
            Value::Struct(fields) => parts.extend(fields.iter().map(|(field, value)| {
                (format!("{side}.{}", field.name), Data::new(field.schema.clone(), value.clone()))
            })),
            Value::Map(entries) => parts.extend(entries.iter().map(|(key, value)| {
                (
                    format!("{side}.{}", key.to_java_string(&Zone::utc())),
                    Data::schemaless(value.clone()),
                )
            })),
            _ => parts.push((format!("the {side}"), data.clone())),
        }
    }
    parts.extend(
        record.headers.iter().map(|(name, data)| (format!("the header {name}"), data.clone())),
    );
    parts
}

impl Sink {
    /// As [`Self::predict`], with each step in words.
    pub fn explain(&self, record: &Record, now: i64) -> Result<Explanation, Error> {
        let mut trace = Trace(Some(Vec::new()));
        let prediction = self.follow(record, Jvm { zone: &self.zone, now }, &mut trace)?;
        let (mut keys, mut warnings) = (Vec::new(), Vec::new());
        if let (Outcome::Stored(place), Some(delivered)) =
            (&prediction.outcome, &prediction.delivered)
        {
            keys = self.layout.keys(delivered, &place.directory);
            trace.step("object", || format!("{}, if this record is its first", keys.join(" and ")));
            trace.step("upload", || self.triggers.describe(place.time.is_some()));
            warnings.extend(self.zone_warning(record, place, now));
            warnings.extend(self.time_warning(place));
        }
        warnings.extend(self.failure_warning(&prediction.outcome).map(str::to_owned));
        Ok(Explanation { prediction, steps: trace.0.unwrap_or_default(), keys, warnings })
    }

    /// Finds out whether the worker's zone matters by asking a worker in another.
    fn zone_warning(&self, record: &Record, place: &Place, now: i64) -> Option<String> {
        let is_utc =
            self.zone.is_like_utc() && place.time.is_none_or(|time| self.zone.offset(time) == 0);
        let zone = Zone::fixed(if is_utc { 9 * HOUR } else { 0 })?;
        let other =
            self.follow(record, Jvm { zone: &zone, now }, &mut Trace::default()).ok()?.outcome;
        let other = other
            .place()
            .filter(|other| other.time != place.time || other.directory != place.directory)?;
        let fix = match self.extractor() {
            Some(Extractor::Header { .. }) => {
                "send epoch milliseconds, or a time with other than three fraction digits"
            }
            _ => "send epoch milliseconds, or a time with an offset",
        };
        let shift = place.time.zip(other.time).map_or(0, |(own, other)| own.saturating_sub(other));
        let effect = match (is_utc, shift < 0) {
            (true, _) => String::new(),
            (false, is_early) => format!(
                ", which makes it {} {}",
                span(shift.saturating_abs()),
                if is_early { "early" } else { "late" }
            ),
        };
        Some(format!(
            "the time is read in the worker's zone{effect}: a worker in {zone} gives {}; {fix}, or start the worker with -Duser.timezone=UTC",
            other.directory
        ))
    }

    fn time_warning(&self, place: &Place) -> Option<String> {
        let (time, bucket) = place.time.zip(place.bucket)?;
        let misread = |unit: &str, millis: i64| {
            format!(
                "the sink reads {time} as milliseconds; as {unit} it would be {}; send milliseconds",
                rfc3339(millis)
            )
        };
        Some(match time {
            19_000_101..=29_991_231 => format!(
                "the sink reads {time} as milliseconds, not as a date; send milliseconds or ISO 8601"
            ),
            DAY..SECONDS_BOUND => misread("seconds", time * 1000),
            19_000_101_000_000..=29_991_231_235_959 => {
                format!(
                    "the sink reads {time} as milliseconds, not as a date and time; send milliseconds or ISO 8601"
                )
            }
            _ if time / 1000 >= YEAR_10000 => misread("nanoseconds", time / 1_000_000),
            YEAR_10000.. => misread("microseconds", time / 1000),
            ..DAY if bucket > time => {
                "before 1970 the sink rounds up, so the directory is that of the next bucket"
                    .to_owned()
            }
            _ => return None,
        })
    }

    fn failure_warning(&self, outcome: &Outcome) -> Option<&'static str> {
        let policy = &self.policy;
        match outcome {
            Outcome::Stops { failure, also_dead_letter }
                if *also_dead_letter || failure.stage != Stage::TaskPut =>
            {
                Some("with errors.tolerance=all the task would carry on")
            }
            Outcome::Stops { .. } if policy.tolerates && policy.has_reporter() => Some(
                "errors.tolerance and the dead letter queue do not cover this; a restart fails on the same record",
            ),
            Outcome::Skipped(_) if policy.tolerates && policy.dead_letter_topic.is_none() => {
                Some("the record is lost; set errors.deadletterqueue.topic.name to keep it")
            }
            _ => None,
        }
    }
}
