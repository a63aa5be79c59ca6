//! Keeps the last partition for one large tenant, and spreads the others over the rest.
//!
//! `cargo run --example partitioner`

use franker::broker::Broker;
use franker::{Partitioner, Producer, ProducerRecord, SerializedRecord};

/// Keys are `tenant/order`. A record with no key is left to the producer.
fn by_tenant(record: &SerializedRecord<'_>, partitions: i32) -> Option<i32> {
    let tenant = record.key?.split(|&byte| byte == b'/').next()?;
    let last = partitions - 1;
    if tenant == b"acme" || last == 0 {
        return Some(last);
    }
    // Not the standard library's hasher, which may change with the compiler and move every key.
    Some((crc32fast::hash(tenant) % last as u32) as i32)
}

#[tokio::main]
async fn main() -> franker::Result<()> {
    let broker = Broker::builder().partitions(4).start()?;
    let producer =
        Producer::connect(broker.config().partitioner(Partitioner::custom(by_tenant))).await?;
    for key in ["acme/1", "bakery/1", "acme/2", "cinema/1", "bakery/2"] {
        let ack =
            producer.send(ProducerRecord::new("orders").key(key).value("paid")).await?.await?;
        println!("{key} is on partition {}", ack.partition);
    }
    producer.close().await
}
