//! A topic of one partition, written in raw requests and read by Java's consumer.

use std::sync::{LazyLock, Mutex};

use franker::ErrorCode;
use franker::wire::messages::{InitProducerIdRequest, PartitionProduceResponse, ProduceRequest};
use proto_tests::{Cluster, Kafka, Properties, Topic, eventually, now_ms};

use crate::raw::{Client, Draft, only_partition, produce_request};

/// The last version that names topics.
pub const VERSION: i16 = 12;

const BROKER: Properties = &[
    ("allow.everyone.if.no.acl.found", "true"),
    ("authorizer.class.name", "org.apache.kafka.metadata.authorizer.StandardAuthorizer"),
    ("auto.create.topics.enable", "false"),
    ("producer.id.expiration.check.interval.ms", "100"),
];

pub fn kafka() -> Kafka {
    static SHARED: LazyLock<Mutex<Cluster>> =
        LazyLock::new(|| Cluster::builder().default_version().properties(BROKER).start().into());
    SHARED.lock().unwrap().kafka()
}

/// Each character is the value of one record.
pub fn batch(values: &str) -> Draft {
    batch_at(values, now_ms())
}

pub fn batch_at(values: &str, timestamp: i64) -> Draft {
    let push =
        |draft: Draft, value: char| draft.push(None, Some(&value.to_string()), &[], timestamp);
    values.chars().fold(Draft::empty(), push)
}

pub struct Log {
    pub topic: Topic,
    pub client: Client,
    pub producer_id: i64,
}

impl Log {
    pub fn new(settings: Properties) -> Self {
        Self::of(kafka().topic_with(1, settings))
    }

    pub fn of(topic: Topic) -> Self {
        let mut client = Client::connect(&topic.partitions()[0].leader.as_ref().unwrap().address);
        let mut producer_id = -1;
        eventually("a producer id", || {
            producer_id = client.call(&InitProducerIdRequest::default(), 4).producer_id;
            producer_id >= 0
        });
        Self { topic, client, producer_id }
    }

    pub fn request(&self, bytes: Vec<u8>) -> ProduceRequest {
        let mut request = produce_request(0, bytes);
        request.topic_data[0].name = self.topic.name.clone();
        request
    }

    pub fn call(&mut self, request: &ProduceRequest) -> PartitionProduceResponse {
        only_partition(self.client.call(request, VERSION))
    }

    /// The base offset.
    pub fn produce(&mut self, draft: &Draft) -> Result<i64, ErrorCode> {
        let answer = self.call(&self.request(draft.bytes()));
        if answer.error_code == ErrorCode::NONE {
            Ok(answer.base_offset)
        } else {
            Err(answer.error_code)
        }
    }

    pub fn stamped(&mut self, values: &str, epoch: i16, sequence: i32) -> Result<i64, ErrorCode> {
        self.produce(&batch(values).stamp(self.producer_id, epoch, sequence))
    }

    /// All values, end to end.
    pub fn values(&self) -> String {
        let bytes = self.topic.read().into_iter().flat_map(|it| it.content.value.unwrap().0);
        String::from_utf8(bytes.collect()).unwrap()
    }
}
