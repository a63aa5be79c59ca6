//! `buffer.memory`: every batch's bytes come from here, and return here to be reused.

use std::collections::BTreeMap;
use std::sync::Arc;

use bytes::{Bytes, BytesMut};

use super::arena::Arena;
use super::waits::Waits;
use crate::sync::Mutex;

/// Charged with each buffer for its batch's bookkeeping, which tiny batches would otherwise hide.
const OVERHEAD: usize = 512;
/// Gaps between buffers take memory too. A buffer that found no gap to fit holds back so many times
/// its size, which makes room for the next ones.
const GAP_FACTOR: usize = 4;

#[derive(Debug)]
pub(crate) struct Budget {
    limit: usize,
    waits: Arc<Waits>,
    state: Mutex<State>,
}

#[derive(Debug, Default)]
struct State {
    in_use: usize,
    /// See [`GAP_FACTOR`].
    held_back: usize,
    /// Spare buffers by capacity. The last one back is the first one out, as it is still in cache.
    pool: BTreeMap<usize, Vec<BytesMut>>,
    arena: Arena,
}

/// Part of the budget, returned on drop.
#[derive(Debug)]
pub(crate) struct Buffer {
    pub bytes: BytesMut,
    /// If not, the arena had no room in one piece, and the bytes are freed after this use.
    is_from_arena: bool,
    budget: Arc<Budget>,
}

impl Budget {
    pub fn new(limit: usize, waits: Arc<Waits>) -> Arc<Self> {
        Arc::new(Self { limit, waits, state: Mutex::default() })
    }

    /// The largest buffer that fits when nothing else is buffered.
    pub fn max_buffer_len(&self) -> usize {
        self.limit - OVERHEAD
    }

    /// The bytes that batches hold now.
    pub fn in_use(&self) -> usize {
        self.state.lock().in_use
    }

    pub fn room(&self) -> usize {
        self.limit.saturating_sub(self.state.lock().charged())
    }

    /// A buffer of at least `len` bytes, if the budget has room.
    pub fn take(self: &Arc<Self>, len: usize) -> Option<Buffer> {
        self.take_up_to(len, self.limit)
    }

    /// A copy of `bytes`, made even if the budget is full, for a batch that replaces another.
    ///
    /// The sender must never wait for memory that only it can free. The debt is a few batches at
    /// most, and is repaid when the originals are dropped.
    pub fn overdraw(self: &Arc<Self>, bytes: &[u8]) -> Bytes {
        let mut buffer = self.take_up_to(bytes.len(), usize::MAX).expect("there is no ceiling");
        buffer.bytes[..bytes.len()].copy_from_slice(bytes);
        buffer.freeze(bytes.len())
    }

    fn take_up_to(self: &Arc<Self>, len: usize, ceiling: usize) -> Option<Buffer> {
        // Eight sizes to each doubling: few enough to be reused, with at most an eighth wasted.
        let step = (len.next_power_of_two() / 16).max(1);
        let capacity = len.next_multiple_of(step).min(self.max_buffer_len()).max(len);

        let mut state = self.state.lock();
        if state.charged() + capacity + OVERHEAD > ceiling {
            return None;
        }
        state.in_use += capacity + OVERHEAD;
        let piece = state.take(capacity, self.limit);
        let is_from_arena = piece.is_some();
        if !is_from_arena {
            state.held_back += GAP_FACTOR * capacity;
        }
        drop(state);

        let bytes = piece.unwrap_or_else(|| BytesMut::zeroed(capacity));
        Some(Buffer { bytes, is_from_arena, budget: self.clone() })
    }

    /// Frees the spare buffers, once no batch will be opened again.
    pub fn free_spares(&self) {
        let mut state = self.state.lock();
        (state.pool, state.arena) = Default::default();
    }
}

impl State {
    fn charged(&self) -> usize {
        self.in_use + self.held_back
    }

    /// A spare of this capacity; or a new buffer, made of other spares if it can be.
    fn take(&mut self, capacity: usize, limit: usize) -> Option<BytesMut> {
        if let Some(spare) = self.pool.get_mut(&capacity).and_then(Vec::pop) {
            return Some(spare);
        }
        loop {
            if let Some(piece) = self.arena.reuse(capacity) {
                return Some(piece);
            }
            match self.pool.values_mut().rev().find_map(Vec::pop) {
                Some(spare) => self.arena.restore(spare),
                None => return self.arena.grow(capacity, limit),
            }
        }
    }
}

impl Buffer {
    /// Moves the first `used` bytes to a buffer of at least `len`, if the budget has room.
    pub fn grow(&mut self, used: usize, len: usize) -> Option<()> {
        let mut other = self.budget.take(len)?;
        other.bytes[..used].copy_from_slice(&self.bytes[..used]);
        std::mem::swap(self, &mut other);
        other.discard();
        Some(())
    }

    /// Starts taking over the cache lines that later records will be written to, having just
    /// written `len` bytes up to `end`.
    ///
    /// The sender's core read them last. Otherwise each unlock would wait for it to let them go.
    #[inline(always)]
    #[cfg_attr(
        target_arch = "x86_64",
        allow(unsafe_code, reason = "two to three times the rate on distant cores")
    )]
    #[cfg_attr(not(target_arch = "x86_64"), allow(unused))]
    pub fn prefetch(&self, end: usize, len: usize) {
        const AHEAD: usize = 1024;
        #[cfg(target_arch = "x86_64")]
        for offset in (0..len.min(AHEAD)).step_by(64) {
            let line = self.bytes.as_ptr().wrapping_add(end + AHEAD - offset);
            // SAFETY: a prefetch is a hint, which reads and writes nothing and cannot fault.
            unsafe {
                std::arch::asm!("prefetchw [{}]", in(reg) line, options(nostack, readonly, preserves_flags))
            };
        }
    }

    /// Returns the buffer without waking a waiting send, for callers that hold a lock.
    pub fn discard(mut self) {
        self.give_back();
    }

    fn give_back(&mut self) {
        let bytes = std::mem::take(&mut self.bytes);
        let mut state = self.budget.state.lock();
        state.in_use -= bytes.len() + OVERHEAD;
        if self.is_from_arena {
            state.pool.entry(bytes.len()).or_default().push(bytes);
        } else {
            state.held_back -= GAP_FACTOR * bytes.len();
        }
    }

    /// Shares the first `len` bytes. The buffer is reused only when the last share is dropped, so
    /// a socket can finish writing a batch that has expired meanwhile.
    pub fn freeze(self, len: usize) -> Bytes {
        let mut bytes = Bytes::from_owner(self);
        bytes.truncate(len);
        bytes
    }
}

impl AsRef<[u8]> for Buffer {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        if !self.bytes.is_empty() {
            self.give_back();
            self.budget.waits.on_memory_freed();
        }
    }
}
