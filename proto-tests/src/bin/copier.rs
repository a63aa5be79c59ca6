//! A consume-transform-produce loop for the soak to kill: `copier SERVERS INPUT OUTPUT`.
//!
//! It prints the name of each step, and takes it when it reads a line. The line for `resume` is the
//! offset of the group, which is named like the input.

use std::{env, io};

use franker::blocking::TransactionalProducer;
use franker::reader::blocking::read_all;
use franker::{BoxError, Config, GroupOffsets, ProducerRecord};

const RECORDS_PER_TRANSACTION: usize = 50;

fn await_turn(step: &str) -> Result<String, BoxError> {
    println!("{step}");
    Ok(io::stdin().lines().next().ok_or("the test has ended")??)
}

fn main() -> Result<(), BoxError> {
    let [_, servers, input, output] = &Vec::from_iter(env::args())[..] else {
        return Err("usage: copier SERVERS INPUT OUTPUT".into());
    };
    let config = Config::new(servers);
    let records = read_all(&config, input)?;
    await_turn("connect")?;
    let mut producer = TransactionalProducer::connect(config.transactional_id(output))?;
    let partitions = producer.partition_count(output)?;
    // Only now is the offset final: connecting has ended what the last copier left open.
    let start: usize = await_turn("resume")?.parse()?;
    for chunk in records[start..].chunks(RECORDS_PER_TRANSACTION) {
        let transaction = producer.begin()?;
        await_turn("send")?;
        for record in chunk {
            let value = format!("{}copied", record.value_str().ok_or("a value is not text")?);
            let partition = record.offset as i32 % partitions;
            transaction.enqueue(ProducerRecord::new(output).partition(partition).value(&*value))?;
        }
        transaction.flush()?;
        await_turn("offsets")?;
        let next = chunk[chunk.len() - 1].offset + 1;
        transaction.send_offsets(GroupOffsets::new(input).offset(input, 0, next))?;
        await_turn("commit")?;
        transaction.commit()?;
    }
    Ok(producer.close()?)
}
