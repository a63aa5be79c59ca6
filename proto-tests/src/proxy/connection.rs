//! One client's connection, and the one to the broker that goes with it.

use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpStream};
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};
use std::{iter, thread};

use bytes::Bytes;
use franker::ErrorCode;
use franker::wire::messages::{
    EndTxnRequest, MetadataRequest, PartitionProduceResponse, ProduceRequest, ProduceResponse,
    TopicProduceResponse,
};
use franker::wire::{Request, RequestHeader, decode_response, encode_request, encode_response};

use super::{Action, Attempt, Exchange, Fault, Proxy, Rule, Target};

/// A request that has been read and logged.
struct Arrival {
    number: usize,
    header: RequestHeader,
    content: Bytes,
    produce: Option<ProduceRequest>,
}

struct Relay<'a> {
    proxy: &'a Proxy,
    client: &'a TcpStream,
    broker: &'a TcpStream,
    answers: Receiver<Bytes>,
}

pub(super) fn serve(proxy: &Proxy, client: TcpStream) -> io::Result<()> {
    let (connection, upstream) = {
        let mut state = proxy.state();
        state.connections += 1;
        (state.connections, state.upstream.clone())
    };
    let (client, broker) = (&client, &TcpStream::connect(upstream)?);
    client.set_nodelay(true)?;
    broker.set_nodelay(true)?;
    let ((arrived, arrivals), (answered, answers)) = (mpsc::channel(), mpsc::channel());
    thread::scope(|scope| {
        scope.spawn(move || {
            frames(client).try_for_each(|it| arrived.send(arrive(proxy, connection, it)).ok())
        });
        scope.spawn(move || {
            frames(broker).try_for_each(|content| answered.send(content).ok());
            client.shutdown(Shutdown::Both)
        });
        Relay { proxy, client, broker, answers }.run(&arrivals);
        // The broker closes its side once it has read everything, and then so does the proxy.
        broker.shutdown(Shutdown::Write)
    })
}

fn arrive(proxy: &Proxy, connection: usize, content: Bytes) -> (Arrival, Option<Rule>) {
    let (header, body) = RequestHeader::decode(content.clone()).unwrap();
    let (mut produce, mut topics, mut commits) = (None, None, None);
    if header.api_key == ProduceRequest::API.key {
        produce = Some(header.decode_body::<ProduceRequest>(body).unwrap());
    } else if header.api_key == MetadataRequest::API.key {
        let asked = header.decode_body::<MetadataRequest>(body).unwrap().topics;
        topics = Some(asked.into_iter().flatten().filter_map(|topic| topic.name).collect());
    } else if header.api_key == EndTxnRequest::API.key {
        commits = Some(header.decode_body::<EndTxnRequest>(body).unwrap().committed);
    }
    let data = produce.iter().flat_map(|it| &it.topic_data).flat_map(|it| &it.partition_data);
    let (number, rule) = proxy.arrive(Exchange {
        connection,
        api_key: header.api_key,
        version: header.version,
        in_flight: 0,
        rule: None,
        topics,
        attempts: data.map(Attempt::of).collect(),
        commits,
        end_answer: None,
        throttle: Duration::ZERO,
        arrived: Instant::now(),
        ended: None,
    });
    (Arrival { number, header, content, produce }, rule)
}

impl Relay<'_> {
    /// Requests that were read still reach the broker after the client has gone.
    fn run(&self, arrivals: &Receiver<(Arrival, Option<Rule>)>) {
        let mut is_cut = false;
        for (arrival, rule) in arrivals {
            let (target, fault) =
                rule.filter(|_| !is_cut).map_or((Target::Any, Fault::None), decide);
            is_cut |= matches!(fault, Fault::LoseRequest | Fault::Silence);
            let answer = if is_cut { None } else { self.answer(&arrival, target, fault) };
            self.proxy.update(arrival.number, |exchange| exchange.ended = Some(Instant::now()));
            // These fail only if the client has gone.
            let _ = match (fault, answer) {
                (Fault::LoseRequest | Fault::LoseAnswer, _) => self.client.shutdown(Shutdown::Both),
                (_, Some(answer)) => write_frame(self.client, &answer),
                (_, None) => Ok(()),
            };
        }
    }

    fn answer(&self, arrival: &Arrival, target: Target, fault: Fault) -> Option<Bytes> {
        let RequestHeader { version, correlation_id, .. } = arrival.header;
        match (&arrival.produce, fault) {
            (Some(request), _) if request.acks == 0 => {
                write_frame(self.broker, &arrival.content).ok().and(None)
            }
            (Some(request), _) => {
                let mut response = self.produce(arrival, request, target, fault)?;
                self.proxy.update(arrival.number, |exchange| exchange.note_answer(&response));
                if let Fault::EditProduce(edit) = fault {
                    edit(&mut response);
                }
                Some(
                    encode_response::<ProduceRequest>(&response, version, correlation_id).content(),
                )
            }
            (None, Fault::EditMetadata(edit)) => {
                let mut response =
                    self.call::<MetadataRequest>(&arrival.header, &arrival.content)?;
                edit(&mut response);
                Some(
                    encode_response::<MetadataRequest>(&response, version, correlation_id)
                        .content(),
                )
            }
            (None, _) if arrival.header.api_key == EndTxnRequest::API.key => {
                let response = self.call::<EndTxnRequest>(&arrival.header, &arrival.content)?;
                self.proxy.update(arrival.number, |it| it.end_answer = Some(response.error_code));
                Some(encode_response::<EndTxnRequest>(&response, version, correlation_id).content())
            }
            (None, _) => self.forward(&arrival.content),
        }
    }

    /// The broker's answer, but for the batches that the fault answers itself.
    fn produce(
        &self,
        Arrival { header, content, .. }: &Arrival,
        request: &ProduceRequest,
        target: Target,
        fault: Fault,
    ) -> Option<ProduceResponse> {
        let (error_code, base_offset) = match fault {
            Fault::Refuse(code) => (code, -1),
            Fault::FakeAck(offset) => (ErrorCode::NONE, offset),
            _ => return self.call::<ProduceRequest>(header, content),
        };
        let answer = PartitionProduceResponse { error_code, base_offset, ..Default::default() };
        let mut rest = request.clone();
        let ours = take_out(&mut rest, target, &answer);
        let mut response = ProduceResponse::default();
        if !rest.topic_data.is_empty() {
            let client_id = header.client_id.as_deref().unwrap_or_default();
            let frame = encode_request(&rest, header.version, header.correlation_id, client_id);
            response = self.call::<ProduceRequest>(header, &frame.content())?;
        }
        response.responses.extend(ours);
        Some(response)
    }

    fn call<R: Request>(&self, header: &RequestHeader, content: &[u8]) -> Option<R::Response> {
        let answer = self.forward(content)?;
        Some(decode_response::<R>(answer, header.version, header.correlation_id).unwrap())
    }

    /// `None` if the broker has gone.
    fn forward(&self, content: &[u8]) -> Option<Bytes> {
        write_frame(self.broker, content).ok()?;
        self.answers.recv().ok()
    }
}

/// Blocks for as long as the request is held.
fn decide(rule: Rule) -> (Target, Fault) {
    match rule.action {
        Action::Once(fault) | Action::Always(fault) => (rule.target, fault),
        Action::Hold(released) => (rule.target, released.recv().unwrap_or(Fault::LoseRequest)),
    }
}

/// Takes the target's batches out of a request, and gives each this answer.
fn take_out(
    request: &mut ProduceRequest,
    target: Target,
    answer: &PartitionProduceResponse,
) -> Vec<TopicProduceResponse> {
    let mut responses = Vec::new();
    request.topic_data.retain_mut(|topic| {
        let taken = topic.partition_data.extract_if(.., |data| target.covers(&Attempt::of(data)));
        let answer_to = |index| PartitionProduceResponse { index, ..answer.clone() };
        responses.push(TopicProduceResponse {
            partition_responses: taken.map(|data| answer_to(data.index)).collect(),
            name: topic.name.clone(),
            topic_id: topic.topic_id,
        });
        !topic.partition_data.is_empty()
    });
    responses
}

/// The content of each frame, until the stream ends or fails.
fn frames(mut stream: &TcpStream) -> impl Iterator<Item = Bytes> {
    iter::from_fn(move || {
        let mut len = [0; 4];
        stream.read_exact(&mut len).ok()?;
        let mut content = vec![0; u32::from_be_bytes(len) as usize];
        stream.read_exact(&mut content).ok()?;
        Some(content.into())
    })
}

fn write_frame(mut stream: &TcpStream, content: &[u8]) -> io::Result<()> {
    stream.write_all(&[&(content.len() as u32).to_be_bytes(), content].concat())
}
