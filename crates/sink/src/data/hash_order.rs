//! The order in which a `java.util.HashMap` gives its entries, and so the sink writes them.

use super::Value;

/// Of `new HashMap<>()`.
pub const USUAL_CAPACITY: usize = 16;

/// Of `new HashMap<>(other)`.
pub fn capacity_of_copy(len: usize) -> usize {
    len * 4 / 3 + 1
}

/// Orders entries that were put in this order into a map of this initial capacity. Keys other than
/// strings stay as they are.
pub fn arrange(entries: &mut [(Value, Value)], capacity: usize) {
    let mut buckets = capacity.next_power_of_two();
    while entries.len() > buckets * 3 / 4 {
        buckets *= 2;
    }
    entries.sort_by_cached_key(|(key, _)| {
        let Value::String(text) = key else { return 0 };
        let step = |hash: u32, unit: u16| hash.wrapping_mul(31).wrapping_add(unit.into());
        let hash = text.encode_utf16().fold(0, step);
        (hash ^ hash >> 16) as usize % buckets
    });
}
