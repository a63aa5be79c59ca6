//! Writes the primitives of one message, at one version.

use bytes::{BufMut, Bytes, BytesMut};

use super::varint;

/// Collects a message as a list of chunks, so that record batches are shared and never copied.
#[derive(Debug)]
pub struct Encoder {
    pub version: i16,
    /// Whether this version has compact lengths and tagged fields.
    pub flexible: bool,
    chunks: Vec<Bytes>,
    tail: BytesMut,
}

impl Encoder {
    pub fn new(version: i16, flexible: bool) -> Self {
        Self { version, flexible, chunks: Vec::new(), tail: BytesMut::with_capacity(256) }
    }

    pub fn put(&mut self, bytes: &[u8]) {
        self.tail.put_slice(bytes);
    }

    pub fn put_shared(&mut self, bytes: &Bytes) {
        self.end_chunk();
        self.chunks.push(bytes.clone());
    }

    pub fn put_varint(&mut self, value: u64) {
        let mut buffer = [0; varint::MAX_LEN];
        varint::write(&mut buffer, value);
        self.put(&buffer[..varint::len(value)]);
    }

    /// The length of an array or of bytes; `None` is null.
    pub fn put_len(&mut self, len: Option<usize>) {
        if self.flexible {
            self.put_varint(len.map_or(0, |len| len as u64 + 1));
        } else {
            self.tail.put_i32(len.map_or(-1, |len| len as i32));
        }
    }

    /// Text beyond the protocol's 32,767 bytes is cut; only an error message can be that long.
    pub fn put_string(&mut self, text: Option<&str>) {
        let bytes = text.map(|text| &text.as_bytes()[..text.len().min(i16::MAX as usize)]);
        if self.flexible {
            self.put_len(bytes.map(<[u8]>::len));
        } else {
            self.tail.put_i16(bytes.map_or(-1, |bytes| bytes.len() as i16));
        }
        self.put(bytes.unwrap_or_default());
    }

    /// Ends a structure with its tagged fields, which must be in rising order of tag.
    pub fn put_tagged(&mut self, fields: Vec<(u64, Encoder)>) {
        if !self.flexible {
            return;
        }
        self.put_varint(fields.len() as u64);
        for (tag, field) in fields {
            let bytes = field.finish().concat();
            self.put_varint(tag);
            self.put_varint(bytes.len() as u64);
            self.put(&bytes);
        }
    }

    pub fn finish(mut self) -> Vec<Bytes> {
        self.end_chunk();
        self.chunks
    }

    fn end_chunk(&mut self) {
        if !self.tail.is_empty() {
            self.chunks.push(self.tail.split().freeze());
        }
    }
}
