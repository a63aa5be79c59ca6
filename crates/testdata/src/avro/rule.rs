//! Reads `arg.properties`, the annotations of kafka-connect-datagen.

use std::ops::Range;

use serde_json::Value;

use super::regex::Regex;
use super::{Kind, Logical, NodeId, Schema};
use crate::Result;

const MAX_LENGTH: u64 = 1 << 20;
/// The span of a length that has only a `min`.
const USUAL_LENGTHS: u64 = 8;

/// How a type's values are made. What is `None` or empty has a default.
#[derive(Clone, Debug, Default)]
pub(super) struct Rule {
    /// Ready-made datums.
    pub options: Vec<Vec<u8>>,
    pub length: Option<Range<u64>>,
    pub regex: Option<Regex>,
    pub prefix: String,
    pub suffix: String,
    pub keys: Option<Box<Rule>>,
    pub odds: Option<f64>,
    pub integers: Option<Range<i128>>,
    pub reals: Option<Range<f64>>,
    pub iteration: Option<Iteration>,
}

/// Counts from `initial`, and wraps round to `start` before it reaches `restart`.
#[derive(Clone, Debug)]
pub(super) enum Iteration {
    Integer { start: i128, initial: i128, step: i128, span: i128 },
    Real { start: f64, initial: f64, step: f64, span: f64 },
}

impl Rule {
    /// `id` is `None` for a map's keys.
    pub fn new(schema: &Schema, id: Option<NodeId>, annotation: &Value) -> Result<Self> {
        let node = id.map(|id| &schema.nodes[id]);
        let kind = node.map_or(&Kind::String, |node| &node.kind);
        let is_real = matches!(kind, Kind::Float | Kind::Double)
            || node.is_some_and(|node| matches!(node.logical, Logical::Decimal { .. }));
        let most = if matches!(kind, Kind::Int) { i32::MAX.into() } else { i128::from(i64::MAX) };
        let mut rule = Self::default();
        for (key, value) in annotation.as_object().ok_or_else(|| error!("it is not an object"))? {
            match (key.as_str(), kind, value) {
                ("options", _, Value::Array(options)) if !options.is_empty() => {
                    let datum = |option: &Value| match id {
                        Some(id) => schema.literal(id, &option.to_string()),
                        None => Schema::parse("\"string\"")?.literal(0, &option.to_string()),
                    };
                    rule.options = options.iter().map(datum).collect::<Result<_>>()?;
                }
                ("range", _, Value::Object(_)) if is_real => {
                    let (min, max) = (value["min"].as_f64().unwrap_or(0.0), value["max"].as_f64());
                    let range = min..max.unwrap_or(min + 1000.0);
                    ensure!(
                        range.start < range.end && (range.end - min).is_finite(),
                        "the range is empty or endless"
                    );
                    rule.reals = Some(range);
                }
                ("range", Kind::Int | Kind::Long, Value::Object(_)) => {
                    let range = integer(value, "min", -most - 1)?..integer(value, "max", most)?;
                    let fits = range.start >= -most - 1 && range.end <= most + 1;
                    ensure!(
                        fits && !range.is_empty(),
                        "the range is empty, or too wide for its type"
                    );
                    rule.integers = Some(range);
                }
                ("iteration", Kind::Float | Kind::Double, _) => {
                    rule.iteration = Some(real_iteration(value)?)
                }
                ("iteration", Kind::Int | Kind::Long | Kind::String | Kind::Boolean, _) => {
                    rule.iteration = Some(iteration(value, most)?)
                }
                ("length", Kind::String | Kind::Bytes | Kind::Array(_) | Kind::Map(_), _) => {
                    rule.length = Some(length(value)?)
                }
                ("regex", Kind::String, Value::String(text)) => {
                    rule.regex = Some(Regex::new(text)?)
                }
                ("prefix", Kind::String, Value::String(text)) => rule.prefix = text.clone(),
                ("suffix", Kind::String, Value::String(text)) => rule.suffix = text.clone(),
                ("keys", Kind::Map(_), _) => {
                    rule.keys = Some(Self::new(schema, None, value)?.into())
                }
                ("odds", Kind::Boolean, _) if let Some(odds @ 0.0..=1.0) = value.as_f64() => {
                    rule.odds = Some(odds)
                }
                _ => bail!("'{key}' is not supported on this type, or with this value"),
            }
        }
        Ok(rule)
    }
}

fn integer(object: &Value, key: &str, default: i128) -> Result<i128> {
    let read = |value: &Value| value.as_i64().or(value.as_bool().map(i64::from)).map(i128::from);
    object.get(key).map_or(Some(default), read).ok_or_else(|| error!("'{key}' is not an integer"))
}

fn length(value: &Value) -> Result<Range<u64>> {
    let min = value.as_u64().or(value["min"].as_u64()).unwrap_or(0);
    let max = value["max"].as_u64().unwrap_or(min.saturating_add(if value.is_u64() {
        1
    } else {
        USUAL_LENGTHS
    }));
    let is_valid = (value.is_u64() || value.is_object()) && min < max && max <= MAX_LENGTH;
    ensure!(is_valid, "a length is a number, or a min and a greater max, below {MAX_LENGTH}");
    Ok(min..max)
}

fn iteration(value: &Value, most: i128) -> Result<Iteration> {
    let start = integer(value, "start", 0)?;
    let step =
        integer(value, "step", if integer(value, "restart", most)? < start { -1 } else { 1 })?;
    let span = integer(value, "restart", if step < 0 { -most - 1 } else { most })? - start;
    let fits = [start, start + span].iter().all(|it| (-most - 1..=most).contains(it));
    ensure!(
        fits && span.signum() * step.signum() == 1,
        "the step does not lead from start to restart"
    );
    Ok(Iteration::Integer { start, initial: integer(value, "initial", start)?, step, span })
}

fn real_iteration(value: &Value) -> Result<Iteration> {
    let [start, restart, step, initial] =
        ["start", "restart", "step", "initial"].map(|key| value[key].as_f64());
    let start = start.unwrap_or(0.0);
    let step = step.unwrap_or(if restart.is_some_and(|it| it < start) { -1.0 } else { 1.0 });
    let span = restart.unwrap_or(f64::INFINITY.copysign(step)) - start;
    ensure!(span * step > 0.0, "the step does not lead from start to restart");
    Ok(Iteration::Real { start, initial: initial.unwrap_or(start), step, span })
}
