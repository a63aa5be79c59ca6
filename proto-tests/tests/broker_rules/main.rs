//! What the producer takes for granted about brokers, asked of real Kafka in raw requests.

mod batches;
mod connections;
mod log;
#[path = "../../../tests/broker/raw.rs"]
mod raw;
mod replication;
mod sequences;
mod transactions;
#[path = "../../../tests/broker/txn.rs"]
mod txn;
