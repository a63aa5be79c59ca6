//! Sends that cannot go on yet, and the order in which they will.
//!
//! A record waits inside its own future; only a ticket is kept here. A send whose topic is unknown
//! is *parked* with that topic, where it holds up nobody else. Every other waiting send is in one
//! *line*, ordered by ticket, and only the front may take memory. The sender times all of them.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::atomic::Ordering::{Acquire, Release};
use std::task::Waker;
use std::time::{Duration, Instant};

use crate::config::Settings;
use crate::error::{Error, ErrorKind, Result, place};
use crate::sync::Mutex;
use crate::sync::atomic::AtomicBool;

/// How long a topic is still looked up after its last send has stopped waiting.
const INTEREST: Duration = Duration::from_secs(10);

/// Who is sending. One caller's sends are buffered in the order in which they began.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Caller {
    /// A thread that blocks, and so has no earlier send to overtake.
    Thread,
    /// Tasks of executors other than tokio cannot be told apart, and count as one.
    Task(Option<tokio::task::Id>),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Ticket(u64);

#[derive(Debug, Default)]
pub(crate) struct Waits {
    /// Whether anyone is in line, or the producer is closed. All that a send reads when not.
    contended: AtomicBool,
    state: Mutex<State>,
}

#[derive(Debug, Default)]
struct State {
    next_ticket: Ticket,
    waiters: BTreeMap<Ticket, Waiter>,
    line: BTreeSet<Ticket>,
    callers_in_line: HashMap<Caller, usize>,
    /// Whether the front has tried since memory was last freed, and found too little.
    stalled: bool,
    wanted: BTreeMap<Box<str>, Wanted>,
    /// Waits that have ended in an error which their future has not seen yet.
    failed: BTreeMap<Ticket, Error>,
    closed: Option<Error>,
    /// Woken once the lock is released.
    to_wake: Vec<Waker>,
}

#[derive(Debug)]
struct Waiter {
    caller: Caller,
    topic: Box<str>,
    partition: Option<i32>,
    since: Instant,
    waker: Option<Waker>,
}

/// A topic whose metadata sends are waiting for.
#[derive(Debug)]
struct Wanted {
    parked: BTreeSet<Ticket>,
    last_wanted: Instant,
    /// Since when the cluster has said that there is no such topic or partition, and its words.
    missing: Option<(Instant, Error)>,
}

/// What a waiting send may do now.
pub(super) enum Turn {
    Go,
    Wait,
    /// Wait, and tell the sender that the topic is wanted.
    Ask,
}

impl Waits {
    fn update<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let mut state = self.state.lock();
        let result = change(&mut state);
        self.contended.store(state.is_contended(), Release);
        let wakers = std::mem::take(&mut state.to_wake);
        drop(state);
        wakers.into_iter().for_each(Waker::wake);
        result
    }

    #[inline]
    pub(super) fn is_contended(&self) -> bool {
        self.contended.load(Acquire)
    }

    pub(super) fn count(&self) -> usize {
        self.state.lock().waiters.len()
    }

    /// Whether a send may use room that an open batch already has, though others are in line.
    ///
    /// It may while the line is moving, if it overtakes no send of its own caller. Otherwise
    /// looping senders would rejoin the line for ever, at the price of a wake-up a record.
    pub(super) fn may_pass(&self, caller: Caller) -> Result<bool> {
        let state = self.state.lock();
        let overtakes_own = caller != Caller::Thread && state.callers_in_line.contains_key(&caller);
        state.closed.clone().map_or(Ok(!state.stalled && !overtakes_own), Err)
    }

    pub(super) fn join(
        &self,
        caller: Caller,
        topic: &str,
        partition: Option<i32>,
        now: Instant,
    ) -> Ticket {
        self.update(|state| {
            let ticket = state.next_ticket;
            state.next_ticket.0 += 1;
            let waiter = Waiter { caller, topic: topic.into(), partition, since: now, waker: None };
            state.waiters.insert(ticket, waiter);
            ticket
        })
    }

    /// `is_known` runs under the lock that [`Self::publish`] takes, so no news can slip between.
    pub(super) fn poll_turn(
        &self,
        ticket: Ticket,
        waker: &Waker,
        is_known: impl Fn() -> bool,
    ) -> Result<Turn> {
        self.update(|state| {
            if let Some(error) = state.failed.remove(&ticket).or_else(|| state.closed.clone()) {
                return Err(error);
            }
            let waiter = state.waiters.get_mut(&ticket).expect("a ticket waits until it fails");
            waiter.waker = Some(waker.clone());
            if is_known() {
                state.enter_line(ticket);
                return Ok(if state.line.first() == Some(&ticket) { Turn::Go } else { Turn::Wait });
            }
            let (topic, since) = (waiter.topic.clone(), waiter.since);
            state.leave_line(ticket);
            let wanted = state.want(&topic, since);
            let is_first = wanted.parked.insert(ticket) && wanted.parked.len() == 1;
            Ok(if is_first { Turn::Ask } else { Turn::Wait })
        })
    }

    /// The front found too little memory.
    pub(super) fn stall(&self, ticket: Ticket) {
        self.update(|state| {
            // A waker that is gone was used: memory came back during the attempt.
            state.stalled = state.waiters.get(&ticket).is_some_and(|waiter| waiter.waker.is_some());
        });
    }

    pub(super) fn leave(&self, ticket: Ticket) {
        self.update(|state| {
            state.failed.remove(&ticket);
            state.remove(ticket);
        });
    }

    pub(super) fn on_memory_freed(&self) {
        if self.is_contended() {
            self.update(State::wake_front);
        }
    }

    /// For a send that cannot wait: has the topic looked up. `Ok(true)` if that is news, and an
    /// error if a send that did wait would have failed by now.
    pub(super) fn want(&self, topic: &str, now: Instant, settings: &Settings) -> Result<bool> {
        self.update(|state| {
            state.closed.clone().map_or(Ok(()), Err)?;
            let is_new = !state.wanted.contains_key(topic);
            match &state.want(topic, now).missing {
                Some((since, cause))
                    if !may_appear(cause) || now >= *since + settings.unknown_topic_timeout =>
                {
                    Err(cause.clone().context(place(topic, None)))
                }
                _ => Ok(is_new),
            }
        })
    }

    /// The topics to look up.
    pub fn wanted_topics(&self, now: Instant) -> Vec<Box<str>> {
        self.update(|state| {
            state.wanted.retain(|_, wanted| {
                !wanted.parked.is_empty() || now < wanted.last_wanted + INTEREST
            });
            state.wanted.keys().cloned().collect()
        })
    }

    /// Lines up the sends that were parked with `topic`, and only then has `show` make its
    /// partitions visible, so that no later send can overtake them.
    pub(super) fn publish(
        &self,
        topic: &str,
        partition_count: u32,
        now: Instant,
        show: impl FnOnce(),
    ) {
        self.update(|state| {
            if let Some(mut wanted) = state.wanted.remove(topic) {
                wanted.parked.retain(|&ticket| {
                    let beyond = state.waiters[&ticket].partition >= Some(partition_count as i32);
                    if !beyond {
                        state.enter_line(ticket);
                    }
                    beyond
                });
                if !wanted.parked.is_empty() {
                    wanted.set_missing(no_such_partition(partition_count), now);
                    state.wanted.insert(topic.into(), wanted);
                }
                state.wake_front();
            }
            self.contended.store(state.is_contended(), Release);
            show();
        });
    }

    /// The cluster has no such topic, or refuses it. A refusal ends the waits at once.
    pub fn report_missing(&self, topic: &str, cause: Error, now: Instant) {
        self.update(|state| {
            let Some(wanted) = state.wanted.get_mut(topic) else { return };
            wanted.set_missing(cause.clone(), now);
            if !may_appear(&cause) {
                std::mem::take(&mut wanted.parked)
                    .into_iter()
                    .for_each(|ticket| state.fail(ticket, cause.clone()));
            }
        });
    }

    /// Fails the waits whose time is up, and returns when the next one's is.
    ///
    /// `trouble` is the last real cause, if there is one, of metadata or memory not coming.
    pub fn expire(
        &self,
        now: Instant,
        settings: &Settings,
        trouble: impl Fn() -> Option<Error>,
    ) -> Option<Instant> {
        self.update(|state| {
            loop {
                let (deadline, ticket) = state.next_deadline(settings)?;
                if now < deadline {
                    return Some(deadline);
                }
                let error = state.timeout_error(ticket, now, settings, trouble());
                state.fail(ticket, error);
            }
        })
    }

    pub(super) fn close(&self, reason: &Error) {
        self.update(|state| {
            state.closed.get_or_insert_with(|| reason.clone());
            state.wanted.clear();
        });
        self.fail_all(reason);
    }

    /// Returns whether any send has yet to hear that its wait has failed.
    pub fn fail_all(&self, reason: &Error) -> bool {
        self.update(|state| {
            let tickets: Vec<_> = state.waiters.keys().copied().collect();
            tickets.iter().for_each(|&ticket| state.fail(ticket, reason.clone()));
            !state.failed.is_empty()
        })
    }
}

impl State {
    fn is_contended(&self) -> bool {
        !self.line.is_empty() || self.closed.is_some()
    }

    fn want(&mut self, topic: &str, now: Instant) -> &mut Wanted {
        let new = Wanted { parked: BTreeSet::new(), last_wanted: now, missing: None };
        let wanted = self.wanted.entry(topic.into()).or_insert(new);
        wanted.last_wanted = wanted.last_wanted.max(now);
        wanted
    }

    fn enter_line(&mut self, ticket: Ticket) {
        if self.line.insert(ticket) {
            *self.callers_in_line.entry(self.waiters[&ticket].caller).or_default() += 1;
        }
    }

    fn leave_line(&mut self, ticket: Ticket) {
        let was_front = self.line.first() == Some(&ticket);
        if self.line.remove(&ticket) {
            let caller = self.waiters[&ticket].caller;
            if let Some(others @ 1..) = self.callers_in_line.remove(&caller).map(|count| count - 1)
            {
                self.callers_in_line.insert(caller, others);
            }
        }
        if was_front {
            self.wake_front();
        }
    }

    fn wake_front(&mut self) {
        self.stalled = false;
        let front = self.line.first().and_then(|ticket| self.waiters.get_mut(ticket));
        self.to_wake.extend(front.and_then(|front| front.waker.take()));
    }

    fn remove(&mut self, ticket: Ticket) -> Option<Waiter> {
        self.leave_line(ticket);
        let waiter = self.waiters.remove(&ticket)?;
        if let Some(wanted) = self.wanted.get_mut(&waiter.topic) {
            wanted.parked.remove(&ticket);
        }
        Some(waiter)
    }

    fn fail(&mut self, ticket: Ticket, error: Error) {
        if let Some(waiter) = self.remove(ticket) {
            self.failed.insert(ticket, error.context(place(&waiter.topic, waiter.partition)));
            self.to_wake.extend(waiter.waker);
        }
    }

    fn next_deadline(&self, settings: &Settings) -> Option<(Instant, Ticket)> {
        let (&oldest, waiter) = self.waiters.first_key_value()?;
        let for_missing_topics = self.wanted.values().filter_map(|wanted| {
            let (since, _) = wanted.missing.as_ref().filter(|(_, cause)| is_absence(cause))?;
            let &ticket = wanted.parked.first()?;
            Some((self.waiters[&ticket].since.max(*since) + settings.unknown_topic_timeout, ticket))
        });
        for_missing_topics.chain([(waiter.since + settings.max_block, oldest)]).min()
    }

    fn timeout_error(
        &self,
        ticket: Ticket,
        now: Instant,
        settings: &Settings,
        trouble: Option<Error>,
    ) -> Error {
        let waiter = &self.waiters[&ticket];
        let limit = settings.max_block.as_millis();
        let Some(wanted) =
            self.wanted.get(&waiter.topic).filter(|wanted| wanted.parked.contains(&ticket))
        else {
            let slow = || {
                Error::new(
                    ErrorKind::BufferFull,
                    "records are sent faster than the cluster takes them",
                )
            };
            let what = format!("buffer.memory stayed full for max.block.ms={limit}");
            return trouble.unwrap_or_else(slow).context(what).with_kind(ErrorKind::BufferFull);
        };
        match &wanted.missing {
            Some((_, cause)) if now < waiter.since + settings.max_block => {
                let limit = settings.unknown_topic_timeout.as_millis();
                cause
                    .clone()
                    .context(format_args!("not found within unknown.topic.timeout.ms={limit}"))
            }
            Some((_, cause)) => {
                cause.clone().context(format_args!("not found within max.block.ms={limit}"))
            }
            None => trouble
                .unwrap_or_else(|| Error::connection("no broker has answered yet"))
                .context(format_args!("no metadata within max.block.ms={limit}")),
        }
    }
}

impl Wanted {
    fn set_missing(&mut self, cause: Error, now: Instant) {
        let since = self
            .missing
            .take()
            .filter(|(_, old)| old.kind() == cause.kind())
            .map(|(since, _)| since);
        self.missing = Some((since.unwrap_or(now), cause));
    }
}

/// Whether the cluster says that there is no such thing, rather than that it is not ready.
fn is_absence(cause: &Error) -> bool {
    matches!(cause.kind(), ErrorKind::UnknownTopic | ErrorKind::UnknownPartition)
}

/// Only a bad name and a lack of access are final: anything else may come from a broker that lags.
fn may_appear(cause: &Error) -> bool {
    use ErrorKind::*;
    !matches!(cause.kind(), InvalidRecord | Authorization | Authentication | Tls)
}

pub(crate) fn no_such_partition(partition_count: u32) -> Error {
    let message = format!("no such partition: the topic has {partition_count}, numbered from 0");
    Error::new(ErrorKind::UnknownPartition, message)
}
