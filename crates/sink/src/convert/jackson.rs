//! JSON as Connect's Jackson reads it. That differs from serde_json: numbers keep every digit and
//! may have leading zeros, and whatever follows the first value is ignored.

use std::collections::HashMap;

use crate::error::{Class, Halt, Java, unmodelled};

const MAX_DEPTH: usize = 200;
const MAX_NUMBER_LEN: usize = 1000;
/// So many names are compared sooner than they are hashed.
const FEW_MEMBERS: usize = 32;

#[derive(Clone, Debug)]
pub enum Node {
    Null,
    Boolean(bool),
    Number(String),
    Text(String),
    Array(Vec<Node>),
    Object(Vec<(String, Node)>),
}

impl Node {
    /// Blank input is null.
    pub fn parse(bytes: &[u8]) -> Java<Self> {
        if let [0xff, 0xfe, ..] | [0xfe, 0xff, ..] | [b'{', 0, ..] | [0, b'{', ..] = bytes {
            return Err(unmodelled("JSON in UTF-16").into());
        }
        let mut reader =
            Reader { all: bytes, rest: bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(bytes) };
        if reader.peek().is_none() {
            return Ok(Self::Null);
        }
        let node = reader.value(0)?;
        let runs_on = match (&node, reader.rest.first()) {
            (Self::Number(_), Some(byte)) => !is_blank(byte),
            (Self::Null | Self::Boolean(_), Some(byte)) => {
                byte.is_ascii_alphanumeric() || *byte == b'_'
            }
            _ => false,
        };
        if runs_on { Err(reader.malformed()) } else { Ok(node) }
    }

    pub fn get(&self, name: &str) -> Option<&Self> {
        let Self::Object(members) = self else { return None };
        members.iter().find(|(key, _)| key == name).map(|(_, value)| value)
    }

    pub fn text(&self) -> Option<&str> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }

    /// The digits of a number that has neither fraction nor exponent.
    pub fn integer(&self) -> Option<&str> {
        let Self::Number(text) = self else { return None };
        (!text.contains(['.', 'e', 'E'])).then_some(text)
    }
}

fn is_blank(byte: &u8) -> bool {
    b" \t\r\n".contains(byte)
}

struct Reader<'a> {
    all: &'a [u8],
    rest: &'a [u8],
}

impl<'a> Reader<'a> {
    fn malformed(&self) -> Halt {
        let advice = match self.all {
            [0, ..] => "it starts like a Schema Registry record, which needs another converter",
            _ => "send JSON, or use StringConverter or ByteArrayConverter",
        };
        let at = self.all.len() - self.rest.len();
        Class::Data.because(format_args!("not JSON at byte {at}; {advice}"))
    }

    fn take_while(&mut self, test: impl Fn(&u8) -> bool) -> &'a [u8] {
        let taken;
        (taken, self.rest) =
            self.rest.split_at(self.rest.iter().take_while(|byte| test(byte)).count());
        taken
    }

    fn peek(&mut self) -> Option<u8> {
        self.take_while(is_blank);
        self.rest.first().copied()
    }

    fn eat(&mut self, word: &str) -> bool {
        self.rest.strip_prefix(word.as_bytes()).map(|rest| self.rest = rest).is_some()
    }

    fn expect(&mut self, word: &str) -> Java<()> {
        self.peek();
        if self.eat(word) { Ok(()) } else { Err(self.malformed()) }
    }

    fn value(&mut self, depth: usize) -> Java<Node> {
        if depth > MAX_DEPTH {
            return Err(unmodelled(format_args!("JSON nested more than {MAX_DEPTH} deep")).into());
        }
        match self.peek() {
            Some(b'n') => self.expect("null").map(|()| Node::Null),
            Some(b't') => self.expect("true").map(|()| Node::Boolean(true)),
            Some(b'f') => self.expect("false").map(|()| Node::Boolean(false)),
            Some(b'"') => self.text().map(Node::Text),
            Some(b'[') => self.list("[", "]", |reader| reader.value(depth + 1)).map(Node::Array),
            Some(b'{') => self.object(depth + 1),
            _ => self.number().map(Node::Number).ok_or_else(|| self.malformed()),
        }
    }

    fn list<T>(
        &mut self,
        open: &str,
        close: &str,
        item: impl Fn(&mut Self) -> Java<T>,
    ) -> Java<Vec<T>> {
        self.expect(open)?;
        let mut items = Vec::new();
        while self.peek().is_none() || !self.eat(close) {
            if !items.is_empty() {
                self.expect(",")?;
            }
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// Of two members with one name, the last counts.
    fn object(&mut self, depth: usize) -> Java<Node> {
        let members = self.list("{", "}", |reader| {
            let name = reader.text()?;
            reader.expect(":")?;
            Ok((name, reader.value(depth)?))
        })?;
        let is_repeated = |at: usize| members[..at].iter().any(|it| it.0 == members[at].0);
        if members.len() <= FEW_MEMBERS && !(1..members.len()).any(is_repeated) {
            return Ok(Node::Object(members));
        }
        let last: HashMap<_, _> =
            members.iter().enumerate().map(|(at, (name, _))| (name, at)).collect();
        let counts: Vec<_> =
            members.iter().enumerate().map(|(at, (name, _))| last[name] == at).collect();
        let kept =
            members.into_iter().zip(counts).filter_map(|(member, counts)| counts.then_some(member));
        Ok(Node::Object(kept.collect()))
    }

    fn number(&mut self) -> Option<String> {
        let start = self.rest;
        let digits = |reader: &mut Self| reader.take_while(u8::is_ascii_digit).first().map(drop);
        self.eat("-");
        digits(self)?;
        if self.eat(".") {
            digits(self)?;
        }
        if self.eat("e") || self.eat("E") {
            let _ = self.eat("+") || self.eat("-");
            digits(self)?;
        }
        let text = &start[..start.len() - self.rest.len()];
        (text.len() <= MAX_NUMBER_LEN).then(|| String::from_utf8_lossy(text).into_owned())
    }

    fn text(&mut self) -> Java<String> {
        let (start, mut escaped) = (self.rest.trim_ascii_start(), false);
        self.expect("\"")?;
        let plain = self.rest.iter().position(|byte| matches!(byte, b'"' | b'\\' | ..b' '));
        if let Some((text, [b'"', rest @ ..])) = plain.map(|len| self.rest.split_at(len))
            && let Ok(text) = str::from_utf8(text)
        {
            self.rest = rest;
            return Ok(text.to_owned());
        }
        let len = self.rest.iter().position(|&byte| {
            let ends = byte == b'"' && !escaped;
            escaped = byte == b'\\' && !escaped;
            ends
        });
        let quoted = &start[..len.ok_or_else(|| self.malformed())? + 2];
        let text = serde_json::from_slice(quoted).map_err(|_| {
            // Java's strings can hold these and Rust's cannot. Skipping a string allows them.
            let is_sound = str::from_utf8(quoted)
                .is_ok_and(|quoted| serde_json::from_str::<serde::de::IgnoredAny>(quoted).is_ok());
            if is_sound {
                unmodelled("a string with half a surrogate pair").into()
            } else {
                self.malformed()
            }
        })?;
        self.rest = &start[quoted.len()..];
        Ok(text)
    }
}
