//! The timestamp for a record that has none.
//!
//! Reading the system's clock costs more than all the rest of a send. Timestamps are whole
//! milliseconds, so a thread reuses its last reading for as long as the processor's cycle counter
//! proves that the millisecond has not ended. The result is what the clock would have said.

use std::cell::Cell;
use std::time::{SystemTime, UNIX_EPOCH};

/// Far below any real counter's rate. A faster counter only means reading the clock sooner.
const MAX_NANOS_PER_TICK: u64 = 2;
/// Covers the processor reading its counter out of order.
const MARGIN_NANOS: u64 = 2_000;

#[derive(Clone, Copy)]
struct Reading {
    millis: i64,
    at_tick: u64,
    valid_ticks: u64,
}

thread_local! {
    static LAST: Cell<Reading> = const { Cell::new(Reading { millis: 0, at_tick: 0, valid_ticks: 0 }) };
}

/// Milliseconds since 1970.
#[inline]
pub(crate) fn now_ms() -> i64 {
    let (tick, last) = (counter::read(), LAST.get());
    // A counter that went backwards wraps to a huge difference.
    if tick.wrapping_sub(last.at_tick) < last.valid_ticks { last.millis } else { read_clock(tick) }
}

fn read_clock(at_tick: u64) -> i64 {
    let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
    let nanos_left = u64::from(1_000_000 - now.subsec_nanos() % 1_000_000);
    let valid_nanos =
        if counter::is_steady() { nanos_left.saturating_sub(MARGIN_NANOS) } else { 0 };
    let millis = now.as_millis() as i64;
    LAST.set(Reading { millis, at_tick, valid_ticks: valid_nanos / MAX_NANOS_PER_TICK });
    millis
}

#[cfg(target_arch = "x86_64")]
mod counter {
    use std::arch::x86_64::{__cpuid, _rdtsc};
    use std::sync::LazyLock;

    #[inline]
    #[allow(unsafe_code, reason = "8 ns a record in place of 29")]
    pub fn read() -> u64 {
        // SAFETY: every x86-64 processor has the instruction, and it touches no memory.
        unsafe { _rdtsc() }
    }

    /// Whether the counter keeps its rate in every power state: the "invariant TSC" flag.
    pub fn is_steady() -> bool {
        const LEAF: u32 = 0x8000_0007;
        static STEADY: LazyLock<bool> =
            LazyLock::new(|| __cpuid(0x8000_0000).eax >= LEAF && __cpuid(LEAF).edx & (1 << 8) != 0);
        *STEADY
    }
}

#[cfg(not(target_arch = "x86_64"))]
mod counter {
    #[inline]
    pub fn read() -> u64 {
        0
    }

    pub fn is_steady() -> bool {
        false
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_timestamp_lies_between_two_readings_of_the_real_clock() {
        let real = || SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_millis() as i64;
        for _ in 0..300_000 {
            let (before, ours, after) = (real(), now_ms(), real());
            assert!((before..=after).contains(&ours), "{before} <= {ours} <= {after}");
        }
    }
}
