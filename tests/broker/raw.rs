//! A client that sends whatever it is told to, sound or not.
#![allow(dead_code, reason = "each test program uses a part")]

use std::io::{Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use bytes::Bytes;
use franker::broker::Broker;
use franker::wire::batch::BatchHeader;
use franker::wire::compression::Compressor;
use franker::wire::messages::*;
use franker::wire::record::Payload;
use franker::wire::{Frame, Records, Request, decode_response, encode_request};
use franker::{Compression, ErrorCode, Header};

pub const TOPIC: &str = "t";
pub const TIME: i64 = 1_700_000_000_000;

/// A batch in the making.
#[derive(Clone)]
pub struct Draft {
    pub header: BatchHeader,
    pub body: Vec<u8>,
}

impl Draft {
    pub fn empty() -> Self {
        Self { header: BatchHeader::new(Compression::None, 0, TIME, TIME), body: Vec::new() }
    }

    /// Records with null keys and the same timestamp.
    pub fn of(values: &[&str]) -> Self {
        values.iter().fold(Self::empty(), |draft, value| draft.push(None, Some(value), &[], TIME))
    }

    pub fn push(
        mut self,
        key: Option<&str>,
        value: Option<&str>,
        headers: &[Header<'_>],
        timestamp: i64,
    ) -> Self {
        let payload = Payload::new(key.map(str::as_bytes), value.map(str::as_bytes), headers);
        let mut out = vec![0; payload.len_alone() + 20];
        self.header.last_offset_delta += 1;
        self.header.record_count += 1;
        self.header.max_timestamp = self.header.max_timestamp.max(timestamp);
        let len = payload.write(&mut out, timestamp - TIME, self.header.last_offset_delta as u32);
        self.body.extend(&out[..len.unwrap()]);
        self
    }

    pub fn edit(mut self, change: impl FnOnce(&mut BatchHeader)) -> Self {
        change(&mut self.header);
        self
    }

    pub fn stamp(self, producer_id: i64, producer_epoch: i16, base_sequence: i32) -> Self {
        let header = BatchHeader { producer_id, producer_epoch, base_sequence, ..self.header };
        Self { header, ..self }
    }

    pub fn compress(mut self, codec: Compression) -> Self {
        if codec != Compression::None {
            self.body = Compressor::new(codec, 3).compress(&self.body).unwrap().to_vec();
        }
        self.edit(|header| header.attributes |= codec as i16)
    }

    pub fn bytes(&self) -> Vec<u8> {
        [&self.header.encode(&self.body)[..], &self.body].concat()
    }
}

pub fn produce_request(partition: i32, batch: Vec<u8>) -> ProduceRequest {
    let data = PartitionProduceData { index: partition, records: Records(vec![batch.into()]) };
    let topic =
        TopicProduceData { name: TOPIC.into(), partition_data: vec![data], ..Default::default() };
    ProduceRequest { transactional_id: None, acks: -1, timeout_ms: 30_000, topic_data: vec![topic] }
}

pub fn only_partition(mut response: ProduceResponse) -> PartitionProduceResponse {
    response.responses.remove(0).partition_responses.remove(0)
}

/// A broker whose [`TOPIC`] has one partition on each node, and a client of node 1.
pub fn start(nodes: i32) -> (Broker, Client) {
    let broker = Broker::builder().nodes(nodes).start().unwrap();
    broker.create_topic(TOPIC, nodes).unwrap();
    let client = Client::of(&broker, 1);
    (broker, client)
}

pub fn address(broker: &Broker, node_id: i32) -> String {
    broker.bootstrap_servers().split(',').nth(node_id as usize - 1).unwrap().to_owned()
}

pub fn values(broker: &Broker) -> Vec<String> {
    broker.records(TOPIC).unwrap().iter().map(|it| it.value_str().unwrap().to_owned()).collect()
}

pub struct Client(pub TcpStream);

impl Client {
    pub fn of(broker: &Broker, node_id: i32) -> Self {
        Self::connect(&address(broker, node_id))
    }

    pub fn connect(address: &str) -> Self {
        let stream = TcpStream::connect(address).unwrap();
        stream.set_read_timeout(Some(Duration::from_secs(30))).unwrap();
        stream.set_nodelay(true).unwrap();
        Self(stream)
    }

    pub fn write(&mut self, frame: &Frame) {
        self.0.write_all(&frame.0.concat()).unwrap();
    }

    /// A frame's content, or `None` if the other side has closed the connection.
    pub fn read(&mut self) -> Option<Bytes> {
        let mut len = [0; 4];
        if let Err(error) = self.0.read_exact(&mut len) {
            use std::io::ErrorKind::{ConnectionReset, UnexpectedEof};
            assert!(matches!(error.kind(), ConnectionReset | UnexpectedEof), "{error}");
            return None;
        }
        let mut content = vec![0; u32::from_be_bytes(len) as usize];
        self.0.read_exact(&mut content).unwrap();
        Some(content.into())
    }

    pub fn send<R: Request>(&mut self, request: &R, version: i16) {
        self.write(&encode_request(request, version, 7, "test"));
    }

    pub fn receive<R: Request>(&mut self, version: i16) -> R::Response {
        decode_response::<R>(self.read().expect("an answer"), version, 7).unwrap()
    }

    pub fn call<R: Request>(&mut self, request: &R, version: i16) -> R::Response {
        self.send(request, version);
        self.receive::<R>(version)
    }

    pub fn metadata(&mut self, topic: &str, allow_creation: bool) -> MetadataResponse {
        self.call(&MetadataRequest::for_topics([topic], allow_creation), 9)
    }

    pub fn send_batch(&mut self, partition: i32, draft: &Draft) {
        self.send(&produce_request(partition, draft.bytes()), 8);
    }

    pub fn receive_outcome(&mut self) -> PartitionProduceResponse {
        only_partition(self.receive::<ProduceRequest>(8))
    }

    pub fn produce_to(&mut self, partition: i32, draft: &Draft) -> PartitionProduceResponse {
        self.send_batch(partition, draft);
        self.receive_outcome()
    }

    /// Writes to partition 0, and returns the base offset.
    pub fn produce(&mut self, draft: &Draft) -> Result<i64, ErrorCode> {
        let outcome = self.produce_to(0, draft);
        if outcome.error_code == ErrorCode::NONE {
            Ok(outcome.base_offset)
        } else {
            Err(outcome.error_code)
        }
    }
}
