//! Makes text that a regular expression matches.

use regex_syntax::hir::{Class, ClassUnicode, ClassUnicodeRange, Hir, HirKind};

use crate::random::Random;
use crate::{Error, Result};

/// How many times `*` and `+` repeat at most, beyond what they must.
const SPARE_REPEATS: u32 = 8;
const MAX_STEPS: u64 = 1 << 16;

#[derive(Clone, Debug)]
pub(super) struct Regex(Hir);

impl Regex {
    pub fn new(text: &str) -> Result<Self> {
        let hir = regex_syntax::parse(&with_ascii_classes(text)).map_err(Error::new)?;
        ensure!(steps(&hir) <= MAX_STEPS, "the regex can make over {MAX_STEPS} characters");
        Ok(Self(hir))
    }

    /// With `len`, repetitions stretch to reach that many bytes.
    pub fn write(&self, len: Option<u64>, random: &mut Random, out: &mut Vec<u8>) {
        let mut room = len.map(|len| len.saturating_sub(shortest(&self.0)));
        write(&self.0, &mut room, random, out);
    }
}

/// As in Java, `\d`, `\w` and `\s` are ASCII.
fn with_ascii_classes(text: &str) -> String {
    let classes = [
        (r"\d", "[0-9]"),
        (r"\D", "[^0-9]"),
        (r"\w", "[0-9A-Za-z_]"),
        (r"\W", "[^0-9A-Za-z_]"),
        (r"\s", "[ ]"),
        (r"\S", "[^ ]"),
    ];
    let replace =
        |part: &str| classes.iter().fold(part.to_owned(), |text, it| text.replace(it.0, it.1));
    text.split(r"\\").map(replace).collect::<Vec<_>>().join(r"\\")
}

fn shortest(hir: &Hir) -> u64 {
    hir.properties().minimum_len().unwrap_or(0) as u64
}

fn steps(hir: &Hir) -> u64 {
    let inner = hir.kind().subs().iter().map(steps).fold(1, u64::saturating_add);
    match hir.kind() {
        HirKind::Repetition(it) => {
            inner.saturating_mul(it.max.unwrap_or(it.min.saturating_add(SPARE_REPEATS)).into())
        }
        HirKind::Literal(literal) => literal.0.len() as u64,
        _ => inner,
    }
}

fn write(hir: &Hir, room: &mut Option<u64>, random: &mut Random, out: &mut Vec<u8>) {
    match hir.kind() {
        HirKind::Empty | HirKind::Look(_) => {}
        HirKind::Literal(literal) => out.extend_from_slice(&literal.0),
        HirKind::Class(Class::Unicode(class)) => write_member(class, random, out),
        HirKind::Class(Class::Bytes(class)) => {
            class.to_unicode_class().iter().for_each(|class| write_member(class, random, out))
        }
        HirKind::Capture(group) => write(&group.sub, room, random, out),
        HirKind::Concat(parts) => parts.iter().for_each(|part| write(part, room, random, out)),
        HirKind::Alternation(choices) => write(random.pick(choices), room, random, out),
        HirKind::Repetition(it) => {
            let (spare, each) = (it.max.map(|max| max - it.min), shortest(&it.sub).max(1));
            let extra = match room {
                Some(room) => (*room / each).min(spare.map_or(u64::MAX, u64::from)),
                None => random.below(u64::from(spare.unwrap_or(SPARE_REPEATS)) + 1),
            };
            room.iter_mut().for_each(|room| *room -= extra * each);
            (0..u64::from(it.min) + extra).for_each(|_| write(&it.sub, room, random, out));
        }
    }
}

/// `.` and negated classes keep to printable ASCII where they can.
fn write_member(class: &ClassUnicode, random: &mut Random, out: &mut Vec<u8>) {
    let mut class = std::borrow::Cow::Borrowed(class);
    if class.ranges().last().is_some_and(|range| range.end() == char::MAX) {
        let mut printable = ClassUnicode::new([ClassUnicodeRange::new(' ', '~')]);
        printable.intersect(&class);
        if !printable.ranges().is_empty() {
            class = std::borrow::Cow::Owned(printable);
        }
    }
    let index = random.below(class.iter().map(|range| range.len() as u64).sum());
    let char = class.iter().flat_map(|range| range.start()..=range.end()).nth(index as usize);
    out.extend(char.unwrap_or(char::MAX).encode_utf8(&mut [0; 4]).bytes());
}
