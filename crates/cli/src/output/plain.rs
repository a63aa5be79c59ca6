//! A record as its value, and if asked its key.

use franker::reader::BorrowedRecord;

use super::escape_controls;
use crate::args::Delimiter;

pub struct Plain {
    pub key_delimiter: Option<Delimiter>,
    pub shows_null: bool,
    pub is_terminal: bool,
}

impl Plain {
    #[inline]
    pub(super) fn write(&self, record: &BorrowedRecord<'_>, out: &mut Vec<u8>) {
        if let Some(Delimiter(delimiter)) = &self.key_delimiter {
            self.write_field(record.key, out);
            out.extend_from_slice(delimiter);
        }
        self.write_field(record.value, out);
    }

    #[inline]
    fn write_field(&self, field: Option<&[u8]>, out: &mut Vec<u8>) {
        match field.unwrap_or_default() {
            // As in kcat, an empty field counts as null.
            [] if self.shows_null => out.extend_from_slice(b"NULL"),
            bytes if self.is_terminal => escape_controls(bytes, out),
            bytes => out.extend_from_slice(bytes),
        }
    }
}
