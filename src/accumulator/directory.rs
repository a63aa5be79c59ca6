//! Finds a topic by name, with no lock and no reference count: this runs for every record.

use std::hash::BuildHasher;
use std::sync::{Arc, OnceLock};

use foldhash::fast::RandomState;

use super::topic::Topic;

/// A hash trie that only grows. Each level is indexed by two more bits of the name's hash.
///
/// Only topics that exist are added. They stay, because their sequence numbers must.
#[derive(Debug, Default)]
pub(super) struct Directory {
    root: Slot,
    hasher: RandomState,
}

type Slot = OnceLock<Box<Node>>;

#[derive(Debug)]
struct Node {
    topic: Arc<Topic>,
    children: [Slot; 4],
}

impl Directory {
    #[inline]
    pub fn get(&self, name: &str) -> Option<&Topic> {
        // The first topic, which is often the only one, is found without hashing.
        let first = &self.root.get()?.topic;
        if *first.name == *name { Some(first) } else { self.find(name).ok() }
    }

    /// For the sender's thread alone.
    pub fn insert(&self, topic: Arc<Topic>) {
        if let Err(slot) = self.find(&topic.name) {
            slot.get_or_init(|| Box::new(Node { topic, children: Default::default() }));
        }
    }

    /// The topic, or the empty slot where it belongs.
    fn find(&self, name: &str) -> Result<&Topic, &Slot> {
        let (mut slot, mut hash) = (&self.root, self.hasher.hash_one(name));
        while let Some(node) = slot.get() {
            if *node.topic.name == *name {
                return Ok(&node.topic);
            }
            slot = &node.children[(hash & 3) as usize];
            hash = hash.rotate_right(2);
        }
        Err(slot)
    }
}
