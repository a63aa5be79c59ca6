//! Reads the primitives of one message, at one version. A declared length is never trusted.

use bytes::{Buf, Bytes};

use super::varint;

/// Bytes that do not follow the protocol.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum DecodeError {
    #[error("the data ends in the middle of a field")]
    Truncated,
    #[error("invalid {0}")]
    Invalid(&'static str),
    #[error("the answer to request {got} came in place of the answer to request {expected}")]
    Correlation { expected: i32, got: i32 },
    #[error("a record batch does not match its checksum")]
    Checksum,
    #[error("record batches of format v{0} are not supported, only v2")]
    Magic(i8),
    #[error("a record batch cannot be decompressed: {0}")]
    Decompress(String),
    #[error("a record batch decompresses to more than {0} bytes")]
    TooLarge(usize),
}

#[derive(Debug)]
pub struct Decoder {
    pub version: i16,
    /// Whether this version has compact lengths and tagged fields.
    pub flexible: bool,
    input: Bytes,
}

impl Decoder {
    pub fn new(input: Bytes, version: i16, flexible: bool) -> Self {
        Self { version, flexible, input }
    }

    pub fn remaining(&self) -> usize {
        self.input.len()
    }

    pub fn take_array<const N: usize>(&mut self) -> Result<[u8; N], DecodeError> {
        let bytes = *self.input.first_chunk().ok_or(DecodeError::Truncated)?;
        self.input.advance(N);
        Ok(bytes)
    }

    pub fn take_bytes(&mut self, len: usize) -> Result<Bytes, DecodeError> {
        if len > self.remaining() {
            return Err(DecodeError::Truncated);
        }
        Ok(self.input.split_to(len))
    }

    pub fn take_varint(&mut self) -> Result<usize, DecodeError> {
        let mut rest = &self.input[..];
        let value = varint::read(&mut rest).and_then(|value| u32::try_from(value).ok());
        self.input.advance(self.remaining() - rest.len());
        Ok(value.ok_or(DecodeError::Invalid("varint"))? as usize)
    }

    /// The length of an array or of bytes; `None` is null.
    pub fn take_len(&mut self) -> Result<Option<usize>, DecodeError> {
        let len = if self.flexible {
            self.take_varint()?.checked_sub(1)
        } else {
            usize::try_from(i32::from_be_bytes(self.take_array()?)).ok()
        };
        // Every element takes at least one byte.
        if len > Some(self.remaining()) {
            return Err(DecodeError::Truncated);
        }
        Ok(len)
    }

    pub fn take_string(&mut self) -> Result<Option<String>, DecodeError> {
        let len = if self.flexible {
            self.take_len()?
        } else {
            usize::try_from(i16::from_be_bytes(self.take_array()?)).ok()
        };
        let bytes = len.map(|len| self.take_bytes(len)).transpose()?;
        Ok(bytes.map(|bytes| String::from_utf8_lossy(&bytes).into_owned()))
    }

    /// Offers each tagged field at the end of a structure to `read`, which may ignore it.
    pub fn take_tagged(
        &mut self,
        mut read: impl FnMut(usize, &mut Decoder) -> Result<(), DecodeError>,
    ) -> Result<(), DecodeError> {
        if self.flexible {
            for _ in 0..self.take_varint()? {
                let tag = self.take_varint()?;
                let len = self.take_varint()?;
                read(tag, &mut Decoder::new(self.take_bytes(len)?, self.version, true))?;
            }
        }
        Ok(())
    }
}
