//! Which events there are: their ids, times and keys. What they hold is up to a [`Generator`].

mod generator;
mod share;
mod shop;

use std::num::NonZeroU64;
use std::time::Duration;

pub use generator::{Fields, Generated, Generator, ID_HEADER, IdPlace};
pub use share::{Late, Shard, Share, Skew};

use crate::Result;
use crate::random::Random;
use crate::time::Time;

const MICROS_PER_SECOND: u128 = 1_000_000;

/// Where events get their time.
#[derive(Clone, Copy, Debug, Default)]
pub enum Clock {
    /// The present.
    #[default]
    Live,
    /// Evenly from the first time up to the second, which no event reaches.
    Between(Time, Time),
    /// From this time on, so many a second.
    From(Time, NonZeroU64),
}

/// A run of events. Unless its clock is live, it gives the same events on every machine.
#[derive(Clone, Debug)]
pub struct Plan {
    /// The ids are 1 to this. Duplicates come on top.
    pub count: u64,
    /// Decides every random choice.
    pub seed: u64,
    /// Where events get their time.
    pub clock: Clock,
    /// Events whose time lies behind the clock.
    pub late: Option<Late>,
    /// Events that come twice in a row.
    pub duplicates: Share,
    /// How many different keys there are.
    pub keys: u64,
    /// Events that go to a few hot keys.
    pub skew: Option<Skew>,
    /// The part of the run to make.
    pub shard: Shard,
}

/// One event, before it has a value.
#[derive(Clone, Debug)]
pub struct Event {
    /// From 1. Only a duplicate repeats one.
    pub id: u64,
    /// When it happened.
    pub time: Time,
    /// The number of its key, from 0.
    pub key: u64,
    /// For its value.
    pub(crate) random: Random,
}

impl Plan {
    /// 1,000 live events with 100,000 keys, none late and none twice.
    pub const DEFAULT: Self = Self {
        count: 1000,
        seed: 0,
        clock: Clock::Live,
        late: None,
        duplicates: Share::NONE,
        keys: 100_000,
        skew: None,
        shard: Shard::WHOLE,
    };

    /// The events of this shard, in order.
    pub fn events(&self) -> Result<Events> {
        ensure!(self.keys > 0, "there must be a key");
        let hot = self.skew.map_or(0, |skew| skew.keys);
        ensure!(hot < self.keys, "{hot} hot keys leave none of the {} keys cold", self.keys);
        let (micros, events) = match self.clock {
            Clock::Live => (0, 1),
            Clock::From(_, rate) => (MICROS_PER_SECOND, rate.get()),
            Clock::Between(from, to) => {
                ensure!(from < to, "the end, {to}, is not after the start, {from}");
                let micros = i64::try_from(to.nanos_since(from) / 1000);
                (micros.map_err(|_| error!("{to} is too far from {from}"))? as u128, self.count)
            }
        };
        let next = Some(self.shard.first_id());
        Ok(Events { plan: self.clone(), step: (micros, events.into()), next, duplicate: None })
    }

    /// How many different events this shard has.
    pub fn shard_len(&self) -> u64 {
        self.count.saturating_sub(self.shard.first_id() - 1).div_ceil(self.shard.count())
    }
}

/// The events of a [`Plan`].
#[derive(Clone, Debug)]
pub struct Events {
    plan: Plan,
    /// So many microseconds pass in so many events.
    step: (u128, u128),
    next: Option<u64>,
    duplicate: Option<Event>,
}

impl Events {
    /// The id of the event that comes next, if one does.
    #[inline]
    pub fn next_id(&self) -> Option<u64> {
        let fresh = self.next.filter(|&id| id <= self.plan.count);
        self.duplicate.as_ref().map(|event| event.id).or(fresh)
    }

    /// How long after the start the next event is due, if all shards together make `rate` a second.
    pub fn next_due(&self, rate: NonZeroU64) -> Option<Duration> {
        let earlier = self.next_id()? - 1;
        let nanos = u128::from(earlier % rate) * 1_000_000_000 / u128::from(rate.get());
        Some(Duration::new(earlier / rate, nanos as u32))
    }

    #[inline]
    fn time(&self, id: u64) -> Time {
        match self.plan.clock {
            Clock::Live => Time::now(),
            Clock::Between(from, _) | Clock::From(from, _) => {
                let micros = u128::from(id - 1) * self.step.0 / self.step.1;
                from.plus_micros(micros.try_into().unwrap_or(i64::MAX))
            }
        }
    }
}

impl Iterator for Events {
    type Item = Event;

    #[inline]
    fn next(&mut self) -> Option<Event> {
        if self.duplicate.is_some() {
            return self.duplicate.take();
        }
        let (id, plan) = (self.next_id()?, &self.plan);
        self.next = id.checked_add(plan.shard.count());
        // Each choice has its own draws, so that one option does not change what another decides.
        let mut random = Random::new(plan.seed, id);
        let [is_late, is_hot, is_repeated] = [(); 3].map(|()| random.bits());
        let most_late = plan.late.filter(|late| late.share.covers(is_late)).map(Late::most_micros);
        let delay = random.below(most_late.unwrap_or(0)) + u64::from(most_late.is_some());
        let key = match plan.skew {
            Some(skew) if skew.share.covers(is_hot) => random.below(skew.keys),
            Some(skew) => skew.keys + random.below(plan.keys - skew.keys),
            None => random.below(plan.keys),
        };
        let event = Event { id, time: self.time(id).plus_micros(-(delay as i64)), key, random };
        self.duplicate = plan.duplicates.covers(is_repeated).then(|| event.clone());
        Some(event)
    }
}
