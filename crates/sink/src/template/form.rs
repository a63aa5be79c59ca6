//! The ways to spell a time that some extractor reads.

use serde_json::Value as Json;

use crate::Zone;
use crate::origin::Conversion;
use crate::time::{DAY, HOUR, MINUTE, offset_text, rfc3339};

const NANOS_PER_MILLI: i128 = 1_000_000;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Form {
    Millis,
    SixDigits,
    ThreeDigits,
    NineDigits,
    NoFraction,
    Offset,
    NoOffset,
    MillisAsText,
    /// A number with Connect's logical type, in an envelope.
    Logical,
    TransformFormat,
    TransformUnit,
}

impl Form {
    /// The first two mean the same on any worker.
    pub const ALL: [Self; 11] = [
        Self::Millis,
        Self::SixDigits,
        Self::ThreeDigits,
        Self::NineDigits,
        Self::NoFraction,
        Self::Offset,
        Self::NoOffset,
        Self::MillisAsText,
        Self::Logical,
        Self::TransformFormat,
        Self::TransformUnit,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Millis => "epoch milliseconds",
            Self::SixDigits => "six fraction digits",
            Self::ThreeDigits => "three fraction digits",
            Self::NineDigits => "nine fraction digits",
            Self::NoFraction => "no fraction",
            Self::Offset => "an offset",
            Self::NoOffset => "no offset",
            Self::MillisAsText => "epoch milliseconds as text",
            Self::Logical => "Connect's Timestamp",
            Self::TransformFormat => "the transform's format",
            Self::TransformUnit => "the transform's unit",
        }
    }

    /// How much earlier than the time that it was given this form may come out.
    pub fn slack(self) -> i64 {
        if matches!(self, Self::TransformFormat | Self::TransformUnit) { DAY - 1 } else { 0 }
    }

    /// `None` if it does not apply. `zone` lends its offset.
    pub fn spell(self, time: i64, zone: &Zone, conversion: Option<&Conversion>) -> Option<Json> {
        let ending = |time, end: &str| Json::from(rfc3339(time).replace('Z', end));
        Some(match self {
            Self::Millis | Self::Logical => time.into(),
            Self::MillisAsText => time.to_string().into(),
            Self::SixDigits => ending(time, "000Z"),
            Self::ThreeDigits => ending(time, "Z"),
            // As late as the millisecond goes, which a sink that rounds gets wrong.
            Self::NineDigits => ending(time, "999999Z"),
            Self::NoFraction => (rfc3339(time).strip_suffix(".000Z")?.to_owned() + "Z").into(),
            Self::Offset => {
                let own = zone.offset(time) / MINUTE * MINUTE;
                let offset = if own == 0 { 9 * HOUR } else { own };
                ending(time.checked_add(offset)?, &offset_text(offset, ":"))
            }
            Self::NoOffset => ending(time, ""),
            Self::TransformFormat => conversion?.format.as_ref()?.print(time, &Zone::utc()).into(),
            Self::TransformUnit => {
                i64::try_from(i128::from(time) * NANOS_PER_MILLI / conversion?.unit).ok()?.into()
            }
        })
    }
}
