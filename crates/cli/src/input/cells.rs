//! Splits the lines of a CSV file into cells.

use std::ops::Range;

use anyhow::Result;
use csv_core::{ReadRecordResult, Reader, ReaderBuilder, Terminator};

use super::values::text;

pub(super) struct Cells {
    separator: u8,
    skips_spaces: bool,
    /// For lines with quotes.
    reader: Reader,
    unquoted: Vec<u8>,
    ends: Vec<usize>,
    /// How much of those two a row has filled, while a quote is open.
    filled: Option<(usize, usize)>,
    ranges: Vec<Range<usize>>,
}

pub(super) struct Row<'a> {
    text: &'a str,
    ranges: &'a [Range<usize>],
    /// Whether no cell needs an escape in JSON.
    pub is_plain: bool,
}

impl Cells {
    /// With `skips_spaces`, a space after a separator is not part of the cell.
    pub fn new(separator: u8, skips_spaces: bool) -> Self {
        let reader =
            ReaderBuilder::new().delimiter(separator).terminator(Terminator::Any(b'\n')).build();
        Self {
            separator,
            skips_spaces,
            reader,
            unquoted: Vec::new(),
            ends: Vec::new(),
            filled: None,
            ranges: Vec::new(),
        }
    }

    /// `None` if the row goes on in the next line.
    #[inline]
    pub fn split<'a>(&'a mut self, line: &'a [u8]) -> Result<Option<Row<'a>>> {
        let Self { separator, skips_spaces, .. } = *self;
        // With no early exit, this compiles to a few vector instructions.
        let is_special =
            |byte| ((byte < 0x20) & (byte != separator)) | (byte == b'"') | (byte == b'\\');
        let is_plain = self.filled.is_none()
            && !skips_spaces
            && !line.iter().fold(false, |found, &byte| found | is_special(byte));
        self.ranges.clear();
        let mut start = 0;
        if is_plain {
            let ends = memchr::memchr_iter(separator, line).chain([line.len()]);
            self.ranges.extend(ends.map(|end| std::mem::replace(&mut start, end + 1)..end));
            return Ok(Some(Row { text: text(line)?, ranges: &self.ranges, is_plain }));
        }
        let tight = skips_spaces.then(|| self.without_spaces(line));
        let Some((len, count)) = self.unquote(tight.as_deref().unwrap_or(line)) else {
            return Ok(None);
        };
        self.ranges
            .extend(self.ends[..count].iter().map(|&end| std::mem::replace(&mut start, end)..end));
        // Cells that are valid only when joined would otherwise be split inside a character.
        self.ranges.iter().try_for_each(|range| text(&self.unquoted[range.clone()]).map(drop))?;
        Ok(Some(Row { text: text(&self.unquoted[..len])?, ranges: &self.ranges, is_plain }))
    }

    fn without_spaces(&self, line: &[u8]) -> Vec<u8> {
        let (mut is_quoted, mut last) = (self.filled.is_some(), b'\n');
        let is_kept = |&byte: &u8| {
            is_quoted ^= byte == b'"';
            let follows_separator = std::mem::replace(&mut last, byte) == self.separator;
            is_quoted || byte != b' ' || !follows_separator
        };
        line.iter().copied().filter(is_kept).collect()
    }

    fn unquote(&mut self, line: &[u8]) -> Option<(usize, usize)> {
        let (mut len, mut count) = self.filled.take().unwrap_or_default();
        self.unquoted.resize(self.unquoted.len().max(len + line.len() + 2), 0);
        self.ends.resize(self.ends.len().max(count + line.len() + 2), 0);
        // To the reader, an empty input is the end of the file.
        for input in [line, b"\n"].into_iter().filter(|input| !input.is_empty()) {
            let (result, _, written, ended) =
                self.reader.read_record(input, &mut self.unquoted[len..], &mut self.ends[count..]);
            (len, count) = (len + written, count + ended);
            if result == ReadRecordResult::Record {
                return Some((len, count));
            }
        }
        self.filled = Some((len, count));
        None
    }
}

impl<'a> Row<'a> {
    /// Whether a space follows each separator, as in `a, b, c`.
    pub fn is_spaced(&self) -> bool {
        self.ranges.len() > 1 && self.cells().skip(1).all(|cell| cell.starts_with(' '))
    }

    #[inline]
    pub fn cells(&self) -> impl ExactSizeIterator<Item = &'a str> + use<'a> {
        let text = self.text;
        self.ranges.iter().map(move |range| &text[range.clone()])
    }

    #[inline]
    pub fn cell(&self, index: usize) -> &'a str {
        &self.text[self.ranges[index].clone()]
    }
}
