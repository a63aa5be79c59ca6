//! The CRC-32C of a batch's body, taken before the header that it must follow is known.
//!
//! `crc32c::crc32c_combine` does this, but takes about as long as reading 200 KB again.

/// Polynomials are bit-reversed, as in the checksum: the top bit is the constant term.
const CASTAGNOLI: u32 = 0x82f6_3b78;
const ONE: u32 = 1 << 31;

/// What appending 2^n bytes multiplies a checksum by.
const SHIFTS: [u32; usize::BITS as usize] = {
    let mut shifts = [ONE >> 8; _];
    let mut n = 1;
    while n < shifts.len() {
        shifts[n] = multiply(shifts[n - 1], shifts[n - 1]);
        n += 1;
    }
    shifts
};

#[derive(Clone, Copy, Debug)]
pub struct BodyChecksum {
    crc: u32,
    shift: u32,
}

impl BodyChecksum {
    pub fn of(body: &[u8]) -> Self {
        let bits = (0..SHIFTS.len()).filter(|n| body.len() >> n & 1 == 1);
        Self { crc: crc32c::crc32c(body), shift: bits.map(|n| SHIFTS[n]).fold(ONE, multiply) }
    }

    /// The checksum of some bytes and then the body, from that of those bytes.
    pub fn after(self, crc: u32) -> u32 {
        multiply(crc, self.shift) ^ self.crc
    }
}

const fn multiply(mut a: u32, mut b: u32) -> u32 {
    let mut product = 0;
    while a != 0 {
        product ^= b * (a >> 31);
        (a, b) = (a << 1, (b >> 1) ^ (CASTAGNOLI * (b & 1)));
    }
    product
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_checksum_in_two_parts_is_that_of_the_whole() {
        let (mut rng, mut bytes) = (fastrand::Rng::with_seed(1), vec![0; 1 << 20]);
        rng.fill(&mut bytes);
        for _ in 0..100 {
            let whole = &bytes[..40 + (rng.usize(..bytes.len() - 40) >> rng.u32(..21))];
            let (head, body) = whole.split_at(40);
            assert_eq!(BodyChecksum::of(body).after(crc32c::crc32c(head)), crc32c::crc32c(whole));
        }
    }
}
