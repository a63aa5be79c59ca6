//! Splits a stream into lines, in place and in bounded memory.

use std::io::{self, ErrorKind, Read};

use anyhow::{Result, bail, ensure};
use memchr::memmem::Finder;

use crate::args::Delimiter;

/// Small enough that what was read is still in the processor's cache when it is copied.
const READ_LEN: usize = 128 << 10;
const UTF_8_BOM: &[u8] = b"\xef\xbb\xbf";

pub struct Lines {
    delimiter: Finder<'static>,
    /// Whether CRLF ends a line too, and a byte order mark is dropped.
    is_text: bool,
    /// Whether a stream's lines end in a bare CR if its first does. Otherwise that is refused.
    takes_cr: bool,
    max_request_size: usize,
    /// An unfinished line that is longer cannot become a record.
    max_len: usize,
    buffer: Vec<u8>,
    filled: usize,
    /// No delimiter starts before this.
    searched: usize,
    number: u64,
}

impl Lines {
    /// `overhead` is how many bytes of a line may be left out of its record.
    pub fn new(delimiter: Option<Delimiter>, max_request_size: usize, overhead: usize) -> Self {
        let is_text = delimiter.is_none();
        let delimiter = delimiter.map_or_else(|| b"\n".to_vec(), |it| it.0);
        Self {
            max_len: max_request_size.saturating_add(overhead + delimiter.len()),
            delimiter: Finder::new(&delimiter).into_owned(),
            is_text,
            takes_cr: false,
            max_request_size,
            buffer: Vec::new(),
            filled: 0,
            searched: 0,
            number: 1,
        }
    }

    /// For formats that are text, where a CR cannot be part of binary data.
    pub fn taking_cr(self) -> Self {
        Self { takes_cr: self.is_text, ..self }
    }

    /// Makes ready for another stream.
    pub(super) fn restart(&mut self) {
        if self.takes_cr {
            self.delimiter = Finder::new(b"\n");
        }
        (self.filled, self.searched, self.number) = (0, 0, 1);
    }

    /// The number of the first line that has not been taken, from 1.
    pub(super) fn number(&self) -> u64 {
        self.number
    }

    /// Reads once, so that a slow pipe's line is not held back. Returns 0 at the end.
    pub(super) fn fill(&mut self, reader: &mut impl Read) -> io::Result<usize> {
        let end = self.filled + READ_LEN;
        if self.buffer.len() < end {
            self.buffer.resize(end, 0);
        }
        loop {
            match reader.read(&mut self.buffer[self.filled..end]) {
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                result => return result.inspect(|len| self.filled += len),
            }
        }
    }

    /// Hands each complete line to `take`. After an error, [`Self::number`] is the line at fault.
    #[inline]
    pub(super) fn drain(&mut self, mut take: impl FnMut(&[u8], u64) -> Result<()>) -> Result<()> {
        self.check_encoding()?;
        self.choose_ending();
        let delimiter_len = self.delimiter.needle().len();
        let (mut start, mut from) = (0, self.searched);
        while let Some(found) = self.delimiter.find(&self.buffer[from..self.filled]) {
            take(self.clean(&self.buffer[start..from + found]), self.number)?;
            self.number += 1;
            start = from + found + delimiter_len;
            from = start;
        }
        if start > 0 {
            self.buffer.copy_within(start..self.filled, 0);
            self.filled -= start;
        }
        self.searched = self.filled.saturating_sub(delimiter_len - 1);
        if self.filled > self.max_len {
            self.refuse_cr_endings()?;
            bail!("the line is longer than max.request.size={}", self.max_request_size);
        }
        Ok(())
    }

    /// Hands over what follows the last delimiter, if there is anything.
    pub(super) fn finish(&mut self, take: impl FnOnce(&[u8], u64) -> Result<()>) -> Result<()> {
        self.refuse_cr_endings()?;
        if self.filled > 0 {
            take(self.clean(&self.buffer[..self.filled]), self.number)?;
            self.number += 1;
        }
        Ok(())
    }

    fn choose_ending(&mut self) {
        let start = &self.buffer[..self.filled];
        if self.takes_cr
            && self.number == 1
            && let Some(at) = memchr::memchr2(b'\r', b'\n', start)
            && start[at] == b'\r'
            && start[at..].iter().find(|&&byte| byte != b'\r').is_some_and(|&next| next != b'\n')
        {
            (self.delimiter, self.searched) = (Finder::new(b"\r"), 0);
        }
    }

    /// A stream that is one line, but has CRs, may be lines from an old Mac, or binary data.
    fn refuse_cr_endings(&self) -> Result<()> {
        let has_cr = || self.clean(&self.buffer[..self.filled]).contains(&b'\r');
        ensure!(
            !(self.is_text && !self.takes_cr && self.number == 1 && has_cr()),
            r"it has CR but no LF: -D '\r' splits it at each CR, and -D '\n' sends it as one record"
        );
        Ok(())
    }

    #[inline]
    fn clean<'a>(&self, mut line: &'a [u8]) -> &'a [u8] {
        if self.is_text {
            if self.number == 1 {
                line = line.strip_prefix(UTF_8_BOM).unwrap_or(line);
            }
            line = line.strip_suffix(b"\r").unwrap_or(line);
        }
        line
    }

    /// Splitting UTF-16 at a byte would garble every line, and decoding it would garble binary data.
    fn check_encoding(&self) -> Result<()> {
        if let (true, 1, [0xff, 0xfe, ..] | [0xfe, 0xff, ..]) =
            (self.is_text, self.number, &self.buffer[..self.filled])
        {
            bail!(
                r"it starts with the byte order mark of UTF-16: convert it to UTF-8, or give -D '\n' to send the bytes as they are"
            );
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Gives `lines` the text in pieces of 1 to 5 bytes.
    fn split(mut lines: Lines, mut text: &[u8], rng: &mut fastrand::Rng) -> Vec<String> {
        let mut found = Vec::new();
        let mut take = |line: &[u8], _| {
            found.push(String::from_utf8(line.to_vec())?);
            Ok(())
        };
        while lines.fill(&mut text.by_ref().take(rng.u64(1..=5))).unwrap() > 0 {
            lines.drain(&mut take).unwrap();
        }
        lines.finish(take).unwrap();
        found
    }

    #[test]
    fn lines_do_not_depend_on_where_reads_end() {
        let mut rng = fastrand::Rng::with_seed(1);
        for delimiter in ["a", "aa", "ab", "aba", "\r\n"].repeat(100) {
            let text: String = (0..60).filter_map(|_| rng.choice(['a', 'b', '\r', '\n'])).collect();
            let lines = Lines::new(Some(Delimiter(delimiter.into())), 100, 0);
            let expected: Vec<_> = text.split(delimiter).collect();
            let expected = expected.strip_suffix(&[""]).unwrap_or(&expected);
            assert_eq!(split(lines, text.as_bytes(), &mut rng), expected);
        }
    }

    #[test]
    fn a_byte_order_mark_or_a_crlf_may_span_reads() {
        let mut rng = fastrand::Rng::with_seed(2);
        for _ in 0..50 {
            let text = "\u{feff}a\r\n\u{feff}b\rc\r\r\nd\n".as_bytes();
            let found = split(Lines::new(None, 100, 0), text, &mut rng);
            assert_eq!(found, ["a", "\u{feff}b\rc\r", "d"]);
        }
    }

    #[test]
    fn an_endless_line_takes_little_more_memory_than_the_limit() {
        let mut lines = Lines::new(None, 1 << 20, 0);
        while lines.drain(|_, _| panic!("there is no line")).is_ok() {
            lines.fill(&mut io::repeat(b'x')).unwrap();
            assert!(lines.buffer.len() <= (1 << 20) + 2 * READ_LEN);
        }
    }
}
