//! The broker accepts our Produce request at each version. A producer uses only the highest.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::ops::RangeInclusive;
use std::time::Duration;

use franker::wire::batch::BatchHeader;
use franker::wire::messages::*;
use franker::wire::record::Payload;
use franker::wire::{Records, Request, Uuid, decode_response, encode_request};
use franker::{Compression, ErrorCode};
use proto_tests::{Acknowledged, Record, kafka};

use crate::round_trip::verify;
use crate::samples::KEEP_OLD_RECORDS;

const TIMESTAMP: i64 = 1_700_000_000_000;

struct Connection(TcpStream);

impl Connection {
    fn call<R: Request>(&mut self, request: &R, version: i16) -> R::Response {
        self.0.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
        self.0.write_all(&encode_request(request, version, 7, "versions").0.concat()).unwrap();
        let mut len = [0; 4];
        let answer = self.0.read_exact(&mut len);
        answer.unwrap_or_else(|error| panic!("no answer to {} v{version}: {error}", R::API.name));
        let mut content = vec![0; u32::from_be_bytes(len) as usize];
        self.0.read_exact(&mut content).unwrap();
        decode_response::<R>(content.into(), version, 7).unwrap()
    }

    fn highest<R: Request>(&mut self) -> i16 {
        self.call(&ApiVersionsRequest::default(), 0).highest_common(&R::API).unwrap()
    }

    fn topic_id(&mut self, topic: &str) -> Uuid {
        let version = self.highest::<MetadataRequest>();
        self.call(&MetadataRequest::for_topics([topic], false), version).topics[0].topic_id
    }
}

fn request(topic: &str, topic_id: Uuid, value: &str) -> ProduceRequest {
    let payload = Payload::new(None, Some(value.as_bytes()), &[]);
    let mut body = vec![0; payload.len_alone()];
    payload.write(&mut body, 0, 0).unwrap();
    let header = BatchHeader::new(Compression::None, 1, TIMESTAMP, TIMESTAMP).encode(&body);
    let records = Records(vec![header.to_vec().into(), body.into()]);
    let partition_data = vec![PartitionProduceData { index: 0, records }];
    let topic_data = vec![TopicProduceData { name: topic.to_owned(), topic_id, partition_data }];
    ProduceRequest { transactional_id: None, acks: -1, timeout_ms: 30_000, topic_data }
}

/// What the brokers that we start must offer, so that a fault cannot shrink this test.
fn known_versions() -> Option<RangeInclusive<i16>> {
    match kafka().version?.as_str() {
        "4.4.0" => Some(3..=13),
        "3.9.2" => Some(3..=11),
        "2.4.1" => Some(3..=8),
        _ => None,
    }
}

#[test]
fn every_version_of_produce_is_accepted() {
    let topic = kafka().topic_with(1, KEEP_OLD_RECORDS);
    let leader = topic.partitions().remove(0).leader.unwrap();
    let mut connection = Connection(TcpStream::connect(leader.address).unwrap());
    let topic_id = connection.topic_id(&topic.name);
    let versions = *ProduceRequest::API.versions.start()..=connection.highest::<ProduceRequest>();
    assert!(known_versions().is_none_or(|known| known == versions), "{versions:?}");

    let produce = |version| {
        let value = format!("v{version}");
        let response = connection.call(&request(&topic.name, topic_id, &value), version);
        let [answer] = &response.responses[..] else { panic!("v{version}: {response:?}") };
        if version > ProduceRequest::LAST_WITH_TOPIC_NAMES {
            assert_eq!(answer.topic_id, topic_id);
        } else {
            assert_eq!(answer.name, topic.name);
        }
        let result = &answer.partition_responses[0];
        assert_eq!(result.error_code, ErrorCode::NONE, "v{version}");
        let offset = Some(result.base_offset);
        (Record::new(value), Acknowledged { partition: result.index, offset, timestamp: TIMESTAMP })
    };
    let (records, acks): (Vec<_>, Vec<_>) = versions.map(produce).unzip();
    verify(&topic, &records, &acks);
}
