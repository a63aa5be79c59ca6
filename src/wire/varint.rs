//! Variable-length integers: seven bits a byte, least significant first.

/// The most bytes that a 64-bit value takes.
pub const MAX_LEN: usize = 10;

/// Maps signed to unsigned so that values near zero stay short.
#[inline(always)]
pub const fn zigzag(value: i64) -> u64 {
    ((value << 1) ^ (value >> 63)) as u64
}

#[inline(always)]
pub const fn unzigzag(value: u64) -> i64 {
    (value >> 1) as i64 ^ -((value & 1) as i64)
}

/// The number of bytes that [`write()`] uses for `value`.
#[inline(always)]
pub const fn len(value: u64) -> usize {
    // Equals bits / 7 rounded up, for up to 64 bits, without a division.
    (((value | 1).ilog2() * 9 + 73) / 64) as usize
}

/// Writes `value` at the start of `out`, and returns what is left of `out`.
#[inline(always)]
pub fn write(out: &mut [u8], mut value: u64) -> &mut [u8] {
    let mut at = 0;
    while value >= 0x80 {
        out[at] = value as u8 | 0x80;
        value >>= 7;
        at += 1;
    }
    out[at] = value as u8;
    &mut out[at + 1..]
}

/// Takes one value off the front of `input`. `None` if it is cut short or too long.
#[inline(always)]
pub fn read(input: &mut &[u8]) -> Option<u64> {
    let mut value = 0;
    for (at, &byte) in input.iter().take(MAX_LEN).enumerate() {
        value |= u64::from(byte & 0x7f) << (7 * at);
        if byte < 0x80 {
            *input = &input[at + 1..];
            return Some(value);
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_at_every_length_boundary_round_trip_at_their_stated_length() {
        let powers = (0..64).map(|bit| 1u64 << bit);
        for value in powers.flat_map(|power| [power - 1, power, !power]) {
            let mut buffer = [0; MAX_LEN];
            let written = MAX_LEN - write(&mut buffer, value).len();
            assert_eq!(written, len(value), "{value}");
            assert_eq!(read(&mut &buffer[..written]), Some(value));
            assert_eq!(read(&mut &buffer[..written - 1]), None);
            assert_eq!(zigzag(unzigzag(value)), value);
        }
    }

    #[test]
    fn zigzag_alternates_signs() {
        assert_eq!([0, -1, 1, -2].map(zigzag), [0, 1, 2, 3]);
    }
}
