//! A histogram that is small enough to copy with every snapshot.

use std::collections::BTreeMap;
use std::time::Duration;

/// How long requests took.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Latency {
    /// Counts by microseconds, rounded up to one of sixteen steps in each doubling.
    buckets: BTreeMap<u64, u64>,
    total: Duration,
    max: Duration,
}

impl Latency {
    pub(super) fn add(&mut self, latency: Duration) {
        let micros = latency.as_nanos().div_ceil(1000) as u64;
        *self
            .buckets
            .entry(micros.next_multiple_of((micros.next_power_of_two() / 32).max(1)))
            .or_default() += 1;
        self.total += latency;
        self.max = self.max.max(latency);
    }

    /// The number of requests.
    pub fn count(&self) -> u64 {
        self.buckets.values().sum()
    }

    /// The mean; zero before the first request.
    pub fn mean(&self) -> Duration {
        self.total.div_f64(self.count().max(1) as f64)
    }

    /// The longest.
    pub fn max(&self) -> Duration {
        self.max
    }

    /// The time within which a share of the requests ended, such as 0.99. At most 7% too high.
    pub fn quantile(&self, share: f64) -> Duration {
        let (wanted, mut seen) = (share * self.count() as f64, 0);
        let bucket = self.buckets.iter().find(|&(_, count)| {
            seen += count;
            seen as f64 >= wanted
        });
        bucket.map_or(self.max, |(&micros, _)| Duration::from_micros(micros).min(self.max))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quantiles_are_never_low_and_at_most_seven_percent_high() {
        let mut latency = Latency::default();
        assert_eq!((latency.quantile(0.5), latency.mean()), (Duration::ZERO, Duration::ZERO));
        (1..=1000).for_each(|millis| latency.add(Duration::from_millis(millis)));
        for (share, millis) in [(0.001, 1), (0.5, 500), (0.9, 900), (1.0, 1000)] {
            let exact = Duration::from_millis(millis);
            assert!((exact..=exact.mul_f64(1.07)).contains(&latency.quantile(share)), "{share}");
        }
        assert_eq!((latency.count(), latency.mean().as_millis()), (1000, 500));
    }
}
