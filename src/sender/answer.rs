//! What the end of an attempt does to its batch: an outcome, a retry, a split or a new sequence.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use foldhash::{HashMap, HashMapExt};

use super::ledger::Failed;
use super::link::ConnectionId;
use super::produce::Attempt;
use super::verdict::{Reaction, Verdict};
use super::{Sender, backoff};
use crate::accumulator::{Ack, PartitionId};
use crate::error::{Error, ErrorKind};
use crate::metrics::Fact;
use crate::wire::messages::{PartitionProduceResponse, ProduceRequest, ProduceResponse};
use crate::wire::{ErrorCode, Uuid};

const MAX_CORRUPT_RETRIES: u32 = 3;
const LONG_SILENCE: Duration = Duration::from_secs(3600);

impl Sender {
    pub(super) fn on_produce_response(
        &mut self,
        id: ConnectionId,
        response: &ProduceResponse,
        version: i16,
        attempts: Vec<Attempt>,
        now: Instant,
    ) {
        let mut answers = HashMap::with_capacity(attempts.len());
        for topic in &response.responses {
            for answer in &topic.partition_responses {
                answers.insert((&*topic.name, topic.topic_id, answer.index), answer);
            }
        }
        for attempt in attempts {
            let partition = &self.partitions[attempt.partition.0];
            let (topic, index) = (partition.topic.clone(), partition.index as i32);
            let by_name = version <= ProduceRequest::LAST_WITH_TOPIC_NAMES;
            let key = if by_name {
                (&*topic.name, Uuid::NONE, index)
            } else {
                ("", attempt.topic_id, index)
            };
            match answers.get(&key) {
                Some(answer) => self.on_answer(id, attempt, answer, now),
                None => {
                    let cause = Error::new(
                        ErrorKind::Protocol,
                        "the broker's answer left the partition out",
                    );
                    self.on_no_answer(attempt, true, &cause, now);
                }
            }
        }
        for node in &response.node_endpoints {
            self.set_address(node.node_id, &node.host, node.port, now);
        }
    }

    /// Takes an attempt out of flight, and finds its batch unless that has expired meanwhile.
    fn land(&mut self, attempt: Attempt, maybe_written: bool) -> Option<usize> {
        let partition = &mut self.partitions[attempt.partition.0];
        partition.in_flight -= 1;
        let position = partition.position(attempt.key)?;
        let batch = &mut partition.batches[position];
        batch.in_flight = false;
        batch.in_doubt |= maybe_written;
        Some(position)
    }

    /// `answer` is `None` with `acks=0`, where a batch is done once the socket has it.
    pub(super) fn on_written(
        &mut self,
        id: ConnectionId,
        attempt: Attempt,
        answer: Option<&PartitionProduceResponse>,
        now: Instant,
    ) {
        if let Some(position) = self.land(attempt, false) {
            let partition = &mut self.partitions[attempt.partition.0];
            let batch = partition.acknowledge(position, id, now);
            let answer = answer.filter(|answer| answer.error_code == ErrorCode::NONE);
            let offset = answer.map(|answer| answer.base_offset).filter(|&offset| offset >= 0);
            let log_append_time = answer
                .and_then(|answer| partition.log_append_time(&batch, answer.log_append_time_ms));
            let ack = Ack { partition: partition.index as i32, offset, log_append_time };
            partition.end_offset = partition.end_offset.max(ack.skip(batch.records()).offset);
            self.ledger.write(batch, ack);
        }
        self.advance(attempt.partition);
    }

    pub(super) fn on_no_answer(
        &mut self,
        attempt: Attempt,
        maybe_written: bool,
        cause: &Error,
        now: Instant,
    ) {
        let id = attempt.partition;
        self.want_refresh();
        self.note_trouble(id, cause);
        if let Some(transaction) = &mut self.transaction {
            transaction.has_stray_request |= maybe_written;
        }
        // A request that never left was no attempt, so it uses up no retry.
        if self.land(attempt, maybe_written) == Some(0) && maybe_written {
            self.retry_head(id, self.settings().retries, cause.clone(), now);
        }
        self.advance(id);
    }

    fn on_answer(
        &mut self,
        connection: ConnectionId,
        attempt: Attempt,
        answer: &PartitionProduceResponse,
        now: Instant,
    ) {
        let (id, code) = (attempt.partition, answer.error_code);
        if let ErrorCode::NONE | ErrorCode::DUPLICATE_SEQUENCE_NUMBER = code {
            return self.on_written(connection, attempt, Some(answer), now);
        }
        let Verdict { reaction, maybe_written } = Verdict::of(code);
        let cause = self.explain_fencing(Error::broker(code, answer.error_message.as_deref()), now);
        self.accumulator.meter.note(Fact::Refused(code));
        match reaction {
            Reaction::Fatal => drop(self.fatal.get_or_insert(cause.clone())),
            Reaction::RefreshAndRetry => self.want_refresh(),
            _ => {}
        }
        // A batch behind another is often refused only because of that one. It is sent again when
        // it is the head, and judged by the answer that it gets then.
        if self.land(attempt, maybe_written) == Some(0) {
            self.react(id, reaction, answer, cause, now);
        } else {
            self.partitions[id.0].stop_overlapping();
        }

        let (partition, hint) = (&mut self.partitions[id.0], &answer.current_leader);
        if hint.leader_id >= 0
            && hint.leader_epoch > partition.leader_epoch
            && attempt.topic_id == partition.topic_id
        {
            partition.set_leader(Some(hint.leader_id), hint.leader_epoch);
        }
        self.advance(id);
    }

    fn react(
        &mut self,
        id: PartitionId,
        reaction: Reaction,
        answer: &PartitionProduceResponse,
        cause: Error,
        now: Instant,
    ) {
        self.note_trouble(id, &cause);
        let (head, retries) = (&self.partitions[id.0].batches[0], self.settings().retries);
        let names_records = !answer.record_errors.is_empty() && !head.in_doubt;
        match reaction {
            Reaction::Fail | Reaction::RetryBriefly if names_records => {
                self.fail_named_records(id, answer, cause)
            }
            // Routine just after a commit, so no limit on retries applies.
            Reaction::Retry if answer.error_code == ErrorCode::CONCURRENT_TRANSACTIONS => {
                self.retry_head(id, u32::MAX, cause, now)
            }
            Reaction::Retry | Reaction::RefreshAndRetry => self.retry_head(id, retries, cause, now),
            Reaction::RetryBriefly if head.corrupt_attempts < MAX_CORRUPT_RETRIES => {
                self.partitions[id.0].batches[0].corrupt_attempts += 1;
                self.retry_head(id, retries, cause, now);
            }
            Reaction::Split if head.records() > 1 => self.split_oversized_head(id, now),
            Reaction::Resequence if head.stamp.is_some() => self.resequence(id, answer, cause, now),
            _ => self.fail_head(id, cause),
        }
    }

    fn note_trouble(&mut self, id: PartitionId, cause: &Error) {
        let partition = &mut self.partitions[id.0];
        partition.stop_overlapping();
        partition.trouble = Some(cause.clone());
    }

    fn retry_head(&mut self, id: PartitionId, retries: u32, cause: Error, now: Instant) {
        let (settings, partition) = (&self.accumulator.settings, &mut self.partitions[id.0]);
        let head = &mut partition.batches[0];
        if head.failed_attempts >= retries {
            return self
                .fail_head(id, cause.context(format_args!("gave up after {retries} retries")));
        }
        head.failed_attempts += 1;
        let attempt = head.failed_attempts;
        self.accumulator.meter.note(Fact::Retried);
        // One retry is routine, as when a leader moves. Several in a row need an operator.
        if attempt >= 4 && attempt.is_power_of_two() {
            tracing::warn!(
                topic = &*partition.topic.name,
                partition = partition.index,
                attempt,
                "still retrying: {cause}"
            );
        } else {
            tracing::debug!(
                topic = &*partition.topic.name,
                partition = partition.index,
                attempt,
                "retrying: {cause}"
            );
        }
        let at = now
            + backoff::jittered(
                settings.retry_backoff,
                settings.retry_backoff_max,
                attempt,
                &mut self.rng,
            );
        partition.retry_at = Some(at);
        self.retry_timers.push(Reverse((at, id)));
    }

    /// The batches behind it are still sent.
    fn fail_head(&mut self, id: PartitionId, cause: Error) {
        let partition = &mut self.partitions[id.0];
        let head = partition.remove(0);
        // If it may be in the log, the next batch may fit after it, so that one is tried as it is.
        partition.sequence.broken |= head.stamp.is_some() && !head.in_doubt;
        self.ledger.fail(partition, head, cause);
    }

    /// One bad record gets its whole batch refused. The others are sent again, in their place.
    fn fail_named_records(
        &mut self,
        id: PartitionId,
        answer: &PartitionProduceResponse,
        cause: Error,
    ) {
        let partition = &mut self.partitions[id.0];
        let records = partition.batches[0].records();
        let named = answer
            .record_errors
            .iter()
            .map(|it| (it.batch_index as u32, it.batch_index_error_message.as_deref()));
        let named: BTreeMap<_, _> = named.filter(|&(position, _)| position < records).collect();
        if named.is_empty() {
            return self.fail_head(id, cause);
        }
        let (mut failed, mut kept, mut next) = (Vec::<Failed>::new(), Vec::new(), 0);
        for (position, detail) in named {
            failed.push((position..position + 1, Error::broker(answer.error_code, detail)));
            kept.push(next..position);
            next = position + 1;
        }
        kept.push(next..records);
        kept.retain(|run| !run.is_empty());

        let head = partition.remove(0);
        partition.sequence.broken |= head.stamp.is_some();
        if !kept.is_empty() {
            partition.batches.push_front(head.rebuild(
                &kept,
                &mut self.compressor,
                &self.accumulator.budget,
            ));
        }
        self.ledger.fail_some(partition, head, failed);
    }

    /// Also lowers the topic's batch limit, so that later batches are not sent only to be refused.
    fn split_oversized_head(&mut self, id: PartitionId, now: Instant) {
        let partition = &self.partitions[id.0];
        let (topic, half) = (&partition.topic, partition.batches[0].content.extent.len / 2);
        if half < topic.batch_limit() {
            tracing::info!(
                topic = &*topic.name,
                batch_size = half,
                "the topic's max.message.bytes is below batch.size, so batches are split"
            );
            topic.set_batch_limit(half);
        }
        self.metadata.topic(&topic.name).batch_limit_until =
            Some(now + self.accumulator.settings.metadata_max_age);
        self.split(id, 0);
    }

    /// Replaces a batch of two or more records with its halves. That is not a retry.
    pub(super) fn split(&mut self, id: PartitionId, position: usize) {
        let partition = &mut self.partitions[id.0];
        let whole = partition.remove(position);
        let middle = whole.records() / 2;
        for half in [middle..whole.records(), 0..middle] {
            let half = whole.rebuild(&[half], &mut self.compressor, &self.accumulator.budget);
            partition.batches.insert(position, half);
        }
    }

    /// The broker wants another sequence number than the oldest batch has, so no retry can help.
    fn resequence(
        &mut self,
        id: PartitionId,
        answer: &PartitionProduceResponse,
        cause: Error,
        now: Instant,
    ) {
        let partition = &mut self.partitions[id.0];
        if partition.sequence.broken {
            return;
        }
        let is_forgotten = answer.error_code == ErrorCode::UNKNOWN_PRODUCER_ID;
        // A broker that cannot tell where its log starts has just lost the partition.
        if is_forgotten && answer.log_start_offset < 0 {
            return self.retry_head(id, self.settings().retries, cause, now);
        }
        // Brokers forget a producer whose records have aged out, or that has long been silent.
        let is_routine = is_forgotten
            && (partition.end_offset.is_none_or(|end| answer.log_start_offset >= end)
                || partition.is_silent_for(LONG_SILENCE, now));
        let head = &partition.batches[0];
        let stamp = head.stamp.expect("only stamped batches are resequenced");
        if partition.sequence.follows_acknowledged(stamp) && !is_routine && !head.is_cut_from_doubt
        {
            let what = "acknowledged records are gone, as after an unclean leader election";
            let loss = cause
                .clone()
                .context(what)
                .context(partition.place())
                .with_kind(ErrorKind::DataLoss);
            tracing::error!("{loss}");
            self.accumulator.tally.add_data_loss(&loss);
        }
        partition.sequence.broken = true;
        if stamp.is_first() {
            // Even a fresh start was refused: pause, so as not to race through the epochs.
            self.retry_head(id, self.settings().retries, cause, now);
        }
    }

    /// Moves a partition on after any change to its queue.
    pub(super) fn advance(&mut self, id: PartitionId) {
        let partition = &self.partitions[id.0];
        if partition.sequence.broken
            && partition.sequence.has_gap_in(self.producer)
            && self.is_in_transaction(id)
        {
            // Only the coordinator can give a new epoch, and only between transactions.
            let failures = self.accumulator.tally.failures();
            self.doom(failures.map_or_else(
                || partition.why_broken().context(partition.place()),
                |it| it.first_cause,
            ));
        }
        let partition = &mut self.partitions[id.0];
        for batch in partition.unstamp_if_broken() {
            let cause = partition.why_broken();
            let what = "an attempt went unanswered, and another could write the records twice";
            self.ledger.fail(partition, batch, cause.context(what));
        }
        self.list(id);
    }
}
