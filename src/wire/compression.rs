//! The four codecs, each in the framing that brokers accept.

use std::fmt;
use std::io::{self, Read};

use bytes::{Buf, Bytes};
use zstd::zstd_safe::CParameter;

use super::DecodeError;

/// How the records of a batch are compressed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Compression {
    /// Not at all.
    #[default]
    None = 0,
    /// gzip: slow, and read by everything.
    Gzip = 1,
    /// Snappy.
    Snappy = 2,
    /// LZ4: the fastest.
    Lz4 = 3,
    /// Zstandard: the smallest for its speed.
    Zstd = 4,
}

impl Compression {
    /// Every codec, in the order of its number on the wire.
    pub const ALL: [Self; 5] = [Self::None, Self::Gzip, Self::Snappy, Self::Lz4, Self::Zstd];

    /// The codec as `compression.type` spells it.
    pub fn name(self) -> &'static str {
        ["none", "gzip", "snappy", "lz4", "zstd"][self as usize]
    }
}

impl fmt::Display for Compression {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// Magic, then what Java writes: independent blocks of 64 KiB, no checksums but the header's own.
const LZ4_FRAME_HEADER: [u8; 7] = [0x04, 0x22, 0x4d, 0x18, 0x60, 0x40, 0x82];
const LZ4_BLOCK_LEN: usize = 64 * 1024;
const LZ4_STORED_BLOCK: u32 = 1 << 31;
/// What level 3 means for a stream, which is how Java compresses. For an input known to be short
/// zstd would look for matches of four, which takes longer and gains nothing on records.
const ZSTD_STREAM_MATCH: CParameter = CParameter::MinMatch(5);
/// Starts the block framing of Java's snappy library. Two version numbers follow.
const XERIAL_MAGIC: &[u8] = b"\x82SNAPPY\0";
const XERIAL_HEADER_LEN: usize = 16;

/// Compresses one batch after another, reusing the codec's state and its output buffer.
pub struct Compressor {
    codec: Compression,
    level: i32,
    state: Option<State>,
    output: Vec<u8>,
}

enum State {
    Gzip(flate2::Compress),
    Snappy(Box<snap::raw::Encoder>),
    Lz4(lz4_flex::block::CompressTable),
    Zstd(zstd::bulk::Compressor<'static>),
}

impl Compressor {
    /// `level` counts for gzip (1 to 9, or -1 for its default) and for zstd.
    pub fn new(codec: Compression, level: i32) -> Self {
        Self { codec, level, state: None, output: Vec::new() }
    }

    pub fn codec(&self) -> Compression {
        self.codec
    }

    /// The compressed form of `input`, or `None` if that is no smaller.
    pub fn compress(&mut self, input: &[u8]) -> Option<&[u8]> {
        if self.state.is_none() {
            self.state = State::new(self.codec, self.level);
        }
        let state = self.state.as_mut()?;
        // Snappy has the worst expansion of the four, so its bound serves all.
        let bound = snap::raw::max_compress_len(input.len()) + 64;
        if self.output.len() < bound {
            self.output = vec![0; bound];
        }
        let len = state.compress(input, &mut self.output)?;
        (len < input.len()).then(|| &self.output[..len])
    }
}

impl State {
    fn new(codec: Compression, level: i32) -> Option<Self> {
        Some(match codec {
            Compression::None => return None,
            Compression::Gzip => {
                let level = u32::try_from(level)
                    .map_or_else(|_| Default::default(), flate2::Compression::new);
                Self::Gzip(flate2::Compress::new_gzip(level, 15))
            }
            Compression::Snappy => Self::Snappy(Box::new(snap::raw::Encoder::new())),
            Compression::Lz4 => Self::Lz4(lz4_flex::block::CompressTable::large()),
            Compression::Zstd => {
                let mut zstd = zstd::bulk::Compressor::new(level).ok()?;
                if level == zstd::DEFAULT_COMPRESSION_LEVEL {
                    zstd.set_parameter(ZSTD_STREAM_MATCH).ok()?;
                }
                Self::Zstd(zstd)
            }
        })
    }

    fn compress(&mut self, input: &[u8], out: &mut [u8]) -> Option<usize> {
        match self {
            Self::Gzip(gzip) => {
                gzip.reset();
                let status = gzip.compress(input, out, flate2::FlushCompress::Finish).ok()?;
                (status == flate2::Status::StreamEnd).then(|| gzip.total_out() as usize)
            }
            Self::Snappy(snappy) => snappy.compress(input, out).ok(),
            Self::Lz4(table) => lz4_frame(input, out, table),
            Self::Zstd(zstd) => zstd.compress_to_buffer(input, out).ok(),
        }
    }
}

/// Frames the blocks here because the library's frame encoder copies its input first.
fn lz4_frame(
    input: &[u8],
    out: &mut [u8],
    table: &mut lz4_flex::block::CompressTable,
) -> Option<usize> {
    let mut at = LZ4_FRAME_HEADER.len();
    out[..at].copy_from_slice(&LZ4_FRAME_HEADER);
    for block in input.chunks(LZ4_BLOCK_LEN) {
        let (prefix, data) = out[at..].split_at_mut(4);
        let mut len = lz4_flex::block::compress_into_with_table(block, data, table).ok()?;
        let mut flag = 0;
        if len >= block.len() {
            (len, flag) = (block.len(), LZ4_STORED_BLOCK);
            data[..len].copy_from_slice(block);
        }
        prefix.copy_from_slice(&(len as u32 | flag).to_le_bytes());
        at += 4 + len;
    }
    out[at..at + 4].fill(0);
    Some(at + 4)
}

/// The records of a batch body, which may take at most `limit` bytes once decompressed.
pub fn decompress(codec: Compression, body: Bytes, limit: usize) -> Result<Bytes, DecodeError> {
    let mut out = Vec::new();
    let mut read = |reader: &mut dyn Read| reader.take(limit as u64 + 1).read_to_end(&mut out);
    let len = match codec {
        Compression::None => return Ok(body),
        Compression::Gzip => read(&mut flate2::bufread::MultiGzDecoder::new(&body[..])),
        Compression::Lz4 => read(&mut lz4_flex::frame::FrameDecoder::new(&body[..])),
        Compression::Zstd => {
            zstd::Decoder::with_buffer(&body[..]).and_then(|mut decoder| read(&mut decoder))
        }
        Compression::Snappy => read_snappy(&body, &mut out, limit),
    };
    match len {
        Ok(len) if len > limit => Err(DecodeError::TooLarge(limit)),
        Ok(_) => Ok(out.into()),
        Err(error) => Err(DecodeError::Decompress(error.to_string())),
    }
}

/// Reads one raw block or Java's framing. Stops, with the size reached, before passing `limit`.
fn read_snappy(body: &[u8], out: &mut Vec<u8>, limit: usize) -> io::Result<usize> {
    /// The format's best case is 64 bytes from three.
    const MAX_RATIO: usize = 22;
    let framed = body.starts_with(XERIAL_MAGIC);
    let mut rest = if framed { body.get(XERIAL_HEADER_LEN..).unwrap_or_default() } else { body };
    while !rest.is_empty() {
        let len = if framed { rest.try_get_u32()? as usize } else { rest.len() };
        let block = rest.split_off(..len).ok_or(io::ErrorKind::UnexpectedEof)?;
        let (start, declared) = (out.len(), snap::raw::decompress_len(block)?);
        if declared / MAX_RATIO > block.len() {
            return Err(io::ErrorKind::InvalidData.into());
        }
        if declared > limit - start {
            return Ok(start.saturating_add(declared));
        }
        out.resize(start + declared, 0);
        snap::raw::Decoder::new().decompress(block, &mut out[start..])?;
    }
    Ok(out.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    const CODECS: &[Compression] = Compression::ALL.split_at(1).1;

    fn noise(len: usize) -> Vec<u8> {
        let mut bytes = vec![0; len];
        fastrand::Rng::with_seed(1).fill(&mut bytes);
        bytes
    }

    #[test]
    fn a_reused_compressor_round_trips_mixed_data() {
        let mixed = [vec![b'a'; 100_000], noise(150_000), vec![b'b'; 10]].concat();
        for &codec in CODECS {
            let mut compressor = Compressor::new(codec, 3);
            for input in [&mixed[..500], &mixed, &mixed[..LZ4_BLOCK_LEN]] {
                let body = Bytes::copy_from_slice(compressor.compress(input).unwrap());
                assert_eq!(decompress(codec, body, input.len()).unwrap(), input, "{codec}");
            }
        }
    }

    #[test]
    fn data_that_would_grow_is_left_alone() {
        for codec in Compression::ALL {
            assert_eq!(Compressor::new(codec, 3).compress(&noise(200_000)), None, "{codec}");
        }
    }

    #[test]
    fn decompression_stops_at_the_limit() {
        for &codec in CODECS {
            let body = Compressor::new(codec, 3).compress(&[0; 100_000]).unwrap().to_vec();
            assert_eq!(decompress(codec, body.into(), 99_999), Err(DecodeError::TooLarge(99_999)));
        }
    }

    #[test]
    fn garbage_is_an_error() {
        for &codec in CODECS {
            let result = decompress(codec, noise(100).into(), 1 << 30);
            assert!(matches!(result, Err(DecodeError::Decompress(_))), "{codec}: {result:?}");
        }
    }
}
