//! The requests that are not batches: metadata and the producer id, and when each is due.

use std::time::Instant;

use super::link::{ConnectionId, Peer, Purpose};
use super::sequence::ProducerEpoch;
use super::verdict::{Reaction, Verdict};
use super::{Sender, backoff};
use crate::config::Settings;
use crate::error::Error;
use crate::wire::ErrorCode;
use crate::wire::messages::{InitProducerIdRequest, InitProducerIdResponse, MetadataRequest};

const NEEDS_ID: &str = "enable.idempotence needs a producer id";

/// After this many answers in a row that settled nothing, another broker is asked.
const ROUNDS_PER_BROKER: u32 = 4;

/// Paces one kind of request: one at a time, with growing pauses while they keep being needed.
#[derive(Debug, Default)]
pub(super) struct Schedule {
    is_wanted: bool,
    /// Wanted for something new, which earlier answers say nothing about: no pause applies.
    is_urgent: bool,
    in_flight: bool,
    not_before: Option<Instant>,
    /// The answers in the present run of requests.
    rounds: u32,
}

impl Schedule {
    pub fn want(&mut self) {
        self.is_wanted = true;
    }

    pub fn want_at_once(&mut self) {
        (self.is_wanted, self.is_urgent) = (true, true);
    }

    pub fn deadline(&self, now: Instant) -> Option<Instant> {
        self.not_before.filter(|&at| self.is_wanted && at > now)
    }

    fn is_due(&self, now: Instant) -> bool {
        self.is_wanted && !self.in_flight && (self.is_urgent || self.deadline(now).is_none())
    }

    fn start(&mut self, now: Instant, settings: &Settings) {
        if self.is_urgent || self.not_before.is_some_and(|at| now > at + settings.retry_backoff_max)
        {
            self.rounds = 0;
        }
        (self.is_wanted, self.is_urgent, self.in_flight) = (false, false, true);
    }

    pub fn lost(&mut self) {
        (self.is_wanted, self.in_flight) = (true, false);
    }

    /// Returns whether it is time to ask another broker.
    pub fn answered(&mut self, now: Instant, settings: &Settings, rng: &mut fastrand::Rng) -> bool {
        self.in_flight = false;
        self.rounds = self.rounds.wrapping_add(1);
        let pause =
            backoff::jittered(settings.retry_backoff, settings.retry_backoff_max, self.rounds, rng);
        self.not_before = Some(now + pause);
        self.rounds.is_multiple_of(ROUNDS_PER_BROKER)
    }
}

/// The two reasons to ask for metadata.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Lookup {
    /// For topics that sends need and the cluster has not shown. This may create them.
    Discovery,
    /// Keeps known topics up to date. Never creates one, which would bring back a deleted topic.
    Refresh,
}

#[derive(Debug, Default)]
pub(super) struct Control {
    pub discovery: Schedule,
    pub refresh: Schedule,
    pub producer_id: Schedule,
    /// Why there is no producer id.
    pub producer_id_trouble: Option<Error>,
}

impl Control {
    pub fn schedule(&mut self, lookup: Lookup) -> &mut Schedule {
        match lookup {
            Lookup::Discovery => &mut self.discovery,
            Lookup::Refresh => &mut self.refresh,
        }
    }

    pub fn deadline(&self, now: Instant) -> Option<Instant> {
        [&self.discovery, &self.refresh, &self.producer_id]
            .iter()
            .filter_map(|it| it.deadline(now))
            .min()
    }
}

impl Sender {
    pub(super) fn want_refresh(&mut self) {
        self.control.refresh.want();
    }

    pub(super) fn send_control_requests(&mut self, now: Instant) {
        if self.metadata.stale_at.take_if(|at| now >= *at).is_some() {
            self.want_refresh();
        }
        if self.control.refresh.is_due(now)
            && let Some(id) = self.usable_connection(Peer::Control, now)
        {
            let topics = self.topics_in_use(now);
            self.request_metadata(id, Lookup::Refresh, topics, now);
        }
        if self.control.discovery.is_due(now) {
            self.discover(now);
        }
        if self.settings().idempotence
            && !self.settings().is_transactional()
            && self.producer.is_none()
            && !self.control.producer_id.in_flight
        {
            self.control.producer_id.want();
            self.request_producer_id(now);
        }
    }

    /// Fails the sends that wait for metadata, because no broker will let us in.
    pub(super) fn refuse_waits(&mut self, cause: &Error, now: Instant) {
        let waits = &self.accumulator.waits;
        waits
            .wanted_topics(now)
            .iter()
            .for_each(|topic| waits.report_missing(topic, cause.clone(), now));
    }

    fn discover(&mut self, now: Instant) {
        let mut topics = self.accumulator.waits.wanted_topics(now);
        topics.extend(self.missing_topics_with_batches());
        topics.sort();
        topics.dedup();
        if topics.is_empty() {
            self.control.discovery = Schedule::default();
        } else if let Some(id) = self.usable_connection(Peer::Control, now) {
            self.request_metadata(id, Lookup::Discovery, topics, now);
        }
    }

    fn request_metadata(
        &mut self,
        id: ConnectionId,
        lookup: Lookup,
        topics: Vec<Box<str>>,
        now: Instant,
    ) {
        if let Some(version) = self.version_for::<MetadataRequest>(id) {
            self.control.schedule(lookup).start(now, &self.accumulator.settings);
            let allow_creation =
                lookup == Lookup::Discovery && self.settings().allow_auto_create_topics;
            let request =
                MetadataRequest::for_topics(topics.iter().map(|name| &**name), allow_creation);
            self.send(id, &request, version, Purpose::Metadata(lookup, topics), now);
        }
    }

    pub(super) fn on_lookup_answered(&mut self, lookup: Lookup, is_settled: bool, now: Instant) {
        let schedule = self.control.schedule(lookup);
        self.wants_other_control |=
            schedule.answered(now, &self.accumulator.settings, &mut self.rng);
        // Discovery goes on until it finds that nothing is wanted any more.
        if lookup == Lookup::Discovery {
            schedule.want();
        }
        if !is_settled {
            self.want_refresh();
        }
    }

    fn request_producer_id(&mut self, now: Instant) {
        if self.control.producer_id.is_due(now)
            && let Some(id) = self.usable_connection(Peer::Control, now)
        {
            let Some(version) = self.version_for::<InitProducerIdRequest>(id) else {
                self.fatal = self.fatal.take().map(|error| error.context(NEEDS_ID));
                return;
            };
            self.control.producer_id.start(now, &self.accumulator.settings);
            let request =
                InitProducerIdRequest { transaction_timeout_ms: i32::MAX, ..Default::default() };
            self.send(id, &request, version, Purpose::ProducerId, now);
        }
    }

    pub(super) fn on_producer_id(&mut self, response: InitProducerIdResponse, now: Instant) {
        let ask_another =
            self.control.producer_id.answered(now, &self.accumulator.settings, &mut self.rng);
        let InitProducerIdResponse { error_code, producer_id, producer_epoch, .. } = response;
        self.producer = ProducerEpoch::new(producer_id, producer_epoch)
            .filter(|_| error_code == ErrorCode::NONE);
        if self.producer.is_some() {
            self.control.producer_id_trouble = None;
            return self.list_all();
        }
        let error = Error::broker(error_code, None).context(NEEDS_ID);
        if Verdict::of(error_code).reaction == Reaction::Fatal {
            self.fatal.get_or_insert(error);
        } else {
            self.control.producer_id_trouble = Some(error);
            self.wants_other_control |= ask_another;
        }
    }
}
