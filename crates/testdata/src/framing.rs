//! Confluent's framing: a zero, the schema's id, for Protobuf the message's place, then the body.

use franker::wire::varint;

use crate::Result;

const MAGIC: u8 = 0;

/// The schema's id, and what follows it.
pub fn split(value: &[u8]) -> Result<(u32, &[u8])> {
    match value.split_first_chunk::<5>() {
        Some((&[MAGIC, ref id @ ..], rest)) => Ok((u32::from_be_bytes(*id), rest)),
        _ => bail!("the value does not start with a zero and a schema's id"),
    }
}

/// For Protobuf: the indexes that lead to the message in its file, and the body.
pub fn split_indexes(mut rest: &[u8]) -> Result<(Vec<usize>, &[u8])> {
    let mut index =
        || usize::try_from(read_long(&mut rest)?).map_err(|_| error!("an index is negative"));
    let indexes = match index()? {
        0 => vec![0],
        count => (0..count).map(|_| index()).collect::<Result<_>>()?,
    };
    Ok((indexes, rest))
}

/// What comes before each body. Avro has no indexes.
pub(crate) fn prefix(id: u32, indexes: &[usize]) -> Vec<u8> {
    let mut prefix = [&[MAGIC][..], &id.to_be_bytes()].concat();
    match indexes {
        [] => {}
        [0] => prefix.push(0),
        _ => {
            [indexes.len()].iter().chain(indexes).for_each(|&it| write_long(it as i64, &mut prefix))
        }
    }
    prefix
}

/// A zigzag varint, which is also Avro's `long`.
#[inline]
pub(crate) fn write_long(number: i64, out: &mut Vec<u8>) {
    let mut bytes = [0; varint::MAX_LEN];
    let unused = varint::write(&mut bytes, varint::zigzag(number)).len();
    out.extend_from_slice(&bytes[..varint::MAX_LEN - unused]);
}

#[inline]
pub(crate) fn read_long(input: &mut &[u8]) -> Result<i64> {
    varint::read(input).map(varint::unzigzag).ok_or_else(|| error!("a number is cut off"))
}
