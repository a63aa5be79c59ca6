//! Random choices that are the same on every machine.

use rand_xoshiro::SplitMix64;
use rand_xoshiro::rand_core::{Rng, SeedableRng};

/// SplitMix64, whose stream is published, and only integer arithmetic on top of it.
#[derive(Clone, Debug)]
pub(crate) struct Random(SplitMix64);

impl Random {
    /// One of many streams of a seed, so that an event does not depend on those before it.
    #[inline]
    pub fn new(seed: u64, stream: u64) -> Self {
        let mix = |number| SplitMix64::seed_from_u64(number).next_u64();
        Self(SplitMix64::seed_from_u64(mix(mix(seed) ^ stream)))
    }

    #[inline]
    pub fn bits(&mut self) -> u64 {
        self.0.next_u64()
    }

    /// From 0 up to `end`, which is left out. 0 if `end` is.
    #[inline]
    pub fn below(&mut self, end: u64) -> u64 {
        ((u128::from(self.bits()) * u128::from(end)) >> 64) as u64
    }

    /// `items` must not be empty.
    #[inline]
    pub fn pick<'a, T>(&mut self, items: &'a [T]) -> &'a T {
        &items[self.below(items.len() as u64) as usize]
    }

    /// Appends lower-case letters.
    #[cfg(any(feature = "avro", feature = "protobuf"))]
    pub fn letters(&mut self, count: u64, out: &mut Vec<u8>) {
        out.extend((0..count).map(|_| b'a' + self.below(26) as u8));
    }
}
