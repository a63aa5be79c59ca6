//! Turns a line into a key and a value, by kcat's rules.

use anyhow::Result;
use memchr::memmem::Finder;

use crate::args::Delimiter;
use crate::load::Outlet;

pub struct Fields {
    key_delimiter: Option<Finder<'static>>,
    empty_is_null: bool,
}

impl Fields {
    pub fn new(key_delimiter: Option<Delimiter>, empty_is_null: bool) -> Self {
        let key_delimiter = key_delimiter.map(|it| Finder::new(&it.0).into_owned());
        Self { key_delimiter, empty_is_null }
    }

    /// How many bytes of a line may be in neither key nor value.
    pub fn delimiter_len(&self) -> usize {
        self.key_delimiter.as_ref().map_or(0, |finder| finder.needle().len())
    }

    #[inline]
    pub(super) fn send(&self, line: &[u8], outlet: &mut Outlet<'_>) -> Result<()> {
        if line.is_empty() {
            return Ok(());
        }
        let (key, value) = match self.key_delimiter.as_ref().and_then(|it| it.find(line)) {
            Some(at) => (self.field(&line[..at]), self.field(&line[at + self.delimiter_len()..])),
            None => (None, Some(line)),
        };
        Ok(outlet.send(key.or(outlet.fixed_key()), value, &[])?)
    }

    fn field<'a>(&self, bytes: &'a [u8]) -> Option<&'a [u8]> {
        (!(self.empty_is_null && bytes.is_empty())).then_some(bytes)
    }
}
