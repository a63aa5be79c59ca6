//! Fetches and decodes objects, several at a time and within a bound on memory.

use std::io::{self, BufRead, Read};
use std::sync::Arc;

use bytes::{Buf, Bytes};
use foldhash::HashMap;
use futures_util::stream::{BoxStream, FuturesUnordered};
use futures_util::{StreamExt, TryStreamExt};
use tokio::runtime::Handle;
use tokio::sync::Semaphore;
use tokio::task::spawn_blocking;

use super::rows::Decoder;
use super::survey::Object;
use crate::Format;
use crate::manifest::Header;
use crate::store::{Entry, Store, StoreError};

/// How many objects are read at once, and how many bytes of them are in memory.
const MAX_READS: usize = 16;
const MEMORY: u32 = 48 << 20;
/// A larger object is decoded as it arrives.
const MAX_WHOLE_LEN: u32 = MEMORY / 2;

pub struct Reader {
    pub store: Store,
    decoder: Arc<Decoder>,
    memory: Semaphore,
}

/// The objects of the last listing that this one has not had yet.
pub struct Known {
    pub objects: HashMap<String, Object>,
    pub has_news: bool,
}

impl Reader {
    pub fn new(store: &Store, header: &Header) -> Self {
        let (decoder, memory) = (Decoder::new(header).into(), Semaphore::new(MEMORY as usize));
        Self { store: store.clone(), decoder, memory }
    }

    /// Gives each object its rows.
    pub async fn read_all(
        &self,
        objects: impl Iterator<Item = &mut Object>,
        known: &mut Known,
    ) -> Result<(), StoreError> {
        let mut reads = Vec::new();
        for object in objects {
            match known.objects.remove(&object.entry.key).filter(|it| it.entry == object.entry) {
                Some(unchanged) => object.rows = unchanged.rows,
                None => reads.push(object),
            }
        }
        known.has_news |= !reads.is_empty();
        let mut running = FuturesUnordered::new();
        for object in reads {
            running.push(self.read(object));
            if running.len() >= MAX_READS {
                running.try_next().await?;
            }
        }
        running.try_collect().await
    }

    async fn read(&self, object: &mut Object) -> Result<(), StoreError> {
        let (Entry { key, size, .. }, coding) = (&object.entry, object.coding);
        let _share = self.memory.acquire_many((*size).min(MAX_WHOLE_LEN.into()) as u32).await;
        let decoder = self.decoder.clone();
        let decoding = if *size <= MAX_WHOLE_LEN.into() || coding.format == Format::Parquet {
            let content = self.store.get(key).await;
            content.map(|content| spawn_blocking(move || decoder.whole(coding, content)))
        } else {
            self.store.read(key).await.map(|pieces| {
                let mut input =
                    Arriving { pieces, piece: Bytes::new(), runtime: Handle::current() };
                spawn_blocking(move || decoder.stream(coding, &mut input))
            })
        };
        let decoded = match decoding {
            // Removed since the listing, so it holds nothing.
            Err(StoreError::NotFound(_)) => return Ok(()),
            decoding => decoding?.await.unwrap_or_else(|_| Err(io::Error::other("it is damaged"))),
        };
        object.rows = match decoded.map_err(io::Error::downcast::<StoreError>) {
            Ok(rows) => Ok(rows),
            Err(Ok(failure)) => return Err(failure),
            Err(Err(damage)) => Err(format!("{:.300}", damage.to_string())),
        };
        Ok(())
    }
}

/// An object's stream, for a blocking thread.
struct Arriving {
    pieces: BoxStream<'static, Result<Bytes, StoreError>>,
    piece: Bytes,
    runtime: Handle,
}

impl BufRead for Arriving {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        while self.piece.is_empty() {
            let Some(piece) = self.runtime.block_on(self.pieces.next()) else { break };
            self.piece = piece.map_err(io::Error::other)?;
        }
        Ok(&self.piece)
    }

    fn consume(&mut self, len: usize) {
        self.piece.advance(len);
    }
}

impl Read for Arriving {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.fill_buf()?.read(buffer).inspect(|&len| self.consume(len))
    }
}
