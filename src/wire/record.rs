//! One record inside a batch.

use super::DecodeError;
use super::varint::{self, unzigzag, zigzag};

/// A record header. Keys may repeat, and a null value differs from an empty one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Header<'a> {
    /// The header's name.
    pub key: &'a str,
    /// The header's value, or `None` for null.
    pub value: Option<&'a [u8]>,
}

impl<'a> Header<'a> {
    /// A header with a value: text or bytes.
    #[inline]
    pub fn new(key: &'a str, value: &'a (impl AsRef<[u8]> + ?Sized)) -> Self {
        Self { key, value: Some(value.as_ref()) }
    }

    /// A header whose value is null.
    #[inline]
    pub fn null(key: &'a str) -> Self {
        Self { key, value: None }
    }
}

/// The part of a record that does not depend on its place in a batch.
#[derive(Clone, Copy, Debug)]
pub struct Payload<'a> {
    key: Option<&'a [u8]>,
    value: Option<&'a [u8]>,
    headers: &'a [Header<'a>],
    len: usize,
}

impl<'a> Payload<'a> {
    #[inline(always)]
    pub fn new(key: Option<&'a [u8]>, value: Option<&'a [u8]>, headers: &'a [Header<'a>]) -> Self {
        let mut len = field_len(key) + field_len(value) + varint::len(zigzag(headers.len() as i64));
        for header in headers {
            len += field_len(Some(header.key.as_bytes())) + field_len(header.value);
        }
        Self { key, value, headers, len }
    }

    #[inline(always)]
    pub fn parts(&self) -> (Option<&'a [u8]>, Option<&'a [u8]>, &'a [Header<'a>]) {
        (self.key, self.value, self.headers)
    }

    /// The size of the record when it is the first of its batch.
    #[inline]
    pub fn len_alone(&self) -> usize {
        let content_len = self.content_len(0, 0);
        varint::len(zigzag(content_len as i64)) + content_len
    }

    /// Writes the record at the start of `out` and returns its size, or `None` if it does not fit.
    #[inline(always)]
    pub fn write(&self, out: &mut [u8], timestamp_delta: i64, offset_delta: u32) -> Option<usize> {
        let (timestamp, offset) = (zigzag(timestamp_delta), zigzag(offset_delta.into()));
        let content_len = self.content_len(timestamp, offset);
        let prefix = zigzag(content_len as i64);
        let len = varint::len(prefix) + content_len;

        let mut out = varint::write(out.get_mut(..len)?, prefix);
        out = varint::write(out, 0); // Attributes: none are defined.
        out = varint::write(out, timestamp);
        out = varint::write(out, offset);
        out = write_field(out, self.key);
        out = write_field(out, self.value);
        out = varint::write(out, zigzag(self.headers.len() as i64));
        for header in self.headers {
            out = write_field(out, Some(header.key.as_bytes()));
            out = write_field(out, header.value);
        }
        Some(len)
    }

    #[inline]
    fn content_len(&self, timestamp: u64, offset: u64) -> usize {
        1 + varint::len(timestamp) + varint::len(offset) + self.len
    }
}

#[inline(always)]
fn field_len(field: Option<&[u8]>) -> usize {
    field.map_or(1, |bytes| varint::len(zigzag(bytes.len() as i64)) + bytes.len())
}

#[inline(always)]
fn write_field<'o>(out: &'o mut [u8], field: Option<&[u8]>) -> &'o mut [u8] {
    let Some(bytes) = field else {
        return varint::write(out, zigzag(-1));
    };
    let (target, rest) = varint::write(out, zigzag(bytes.len() as i64)).split_at_mut(bytes.len());
    target.copy_from_slice(bytes);
    rest
}

/// A record as it was read from an uncompressed batch body.
#[derive(Clone, Copy, Debug)]
pub struct Record<'a> {
    pub timestamp_delta: i64,
    pub offset_delta: i64,
    pub key: Option<&'a [u8]>,
    pub value: Option<&'a [u8]>,
    /// Already checked to be whole headers, end to end.
    headers: &'a [u8],
}

impl<'a> Record<'a> {
    /// Takes one record off the front of `body`.
    pub fn read(body: &mut &'a [u8]) -> Result<Self, DecodeError> {
        let content = read_field(body)?.ok_or(DecodeError::Invalid("record length"))?;
        let (_attributes, mut input) = content.split_first().ok_or(DecodeError::Truncated)?;
        let timestamp_delta = read_signed(&mut input)?;
        let offset_delta = read_signed(&mut input)?;
        let key = read_field(&mut input)?;
        let value = read_field(&mut input)?;
        let header_count = read_signed(&mut input)?;
        let headers = input;
        for _ in 0..header_count {
            read_header(&mut input)?;
        }
        if header_count < 0 || !input.is_empty() {
            return Err(DecodeError::Invalid("header count"));
        }
        Ok(Self { timestamp_delta, offset_delta, key, value, headers })
    }

    /// Keys and values. Keys stay bytes, because not every client writes UTF-8.
    pub fn headers(&self) -> impl Iterator<Item = RawHeader<'a>> + use<'a> {
        let mut input = self.headers;
        std::iter::from_fn(move || read_header(&mut input).ok())
    }
}

pub type RawHeader<'a> = (&'a [u8], Option<&'a [u8]>);

/// The records of an uncompressed batch body. Ends after the first error.
pub fn read_all(mut body: &[u8]) -> impl Iterator<Item = Result<Record<'_>, DecodeError>> {
    std::iter::from_fn(move || {
        (!body.is_empty()).then(|| Record::read(&mut body).inspect_err(|_| body = &[]))
    })
}

fn read_signed(input: &mut &[u8]) -> Result<i64, DecodeError> {
    varint::read(input).map(unzigzag).ok_or(DecodeError::Truncated)
}

fn read_field<'a>(input: &mut &'a [u8]) -> Result<Option<&'a [u8]>, DecodeError> {
    let len = usize::try_from(read_signed(input)?).ok();
    len.map(|len| input.split_off(..len).ok_or(DecodeError::Truncated)).transpose()
}

fn read_header<'a>(input: &mut &'a [u8]) -> Result<RawHeader<'a>, DecodeError> {
    let key = read_field(input)?.ok_or(DecodeError::Invalid("null header key"))?;
    Ok((key, read_field(input)?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn records_of_any_shape_read_back_as_written() {
        let mut rng = fastrand::Rng::with_seed(1);
        let mut data = [0; 300];
        rng.fill(&mut data);
        for _ in 0..2000 {
            let mut field =
                || rng.bool().then(|| &data[..rng.choice([0, 1, 63, 64, 300]).unwrap()]);
            let (key, value) = (field(), field());
            let headers = ["a", "", "a", "né"].map(|key| Header { key, value: field() });
            let headers = &headers[..rng.usize(..=4)];
            let (timestamp, offset) = (rng.i64(..) >> rng.u32(..64), rng.u32(..) >> rng.u32(1..32));

            let payload = Payload::new(key, value, headers);
            let mut out = [0; 2000];
            assert_eq!(payload.write(&mut out, 0, 0), Some(payload.len_alone()));
            let len = payload.write(&mut out, timestamp, offset).unwrap();
            assert_eq!(payload.write(&mut out[..len - 1], timestamp, offset), None);

            let read = Record::read(&mut &out[..len]).unwrap();
            assert_eq!((read.timestamp_delta, read.offset_delta), (timestamp, offset.into()));
            assert_eq!((read.key, read.value), (key, value));
            assert!(read.headers().eq(headers.iter().map(|h| (h.key.as_bytes(), h.value))));
            assert!(Record::read(&mut &out[..len - 1]).is_err());
        }
    }
}
