//! Text that must not reach logs or errors.

use std::fmt;

/// What is shown in place of a secret.
pub(crate) const HIDDEN: &str = "<hidden>";

/// A password, key or token. It has no `Display`, and its `Debug` shows nothing of it.
#[derive(Clone, Default)]
pub(crate) struct Secret(String);

impl Secret {
    pub fn expose(&self) -> &str {
        &self.0
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl From<String> for Secret {
    fn from(text: String) -> Self {
        Self(text)
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(HIDDEN)
    }
}

/// A value for a message to quote, unless it has the marks of a secret in the wrong place: a URL's
/// user, a connection string, a swallowed line, or PEM.
pub(crate) fn quotable(value: &str) -> &str {
    if value.contains(['@', '=']) || is_pem(value) { HIDDEN } else { value }
}

pub(crate) fn is_pem(text: &str) -> bool {
    text.contains("-----BEGIN")
}
