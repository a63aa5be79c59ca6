//! What a coordinator's answer means: go on, try again, abort, or stop for good.

use std::time::Instant;

use bytes::Bytes;

use super::Sender;
use super::coordinator::Step;
use super::link::ConnectionId;
use super::sequence::ProducerEpoch;
use crate::error::{Error, place};
use crate::wire::messages::*;
use crate::wire::{DecodeError, ErrorCode, decode_response};

/// What the answers to all steps come down to.
#[derive(Default)]
struct Answer {
    throttle_ms: i32,
    code: ErrorCode,
    /// The partition that the code is about, if it is about one.
    place: Option<String>,
    producer: Option<ProducerEpoch>,
    coordinator: Option<FindCoordinatorResponse>,
}

impl Answer {
    fn decode(step: &Step, content: Bytes, version: i16, id: i32) -> Result<Self, DecodeError> {
        let plain = |throttle_ms, code| Self { throttle_ms, code, ..Self::default() };
        Ok(match step {
            Step::Find(_) => {
                let it = decode_response::<FindCoordinatorRequest>(content, version, id)?;
                Self { coordinator: Some(it.clone()), ..plain(it.throttle_time_ms, it.error_code) }
            }
            Step::Renew => {
                let it = decode_response::<InitProducerIdRequest>(content, version, id)?;
                let producer = ProducerEpoch::new(it.producer_id, it.producer_epoch);
                if it.error_code == ErrorCode::NONE && producer.is_none() {
                    return Err(DecodeError::Invalid("producer id"));
                }
                Self { producer, ..plain(it.throttle_time_ms, it.error_code) }
            }
            Step::AddPartitions(asked) => {
                let it = decode_response::<AddPartitionsToTxnRequest>(content, version, id)?;
                let codes = it.results_by_topic_v3_and_below.iter().flat_map(|topic| {
                    topic
                        .results_by_partition
                        .iter()
                        .map(|it| (&*topic.name, it.partition_index, it.partition_error_code))
                });
                Self::of_partitions(it.throttle_time_ms, codes.collect(), asked.len())?
            }
            Step::AddGroup(_) => {
                let it = decode_response::<AddOffsetsToTxnRequest>(content, version, id)?;
                plain(it.throttle_time_ms, it.error_code)
            }
            Step::CommitOffsets(_) => {
                let it = decode_response::<TxnOffsetCommitRequest>(content, version, id)?;
                let codes = it.topics.iter().flat_map(|topic| {
                    topic
                        .partitions
                        .iter()
                        .map(|it| (&*topic.name, it.partition_index, it.error_code))
                });
                Self::of_partitions(it.throttle_time_ms, codes.collect(), 1)?
            }
            Step::End { .. } => {
                let it = decode_response::<EndTxnRequest>(content, version, id)?;
                let producer = ProducerEpoch::new(it.producer_id, it.producer_epoch);
                Self { producer, ..plain(it.throttle_time_ms, it.error_code) }
            }
        })
    }

    /// The most telling code: the other partitions are often only "not attempted".
    fn of_partitions(
        throttle_ms: i32,
        codes: Vec<(&str, i32, ErrorCode)>,
        at_least: usize,
    ) -> Result<Self, DecodeError> {
        let rank = |code| (code != ErrorCode::NONE, code != ErrorCode::OPERATION_NOT_ATTEMPTED);
        let worst =
            codes.iter().max_by_key(|(.., code)| rank(*code)).filter(|_| codes.len() >= at_least);
        let &(topic, partition, code) = worst.ok_or(DecodeError::Invalid("list of partitions"))?;
        Ok(Self {
            throttle_ms,
            code,
            place: Some(place(topic, Some(partition))),
            ..Self::default()
        })
    }
}

impl Sender {
    pub(super) fn on_coordinator_response(
        &mut self,
        id: ConnectionId,
        content: Bytes,
        version: i16,
        correlation_id: i32,
        now: Instant,
    ) -> Result<(), DecodeError> {
        let step = self.coordination.in_flight.as_ref().expect("its request is in flight");
        let answer = Answer::decode(step, content, version, correlation_id)?;
        self.finish_request(id, answer.throttle_ms, now);
        let step = self.coordination.in_flight.take().expect("just seen");
        if answer.code == ErrorCode::NONE {
            self.on_step_done(step, answer, now);
        } else {
            let cause = self.explain_fencing(Error::broker(answer.code, None), now);
            self.on_step_refused(
                &step,
                answer.code,
                answer.place.into_iter().fold(cause, Error::context),
                now,
            );
        }
        Ok(())
    }

    pub(super) fn on_step_lost(&mut self, maybe_received: bool, cause: &Error, now: Instant) {
        let step = self.coordination.in_flight.take().expect("its request was in flight");
        if let Some(transaction) = &mut self.transaction {
            transaction.has_stray_request |= maybe_received && !matches!(step, Step::Find(_));
        }
        self.retry_step(&step, cause.clone(), maybe_received, now);
    }

    fn on_step_done(&mut self, step: Step, answer: Answer, now: Instant) {
        if let Step::Find(key) = step {
            let found = answer.coordinator.expect("it answers this step");
            self.set_address(found.node_id, &found.host, found.port, now);
            if !self.metadata.nodes.contains_key(&found.node_id) {
                let cause = Error::broker(ErrorCode::COORDINATOR_NOT_AVAILABLE, None);
                self.retry_step(&Step::Find(None), cause, false, now);
            }
            // The pauses go on growing, in case the one that was found refuses again.
            self.coordination.nodes.insert(key, found.node_id);
            return;
        }
        (self.coordination.failures, self.coordination.trouble) = (0, None);
        self.producer = answer.producer.or(self.producer);
        match (step, &mut self.transaction) {
            (Step::Renew, _) => {
                (self.coordination.needs_renewal, self.coordination.is_v2) =
                    (false, self.coordination.offers_v2);
            }
            (Step::AddPartitions(added), Some(transaction)) => {
                transaction.is_started = true;
                transaction.unregistered.drain(..added.len());
                for id in added {
                    self.partitions[id.0].is_registered = true;
                    self.list(id);
                }
            }
            (Step::AddGroup(_), Some(transaction)) => {
                (transaction.is_started, transaction.offsets[0].1) = (true, true)
            }
            (Step::CommitOffsets(_), Some(transaction)) => drop(transaction.offsets.pop_front()),
            (Step::End { .. }, _) => self.conclude_transaction(answer.producer.is_some()),
            _ => unreachable!("a transaction outlives its requests"),
        }
    }

    fn on_step_refused(&mut self, step: &Step, code: ErrorCode, cause: Error, now: Instant) {
        use ErrorCode as E;
        let is_doomed = self.transaction.as_ref().is_some_and(|it| it.doom.is_some());
        let is_abortable = match step {
            Step::Find(None) | Step::Renew | Step::End { commit: false } => false,
            Step::End { commit: true } => {
                matches!(code, E::TRANSACTION_ABORTABLE | E::UNKNOWN_PRODUCER_ID)
                    && self.transaction.as_ref().is_some_and(|it| !it.commit_in_doubt)
            }
            _ => !matches!(
                code,
                E::PRODUCER_FENCED
                    | E::INVALID_PRODUCER_EPOCH
                    | E::INVALID_TXN_STATE
                    | E::INVALID_PRODUCER_ID_MAPPING
                    | E::TRANSACTIONAL_ID_AUTHORIZATION_FAILED
            ),
        };
        match code {
            // A coordinator can lose its place after it has written the change.
            E::NOT_COORDINATOR | E::COORDINATOR_NOT_AVAILABLE => {
                self.coordination.nodes.clear();
                self.retry_step(step, cause, true, now);
            }
            E::REQUEST_TIMED_OUT
            | E::NETWORK_EXCEPTION
            | E::NOT_ENOUGH_REPLICAS
            | E::KAFKA_STORAGE_ERROR => {
                self.retry_step(step, cause, true, now);
            }
            E::UNKNOWN_SERVER_ERROR if matches!(step, Step::End { .. }) => {
                self.retry_step(step, cause, true, now)
            }
            E::CONCURRENT_TRANSACTIONS | E::COORDINATOR_LOAD_IN_PROGRESS => {
                self.retry_step(step, cause, false, now)
            }
            E::UNKNOWN_TOPIC_OR_PARTITION if !is_doomed => self.retry_step(step, cause, false, now),
            _ if is_abortable => self.on_abortable(cause),
            _ => drop(self.fatal.get_or_insert(cause)),
        }
    }
}
