//! Reads an object down to the key of each row.

mod avro;
mod lines;
mod parquet;

use std::io::{self, BufRead};

use flate2::bufread::MultiGzDecoder;

use super::run::{Key, key_of};
use crate::Format;
use crate::manifest::{Header, Id, IdField, row_checksum};

/// For a row, and for an Avro block.
const MAX_PIECE_LEN: usize = 64 << 20;
const MAX_ROWS: usize = 50_000_000;

/// How an object is written.
#[derive(Clone, Copy)]
pub struct Coding {
    pub format: Format,
    pub is_gzip: bool,
}

pub struct Decoder {
    field: IdField,
    separator: String,
    has_checksums: bool,
}

#[derive(Default)]
struct Rows {
    keys: Vec<Key>,
    has_checksums: bool,
}

impl Decoder {
    pub fn new(header: &Header) -> Self {
        Self {
            field: IdField::new(&header.id_field),
            separator: header.objects.separator.clone(),
            has_checksums: header.row_checksums,
        }
    }

    pub fn whole(&self, coding: Coding, content: bytes::Bytes) -> io::Result<Box<[Key]>> {
        if coding.format != Format::Parquet {
            return self.stream(coding, &mut &content[..]);
        }
        let mut rows = Rows::default();
        parquet::read(content, &self.field, &mut rows)?;
        Ok(rows.keys.into())
    }

    /// For any format but Parquet, which is read from its end.
    pub fn stream(&self, coding: Coding, input: &mut dyn BufRead) -> io::Result<Box<[Key]>> {
        let mut rows = Rows { has_checksums: self.has_checksums, ..Rows::default() };
        let mut read_text = |input: &mut dyn io::Read| match coding.format {
            Format::Json => lines::read_json(input, &self.field, &mut rows),
            _ => lines::read_bytes(input, &self.separator, &self.field, &mut rows),
        };
        match coding {
            Coding { format: Format::Avro, .. } => avro::read(input, &self.field, &mut rows),
            Coding { is_gzip: true, .. } => read_text(&mut MultiGzDecoder::new(input)),
            _ => read_text(input),
        }?;
        Ok(rows.keys.into())
    }
}

impl Rows {
    #[inline]
    fn push(&mut self, id: Option<&Id>) -> io::Result<()> {
        self.push_key(key_of(id, 0))
    }

    #[inline]
    fn push_line(&mut self, id: Option<&Id>, row: &[u8]) -> io::Result<()> {
        self.push_key(key_of(id, if self.has_checksums { row_checksum(row) } else { 0 }))
    }

    #[inline]
    fn push_key(&mut self, key: Key) -> io::Result<()> {
        if self.keys.len() >= MAX_ROWS {
            return Err(damaged(format_args!("it has over {MAX_ROWS} records")));
        }
        self.keys.push(key);
        Ok(())
    }
}

fn damaged(cause: impl std::fmt::Display) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, cause.to_string())
}
