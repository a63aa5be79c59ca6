//! A broker that counts records and acknowledges them, and so measures only the client.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

use anyhow::Result;
use bytes::{Bytes, BytesMut};
use franker::broker::{Broker, Cluster, Reply};
use franker::wire::batch::RecordBatch;
use franker::wire::messages::{
    PartitionProduceResponse, ProduceRequest, ProduceResponse, TopicProduceResponse,
};
use franker::wire::{Frame, Request, RequestHeader, encode_response};

use crate::workload::TOPIC;

#[derive(Clone, Copy, Debug, Default)]
pub struct Received {
    pub records: u64,
    pub bytes: u64,
}

struct State {
    /// Answers everything but Produce.
    cluster: Cluster,
    received: Received,
}

pub struct AckBroker {
    pub address: String,
    state: Arc<Mutex<State>>,
}

impl AckBroker {
    /// Serves until the process ends.
    pub fn start(partitions: i32) -> Result<Self> {
        let listener = TcpListener::bind("127.0.0.1:0")?;
        let address = listener.local_addr()?;
        let mut cluster = Cluster::new(Broker::builder())?;
        cluster.set_address(1, "127.0.0.1", address.port())?;
        cluster.create_topic(TOPIC, partitions)?;
        let state = Arc::new(Mutex::new(State { cluster, received: Received::default() }));
        let shared = state.clone();
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let state = shared.clone();
                // Ends with an error when the client leaves. The count shows any other.
                thread::spawn(move || serve(stream, &state));
            }
        });
        Ok(Self { address: address.to_string(), state })
    }

    /// What has come since the last call.
    pub fn take_received(&self) -> Received {
        std::mem::take(&mut self.state.lock().unwrap().received)
    }
}

fn serve(mut stream: TcpStream, state: &Mutex<State>) -> Result<()> {
    stream.set_nodelay(true)?;
    let mut buffer = Bytes::new();
    loop {
        let mut prefix = [0; 4];
        stream.read_exact(&mut prefix)?;
        let len = u32::from_be_bytes(prefix) as usize;
        // Reused without being cleared, so that the broker takes little of the shared cores.
        let mut space = BytesMut::from(buffer);
        space.resize(space.len().max(len), 0);
        stream.read_exact(&mut space[..len])?;
        buffer = space.freeze();
        let answer = state.lock().unwrap().answer(buffer.slice(..len))?;
        stream.write_all(&answer.0.concat())?;
    }
}

impl State {
    fn answer(&mut self, content: Bytes) -> Result<Frame> {
        let (header, body) = RequestHeader::decode(content.clone())?;
        if header.api_key != ProduceRequest::API.key {
            return match self.cluster.handle(1, content, 0) {
                Reply::Answer(frame) => Ok(frame),
                other => anyhow::bail!("no answer: {other:?}"),
            };
        }
        self.received.bytes += 4 + content.len() as u64;
        let mut response = ProduceResponse::default();
        for topic in header.decode_body::<ProduceRequest>(body)?.topic_data {
            let mut partition_responses = Vec::new();
            for partition in topic.partition_data {
                let base_offset = self.received.records as i64;
                self.received.records += RecordBatch::read(&mut partition.records.to_bytes())?
                    .header
                    .record_count as u64;
                partition_responses.push(PartitionProduceResponse {
                    index: partition.index,
                    base_offset,
                    ..Default::default()
                });
            }
            response.responses.push(TopicProduceResponse {
                name: topic.name,
                topic_id: topic.topic_id,
                partition_responses,
            });
        }
        Ok(encode_response::<ProduceRequest>(&response, header.version, header.correlation_id))
    }
}
