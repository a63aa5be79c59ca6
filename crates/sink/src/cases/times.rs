//! The instants at which a sink goes wrong, from its zone and its duration.

use std::collections::BTreeMap;

use crate::partitioner::TimePartitioner;
use crate::time::{DAY, HOUR};

/// More than clocks ever jump, except across the date line.
const JUMP: i64 = 3 * HOUR;
const CLOCK_CHANGES: usize = 2;

/// Each instant with what it is, all before `now`.
pub fn around_boundaries(by_time: &TimePartitioner, now: i64) -> BTreeMap<i64, String> {
    let mut times = BTreeMap::new();
    let mut add = |instant: i64, name: &str| {
        for (shift, label) in [(-1, " -1 ms"), (0, ""), (1, " +1 ms")] {
            times.entry(instant + shift).or_insert_with(|| format!("{name}{label}"));
        }
    };
    let landmarks = landmarks(by_time, now);
    landmarks.iter().for_each(|(instant, name)| add(*instant, name));
    let reach = by_time.duration.saturating_add(JUMP).min(now);
    for (instant, name) in &landmarks {
        if let Some(start) = boundary(by_time, *instant, -reach) {
            add(start, &format!("boundary before {name}"));
        }
        if let Some(end) = boundary(by_time, *instant, reach) {
            add(end, &format!("boundary after {name}"));
        }
    }
    if let Some(latest) = boundary(by_time, now - 1, -reach) {
        add(latest, "latest boundary");
    }
    times.retain(|time, _| (DAY..=now).contains(time));
    times
}

fn landmarks(by_time: &TimePartitioner, now: i64) -> Vec<(i64, &'static str)> {
    let zone = &by_time.zone;
    let year = zone.year(now);
    let leap_year = (0..=year)
        .rev()
        .find(|&year| zone.local_hour(year, 2, 29, 0).is_some_and(|start| start + 2 * DAY < now));
    let leap_year = leap_year.unwrap_or(year);
    let dates = [
        (zone.local_hour(year, 1, 1, 0), "year end"),
        (zone.local_hour(leap_year, 2, 29, 0), "leap day's start"),
        (zone.local_hour(leap_year, 3, 1, 0), "leap day's end"),
        // Where `hh` parts from `HH`, on a day that `DD` and `mm` get wrong too.
        (zone.local_hour(year - 1, 8, 5, 13), "13:00"),
    ];
    let mut all: Vec<_> = dates.into_iter().filter_map(|(at, name)| Some((at?, name))).collect();
    for change in zone.changes_before(now).take(CLOCK_CHANGES) {
        let jump = zone.offset(change) - zone.offset(change - 1);
        if jump > 0 {
            all.push((change, "clocks forward"));
        } else {
            all.push((change, "clocks back"));
            all.push((change + jump, "repeated time's start"));
            all.push((change - jump, "repeated time's end"));
        }
    }
    all
}

/// The first instant of a bucket, found between `instant` and `instant + reach`.
fn boundary(by_time: &TimePartitioner, instant: i64, reach: i64) -> Option<i64> {
    let bucket = |time| by_time.zone.bucket_start(time, by_time.duration);
    let (own, mut inside, mut outside) = (bucket(instant), instant, instant + reach);
    if bucket(outside) == own {
        return None;
    }
    while inside.abs_diff(outside) > 1 {
        let middle = inside.midpoint(outside);
        if bucket(middle) == own { inside = middle } else { outside = middle }
    }
    Some(inside.max(outside))
}
