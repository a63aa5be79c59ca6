//! Finds the run's records in the dead letter topic.

use foldhash::HashMap;
use franker::reader::{BorrowedRecord, Reader, TimestampType};
use franker::{Config, ErrorKind};

use super::run::Run;
use super::{Options, VerifyError};
use crate::manifest::Fate;
use crate::policy::CONTEXT_PREFIX;

pub struct DeadLetters<'a> {
    run: &'a Run,
    /// `None` if there is no such topic, or no way to it.
    source: Option<(&'a Config, &'a str)>,
    /// Those that are expected, as a lane and an index.
    by_checksum: HashMap<u32, Vec<(usize, usize)>>,
    found: HashMap<(usize, usize), Letter>,
}

#[derive(Default, PartialEq)]
pub struct Letter {
    pub count: u64,
    /// The exception and the stage, as the headers give them.
    pub cause: String,
}

impl<'a> DeadLetters<'a> {
    pub fn new(run: &'a Run, options: &'a Options) -> Self {
        let source = options.cluster.as_ref().zip(run.header.dead_letter_topic.as_deref());
        let mut by_checksum = HashMap::<_, Vec<_>>::default();
        for (id, lane) in run.lanes.iter().enumerate() {
            for index in lane.holes.iter().rev().map(|&index| index as usize) {
                if let Some(checksum) = run.fates[lane.fate(index)].checksum {
                    by_checksum.entry(checksum).or_default().push((id, index));
                }
            }
        }
        Self { run, source, by_checksum, found: HashMap::default() }
    }

    pub fn is_read(&self) -> bool {
        self.source.is_some()
    }

    #[inline]
    pub fn get(&self, lane: usize, index: usize) -> Option<&Letter> {
        self.found.get(&(lane, index))
    }

    /// Reads the topic to its end, and returns whether it has anything new of the run.
    pub async fn refresh(&mut self) -> Result<bool, VerifyError> {
        let Some((config, topic)) = self.source else { return Ok(false) };
        let found = match self.read(config, topic).await {
            // Connect creates it when the connector starts.
            Err(error) if error.kind() == ErrorKind::UnknownTopic => HashMap::default(),
            found => found.map_err(VerifyError::DeadLetters)?,
        };
        Ok(std::mem::replace(&mut self.found, found) != self.found)
    }

    async fn read(
        &self,
        config: &Config,
        topic: &str,
    ) -> franker::Result<HashMap<(usize, usize), Letter>> {
        let mut config = config.clone();
        if !config.is_set("unknown.topic.timeout.ms") {
            config = config.set("unknown.topic.timeout.ms", "100")?;
        }
        let mut reader = Reader::builder(&config, topic).open().await?;
        let (mut found, mut wanted) = (HashMap::<_, Letter>::default(), self.by_checksum.clone());
        while let Some(batch) = reader.next_batch().await? {
            for record in batch.records() {
                let own = match context(&record, "offset") {
                    Some(offset) => self.by_context(&record, offset),
                    None => wanted.get_mut(&checksum(&record)).and_then(Vec::pop),
                };
                let Some(own) = own else { continue };
                let letter = found.entry(own).or_default();
                letter.count += 1;
                let [class, stage] =
                    ["exception.class.name", "stage"].map(|it| context(&record, it));
                if let Some((class, stage)) = class.zip(stage) {
                    letter.cause =
                        format!("{:.100} in {stage:.100}", crate::error::simple_name(class));
                }
            }
        }
        Ok(found)
    }

    fn by_context(&self, record: &BorrowedRecord, offset: &str) -> Option<(usize, usize)> {
        let names = self.run.header.connector.as_deref().zip(context(record, "connector.name"));
        if names.is_some_and(|(own, other)| own != other) {
            return None;
        }
        let partition = context(record, "partition")?.parse().ok()?;
        let id = self.run.lane_id(context(record, "topic")?, partition)?;
        let lane = &self.run.lanes[id];
        let index = lane.at(offset.parse().ok()?)?;
        // A topic that was made anew uses its offsets again.
        let is_own = match self.run.fates[lane.fate(index)].checksum {
            _ if record.timestamp_type != TimestampType::CreateTime => true,
            Some(own) => own == checksum(record),
            None => {
                lane.timestamps.is_none_or(|[low, high]| (low..=high).contains(&record.timestamp))
            }
        };
        is_own.then_some((id, index))
    }
}

fn checksum(record: &BorrowedRecord) -> u32 {
    Fate::checksum_of(record.timestamp, record.key, record.value)
}

/// The last counts: a dead letter that was sent again has the headers of both failures.
fn context<'a>(record: &BorrowedRecord<'a>, name: &str) -> Option<&'a str> {
    let is_named = |(own, _): &(&[u8], _)| {
        own.strip_prefix(CONTEXT_PREFIX.as_bytes()) == Some(name.as_bytes())
    };
    str::from_utf8(record.headers().filter(is_named).last()?.1?).ok()
}
