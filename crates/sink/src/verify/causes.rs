//! Says in words what is likely behind each finding.

use std::collections::BTreeMap;

use super::dead_letters::{DeadLetters, Letter};
use super::misreading::{self, Sample, Samples};
use super::run::{Lane, Run};
use super::survey::{Object, Survey};
use super::{Counts, Kind};
use crate::manifest::{Destiny, Ending, Entry};
use crate::time::span;

/// Of a list that could be long.
const MAX_NAMED: usize = 5;

#[derive(Default)]
pub struct Evidence<'a> {
    pub unreadable: Vec<&'a Object>,
    /// Two objects that have the same record.
    pub twins: Option<[&'a Object; 2]>,
    pub overfull: Option<&'a Object>,
    /// Dead letters, when their topic is not read.
    pub unread: u64,
    pub unsure: u64,
    pub altered: u64,
    pub without_id: u64,
    /// Records that are only in objects from before the run.
    pub in_old: u64,
    pub misplaced_in_old: u64,
    misplaced: Samples<'a>,
    right: Samples<'a>,
    /// Whether some are in a wrong directory, and whether one of them has no time.
    has_misfiled: bool,
    has_timeless: bool,
    /// Causes that need no thought, with the number of records that each concerns.
    plain: BTreeMap<String, u64>,
    stop: Option<String>,
    has_lost_stored: bool,
}

impl<'a> Evidence<'a> {
    pub fn add(
        &mut self,
        kind: Option<Kind>,
        lane: &Lane,
        entry: &Entry,
        object: Option<&'a Object>,
        letter: Option<&Letter>,
    ) {
        let sample = entry.time.zip(object).map(|(time, object)| Sample {
            time,
            is_local: entry.fate.local_time,
            directory: &object.directory,
            written: object.entry.modified,
        });
        let expected = entry.fate.cause.as_deref().unwrap_or_default();
        let plain = match (kind, entry.fate.outcome, letter) {
            (None, ..) => return sample.into_iter().for_each(|it| self.right.add(it)),
            (Some(Kind::Misplaced), Destiny::Stored, _) if object.is_some() => {
                self.has_misfiled = true;
                self.has_timeless |= sample.is_none();
                return sample.into_iter().for_each(|it| self.misplaced.add(it));
            }
            (Some(Kind::Stops), ..) => {
                let Lane { topic, partition, .. } = lane;
                self.stop.get_or_insert_with(|| {
                    format!(
                        "the record at offset {} of partition {partition} of {topic} stops the task ({expected}), and nothing after it is filed; `franker sink explain` says what to change",
                        entry.offset
                    )
                });
                return;
            }
            (Some(Kind::Misplaced), _, Some(Letter { cause, .. })) => format!(
                "unexpectedly in the dead letter topic ({cause}): the running connector has other settings"
            ),
            (Some(Kind::Misplaced), ..) => format!(
                "stored, and not refused ({expected}): the running connector has other settings"
            ),
            (Some(Kind::Lost | Kind::Overdue), Destiny::DeadLetter, _) => format!(
                "not in the dead letter topic ({expected}): the sink has not got so far, the topic's retention has removed them, or this is another cluster"
            ),
            (kind, ..) => return self.has_lost_stored |= kind == Some(Kind::Lost),
        };
        *self.plain.entry(plain).or_default() += 1;
    }

    pub fn causes(&self, run: &Run, survey: &Survey, counts: &Counts) -> Vec<String> {
        let mut causes: Vec<String> = self.stop.iter().cloned().collect();
        causes.extend(self.unreadable.iter().take(MAX_NAMED).filter_map(|object| {
            Some(format!(
                "the object {} cannot be read: {}",
                object.entry.key,
                object.rows.as_ref().err()?
            ))
        }));
        causes.extend(
            self.plain
                .iter()
                .take(MAX_NAMED)
                .map(|(cause, &count)| format!("{} {cause}", records_are(count))),
        );
        if self.has_misfiled {
            let (found, explains_all) =
                misreading::explain(&run.header, &self.misplaced, &self.right);
            causes.extend(found);
            if !explains_all || self.has_timeless {
                causes.push("no misread time explains where some records are: objects were moved, or the running connector has another partitioner or path.format".into());
            }
        }
        if self.has_lost_stored && self.unreadable.is_empty() {
            causes.push("records are missing though later ones are there: an object was removed or overwritten, retention or compaction removed them before the sink read them, or errors.tolerance=all dropped them".into());
        }
        causes.extend(self.overfull.map(|object| format!(
            "the upload of {} has more rows than flush.size={}: rows were added, or the running connector has other settings",
            object.entry.key, run.header.uploads.flush_size
        )));
        causes.extend(match self.twins {
            Some([first, second]) if first.entry.key == second.entry.key => Some(format!(
                "{} has a record twice: the object was changed after its upload",
                first.entry.key
            )),
            Some([first, second]) if first.keys() == second.keys() => Some(format!(
                "{} has the same records as {}: an object was copied, or was uploaded again under another key",
                second.entry.key, first.entry.key
            )),
            _ if counts.duplicates > 0 => Some("the sink wrote offsets again after a restart or a rebalance; with Wallclock or rotate.schedule.interval.ms it does not overwrite them".into()),
            _ => None,
        });
        if self.stop.is_none() {
            causes.extend(not_uploaded(run, survey, counts));
        }
        causes.extend(self.unchecked(run));
        causes.extend(about_the_run(run, counts));
        causes
    }

    fn unchecked(&self, run: &Run) -> impl Iterator<Item = String> {
        let own = [
            (self.unread, "expected in the dead letter topic, which was not read; give -b"),
            (
                self.unsure,
                "in an object that starts before the run, where another run's could look the same",
            ),
            (
                self.altered,
                "matched only by a row with the same id and other content: it is another run's and this one's is lost, or the running connector has other converters or transforms",
            ),
        ];
        let own = own
            .into_iter()
            .filter(|it| it.0 > 0)
            .map(|(count, why)| format!("{} {why}", records_are(count)));
        let unknown = run.unknown.iter().take(MAX_NAMED);
        own.chain(
            unknown.map(|(cause, &count)| format!("{} unchecked: {cause}", records_are(count))),
        )
    }

    pub fn notes(&self, run: &Run, survey: &Survey, letters: &DeadLetters) -> Vec<String> {
        let mut notes = Vec::new();
        if self.without_id > 0 {
            let field = &run.header.id_field;
            notes.push(format!(
                "{} only counted, for want of an id in the field {field}",
                records_are(self.without_id)
            ));
        }
        if self.in_old > 0 {
            notes.push(format!(
                "{} in objects that are older than the run; if the topic was made anew, they are an earlier run's",
                records_are(self.in_old)
            ));
        }
        if let (count, Some(key)) = &survey.unnamed {
            notes.push(format!("objects that are not named as the sink names them count only if they are copies; there are {count}, such as {key}"));
        }
        if let (Some(topic), false, 0) =
            (&run.header.dead_letter_topic, letters.is_read(), self.unread)
        {
            notes.push(format!("the dead letter topic {topic} was not read; -b names its cluster"));
        }
        notes
    }
}

fn not_uploaded(run: &Run, survey: &Survey, counts: &Counts) -> impl Iterator<Item = String> {
    let uploads = &run.header.uploads;
    let is_bare = survey.shelves.iter().all(|it| it.within.is_empty() && it.earlier.is_empty());
    let overdue = (counts.overdue > 0).then(|| match run.topics().next().filter(|_| is_bare) {
        Some(topic) => format!(
            "there is no object of this run under {}{topic}: the sink is behind or not running, or this is another store",
            run.header.objects.root
        ),
        None => "an upload is due: the sink is behind or its task has stopped, or its last objects were removed; --timeout waits for it".into(),
    });
    let held = (counts.held > 0).then(|| match uploads.schedule_ms {
        Some(time) => format!("the sink uploads what it holds every {}; --timeout waits for it", span(time)),
        None => format!(
            "the sink holds each partition's last records until more come (flush.size={}); --close ends a run with such records",
            uploads.flush_size
        ),
    });
    overdue.into_iter().chain(held)
}

fn about_the_run(run: &Run, counts: &Counts) -> Vec<String> {
    let Some(end) = run.end else {
        return vec![
            "the manifest has no end: its run was killed or still goes on, and may have sent more"
                .into(),
        ];
    };
    let causes = [
        (end.ending != Ending::Complete)
            .then(|| "the run was cut short, so a part of its input was never sent".into()),
        (end.not_written > 0)
            .then(|| format!("{} not in the topic: sending failed", records_are(end.not_written))),
        (end.unknown > 0).then(|| {
            format!("{} perhaps in the topic: no offset was acknowledged", records_are(end.unknown))
        }),
        (counts.records == 0).then(|| "the manifest lists no record".into()),
    ];
    causes.into_iter().flatten().collect()
}

fn records_are(count: u64) -> String {
    if count == 1 { "1 record is".to_owned() } else { format!("{count} records are") }
}
