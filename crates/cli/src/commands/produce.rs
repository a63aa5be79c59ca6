//! `franker produce`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use encoding_rs::Encoding;
use encoding_rs_io::DecodeReaderBytesBuilder;
use franker_testdata::time::TimeField;
use franker_testdata::{Encoder, Format as ValueFormat};

use crate::args::{Delimiter, TimeArgs, Timestamp, Usage, ValueArgs};
use crate::input::{
    Clock, Csv, Dump, Fields, Files, Format, Inputs, Intake, Lines, Rejects, Values,
};
use crate::load::{FilingArgs, Load, LoadArgs};

/// In JSON a byte may take six, so a line may be this many requests longer than its record.
const ESCAPES: usize = 5;

const EXAMPLES: &str = r"Examples:
  echo hello | franker produce -b embedded -t greetings
  franker produce -b localhost:9092 -t logs -z zstd -H host=web-1 app.log app.log.1
  tail -F app.log | franker produce -F producer.properties -t logs
  printf 'user-7:paid\nuser-8:\n' | franker produce -b localhost:9092 -t orders -K : -Z
  find . -print0 | franker produce -b localhost:9092 -t paths -D '\x00'
  franker produce -b localhost:9092 -t orders --format csv \
      --key-from user --time-from paid orders.csv
  franker consume -b old:9092 -t orders -e -J | franker produce -b new:9092 --format jsonl

The exit status is 0 only if every record was acknowledged, or set aside by --rejects.";

/// Send a record for each line of files or standard input
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Produce {
    /// Read in order; `-` is standard input. Empty lines are skipped
    #[arg(value_name = "FILE", default_value = "-")]
    files: Vec<PathBuf>,

    /// What ends a line; may hold \n, \r, \t, \0 and \xNN. By default LF or CRLF, and a byte order mark
    /// is dropped. With -D every other byte is kept
    #[arg(short = 'D', long, allow_hyphen_values = true)]
    #[arg(value_parser = Delimiter::non_empty_parser())]
    delimiter: Option<Delimiter>,

    /// Split each line into key and value at the first of these
    #[arg(short = 'K', long, value_name = "DELIMITER", allow_hyphen_values = true)]
    #[arg(value_parser = Delimiter::non_empty_parser())]
    key_delimiter: Option<Delimiter>,

    /// With -K, send an empty key or value as null
    #[arg(short = 'Z', long)]
    null: bool,

    #[command(flatten)]
    load: LoadArgs,

    #[command(flatten)]
    input: InputArgs,

    #[command(flatten)]
    time: TimeArgs,

    #[command(flatten)]
    value: ValueArgs,

    #[command(flatten)]
    filing: FilingArgs,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Files")]
struct InputArgs {
    /// What the files hold
    #[arg(long, default_value = "lines")]
    format: FileFormat,

    /// Take the key from this field or column
    #[arg(long, value_name = "FIELD")]
    key_from: Option<String>,

    /// Take the event's time from this field or column. It gives the createdate header
    #[arg(long, value_name = "FIELD[:ENCODING]")]
    time_from: Option<TimeField>,

    /// Cut a time that is finer than its Avro column, rather than refuse it
    #[arg(long, requires = "schema")]
    truncate_times: bool,

    /// Write bad lines to this new file, and go on
    #[arg(long, value_name = "FILE")]
    rejects: Option<PathBuf>,

    /// Skip the first file's records before this line
    #[arg(long, value_name = "LINE", default_value_t = 1)]
    start_line: u64,

    /// The encoding of files with no byte order mark, such as windows-1252; by default UTF-8
    #[arg(long, value_parser = |it: &str| Encoding::for_label(it.as_bytes()).ok_or("there is no such encoding"))]
    encoding: Option<&'static Encoding>,

    /// What separates CSV cells; by default the one of , ; | and \t that the header has
    #[arg(long, value_name = "CHAR", value_parser = Delimiter::parser())]
    separator: Option<Delimiter>,

    /// The line of the CSV header, if a title comes before it
    #[arg(long, value_name = "LINE", value_parser = clap::value_parser!(u64).range(1..))]
    header_line: Option<u64>,

    /// With jsonl, let keys choose the partitions anew
    #[arg(long)]
    repartition: bool,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum FileFormat {
    /// A value a line, of any bytes
    Lines,
    /// Whole records, as consume -J and kcat -J print them
    Jsonl,
    /// A JSON value a line
    Json,
    /// A header line, and a value a row
    Csv,
}

/// What every format needs in order to run.
struct Job {
    load: Load,
    inputs: Inputs,
    delimiter: Option<Delimiter>,
    input: InputArgs,
    filing: FilingArgs,
    /// What makes the values, once there is such a thing.
    encoder: Option<Encoder>,
}

impl Produce {
    pub fn run(self) -> Result<ExitCode> {
        self.check()?;
        let Self { files, delimiter, key_delimiter, null, load, input, time, value, filing } = self;
        let load = load.resolve(input.format != FileFormat::Jsonl)?;
        let inputs = Inputs::check(files)?;
        let mut job = Job { load, inputs, delimiter, input, filing, encoder: None };
        match job.input.format {
            FileFormat::Lines => {
                let fields = Fields::new(
                    key_delimiter,
                    null,
                    value.value_format == Some(ValueFormat::String),
                );
                job.run(fields.delimiter_len(), fields)
            }
            FileFormat::Jsonl => {
                let keeps_timestamps = time.timestamp != Some(Timestamp::Now);
                let dump = Dump { keeps_partitions: !job.input.repartition, keeps_timestamps };
                job.run(0, dump)
            }
            FileFormat::Json => job.values(&time, &value).and_then(|values| job.run(0, values)),
            FileFormat::Csv => {
                let separator = job.input.separator.as_ref().map(|it| it.0[0]);
                let csv = Csv::new(
                    job.values(&time, &value)?,
                    separator,
                    job.input.header_line.unwrap_or(1),
                );
                job.run(0, csv)
            }
        }
    }

    /// Refuses flags that would have no effect.
    fn check(&self) -> Result<()> {
        let Self { input, time, value, .. } = self;
        let is = |format| input.format == format;
        let has_values = is(FileFormat::Json) || is(FileFormat::Csv);
        let is_raw = is(FileFormat::Lines)
            && matches!(value.value_format, Some(ValueFormat::String | ValueFormat::Bytes));
        let needs_time = time.has_headers()
            || (time.timestamp == Some(Timestamp::Event) && !is(FileFormat::Jsonl));
        let is_cell_separator =
            |it: &Delimiter| matches!(it.0[..], [byte @ ..0x80] if !b"\"\r\n".contains(&byte));
        let mistakes = [
            (
                self.key_delimiter.is_some() && !is(FileFormat::Lines),
                "-K is for --format lines; json and csv have --key-from",
            ),
            (
                (input.key_from.is_some() || input.time_from.is_some()) && !has_values,
                "--key-from and --time-from need --format json or csv",
            ),
            (
                (value.has_schema() || (value.value_format.is_some() && !is_raw)) && !has_values,
                "--schema, --registry and this --value-format need --format json or csv",
            ),
            (
                needs_time && input.time_from.is_none(),
                "--time-header and --timestamp event need --time-from",
            ),
            (
                (input.separator.is_some() || input.header_line.is_some()) && !is(FileFormat::Csv),
                "--separator and --header-line need --format csv",
            ),
            (
                !input.separator.iter().all(is_cell_separator),
                "--separator is one ASCII character, and no quote",
            ),
            (input.repartition && !is(FileFormat::Jsonl), "--repartition needs --format jsonl"),
        ];
        mistakes.into_iter().try_for_each(|(is_made, message)| {
            ensure!(!is_made, Usage(message));
            Ok(())
        })
    }
}

impl Job {
    fn values(&mut self, time: &TimeArgs, value: &ValueArgs) -> Result<Values> {
        let (format, schema) = value.load()?;
        let mut encoder = Encoder::new(format, schema)?
            .zone(time.zone.clone())
            .truncate_times(self.input.truncate_times);
        value.register(&mut encoder, self.load.topic())?;
        let clock = self
            .input
            .time_from
            .clone()
            .map(|field| Clock::new(field, &encoder, time.zone.clone(), time.resolve()));
        self.encoder = Some(encoder.clone());
        Ok(Values::new(encoder, self.input.key_from.clone(), clock))
    }

    /// `overhead` is how many bytes of a plain line may be left out of its record.
    fn run(self, overhead: usize, format: impl Format) -> Result<ExitCode> {
        let Self { mut load, inputs, delimiter, input, filing, encoder } = self;
        filing.apply(&mut load, encoder.as_ref(), None)?;
        let limit =
            load.config().get("max.request.size").and_then(|size| size.parse::<usize>().ok());
        let limit = limit.context("max.request.size is not set")?;
        let ending = delimiter.as_ref().map_or(b"\n".to_vec(), |it| it.0.to_vec());
        let is_text = input.format != FileFormat::Lines;
        let lines = match is_text {
            true => Lines::new(delimiter, limit, limit.saturating_mul(ESCAPES)).taking_cr(),
            false => Lines::new(delimiter, limit, overhead),
        };
        let mut decoding = DecodeReaderBytesBuilder::new();
        decoding.encoding(input.encoding.filter(|&it| it != encoding_rs::UTF_8));
        decoding.bom_override(true).utf8_passthru(true).strip_bom(true);
        let decoding = (is_text || input.encoding.is_some()).then_some(decoding);

        let rejects =
            input.rejects.as_deref().map(|path| Rejects::create(path, ending)).transpose()?;
        let can_resume = !load.config().is_set("transactional.id");
        let mut intake = Intake::new(format, input.start_line, rejects, can_resume, limit);
        intake.refuses_replacements = input.encoding.is_some_and(|encoding| {
            let (.., is_unmappable) = encoding.encode("\u{fffd}");
            is_unmappable
        });
        load.run(Files::new(inputs, lines, decoding, intake))
    }
}
