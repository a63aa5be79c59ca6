//! A partition that the run shares with other runs and other people, all with the same ids.

use std::fs::File;
use std::time::{Duration, SystemTime};

use fastrand::Rng;
use franker_sink::manifest::Sent;
use franker_sink::verify::{Options, Report, Verdict};
use franker_sink::{Record, Sink};

use super::{Lake, assert_cause, elsewhere};
use crate::{BY_FIELD, BY_TIME, record, sink};

const SEEDS: u64 = 40;
const SKIPS: &str = "errors.tolerance=all";

/// The value at each offset, spelled as the sink prints it, and whether it is the run's.
type Log = Vec<(String, bool)>;

fn events(count: u64, random: &mut Rng) -> Vec<String> {
    let event = |id| format!(r#"{{"at":{},"id":{id}}}"#, (id / 7 + random.u64(..3)) * 3_600_000);
    (0..count).map(event).collect()
}

fn at(offset: usize, value: &str) -> Record<'_> {
    Record { offset: offset as i64, ..record(value) }
}

/// The manifest of the run, the objects of the first `read` offsets, and each key with the number
/// of the run's records in it.
fn file(sink: &Sink, log: &Log, read: usize) -> (Lake, Vec<(String, u64)>) {
    let own = log.iter().enumerate().filter(|(_, (_, is_own))| *is_own);
    let lake = Lake::new(sink, "id", own.map(|(offset, (value, _))| Sent::new(at(offset, value))));
    let (mut rotation, mut objects) = (sink.rotation(), Vec::new());
    for (offset, entry) in log.iter().enumerate().take(read) {
        let prediction = sink.predict(&at(offset, &entry.0), 0).unwrap();
        let Some(place) = prediction.outcome.place() else { continue };
        for object in rotation.push(&prediction.delivered.unwrap(), place, entry).unwrap() {
            let rows = object.records.iter().map(|(value, _)| format!("{value}\n"));
            lake.put(&object.keys[0], rows.collect::<String>());
            let own = object.records.iter().filter(|(_, is_own)| *is_own).count();
            objects.push((object.keys[0].clone(), own as u64));
        }
    }
    (lake, objects)
}

fn some_sink(random: &mut Rng) -> Sink {
    let rotation = random.choice(["", "", "rotate.interval.ms=7200000"]).unwrap();
    let flush = format!("flush.size={}", random.choice([1, 2, 5, 13, 40]).unwrap());
    sink(&[BY_TIME, BY_FIELD, SKIPS, rotation, &flush])
}

/// Up to two runs before the run and after it, with its seed or another.
fn repeated_runs(random: &mut Rng) -> Log {
    let mut own = events(random.u64(1..30), random);
    let others = |random: &mut Rng| -> Log {
        let count = random.usize(..3);
        let run = |_| if random.bool() { own.clone() } else { events(random.u64(1..30), random) };
        (0..count).flat_map(run).map(|value| (value, false)).collect()
    };
    let (before, after) = (others(random), others(random));
    if random.bool() {
        own.insert(random.usize(..own.len()), "not JSON".to_owned());
    }
    before.into_iter().chain(own.into_iter().map(|value| (value, true))).chain(after).collect()
}

/// The log and the store, for the message of a failure.
fn picture(lake: &Lake, log: &Log, objects: &[(String, u64)]) -> String {
    let ids = |text: &str| {
        text.lines()
            .map(|it| it.split([':', '}']).nth(2).unwrap_or("-"))
            .collect::<Vec<_>>()
            .join(" ")
    };
    let log = log.iter().enumerate().map(|(at, (value, is_own))| {
        format!("{at}:{}{} ", ids(value), if *is_own { "*" } else { "" })
    });
    let objects = objects.iter().map(|(key, _)| {
        format!("\n{key}: {}", ids(&std::fs::read_to_string(lake.path(key)).unwrap()))
    });
    log.chain(objects).collect()
}

fn faults(report: &Report) -> [u64; 3] {
    [report.counts.lost, report.counts.duplicates, report.counts.misplaced]
}

#[test]
fn other_runs_give_no_false_fault_and_stand_in_for_no_record() {
    for seed in 0..SEEDS * 4 {
        let random = &mut Rng::with_seed(seed);
        let (sink, log) = (some_sink(random), repeated_runs(random));
        let read = if random.bool() { log.len() } else { random.usize(..log.len()) };
        let (lake, objects) = file(&sink, &log, read);
        let (report, uploaded) = (lake.verify(), objects.iter().map(|it| it.1).sum::<u64>());
        assert_eq!(
            (faults(&report), report.counts.stored),
            ([0; 3], uploaded),
            "{seed}: {report:?}\n{}",
            picture(&lake, &log, &objects)
        );
    }
}

#[test]
fn other_runs_hide_no_removed_copied_or_moved_object() {
    let options = Options::default();
    // With 515, an equal run ends an object of the upload before with all that one of ours has.
    for seed in (0..SEEDS).chain([515]) {
        let random = &mut Rng::with_seed(seed);
        let (sink, log) = (some_sink(random), repeated_runs(random));
        let (lake, mut objects) = file(&sink, &log, log.len());
        objects.retain(|(_, own)| *own > 0);
        let uploaded = objects.iter().map(|it| it.1).sum::<u64>();
        let Some((key, own)) = random.choice(&objects) else { continue };
        for keys in [&[][..], &[&*elsewhere(key)]] {
            let report = lake.with_object_at(key, keys, &options);
            assert!(
                report.counts.stored <= uploaded - own,
                "{seed} {key} {keys:?}: {report:?}\n{}",
                picture(&lake, &log, &objects)
            );
            assert_ne!(report.verdict, Verdict::Passed, "{seed}");
        }
        let report = lake.with_object_at(key, &[key, &elsewhere(key)], &options);
        assert_eq!(
            report.verdict,
            Verdict::Failed,
            "{seed} {key}: {report:?}\n{}",
            picture(&lake, &log, &objects)
        );
    }
}

#[test]
fn a_producer_that_sends_at_the_same_time_gives_no_false_fault() {
    for seed in 0..SEEDS {
        let random = &mut Rng::with_seed(seed);
        let (sink, own) = (some_sink(random), events(40, random));
        let (other, has_own_ids) = match random.u8(..3) {
            0 => (own.clone(), false),
            1 => (events(40, random), false),
            _ => (own.iter().map(|it| it.replace("id\":", "id\":100")).collect(), true),
        };
        let mut streams = [own.into_iter(), other.into_iter()];
        let mut log = Log::new();
        while streams.iter().any(|stream| stream.len() > 0) {
            let which = random.usize(..2);
            log.extend(streams[which].by_ref().take(random.usize(..9)).map(|it| (it, which == 0)));
        }
        log.extend((0..40).map(|_| (r#"{"id":-1,"at":0}"#.to_owned(), false)));
        let (lake, objects) = file(&sink, &log, log.len());
        let report = lake.verify();
        assert_eq!(
            report.verdict,
            Verdict::Passed,
            "{seed}: {report:?}\n{}",
            picture(&lake, &log, &objects)
        );

        let (key, own) = random.choice(&objects).unwrap();
        if has_own_ids {
            let report = lake.with_object_at(key, &[], &Options::default());
            assert!(report.counts.stored <= 40 - own, "{seed} {key}");
        }
    }
}

#[test]
fn an_offset_that_is_in_no_object_before_the_run_loses_none_of_it() {
    let values = ["{\"id\":0}", "a transaction's marker", "{\"id\":0}", "{\"id\":1}", "{\"id\":2}"];
    let log = (0..).zip(values).map(|(offset, value)| (value.to_owned(), offset >= 2)).collect();
    let (lake, _) = file(&sink(&[SKIPS, "flush.size=4"]), &log, 5);
    assert_eq!(lake.verify().verdict, Verdict::Passed);
}

#[test]
fn objects_of_a_former_topic_with_the_same_offsets_are_no_duplicates() {
    let log = events(6, &mut Rng::with_seed(0)).into_iter().map(|value| (value, true)).collect();
    let (lake, objects) = file(&sink(&[BY_TIME, BY_FIELD, "flush.size=3"]), &log, 6);
    for (key, _) in &objects {
        lake.put(&elsewhere(key), std::fs::read(lake.path(key)).unwrap());
        // Its connector had a larger `flush.size`.
        edit(&lake, &elsewhere(key), |rows| rows.extend([r#"{"id":99}"#; 3]));
        let former = File::options().write(true).open(lake.path(&elsewhere(key))).unwrap();
        former.set_modified(SystemTime::now() - Duration::from_secs(3600)).unwrap();
    }
    assert_eq!(lake.verify().verdict, Verdict::Passed);
}

#[test]
fn rows_that_are_dropped_or_written_again_are_found() {
    let log = (0..8).map(|id| (format!(r#"{{"id":{id}}}"#), true)).collect();
    let cases: [(u64, &[u64], _); 4] = [
        (0, &[0, 2, 3], [1, 0, 0]),
        (0, &[1, 2, 3], [1, 0, 0]),
        (4, &[4, 5, 5, 6, 7], [0, 1, 0]),
        (2, &[2, 3, 4], [0, 3, 0]),
    ];
    for (start, ids, expected) in cases {
        let (lake, _) = file(&sink(&["flush.size=4"]), &log, 8);
        let rows: String = ids.iter().map(|id| format!("{{\"id\":{id}}}\n")).collect();
        lake.put(&format!("topics/t/partition=0/t+0+{start:010}.json"), rows);
        assert_eq!(faults(&lake.verify()), expected, "{ids:?}");
    }
}

#[test]
fn a_row_too_many_at_the_end_of_a_directory_is_no_later_runs() {
    let values = [r#"{"at":0,"id":0}"#, r#"{"at":3600000,"id":1}"#];
    let log = values.map(|value| (value.to_owned(), true)).into();
    let (lake, objects) =
        file(&sink(&[BY_TIME, BY_FIELD, "flush.size=9 rotate.interval.ms=1"]), &log, 2);
    edit(&lake, &objects[0].0, |rows| rows.push(rows[0]));
    assert_eq!(faults(&lake.verify()), [0, 1, 0]);
    assert_cause(&lake.verify(), "has a record twice");
}

fn edit(lake: &Lake, key: &str, change: impl FnOnce(&mut Vec<&str>)) {
    let text = std::fs::read_to_string(lake.path(key)).unwrap();
    let mut rows = text.lines().collect();
    change(&mut rows);
    lake.put(key, rows.join("\n"));
}

/// Runs of four records with the same ids, and the same bytes if their seeds are the same.
fn runs(seeds: &[u8], own: usize) -> Log {
    let run =
        |(at, seed)| (0..4).map(move |id| (format!(r#"{{"id":{id},"n":{seed}}}"#), at == own));
    seeds.iter().enumerate().flat_map(run).collect()
}

#[test]
fn a_marker_before_the_run_that_cancels_its_share_of_an_upload_loses_nothing() {
    for seeds in [[1, 2], [1, 1]] {
        let mut log = runs(&seeds, 1);
        log.insert(4, ("a transaction's marker".to_owned(), false));
        log.extend(runs(&[3], 1));
        let report = file(&sink(&[SKIPS, "flush.size=5"]), &log, log.len()).0.verify();
        assert_eq!(report.verdict, Verdict::Passed, "{report:#?}");
    }
}

#[test]
fn another_runs_rows_do_not_stand_in_for_removed_ones() {
    let verify = |seeds: &[u8], own, removed: std::ops::Range<usize>| {
        let (lake, objects) = file(&sink(&["flush.size=16"]), &runs(seeds, own), 16);
        edit(&lake, &objects[0].0, |rows| drop(rows.drain(removed)));
        lake.verify()
    };
    for (own, removed, stored) in [(1, 4..8, 0), (0, 0..4, 0), (0, 2..6, 2)] {
        let report = verify(&[1, 2, 3, 4], own, removed);
        assert_eq!((report.verdict, report.counts.stored), (Verdict::Incomplete, stored));
        assert_cause(&report, "the same id and other content");
    }
    assert_eq!(verify(&[1, 2, 3, 4], 1, 5..6).counts.lost, 1);
    assert_eq!(verify(&[1, 2, 3, 4], 2, 5..7).verdict, Verdict::Passed);
    for removed in [4..8, 5..6, 7..8] {
        assert_eq!(verify(&[0, 1, 1, 4], 2, removed.start + 4..removed.end + 4).counts.stored, 0);
    }
}

#[test]
fn duplicates_of_the_runs_first_upload_are_found() {
    let lake = || file(&sink(&["flush.size=8"]), &runs(&[1, 2], 1), 8);
    let (again, objects) = lake();
    let key = "topics/t/partition=0/t+0+0000000005.json";
    again.put(key, std::fs::read(again.path(&objects[0].0)).unwrap());
    edit(&again, key, |rows| drop(rows.drain(..5)));
    assert_eq!(faults(&again.verify()), [0, 3, 0]);

    let (longer, objects) = lake();
    edit(&longer, &objects[0].0, |rows| rows.extend_from_within(4..));
    assert_eq!(longer.verify().verdict, Verdict::Failed);
    assert_cause(&longer.verify(), "more rows than flush.size=8");
}
