//! What can go wrong with one request, and with the cluster.

use std::time::Duration;

use bytes::Bytes;
use franker_checker::Id;

use super::World;
use super::scenario::{TOPICS, Weather, millis, pick};
use crate::address::Address;
use crate::broker::Reply;
use crate::wire::messages::*;
use crate::wire::{
    ErrorCode, Frame, Request, RequestHeader, decode_response, encode_request, encode_response,
};

/// How a node deals with a request.
pub enum Treatment {
    /// The answer, and how long the node then stops reading.
    Answer(Bytes, Duration),
    Silence,
    Break,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fault {
    Hold,
    LoseRequest,
    LoseAnswer,
    WithholdAnswer,
    GarbleAnswer,
    Throttle,
    RefuseForNow,
    RefuseForGood,
    FailAfterAppend,
    FailUnknowably,
    OmitPartition,
    HideOffset,
    StaleMetadata,
    OmitTopic,
    DenyTopic,
    OmitBrokers,
    WithholdProducerId,
    MoveLeader,
    StopOrStartNode,
    MovePort,
    AddPartition,
    LimitBatches,
    Truncate,
    RecreateTopic,
    RefuseEnd,
    MoveCoordinator,
    SwitchProtocol,
    ExpireTransactions,
    Usurp,
}

use Fault::*;

const CLUSTER_FAULTS: [Fault; 11] = [
    MoveLeader,
    StopOrStartNode,
    MovePort,
    AddPartition,
    LimitBatches,
    Truncate,
    RecreateTopic,
    MoveCoordinator,
    SwitchProtocol,
    ExpireTransactions,
    Usurp,
];

impl World {
    fn allows(&self, fault: Fault) -> bool {
        let needs = match fault {
            Truncate | RecreateTopic => Weather::Destructive,
            RefuseForGood | FailUnknowably | ExpireTransactions | Usurp => Weather::Stormy,
            _ => Weather::Rough,
        };
        self.is_faulty
            && self.scenario.weather >= needs
            && self.scenario.fault_kinds & (1 << fault as u8) != 0
    }

    /// Whether `fault` happens now.
    fn strikes(&mut self, fault: Fault) -> bool {
        let strikes = self.allows(fault) && self.rng.f64() < self.scenario.fault_rate / 2.0;
        self.seen.extend(strikes.then(|| format!("{fault:?}")));
        strikes
    }

    /// How long a node sits on a request, which may be well past the client's patience.
    pub(super) fn hold(&mut self) -> Duration {
        if !self.strikes(Hold) {
            Duration::ZERO
        } else if self.rng.bool() {
            // The copy arrives among the requests that follow its retry.
            self.accumulator.settings.request_timeout + millis(&mut self.rng, &[70, 100, 200, 400])
        } else {
            millis(&mut self.rng, &[50, 400, 3000, 8000])
        }
    }

    pub(super) fn ask(&mut self, node: i32, request: Bytes) -> Option<Frame> {
        match self.cluster.handle(node, request, (self.now - self.start).as_millis() as i64) {
            Reply::Answer(frame) => Some(frame),
            _ => None,
        }
    }

    pub(super) fn treat(&mut self, node: i32, request: Bytes) -> Treatment {
        if !self.cluster.is_running(node) || self.strikes(LoseRequest) {
            return Treatment::Break;
        }
        let (header, _) = RequestHeader::decode(request.clone()).unwrap();
        let is_produce = header.api_key == ProduceRequest::API.key;
        if is_produce {
            self.maybe_refuse();
        } else if header.api_key == EndTxnRequest::API.key && self.strikes(RefuseEnd) {
            let codes = [
                ErrorCode::COORDINATOR_LOAD_IN_PROGRESS,
                ErrorCode::NOT_COORDINATOR,
                ErrorCode::UNKNOWN_SERVER_ERROR,
            ];
            self.cluster.fail_next_end_txn(1, pick(&mut self.rng, &codes));
        }
        let throttle = if is_produce && self.strikes(Throttle) {
            millis(&mut self.rng, &[20, 700])
        } else {
            Duration::ZERO
        };
        self.cluster.set_throttle_time(throttle.as_millis() as i32);

        let Some(answer) = self.ask(node, request) else { return Treatment::Silence };
        let answer = match header.api_key {
            _ if is_produce => edit::<ProduceRequest>(&header, answer, |it| self.edit_produce(it)),
            key if key == MetadataRequest::API.key => {
                edit::<MetadataRequest>(&header, answer, |it| self.edit_metadata(it))
            }
            _ if self.scenario.transaction_version.is_some() => answer.content(),
            _ => edit::<InitProducerIdRequest>(&header, answer, |it| self.edit_producer_id(it)),
        };
        if self.scenario.weather == Weather::Babbling && self.rng.u8(..4) == 0 {
            let mut bytes = answer.to_vec();
            bytes[self.rng.usize(4..answer.len())] =
                pick(&mut self.rng, &[0, 1, 2, 45, 87, 0x7f, 0x80, 0xff]);
            Treatment::Answer(bytes.into(), throttle)
        } else if self.strikes(LoseAnswer) {
            Treatment::Break
        } else if self.strikes(WithholdAnswer) {
            Treatment::Silence
        } else if self.strikes(GarbleAnswer) {
            Treatment::Answer(answer.slice(..self.rng.usize(..answer.len())), throttle)
        } else {
            Treatment::Answer(answer, throttle)
        }
    }

    fn maybe_refuse(&mut self) {
        use ErrorCode as E;
        let codes: &[_] = if self.strikes(RefuseForNow) {
            &[
                E::NOT_ENOUGH_REPLICAS,
                E::NOT_LEADER_OR_FOLLOWER,
                E::UNKNOWN_TOPIC_OR_PARTITION,
                E::REQUEST_TIMED_OUT,
            ]
        } else if self.strikes(RefuseForGood) {
            &[
                E::TOPIC_AUTHORIZATION_FAILED,
                E::MESSAGE_TOO_LARGE,
                E::CORRUPT_MESSAGE,
                E::INVALID_PRODUCER_EPOCH,
                E::UNKNOWN_SERVER_ERROR,
            ]
        } else {
            return;
        };
        self.cluster.fail_next_produce(1, pick(&mut self.rng, codes));
    }

    fn edit_produce(&mut self, response: &mut ProduceResponse) {
        use ErrorCode as E;
        for topic in &mut response.responses {
            topic.partition_responses.retain(|_| !self.strikes(OmitPartition));
            for answer in &mut topic.partition_responses {
                if answer.error_code != E::NONE {
                    self.seen.insert(format!("{:?}", answer.error_code));
                } else if self.strikes(FailAfterAppend) {
                    let codes = [
                        E::REQUEST_TIMED_OUT,
                        E::NOT_LEADER_OR_FOLLOWER,
                        E::NOT_ENOUGH_REPLICAS_AFTER_APPEND,
                        E::KAFKA_STORAGE_ERROR,
                    ];
                    answer.error_code = pick(&mut self.rng, &codes);
                } else if self.strikes(FailUnknowably) {
                    answer.error_code = pick(&mut self.rng, &[E::UNKNOWN_SERVER_ERROR, E(999)]);
                } else if self.accumulator.settings.idempotence && self.strikes(HideOffset) {
                    (answer.error_code, answer.base_offset) = (E::DUPLICATE_SEQUENCE_NUMBER, -1);
                }
            }
        }
    }

    fn edit_metadata(&mut self, response: &mut MetadataResponse) {
        self.past_metadata.push(response.clone());
        if self.strikes(StaleMetadata) {
            *response = pick(&mut self.rng, &self.past_metadata);
        }
        response.topics.retain(|_| !self.strikes(OmitTopic));
        for topic in &mut response.topics {
            if self.strikes(DenyTopic) {
                (topic.error_code, topic.partitions) =
                    (ErrorCode::UNKNOWN_TOPIC_OR_PARTITION, Vec::new());
            }
        }
        if self.strikes(OmitBrokers) {
            response.brokers.clear();
        }
    }

    fn edit_producer_id(&mut self, response: &mut InitProducerIdResponse) {
        if self.strikes(WithholdProducerId) {
            response.error_code = ErrorCode::COORDINATOR_LOAD_IN_PROGRESS;
        } else if self.scenario.starts_near_last_epoch {
            response.producer_epoch = i16::MAX - self.rng.i16(0..3);
        }
    }

    pub(super) fn disturb_cluster(&mut self) {
        let fault = pick(&mut self.rng, &CLUSTER_FAULTS);
        if !self.allows(fault) {
            return;
        }
        self.seen.insert(format!("{fault:?}"));
        let (topic, node) = (pick(&mut self.rng, &TOPICS), self.rng.i32(1..=self.scenario.nodes));
        let stats = self.cluster.stats(topic).unwrap();
        let partition = self.rng.usize(..stats.len());
        match fault {
            // Refused if that node is stopped.
            MoveLeader => drop(self.cluster.move_leader(topic, partition as i32, node)),
            MoveCoordinator => drop(self.cluster.move_coordinator(node)),
            SwitchProtocol if !self.scenario.is_kafka_2_4 => {
                self.cluster.set_transaction_version(self.rng.i16(1..=2)).unwrap()
            }
            // These two end the run, so they are rare.
            ExpireTransactions if self.rng.u8(..5) == 0 => self.cluster.expire_transactions(),
            Usurp if self.scenario.transaction_version.is_some() && self.rng.u8(..5) == 0 => {
                let transactional_id = Some(self.scenario.config.transactional_id.clone());
                let request = InitProducerIdRequest {
                    transactional_id,
                    transaction_timeout_ms: 1000,
                    ..Default::default()
                };
                self.ask(node, encode_request(&request, 2, 0, "").content());
            }
            SwitchProtocol | ExpireTransactions | Usurp => {}
            StopOrStartNode => self.stop_or_start(node),
            MovePort => self.move_port(node),
            AddPartition => self.cluster.add_partitions(topic, 1).unwrap(),
            // Only on the topic where records are allowed to fail.
            LimitBatches => {
                let limit = pick(&mut self.rng, &["300", "1100"]);
                self.cluster.set_topic_config(TOPICS[1], "max.message.bytes", limit).unwrap();
            }
            Truncate => {
                let offset = self.rng.i64(0..=stats[partition].end_offset);
                self.destroy(topic, |world| {
                    world.cluster.truncate(topic, partition as i32, offset).unwrap()
                });
            }
            _ => self.destroy(topic, |world| {
                world.cluster.delete_topic(topic).unwrap();
                world.cluster.create_topic(topic, world.rng.i32(1..=4)).unwrap();
            }),
        }
    }

    fn stop_or_start(&mut self, node: i32) {
        if self.cluster.is_running(node) {
            self.cluster.stop_node(node).unwrap();
            self.break_sockets_of(node);
        } else {
            self.cluster.start_node(node).unwrap();
        }
        if self.rng.bool() {
            self.cluster.elect_leaders();
        }
    }

    /// The first node keeps its bootstrap address too, or the cluster could never be found again.
    fn move_port(&mut self, node: i32) {
        let address = Address { host: format!("node-{node}"), port: self.rng.u16(10_000..) };
        self.cluster.set_address(node, &address.host, address.port).unwrap();
        let addresses = self.addresses.get_mut(&node).unwrap();
        addresses.truncate(usize::from(node == 1));
        addresses.push(address);
        self.break_sockets_of(node);
    }

    /// Tells the checker which records `damage` takes out of the log.
    fn destroy(&mut self, topic: &str, damage: impl FnOnce(&mut Self)) {
        let before = self.cluster.records(topic).unwrap();
        damage(self);
        let stats = self.cluster.stats(topic).unwrap();
        for record in before {
            if stats.get(record.partition as usize).is_none_or(|it| record.offset >= it.end_offset)
            {
                self.checker.destroyed(Id::from_value(&record.value.unwrap()).unwrap());
            }
        }
    }

    pub(super) fn heal(&mut self) {
        self.is_faulty = false;
        (1..=self.scenario.nodes).for_each(|node| self.cluster.start_node(node).unwrap());
        self.cluster.elect_leaders();
        self.cluster.set_topic_config(TOPICS[1], "max.message.bytes", "1048588").unwrap();
    }
}

fn edit<R: Request>(
    header: &RequestHeader,
    answer: Frame,
    change: impl FnOnce(&mut R::Response),
) -> Bytes {
    let mut response =
        decode_response::<R>(answer.content(), header.version, header.correlation_id).unwrap();
    change(&mut response);
    encode_response::<R>(&response, header.version, header.correlation_id).content()
}
