//! The one error of this crate.

use std::fmt::{self, Display};

/// What went wrong, and in which field.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    /// Dotted, from the root. Empty if no field is at fault.
    path: String,
    cause: String,
}

/// A result with this crate's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    #[cold]
    pub(crate) fn new(cause: impl Display) -> Self {
        Self { path: String::new(), cause: cause.to_string() }
    }

    /// Says that it happened inside the field `name`.
    #[cold]
    pub fn within(mut self, name: &str) -> Self {
        let dot = if self.path.is_empty() { "" } else { "." };
        self.path = format!("{name}{dot}{}", self.path);
        self
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.path.is_empty() {
            write!(f, "field {}: ", Quoted(&self.path))?;
        }
        f.write_str(&self.cause)
    }
}

impl std::error::Error for Error {}

/// The start of a user's text, in quotes.
pub(crate) struct Quoted<'a>(pub &'a str);

impl Display for Quoted<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const MAX_CHARS: usize = 60;
        let more = if self.0.chars().nth(MAX_CHARS).is_some() { "..." } else { "" };
        write!(f, "'{:.MAX_CHARS$}{more}'", self.0)
    }
}

macro_rules! error {
    ($($format:tt)*) => { $crate::Error::new(format_args!($($format)*)) };
}

macro_rules! bail {
    ($($format:tt)*) => { return Err(error!($($format)*)) };
}

macro_rules! ensure {
    ($condition:expr, $($format:tt)*) => {
        let holds: bool = $condition;
        if !holds {
            bail!($($format)*);
        }
    };
}
