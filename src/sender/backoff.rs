//! Pauses that grow with each failure.

use std::time::Duration;

/// `first` after one failure, doubling up to `max`.
pub(super) fn doubling(first: Duration, max: Duration, failures: u32) -> Duration {
    first.saturating_mul(1 << failures.saturating_sub(1).min(30)).min(max.max(first))
}

/// The same, varied by 20% so that producers that failed together do not retry together.
pub(super) fn jittered(
    first: Duration,
    max: Duration,
    failures: u32,
    rng: &mut fastrand::Rng,
) -> Duration {
    doubling(first, max, failures).mul_f64(0.8 + 0.4 * rng.f64())
}
