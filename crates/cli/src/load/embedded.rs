//! `-b embedded`: a broker that lives for one load, and then shows what it received.

use std::fmt::Write;

use anyhow::Result;
use bytesize::ByteSize;
use franker::ErrorCode;
use franker::broker::{Broker, PartitionStats};
use franker::reader::{BorrowedRecord, Reader};

use super::Outlook;
use super::outlet::Template;
use super::report::Report;
use crate::console::{self, counted};
use crate::output::{self, excerpt};

const PARTITIONS: i32 = 3;
const MEMORY_LIMIT: ByteSize = ByteSize::gib(1);
/// A load that is expected to be larger is only counted. The margin is for a poor estimate.
const MAX_KEPT: ByteSize = ByteSize::mib(512);
const MAX_PARTITIONS_SHOWN: usize = 32;
const SAMPLES: usize = 3;
const SAMPLE_LEN: usize = 300;

pub(super) struct Embedded {
    broker: Broker,
    keeps_records: bool,
}

impl Embedded {
    pub fn start(outlook: Outlook, template: &Template) -> Result<Self> {
        let added = outlook.records.unwrap_or(0).saturating_mul(template.added_len() as u64);
        let keeps_records = outlook.bytes.saturating_add(added) <= MAX_KEPT.as_u64();
        let mut builder =
            Broker::builder().partitions(PARTITIONS).memory_limit(MEMORY_LIMIT.as_u64() as usize);
        if !keeps_records {
            builder = builder.discard_records();
            console::note(format_args!(
                "the load is over {MAX_KEPT}, so the embedded broker checks and counts records but keeps none"
            ));
        }
        Ok(Self { broker: builder.start()?, keeps_records })
    }

    pub fn address(&self) -> String {
        self.broker.bootstrap_servers()
    }

    /// Prints the broker's own counts, and a few records fetched from it.
    pub async fn show(&self, topic: &str, report: &Report) -> Result<()> {
        let code = report.failure.as_ref().and_then(franker::Error::code);
        if code == Some(ErrorCode::POLICY_VIOLATION) {
            console::note(format_args!(
                "-b embedded holds {MEMORY_LIMIT}; for more, run `franker broker` with --discard or --memory-limit"
            ));
        }
        let stats = self.broker.stats(topic)?;
        let mut text = String::new();
        write_counts(topic, &stats, &mut text)?;
        if self.keeps_records {
            self.write_samples(topic, &stats, &mut text).await?;
        }
        output::print(text.as_bytes()).map(drop)
    }

    /// The first records, from as many partitions as possible.
    async fn write_samples(
        &self,
        topic: &str,
        stats: &[PartitionStats],
        out: &mut String,
    ) -> Result<()> {
        let filled = (0..).zip(stats).filter(|(_, stats)| stats.records > 0);
        let partitions: Vec<i32> = filled.map(|(partition, _)| partition).take(SAMPLES).collect();
        for &partition in &partitions {
            let reader = Reader::builder(&self.broker.config(), topic).partition(partition);
            let mut reader = reader.open().await?;
            let mut wanted = SAMPLES.div_ceil(partitions.len());
            while wanted > 0
                && let Some(batch) = reader.next_batch().await?
            {
                batch.records().take(wanted).try_for_each(|record| write_sample(&record, out))?;
                wanted = wanted.saturating_sub(batch.len());
            }
        }
        Ok(())
    }
}

fn write_counts(topic: &str, stats: &[PartitionStats], out: &mut String) -> std::fmt::Result {
    let records = counted(stats.iter().map(|it| it.records).sum(), "record");
    writeln!(out, "\nThe embedded broker received {records} in topic '{topic}':\n")?;
    writeln!(out, "  partition     records        size")?;
    for (partition, stats) in stats.iter().enumerate().take(MAX_PARTITIONS_SHOWN) {
        let size = ByteSize::b(stats.bytes).to_string();
        writeln!(out, "  {partition:>9} {:>11} {size:>11}", stats.records)?;
    }
    if let Some(rest @ [_, ..]) = stats.get(MAX_PARTITIONS_SHOWN..) {
        let records: u64 = rest.iter().map(|it| it.records).sum();
        writeln!(out, "  {:>9} {records:>11}", format!("{} more", rest.len()))?;
    }
    Ok(())
}

fn write_sample(record: &BorrowedRecord<'_>, out: &mut String) -> std::fmt::Result {
    let show = |field| excerpt(field, SAMPLE_LEN);
    writeln!(out, "\npartition {}, offset {}", record.partition, record.offset)?;
    writeln!(out, "  key     {}", show(record.key))?;
    for (name, value) in record.headers() {
        writeln!(out, "  header  {}={}", show(Some(name)), show(value))?;
    }
    writeln!(out, "  value   {}", show(record.value))
}
