//! Record batch v2: a 61-byte header, then the records, which alone are compressed.

use bytes::{Buf, BufMut, Bytes};

use super::DecodeError;
use super::checksum::BodyChecksum;
use super::compression::Compression;

pub const HEADER_LEN: usize = 61;
const MAGIC: i8 = 2;
/// The base offset and the length field, which the length does not count.
const PREFIX_LEN: usize = 12;
const MAGIC_AT: usize = 16;
const CRC_AT: usize = 17;
/// The checksum covers everything from the attributes on.
const ATTRIBUTES_AT: usize = 21;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BatchHeader {
    pub base_offset: i64,
    pub partition_leader_epoch: i32,
    pub attributes: i16,
    pub last_offset_delta: i32,
    pub base_timestamp: i64,
    pub max_timestamp: i64,
    pub producer_id: i64,
    pub producer_epoch: i16,
    pub base_sequence: i32,
    pub record_count: i32,
}

impl BatchHeader {
    const CODEC_MASK: i16 = 0x07;
    pub const LOG_APPEND_TIME: i16 = 0x08;
    pub const TRANSACTIONAL: i16 = 0x10;
    pub const CONTROL: i16 = 0x20;

    /// The header of a batch that a producer sends, before it is stamped.
    pub fn new(codec: Compression, records: u32, base_timestamp: i64, max_timestamp: i64) -> Self {
        Self {
            base_offset: 0,
            partition_leader_epoch: -1,
            attributes: codec as i16,
            last_offset_delta: records as i32 - 1,
            base_timestamp,
            max_timestamp,
            producer_id: -1,
            producer_epoch: -1,
            base_sequence: -1,
            record_count: records as i32,
        }
    }

    pub fn codec(&self) -> Result<Compression, DecodeError> {
        let codec = Compression::ALL.get((self.attributes & Self::CODEC_MASK) as usize);
        codec.copied().ok_or(DecodeError::Invalid("compression codec"))
    }

    /// The bytes that go in front of `body`, with its length and checksum.
    pub fn encode(&self, body: &[u8]) -> [u8; HEADER_LEN] {
        self.encode_with(body, None)
    }

    /// The same, without reading a body whose checksum is known.
    pub fn encode_with(&self, body: &[u8], checksum: Option<BodyChecksum>) -> [u8; HEADER_LEN] {
        let mut header = [0; HEADER_LEN];
        let mut out = &mut header[..];
        out.put_i64(self.base_offset);
        out.put_i32((HEADER_LEN - PREFIX_LEN + body.len()) as i32);
        out.put_i32(self.partition_leader_epoch);
        out.put_i8(MAGIC);
        out.put_u32(0);
        out.put_i16(self.attributes);
        out.put_i32(self.last_offset_delta);
        out.put_i64(self.base_timestamp);
        out.put_i64(self.max_timestamp);
        out.put_i64(self.producer_id);
        out.put_i16(self.producer_epoch);
        out.put_i32(self.base_sequence);
        out.put_i32(self.record_count);
        let crc = crc32c::crc32c(&header[ATTRIBUTES_AT..]);
        let crc = checksum.map_or_else(|| crc32c::crc32c_append(crc, body), |it| it.after(crc));
        header[CRC_AT..ATTRIBUTES_AT].copy_from_slice(&crc.to_be_bytes());
        header
    }
}

/// A batch as it was received. Its body may be compressed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RecordBatch {
    pub header: BatchHeader,
    bytes: Bytes,
}

impl RecordBatch {
    /// Takes one batch off the front of `input`, without checking its checksum.
    ///
    /// [`DecodeError::Truncated`] leaves `input` as it was: a fetch may end in part of a batch.
    pub fn read(input: &mut Bytes) -> Result<Self, DecodeError> {
        let magic = *input.get(MAGIC_AT).ok_or(DecodeError::Truncated)? as i8;
        if magic != MAGIC {
            return Err(DecodeError::Magic(magic));
        }
        let mut fields = input.get(..HEADER_LEN).ok_or(DecodeError::Truncated)?;
        let base_offset = fields.get_i64();
        let len = usize::try_from(fields.get_i32()).unwrap_or(0) + PREFIX_LEN;
        if len < HEADER_LEN {
            return Err(DecodeError::Invalid("batch length"));
        }
        if len > input.len() {
            return Err(DecodeError::Truncated);
        }
        let partition_leader_epoch = fields.get_i32();
        fields.advance(ATTRIBUTES_AT - MAGIC_AT);
        let header = BatchHeader {
            base_offset,
            partition_leader_epoch,
            attributes: fields.get_i16(),
            last_offset_delta: fields.get_i32(),
            base_timestamp: fields.get_i64(),
            max_timestamp: fields.get_i64(),
            producer_id: fields.get_i64(),
            producer_epoch: fields.get_i16(),
            base_sequence: fields.get_i32(),
            record_count: fields.get_i32(),
        };
        Ok(Self { header, bytes: input.split_to(len) })
    }

    pub fn verify_checksum(&self) -> Result<(), DecodeError> {
        let stated = (&self.bytes[CRC_AT..]).get_u32();
        let matches = stated == crc32c::crc32c(&self.bytes[ATTRIBUTES_AT..]);
        matches.then_some(()).ok_or(DecodeError::Checksum)
    }

    /// The whole batch, header included.
    pub fn bytes(&self) -> &Bytes {
        &self.bytes
    }

    pub fn body(&self) -> Bytes {
        self.bytes.slice(HEADER_LEN..)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sample() -> (BatchHeader, Vec<u8>) {
        let header = BatchHeader {
            producer_id: 7,
            producer_epoch: 2,
            base_sequence: 40,
            ..BatchHeader::new(Compression::Lz4, 3, 1000, 1002)
        };
        (header, [&header.encode(b"body")[..], b"body"].concat())
    }

    #[test]
    fn a_batch_reads_back_as_written() {
        let (header, bytes) = sample();
        let batch = RecordBatch::read(&mut bytes.into()).unwrap();
        assert_eq!((batch.header, &batch.body()[..]), (header, &b"body"[..]));
        assert_eq!(batch.header.codec(), Ok(Compression::Lz4));
        assert_eq!(batch.verify_checksum(), Ok(()));
    }

    #[test]
    fn the_checksum_covers_every_byte_from_the_attributes_on() {
        let (_, bytes) = sample();
        for at in ATTRIBUTES_AT..bytes.len() {
            let mut damaged = bytes.clone();
            damaged[at] ^= 1;
            let batch = RecordBatch::read(&mut damaged.into()).unwrap();
            assert_eq!(batch.verify_checksum(), Err(DecodeError::Checksum));
        }
    }

    #[test]
    fn part_of_a_batch_is_left_unread() {
        let (_, bytes) = sample();
        for len in 0..bytes.len() {
            let mut input = Bytes::copy_from_slice(&bytes[..len]);
            assert_eq!(RecordBatch::read(&mut input), Err(DecodeError::Truncated));
            assert_eq!(input.len(), len);
        }
    }
}
