//! Sends that cannot go on yet: what they wait for, and for how long.
//!
//! A record waits inside its own future; only a ticket is kept here. A send whose topic is unknown
//! is *parked* with that topic, and the others are in [`Lines`]. The sender times all of them.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::Ordering::{Acquire, Release};
use std::task::Waker;
use std::time::{Duration, Instant};

use super::lines::{Caller, Lines, Passage, Ticket};
use crate::config::Settings;
use crate::error::{Error, ErrorKind, Result, place};
use crate::sync::Mutex;
use crate::sync::atomic::AtomicBool;

/// How long a topic is still looked up after its last send has stopped waiting.
const INTEREST: Duration = Duration::from_secs(10);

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
    lines: Lines,
    wanted: BTreeMap<Box<str>, Wanted>,
    /// Waits that have ended in an error which their future has not seen yet.
    failed: BTreeMap<Ticket, Error>,
    closed: Option<Error>,
    /// Woken once the lock is released.
    to_wake: Vec<Waker>,
}

#[derive(Debug)]
struct Waiter {
    /// `None` for a wait that sends nothing, and so needs no turn.
    caller: Option<Caller>,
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

    pub(super) fn passage(&self, caller: Caller, topic: &str) -> Result<Passage> {
        let state = self.state.lock();
        state.closed.clone().map_or_else(|| Ok(state.lines.passage(caller, topic)), Err)
    }

    /// The ticket that the next wait gets.
    pub fn next_ticket(&self) -> Ticket {
        self.state.lock().next_ticket
    }

    pub(super) fn join(
        &self,
        caller: Option<Caller>,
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
            let (topic, since, caller) = (waiter.topic.clone(), waiter.since, waiter.caller);
            if is_known() {
                state.enter_line(ticket);
                let is_turn = caller.is_none() || state.lines.claim_turn(ticket, &topic);
                return Ok(if is_turn { Turn::Go } else { Turn::Wait });
            }
            state.leave_line(ticket);
            let wanted = state.want(&topic, since);
            let is_first = wanted.parked.insert(ticket) && wanted.parked.len() == 1;
            Ok(if is_first { Turn::Ask } else { Turn::Wait })
        })
    }

    /// A send found too little memory. Returns whether it is sure to be woken when more is free.
    pub(super) fn stall(&self, ticket: Ticket) -> bool {
        self.update(|state| {
            // A waker that is gone was used: memory came back during the attempt, or time ran out.
            if state.waiters.get(&ticket).is_none_or(|waiter| waiter.waker.is_none()) {
                return true;
            }
            let was_in_line = !state.lines.enter_for_memory(ticket);
            state.lines.is_stalled |= was_in_line && state.lines.first_for_memory() == Some(ticket);
            was_in_line
        })
    }

    pub(super) fn leave(&self, ticket: Ticket) {
        self.update(|state| {
            state.failed.remove(&ticket);
            state.remove(ticket);
        });
    }

    pub(super) fn on_memory_freed(&self) {
        if self.is_contended() {
            self.update(|state| {
                state.lines.is_stalled = false;
                state.wake(state.lines.first_for_memory());
            });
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
                        state.wake(Some(ticket));
                    }
                    beyond
                });
                if !wanted.parked.is_empty() {
                    wanted.set_missing(no_such_partition(partition_count), now);
                    state.wanted.insert(topic.into(), wanted);
                }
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
    /// `trouble` gives the last real cause, if there is one, of memory (`true`) or metadata not coming.
    pub fn expire(
        &self,
        now: Instant,
        settings: &Settings,
        trouble: impl Fn(bool) -> Option<Error>,
    ) -> Option<Instant> {
        self.update(|state| {
            let blocked = state
                .waiters
                .iter()
                .map(|(&ticket, waiter)| (waiter.since + settings.max_block, ticket));
            let (mut late, mut next) = (Vec::new(), None);
            // Each list is in order of deadline, so only its late ones and one more are looked at.
            let mut sort_out = |deadlines: &mut dyn Iterator<Item = (Instant, Ticket)>| {
                for (deadline, ticket) in deadlines {
                    if now < deadline {
                        next = Some(next.map_or(deadline, |next: Instant| next.min(deadline)));
                        break;
                    }
                    late.push(ticket);
                }
            };
            sort_out(&mut { blocked });
            for wanted in state.wanted.values() {
                if let Some((since, _)) =
                    wanted.missing.as_ref().filter(|(_, cause)| is_absence(cause))
                {
                    let deadline = |ticket| {
                        state.waiters[ticket].since.max(*since) + settings.unknown_topic_timeout
                    };
                    sort_out(&mut wanted.parked.iter().map(|ticket| (deadline(ticket), *ticket)));
                }
            }
            for ticket in late {
                if state.waiters.contains_key(&ticket) {
                    state.fail(ticket, state.timeout_error(ticket, now, settings, &trouble));
                }
            }
            next
        })
    }

    pub(super) fn close(&self, reason: &Error) {
        self.update(|state| {
            state.closed.get_or_insert_with(|| reason.clone());
            state.wanted.clear();
        });
        self.fail_all(reason);
    }

    /// Returns the last ticket whose send has yet to hear that its wait has failed.
    pub fn fail_all(&self, reason: &Error) -> Option<Ticket> {
        self.update(|state| {
            let tickets: Vec<_> = state.waiters.keys().copied().collect();
            tickets.iter().for_each(|&ticket| state.fail(ticket, reason.clone()));
            state.failed.keys().next_back().copied()
        })
    }
}

impl State {
    fn is_contended(&self) -> bool {
        !self.lines.is_empty() || self.closed.is_some()
    }

    fn want(&mut self, topic: &str, now: Instant) -> &mut Wanted {
        let new = Wanted { parked: BTreeSet::new(), last_wanted: now, missing: None };
        let wanted = self.wanted.entry(topic.into()).or_insert(new);
        wanted.last_wanted = wanted.last_wanted.max(now);
        wanted
    }

    fn enter_line(&mut self, ticket: Ticket) {
        let Waiter { caller, topic, .. } = &self.waiters[&ticket];
        caller.iter().for_each(|&caller| self.lines.enter(ticket, caller, topic));
    }

    fn leave_line(&mut self, ticket: Ticket) {
        if let Some(Waiter { caller: Some(caller), topic, .. }) = self.waiters.get(&ticket) {
            self.lines.leave(ticket, *caller, topic).into_iter().for_each(|next| self.wake(next));
        }
    }

    fn wake(&mut self, ticket: Option<Ticket>) {
        let waiter = ticket.and_then(|ticket| self.waiters.get_mut(&ticket));
        self.to_wake.extend(waiter.and_then(|waiter| waiter.waker.take()));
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

    fn timeout_error(
        &self,
        ticket: Ticket,
        now: Instant,
        settings: &Settings,
        trouble: impl Fn(bool) -> Option<Error>,
    ) -> Error {
        let waiter = &self.waiters[&ticket];
        let limit = format!("max.block.ms={}", settings.max_block.as_millis());
        let wanted =
            self.wanted.get(&waiter.topic).filter(|wanted| wanted.parked.contains(&ticket));
        let full = |cause| Error::new(ErrorKind::BufferFull, cause);
        match wanted.map(|wanted| &wanted.missing) {
            Some(Some((_, cause))) if now < waiter.since + settings.max_block => {
                let limit = settings.unknown_topic_timeout.as_millis();
                cause
                    .clone()
                    .context(format_args!("not found within unknown.topic.timeout.ms={limit}"))
            }
            Some(Some((_, cause))) => {
                cause.clone().context(format_args!("not found within {limit}"))
            }
            Some(None) => trouble(false)
                .unwrap_or_else(|| Error::connection("no broker has answered yet"))
                .context(format_args!("no metadata within {limit}")),
            None if self.lines.waits_for_memory(ticket) => trouble(true)
                .unwrap_or_else(|| full("records are sent faster than the cluster takes them"))
                .context(format_args!("buffer.memory stayed full for {limit}"))
                .with_kind(ErrorKind::BufferFull),
            None => full("this send or an earlier one was not polled")
                .context(format_args!("no turn within {limit}")),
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
