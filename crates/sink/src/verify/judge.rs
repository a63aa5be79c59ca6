//! Turns sightings into a verdict.

use std::collections::BTreeMap;

use super::causes::Evidence;
use super::chart::Chart;
use super::dead_letters::DeadLetters;
use super::run::{Lane, NO_KEY, Run};
use super::sightings::{Proof, Sightings};
use super::survey::{Object, Shelf, Survey};
use super::tail::Tail;
use super::{Counts, Finding, Kind, Report, Verdict, align};
use crate::Error;
use crate::manifest::{Destiny, Ending, Entry, Fate, Reader};

/// For each kind.
const MAX_FINDINGS: usize = 100;

#[derive(Clone, Copy, PartialEq)]
enum State {
    Right,
    Misplaced,
    Lost,
    NotUploaded,
    Stops,
    /// A dead letter, when their topic is not read.
    Unread,
    Unsure,
    Altered,
}

/// All that is known of one lane.
struct Case<'a> {
    id: usize,
    run: &'a Run,
    lane: &'a Lane,
    seen: Sightings<'a>,
    letters: &'a DeadLetters<'a>,
    /// How many of its records the sink has got past.
    passed: usize,
    tail: Tail<'a>,
}

/// Also returns whether it is worth waiting.
pub fn judge(
    run: &Run,
    survey: &Survey,
    letters: &DeadLetters,
    allow_held: bool,
) -> Result<(Report, bool), Error> {
    let case = |(id, (lane, shelf)): (usize, (_, _))| {
        Case::new(id, run, align::align(run, lane, shelf, &survey.strays), shelf, letters)
    };
    let mut cases: Vec<_> = run.lanes.iter().zip(&survey.shelves).enumerate().map(case).collect();
    if cases.iter().any(|case| case.passed < case.lane.len()) {
        reread(run, |lane, index, entry| cases[lane].follow(index, entry))?;
    }

    let (mut counts, mut chart, mut evidence) =
        (Counts::default(), Chart::new(run), Evidence::default());
    cases.iter().for_each(|case| case.count(&mut counts, &mut chart, &mut evidence));
    let unknown: u64 = run.unknown.values().sum();
    (counts.records, counts.unchecked) = (counts.records + unknown, counts.unchecked + unknown);
    let faults = counts.misplaced + counts.lost + counts.overdue + counts.stops + counts.duplicates;

    let mut findings = BTreeMap::<Kind, Vec<Finding>>::new();
    if faults + counts.held > 0 {
        reread(run, |lane, index, entry| {
            if !entry.fate.closing {
                cases[lane].examine(index, entry, &mut findings, &mut evidence);
            }
        })?;
    }
    let within = || survey.shelves.iter().flat_map(|shelf| &shelf.within);
    evidence.unreadable = within().filter(|object| object.rows.is_err()).collect();
    // A value that holds the separator makes several rows.
    let may_split = run.header.objects.format == crate::Format::ByteArray && unknown > 0;
    evidence.overfull = cases.iter().find_map(|case| case.seen.overfull).filter(|_| !may_split);

    // With a schedule, held records come by themselves.
    let awaits_held = counts.held > 0 && !(allow_held && run.header.uploads.schedule_ms.is_none());
    let is_whole = run.end.is_some_and(|end| {
        end.ending == Ending::Complete && end.not_written == 0 && end.unknown == 0
    });
    let verdict = if faults > 0 || !evidence.unreadable.is_empty() || evidence.overfull.is_some() {
        Verdict::Failed
    } else if awaits_held || counts.unchecked > 0 || !is_whole || counts.records == 0 {
        Verdict::Incomplete
    } else {
        Verdict::Passed
    };
    let is_pending = counts.stops == 0
        && (awaits_held || counts.overdue + evidence.unsure + evidence.misplaced_in_old > 0);
    let findings: Vec<_> = findings.into_values().flatten().collect();
    let report = Report {
        verdict,
        counts,
        objects: within().count() as u64,
        causes: if verdict == Verdict::Passed {
            Vec::new()
        } else {
            evidence.causes(run, survey, &counts)
        },
        notes: evidence.notes(run, survey, letters),
        findings,
        directories: chart.into_directories(),
    };
    Ok((report, is_pending))
}

/// Goes through the manifest again, for what is not kept in memory.
fn reread(run: &Run, mut visit: impl FnMut(usize, usize, &Entry)) -> Result<(), Error> {
    let mut reader = Reader::open(&run.path)?;
    while let Some(block) = reader.next_block()? {
        let Some(id) = run.lane_id(&block.topic, block.partition) else { continue };
        let (lane, mut next) = (&run.lanes[id], 0);
        for entry in block.entries() {
            let is_next = next < lane.len() && lane.offset(next) == entry.offset;
            if let Some(index) = if is_next { Some(next) } else { lane.at(entry.offset) } {
                visit(id, index, &entry);
                next = index + 1;
            }
        }
    }
    Ok(())
}

impl<'a> Case<'a> {
    fn new(
        id: usize,
        run: &'a Run,
        seen: Sightings<'a>,
        shelf: &Shelf,
        letters: &'a DeadLetters,
    ) -> Self {
        let lane = seen.lane;
        let last_object = shelf.within.iter().rfind(|object| !object.is_old);
        let passed = match shelf.has_later {
            true => lane.len(),
            false => (seen.last_found().map_or(0, |last| last + 1))
                .max(last_object.map_or(0, |object| lane.rank(object.start + 1))),
        };
        Self { id, run, lane, seen, letters, passed, tail: Tail::new(&run.header, lane, passed) }
    }

    fn fate(&self, index: usize) -> &'a Fate {
        &self.run.fates[self.lane.fate(index)]
    }

    fn follow(&mut self, index: usize, entry: &Entry) {
        if entry.fate.outcome == Destiny::Stored {
            let is_first = self.object(index).map(|object| object.start == entry.offset);
            self.tail.follow(index, self.lane.directory(index), entry.time, is_first);
        }
    }

    /// The object that has the record, if one is known to.
    #[inline]
    fn object(&self, index: usize) -> Option<&'a Object> {
        let (proof, object) = self.seen.best(index)?;
        // Another producer's double may be uploaded before the run's own record.
        let counts = proof > Proof::Hint
            || proof == Proof::Hint && (index < self.passed || !self.lane.is_shared());
        // Of a record that belongs in no object, a hint is just as likely a double.
        let is_stored = self.fate(index).outcome == Destiny::Stored;
        (counts && (is_stored || proof > Proof::Hint)).then_some(object)
    }

    #[inline]
    fn state(&self, index: usize) -> State {
        let (object, letter) = (self.object(index), self.letters.get(self.id, index));
        match (self.fate(index).outcome, object, letter) {
            (Destiny::Stored, Some(it), _) if self.lane.belongs_in(index, it.directory_id) => {
                State::Right
            }
            (Destiny::DeadLetter, _, Some(_)) | (Destiny::Skipped, None, None) => State::Right,
            (Destiny::Stops, None, _) => State::Stops,
            (_, Some(_), _) | (_, _, Some(_)) => State::Misplaced,
            (Destiny::DeadLetter, ..) if !self.letters.is_read() => State::Unread,
            _ if self.seen.best(index).is_some_and(|it| it.0 == Proof::Unsure) => State::Unsure,
            _ if self.seen.best(index).is_some_and(|it| it.0 == Proof::Altered) => State::Altered,
            _ if index < self.passed => State::Lost,
            _ => State::NotUploaded,
        }
    }

    #[inline]
    fn duplicates(&self, index: usize) -> u64 {
        let letters = self.letters.get(self.id, index).map_or(0, |letter| letter.count);
        let objects = self.object(index).map_or(0, |_| 1 + self.seen.copies(index).len() as u64);
        (letters + objects).saturating_sub(1)
    }

    /// A dead letter waits for no upload.
    fn is_held(&self, index: usize) -> bool {
        index >= self.tail.due && self.fate(index).outcome == Destiny::Stored
    }

    fn count(&self, counts: &mut Counts, chart: &mut Chart<'a>, evidence: &mut Evidence) {
        for index in (0..self.lane.len()).filter(|&index| !self.fate(index).closing) {
            let (state, object) = (self.state(index), self.object(index));
            *match (state, self.fate(index).outcome) {
                (State::Right, Destiny::Stored) => &mut counts.stored,
                (State::Right, Destiny::DeadLetter) => &mut counts.dead_letters,
                (State::Right, _) => &mut counts.skipped,
                (State::Misplaced, _) => &mut counts.misplaced,
                (State::Lost, _) => &mut counts.lost,
                (State::NotUploaded, _) if self.is_held(index) => &mut counts.held,
                (State::NotUploaded, _) => &mut counts.overdue,
                (State::Stops, _) => &mut counts.stops,
                (State::Unread | State::Unsure | State::Altered, _) => &mut counts.unchecked,
            } += 1;
            counts.records += 1;
            counts.duplicates += self.duplicates(index);
            chart.add(self.lane.directory(index), object, self.seen.copies(index));
            let is_old = object.is_some_and(|object| object.is_old);
            evidence.unread += u64::from(state == State::Unread);
            evidence.unsure += u64::from(state == State::Unsure);
            evidence.altered += u64::from(state == State::Altered);
            evidence.in_old += u64::from(is_old);
            evidence.misplaced_in_old += u64::from(is_old && state == State::Misplaced);
            evidence.without_id += u64::from(object.is_some() && self.lane.key(index) == NO_KEY);
        }
    }

    fn examine(
        &self,
        index: usize,
        entry: &Entry,
        findings: &mut BTreeMap<Kind, Vec<Finding>>,
        evidence: &mut Evidence<'a>,
    ) {
        let (object, letter) = (self.object(index), self.letters.get(self.id, index));
        let kind = match self.state(index) {
            State::Stops => Some(Kind::Stops),
            State::Lost => Some(Kind::Lost),
            State::Misplaced => Some(Kind::Misplaced),
            State::NotUploaded if self.is_held(index) => Some(Kind::Held),
            State::NotUploaded => Some(Kind::Overdue),
            State::Right | State::Unread | State::Unsure | State::Altered => None,
        };
        evidence.add(kind, self.lane, entry, object, letter);
        if let Some((first, second)) = object.zip(self.seen.copies(index).next()) {
            evidence.twins.get_or_insert([first, second]);
        }
        for kind in kind.into_iter().chain((self.duplicates(index) > 0).then_some(Kind::Duplicate))
        {
            let listed = findings.entry(kind).or_default();
            if listed.len() < MAX_FINDINGS {
                listed.push(self.finding(kind, index, entry));
            }
        }
    }

    fn finding(&self, kind: Kind, index: usize, entry: &Entry) -> Finding {
        const QUEUE: &str = "the dead letter topic";
        let objects = self.object(index).into_iter().chain(self.seen.copies(index));
        let letter = self.letters.get(self.id, index).map(|_| QUEUE.to_owned());
        let belongs_in = match entry.fate.outcome {
            Destiny::Stored => entry.fate.directory.as_deref().unwrap_or("any directory"),
            Destiny::DeadLetter => QUEUE,
            _ => "no object",
        };
        Finding {
            kind,
            topic: self.lane.topic.clone(),
            partition: self.lane.partition,
            offset: entry.offset,
            id: entry.id.map(|id| id.clone().into_owned()),
            time_ms: entry.time,
            belongs_in: belongs_in.to_owned(),
            found_in: objects.map(|object| object.entry.key.clone()).chain(letter).collect(),
        }
    }
}
