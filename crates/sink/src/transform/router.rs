//! `RegexRouter`.

use regex::{Captures, Regex};

use super::Apply;
use crate::error::{Class, Error, Java};
use crate::worker::Jvm;
use crate::{Settings, SinkRecord};

/// Syntax that both dialects accept and read differently, possessive quantifiers among it.
const DIVERGENT: [&str; 8] = ["*+", "++", "?+", "}+", "[:", "\\<", "\\>", "(?U"];

/// The Java regular expression in the setting `key`.
pub struct JavaRegex {
    whole: Regex,
    anywhere: Regex,
}

impl JavaRegex {
    pub fn new(text: &str, key: &str, settings: &Settings) -> Result<Self, Error> {
        match (Regex::new(&format!("^(?:{text})$")), Regex::new(text)) {
            (Ok(whole), Ok(anywhere)) if !DIVERGENT.iter().any(|syntax| text.contains(syntax)) => {
                Ok(Self { whole, anywhere })
            }
            _ => Err(settings.unmodelled(key, "is malformed or has syntax such as look-around")),
        }
    }

    pub fn matches(&self, text: &str) -> bool {
        self.whole.is_match(text)
    }
}

pub struct RegexRouter {
    regex: JavaRegex,
    replacement: String,
}

impl RegexRouter {
    pub fn new(settings: &mut Settings) -> Result<Self, Error> {
        let regex = JavaRegex::new(&settings.required("regex")?, "regex", settings)?;
        let replacement = settings.text("replacement")?;
        Ok(Self {
            regex,
            replacement: replacement
                .ok_or_else(|| settings.invalid("replacement", "must be set"))?,
        })
    }

    fn expand(&self, groups: &Captures) -> Java<String> {
        let malformed = || {
            Class::IllegalArgument.because("the replacement has a stray $ or \\, or names no group")
        };
        let (mut text, mut chars) = (String::new(), self.replacement.chars().peekable());
        while let Some(char) = chars.next() {
            let group = match char {
                '$' if chars.next_if_eq(&'{').is_some() => {
                    let name: String =
                        std::iter::from_fn(|| chars.next_if(char::is_ascii_alphanumeric)).collect();
                    let index =
                        self.regex.anywhere.capture_names().position(|own| own == Some(&name));
                    index.filter(|_| chars.next() == Some('}')).ok_or_else(malformed)?
                }
                '$' => {
                    let digit = |char: &char| char.to_digit(10).map(|digit| digit as usize);
                    let mut index = chars.next().as_ref().and_then(digit).ok_or_else(malformed)?;
                    // A further digit belongs to the number only if there is such a group.
                    while let Some(longer) =
                        chars.peek().and_then(digit).map(|digit| index * 10 + digit)
                        && longer < groups.len()
                    {
                        (index, _) = (longer, chars.next());
                    }
                    index
                }
                _ => {
                    text.push(if char == '\\' {
                        chars.next().ok_or_else(malformed)?
                    } else {
                        char
                    });
                    continue;
                }
            };
            if group >= groups.len() {
                return Err(
                    Class::IndexOutOfBounds.because(format_args!("the regex has no group {group}"))
                );
            }
            text += groups.get(group).map_or("", |found| found.as_str());
        }
        Ok(text)
    }
}

impl Apply for RegexRouter {
    /// The whole topic must match, but what is replaced is the first match, which may be shorter.
    fn apply(&self, record: &mut SinkRecord, _: Jvm) -> Java<()> {
        let groups = self
            .regex
            .anywhere
            .captures(&record.topic)
            .filter(|_| self.regex.matches(&record.topic));
        if let Some(groups) = groups
            && let Some(found) = groups.get(0)
        {
            let (range, replacement) = (found.range(), self.expand(&groups)?);
            record.topic.replace_range(range, &replacement);
        }
        Ok(())
    }

    fn traps(&self) -> Vec<&'static str> {
        vec![
            "a record whose topic it changes stops the task, as the sink has no writer for the new name; use topics.dir",
        ]
    }
}
