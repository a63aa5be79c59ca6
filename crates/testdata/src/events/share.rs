//! Options that pick out a part of the events.

use std::str::FromStr;
use std::time::Duration;

use jiff::{Span, SpanRelativeTo};

use crate::error::Quoted;
use crate::{Error, Result};

const WHOLE: u32 = 1_000_000_000;

/// A part of all events: `2%`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Share(u32);

impl Share {
    /// No event.
    pub const NONE: Self = Self(0);

    /// Whether it covers the event that drew these random bits.
    #[inline]
    pub(super) fn covers(self, bits: u64) -> bool {
        ((bits >> 32) * u64::from(WHOLE)) >> 32 < self.0.into()
    }
}

impl FromStr for Share {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.strip_suffix('%').and_then(|number| number.parse::<f64>().ok()) {
            Some(percent @ 0.0..=100.0) => Ok(Self((percent * f64::from(WHOLE / 100)) as u32)),
            _ => bail!("{} is not a share from 0% to 100%", Quoted(text)),
        }
    }
}

/// `2%:3h`: so many events are late, each by up to so long.
#[derive(Clone, Copy, Debug)]
pub struct Late {
    /// How many events are late.
    pub share: Share,
    /// The longest delay.
    pub most: Duration,
}

impl Late {
    pub(super) fn most_micros(self) -> u64 {
        self.most.as_micros().min(i64::MAX as u128) as u64
    }
}

impl FromStr for Late {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (share, delay) = text.split_once(':').ok_or_else(|| error!("it is not like 2%:3h"))?;
        let most = delay
            .parse::<Span>()
            .and_then(|it| it.to_duration(SpanRelativeTo::days_are_24_hours()));
        let most = most.ok().filter(|most| most.is_positive()).map(|most| most.unsigned_abs());
        let most =
            most.ok_or_else(|| error!("{} is not a delay like 90s, 3h or 2d", Quoted(delay)))?;
        Ok(Self { share: share.parse()?, most })
    }
}

/// `80%:10`: so many events go to so many hot keys, and the rest to the others.
#[derive(Clone, Copy, Debug)]
pub struct Skew {
    /// How many events have a hot key.
    pub share: Share,
    /// How many keys are hot.
    pub keys: u64,
}

impl FromStr for Skew {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.split_once(':').map(|(share, keys)| (share, keys.parse())) {
            Some((share, Ok(keys @ 1..))) => Ok(Self { share: share.parse()?, keys }),
            _ => bail!("it is not like 80%:10, which gives 80% of the events to 10 keys"),
        }
    }
}

/// `2/3`: the second of three parts, which has the ids 2, 5, 8 and so on.
#[derive(Clone, Copy, Debug)]
pub struct Shard {
    number: u64,
    count: u64,
}

impl Shard {
    /// All events.
    pub const WHOLE: Self = Self { number: 1, count: 1 };

    pub(super) fn first_id(self) -> u64 {
        self.number
    }

    pub(super) fn count(self) -> u64 {
        self.count
    }
}

impl FromStr for Shard {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.split_once('/').map(|(number, count)| (number.parse(), count.parse())) {
            Some((Ok(number @ 1..), Ok(count))) if number <= count => Ok(Self { number, count }),
            _ => bail!("it is not like 2/3; three shards are 1/3, 2/3 and 3/3"),
        }
    }
}
