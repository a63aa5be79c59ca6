//! Sends numbered records in transactions, and hands them and their endings to the checker.

use std::collections::HashMap;
use std::mem;
use std::sync::{Mutex, MutexGuard};

use franker::blocking::{Transaction, TransactionHandle};
use franker::{Delivery, Outcome, ProducerRecord, SerializedRecord};
use franker_checker::{Checker, Ending, Fate, Held, Id, Summary};

use crate::Topic;
use crate::workload::fate;

/// What was sent to one topic, one transaction after another. Threads can share it.
pub struct Journal {
    /// Where the records go.
    pub topic: Topic,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    next_numbers: HashMap<u32, u32>,
    /// A record that `send` refused has no delivery.
    open: Vec<(Id, Option<Delivery>)>,
    checker: Checker,
}

impl Journal {
    /// For a topic that is empty.
    pub fn new(topic: Topic) -> Self {
        Self { topic, state: Mutex::default() }
    }

    /// Sends a value of `len` bytes in a record that `shape` completes. Each thread is a `sender`.
    pub fn send(
        &self,
        transaction: &TransactionHandle,
        sender: u32,
        len: usize,
        shape: impl for<'a> FnOnce(SerializedRecord<'a>) -> SerializedRecord<'a>,
    ) -> franker::Result<()> {
        let id = self.state().next_id(sender);
        let value = id.to_value(len);
        let record = ProducerRecord::new(&self.topic.name).key(None).value(Some(&value[..]));
        let sent = transaction.send(shape(record));
        let result = sent.as_ref().map(drop).map_err(Clone::clone);
        self.state().open.push((id, sent.ok()));
        result
    }

    /// Commits, and notes what the producer says of it.
    pub fn commit(&self, transaction: Transaction<'_>) -> franker::Result<()> {
        let result = transaction.commit();
        self.end(match result.as_ref().map_err(franker::Error::outcome) {
            Ok(()) => Ending::Committed,
            Err(Outcome::NotWritten) => Ending::Aborted,
            Err(Outcome::Unknown) => Ending::Unknown,
        });
        result
    }

    /// Aborts, and notes it.
    pub fn abort(&self, transaction: Transaction<'_>) -> franker::Result<()> {
        let result = transaction.abort();
        self.end(Ending::Aborted);
        result
    }

    /// Notes the ending of all that was sent since the last one, once each record has its outcome.
    pub fn end(&self, ending: Ending) {
        let open = mem::take(&mut self.state().open);
        let await_fate = |delivery| fate(pollster::block_on(delivery));
        let records =
            open.into_iter().map(|(id, it)| (id, it.map_or(Fate::NotWritten, await_fate)));
        let records = Vec::from_iter(records);
        let verdict = self.state().checker.report_transaction(&records, ending);
        verdict.unwrap_or_else(|violation| panic!("{violation}"));
    }

    /// Runs the checker on the topic.
    pub fn check(&self, held: Held) -> Summary {
        let state = mem::take(&mut *self.state());
        assert!(state.open.is_empty(), "the last transaction has no ending");
        check_committed(state.checker, &self.topic, held)
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }
}

impl State {
    fn next_id(&mut self, sender: u32) -> Id {
        let next = self.next_numbers.entry(sender).or_default();
        Id { sender, number: mem::replace(next, *next + 1) }
    }
}

/// Shows the checker what Java's `read_committed` consumer reads, and panics at a broken promise.
pub fn check_committed(mut checker: Checker, topic: &Topic, held: Held) -> Summary {
    let verdict = topic.stream_committed().try_for_each(|record| {
        let value = record.content.value.map(|value| value.0).unwrap_or_default();
        checker.read(&topic.name, record.partition, record.offset, &value)
    });
    verdict.and_then(|()| checker.finish(held)).unwrap_or_else(|violation| panic!("{violation}"))
}
