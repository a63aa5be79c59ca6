//! The application: senders that send, wait, cancel and flush, and that check what they are told.

use std::pin::Pin;
use std::sync::Arc;
use std::task::Poll;
use std::time::{Duration, Instant};

use franker_checker::{Fate, Id};

use super::scenario::{TOPICS, Weather, pick};
use super::transactions::Story;
use super::{Flag, Step, World};
use crate::accumulator::{Manner, RecordAccumulator};
use crate::{
    Acks, Delivery, Error, ErrorKind, Outcome, ProducerRecord, RecordMetadata, Result,
    TransactionalProducer,
};

type Pending<T> = Pin<Box<dyn Future<Output = Result<T>>>>;

#[derive(Default)]
pub struct Client {
    next_number: u32,
    pub left_to_send: u32,
    doing: Option<Doing>,
    woken: Arc<Flag>,
}

enum Doing {
    Send {
        draft: Draft,
        since: Instant,
        future: Pending<Delivery>,
    },
    /// Waits for the records that were accepted before `since`.
    Flush {
        since: Instant,
        future: Pending<()>,
    },
    Transact(Pin<Box<dyn Future<Output = (TransactionalProducer, Story)>>>),
}

#[derive(Clone)]
pub struct Draft {
    pub id: Id,
    pub topic: &'static str,
    pub partition: Option<i32>,
    pub key: Option<[u8; 1]>,
    pub timestamp: i64,
    pub len: usize,
    /// Whether nothing in this run gives it a reason to fail.
    pub must_succeed: bool,
}

pub struct Accepted {
    draft: Draft,
    at: Instant,
    delivery: Delivery,
}

impl Client {
    pub fn is_busy(&self) -> bool {
        self.left_to_send > 0 || self.doing.is_some()
    }
}

async fn send(
    accumulator: Arc<RecordAccumulator>,
    draft: Draft,
    manner: Manner,
) -> Result<Delivery> {
    let value = draft.id.to_value(draft.len);
    let record =
        ProducerRecord::new(draft.topic).partition(draft.partition).timestamp(draft.timestamp);
    let record = record.key(draft.key.as_ref().map(|key| &key[..])).value(Some(&value[..]));
    accumulator.send(record, manner).await
}

impl World {
    pub(super) fn start_sending(&mut self, records: u32) {
        for index in 0..self.clients.len() {
            self.clients[index].left_to_send = records;
            self.schedule(Duration::ZERO, Step::Act(index));
        }
    }

    pub(super) fn draft(&mut self, index: usize) -> Draft {
        let client = &mut self.clients[index];
        let id = Id { sender: index as u32, number: client.next_number };
        client.next_number += 1;
        client.left_to_send -= 1;

        let (rng, scenario) = (&mut self.rng, &self.scenario);
        let topic = pick(rng, &TOPICS);
        // With acks=0 a refusal closes the connection, and takes other records with it.
        let may_poison = self.is_faulty && scenario.config.acks != Acks::None;
        let is_keyless = if topic == TOPICS[0] {
            rng.bool()
        } else {
            may_poison && rng.f64() < scenario.poison_rate
        };
        Draft {
            id,
            topic,
            partition: (rng.u8(..4) == 0).then_some(0),
            key: (!is_keyless).then(|| [rng.u8(..)]),
            timestamp: rng.i64(0..1_000_000),
            len: rng.usize(..scenario.max_value_len),
            must_succeed: self.is_healed
                || (scenario.weather <= Weather::Rough && topic == TOPICS[0]),
        }
    }

    pub(super) fn act(&mut self, index: usize) {
        if self.is_stopped {
            self.clients[index].left_to_send = 0;
        }
        if self.clients[index].left_to_send == 0 || self.clients[index].doing.is_some() {
            return;
        }
        let (accumulator, since) = (self.accumulator.clone(), self.now);
        let doing = if let Some(producer) = self.transactional_producer.take() {
            Doing::Transact(Box::pin(self.plan_transaction().run(producer)))
        } else if self.rng.u8(..40) == 0 {
            Doing::Flush { since, future: Box::pin(async move { accumulator.flush().await }) }
        } else {
            let draft = self.draft(index);
            let manners = [Manner::Await, Manner::Await, Manner::Block, Manner::NeverWait];
            let manner = pick(&mut self.rng, &manners[..if self.is_faulty { 4 } else { 3 }]);
            if self.is_faulty && self.rng.u8(..10) == 0 {
                let patience = Duration::from_millis(self.rng.u64(..20));
                self.schedule(patience, Step::Cancel(draft.id));
            }
            Doing::Send {
                draft: draft.clone(),
                since,
                future: Box::pin(send(accumulator, draft, manner)),
            }
        };
        self.clients[index].doing = Some(doing);
        self.clients[index].woken.raise();
    }

    pub(super) fn cancel(&mut self, id: Id) {
        let is_that_send =
            |doing: &mut Doing| matches!(doing, Doing::Send { draft, .. } if draft.id == id);
        if self.clients[id.sender as usize].doing.take_if(is_that_send).is_some() {
            self.seen.insert("a cancelled send".to_owned());
            self.report(id, Fate::NotWritten);
            self.pause(id.sender as usize);
        }
    }

    fn pause(&mut self, index: usize) {
        let pause = match self.rng.u8(..100) {
            0 => Duration::from_secs(2),
            1..30 => self.scenario.max_pause.mul_f64(self.rng.f64()),
            _ => Duration::ZERO,
        };
        self.schedule(pause, Step::Act(index));
    }

    /// Polls only those that were woken, so that a lost wake-up shows. Returns whether any was.
    pub(super) fn poll_clients(&mut self) -> bool {
        let woken: Vec<_> =
            (0..self.clients.len()).filter(|&index| self.clients[index].woken.lower()).collect();
        for &index in &woken {
            let flag = self.clients[index].woken.clone();
            match self.clients[index].doing.take() {
                Some(Doing::Send { draft, since, mut future }) => {
                    match flag.poll(|cx| future.as_mut().poll(cx)) {
                        Poll::Pending => {
                            self.clients[index].doing = Some(Doing::Send { draft, since, future })
                        }
                        Poll::Ready(result) => self.on_sent(draft, since, result),
                    }
                }
                Some(Doing::Flush { since, mut future }) => {
                    match flag.poll(|cx| future.as_mut().poll(cx)) {
                        Poll::Pending => {
                            self.clients[index].doing = Some(Doing::Flush { since, future })
                        }
                        Poll::Ready(result) => self.on_flushed(since, result),
                    }
                }
                Some(Doing::Transact(mut future)) => match flag.poll(|cx| future.as_mut().poll(cx))
                {
                    Poll::Pending => self.clients[index].doing = Some(Doing::Transact(future)),
                    Poll::Ready((producer, story)) => self.on_transacted(producer, story),
                },
                None => continue,
            }
            if self.clients[index].doing.is_none() {
                self.pause(index);
            }
        }
        !woken.is_empty()
    }

    fn on_sent(&mut self, draft: Draft, since: Instant, result: Result<Delivery>) {
        assert!(
            self.now <= since + self.accumulator.settings.max_block,
            "{} waited too long",
            draft.id
        );
        match result {
            Ok(delivery) => self.accepted.push(Accepted { draft, at: self.now, delivery }),
            Err(error) => {
                assert!(!self.is_healed, "{} was refused by a healthy cluster: {error}", draft.id);
                self.seen.insert(format!("refused: {:?}", error.kind()));
                self.report(draft.id, Fate::NotWritten);
            }
        }
    }

    fn on_flushed(&mut self, since: Instant, result: Result<()>) {
        self.collect_outcomes();
        assert!(
            self.accepted.iter().all(|record| record.at >= since),
            "a flush left an earlier record behind"
        );
        let reported = result.err().map_or(0, |error| error.failures().unwrap().records());
        assert!(reported >= self.failed.len() as u64, "a flush hid a failure");
    }

    pub(super) fn collect_outcomes(&mut self) {
        let timeout = self.accumulator.settings.delivery_timeout;
        for record in std::mem::take(&mut self.accepted) {
            assert!(self.now <= record.at + timeout, "{} outlived its deadline", record.draft.id);
            match record.delivery.try_result() {
                Some(Ok(ack)) => self.on_written(&record.draft, ack),
                Some(Err(error)) => {
                    let is_early = self.now + self.accumulator.settings.linger.max(timeout / 10)
                        < record.at + timeout;
                    assert!(
                        !is_early || error.kind() != ErrorKind::DeliveryTimeout,
                        "{} expired early",
                        record.draft.id
                    );
                    self.on_failed(&record.draft, &error);
                }
                None => self.accepted.push(record),
            }
        }
    }

    fn on_written(&mut self, draft: &Draft, ack: RecordMetadata) {
        assert!(ack.timestamp == draft.timestamp || self.scenario.weather == Weather::Babbling);
        assert!(draft.partition.is_none_or(|partition| partition == ack.partition));
        self.report(draft.id, Fate::Written { partition: ack.partition, offset: ack.offset });
    }

    fn on_failed(&mut self, draft: &Draft, error: &Error) {
        assert!(!draft.must_succeed, "{} failed for no good reason: {error}", draft.id);
        assert_ne!(error.kind(), ErrorKind::Internal);
        self.seen.insert(format!("{:?}: {:?}", error.outcome(), error.kind()));
        self.failed.push(draft.id);
        self.report(
            draft.id,
            if error.outcome() == Outcome::Unknown { Fate::Unknown } else { Fate::NotWritten },
        );
    }

    fn report(&mut self, id: Id, fate: Fate) {
        self.trace(&format!("{id} {fate:?}"));
        self.checker.report(id, fate).unwrap();
    }
}
