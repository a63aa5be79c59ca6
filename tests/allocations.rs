//! Counts allocations in the whole process, so this binary has one test and nothing runs beside it.

use std::alloc::System;

use franker::broker::Broker;
use franker::{Compression, Json, Producer, ProducerRecord};
use stats_alloc::{INSTRUMENTED_SYSTEM, Region, StatsAlloc};

#[global_allocator]
static ALLOCATOR: &StatsAlloc<System> = &INSTRUMENTED_SYSTEM;

const RECORDS: usize = 200_000;

#[derive(serde::Serialize)]
struct Order {
    id: usize,
}

/// Every form of send, with a key, a header, and a value that needs the scratch buffer.
async fn send_all(producer: &Producer) {
    let blocking = franker::blocking::Producer::from(producer.clone());
    for id in 0..RECORDS {
        let record =
            ProducerRecord::new("t").key(id as i32 % 2).value(Json(Order { id })).header("h", "v");
        match id % 4 {
            0 => producer.enqueue(record).await.unwrap(),
            1 => drop(producer.send(record).await.unwrap()),
            2 => drop(producer.try_send(record).unwrap()),
            _ => blocking.enqueue(record).unwrap(),
        }
    }
    producer.flush().await.unwrap();
}

#[tokio::test]
async fn nothing_is_allocated_for_each_record_on_any_thread() {
    let broker = Broker::builder().discard_records().start().unwrap();
    for codec in [Compression::None, Compression::Lz4] {
        // Only full batches, so that their number does not depend on the machine's speed.
        let config =
            broker.config().compression(codec).linger(std::time::Duration::from_secs(3600));
        let producer = Producer::connect(config).await.unwrap();
        send_all(&producer).await;

        let region = Region::new(ALLOCATOR);
        send_all(&producer).await;
        let change = region.change();
        // What is left is for each batch and request, and includes the broker's share.
        let allocations = change.allocations + change.reallocations;
        assert!(allocations < RECORDS / 100, "{codec}: {allocations} allocations");
    }
}
