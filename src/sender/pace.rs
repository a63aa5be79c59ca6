//! How many requests of half-empty batches are worth having in flight on one connection.
//!
//! A broker takes them one at a time. Those beyond what the network holds only queue there, and
//! each delays all that follow. Held back, their records join one later request instead.

use std::time::Duration;

#[derive(Debug, Default)]
pub(super) struct Pace {
    /// The shortest round trip, which has no queue in it.
    shortest: Option<Duration>,
    /// The usual time that a request is the oldest unanswered one.
    step: Duration,
}

impl Pace {
    pub fn note(&mut self, round_trip: Duration, step: Duration) {
        self.step = if self.shortest.is_some() { (self.step * 7 + step) / 8 } else { step };
        self.shortest = Some(self.shortest.map_or(round_trip, |it| it.min(round_trip)));
    }

    /// As many as are answered in a round trip, and one more so that the number can grow.
    pub fn window(&self) -> usize {
        let shortest = self.shortest.unwrap_or_default();
        let answered = shortest.as_nanos().div_ceil(self.step.as_nanos().max(1));
        1 + answered.clamp(1, u32::MAX.into()) as usize
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The window that a sender settles on, if it always has a request ready and may send five.
    fn window(network_micros: u64, broker_micros: u64) -> usize {
        let [network, broker] = [network_micros, broker_micros].map(Duration::from_micros);
        let (mut pace, mut sent) = (Pace::default(), std::collections::VecDeque::new());
        let mut now = Duration::ZERO;
        for _ in 0..200 {
            sent.resize(sent.len().max(pace.window().min(5)), now);
            let sent_at = sent.pop_front().unwrap();
            let answered_at = (sent_at + network).max(now) + broker;
            pace.note(answered_at - sent_at, answered_at - now);
            now = answered_at;
        }
        pace.window().min(5)
    }

    #[test]
    fn few_requests_queue_at_a_broker_that_is_near() {
        assert!(window(300, 2000) <= 3);
        assert_eq!(window(0, 2000), 2);
    }

    #[test]
    fn a_distant_broker_gets_the_whole_pipeline() {
        assert_eq!(window(20_000, 200), 5);
    }
}
