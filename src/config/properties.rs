//! Settings by their property names, one at a time or from a file.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use java_properties::{LineContent, PropertiesIter};

use super::table::SETTINGS;
use super::{Config, invalid};
use crate::error::{Error, Result};

const MAX_FILE_LEN: u64 = 1 << 20;

/// Keys for features that franker lacks. Skipping one would change delivery or security.
const UNSUPPORTED_PREFIXES: [&str; 4] =
    ["ssl.", "sasl.", "interceptor.classes", "partitioner.class"];

impl Config {
    /// Sets one setting by its property name: `config.set("linger.ms", "20")`.
    pub fn set(mut self, key: &str, value: &str) -> Result<Self> {
        let (key, value) = (key.trim(), value.trim());
        if key.eq_ignore_ascii_case("security.protocol") {
            return match value.eq_ignore_ascii_case("PLAINTEXT") {
                true => Ok(self),
                false => Err(invalid("security.protocol: only PLAINTEXT is supported")),
            };
        }
        let setting = SETTINGS.iter().find(|setting| setting.key.eq_ignore_ascii_case(key));
        let setting = setting.ok_or_else(|| unknown_key(key))?;
        (setting.parse)(&mut self, value).map_err(|expected| {
            invalid(format_args!("{} must be {expected}, not '{value}'", setting.key))
        })?;
        self.explicit.insert(setting.key);
        Ok(self)
    }

    /// A setting as a properties file spells it, or `None` if there is no such key.
    pub fn get(&self, key: &str) -> Option<String> {
        SETTINGS.iter().find(|setting| setting.key == key).map(|setting| (setting.print)(self))
    }

    /// The defaults, changed by a Java properties file.
    pub fn from_file(path: impl AsRef<Path>) -> Result<Self> {
        Self::default().load_file(path)
    }

    /// Applies a Java properties file of up to 1 MiB. An error names the file and the line.
    pub fn load_file(self, path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let mut bytes = Vec::new();
        let read =
            File::open(path).and_then(|file| file.take(MAX_FILE_LEN + 1).read_to_end(&mut bytes));
        match read {
            Ok(len) if len as u64 > MAX_FILE_LEN => {
                Err(invalid("larger than 1 MiB, so not a settings file"))
            }
            Ok(_) => self.load(&bytes),
            Err(error) => Err(invalid(error)),
        }
        .map_err(|error| error.context(path.display()))
    }

    /// Applies the text of a Java properties file. An error names the line.
    pub fn load(mut self, properties: impl AsRef<[u8]>) -> Result<Self> {
        for line in PropertiesIter::new_with_encoding(properties.as_ref(), encoding_rs::UTF_8) {
            let line = line.map_err(invalid)?;
            if let LineContent::KVPair(key, value) = line.content() {
                let place =
                    |error: Error| error.context(format_args!("line {}", line.line_number()));
                self = self.set(key, value).map_err(place)?;
            }
        }
        Ok(self)
    }
}

/// Never quotes the value, which may be a secret.
fn unknown_key(key: &str) -> Error {
    let key = format!("{key:.100}");
    let lower = key.to_ascii_lowercase();
    if UNSUPPORTED_PREFIXES.iter().any(|prefix| lower.starts_with(prefix)) {
        return invalid(format_args!("the setting '{key}' is not supported"));
    }
    let closest = SETTINGS
        .iter()
        .map(|setting| (strsim::jaro_winkler(&lower, setting.key), setting.key))
        .max_by(|a, b| a.0.total_cmp(&b.0));
    match closest {
        Some((0.8.., meant)) => {
            invalid(format_args!("unknown setting '{key}'; did you mean '{meant}'?"))
        }
        _ => invalid(format_args!("unknown setting '{key}'")),
    }
}
