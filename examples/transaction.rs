//! Copies a topic to another exactly once: each batch of copies commits together with its offset.
//!
//! `cargo run --example transaction`

use franker::broker::Broker;
use franker::reader::{self, OwnedRecord};
use franker::{ErrorKind, GroupOffsets, Producer, ProducerRecord, TransactionalProducer};

const GROUP: &str = "shouter";

#[tokio::main]
async fn main() -> franker::Result<()> {
    let broker = Broker::start()?;
    let source = Producer::connect(broker.config()).await?;
    for word in ["all", "or", "nothing"] {
        source.enqueue(ProducerRecord::new("words").value(word)).await?;
    }
    source.close().await?;

    let config = broker.config().transactional_id("shouter-1");
    let mut producer = TransactionalProducer::connect(config).await?;
    for records in reader::read_all(&broker.config(), "words").await?.chunks(2) {
        let mut result = copy(&mut producer, records).await;
        for _ in 0..3 {
            result = match result {
                // It may have happened, so copying again could duplicate.
                Err(error) if error.kind() == ErrorKind::CommitUnknown => {
                    producer.retry_commit().await
                }
                // None of it is visible, so it is safe to do again.
                Err(error) if !error.is_fatal() => copy(&mut producer, records).await,
                settled => settled,
            };
        }
        result?;
    }
    producer.close().await?;

    for record in broker.records("shouts")? {
        println!("{}", record.value_str().unwrap_or_default());
    }
    Ok(())
}

/// An early return drops the transaction, which aborts it.
async fn copy(
    producer: &mut TransactionalProducer,
    records: &[OwnedRecord],
) -> franker::Result<()> {
    let transaction = producer.begin().await?;
    for record in records {
        let shout = record.value_str().map(str::to_uppercase);
        transaction.enqueue(ProducerRecord::new("shouts").value(shout)).await?;
    }
    if let Some(last) = records.last() {
        let offsets = GroupOffsets::new(GROUP).offset("words", last.partition, last.offset + 1);
        transaction.send_offsets(offsets).await?;
    }
    transaction.commit().await
}
