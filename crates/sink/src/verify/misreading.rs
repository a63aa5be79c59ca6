//! Finds how the sink must have read times, to put records where they are.

use crate::Settings;
use crate::manifest::Header;
use crate::partitioner::{Partitioner, TimePartitioner};
use crate::time::{HOUR, MINUTE};

const MAX_SAMPLES: usize = 256;
/// Zones differ by multiples of the one, and by no more than the other.
const SHIFT_STEP: i64 = 15 * MINUTE;
const MAX_SHIFT: i64 = 26 * HOUR;
/// A zone with daylight saving gives two shifts.
const MAX_CAUSES: usize = 3;

/// A record with its intended time, and the directory that it is in.
#[derive(Clone, Copy)]
pub struct Sample<'a> {
    pub time: i64,
    pub is_local: bool,
    pub directory: &'a str,
    /// When its object was written.
    pub written: i64,
}

/// Samples that are spread evenly over however many there are.
#[derive(Default)]
pub struct Samples<'a> {
    kept: Vec<Sample<'a>>,
    count: u64,
    halvings: u32,
}

#[derive(Clone, Copy)]
enum Misreading {
    /// Of the times that the worker reads in its own zone.
    WorkerZone(i64),
    Shift(i64),
    Unit(&'static str, fn(i64) -> i64),
    TimeOfSending,
}

impl<'a> Samples<'a> {
    pub fn add(&mut self, sample: Sample<'a>) {
        if self.count.trailing_zeros() >= self.halvings {
            self.kept.push(sample);
        }
        self.count += 1;
        if self.kept.len() > MAX_SAMPLES {
            self.kept = self.kept.iter().copied().step_by(2).collect();
            self.halvings += 1;
        }
    }
}

/// The causes that explain misplaced records without contradicting those in the right place, and
/// whether they explain all.
pub fn explain(header: &Header, misplaced: &Samples, right: &Samples) -> (Vec<String>, bool) {
    let Some(partitioner) = partitioner(header) else { return (Vec::new(), false) };
    let fits = |misreading: Misreading, sample: &Sample| {
        misreading.times(sample, header).into_iter().any(|time| {
            partitioner
                .bucket(time)
                .is_ok_and(|(directory, _)| is_level_of(&directory, sample.directory))
        })
    };
    let (mut causes, mut left) = (Vec::new(), misplaced.kept.clone());
    while !left.is_empty() && causes.len() < MAX_CAUSES {
        let score = |it: Misreading| {
            let explained = left.iter().filter(|sample| fits(it, sample)).count();
            // Without an offset, London's times are right in winter.
            let tolerated = if matches!(it, Misreading::WorkerZone(HOUR | -3_600_000)) {
                usize::MAX
            } else {
                0
            };
            let is_sound =
                || right.kept.iter().filter(|sample| !fits(it, sample)).count() <= tolerated;
            (explained > 0 && is_sound()).then_some((explained, it))
        };
        let scores: Vec<_> = Misreading::all().filter_map(score).collect();
        let Some(most) = scores.iter().map(|it| it.0).max() else { break };
        let mut best = scores.iter().filter(|it| it.0 == most).map(|it| it.1);
        let Some(first) = best.next() else { break };
        let is_vague = best.any(|other| first.is_rival(other));
        let is_all =
            causes.is_empty() && most == left.len() && right.kept.iter().all(|it| fits(first, it));
        causes.push(first.describe(header, is_all, is_vague));
        left.retain(|sample| !fits(first, sample));
    }
    (causes, left.is_empty())
}

/// A schema's name may be a level before or after the partitioner's.
fn is_level_of(directory: &str, whole: &str) -> bool {
    whole == directory
        || whole.contains("schema_name=")
            && (whole.starts_with(directory) || whole.ends_with(directory))
}

fn partitioner(header: &Header) -> Option<Box<TimePartitioner>> {
    let buckets = header.buckets.as_ref()?;
    let mut settings = Settings::from_iter([
        ("partitioner.class", "io.confluent.connect.storage.partitioner.TimeBasedPartitioner"),
        ("partition.duration.ms", &buckets.duration_ms.to_string()),
        ("path.format", &buckets.path_format),
        ("timezone", &buckets.timezone),
        ("locale", &buckets.locale),
    ]);
    match Partitioner::new(&mut settings, &header.objects.directory_delimiter) {
        Ok(Partitioner::Time(partitioner)) => Some(partitioner),
        _ => None,
    }
}

impl Misreading {
    /// The likelier first.
    fn all() -> impl Iterator<Item = Self> {
        let mut shifts: Vec<_> =
            (-MAX_SHIFT..=MAX_SHIFT).step_by(SHIFT_STEP as usize).filter(|&it| it != 0).collect();
        shifts.sort_by_key(|shift| (shift % HOUR != 0, shift % (HOUR / 2) != 0, shift.abs()));
        let units = [
            Self::Unit("seconds", |time| time / 1000),
            Self::Unit("microseconds", |time| time.saturating_mul(1000)),
            Self::Unit("nanoseconds", |time| time.saturating_mul(1_000_000)),
        ];
        let zones = shifts.clone().into_iter().map(Self::WorkerZone);
        zones.chain(units).chain([Self::TimeOfSending]).chain(shifts.into_iter().map(Self::Shift))
    }

    /// What the sink may have read.
    fn times(self, sample: &Sample, header: &Header) -> Vec<i64> {
        match self {
            Self::WorkerZone(_) if !sample.is_local => vec![sample.time],
            Self::WorkerZone(shift) | Self::Shift(shift) => vec![sample.time.saturating_add(shift)],
            // The digits below the millisecond are not known.
            Self::Unit(_, read) => vec![read(sample.time), read(sample.time.saturating_add(1))],
            Self::TimeOfSending => vec![header.started_ms, sample.written],
        }
    }

    /// Whether `other` differs only in its whole number of hours, as it can with wide buckets.
    fn is_rival(self, other: Self) -> bool {
        matches!((self, other), (Self::WorkerZone(_), Self::WorkerZone(it)) | (Self::Shift(_), Self::Shift(it)) if it % HOUR == 0)
    }

    fn describe(self, header: &Header, is_all: bool, is_vague: bool) -> String {
        let extractor = header.buckets.as_ref().map_or("", |buckets| &buckets.extractor);
        let subject = |one: &str, many: &str| {
            if is_all { format!("every {one} is") } else { format!("some {many} are") }
        };
        let amount = |shift: i64| {
            let (hours, minutes) = (shift.abs() / HOUR, shift.abs() % HOUR / MINUTE);
            let length = match (hours, minutes) {
                (0, _) => format!("{minutes} minutes"),
                (1, 0) => "1 hour".to_owned(),
                (_, 0) => format!("{hours} hours"),
                _ => format!("{hours} h {minutes} min"),
            };
            let (bound, way) =
                (if is_vague { "at least " } else { "" }, if shift < 0 { "early" } else { "late" });
            format!("{bound}{length} {way}")
        };
        match self {
            Self::WorkerZone(shift) => format!(
                "{} {}: the worker is not in UTC; start it with -Duser.timezone=UTC",
                match extractor {
                    "header" => subject("three-digit header", "three-digit headers"),
                    _ => subject("time without an offset", "times without an offset"),
                },
                amount(shift)
            ),
            Self::Shift(shift) => format!(
                "{} {}: the running connector has another timezone, or the time was sent without its offset",
                subject("record", "records"),
                amount(shift)
            ),
            Self::Unit(unit, _) => format!(
                "{} in {unit}, which the sink reads as milliseconds; send epoch milliseconds",
                subject("time", "times")
            ),
            Self::TimeOfSending => format!(
                "{} filed by the present and not by its event's time: {}",
                subject("record", "records"),
                match extractor {
                    "record" => "timestamp.extractor is Record, so send with --timestamp event",
                    "wallclock" => "timestamp.extractor is Wallclock, the default",
                    _ =>
                        "the running connector has another timestamp.extractor, or the time that it reads is not the event's",
                }
            ),
        }
    }
}
