//! The order among waiting sends whose topics are known.
//!
//! Each is in its topic's line, so that none overtakes another. Those that have met a full buffer
//! are also in the line for memory, where only the first may take any.

use std::collections::{BTreeSet, HashMap};
use std::thread::ThreadId;

/// Who is sending. One caller's sends to a topic are buffered in the order in which they began.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Caller {
    /// A thread that blocks, and so has no earlier send to overtake.
    Blocking,
    Task(tokio::task::Id),
    /// The future in a tokio `block_on`, which stays on its thread.
    Root(ThreadId),
    /// Tasks of other executors cannot be told apart, and count as one.
    Other,
}

impl Caller {
    pub fn of_this_future() -> Self {
        match tokio::task::try_id() {
            Some(id) => Self::Task(id),
            None if tokio::runtime::Handle::try_current().is_ok() => {
                Self::Root(std::thread::current().id())
            }
            None => Self::Other,
        }
    }
}

/// Numbers waits in the order in which they began.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Ticket(pub(super) u64);

/// What a new send may do while others wait.
pub(super) enum Passage {
    Free,
    /// It may use room that an open batch already has. Otherwise looping senders would rejoin the
    /// line for ever, at the price of a wake-up a record.
    WithoutMemory,
    BehindOwn,
    BufferFull,
}

#[derive(Debug, Default)]
pub(super) struct Lines {
    topics: HashMap<Box<str>, TopicLine>,
    memory: BTreeSet<Ticket>,
    /// Whether the first in line for memory has tried since any was freed, and found too little.
    pub is_stalled: bool,
}

#[derive(Debug, Default)]
struct TopicLine {
    tickets: BTreeSet<Ticket>,
    callers: HashMap<Caller, usize>,
}

impl Lines {
    pub fn is_empty(&self) -> bool {
        self.topics.is_empty()
    }

    pub fn passage(&self, caller: Caller, topic: &str) -> Passage {
        let is_behind_own =
            || self.topics.get(topic).is_some_and(|line| line.callers.contains_key(&caller));
        match () {
            () if self.is_stalled => Passage::BufferFull,
            () if caller != Caller::Blocking && is_behind_own() => Passage::BehindOwn,
            () if self.memory.is_empty() => Passage::Free,
            () => Passage::WithoutMemory,
        }
    }

    pub fn enter(&mut self, ticket: Ticket, caller: Caller, topic: &str) {
        let line = self.topics.entry(topic.into()).or_default();
        if line.tickets.insert(ticket) {
            *line.callers.entry(caller).or_default() += 1;
        }
    }

    /// Returns whether it was not there yet.
    pub fn enter_for_memory(&mut self, ticket: Ticket) -> bool {
        self.memory.insert(ticket)
    }

    pub fn waits_for_memory(&self, ticket: Ticket) -> bool {
        self.memory.contains(&ticket)
    }

    pub fn first_for_memory(&self) -> Option<Ticket> {
        self.memory.first().copied()
    }

    pub fn first_for(&self, topic: &str) -> Option<Ticket> {
        self.topics.get(topic)?.tickets.first().copied()
    }

    /// Whether it is this send's turn. One that finds others waiting for memory joins them.
    pub fn claim_turn(&mut self, ticket: Ticket, topic: &str) -> bool {
        if self.first_for_memory().is_some_and(|first| first < ticket) {
            self.memory.insert(ticket);
            return false;
        }
        self.first_for(topic) == Some(ticket)
    }

    /// Returns those whose turn it may be now.
    pub fn leave(&mut self, ticket: Ticket, caller: Caller, topic: &str) -> [Option<Ticket>; 2] {
        let was_first =
            [self.first_for(topic), self.first_for_memory()].map(|first| first == Some(ticket));
        self.memory.remove(&ticket);
        self.is_stalled &= !was_first[1];
        if let Some(line) = self.topics.get_mut(topic)
            && line.tickets.remove(&ticket)
        {
            if let Some(others @ 1..) = line.callers.remove(&caller).map(|count| count - 1) {
                line.callers.insert(caller, others);
            }
            if line.tickets.is_empty() {
                self.topics.remove(topic);
            }
        }
        [
            self.first_for(topic).filter(|_| was_first[0]),
            self.first_for_memory().filter(|_| was_first[1]),
        ]
    }
}
