//! A whole record as JSON. For text it is what `kcat -J` prints, byte for byte.

use base64::prelude::{BASE64_STANDARD, Engine};
use franker::reader::{BorrowedRecord, TimestampType};

use super::terminal::is_control;

/// Text is escaped this many bytes at a time.
const BLOCK_LEN: usize = 32;

/// How each byte is spelt in a JSON string. The last of the eight is the length.
const SPELLINGS: [[u8; 8]; 256] = {
    const HEX: &[u8; 16] = b"0123456789ABCDEF";
    let mut table = [[0; 8]; 256];
    let mut at = 0;
    while at < table.len() {
        table[at] = match at as u8 {
            b'"' => short(b'"'),
            b'\\' => short(b'\\'),
            b'\n' => short(b'n'),
            b'\r' => short(b'r'),
            b'\t' => short(b't'),
            0x08 => short(b'b'),
            0x0c => short(b'f'),
            ..0x20 => [b'\\', b'u', b'0', b'0', HEX[at >> 4], HEX[at & 0xf], 0, 6],
            byte => [byte, 0, 0, 0, 0, 0, 0, 1],
        };
        at += 1;
    }
    table
};

const fn short(letter: u8) -> [u8; 8] {
    [b'\\', letter, 0, 0, 0, 0, 0, 2]
}

pub struct Json {
    /// All that comes before the partition's number.
    opening: Vec<u8>,
    is_terminal: bool,
}

impl Json {
    pub fn new(topic: &str, is_terminal: bool) -> Self {
        // A legal topic name needs no escapes.
        Self { opening: format!(r#"{{"topic":"{topic}","partition":"#).into(), is_terminal }
    }

    pub(super) fn write(&self, record: &BorrowedRecord<'_>, out: &mut Vec<u8>) {
        write_number(&self.opening, record.partition.into(), out);
        write_number(br#","offset":"#, record.offset, out);
        let timestamp_label: &[u8] = match record.timestamp_type {
            TimestampType::CreateTime => br#","tstype":"create","ts":"#,
            TimestampType::LogAppendTime => br#","tstype":"logappend","ts":"#,
        };
        write_number(timestamp_label, record.timestamp, out);
        write_number(br#","broker":"#, record.leader_id.into(), out);
        self.write_headers(record, out);
        self.write_field(br#","key":"#, record.key, out);
        self.write_field(br#","payload":"#, record.value, out);
        out.push(b'}');
    }

    /// One flat array of names and values, which keeps order and repeats. Left out if empty.
    fn write_headers(&self, record: &BorrowedRecord<'_>, out: &mut Vec<u8>) {
        let start = out.len();
        for (name, value) in record.headers() {
            let label: &[u8] = if out.len() == start { br#","headers":["# } else { b"," };
            self.write_field(label, Some(name), out);
            self.write_field(b",", value, out);
        }
        if out.len() > start {
            out.push(b']');
        }
    }

    #[inline(always)]
    fn write_field(&self, label: &[u8], field: Option<&[u8]>, out: &mut Vec<u8>) {
        out.extend_from_slice(label);
        let Some(bytes) = field else { return out.extend_from_slice(b"null") };
        let Ok(text) = simdutf8::basic::from_utf8(bytes) else { return write_binary(bytes, out) };
        out.push(b'"');
        if self.is_terminal {
            escape_for_terminal(text, out);
        } else {
            escape(bytes, out);
        }
        out.push(b'"');
    }
}

#[inline(always)]
fn write_number(label: &[u8], number: i64, out: &mut Vec<u8>) {
    out.extend_from_slice(label);
    out.extend_from_slice(itoa::Buffer::new().format(number).as_bytes());
}

/// An object, so that no text can be mistaken for it.
fn write_binary(bytes: &[u8], out: &mut Vec<u8>) {
    out.extend_from_slice(br#"{"base64":""#);
    let start = out.len();
    out.resize(start + bytes.len().div_ceil(3) * 4, 0);
    BASE64_STANDARD.encode_slice(bytes, &mut out[start..]).expect("there is room for it");
    out.extend_from_slice(br#""}"#);
}

fn escape(text: &[u8], out: &mut Vec<u8>) {
    let (blocks, rest) = text.as_chunks::<BLOCK_LEN>();
    for block in blocks {
        // With no early exit, this compiles to a few vector instructions.
        let is_special = |byte| (byte < 0x20) | (byte == b'"') | (byte == b'\\');
        if block.iter().fold(false, |found, &byte| found | is_special(byte)) {
            escape_block(block, out);
        } else {
            out.extend_from_slice(block);
        }
    }
    escape_block(rest, out);
}

/// Values are often JSON themselves, with a quote every few bytes, so this never branches on one.
#[inline(always)]
fn escape_block(block: &[u8], out: &mut Vec<u8>) {
    let mut len = out.len();
    out.extend_from_slice(&[0; BLOCK_LEN * 6 + 2]);
    let room = out.as_mut_slice();
    for &byte in block {
        let spelling = SPELLINGS[usize::from(byte)];
        room[len..len + 8].copy_from_slice(&spelling);
        len += usize::from(spelling[7]);
    }
    out.truncate(len);
}

/// Also escapes the control characters that JSON lets stand.
fn escape_for_terminal(text: &str, out: &mut Vec<u8>) {
    for char in text.chars() {
        if char >= ' ' && is_control(char) {
            out.extend(format!(r"\u{:04X}", u32::from(char)).bytes());
        } else {
            escape_block(char.encode_utf8(&mut [0; 4]).as_bytes(), out);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_json_parser_gets_any_text_back() {
        let mut rng = fastrand::Rng::with_seed(1);
        for round in 0..2000 {
            let last = ['\x07', '\x7f', '\u{ff}', char::MAX][round % 4];
            let text: String = (0..rng.usize(..100)).map(|_| rng.char(..=last)).collect();
            for is_terminal in [false, true] {
                let mut out = Vec::new();
                Json::new("t", is_terminal).write_field(b"", Some(text.as_bytes()), &mut out);
                assert_eq!(serde_json::from_slice::<String>(&out).unwrap(), text);
                assert!(!(is_terminal && str::from_utf8(&out).unwrap().contains(is_control)));
            }
        }
    }
}
