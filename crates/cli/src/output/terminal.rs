//! Makes bytes safe to show, so that a record cannot drive the terminal.

/// Whether a terminal would act on `char`: a control character, or one that reorders text.
pub fn is_control(char: char) -> bool {
    char.is_control() || matches!(char, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Appends `bytes`, with control characters and whatever is not UTF-8 as `\n`, `\x1b` and so on.
pub fn escape_controls(bytes: &[u8], out: &mut Vec<u8>) {
    for chunk in bytes.utf8_chunks() {
        for char in chunk.valid().chars() {
            let mut buffer = [0; 4];
            let encoded = char.encode_utf8(&mut buffer).as_bytes();
            if is_control(char) {
                out.extend(encoded.escape_ascii());
            } else {
                out.extend_from_slice(encoded);
            }
        }
        out.extend(chunk.invalid().escape_ascii());
    }
}

/// `value` and a newline. serde_json leaves some characters as they are that a terminal would act on.
pub fn json_line(value: &serde_json::Value) -> Vec<u8> {
    let escaped = |char: char| match is_control(char) {
        true => format!("\\u{:04x}", u32::from(char)),
        false => char.to_string(),
    };
    (value.to_string().chars().map(escaped).collect::<String>() + "\n").into()
}

/// The first `max_len` bytes of a key or a value, as one line for people.
pub fn excerpt(field: Option<&[u8]>, max_len: usize) -> String {
    let bytes = match field {
        None => return "(null)".to_owned(),
        Some([]) => return "(empty)".to_owned(),
        Some(bytes) => bytes,
    };
    let mut escaped = Vec::new();
    escape_controls(&bytes[..bytes.len().min(max_len)], &mut escaped);
    let text = String::from_utf8_lossy(&escaped);
    if bytes.len() > max_len { format!("{text}... ({} bytes)", bytes.len()) } else { text.into() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_stays_and_all_else_is_escaped() {
        let bytes = ["é\"\\\n\x1b[2J\x7f\u{9b}\u{202e}".as_bytes(), b"\xff"].concat();
        assert_eq!(excerpt(Some(&bytes), 100), r#"é"\\n\x1b[2J\x7f\xc2\x9b\xe2\x80\xae\xff"#);
        assert_eq!(excerpt(Some(b"abcdef"), 2), "ab... (6 bytes)");
    }
}
