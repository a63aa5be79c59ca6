//! Objects of JSON and of bytes: rows with a separator after each.

use std::io::{self, Read};

use memchr::memmem::Finder;

use super::{MAX_PIECE_LEN, Rows, damaged};
use crate::manifest::IdField;

/// Fits the processor's cache, with the window of gzip beside it.
const BUFFER_LEN: usize = 128 << 10;

pub fn read_json(input: &mut dyn Read, field: &IdField, rows: &mut Rows) -> io::Result<()> {
    split(input, "\n", |row| match row.trim_ascii() {
        [] => Ok(()),
        // The id is found without parsing, so a row that was cut after it would pass.
        [b'{', rest @ ..] if !rest.ends_with(b"}") => {
            Err(damaged(format_args!("record {} is not complete", rows.keys.len() + 1)))
        }
        row => rows.push_line(field.in_json(row).as_ref(), row),
    })
}

pub fn read_bytes(
    input: &mut dyn Read,
    separator: &str,
    field: &IdField,
    rows: &mut Rows,
) -> io::Result<()> {
    if separator.is_empty() {
        return Err(damaged("nothing separates its records"));
    }
    split(input, separator, |row| rows.push_line(Some(&field.in_bytes(row)), row))
}

fn split(
    input: &mut dyn Read,
    separator: &str,
    mut take: impl FnMut(&[u8]) -> io::Result<()>,
) -> io::Result<()> {
    let (finder, mut buffer, mut held) = (Finder::new(separator), vec![0; BUFFER_LEN], 0);
    loop {
        if held == buffer.len() {
            if held >= MAX_PIECE_LEN {
                return Err(damaged("a record is longer than 64 MiB"));
            }
            buffer.resize(2 * held, 0);
        }
        let end = match input.read(&mut buffer[held..])? {
            0 if held == 0 => return Ok(()),
            0 => return take(&buffer[..held]),
            len => held + len,
        };
        let (mut start, from) = (0, held.saturating_sub(separator.len() - 1));
        for at in finder.find_iter(&buffer[from..end]) {
            take(&buffer[start..from + at])?;
            start = from + at + separator.len();
        }
        if start > 0 {
            buffer.copy_within(start..end, 0);
        }
        held = end - start;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_are_the_same_wherever_a_read_ends() {
        let long = "x".repeat(3 * BUFFER_LEN);
        let text = format!("a<>{long}<><>b<c<>last");
        for cut in (0..6).chain(text.len() - 15..text.len()) {
            let (head, tail) = text.as_bytes().split_at(cut);
            let mut rows = Vec::new();
            let keep = |row: &[u8]| {
                rows.push(row.to_vec());
                Ok(())
            };
            split(&mut head.chain(tail), "<>", keep).unwrap();
            assert!(rows == ["a", &long, "", "b<c", "last"].map(str::as_bytes), "cut at {cut}");
        }
    }
}
