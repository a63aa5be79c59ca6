//! The two things that a reader asks of a leader.

use std::collections::BTreeMap;
use std::ops::Range;
use std::time::Duration;

use tokio::time::sleep;

use super::IsolationLevel::{self, ReadCommitted, ReadUncommitted};
use super::link::Link;
use super::retry::check;
use crate::error::{Error, Result};
use crate::wire::batch::RecordBatch;
use crate::wire::messages::*;
use crate::wire::{DecodeError, Records};

/// How long a leader with nothing new holds a fetch.
const FETCH_WAIT: Duration = Duration::from_millis(500);
const FETCH_MAX_BYTES: i32 = 16 << 20;
const PARTITION_MAX_BYTES: i32 = 4 << 20;
/// The longest throttle time that is believed.
const MAX_THROTTLE_MS: i32 = 60_000;

/// A partition, and what is wanted of it.
#[derive(Clone, Copy, Debug)]
pub(super) struct Question {
    pub partition: i32,
    pub leader_epoch: i32,
    /// Where to fetch from, or `None` to ask which offsets the partition holds.
    pub offset: Option<i64>,
}

#[derive(Debug)]
pub(super) enum Answer {
    /// The offsets that the partition holds, and where it ends at the isolation level.
    Holds(Range<i64>, i64),
    /// None if other partitions or a quota took the room.
    Batches(Vec<RecordBatch>, Vec<AbortedTransaction>),
    /// The leader had nothing to send for any partition, and gave this end.
    Idle(i64),
}

/// Each partition that was asked about, once.
pub(super) type Answers = Vec<(i32, Result<Answer>)>;

/// Looks up offsets if any partition needs that, and fetches otherwise.
pub(super) async fn ask(
    link: &mut Link,
    topic: &str,
    level: IsolationLevel,
    questions: Vec<Question>,
) -> Answers {
    let new: Vec<_> = questions.iter().copied().filter(|it| it.offset.is_none()).collect();
    let mut answers = match new.is_empty() {
        true => fetch(link, topic, level, &questions).await,
        false => list_offsets(link, topic, level, &new).await,
    };
    let mut answer_for = |question: &Question| match &mut answers {
        // Its fetch waits for the next round.
        Ok(_) if !new.is_empty() && question.offset.is_some() => {
            Ok(Answer::Batches(Vec::new(), Vec::new()))
        }
        Ok(answers) => answers.remove(&question.partition).unwrap_or_else(|| Err(left_out())),
        Err(error) => Err(error.clone()),
    };
    questions.iter().map(|question| (question.partition, answer_for(question))).collect()
}

fn left_out() -> Error {
    Error::connection("the leader's answer leaves the partition out")
}

async fn list_offsets(
    link: &mut Link,
    topic: &str,
    level: IsolationLevel,
    questions: &[Question],
) -> Result<BTreeMap<i32, Result<Answer>>> {
    let (earliest, latest) = (ListOffsetsPartition::EARLIEST, ListOffsetsPartition::LATEST);
    // In this order none can be past the next.
    let starts = offsets_at(link, topic, level, questions, earliest).await?;
    let mut ends = offsets_at(link, topic, level, questions, latest).await?;
    let mut high_watermarks = match level {
        ReadCommitted => offsets_at(link, topic, ReadUncommitted, questions, latest).await?,
        ReadUncommitted => ends.clone(),
    };
    let answers = starts.into_iter().filter_map(|(partition, start)| {
        let (end, high_watermark) = (ends.remove(&partition)?, high_watermarks.remove(&partition)?);
        Some((partition, start.and_then(|start| Ok(Answer::Holds(start..high_watermark?, end?)))))
    });
    Ok(answers.collect())
}

async fn offsets_at(
    link: &mut Link,
    topic: &str,
    level: IsolationLevel,
    questions: &[Question],
    timestamp: i64,
) -> Result<BTreeMap<i32, Result<i64>>> {
    let partitions = questions.iter().map(|question| ListOffsetsPartition {
        partition_index: question.partition,
        current_leader_epoch: question.leader_epoch,
        timestamp,
    });
    let topics =
        vec![ListOffsetsTopic { name: topic.to_owned(), partitions: partitions.collect() }];
    let request = ListOffsetsRequest { replica_id: -1, isolation_level: level as i8, topics };
    let response = link.call(&request, Duration::ZERO).await?;
    let offset = |listed: &ListOffsetsPartitionResponse| match check(listed.error_code) {
        Ok(()) if listed.offset < 0 => Err(Error::malformed(DecodeError::Invalid("offset"))),
        checked => checked.map(|()| listed.offset),
    };
    let listed = response.topics.iter().flat_map(|topic| &topic.partitions);
    Ok(listed.map(|listed| (listed.partition_index, offset(listed))).collect())
}

async fn fetch(
    link: &mut Link,
    topic: &str,
    level: IsolationLevel,
    questions: &[Question],
) -> Result<BTreeMap<i32, Result<Answer>>> {
    let response = link.call(&fetch_request(topic, level, questions), FETCH_WAIT).await?;
    check(response.error_code)?;
    let mut answers = BTreeMap::new();
    if response.throttle_time_ms > 0 {
        // A throttled answer may leave out every partition.
        sleep(Duration::from_millis(response.throttle_time_ms.min(MAX_THROTTLE_MS) as u64)).await;
        let nothing = || Ok(Answer::Batches(Vec::new(), Vec::new()));
        answers.extend(questions.iter().map(|it| (it.partition, nothing())));
    }
    let fetched = response.responses.iter().flat_map(|topic| &topic.partitions);
    let fetched: Vec<_> = fetched.map(|it| (it, whole_batches(&it.records))).collect();
    let idle = response.throttle_time_ms <= 0
        && fetched.iter().all(|(_, batches)| batches.as_ref().is_ok_and(Vec::is_empty));
    for (partition, batches) in fetched {
        let answer = check(partition.error_code).and(batches).map(|batches| match level {
            ReadCommitted if idle => Answer::Idle(partition.last_stable_offset),
            ReadUncommitted if idle => Answer::Idle(partition.high_watermark),
            ReadCommitted => {
                Answer::Batches(batches, partition.aborted_transactions.clone().unwrap_or_default())
            }
            ReadUncommitted => Answer::Batches(batches, Vec::new()),
        });
        answers.insert(partition.partition_index, answer);
    }
    Ok(answers)
}

fn fetch_request(topic: &str, level: IsolationLevel, questions: &[Question]) -> FetchRequest {
    let partitions = questions.iter().map(|question| FetchPartition {
        partition: question.partition,
        current_leader_epoch: question.leader_epoch,
        fetch_offset: question.offset.unwrap_or_default(),
        partition_max_bytes: PARTITION_MAX_BYTES,
        ..Default::default()
    });
    let mut partitions: Vec<_> = partitions.collect();
    // A leader fills its answer in this order, so a fixed one could starve the last.
    fastrand::shuffle(&mut partitions);
    FetchRequest {
        max_wait_ms: FETCH_WAIT.as_millis() as i32,
        min_bytes: 1,
        max_bytes: FETCH_MAX_BYTES,
        isolation_level: level as i8,
        topics: vec![FetchTopic { topic: topic.to_owned(), partitions }],
        ..Default::default()
    }
}

/// A fetch may end in part of a batch, which the next one starts with.
fn whole_batches(records: &Records) -> Result<Vec<RecordBatch>> {
    let (mut bytes, mut batches) = (records.to_bytes(), Vec::new());
    loop {
        match RecordBatch::read(&mut bytes) {
            Ok(batch) => batches.push(batch),
            Err(DecodeError::Truncated) => return Ok(batches),
            Err(cause) if batches.is_empty() => return Err(Error::malformed(cause)),
            // The next fetch meets it again, after these have been handed out.
            Err(_) => return Ok(batches),
        }
    }
}
