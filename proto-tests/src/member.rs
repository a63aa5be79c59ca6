//! One of Java's consumers as a member of the group that is named like a topic.

use serde::Deserialize;
use serde_json::json;

use crate::Topic;

/// What a group knows a consumer by.
#[derive(Clone, Debug, Deserialize)]
pub struct Membership {
    /// The member id.
    pub id: String,
    /// The group's generation when the member last joined.
    pub generation: i32,
}

impl Topic {
    /// Has the consumer join, or join again, which begins a new generation.
    pub fn rebalance(&self) -> Membership {
        self.call("rebalance", &[], json!({})).last().unwrap()
    }

    /// Closes the consumer.
    pub fn leave_group(&self) {
        self.administer("leave_group", json!({}));
    }

    /// The group's offset in partition 0, without waiting for an open transaction to end.
    pub fn listed_offset(&self) -> Option<i64> {
        self.call("listed_offset", &[], json!({})).last()
    }
}
