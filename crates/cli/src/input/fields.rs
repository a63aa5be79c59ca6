//! Turns a line into a key and a value, by kcat's rules.

use anyhow::Result;
use memchr::memmem::Finder;

use super::{Format, Taken};
use crate::args::Delimiter;
use crate::load::Outlet;

pub struct Fields {
    key_delimiter: Option<Finder<'static>>,
    empty_is_null: bool,
    needs_text: bool,
}

impl Fields {
    pub fn new(key_delimiter: Option<Delimiter>, empty_is_null: bool, needs_text: bool) -> Self {
        let key_delimiter = key_delimiter.map(|it| Finder::new(&it.0).into_owned());
        Self { key_delimiter, empty_is_null, needs_text }
    }

    /// How many bytes of a line may be in neither key nor value.
    pub fn delimiter_len(&self) -> usize {
        self.key_delimiter.as_ref().map_or(0, |finder| finder.needle().len())
    }

    fn field<'a>(&self, bytes: &'a [u8]) -> Option<&'a [u8]> {
        (!(self.empty_is_null && bytes.is_empty())).then_some(bytes)
    }
}

impl Format for Fields {
    #[inline]
    fn take(&mut self, line: &[u8], outlet: &mut Outlet<'_>) -> Result<Taken> {
        if line.is_empty() {
            return Ok(Taken::Whole);
        }
        if self.needs_text {
            super::values::text(line)?;
        }
        let (key, value) = match self.key_delimiter.as_ref().and_then(|it| it.find(line)) {
            Some(at) => (self.field(&line[..at]), self.field(&line[at + self.delimiter_len()..])),
            None => (None, Some(line)),
        };
        outlet.send(key.or(outlet.fixed_key()), value)?;
        Ok(Taken::Whole)
    }
}
