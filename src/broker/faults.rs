//! The faults that a test can ask for.

use std::sync::PoisonError;
use std::time::Duration;

use super::Broker;
use crate::error::{Error, Result};
use crate::wire::ErrorCode;

/// Turns a test that would hang into one that fails.
const WAIT_LIMIT: Duration = Duration::from_secs(30);

/// Faults. "The next produce request" is the next to reach any node, from any client.
impl Broker {
    /// Answers every batch of the next `requests` produce requests with `code`, and writes none
    /// of them. Calls queue up.
    pub fn fail_next_produce(&self, requests: usize, code: ErrorCode) {
        self.with_cluster(|cluster| cluster.fail_next_produce(requests, code));
    }

    /// Holds the next produce request for `delay` before handling it, even if its client has left
    /// by then. Calls queue up.
    pub fn delay_next_produce(&self, delay: Duration) {
        self.shared.lock().delays.push_back(delay);
    }

    /// Handles the next produce request, then closes its connection in place of answering. Calls
    /// queue up.
    pub fn lose_next_produce_answer(&self) {
        self.shared.lock().answers_to_lose += 1;
    }

    /// Acts as if a quota were used up: each produce answer carries `time`, and its connection is
    /// not read for that long. [`Duration::ZERO`] ends this.
    pub fn throttle_produce(&self, time: Duration) {
        let time_ms = time.as_millis().try_into().unwrap_or(i32::MAX);
        self.with_cluster(|cluster| cluster.set_throttle_time(time_ms));
    }

    /// Holds every produce request until [`Self::resume_produce`]. A connection handles requests in
    /// order, so those behind a held one wait too.
    pub fn pause_produce(&self) {
        self.shared.lock().paused = true;
    }

    /// Ends [`Self::pause_produce`].
    pub fn resume_produce(&self) {
        self.shared.change(|state| state.paused = false);
    }

    /// How many produce requests have arrived. One that is held counts; those behind it do not yet.
    pub fn produce_requests(&self) -> u64 {
        self.shared.lock().produce_requests
    }

    /// Blocks the thread until [`Self::produce_requests`] is at least `count`, and those that are
    /// not held have been handled. Fails after 30 seconds.
    pub fn wait_for_produce_requests(&self, count: u64) -> Result<()> {
        let arrived = &self.shared.produce_arrived;
        let (state, _) = arrived
            .wait_timeout_while(self.shared.lock(), WAIT_LIMIT, |now| now.produce_requests < count)
            .unwrap_or_else(PoisonError::into_inner);
        match state.produce_requests {
            seen if seen >= count => Ok(()),
            seen => Err(Error::connection(format_args!(
                "only {seen} of {count} produce requests arrived within {WAIT_LIMIT:?}"
            ))),
        }
    }

    /// The node that leads a partition; `None` while every node is stopped.
    pub fn leader(&self, topic: &str, partition: i32) -> Result<Option<i32>> {
        self.shared.lock().cluster.leader(topic, partition)
    }

    /// Gives a partition to a running node. Its records and producer state go with it.
    pub fn move_leader(&self, topic: &str, partition: i32, node_id: i32) -> Result<()> {
        self.with_cluster(|cluster| cluster.move_leader(topic, partition, node_id))
    }

    /// Closes a node's port and connections. The running nodes take over its partitions, and no
    /// record is lost.
    pub fn stop_node(&self, node_id: i32) -> Result<()> {
        self.with_cluster(|cluster| cluster.stop_node(node_id).map(|()| cluster.elect_leaders()))?;
        self.server.close(node_id)
    }

    /// Starts a stopped node again on its old port. It takes the partitions that have no leader.
    pub fn start_node(&self, node_id: i32) -> Result<()> {
        self.with_cluster(|cluster| cluster.start_node(node_id).map(|()| cluster.elect_leaders()))?;
        self.server.open(node_id)
    }
}
