//! A broker that counts records and acknowledges them, and so measures only the client.

use std::io::{Read, Write};
use std::net::TcpListener;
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
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use rustls::crypto::ring;
use rustls::{CipherSuite, ServerConfig, ServerConnection, StreamOwned};

use crate::broker::Received;
use rules::workload::{Workload, topic_name};

struct State {
    /// Answers everything but Produce.
    cluster: Cluster,
    received: Received,
}

pub struct AckBroker {
    pub address: String,
    /// In PEM, if it speaks TLS.
    pub certificate: Option<String>,
    state: Arc<Mutex<State>>,
}

impl AckBroker {
    /// Serves until the process ends.
    pub fn start(workload: &Workload) -> Result<Self> {
        let listener = TcpListener::bind("127.0.0.1:0")?;
        let address = listener.local_addr()?;
        // In the newer protocol the coordinator would have to see each Produce.
        let mut cluster = Cluster::new(Broker::builder().transaction_version(1))?;
        cluster.set_address(1, "127.0.0.1", address.port())?;
        for index in 0..workload.topics {
            cluster.create_topic(&topic_name(index), workload.partitions)?;
        }
        let (certificate, tls) = workload.is_tls.then(self_signed).transpose()?.unzip();
        let state = Arc::new(Mutex::new(State { cluster, received: Received::default() }));
        let shared = state.clone();
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let (state, tls) = (shared.clone(), tls.clone());
                // Ends with an error when the client leaves. The count shows any other.
                thread::spawn(move || {
                    stream.set_nodelay(true)?;
                    match tls {
                        Some(tls) => {
                            serve(StreamOwned::new(ServerConnection::new(tls)?, stream), &state)
                        }
                        None => serve(stream, &state),
                    }
                });
            }
        });
        Ok(Self { address: address.to_string(), certificate, state })
    }

    pub fn received(&self) -> Received {
        self.state.lock().unwrap().received
    }
}

/// The certificate of a CA, and a server that it vouches for.
fn self_signed() -> Result<(String, Arc<ServerConfig>)> {
    let mut ca = CertificateParams::default();
    ca.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    ca.distinguished_name.push(DnType::CommonName, "race");
    let (ca, key) = (CertifiedIssuer::self_signed(ca, KeyPair::generate()?)?, KeyPair::generate()?);
    let certificate = CertificateParams::new(["127.0.0.1".to_owned()])?.signed_by(&key, &ca)?;
    #[allow(deprecated, reason = "ring builds without CMake")]
    let mut provider = ring::default_provider();
    // One cipher for all, whatever each prefers.
    provider.cipher_suites.retain(|it| it.suite() == CipherSuite::TLS13_AES_128_GCM_SHA256);
    let server = ServerConfig::builder_with_provider(provider.into())
        .with_protocol_versions(&[&rustls::version::TLS13])?
        .with_no_client_auth()
        .with_single_cert(vec![certificate.into()], key.into())?;
    Ok((ca.pem(), server.into()))
}

fn serve(mut stream: impl Read + Write, state: &Mutex<State>) -> Result<()> {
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
                self.received.batches += 1;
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
