//! The types that a setting can have, as properties files spell them.

use std::time::Duration;

use super::Acks;
use crate::partitioner::Partitioner;
use crate::wire::compression::Compression;

pub(super) trait Value: Sized {
    /// The error says what was expected.
    fn parse(text: &str) -> Result<Self, String>;
    fn print(&self) -> String;
}

/// Looks `text` up in any letter case.
fn one_of<T: Clone>(text: &str, choices: &[(&str, T)]) -> Result<T, String> {
    let found = choices.iter().find(|(name, _)| name.eq_ignore_ascii_case(text));
    found.map(|(_, value)| value.clone()).ok_or_else(|| {
        let names: Vec<_> = choices.iter().map(|(name, _)| *name).collect();
        format!("one of {}", names.join(", "))
    })
}

macro_rules! plain {
    ($($type:ty: $expected:literal),*) => {$(
        impl Value for $type {
            fn parse(text: &str) -> Result<Self, String> {
                text.parse().map_err(|_| $expected.to_owned())
            }

            fn print(&self) -> String {
                self.to_string()
            }
        }
    )*};
}

plain!(String: "text", usize: "a whole number of bytes", u32: "a whole number, 0 or more", i32: "a whole number");

impl Value for bool {
    fn parse(text: &str) -> Result<Self, String> {
        one_of(text, &[("true", true), ("false", false)])
    }

    fn print(&self) -> String {
        self.to_string()
    }
}

impl Value for Duration {
    fn parse(text: &str) -> Result<Self, String> {
        // librdkafka allows fractions, as in linger.ms=0.5.
        let seconds = text.parse::<f64>().map(|ms| ms / 1000.0).ok();
        let duration = seconds.and_then(|seconds| Self::try_from_secs_f64(seconds).ok());
        duration.ok_or_else(|| "a number of milliseconds, 0 or more".to_owned())
    }

    fn print(&self) -> String {
        (self.as_micros() as f64 / 1000.0).to_string()
    }
}

impl Value for Acks {
    fn parse(text: &str) -> Result<Self, String> {
        one_of(
            text,
            &[("all", Self::All), ("-1", Self::All), ("1", Self::Leader), ("0", Self::None)],
        )
    }

    fn print(&self) -> String {
        if *self == Self::All { "all".to_owned() } else { (*self as i16).to_string() }
    }
}

impl Value for Compression {
    fn parse(text: &str) -> Result<Self, String> {
        one_of(text, &Self::ALL.map(|codec| (codec.name(), codec)))
    }

    fn print(&self) -> String {
        self.to_string()
    }
}

impl Value for Partitioner {
    fn parse(text: &str) -> Result<Self, String> {
        let choices = [
            ("murmur2", Self::Murmur2),
            ("crc32", Self::Crc32),
            ("round_robin", Self::RoundRobin),
            ("sticky", Self::Sticky),
            ("murmur2_random", Self::Murmur2),
            ("consistent_random", Self::Crc32),
        ];
        one_of(text, &choices)
    }

    fn print(&self) -> String {
        format!("{self:?}")
    }
}
