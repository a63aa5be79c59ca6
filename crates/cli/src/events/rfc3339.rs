//! Times as `2024-08-05T00:00:00.000000Z`.
//!
//! There are always six fraction digits, because Kafka Connect misreads exactly three.

use std::io::Write;
use std::time::{SystemTime, UNIX_EPOCH};

use anyhow::{Context, Result};
use jiff::Timestamp;

pub const LEN: usize = 27;
const FRACTION_START: usize = 20;

/// Formats the date and the time of day only when the second has changed.
#[derive(Default)]
pub struct Rfc3339 {
    second: Option<u64>,
    text: [u8; LEN],
}

impl Rfc3339 {
    #[inline]
    pub fn format(&mut self, time: SystemTime) -> Result<&[u8; LEN]> {
        let time = time.duration_since(UNIX_EPOCH).context("the clock is set before 1970")?;
        if self.second != Some(time.as_secs()) {
            self.start_second(time.as_secs())?;
        }
        let mut micros = time.subsec_micros();
        for digit in self.text[FRACTION_START..LEN - 1].iter_mut().rev() {
            *digit = b'0' + (micros % 10) as u8;
            micros /= 10;
        }
        Ok(&self.text)
    }

    #[cold]
    fn start_second(&mut self, second: u64) -> Result<()> {
        write!(&mut self.text[..], "{:.6}", Timestamp::from_second(second.try_into()?)?)?;
        self.second = Some(second);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn there_are_six_digits_even_for_whole_seconds_and_the_date_follows_the_clock() {
        let mut times = Rfc3339::default();
        for (micros, expected) in [
            (0, "1970-01-01T00:00:00.000000Z"),
            (946_684_799_999_999, "1999-12-31T23:59:59.999999Z"),
            (946_684_800_000_000, "2000-01-01T00:00:00.000000Z"),
            (946_684_800_120_000, "2000-01-01T00:00:00.120000Z"),
            (946_684_799_000_001, "1999-12-31T23:59:59.000001Z"),
        ] {
            let text = times.format(UNIX_EPOCH + Duration::from_micros(micros)).unwrap();
            assert_eq!(str::from_utf8(text), Ok(expected));
        }
    }
}
