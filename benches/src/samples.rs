//! The records that contestants cycle through, the same on every run.

use std::io::Write;

use anyhow::Result;
use franker_testdata::Format;
use franker_testdata::events::{Clock, Fields, Generator, Plan};
use franker_testdata::time::Zone;

use rules::workload::{Keys, Values, Workload, topic_name};

/// More than a codec's window can see again, so that nothing compresses by repeating.
const POOL_BYTES: usize = 4 << 20;
const MAX_SAMPLES: usize = 50_000;
pub const KEY_PREFIX: &str = "user-";
pub const KEY_RANGE: u32 = 1_000_000;

/// The file that [`rules::racer::Job`] names.
pub fn write(workload: &Workload, mut out: impl Write) -> Result<()> {
    let mut rng = fastrand::Rng::with_seed(2);
    for (index, value) in values(workload.values)?.iter().enumerate() {
        let key = match workload.keys {
            Keys::None => String::new(),
            Keys::Varied => user(&mut rng),
            Keys::One => format!("{KEY_PREFIX}{}", KEY_RANGE / 2),
        };
        writeln!(out, "{}\t{key}\t{value}", topic_name(index % workload.topics))?;
    }
    Ok(out.flush()?)
}

pub fn values(values: Values) -> Result<Vec<String>> {
    let count = |len: usize| (POOL_BYTES / len).min(MAX_SAMPLES);
    let Values::Json(len) = values else { return built_in_events(count(225) as u64) };
    let mut rng = fastrand::Rng::with_seed(1);
    Ok((0..count(len)).map(|_| json(len, &mut rng)).collect())
}

fn built_in_events(count: u64) -> Result<Vec<String>> {
    let clock = Clock::Between("2024-08-01".parse()?, "2024-09-01".parse()?);
    let mut generator = Generator::built_in(Format::Json, Fields::default(), Zone::UTC)?;
    let value = |event| Ok(str::from_utf8(generator.generate(&event)?.value)?.to_owned());
    Plan { count, clock, ..Plan::DEFAULT }.events()?.map(value).collect()
}

fn user(rng: &mut fastrand::Rng) -> String {
    format!("{KEY_PREFIX}{}", rng.u32(..KEY_RANGE))
}

/// An [`rules::event::Event`] of exactly `len` bytes, or a string if there is no room for one.
fn json(len: usize, rng: &mut fastrand::Rng) -> String {
    const ACTIONS: [&str; 6] = ["view", "click", "search", "add_to_cart", "purchase", "refund"];
    const END: &str = r#"],"trace":""}"#;
    let hex = |len, rng: &mut fastrand::Rng| (0..len).map(|_| rng.digit(16)).collect::<String>();
    let mut text = format!(r#"{{"id":{},"user":"{}","items":["#, rng.u32(..), user(rng));
    if text.len() + END.len() > len {
        return format!(r#""{}""#, hex(len - 2, rng));
    }
    loop {
        let comma = if text.ends_with('[') { "" } else { "," };
        let (action, sku, cents) =
            (ACTIONS[rng.usize(..ACTIONS.len())], rng.u32(..50_000), rng.u32(..100_000));
        let item = format!(r#"{comma}{{"action":"{action}","sku":{sku},"cents":{cents}}}"#);
        if text.len() + item.len() + END.len() > len {
            break;
        }
        text += &item;
    }
    format!(r#"{text}],"trace":"{}"}}"#, hex(len - text.len() - END.len(), rng))
}
