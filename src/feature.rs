//! The error for a setting that needs a cargo feature that is off.

use crate::error::{Error, ErrorKind};

pub(crate) fn missing(what: &str, feature: &str) -> Error {
    let message =
        format!("{what} needs franker's cargo feature '{feature}', which is off in this build");
    Error::new(ErrorKind::Config, message)
}
