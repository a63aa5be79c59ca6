//! The values of `-D` and `-K`.

use std::ffi::OsString;

use clap::builder::{OsStringValueParser, TypedValueParser};

/// Any bytes, spelt with the escapes `\n`, `\r`, `\t`, `\0` and `\xNN`.
#[derive(Clone, Debug)]
pub struct Delimiter(pub Vec<u8>);

impl Delimiter {
    /// For writing, where a delimiter may be empty.
    pub fn parser() -> impl TypedValueParser<Value = Self> {
        OsStringValueParser::new().try_map(|text: OsString| unescape(text.as_encoded_bytes()))
    }

    /// For splitting.
    pub fn non_empty_parser() -> impl TypedValueParser<Value = Self> {
        Self::parser().try_map(|it| if it.0.is_empty() { Err("it is empty") } else { Ok(it) })
    }
}

/// As in kcat, a backslash that starts no escape stands for itself.
fn unescape(mut text: &[u8]) -> Result<Delimiter, &'static str> {
    let mut bytes = Vec::new();
    loop {
        let (byte, rest) = match text {
            [] => return Ok(Delimiter(bytes)),
            [b'\\', b'n', rest @ ..] => (b'\n', rest),
            [b'\\', b'r', rest @ ..] => (b'\r', rest),
            [b'\\', b't', rest @ ..] => (b'\t', rest),
            [b'\\', b'0', rest @ ..] => (0, rest),
            [b'\\', b'x', rest @ ..] => hex(rest).ok_or(r"\x needs one or two hex digits")?,
            [byte, rest @ ..] => (*byte, rest),
        };
        bytes.push(byte);
        text = rest;
    }
}

fn hex(text: &[u8]) -> Option<(u8, &[u8])> {
    let len = text.iter().take(2).take_while(|byte| byte.is_ascii_hexdigit()).count();
    let (digits, rest) = text.split_at(len);
    Some((u8::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()?, rest))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_become_bytes_and_other_backslashes_stay() {
        let Delimiter(bytes) = unescape(br"a\t\r\n\0\x00\xfF0\x9;\q\").unwrap();
        assert_eq!(bytes, b"a\t\r\n\0\0\xff0\x09;\\q\\");
        assert!(unescape(br"\xg").is_err());
    }
}
