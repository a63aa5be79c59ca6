//! The types that a setting can have, as properties files spell them.

use std::path::PathBuf;
use std::time::Duration;

use super::{Acks, SecurityProtocol};
use crate::partitioner::Partitioner;
use crate::sasl::SaslMechanism;
use crate::secret::{HIDDEN, Secret, is_pem, quotable};
use crate::wire::compression::Compression;

pub(super) const KERBEROS: &str = "Kerberos (GSSAPI) is not supported";
pub(super) const IAM: &str =
    "MSK's IAM works through OAUTHBEARER and Config::token_provider, as the msk_iam example shows";

/// Addresses or a URL, where people put credentials too.
#[derive(Clone, Default)]
pub(crate) struct Location(pub String);

/// Certificates, which are often pasted with their key.
#[derive(Clone, Default)]
pub(crate) struct Pem(pub String);

#[derive(Clone, Copy)]
pub(crate) struct HostNameCheck(pub bool);

pub(super) type Mechanism = Option<SaslMechanism>;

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

/// Text that is kept as it comes, and shown only in part or not at all.
macro_rules! guarded {
    ($($type:ty: $new:expr, $show:expr;)*) => {$(
        impl Value for $type {
            fn parse(text: &str) -> Result<Self, String> {
                Ok($new(text.to_owned()))
            }

            fn print(&self) -> String {
                let show: fn(&Self) -> &str = $show;
                show(self).to_owned()
            }
        }
    )*};
}

guarded! {
    Secret: Self::from, |secret| if secret.is_empty() { "" } else { HIDDEN };
    Pem: Self, |pem| if pem.0.contains("PRIVATE KEY") { HIDDEN } else { &pem.0 };
    Location: Self, |location| quotable(&location.0);
    PathBuf: Self::from, |path| path.to_str().filter(|path| !is_pem(path)).unwrap_or(HIDDEN);
}

impl Value for HostNameCheck {
    fn parse(text: &str) -> Result<Self, String> {
        one_of(
            if text.is_empty() { "none" } else { text },
            &[("https", Self(true)), ("none", Self(false))],
        )
    }

    fn print(&self) -> String {
        if self.0 { "https" } else { "none" }.to_owned()
    }
}

impl Value for SecurityProtocol {
    fn parse(text: &str) -> Result<Self, String> {
        one_of(text, &Self::ALL.map(|protocol| (protocol.name(), protocol)))
    }

    fn print(&self) -> String {
        self.name().to_owned()
    }
}

impl Value for Mechanism {
    fn parse(text: &str) -> Result<Self, String> {
        let mechanism = one_of(text, &SaslMechanism::ALL.map(|it| (it.name(), Some(it))));
        mechanism.or_else(|expected| match &*text.to_ascii_uppercase() {
            "" => Ok(None),
            "GSSAPI" => Err(format!("{expected} ({KERBEROS})")),
            "AWS_MSK_IAM" => Err(format!("{expected} ({IAM})")),
            _ => Err(expected),
        })
    }

    fn print(&self) -> String {
        self.map_or("", SaslMechanism::name).to_owned()
    }
}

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

/// One of librdkafka's rarer partitioners. A key with no hash is sticky.
fn hashing(hash: fn(Option<&[u8]>) -> Option<u32>) -> Partitioner {
    Partitioner::custom(move |record, partitions| {
        Some((hash(record.key)? % partitions as u32) as i32)
    })
}

/// The absolute value of the signed 32-bit hash, as in librdkafka and Sarama.
fn fnv1a(key: &[u8]) -> u32 {
    let step = |hash: u32, &byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193);
    key.iter().fold(0x811c_9dc5, step).cast_signed().unsigned_abs()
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
            ("random", Self::Sticky),
            ("consistent", hashing(|key| Some(crc32fast::hash(key.unwrap_or_default())))),
            ("fnv1a", hashing(|key| Some(fnv1a(key.unwrap_or_default())))),
            ("fnv1a_random", hashing(|key| key.map(fnv1a))),
        ];
        one_of(text, &choices)
    }

    fn print(&self) -> String {
        format!("{self:?}")
    }
}
