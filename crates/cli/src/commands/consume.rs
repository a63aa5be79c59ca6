//! `franker consume`.

use std::io::{self, IsTerminal};
use std::num::NonZeroUsize;
use std::process::{self, ExitCode};
use std::thread;
use std::time::Duration;

use anyhow::Result;
use franker::reader::{IsolationLevel, Reader, Start};

use crate::args::{ClusterArgs, Delimiter, TopicArgs, Usage};
use crate::output::{self, Format, Json, Plain, Printer};
use crate::signals::Signals;

/// How long a signal waits for a write to end. A pager may never take the rest.
const WRITE_PATIENCE: Duration = Duration::from_millis(500);

const EXAMPLES: &str = r"Examples:
  franker consume -b localhost:9092 -t logs -o end
  franker consume -b localhost:9092 -t orders -p 0 -o -10 -e -K '\t' -Z
  franker consume -b localhost:9092 -t events -e -J > events.jsonl
  franker consume -b localhost:9092 -t orders -X isolation.level=read_uncommitted";

/// Print the records of a topic
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Consume {
    #[command(flatten)]
    topic: TopicArgs,

    /// Where to start in each partition: beginning, end, an offset, or -N for N before the end
    #[arg(short, long, default_value = "beginning", allow_negative_numbers = true)]
    #[arg(value_parser = parse_offset)]
    offset: Start,

    /// Exit at the end of the topic, in place of waiting for more
    #[arg(short, long)]
    exit: bool,

    /// Exit after this many records
    #[arg(short, long)]
    count: Option<NonZeroUsize>,

    /// Print each record whole, as JSON
    #[arg(short = 'J', long)]
    json: bool,

    /// What follows each record; may hold \n, \r, \t, \0 and \xNN
    #[arg(short = 'D', long, default_value = r"\n", allow_hyphen_values = true)]
    #[arg(value_parser = Delimiter::parser())]
    delimiter: Delimiter,

    /// Print the key, and then this, before each value
    #[arg(short = 'K', long, value_name = "DELIMITER", allow_hyphen_values = true)]
    #[arg(value_parser = Delimiter::parser())]
    key_delimiter: Option<Delimiter>,

    /// Print NULL for a key or value that is null or empty
    #[arg(short = 'Z', long)]
    null: bool,

    #[command(flatten)]
    cluster: ClusterArgs,
}

impl Consume {
    /// The worker fetches while this thread formats and writes.
    #[tokio::main(worker_threads = 1)]
    pub async fn run(mut self) -> Result<ExitCode> {
        let isolation_level = parse_isolation_level(self.cluster.take_setting("isolation.level"))?;
        let cluster = self.cluster.resolve()?;
        if cluster.is_embedded {
            let message = "-b embedded starts empty, so there is nothing to consume: \
                           run `franker broker`, and give its address to each command";
            return Err(Usage(message).into());
        }
        let reader = Reader::builder(&cluster.config, &self.topic.name)
            .partition(self.topic.partition())
            .start(self.offset)
            .isolation_level(isolation_level)
            .follow(!self.exit);

        let is_terminal = io::stdout().is_terminal();
        let format = if self.json {
            Format::Json(Json::new(&self.topic.name, is_terminal))
        } else {
            let key_delimiter = self.key_delimiter;
            Format::Plain(Plain { key_delimiter, shows_null: self.null, is_terminal })
        };
        let printer = Printer::new(format, self.delimiter);
        let count = self.count.map_or(usize::MAX, NonZeroUsize::get);

        let reader = reader.open().await?;
        tokio::spawn(exit_between_writes(Signals::catch()?));
        tokio::select! {
            result = copy(reader, printer, count) => result?,
            () = output::closed() => {}
        }
        Ok(ExitCode::SUCCESS)
    }
}

async fn copy(mut reader: Reader, mut printer: Printer, mut count: usize) -> Result<()> {
    while count > 0 && printer.is_open() {
        let at_hand = tokio::select! {
            biased;
            next = reader.next_batch() => next.ok().flatten(),
            () = async {} => None,
        };
        // Nothing stays unprinted during a wait, or behind the end or an error: both are final.
        let batch = match at_hand {
            Some(batch) => batch,
            None => {
                printer.flush()?;
                let Some(batch) = reader.next_batch().await? else { break };
                batch
            }
        };
        batch.records().take(count).try_for_each(|record| printer.print(&record))?;
        count = count.saturating_sub(batch.len());
    }
    printer.flush()
}

/// Keeps a signal from leaving half a record at the end of a file.
async fn exit_between_writes(mut signals: Signals) {
    let status = i32::from(signals.next().await.status());
    thread::spawn(move || {
        let _no_write = io::stdout().lock();
        process::exit(status)
    });
    tokio::time::sleep(WRITE_PATIENCE).await;
    process::exit(status)
}

fn parse_isolation_level(value: Option<String>) -> Result<IsolationLevel, Usage> {
    match value.as_deref() {
        None | Some("read_committed") => Ok(IsolationLevel::ReadCommitted),
        Some("read_uncommitted") => Ok(IsolationLevel::ReadUncommitted),
        Some(_) => Err(Usage("-X isolation.level takes read_committed or read_uncommitted")),
    }
}

fn parse_offset(text: &str) -> Result<Start, &'static str> {
    match (text, text.parse::<i64>()) {
        ("beginning", _) => Ok(Start::Beginning),
        ("end", _) => Ok(Start::End),
        (_, Ok(offset @ 0..)) => Ok(Start::Offset(offset)),
        (_, Ok(offset)) => Ok(Start::BeforeEnd(offset.unsigned_abs())),
        _ => Err("expected beginning, end, an offset, or -N for N before the end"),
    }
}
