//! The records of a test, made at next to no cost.

use std::io::Read;
use std::num::NonZeroU32;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use bytesize::ByteSize;
use franker::{Header, ProducerRecord, SerializedRecord};
use regex::Regex;

use crate::args::Usage;
use crate::load::{OwnedHeader, borrow_headers};

/// Letters are drawn once. They repeat only after this many, which no codec looks back over.
const LETTERS: usize = 4 << 20;
/// Of one value, and of a file of them.
const MAX_LEN: ByteSize = ByteSize::gib(1);

pub struct Records {
    pub topic: String,
    pub keys: Keys,
    pub key_prefix: String,
    pub payloads: Payloads,
    pub headers: Vec<OwnedHeader>,
    pub seed: u64,
}

#[derive(Clone, Copy)]
pub enum Keys {
    Null,
    InTurn(NonZeroU32),
    Random(NonZeroU32),
}

pub enum Payloads {
    Letters { pool: Vec<u8>, len: usize },
    Listed { values: Vec<Box<[u8]>>, is_in_order: bool },
    Monotonic,
}

impl Payloads {
    pub fn letters(len: usize, seed: u64) -> Result<Self> {
        ensure!(len as u64 <= MAX_LEN.as_u64(), Usage("--record-size is at most 1 GiB"));
        let mut rng = fastrand::Rng::with_seed(seed);
        Ok(Self::Letters { pool: (0..LETTERS + len).map(|_| rng.u8(b'A'..=b'Z')).collect(), len })
    }

    pub(super) fn usual_len(&self) -> usize {
        match self {
            Self::Letters { len, .. } => *len,
            Self::Listed { values, .. } => {
                values.iter().map(|it| it.len()).sum::<usize>() / values.len()
            }
            Self::Monotonic => 8,
        }
    }
}

/// The values in a text file, of which there is at least one. Empty ones are left out.
pub fn read_payloads(path: &Path, delimiter: &Regex) -> Result<Vec<Box<[u8]>>> {
    let read = || {
        let mut bytes = Vec::new();
        std::fs::File::open(path)?.take(MAX_LEN.as_u64() + 1).read_to_end(&mut bytes)?;
        ensure!(bytes.len() as u64 <= MAX_LEN.as_u64(), "it is larger than {MAX_LEN}");
        let (text, _, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
        ensure!(!is_malformed, "it is not UTF-8 text");
        let values = delimiter.split(&text).filter(|value| !value.is_empty());
        let values: Vec<_> = values.map(|value| value.as_bytes().into()).collect();
        ensure!(!values.is_empty(), "it holds no value");
        Ok(values)
    };
    read().with_context(|| format!("--payload-file {}", path.display()))
}

/// One thread's way through the records.
pub(super) struct Maker<'a> {
    records: &'a Records,
    headers: Vec<Header<'a>>,
    rng: fastrand::Rng,
    /// In the letters, or in the list.
    position: usize,
    key: Vec<u8>,
    number: itoa::Buffer,
}

impl<'a> Maker<'a> {
    pub fn new(records: &'a Records, thread: u16, threads: u16) -> Self {
        let span = match &records.payloads {
            Payloads::Listed { values, .. } => values.len(),
            _ => LETTERS,
        };
        Self {
            records,
            headers: borrow_headers(&records.headers),
            rng: fastrand::Rng::with_seed(records.seed.wrapping_add(thread.into())),
            position: span * usize::from(thread) / usize::from(threads),
            key: records.key_prefix.clone().into(),
            number: itoa::Buffer::new(),
        }
    }

    #[inline(always)]
    pub fn make(&mut self, index: u64) -> SerializedRecord<'_> {
        let Records { topic, keys, key_prefix, payloads, .. } = self.records;
        let key = match *keys {
            Keys::Null => None,
            Keys::InTurn(range) => Some((index % u64::from(range.get())) as u32),
            Keys::Random(range) => Some(self.rng.u32(..range.get())),
        };
        if let Some(key) = key {
            self.key.truncate(key_prefix.len());
            self.key.extend_from_slice(self.number.format(key).as_bytes());
        }
        let value = match payloads {
            Payloads::Letters { pool, len } => {
                let start = self.position;
                self.position = (start + len) % LETTERS;
                &pool[start..start + len]
            }
            Payloads::Listed { values, is_in_order: true } => {
                let value = &values[self.position];
                self.position =
                    if self.position + 1 < values.len() { self.position + 1 } else { 0 };
                value
            }
            Payloads::Listed { values, .. } => &values[self.rng.usize(..values.len())],
            Payloads::Monotonic => self.number.format(index).as_bytes(),
        };
        ProducerRecord::new(topic)
            .key(key.map(|_| &self.key[..]))
            .value(Some(value))
            .headers(&self.headers)
    }
}
