//! The sender's view of its connections: which are up, what each has in flight, when to try again.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use super::control::Lookup;
use super::pace::Pace;
use super::produce::Attempt;
use super::{Action, Sender, backoff};
use crate::accumulator::PartitionId;
use crate::address::Address;
use crate::config::Settings;
use crate::error::{Error, ErrorKind};
use crate::metrics::Fact;
use crate::wire::messages::ApiVersionsResponse;
use crate::wire::{ErrorCode, Request, encode_request};

/// The first limit for a metadata request. A silent broker should not hide the others for long.
const CONTROL_TIMEOUT: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Peer {
    /// Any broker, for metadata. It has its own connection, so that it never queues behind batches.
    Control,
    /// A node, for batches, and which of its connections. Most have only number 0.
    Node(i32, u32),
    /// A node, for the requests of transactions, which must not queue behind batches either.
    Coordinator(i32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct ConnectionId {
    pub peer: Peer,
    pub(super) serial: u64,
}

/// One peer, across its connections.
#[derive(Debug, Default)]
pub(super) struct Link {
    /// Counts connections; events from earlier ones are ignored.
    serial: u64,
    state: State,
    /// Since the last answer.
    failures: u32,
    pub trouble: Option<Error>,
    /// Partitions that may have a batch for this broker, in the order of their turns.
    pub ready: VecDeque<PartitionId>,
    /// Whether any of them would gain nothing by waiting: a batch is sealed, or a request is full.
    pub has_backlog: bool,
}

#[derive(Debug, Default)]
enum State {
    #[default]
    Down,
    BackingOff {
        until: Instant,
    },
    Connecting,
    Up(Session),
}

#[derive(Debug)]
pub(super) struct Session {
    pub address: Address,
    pub versions: ApiVersionsResponse,
    in_flight: VecDeque<InFlight>,
    /// The number of requests so far, from which their correlation ids come.
    sent: u64,
    /// When the oldest request's time began, or the connection fell idle.
    waiting_since: Instant,
    throttled_until: Instant,
    was_throttled: bool,
    pace: Pace,
}

#[derive(Debug)]
pub(super) struct InFlight {
    ordinal: u64,
    sent_at: Instant,
    pub version: i16,
    pub purpose: Purpose,
}

#[derive(Debug)]
pub(super) enum Purpose {
    Metadata(Lookup, Vec<Box<str>>),
    ProducerId,
    Coordination,
    Produce(Vec<Attempt>),
}

impl InFlight {
    pub fn correlation_id(&self) -> i32 {
        (self.ordinal % (1 << 31)) as i32
    }
}

impl Link {
    pub fn session(&self) -> Option<&Session> {
        if let State::Up(session) = &self.state { Some(session) } else { None }
    }

    pub fn awaits_answer(&self) -> bool {
        self.session().is_some_and(|session| !session.in_flight.is_empty())
    }

    pub fn was_throttled(&self) -> bool {
        self.session().is_some_and(|session| session.was_throttled)
    }

    /// Whether the ready batches had better grow until an answer comes.
    pub fn should_wait(&self) -> bool {
        !self.has_backlog && self.session().is_some_and(|it| it.in_flight.len() >= it.pace.window())
    }

    /// When the oldest request times out or, with none, the idle connection is closed.
    ///
    /// A broker takes requests one at a time, so each one's time begins when the one before is
    /// answered. It does not run while the broker throttles.
    fn timeout_at(&self, peer: Peer, settings: &Settings) -> Option<Instant> {
        let session = self.session()?;
        let limit = if session.in_flight.is_empty() {
            // Long enough for a connection to be used at least once.
            settings.connections_max_idle.max(Duration::from_millis(1))
        } else {
            self.request_timeout(peer, settings)
        };
        Some(session.waiting_since.max(session.throttled_until) + limit)
    }

    fn request_timeout(&self, peer: Peer, settings: &Settings) -> Duration {
        let limit = settings.request_timeout;
        match peer {
            Peer::Control => {
                backoff::doubling(CONTROL_TIMEOUT.min(limit), limit, self.failures + 1)
            }
            Peer::Node(..) | Peer::Coordinator(_) => limit,
        }
    }

    pub fn deadline(&self, peer: Peer, now: Instant, settings: &Settings) -> Option<Instant> {
        let pause_ends = match &self.state {
            State::BackingOff { until } => Some(*until),
            State::Up(session) => Some(session.throttled_until),
            State::Down | State::Connecting => None,
        };
        pause_ends.filter(|&end| end > now).into_iter().chain(self.timeout_at(peer, settings)).min()
    }
}

impl Sender {
    pub(super) fn link(&mut self, peer: Peer) -> &mut Link {
        self.links.entry(peer).or_default()
    }

    /// The session of a connection, unless it has been given up.
    pub(super) fn session(&mut self, id: ConnectionId) -> Option<&mut Session> {
        match self.link(id.peer) {
            Link { serial, state: State::Up(session), .. } if *serial == id.serial => Some(session),
            _ => None,
        }
    }

    /// The connection to `peer`, if it can take a request now. Starts connecting if need be.
    pub(super) fn usable_connection(&mut self, peer: Peer, now: Instant) -> Option<ConnectionId> {
        let max_in_flight = self.settings().max_in_flight as usize;
        let link = self.link(peer);
        match &link.state {
            State::Up(session)
                if session.in_flight.len() < max_in_flight && now >= session.throttled_until =>
            {
                return Some(ConnectionId { peer, serial: link.serial });
            }
            State::Down => self.connect(peer),
            State::BackingOff { until } if now >= *until => self.connect(peer),
            _ => {}
        }
        None
    }

    fn connect(&mut self, peer: Peer) {
        let Link { serial, failures, .. } = *self.link(peer);
        let (addresses, identity) = match peer {
            Peer::Control => {
                (self.metadata.control_addresses(serial, &self.accumulator.settings), None)
            }
            Peer::Node(node, _) | Peer::Coordinator(node) => match self.metadata.nodes.get(&node) {
                Some(address) => {
                    (vec![address.clone()], self.metadata.cluster_id.clone().zip(Some(node)))
                }
                None => {
                    let cause = format!(
                        "broker {node} leads the partition, but the cluster gives no address for it"
                    );
                    self.link(peer).trouble = Some(Error::connection(cause));
                    return self.want_refresh();
                }
            },
        };
        let settings = self.settings();
        let (first, max) =
            (settings.connection_setup_timeout, settings.connection_setup_timeout_max);
        let timeout = backoff::doubling(first, max, failures + 1);
        let target = settings.target(addresses, identity, timeout);

        let link = self.link(peer);
        (link.serial, link.state) = (serial + 1, State::Connecting);
        self.actions
            .push_back(Action::Connect { id: ConnectionId { peer, serial: serial + 1 }, target });
    }

    pub(super) fn on_connected(
        &mut self,
        id: ConnectionId,
        address: Address,
        versions: ApiVersionsResponse,
        now: Instant,
    ) {
        let link = self.links.entry(id.peer).or_default();
        if link.serial == id.serial && matches!(link.state, State::Connecting) {
            tracing::debug!(peer = ?id.peer, %address, "connected");
            self.coordination.note_features(&versions);
            let in_flight = VecDeque::new();
            link.trouble = None;
            link.state = State::Up(Session {
                address,
                versions,
                in_flight,
                sent: 0,
                waiting_since: now,
                throttled_until: now,
                was_throttled: false,
                pace: Pace::default(),
            });
            self.spread.is_stale = true;
        }
    }

    /// The highest common version of `R`. A broker that has none ends the producer.
    pub(super) fn version_for<R: Request>(&mut self, id: ConnectionId) -> Option<i16> {
        let session = self.session(id)?;
        let version = session.versions.highest_common(&R::API);
        if version.is_none() {
            let error = Error::unsupported(&R::API).context(&session.address);
            self.fatal.get_or_insert(error);
        }
        version
    }

    pub(super) fn send<R: Request>(
        &mut self,
        id: ConnectionId,
        request: &R,
        version: i16,
        purpose: Purpose,
        now: Instant,
    ) {
        let session = self.session(id).expect("the connection was just found usable");
        if session.in_flight.is_empty() {
            session.waiting_since = now;
        }
        let in_flight = InFlight { ordinal: session.sent, sent_at: now, version, purpose };
        let correlation_id = in_flight.correlation_id();
        session.in_flight.push_back(in_flight);
        session.sent += 1;
        let frame = encode_request(request, version, correlation_id, &self.settings().client_id);
        self.actions.push_back(Action::Send { id, frame });
    }

    /// The oldest request on a connection, which is the one that an answer belongs to.
    pub(super) fn oldest_request(&mut self, id: ConnectionId) -> Option<&InFlight> {
        self.session(id)?.in_flight.front()
    }

    /// Ends the oldest request, and sends nothing more for as long as the broker asks.
    pub(super) fn finish_request(
        &mut self,
        id: ConnectionId,
        throttle_ms: i32,
        now: Instant,
    ) -> Option<Purpose> {
        let session = self.session(id)?;
        let step = now - std::mem::replace(&mut session.waiting_since, now);
        let throttle = Duration::from_millis(throttle_ms.try_into().unwrap_or(0));
        let is_first_throttle =
            !throttle.is_zero() && !std::mem::replace(&mut session.was_throttled, true);
        if is_first_throttle {
            tracing::warn!(broker = %session.address, throttle_ms, "a quota has the broker throttle this client");
        }
        session.throttled_until = session.throttled_until.max(now + throttle);
        let request = session.in_flight.pop_front()?;
        session.pace.note(now - request.sent_at, step);
        if let Peer::Node(node, _) = id.peer {
            self.accumulator.meter.note(Fact::Answered {
                node,
                latency: now - request.sent_at,
                throttle,
            });
        }
        self.link(id.peer).failures = 0;
        self.spread.is_stale |= is_first_throttle;
        Some(request.purpose)
    }

    pub(super) fn throttled_by(&self, peer: Peer, now: Instant) -> Option<&Address> {
        let session = self.links.get(&peer)?.session()?;
        (session.throttled_until > now).then_some(&session.address)
    }

    /// Closes a connection that is not at fault. Does nothing while requests are in flight.
    pub(super) fn hang_up(&mut self, peer: Peer) {
        let link = self.link(peer);
        if link.session().is_some_and(|session| session.in_flight.is_empty()) {
            link.state = State::Down;
            let id = ConnectionId { peer, serial: link.serial };
            self.actions.push_back(Action::Disconnect { id });
            self.spread.is_stale = true;
        }
    }

    /// Gives up on the present connection to `peer`; all that it had in flight is in doubt.
    pub(super) fn disconnect(&mut self, peer: Peer, cause: Error, now: Instant) {
        let id = ConnectionId { peer, serial: self.link(peer).serial };
        self.actions.push_back(Action::Disconnect { id });
        self.on_disconnected(id, cause, u64::MAX, now);
    }

    /// `begun` is the number of requests of which any byte may have left.
    pub(super) fn on_disconnected(
        &mut self,
        id: ConnectionId,
        mut cause: Error,
        begun: u64,
        now: Instant,
    ) {
        let link = self.links.entry(id.peer).or_default();
        if link.serial != id.serial || !matches!(link.state, State::Connecting | State::Up(_)) {
            return;
        }
        let settings = &self.accumulator.settings;
        link.failures = link.failures.saturating_add(1).min(u32::MAX - 1);
        let pause = backoff::jittered(
            settings.reconnect_backoff,
            settings.reconnect_backoff_max,
            link.failures,
            &mut self.rng,
        );
        let mut lost = VecDeque::new();
        if let State::Up(session) =
            std::mem::replace(&mut link.state, State::BackingOff { until: now + pause })
        {
            cause = cause.context(format_args!("lost the connection to {}", session.address));
            lost = session.in_flight;
        } else if let Peer::Node(node, _) = id.peer {
            cause = cause
                .context(format_args!("broker {node}, at the address in its advertised.listeners"));
        }
        // A broker that stays down is worth a line now and then, not one a second.
        if link.failures.is_power_of_two() && self.started.get().is_some() {
            tracing::warn!("{cause}");
        }
        link.trouble = Some(cause.clone());
        self.accumulator.meter.note(Fact::ConnectionFailed);

        if id.peer == Peer::Control {
            self.started.keep(Err(cause.clone()));
            // Waiting will not mend these. Buffered batches do wait: credentials may be renewed.
            if let ErrorKind::Authentication | ErrorKind::Tls = cause.kind() {
                self.refuse_waits(&cause, now);
            }
        }
        if let Peer::Coordinator(_) = id.peer {
            self.coordination.nodes.clear();
            self.coordination.trouble = Some(cause.clone());
        }
        if cause.code() == Some(ErrorCode::REBOOTSTRAP_REQUIRED) {
            self.rebootstrap();
        }
        self.want_refresh();
        self.spread.is_stale = true;
        for request in lost {
            self.on_request_lost(request.purpose, request.ordinal < begun, &cause, now);
        }
    }

    pub(super) fn time_out_links(&mut self, now: Instant) {
        let settings = self.settings();
        let is_late = |(&peer, link): (&Peer, &Link)| {
            (link.timeout_at(peer, settings)? <= now)
                .then(|| (peer, link.request_timeout(peer, settings)))
        };
        for (peer, limit) in self.links.iter().filter_map(is_late).collect::<Vec<_>>() {
            self.hang_up(peer);
            if self.link(peer).session().is_some() {
                let setting = if limit == self.settings().request_timeout {
                    " (request.timeout.ms)"
                } else {
                    ""
                };
                let cause = format!("no answer within {} ms{setting}", limit.as_millis());
                self.disconnect(peer, Error::connection(cause), now);
            }
        }
    }
}
