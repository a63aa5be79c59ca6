//! Reads the small files that settings name.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use crate::error::{Error, ErrorKind, Result};

const MAX_LEN: u64 = 1 << 20;

/// Hands a file of up to 1 MiB to `parse`. Any error names the file.
pub(crate) fn parse<T>(path: &Path, parse: impl FnOnce(&[u8]) -> Result<T>) -> Result<T> {
    let mut bytes = Vec::new();
    match File::open(path).and_then(|file| file.take(MAX_LEN + 1).read_to_end(&mut bytes)) {
        Ok(len) if len as u64 > MAX_LEN => Err(Error::new(ErrorKind::Config, "larger than 1 MiB")),
        Ok(_) => parse(&bytes),
        Err(error) => Err(Error::new(ErrorKind::Config, error)),
    }
    .map_err(|error| error.context(path.display()))
}
