//! An application that runs one transaction after another, through the public API.

use std::future::poll_fn;
use std::pin::pin;
use std::task::Poll;

use franker_checker::{Ending, Fate, Id};

use super::World;
use super::scenario::{TOPICS, Weather, pick};
use super::workload::Draft;
use crate::{
    Delivery, Error, ErrorKind, GroupOffsets, Outcome, ProducerRecord, Result, Transaction,
    TransactionalProducer,
};

pub const GROUP: &str = "group";

pub struct Plan {
    /// Each with whether to wait for it before the next.
    drafts: Vec<(Draft, bool)>,
    offset: Option<i64>,
    finish: Finish,
}

#[derive(Clone, Copy, PartialEq)]
enum Finish {
    Commit,
    /// Drops the commit's future, and asks again.
    CancelCommit,
    Abort,
    Drop,
}

/// How one transaction went.
pub struct Story {
    sends: Vec<(Id, Result<Delivery>)>,
    offset: Option<i64>,
    ending: Ending,
    error: Option<Error>,
    must_succeed: bool,
}

impl Plan {
    pub async fn run(self, mut producer: TransactionalProducer) -> (TransactionalProducer, Story) {
        let must_succeed = self.drafts.iter().all(|(draft, _)| draft.must_succeed);
        let mut sends = Vec::new();
        let result = self.transact(&mut producer, &mut sends).await;
        // Those that the transaction did not get to.
        let unsent =
            self.drafts[sends.len()..].iter().map(|(draft, _)| (draft.id, Err(Error::closed())));
        sends.extend(unsent);
        let ending = match &result {
            Ok(()) if matches!(self.finish, Finish::Commit | Finish::CancelCommit) => {
                Ending::Committed
            }
            Err(error) if error.outcome() == Outcome::Unknown => Ending::Unknown,
            _ => Ending::Aborted,
        };
        (producer, Story { sends, offset: self.offset, ending, error: result.err(), must_succeed })
    }

    async fn transact(
        &self,
        producer: &mut TransactionalProducer,
        sends: &mut Vec<(Id, Result<Delivery>)>,
    ) -> Result<()> {
        let transaction = producer.begin().await?;
        self.fill(&transaction, sends).await;
        let mut result = match self.finish {
            Finish::Commit => transaction.commit().await,
            Finish::Abort => return transaction.abort().await,
            Finish::Drop => return Ok(()),
            Finish::CancelCommit => {
                let mut commit = pin!(transaction.commit());
                match poll_fn(|cx| Poll::Ready(commit.as_mut().poll(cx))).await {
                    Poll::Ready(result) => result,
                    Poll::Pending => Err(Error::new(ErrorKind::CommitUnknown, "cancelled")),
                }
            }
        };
        while result.as_ref().is_err_and(|error| error.kind() == ErrorKind::CommitUnknown) {
            result = producer.retry_commit().await;
        }
        result
    }

    /// Ignores every error, as a careless application would. The commit must not.
    async fn fill(&self, transaction: &Transaction<'_>, sends: &mut Vec<(Id, Result<Delivery>)>) {
        for (draft, waits) in &self.drafts {
            let record = ProducerRecord::new(draft.topic)
                .partition(draft.partition)
                .timestamp(draft.timestamp);
            let mut sent =
                transaction.send(record.key(draft.key).value(draft.id.to_value(draft.len))).await;
            if let (Ok(delivery), true) = (&mut sent, waits) {
                let _ = delivery.await;
            }
            sends.push((draft.id, sent));
        }
        if let Some(offset) = self.offset {
            let _ = transaction
                .send_offsets(GroupOffsets::new(GROUP).offset(TOPICS[0], 0, offset))
                .await;
        }
    }
}

impl World {
    pub(super) fn plan_transaction(&mut self) -> Plan {
        use Finish::*;
        let records = self.rng.u32(..12).min(self.clients[0].left_to_send);
        let mut drafts: Vec<_> =
            (0..records).map(|_| (self.draft(0), self.rng.u8(..3) == 0)).collect();
        if let Some((draft, _)) =
            drafts.last_mut().filter(|_| self.is_faulty && self.rng.u8(..20) == 0)
        {
            // The producer itself refuses this one.
            (draft.timestamp, draft.must_succeed) = (-1, false);
        }
        let offset = (records > 0 && self.rng.bool()).then_some(self.stories.len() as i64);
        Plan {
            drafts,
            offset,
            finish: pick(
                &mut self.rng,
                &[Commit, Commit, Commit, Commit, CancelCommit, Abort, Drop],
            ),
        }
    }

    pub(super) fn on_transacted(&mut self, producer: TransactionalProducer, story: Story) {
        self.seen.insert(format!(
            "transaction {:?}: {:?}",
            story.ending,
            story.error.as_ref().map(Error::kind)
        ));
        match &story.error {
            // A late InitProducerId of its own aborts what is open, and Kafka 2.4 cannot bump.
            Some(error) if error.is_fatal() => {
                let has_reason =
                    self.scenario.weather > Weather::Calm || self.scenario.is_kafka_2_4;
                assert!(has_reason, "the producer stopped for no good reason: {error}");
                assert!(
                    self.scenario.weather > Weather::Rough
                        || matches!(error.kind(), ErrorKind::Fenced | ErrorKind::Protocol)
                        || error.code() == Some(crate::ErrorCode::INVALID_TXN_STATE)
// At the last epoch, that abort also brings a new id.
|| (self.scenario.starts_near_last_epoch && error.code() == Some(crate::ErrorCode::INVALID_PRODUCER_ID_MAPPING)),
                    "{error}"
                );
                self.is_stopped = true;
            }
            Some(error) if story.must_succeed && !story.sends.is_empty() => {
                // In rough weather it may only be slow, or doomed by a delayed request of its own.
                assert!(
                    !self.is_healed && self.scenario.weather > Weather::Calm,
                    "a transaction failed for no good reason: {error}"
                );
            }
            _ => {}
        }
        self.transactional_producer = Some(producer);
        self.stories.push(story);
    }

    /// Tells the checker how each transaction ended, and checks the group's offset against that.
    pub(super) fn report_transactions(&mut self) {
        let mut possible_offsets = vec![None];
        for story in std::mem::take(&mut self.stories) {
            let mut records = Vec::new();
            for (id, sent) in story.sends {
                let result =
                    sent.map(|delivery| delivery.try_result().expect("a record was left hanging"));
                self.failed.extend(matches!(result, Ok(Err(_))).then_some(id));
                let written = |ack: crate::RecordMetadata| Fate::Written {
                    partition: ack.partition,
                    offset: ack.offset,
                };
                records.push((id, result.flatten().map_or(Fate::NotWritten, written)));
            }
            self.trace(&format!("{records:?} {:?}", story.ending));
            let reported = self.checker.report_transaction(&records, story.ending);
            reported.unwrap_or_else(|violation| panic!("{violation}"));
            match story.ending {
                Ending::Committed if story.offset.is_some() => {
                    possible_offsets = vec![story.offset]
                }
                Ending::Unknown => possible_offsets.push(story.offset),
                _ => {}
            }
        }
        let offset = self.cluster.committed_offset(GROUP, TOPICS[0], 0);
        assert!(
            possible_offsets.contains(&offset),
            "the group is at {offset:?}, not {possible_offsets:?}"
        );
    }
}
