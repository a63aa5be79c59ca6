//! The records that would expose a wrong sink, derived from its own settings.
//!
//! [`Cases::new`] makes them offline, and [`send`] produces them.

mod poison;
mod times;

use std::collections::{BTreeMap, HashSet};

use franker::Producer;
use serde_json::Value as Json;

use crate::manifest::{Sent, Writer};
use crate::origin::Carrier;
use crate::template::Form;
use crate::{Error, Outcome, Record, Template, TestRecord, Zone, closing};
pub use poison::Poison;

/// Numbers as ids start below this, so that they fit 32 bits.
const FIRST_IDS: i64 = 1_000_000_000;
/// How many records are under way at once.
const WINDOW: usize = 10_000;

/// One record, and why it is sent.
#[derive(Clone, Debug)]
pub struct Case {
    /// The record.
    pub record: TestRecord,
    /// What it is for.
    pub purpose: Purpose,
}

/// What a [`Case`] is for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// It belongs in `directory`.
    Stored {
        /// Epoch milliseconds, unless the record's time plays no part.
        time: Option<i64>,
        /// What is special about the time: `year end -1 ms`.
        label: String,
        /// How the time is written: `three fraction digits`.
        encoding: &'static str,
        /// As a worker in UTC gives it.
        directory: String,
    },
    /// It has this fate, and is not stored.
    Poison(Poison, Outcome),
    /// See [`closing`].
    Closing,
}

/// Which poison to send.
#[derive(Clone, Debug, Default)]
pub enum Poisons {
    /// None.
    #[default]
    None,
    /// Each that the sink sends to its dead letter queue, and survives.
    DeadLetters,
    /// These, even if they stop the task.
    Named(Vec<Poison>),
}

/// The cases for one topic.
#[derive(Clone, Debug)]
pub struct Cases<'a> {
    template: Template<'a>,
    has_numeric_ids: bool,
    stored: Vec<Case>,
    poisons: Vec<Case>,
    left_out: Vec<(Poison, Outcome)>,
}

impl<'a> Cases<'a> {
    /// Fails if no record can be made that the sink stores, if the run cannot be closed, or if a
    /// named poison does the sink no harm.
    pub fn new(template: Template<'a>, poisons: &Poisons) -> Result<Self, Error> {
        let (stored, left_out) = Default::default();
        let has_numeric_ids = template.has_numeric_id();
        let mut cases = Self { template, has_numeric_ids, stored, poisons: Vec::new(), left_out };
        if let Err(error) = cases.plain() {
            // Protobuf prints a 64-bit number as text.
            cases.has_numeric_ids = true;
            cases.plain().map_err(|_| error)?;
        }
        closing::records(&cases.template, []).map(drop)?;
        cases.add_times()?;
        cases.add_poisons(poisons)?;
        Ok(cases)
    }

    /// The poisons that were not named, and would be skipped or stop the task.
    pub fn left_out(&self) -> &[(Poison, Outcome)] {
        &self.left_out
    }

    /// All but the closing records, for partition 0.
    pub fn list(&self) -> impl Iterator<Item = &Case> {
        self.stored.iter().chain(&self.poisons)
    }

    /// Every record, spread over a topic's partitions, in the order of sending: poison that the
    /// task survives, what is stored, the closing records, and poison that stops the task.
    pub fn spread(&self, partitions: i32) -> Result<impl Iterator<Item = Case>, Error> {
        let (stops, survived): (Vec<_>, Vec<_>) = self.poisons.iter().cloned().partition(stops);
        let first = survived.into_iter().chain(self.stored.iter().cloned());
        let placed = first.zip((0..partitions).cycle()).map(|(mut case, partition)| {
            case.record.partition = partition;
            case
        });
        let used = (self.list().count() as i32).min(partitions);
        let closing = closing::records(&self.template, 0..used)?;
        Ok(placed
            .chain(closing.map(|record| Case { record, purpose: Purpose::Closing }))
            .chain(stops))
    }

    fn next_id(&self) -> Json {
        let (run, count) = (self.template.now, self.list().count() as i64);
        match self.has_numeric_ids {
            true => (run % FIRST_IDS + count).into(),
            false => format!("case-{run}-{count}").into(),
        }
    }

    /// A record of the present.
    fn plain(&self) -> Result<Case, Error> {
        let (record, place) =
            self.template.stored(&self.next_id(), self.template.now, &Zone::utc())?;
        let (label, directory) = ("any record".to_owned(), place.directory);
        Ok(Case { record, purpose: Purpose::Stored { time: None, label, encoding: "", directory } })
    }

    fn add_times(&mut self) -> Result<(), Error> {
        let (template, utc) = (&self.template, Zone::utc());
        let times = match template.sink.partitioner.by_time() {
            Some(by_time) if template.time.carrier != Carrier::Nothing => {
                times::around_boundaries(by_time, template.now)
            }
            _ => BTreeMap::new(),
        };
        // Forms may give the same bytes, and so may times that a transform cuts.
        let (mut seen, any_id) = (HashSet::new(), self.next_id());
        for (time, label) in times {
            for form in Form::ALL {
                let made = |id| template.in_form(id, time, form, &utc)?.ok();
                let id = self.next_id();
                if made(&any_id).is_some_and(|(record, _)| seen.insert(record))
                    && let Some((record, place)) = made(&id)
                {
                    let (time, directory) = (place.time, place.directory);
                    let (label, encoding) = (label.clone(), form.name());
                    let purpose = Purpose::Stored { time, label, encoding, directory };
                    self.stored.push(Case { record, purpose });
                }
            }
        }
        if self.stored.is_empty() {
            self.stored.push(self.plain()?);
        }
        Ok(())
    }

    fn add_poisons(&mut self, wanted: &Poisons) -> Result<(), Error> {
        for poison in Poison::ALL {
            let is_named = match wanted {
                Poisons::None => continue,
                Poisons::DeadLetters => false,
                Poisons::Named(names) if names.contains(&poison) => true,
                Poisons::Named(_) => continue,
            };
            let template = &self.template;
            let record = poison.spoil(template, &self.next_id(), self.plain()?.record);
            let fate = |record| Some((template.outcome(&record, &Zone::utc()).ok()?, record));
            match record.and_then(fate).filter(|(outcome, _)| outcome.place().is_none()) {
                Some((outcome, record))
                    if is_named || matches!(outcome, Outcome::DeadLetter(_)) =>
                {
                    self.poisons.push(Case { record, purpose: Purpose::Poison(poison, outcome) });
                }
                Some((outcome, _)) => self.left_out.push((poison, outcome)),
                None if is_named => {
                    return Err(Error::Input(format!("{poison} is no poison for this connector")));
                }
                None => {}
            }
        }
        if self.poisons.iter().filter(|case| stops(case)).count() > 1 {
            let message = "name only one poison that stops the task: it would never read the next";
            return Err(Error::Input(message.to_owned()));
        }
        Ok(())
    }
}

fn stops(case: &Case) -> bool {
    matches!(case.purpose, Purpose::Poison(_, Outcome::Stops { .. }))
}

/// Why not every case was sent and listed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum SendError {
    /// The first record that failed.
    #[error(transparent)]
    Kafka(#[from] franker::Error),
    /// The manifest cannot be written.
    #[error(transparent)]
    Manifest(#[from] Error),
}

/// Produces `cases` in order, and lists each in `manifest`. Returns how many there were. After an
/// error the manifest still accounts for every record that was tried.
pub async fn send(
    cases: impl IntoIterator<Item = Case>,
    producer: &Producer,
    topic: &str,
    mut manifest: Option<&mut Writer<'_>>,
) -> Result<u64, SendError> {
    manifest.as_deref_mut().map_or(Ok(()), Writer::begin)?;
    let (mut cases, mut count, mut failure) = (cases.into_iter().peekable(), 0, None);
    while failure.is_none() && cases.peek().is_some() {
        let mut window = Vec::new();
        // A record that stops the task waits for all others to be in the topic.
        while window.len() < WINDOW
            && failure.is_none()
            && let Some(case) = cases.next_if(|case| window.is_empty() || !stops(case))
        {
            match producer.send(case.record.to_send(topic)).await {
                Ok(delivery) => window.push((case, delivery)),
                Err(error) => {
                    manifest.iter_mut().for_each(|it| it.add_not_written());
                    failure = Some(error);
                }
            }
        }
        for (case, delivery) in window {
            let result = delivery.await;
            if let Some(manifest) = &mut manifest {
                list(&case, topic, &result, manifest)?;
            }
            failure = failure.or(result.err());
            count += 1;
        }
    }
    failure.map_or(Ok(count), |error| Err(error.into()))
}

fn list(
    case: &Case,
    topic: &str,
    result: &franker::Result<franker::RecordMetadata>,
    manifest: &mut Writer,
) -> Result<(), Error> {
    match result {
        &Ok(franker::RecordMetadata { offset: Some(offset), timestamp, .. }) => {
            let time = if let Purpose::Stored { time, .. } = case.purpose { time } else { None };
            let record = Record { offset, timestamp, ..case.record.as_record(topic) };
            manifest.add(&Sent { record, time, is_closing: case.purpose == Purpose::Closing })?;
        }
        Err(error) if error.outcome() == franker::Outcome::NotWritten => manifest.add_not_written(),
        _ => manifest.add_unknown(),
    }
    Ok(())
}
