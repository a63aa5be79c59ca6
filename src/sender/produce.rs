//! Fills Produce requests from the partitions that are ready.

use std::time::Instant;

use super::Sender;
use super::batch::BatchKey;
use super::link::{ConnectionId, Peer, Purpose};
use crate::accumulator::PartitionId;
use crate::error::{Error, ErrorKind};
use crate::wire::Uuid;
use crate::wire::compression::Compression;
use crate::wire::messages::{PartitionProduceData, ProduceRequest, TopicProduceData};

/// One batch in one request.
#[derive(Clone, Copy, Debug)]
pub(super) struct Attempt {
    pub partition: PartitionId,
    pub key: BatchKey,
    /// The id that the request used, which the answer will use too, whatever we learn meanwhile.
    pub topic_id: Uuid,
}

impl Sender {
    /// Puts a partition on its leader's ready list if it has work. Called after whatever may have
    /// freed it, so that nothing ever scans all partitions to find work.
    pub(super) fn list(&mut self, id: PartitionId) {
        let partition = &mut self.partitions[id.0];
        if !partition.has_work() {
            return;
        }
        let Some(peer) = partition.peer() else { return self.want_refresh() };
        let link = self.links.entry(peer).or_default();
        link.has_backlog |= partition.has_sealed_work();
        if partition.listed_on.replace(peer) != Some(peer) {
            link.ready.push_back(id);
        }
    }

    pub(super) fn list_all(&mut self) {
        (0..self.partitions.len()).for_each(|id| self.list(PartitionId(id)));
    }

    pub(super) fn send_produce_requests(&mut self, now: Instant) {
        let busy = self.links.iter().filter(|(_, link)| !link.ready.is_empty());
        for peer in busy.map(|(&peer, _)| peer).collect::<Vec<_>>() {
            while !self.link(peer).should_wait()
                && self.next_ready(peer).is_some()
                && let Some(connection) = self.usable_connection(peer, now)
                && let Some(version) = self.produce_version(connection)
            {
                let attempts = self.drain(peer, connection, now);
                if !attempts.is_empty() {
                    self.send_produce(connection, version, attempts, now);
                }
            }
        }
    }

    /// The first partition on a broker's list, after dropping those that no longer belong there.
    fn next_ready(&mut self, peer: Peer) -> Option<PartitionId> {
        loop {
            let id = *self.link(peer).ready.front()?;
            let partition = &self.partitions[id.0];
            if partition.listed_on == Some(peer)
                && partition.peer() == Some(peer)
                && partition.has_work()
            {
                return Some(id);
            }
            self.unlist_first(peer);
        }
    }

    fn unlist_first(&mut self, peer: Peer) {
        if let Some(id) = self.link(peer).ready.pop_front() {
            self.partitions[id.0].listed_on.take_if(|listed_on| *listed_on == peer);
        }
    }

    fn produce_version(&mut self, connection: ConnectionId) -> Option<i16> {
        let version = self.version_for::<ProduceRequest>(connection)?;
        if self.settings().compression == Compression::Zstd
            && version < ProduceRequest::FIRST_WITH_ZSTD
        {
            let cause = "compression.type=zstd needs brokers of Kafka 2.1 or later";
            self.fatal.get_or_insert(Error::new(ErrorKind::Protocol, cause));
            return None;
        }
        Some(version)
    }

    /// Takes one batch from each ready partition, while they fit. Those that gave one go to the
    /// back of the list, so that none starves.
    fn drain(&mut self, peer: Peer, connection: ConnectionId, now: Instant) -> Vec<Attempt> {
        let mut attempts = Vec::new();
        let mut len = 0;
        while let Some(id) = self.next_ready(peer) {
            if let Some(position) = self.prepare_batch(id, connection, now) {
                let settings = &self.accumulator.settings;
                let partition = &mut self.partitions[id.0];
                let batch_len = partition.batches[position].content.wire_len();
                if len > 0 && len + batch_len > settings.max_request_size {
                    break;
                }
                if !settings.idempotence || partition.stamp(position, &mut self.producer) {
                    let batch = &mut partition.batches[position];
                    batch.in_flight = true;
                    partition.in_flight += 1;
                    len += batch_len;
                    attempts.push(Attempt {
                        partition: id,
                        key: batch.key(),
                        topic_id: partition.topic_id,
                    });
                }
            }
            self.unlist_first(peer);
        }
        let link = self.link(peer);
        link.has_backlog = !link.ready.is_empty();
        attempts.iter().for_each(|attempt| self.list(attempt.partition));
        attempts
    }

    /// The position of the partition's next batch, if it is allowed and ready to be stamped.
    ///
    /// A due batch is sealed only here, when a connection has room, so batches grow under load.
    fn prepare_batch(
        &mut self,
        id: PartitionId,
        connection: ConnectionId,
        now: Instant,
    ) -> Option<usize> {
        let partition = &mut self.partitions[id.0];
        let position = partition.next_position(connection, now)?;
        if position == partition.batches.len() && partition.open?.is_due {
            self.seal_open(id);
        }
        loop {
            let partition = &self.partitions[id.0];
            let batch =
                partition.batches.get(position).filter(|batch| !batch.awaits_compression)?;
            let is_too_large = batch.content.extent.len > partition.topic.batch_limit();
            if !is_too_large || batch.records() == 1 || batch.stamp.is_some() {
                return Some(position);
            }
            self.split(id, position);
        }
    }

    fn send_produce(
        &mut self,
        connection: ConnectionId,
        mut version: i16,
        mut attempts: Vec<Attempt>,
        now: Instant,
    ) {
        if attempts.iter().any(|attempt| attempt.topic_id == Uuid::NONE) {
            version = version.min(ProduceRequest::LAST_WITH_TOPIC_NAMES);
        }
        let is_transactional = self.settings().is_transactional();
        if is_transactional {
            version = version.min(self.coordination.cap(ProduceRequest::LAST_FOR_V1));
            self.start_transaction(now);
        }
        let name = |attempt: &Attempt| &*self.partitions[attempt.partition.0].topic.name;
        let partition_data = |attempt: &Attempt| {
            let partition = &self.partitions[attempt.partition.0];
            let position = partition.position(attempt.key).expect("the batch was just drained");
            PartitionProduceData {
                index: partition.index as i32,
                records: partition.batches[position].encode(is_transactional),
            }
        };
        attempts.sort_by_key(name);
        let topic_data =
            attempts.chunk_by(|a, b| name(a) == name(b)).map(|attempts| TopicProduceData {
                name: name(&attempts[0]).to_owned(),
                topic_id: attempts[0].topic_id,
                partition_data: attempts.iter().map(partition_data).collect(),
            });
        let request = ProduceRequest {
            transactional_id: is_transactional.then(|| self.settings().transactional_id.clone()),
            acks: self.settings().acks as i16,
            // Shorter than our own limit, so that the broker's reason arrives before we hang up.
            timeout_ms: (self.settings().request_timeout * 3 / 4).as_millis().max(1) as i32,
            topic_data: topic_data.collect(),
        };
        self.send(connection, &request, version, Purpose::Produce(attempts), now);
    }
}
