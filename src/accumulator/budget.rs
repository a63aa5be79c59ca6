//! `buffer.memory`: every batch's bytes come from here, and return here to be reused.

use std::collections::BTreeMap;
use std::sync::Arc;

use bytes::Bytes;

use super::waits::Waits;
use crate::sync::Mutex;

/// Charged with each buffer for its batch's bookkeeping, which tiny batches would otherwise hide.
const OVERHEAD: usize = 512;

#[derive(Debug)]
pub(crate) struct Budget {
    limit: usize,
    waits: Arc<Waits>,
    state: Mutex<State>,
}

#[derive(Debug, Default)]
struct State {
    in_use: usize,
    pooled: usize,
    /// Spare buffers by capacity. The last one back is the first one out, as it is still in cache.
    pool: BTreeMap<usize, Vec<Box<[u8]>>>,
}

/// Part of the budget, returned on drop.
#[derive(Debug)]
pub(crate) struct Buffer {
    pub bytes: Box<[u8]>,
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
        if state.in_use + capacity + OVERHEAD > ceiling {
            return None;
        }
        state.in_use += capacity + OVERHEAD;
        let spare = state.take_spare(capacity);
        while state.in_use + state.pooled > self.limit
            && let Some((&largest, _)) = state.pool.iter().rfind(|(_, spares)| !spares.is_empty())
        {
            state.take_spare(largest);
        }
        drop(state);

        let bytes = spare.unwrap_or_else(|| vec![0; capacity].into());
        Some(Buffer { bytes, budget: self.clone() })
    }

    fn give_back(&self, bytes: Box<[u8]>) {
        let charge = bytes.len() + OVERHEAD;
        let mut state = self.state.lock();
        state.in_use -= charge;
        if state.in_use + state.pooled + charge <= self.limit {
            state.pooled += charge;
            state.pool.entry(bytes.len()).or_default().push(bytes);
        }
    }

    /// Frees the spare buffers, once no batch will be opened again.
    pub fn free_spares(&self) {
        let mut state = self.state.lock();
        state.pool.clear();
        state.pooled = 0;
    }
}

impl State {
    fn take_spare(&mut self, capacity: usize) -> Option<Box<[u8]>> {
        let spare = self.pool.get_mut(&capacity)?.pop()?;
        self.pooled -= capacity + OVERHEAD;
        Some(spare)
    }
}

impl Buffer {
    /// Moves the first `used` bytes to a buffer of at least `len`, if the budget has room.
    pub fn grow(&mut self, used: usize, len: usize) -> Option<()> {
        let mut other = self.budget.take(len)?;
        other.bytes[..used].copy_from_slice(&self.bytes[..used]);
        std::mem::swap(&mut self.bytes, &mut other.bytes);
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
        self.budget.give_back(std::mem::take(&mut self.bytes));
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
            self.budget.give_back(std::mem::take(&mut self.bytes));
            self.budget.waits.on_memory_freed();
        }
    }
}
