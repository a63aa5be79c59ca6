//! The faults that a test can ask for.

use std::sync::PoisonError;
use std::time::Duration;

use super::connection::Kind;
use super::{Broker, Cluster};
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

    /// Answers the next `requests` requests for a producer id with `code`. Calls queue up.
    pub fn fail_next_init_producer_id(&self, requests: usize, code: ErrorCode) {
        self.with_cluster(|cluster| cluster.fail_next_init_producer_id(requests, code));
    }

    /// Holds the next produce request for `delay` before handling it, even if its client has left
    /// by then. Calls queue up.
    pub fn delay_next_produce(&self, delay: Duration) {
        self.shared.lock().gate(Kind::Produce).delays.push_back(delay);
    }

    /// Handles the next produce request, then closes its connection in place of answering. Calls
    /// queue up.
    pub fn lose_next_produce_answer(&self) {
        self.shared.lock().gate(Kind::Produce).answers_to_lose += 1;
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
        self.shared.lock().gate(Kind::Produce).paused = true;
    }

    /// Ends [`Self::pause_produce`].
    pub fn resume_produce(&self) {
        self.shared.change(|state| state.gate(Kind::Produce).paused = false);
    }

    /// How many produce requests have arrived. One that is held counts; those behind it do not yet.
    pub fn produce_requests(&self) -> u64 {
        self.shared.lock().gate(Kind::Produce).arrivals
    }

    /// Blocks the thread until [`Self::produce_requests`] is at least `count`, and those that are
    /// not held have been handled. Fails after 30 seconds.
    pub fn wait_for_produce_requests(&self, count: u64) -> Result<()> {
        self.wait_for(Kind::Produce, count)
    }

    fn wait_for(&self, kind: Kind, count: u64) -> Result<()> {
        let arrived = &self.shared.arrived;
        let (mut state, _) = arrived
            .wait_timeout_while(self.shared.lock(), WAIT_LIMIT, |it| it.gate(kind).arrivals < count)
            .unwrap_or_else(PoisonError::into_inner);
        match state.gate(kind).arrivals {
            seen if seen >= count => Ok(()),
            seen => Err(Error::connection(format_args!(
                "only {seen} of {count} {kind:?} requests arrived within {WAIT_LIMIT:?}"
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

    /// Closes a node's port and connections. The running nodes take over its partitions and
    /// transactions, and no record is lost.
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

/// Faults in transactions. EndTxn is the request that commits or aborts one.
impl Broker {
    /// Answers the next `requests` EndTxn requests with `code`, and ends no transaction for them.
    /// Calls queue up.
    pub fn fail_next_end_txn(&self, requests: usize, code: ErrorCode) {
        self.with_cluster(|cluster| cluster.fail_next_end_txn(requests, code));
    }

    /// Like [`Self::delay_next_produce`].
    pub fn delay_next_end_txn(&self, delay: Duration) {
        self.shared.lock().gate(Kind::EndTxn).delays.push_back(delay);
    }

    /// Like [`Self::lose_next_produce_answer`].
    pub fn lose_next_end_txn_answer(&self) {
        self.shared.lock().gate(Kind::EndTxn).answers_to_lose += 1;
    }

    /// Like [`Self::pause_produce`].
    pub fn pause_end_txn(&self) {
        self.shared.lock().gate(Kind::EndTxn).paused = true;
    }

    /// Ends [`Self::pause_end_txn`].
    pub fn resume_end_txn(&self) {
        self.shared.change(|state| state.gate(Kind::EndTxn).paused = false);
    }

    /// Like [`Self::produce_requests`].
    pub fn end_txn_requests(&self) -> u64 {
        self.shared.lock().gate(Kind::EndTxn).arrivals
    }

    /// Like [`Self::wait_for_produce_requests`].
    pub fn wait_for_end_txn_requests(&self, count: u64) -> Result<()> {
        self.wait_for(Kind::EndTxn, count)
    }

    /// Aborts every open transaction and fences its producer, as if it had timed out.
    pub fn expire_transactions(&self) {
        self.with_cluster(Cluster::expire_transactions);
    }

    /// The node that coordinates every transactional id and group: at first node 1, and `None`
    /// while every node is stopped.
    pub fn coordinator(&self) -> Option<i32> {
        self.shared.lock().cluster.coordinator()
    }

    /// Makes a running node the coordinator. Transactions and offsets go with it, and the old one
    /// answers `NOT_COORDINATOR`.
    pub fn move_coordinator(&self, node_id: i32) -> Result<()> {
        self.with_cluster(|cluster| cluster.move_coordinator(node_id))
    }
}
