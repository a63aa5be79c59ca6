//! Headers that carry an event's time.

use franker::Header;

use super::{Encoding, Time, TimeField, Zone};
use crate::Result;

/// The name that a time has unless it is given another, as a header and as a field.
pub const TIME_HEADER: &str = "createdate";

/// Writes one time into several headers, each in its own encoding, and reuses its memory.
///
/// ```
/// use franker_testdata::time::{Stamps, Zone};
///
/// let mut stamps = Stamps::new(["day:yyyy-MM-dd".parse()?, "at:epoch-s".parse()?], Zone::UTC);
/// let headers: Vec<_> = stamps.at("2024-08-05T00:00:00Z".parse()?)?.collect();
/// assert_eq!(headers[0].value, Some(&b"2024-08-05"[..]));
/// assert_eq!(headers[1].value, Some(&b"1722816000"[..]));
/// # Ok::<(), franker_testdata::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Stamps {
    headers: Vec<(String, Encoding, Vec<u8>)>,
    zone: Zone,
}

impl Stamps {
    /// Patterns print the time in `zone`.
    pub fn new(headers: impl IntoIterator<Item = TimeField>, zone: Zone) -> Self {
        let stamp = |it: TimeField| (it.name, it.encoding.unwrap_or_default(), Vec::new());
        Self { headers: headers.into_iter().map(stamp).collect(), zone }
    }

    /// The headers for `time`.
    #[inline]
    pub fn at(&mut self, time: Time) -> Result<impl Iterator<Item = Header<'_>>> {
        for (_, encoding, value) in &mut self.headers {
            value.clear();
            encoding.write(time, &self.zone, value)?;
        }
        Ok(self.headers.iter().map(|(name, _, value)| Header::new(name, value)))
    }
}

/// One header, [`TIME_HEADER`], in RFC 3339.
impl Default for Stamps {
    fn default() -> Self {
        Self::new([TimeField { name: TIME_HEADER.to_owned(), encoding: None }], Zone::UTC)
    }
}
