//! Why the broker says no.

use crate::error::Error;
use crate::wire::ErrorCode;
use crate::wire::messages::RecordError;

#[derive(Debug)]
pub(super) struct Refusal {
    pub code: ErrorCode,
    pub message: Option<String>,
    /// The records at fault, if the rest of their batch is sound.
    pub record_errors: Vec<RecordError>,
}

impl Refusal {
    pub fn new(code: ErrorCode, message: impl ToString) -> Self {
        Self { message: Some(message.to_string()), ..code.into() }
    }
}

/// Returns a [`Refusal`] with this code and message.
macro_rules! refuse {
    ($code:ident, $($message:tt)*) => {
        return Err($crate::broker::refusal::Refusal::new(
            $crate::wire::ErrorCode::$code,
            format_args!($($message)*),
        ).into())
    };
}

pub(super) use refuse;

impl From<ErrorCode> for Refusal {
    fn from(code: ErrorCode) -> Self {
        Self { code, message: None, record_errors: Vec::new() }
    }
}

impl From<Refusal> for Error {
    fn from(refusal: Refusal) -> Self {
        Self::broker(refusal.code, refusal.message.as_deref())
    }
}
