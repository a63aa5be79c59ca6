//! Keeps one request under way to each leader, and hands out what they bring.

use std::collections::{BTreeMap, VecDeque};
use std::fmt;
use std::sync::Arc;

use tokio::task::JoinSet;
use tokio::time::{Instant, sleep};

use super::cursor::{Cursor, Fetched};
use super::link::Link;
use super::metadata::Metadata;
use super::requests::{Answers, Question, ask};
use super::retry::Retry;
use super::{Batch, Builder, IsolationLevel, OwnedRecord, Start};
use crate::config::{Config, Settings};
use crate::error::{Error, ErrorKind, Result};
use crate::record::check_topic_name;
use crate::wire::Uuid;

/// Every committed record that a topic holds now, by partition and then by offset.
pub async fn read_all(config: &Config, topic: &str) -> Result<Vec<OwnedRecord>> {
    let mut reader = Reader::builder(config, topic).open().await?;
    let mut records = Vec::new();
    while let Some(batch) = reader.next_batch().await? {
        records.extend(batch.records().map(OwnedRecord::from));
    }
    records.sort_by_key(|record| record.partition);
    Ok(records)
}

/// Reads one topic, batch by batch. Dropping it closes its connections.
pub struct Reader {
    settings: Settings,
    topic: Arc<str>,
    topic_id: Uuid,
    isolation_level: IsolationLevel,
    /// Whether partitions that are added later are read too.
    grows: bool,
    metadata: Metadata,
    /// When the metadata came; `None` while newer is being fetched.
    refreshed: Option<Instant>,
    cursors: BTreeMap<i32, Cursor>,
    /// By node id; `None` while a task has the link.
    links: BTreeMap<i32, Option<Box<Link>>>,
    tasks: JoinSet<Event>,
    queue: VecDeque<Fetched>,
    failure: Option<Error>,
}

enum Event {
    Metadata(Result<Metadata>),
    Answers { node_id: i32, link: Box<Link>, answers: Answers },
}

impl Reader {
    /// Options that read the committed records of every partition of `topic`, from its beginning
    /// to its present end.
    pub fn builder(config: &Config, topic: &str) -> Builder {
        let (config, topic) = (config.clone(), topic.to_owned());
        Builder {
            config,
            topic,
            partition: None,
            start: Start::Beginning,
            follow: false,
            isolation_level: IsolationLevel::default(),
        }
    }

    pub(super) async fn open(options: Builder) -> Result<Self> {
        let Builder { config, topic, partition, start, follow, isolation_level } = options;
        let settings = Settings::for_reading(config)?;
        check_topic_name(&topic)?;
        let (metadata, count) =
            find_topic(&settings, &topic).await.map_err(|error| in_topic(error, &topic))?;
        let partitions = partition.map_or(0..=count - 1, |only| only..=only);
        let mut reader = Self {
            settings,
            topic: topic.into(),
            topic_id: metadata.topic_id(),
            isolation_level,
            grows: follow && partition.is_none(),
            metadata,
            refreshed: Some(Instant::now()),
            cursors: partitions.map(|index| (index, Cursor::new(index, start, follow))).collect(),
            links: BTreeMap::new(),
            tasks: JoinSet::new(),
            queue: VecDeque::new(),
            failure: None,
        };
        reader.find_offsets().await.map_err(|error| in_topic(error, &reader.topic))?;
        Ok(reader)
    }

    async fn find_offsets(&mut self) -> Result<()> {
        self.assign_leaders(None)?;
        while self.cursors.values().any(|cursor| cursor.unread.is_none()) {
            self.start_tasks(|cursor| cursor.unread.is_none());
            self.finish_task().await?;
        }
        Ok(())
    }

    /// The next batch of any partition, or `None` at the end. Cancel safe.
    ///
    /// Leader changes and lost connections are retried until a partition has failed for
    /// `max.block.ms`. An error comes after the batches that were fetched before it, and is final.
    pub async fn next_batch(&mut self) -> Result<Option<Batch>> {
        loop {
            let result = if let Some(fetched) = self.queue.pop_front() {
                match fetched.decode() {
                    Ok(batch) if batch.is_empty() => continue,
                    Ok(batch) => return Ok(Some(batch)),
                    Err(error) => {
                        self.queue.clear();
                        Err(error)
                    }
                }
            } else if let Some(failure) = &self.failure {
                return Err(failure.clone());
            } else if self.cursors.values().all(Cursor::is_finished) {
                return Ok(None);
            } else {
                self.fetch_more().await
            };
            if let Err(error) = result {
                self.tasks.abort_all();
                self.failure = Some(in_topic(error, &self.topic));
            }
        }
    }

    async fn fetch_more(&mut self) -> Result<()> {
        let unfinished = |cursor: &Cursor| !cursor.is_finished();
        self.start_tasks(unfinished);
        self.finish_task().await?;
        // The next fetch runs while the caller works through this one.
        self.start_tasks(unfinished);
        Ok(())
    }

    /// Asks each idle leader about its `wanted` partitions, and the cluster about those with none.
    fn start_tasks(&mut self, wanted: impl Fn(&Cursor) -> bool) {
        let mut questions = BTreeMap::<i32, Vec<Question>>::new();
        let mut leaderless = false;
        for (&partition, cursor) in &mut self.cursors {
            match cursor.leader {
                _ if cursor.asked || !wanted(cursor) => {}
                None => leaderless = true,
                Some(leader) if matches!(self.links.get(&leader.id), Some(None)) => {}
                Some(leader) => {
                    cursor.asked = true;
                    let offset = cursor.unread.as_ref().map(|unread| unread.start);
                    let question = Question { partition, leader_epoch: leader.epoch, offset };
                    questions.entry(leader.id).or_default().push(question);
                }
            }
        }
        for (node_id, questions) in questions {
            self.ask_leader(node_id, questions);
        }
        let max_age = self.settings.metadata_max_age;
        if self.refreshed.is_some_and(|at| leaderless || (self.grows && at.elapsed() >= max_age)) {
            self.refresh_metadata();
        }
    }

    fn ask_leader(&mut self, node_id: i32, questions: Vec<Question>) {
        let address = &self.metadata.brokers[&node_id];
        let link = self.links.insert(node_id, None).flatten().filter(|link| link.leads_to(address));
        let mut link =
            link.unwrap_or_else(|| Link::new(&self.settings, vec![address.clone()]).into());
        let (topic, isolation_level) = (self.topic.clone(), self.isolation_level);
        self.tasks.spawn(async move {
            let answers = ask(&mut link, &topic, isolation_level, questions).await;
            Event::Answers { node_id, link, answers }
        });
    }

    fn refresh_metadata(&mut self) {
        self.refreshed = None;
        let pause = self.settings.retry_backoff;
        let (link, topic) = (self.metadata.link(&self.settings), self.topic.clone());
        self.tasks.spawn(async move {
            sleep(pause).await;
            Event::Metadata(Metadata::fetch(link, &topic).await)
        });
    }

    async fn finish_task(&mut self) -> Result<()> {
        let event = self.tasks.join_next().await.expect("an unfinished partition has a task");
        match event.map_err(|cause| Error::new(ErrorKind::Internal, cause))? {
            Event::Metadata(metadata) => {
                self.refreshed = Some(Instant::now());
                let failure = metadata.map(|fresh| self.metadata = fresh).err();
                self.notice_topic_changes()?;
                self.assign_leaders(failure)
            }
            Event::Answers { node_id, link, answers } => {
                self.links.insert(node_id, Some(link));
                for (partition, answer) in answers {
                    let cursor = self.cursors.get_mut(&partition).expect("it was asked about");
                    cursor.asked = false;
                    if let Err(error) = cursor.advance(answer, node_id, &mut self.queue) {
                        cursor.fail(error, &self.settings)?;
                    }
                }
                Ok(())
            }
        }
    }

    fn notice_topic_changes(&mut self) -> Result<()> {
        let Ok(count) = self.metadata.partition_count() else { return Ok(()) };
        let ids = [self.topic_id, self.metadata.topic_id()];
        if ids[0] != ids[1] && !ids.contains(&Uuid::NONE) {
            return Err(Error::new(ErrorKind::UnknownTopic, "it was deleted and created again"));
        }
        if self.grows {
            let added = self.cursors.len() as i32..count;
            self.cursors.extend(added.map(|at| (at, Cursor::new(at, Start::Beginning, true))));
        }
        Ok(())
    }

    /// `failure` is why the metadata could not be refreshed.
    fn assign_leaders(&mut self, failure: Option<Error>) -> Result<()> {
        for (&partition, cursor) in self.cursors.iter_mut().filter(|(_, it)| !it.is_finished()) {
            match failure.clone().map_or_else(|| self.metadata.leader(partition), Err) {
                Ok(leader) => cursor.leader = Some(leader),
                Err(_) if failure.is_some() && cursor.leader.is_some() => {}
                Err(error) => cursor.fail(error, &self.settings)?,
            }
        }
        Ok(())
    }
}

/// The metadata, and the number of partitions. A cluster that cannot be reached is not waited for.
async fn find_topic(settings: &Settings, topic: &str) -> Result<(Metadata, i32)> {
    let mut retry = Retry::default();
    loop {
        let metadata =
            Metadata::fetch(Link::new(settings, settings.bootstrap.clone()), topic).await?;
        match metadata.partition_count() {
            Ok(count) => return Ok((metadata, count)),
            Err(error) => retry.allow(error, settings)?,
        }
        sleep(settings.retry_backoff).await;
    }
}

fn in_topic(error: Error, topic: &str) -> Error {
    error.context(format_args!("cannot read topic '{topic}'"))
}

impl fmt::Debug for Reader {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Reader").field("topic", &self.topic).finish_non_exhaustive()
    }
}
