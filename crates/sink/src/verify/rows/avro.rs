//! Avro's container file. `franker-testdata` decodes each datum.

use std::collections::HashMap;
use std::io::{self, BufRead, Read};

use franker::wire::varint;
use franker_testdata::avro::Schema;
use franker_testdata::time::Zone;

use super::{MAX_PIECE_LEN, Rows, damaged};
use crate::manifest::IdField;

const MAGIC: [u8; 4] = *b"Obj\x01";
const MAX_METADATA: u64 = 1000;

pub fn read(input: &mut dyn BufRead, field: &IdField, rows: &mut Rows) -> io::Result<()> {
    if array(input)? != MAGIC {
        return Err(damaged("it is not an Avro file"));
    }
    let (metadata, marker) = (metadata(input)?, array::<16>(input)?);
    let get = |name: &str| metadata.get(name.as_bytes()).map(|it| String::from_utf8_lossy(it));
    let schema = Schema::parse(&get("avro.schema").unwrap_or_default())
        .map_err(|error| damaged(format_args!("its schema is bad: {error}")))?;
    let (codec, mut json) = (get("avro.codec").unwrap_or("null".into()), Vec::new());
    while !input.fill_buf()?.is_empty() {
        let (count, block) = (long(input)?, unpack(&codec, sized(input)?)?);
        let mut data = &block[..];
        for _ in 0..count {
            json.clear();
            schema.next_to_json(&mut data, &Zone::UTC, &mut json).map_err(damaged)?;
            rows.push(field.in_json(&json).as_ref())?;
        }
        if !data.is_empty() || array(input)? != marker {
            return Err(damaged("a block does not end where it should"));
        }
    }
    Ok(())
}

fn metadata(input: &mut dyn BufRead) -> io::Result<HashMap<Vec<u8>, Vec<u8>>> {
    let mut entries = HashMap::new();
    loop {
        let count = match long(input)? {
            0 => return Ok(entries),
            count @ ..0 => long(input).map(|_size| count.unsigned_abs())?,
            count => count.unsigned_abs(),
        };
        if count > MAX_METADATA - entries.len() as u64 {
            return Err(damaged("its header is too large"));
        }
        for _ in 0..count {
            entries.insert(sized(input)?, sized(input)?);
        }
    }
}

fn unpack(codec: &str, block: Vec<u8>) -> io::Result<Vec<u8>> {
    match codec {
        "null" => Ok(block),
        "deflate" => bounded(flate2::bufread::DeflateDecoder::new(&block[..])),
        "bzip2" => bounded(bzip2::bufread::BzDecoder::new(&block[..])),
        "zstandard" => bounded(zstd::Decoder::with_buffer(&block[..])?),
        "snappy" => {
            let (packed, checksum) = block.split_last_chunk().ok_or_else(cut_off)?;
            check_len(snap::raw::decompress_len(packed)?)?;
            let data = snap::raw::Decoder::new().decompress_vec(packed)?;
            let is_intact = crc32fast::hash(&data) == u32::from_be_bytes(*checksum);
            if is_intact { Ok(data) } else { Err(damaged("a block's checksum is wrong")) }
        }
        _ => Err(damaged(format_args!("its codec, {codec:.40}, is not one of the sink's"))),
    }
}

fn bounded(input: impl Read) -> io::Result<Vec<u8>> {
    let mut data = Vec::new();
    check_len(input.take(MAX_PIECE_LEN as u64 + 1).read_to_end(&mut data)?).map(|()| data)
}

fn check_len(len: usize) -> io::Result<()> {
    if len > MAX_PIECE_LEN { Err(damaged("a block is larger than 64 MiB")) } else { Ok(()) }
}

fn sized(input: &mut dyn BufRead) -> io::Result<Vec<u8>> {
    let len = long(input)? as u64;
    Some(bounded(input.take(len))?).filter(|data| data.len() as u64 == len).ok_or_else(cut_off)
}

fn long(input: &mut dyn BufRead) -> io::Result<i64> {
    let mut bytes = [0; varint::MAX_LEN];
    for byte in &mut bytes {
        [*byte] = array(input)?;
        if *byte < 0x80 {
            break;
        }
    }
    varint::read(&mut &bytes[..])
        .map(varint::unzigzag)
        .ok_or_else(|| damaged("a number is too long"))
}

fn array<const N: usize>(input: &mut dyn BufRead) -> io::Result<[u8; N]> {
    let mut bytes = [0; N];
    match input.read_exact(&mut bytes) {
        Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => Err(cut_off()),
        result => result.map(|()| bytes),
    }
}

fn cut_off() -> io::Error {
    damaged("it is cut off")
}
