//! Stands in for sockets and threads: carries out the sender's actions, late and in order.

use std::collections::VecDeque;
use std::time::Duration;

use bytes::Bytes;

use super::faults::Treatment;
use super::{Step, World};
use crate::address::Target;
use crate::error::Error;
use crate::sender::{Action, ConnectionId, Event, Peer};
use crate::wire::messages::{ApiVersionsRequest, ApiVersionsResponse};
use crate::wire::{Frame, decode_response, encode_request};

pub struct Socket {
    node: i32,
    /// Whether the client still has it. The broker goes on with what it has read, even if not.
    pub is_open: bool,
    /// Frames that still refer to their batches' buffers.
    unwritten: VecDeque<Frame>,
    begun: u64,
    pub unhandled: VecDeque<Bytes>,
    /// What is on its way to the client.
    replies: VecDeque<Event>,
}

impl World {
    fn latency(&mut self) -> Duration {
        Duration::from_micros(if self.rng.u8(..20) == 0 {
            self.rng.u64(..20_000)
        } else {
            self.rng.u64(..1000)
        })
    }

    fn soon(&mut self, step: Step) {
        let latency = self.latency();
        self.schedule(latency, step);
    }

    fn socket(&mut self, id: ConnectionId) -> &mut Socket {
        self.sockets.get_mut(&id).expect("the sender uses only connections that it was given")
    }

    pub(super) fn carry_out(&mut self, action: Action) {
        match action {
            Action::Connect { id, target } => self.connect(id, &target),
            Action::Send { id, frame } if self.socket(id).is_open => {
                self.socket(id).unwritten.push_back(frame);
                self.soon(Step::Write(id));
            }
            Action::Send { .. } => {}
            Action::Disconnect { id } => self.close_socket(id),
            Action::Compress(job) => self.soon(Step::Compress(job)),
        }
    }

    fn connect(&mut self, id: ConnectionId, target: &Target) {
        if matches!(id.peer, Peer::Node(_, 1..)) {
            self.seen.insert("a second connection".into());
        }
        let listens = |node: &i32, address| {
            self.cluster.is_running(*node) && self.addresses[node].contains(address)
        };
        let found = target.addresses.iter().find_map(|address| {
            Some((*self.addresses.keys().find(|node| listens(node, address))?, address.clone()))
        });
        let Some((node, address)) = found else {
            let delay = if self.rng.u8(..8) == 0 { target.timeout } else { self.latency() };
            let cause = Error::connection("nothing listens");
            return self
                .schedule(delay, Step::Deliver(Event::Disconnected { id, cause, begun: 0 }));
        };
        let versions = self.versions_of(node);
        let (unwritten, unhandled, replies) = Default::default();
        self.sockets
            .insert(id, Socket { node, is_open: true, unwritten, begun: 0, unhandled, replies });
        self.reply(id, Event::Connected { id, address, versions });
    }

    pub(super) fn versions_of(&mut self, node: i32) -> ApiVersionsResponse {
        let request = encode_request(
            &ApiVersionsRequest {
                client_software_name: "a".into(),
                client_software_version: "1".into(),
                ..Default::default()
            },
            3,
            0,
            "",
        )
        .content();
        let answer = self.ask(node, request).expect("a running node answers").content();
        decode_response::<ApiVersionsRequest>(answer, 3, 0).unwrap()
    }

    pub(super) fn close_socket(&mut self, id: ConnectionId) {
        let socket = self.socket(id);
        socket.is_open = false;
        socket.unwritten.clear();
    }

    /// The client hears of it after the replies that are already on their way.
    fn break_socket(&mut self, id: ConnectionId) {
        let socket = self.socket(id);
        if socket.is_open {
            let begun = socket.begun;
            self.reply(id, Event::Disconnected { id, cause: Error::connection("reset"), begun });
        }
        self.close_socket(id);
    }

    pub(super) fn break_sockets_of(&mut self, node: i32) {
        let ids: Vec<_> = self
            .sockets
            .iter()
            .filter(|(_, socket)| socket.node == node)
            .map(|(&id, _)| id)
            .collect();
        ids.into_iter().for_each(|id| self.break_socket(id));
    }

    fn reply(&mut self, id: ConnectionId, event: Event) {
        if self.socket(id).is_open {
            self.socket(id).replies.push_back(event);
            self.soon(Step::Reply(id));
        }
    }

    pub(super) fn next_reply(&mut self, id: ConnectionId) -> Event {
        self.socket(id).replies.pop_front().expect("each step has its reply")
    }

    pub(super) fn write(&mut self, id: ConnectionId) {
        let socket = self.socket(id);
        let Some(frame) = socket.unwritten.pop_front() else { return };
        let content = frame.content();
        socket.begun += 1;
        socket.unhandled.push_back(content.clone());
        if socket.unhandled.len() == 1 {
            self.start_next_request(id, Duration::ZERO);
        }
        self.trace(&content);
        if !id.expects_answers(&self.accumulator.settings) {
            self.reply(id, Event::Written { id });
        }
    }

    fn start_next_request(&mut self, id: ConnectionId, after: Duration) {
        if !self.socket(id).unhandled.is_empty() {
            let delay = after + self.latency() + self.hold();
            self.schedule(delay, Step::Serve(id));
        }
    }

    pub(super) fn serve(&mut self, id: ConnectionId) {
        let socket = self.socket(id);
        let (node, request) =
            (socket.node, socket.unhandled.pop_front().expect("each step has its request"));
        let mut muted_for = Duration::ZERO;
        match self.treat(node, request) {
            Treatment::Answer(frame, throttle) => {
                muted_for = throttle;
                self.reply(id, Event::Response { id, content: frame });
            }
            Treatment::Silence => {}
            Treatment::Break => {
                self.break_socket(id);
                self.socket(id).unhandled.clear();
            }
        }
        self.start_next_request(id, muted_for);
    }
}
