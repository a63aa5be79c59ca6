//! The records that make the sink upload what it holds, so that a whole run can be verified.
//!
//! They work whatever the sink held before the run. They are no part of the run: some are stored,
//! and the sink holds the rest. Each has the id [`ID`], or -1 where ids are numbers.

use serde_json::Value as Json;

use crate::origin::Carrier;
use crate::time::{DAY, span};
use crate::{Error, Sink, Template, TestRecord};

/// The id and the key of a closing record.
pub const ID: &str = "franker-closing";
/// The most closing records for one partition.
pub const MAX_FILLERS: usize = 100_000;
/// For schemas that admit neither [`ID`] nor -1.
const NIL_UUID: &str = "00000000-0000-0000-0000-000000000000";

/// What makes a sink upload a partition's tail.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    /// `flush.size` is 1, so there is no tail.
    Nothing,
    /// Two records in different directories, which `rotate.interval.ms` keeps apart.
    DirectoryChange,
    /// So many records that `flush.size` is reached, whatever the count was.
    Fill(usize),
    /// Too many would be needed, and the worker's clock does it within so many milliseconds.
    Schedule(i64),
}

impl Method {
    /// Fails if the connector would take more than [`MAX_FILLERS`], and has no schedule.
    pub fn of(template: &Template) -> Result<Self, Error> {
        let Sink { triggers, .. } = template.sink;
        match (triggers.flush_size - 1, triggers.schedule) {
            (0, _) => Ok(Self::Nothing),
            (3.., _) if other_time(template).is_some() => Ok(Self::DirectoryChange),
            (count @ ..=MAX_FILLERS, _) => Ok(Self::Fill(count)),
            (_, Some(schedule)) => Ok(Self::Schedule(schedule)),
            (_, None) => Err(Error::Input(format!(
                "closing the run would take over {MAX_FILLERS} records in each partition; \
                 lower flush.size, or set rotate.schedule.interval.ms"
            ))),
        }
    }
}

/// Says what is sent and why.
impl std::fmt::Display for Method {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match *self {
            Self::Nothing => f.write_str("none is needed, as flush.size is 1"),
            Self::DirectoryChange => f.write_str("2 in each partition, to change the directory"),
            Self::Fill(count) => write!(f, "{count} in each partition, to reach flush.size"),
            Self::Schedule(time) => write!(f, "none, as the sink uploads every {}", span(time)),
        }
    }
}

/// The closing records of these partitions, to be sent after all others and in this order.
///
/// They have no more of the template's fields than the sink needs. For values with a schema, give
/// the template one of the run's with [`Template::like`].
pub fn records<P: IntoIterator<Item = i32>>(
    template: &Template,
    partitions: P,
) -> Result<impl Iterator<Item = TestRecord> + use<P>, Error> {
    let (times, copies) = match Method::of(template)? {
        Method::Nothing | Method::Schedule(_) => (Vec::new(), 0),
        Method::DirectoryChange => {
            (other_time(template).into_iter().chain([template.now]).collect(), 1)
        }
        Method::Fill(count) => (vec![template.now], count),
    };
    let made = times.into_iter().map(|time| record(template, time));
    let made = made.collect::<Result<Vec<_>, _>>()?;
    Ok(partitions.into_iter().flat_map(move |partition| {
        let all = made.clone().into_iter().cycle().take(made.len() * copies);
        all.map(move |record| TestRecord { partition, ..record })
    }))
}

/// A past time in another directory than the present, if a change of directory uploads.
fn other_time(template: &Template) -> Option<i64> {
    let Sink { triggers, partitioner, .. } = template.sink;
    let by_time = partitioner.by_time().filter(|_| template.time.carrier != Carrier::Nothing)?;
    triggers.interval.filter(|_| triggers.on_directory_change)?;
    let directory = |time| by_time.bucket(time).ok().map(|(directory, _)| directory);
    let present = directory(template.now)?;
    // A transform may cut a time to its day.
    let step = by_time.duration.max(if template.time.conversion.is_some() { DAY } else { 1 });
    let earlier =
        (0..40).map_while(|power| template.now.checked_sub(step.checked_mul(1 << power)?));
    earlier.take_while(|&time| time >= DAY).find(|&time| directory(time).as_ref() != Some(&present))
}

fn record(template: &Template, time: i64) -> Result<TestRecord, Error> {
    let ids: [Json; 4] = [ID.into(), (-1).into(), NIL_UUID.into(), u32::MAX.into()];
    let zone = &template.sink.zone;
    let attempt = |template: &Template| {
        let fitting = ids.iter().filter(|id| id.is_number() || !template.has_numeric_id());
        let attempts = fitting.map(|id| template.stored(id, time, zone));
        attempts.reduce(|first, next| first.or_else(|error| next.map_err(|_| error)))
    };
    let bare = template.bare().as_ref().and_then(attempt).filter(Result::is_ok);
    let made = bare.or_else(|| attempt(template)).expect("some ids are numbers");
    made.map(|(record, _)| record)
}
