//! Makes a datum for each event.

use std::ops::Range;

use super::rule::{Iteration, Rule};
use super::{Kind, Logical, MAX_DEPTH, Node, NodeId, Schema, decimal, write_sized};
use crate::Result;
use crate::events::{Event, Fields, IdPlace};
use crate::framing::write_long;
use crate::random::Random;
use crate::time::{Encoding, TIME_HEADER, Unit, Zone};

/// Past these, collections are as short as they may be and unions null, so that recursion ends.
const LEAN_DEPTH: usize = 12;
const LEAN_STEPS: usize = 10_000;
const MAX_STEPS: usize = 4 << 20;
const MAX_LEN: usize = 16 << 20;
const TRIES: usize = 100;

/// A schema's own rule for a node, or the job that the node has been given.
#[derive(Debug)]
enum Job {
    Rule(Box<Rule>),
    Branch(usize),
    Id,
    Time(Encoding),
}

#[derive(Debug)]
pub(crate) struct Generator {
    schema: Schema,
    jobs: Vec<Job>,
}

impl Generator {
    pub fn new(schema: &Schema, fields: &Fields) -> Result<(Self, IdPlace)> {
        let mut this = Self { schema: schema.clone(), jobs: Vec::new() };
        this.add_rules()?;
        let is_free = |name: &&str| {
            schema
                .column(name)
                .is_some_and(|it| it.annotation.is_none() && holds_numbers_or_text(it))
        };
        let time = fields.time.as_ref();
        if let Some(path) = time.map(|it| &*it.name).or(Some(TIME_HEADER).filter(is_free)) {
            let encoding = time.and_then(|it| it.encoding.clone());
            this.assign(path, |node| time_job(node, encoding)).map_err(|it| it.within(path))?;
        }
        let Some(path) = fields.id.as_deref().or(Some("id").filter(is_free)) else {
            return Ok((this, IdPlace::Header));
        };
        ensure!(
            time.is_none_or(|it| it.name != path),
            "the field '{path}' cannot hold both the id and the time"
        );
        let id_job = |node: &Node| holds_numbers_or_text(node).then_some(Job::Id);
        this.assign(path, id_job).map_err(|it| it.within(path))?;
        Ok((this, IdPlace::Field(path.to_owned())))
    }

    /// For the nodes that have no job yet.
    fn add_rules(&mut self) -> Result<()> {
        for (id, node) in self.schema.nodes.iter().enumerate().skip(self.jobs.len()) {
            let rule = node
                .annotation
                .as_ref()
                .map(|it| Rule::new(&self.schema, Some(id), it))
                .transpose();
            let rule = rule.map_err(|cause| {
                let annotation = node.annotation.clone().unwrap_or_default().to_string();
                error!("arg.properties {annotation:.80} on {}: {cause}", node.name)
            })?;
            self.jobs.push(Job::Rule(rule.unwrap_or_default().into()));
        }
        Ok(())
    }

    fn assign(&mut self, path: &str, job: impl FnOnce(&Node) -> Option<Job>) -> Result<()> {
        let way = self.schema.own(path).ok_or_else(|| error!("the schema has no such field"))?;
        self.add_rules()?;
        for &(id, index) in &way {
            match self.schema.nodes[id].kind {
                Kind::Union(_) => self.jobs[id] = Job::Branch(index),
                Kind::Array(_) | Kind::Map(_) => bail!("it is a collection, or inside one"),
                _ => {}
            }
        }
        let id = way[way.len() - 1].0;
        self.jobs[id] =
            job(&self.schema.nodes[id]).ok_or_else(|| error!("its type cannot hold that"))?;
        Ok(())
    }

    pub fn write(&self, event: &Event, zone: &Zone, out: &mut Vec<u8>) -> Result<()> {
        let random = event.random.clone();
        Maker { generator: self, event, zone, random, steps: 0, out }.value(self.schema.root, 0)
    }
}

fn holds_numbers_or_text(node: &Node) -> bool {
    matches!((&node.kind, &node.logical), (Kind::Int | Kind::Long | Kind::String, Logical::None))
}

fn time_job(node: &Node, encoding: Option<Encoding>) -> Option<Job> {
    Some(Job::Time(match (&node.kind, &node.logical, encoding) {
        (_, Logical::Timestamp(unit, _), None) => Encoding::Epoch(*unit),
        (Kind::String, Logical::None, encoding) if !matches!(encoding, Some(Encoding::Int64)) => {
            encoding.unwrap_or_default()
        }
        (Kind::Long | Kind::Int, Logical::None, encoding) => {
            Encoding::Epoch(encoding.map_or(Some(Unit::Millis), |it| it.unit())?)
        }
        _ => return None,
    }))
}

struct Maker<'a> {
    generator: &'a Generator,
    event: &'a Event,
    zone: &'a Zone,
    random: Random,
    steps: usize,
    out: &'a mut Vec<u8>,
}

impl Maker<'_> {
    fn value(&mut self, id: NodeId, depth: usize) -> Result<()> {
        self.steps += 1;
        let is_bounded = depth < MAX_DEPTH && self.steps < MAX_STEPS && self.out.len() < MAX_LEN;
        ensure!(is_bounded, "the schema asks for a value that never ends, or is over 16 MiB");
        let (node, event) = (&self.generator.schema.nodes[id], self.event);
        match (&self.generator.jobs[id], &node.kind) {
            (Job::Rule(rule), _) if !rule.options.is_empty() => {
                self.out.extend(self.random.pick(&rule.options))
            }
            (Job::Rule(rule), _) => self.by_rule(node, rule, depth)?,
            (Job::Branch(index), Kind::Union(branches)) => self.branch(branches, *index, depth)?,
            (Job::Time(Encoding::Epoch(unit)), Kind::Int | Kind::Long) => {
                self.integer(node, event.time.to_epoch(*unit)?.into())?
            }
            (Job::Time(encoding), _) => {
                self.sized(|this| encoding.write(event.time, this.zone, this.out))?
            }
            (_, Kind::String) => {
                write_sized(itoa::Buffer::new().format(event.id).as_bytes(), self.out)
            }
            _ => self.integer(node, event.id.into())?,
        }
        Ok(())
    }

    fn by_rule(&mut self, node: &Node, rule: &Rule, depth: usize) -> Result<()> {
        let is_lean = depth > LEAN_DEPTH || self.steps > LEAN_STEPS;
        match (&node.kind, &node.logical) {
            (kind, &Logical::Decimal { precision, scale }) => {
                let factor = (0..scale).fold(1.0, |it, _| it * 10.0);
                let most = 10i128.pow(precision.min(scale + 3).min(18));
                let range = rule.reals.as_ref().map_or(0..most, |it| {
                    (it.start * factor).ceil() as i128..(it.end * factor).ceil() as i128
                });
                let unscaled = self.within(&range);
                ensure!(
                    unscaled.unsigned_abs() < 10u128.pow(precision.min(38)),
                    "the range is too wide for a decimal of {precision} digits"
                );
                decimal::write(unscaled, kind, self.out)?
            }
            (Kind::Null, _) => {}
            (Kind::Boolean, _) => {
                let truth = self
                    .count(rule)
                    .map_or_else(|| self.fraction() < rule.odds.unwrap_or(0.5), |it| it % 2 != 0);
                self.out.push(truth.into())
            }
            (Kind::Int | Kind::Long, logical) => {
                self.number(logical, rule).and_then(|it| self.integer(node, it))?
            }
            (Kind::Float, _) => {
                (self.real(rule) as f32).to_le_bytes().into_iter().for_each(|it| self.out.push(it))
            }
            (Kind::Double, _) => {
                self.real(rule).to_le_bytes().into_iter().for_each(|it| self.out.push(it))
            }
            (Kind::String, Logical::Uuid) if node.annotation.is_none() => self.uuid(),
            (Kind::String, _) => self.string(rule)?,
            (Kind::Bytes, _) => {
                let len = self.length(rule, 4..13);
                write_long(len as i64, self.out);
                self.noise(len)
            }
            (Kind::Fixed(size), _) => self.noise(*size as u64),
            (Kind::Enum(symbols), _) => {
                write_long(self.random.below(symbols.len() as u64) as i64, self.out)
            }
            (Kind::Array(item) | Kind::Map(item), _) => {
                let len = self.length(rule, if is_lean { 0..1 } else { 1..4 });
                (len > 0).then(|| write_long(len as i64, self.out));
                let (mut keys, unruled) = (Vec::new(), Rule::default());
                for _ in 0..len {
                    if let Kind::Map(_) = node.kind {
                        self.key(rule.keys.as_deref().unwrap_or(&unruled), &mut keys)?;
                    }
                    self.value(*item, depth + 1)?;
                }
                self.out.push(0)
            }
            (Kind::Union(branches), _) => {
                let nodes = &self.generator.schema.nodes;
                let end =
                    branches.iter().position(|&id| !matches!(nodes[id].kind, Kind::Record(_)));
                let any = self.random.below(branches.len() as u64) as usize;
                self.branch(branches, end.filter(|_| is_lean).unwrap_or(any), depth)?
            }
            (Kind::Record(fields), _) => {
                fields.iter().try_for_each(|it| self.value(it.node, depth + 1))?
            }
        }
        Ok(())
    }

    fn branch(&mut self, branches: &[NodeId], index: usize, depth: usize) -> Result<()> {
        write_long(index as i64, self.out);
        self.value(branches[index], depth + 1)
    }

    /// Tries for a key that is not among the recent ones, which lie at `keys` in the output.
    fn key(&mut self, rule: &Rule, keys: &mut Vec<Range<usize>>) -> Result<()> {
        let start = self.out.len();
        for _ in 0..TRIES {
            self.out.truncate(start);
            if rule.options.is_empty() {
                self.string(rule)?
            } else {
                self.out.extend(self.random.pick(&rule.options))
            }
            if !keys.iter().rev().take(TRIES).any(|key| self.out[key.clone()] == self.out[start..])
            {
                break;
            }
        }
        keys.push(start..self.out.len());
        Ok(())
    }

    fn number(&mut self, logical: &Logical, rule: &Rule) -> Result<i128> {
        Ok(match (self.count(rule), &rule.integers, logical) {
            (Some(count), ..) => count,
            (_, Some(range), _) => self.within(range),
            (.., Logical::Timestamp(unit, _)) => self.event.time.to_epoch(*unit)?.into(),
            (.., Logical::Date) => {
                self.event.time.to_epoch(Unit::Seconds)?.div_euclid(86_400).into()
            }
            (.., Logical::TimeOfDay(unit)) => {
                self.event.time.to_epoch(*unit)?.rem_euclid(86_400 * unit.per_second()).into()
            }
            _ => self.within(&(0..1_000_000)),
        })
    }

    fn integer(&mut self, node: &Node, number: i128) -> Result<()> {
        let fits = if let Kind::Int = node.kind {
            i32::try_from(number).is_ok()
        } else {
            i64::try_from(number).is_ok()
        };
        ensure!(fits, "{number} does not fit the type {}", node.name);
        write_long(number as i64, self.out);
        Ok(())
    }

    /// An iteration follows the event's id, so that shards agree.
    fn count(&self, rule: &Rule) -> Option<i128> {
        let Some(Iteration::Integer { start, initial, step, span }) = rule.iteration else {
            return None;
        };
        let steps = (i128::from(self.event.id - 1) * step.abs()) % span.abs();
        Some(
            start
                + (steps + (initial - start) * step.signum()).rem_euclid(span.abs())
                    * step.signum(),
        )
    }

    /// Only operations that IEEE 754 defines exactly.
    fn real(&mut self, rule: &Rule) -> f64 {
        match (&rule.iteration, &rule.reals) {
            (Some(Iteration::Real { start, initial, step, span }), _) => {
                start + (initial - start + (self.event.id - 1) as f64 * step) % span
            }
            (_, Some(range)) => range.start + (range.end - range.start) * self.fraction(),
            _ => self.random.below(100_000) as f64 / 100.0,
        }
    }

    fn string(&mut self, rule: &Rule) -> Result<()> {
        self.sized(|this| {
            this.out.extend(rule.prefix.bytes());
            match (this.count(rule), &rule.regex) {
                (Some(count), _) => crate::json::write_integer(count, this.out),
                (_, Some(regex)) => this.matching(regex, rule)?,
                _ => {
                    let len = this.length(rule, 6..13);
                    this.random.letters(len, this.out)
                }
            }
            this.out.extend(rule.suffix.bytes());
            Ok(())
        })
    }

    fn matching(&mut self, regex: &super::regex::Regex, rule: &Rule) -> Result<()> {
        let start = self.out.len();
        for _ in 0..TRIES {
            self.out.truncate(start);
            let len = rule.length.is_some().then(|| self.length(rule, 0..1));
            regex.write(len, &mut self.random, self.out);
            if rule.length.as_ref().is_none_or(|it| it.contains(&((self.out.len() - start) as u64)))
            {
                return Ok(());
            }
        }
        bail!("a regex gives no text of the length that is asked for")
    }

    fn uuid(&mut self) {
        let [a, b, c, d, e] = [32, 16, 12, 14, 48].map(|bits| self.random.below(1 << bits));
        write_sized(
            format!("{a:08x}-{b:04x}-4{c:03x}-{:04x}-{e:012x}", d | 0x8000).as_bytes(),
            self.out,
        );
    }

    /// Puts the length in front of what `write` appends.
    fn sized(&mut self, write: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        let start = self.out.len();
        write(self)?;
        let len = self.out.len() - start;
        write_long(len as i64, self.out);
        self.out[start..].rotate_left(len);
        Ok(())
    }

    fn noise(&mut self, len: u64) {
        self.out.extend((0..len).map(|_| self.random.bits() as u8));
    }

    fn length(&mut self, rule: &Rule, usual: Range<u64>) -> u64 {
        let range = rule.length.clone().unwrap_or(usual);
        range.start + self.random.below(range.end - range.start)
    }

    fn within(&mut self, range: &Range<i128>) -> i128 {
        range.start
            + i128::from(
                self.random.below(range.end.abs_diff(range.start).try_into().unwrap_or(u64::MAX)),
            )
    }

    fn fraction(&mut self) -> f64 {
        (self.random.bits() >> 11) as f64 / (1u64 << 53) as f64
    }
}
