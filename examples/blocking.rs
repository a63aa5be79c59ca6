//! Sends each line of standard input, with no async runtime and the settings of a file.
//!
//! `cargo run --example blocking -- client.properties logs < app.log`

use std::io::BufRead;

use franker::blocking::Producer;
use franker::{BoxError, Config, ProducerRecord};

fn main() -> Result<(), BoxError> {
    let arguments = Vec::from_iter(std::env::args().skip(1));
    let [settings, topic] = &arguments[..] else {
        return Err("usage: blocking SETTINGS_FILE TOPIC".into());
    };
    tracing_subscriber::fmt().with_writer(std::io::stderr).init();

    let producer = Producer::connect(Config::from_file(settings)?)?;
    for line in std::io::stdin().lock().split(b'\n') {
        // Waits only while the buffer is full.
        producer.enqueue(ProducerRecord::new(topic).value(line?))?;
    }
    // Fails if any record did.
    producer.close()?;
    println!("{} written", producer.progress().written);
    Ok(())
}
