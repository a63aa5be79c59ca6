//! The memory that buffers are cut from.
//!
//! Buffers are made on some threads and freed on others, in sizes that change with the load. A
//! general allocator keeps what is freed for the thread that made it, and so ends up holding
//! `buffer.memory` several times over.

use std::collections::{BTreeMap, BTreeSet};

use bytes::BytesMut;

/// All that a quiet producer needs.
const FIRST_SLAB_LEN: usize = 2 << 20;
const LATER_SLAB_LEN: usize = 32 << 20;

#[derive(Debug, Default)]
pub(super) struct Arena {
    /// The bytes of all slabs.
    reserved: usize,
    /// The end of the last slab, which has never been used.
    fresh: BytesMut,
    /// Pieces that were restored, by address. Neighbours are joined.
    holes: BTreeMap<usize, BytesMut>,
    /// The length and address of each.
    lens: BTreeSet<(usize, usize)>,
}

impl Arena {
    /// `len` bytes from the smallest hole that has them.
    pub fn reuse(&mut self, len: usize) -> Option<BytesMut> {
        let &(_, address) = self.lens.range((len, 0)..).next()?;
        let mut hole = self.remove(address)?;
        let piece = hole.split_to(len);
        self.insert(hole);
        Some(piece)
    }

    /// Takes back a piece, and makes it a hole.
    pub fn restore(&mut self, mut piece: BytesMut) {
        let start = address(&piece);
        let before = self.holes.range(..start).next_back();
        let before = before.filter(|&(at, hole)| at + hole.len() == start).map(|(&at, _)| at);
        if let Some(before) = before.and_then(|at| self.remove(at)) {
            piece = self.join(before, piece);
        }
        if let Some(after) = self.remove(address(&piece) + piece.len()) {
            piece = self.join(piece, after);
        }
        self.insert(piece);
    }

    /// `len` bytes that have never been used, if the arena can have them within `limit`.
    pub fn grow(&mut self, len: usize, limit: usize) -> Option<BytesMut> {
        if self.fresh.len() < len {
            let is_first = self.reserved == 0;
            let wanted = if is_first { FIRST_SLAB_LEN } else { LATER_SLAB_LEN };
            let slab_len = wanted.max(len).min(limit - self.reserved);
            // The system gives it pages only as they are written.
            let mut slab = (slab_len >= len).then(|| BytesMut::zeroed(slab_len))?;
            if !is_first {
                ask_for_huge_pages(&mut slab);
            }
            self.reserved += slab_len;
            let rest = std::mem::replace(&mut self.fresh, slab);
            self.restore(rest);
        }
        Some(self.fresh.split_to(len))
    }

    /// Both as one. If they are of two slabs, the first becomes a hole and the second is returned.
    fn join(&mut self, mut first: BytesMut, second: BytesMut) -> BytesMut {
        let Err(second) = first.try_unsplit(second) else { return first };
        self.insert(first);
        second
    }

    fn insert(&mut self, hole: BytesMut) {
        if !hole.is_empty() {
            self.lens.insert((hole.len(), address(&hole)));
            self.holes.insert(address(&hole), hole);
        }
    }

    fn remove(&mut self, address: usize) -> Option<BytesMut> {
        let hole = self.holes.remove(&address)?;
        self.lens.remove(&(hole.len(), address));
        Some(hole)
    }
}

/// A full buffer is larger than the caches, and is read much faster from few pages.
#[cfg(target_os = "linux")]
#[allow(unsafe_code, reason = "a third more records of 10 KB a second")]
fn ask_for_huge_pages(slab: &mut [u8]) {
    const HUGE_PAGE: usize = 2 << 20;
    let start = slab.as_ptr().align_offset(HUGE_PAGE).min(slab.len());
    let pages = &mut slab[start..];
    let len = pages.len() - pages.len() % HUGE_PAGE;
    // SAFETY: the pages are the slab's own, and this advice changes no byte. It may be refused.
    unsafe { libc::madvise(pages.as_mut_ptr().cast(), len, libc::MADV_HUGEPAGE) };
}

#[cfg(not(target_os = "linux"))]
fn ask_for_huge_pages(_: &mut [u8]) {}

fn address(piece: &[u8]) -> usize {
    piece.as_ptr().addr()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pieces_restored_in_any_order_are_whole_slabs_again() {
        const LIMIT: usize = 3 * FIRST_SLAB_LEN;
        let (mut arena, mut rng) = (Arena::default(), fastrand::Rng::with_seed(1));
        let mut pieces = Vec::new();
        for _ in 0..5000 {
            let len = rng.usize(1..100_000);
            match arena.reuse(len).or_else(|| arena.grow(len, LIMIT)) {
                Some(piece) => {
                    assert_eq!(piece.len(), len);
                    pieces.push(piece);
                }
                None => arena.restore(pieces.swap_remove(rng.usize(..pieces.len()))),
            }
        }
        pieces.push(arena.fresh.split());
        pieces.into_iter().for_each(|piece| arena.restore(piece));
        let lens: Vec<_> = arena.lens.iter().map(|(len, _)| len / FIRST_SLAB_LEN).collect();
        assert_eq!((lens, arena.reserved), (vec![1, 2], LIMIT));
    }
}
