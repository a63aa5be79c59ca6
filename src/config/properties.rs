//! Settings by their property names, one at a time or from a file.

use std::path::Path;

use java_properties::{LineContent, PropertiesIter};

use super::dialect::Dialect;
use super::table::{SETTINGS, Setting};
use super::{Config, foreign, invalid};
use crate::error::{Error, Result};
use crate::file;
use crate::secret::quotable;

const JAVA_FOREVER: &str = "9223372036854775807";

impl Config {
    /// Sets one setting by its name in Java or in librdkafka: `config.set("linger.ms", "20")`.
    ///
    /// A key that concerns only consumers, the JVM or librdkafka's insides is skipped, with a log
    /// line. One that would change delivery or security, and that franker cannot honour, is refused.
    pub fn set(mut self, key: &str, value: &str) -> Result<Self> {
        let (lower, value) = (key.trim().to_ascii_lowercase(), value.trim());
        let name = without_prefix(&lower);
        // Java's way of saying never.
        let value =
            if (name, value) == ("connections.max.idle.ms", "-1") { JAVA_FOREVER } else { value };
        if value.contains(char::REPLACEMENT_CHARACTER) && is_known(name) {
            return Err(invalid(format_args!("the value of {name:.100} is not UTF-8")));
        }
        self.origin.note(name, value);
        match (setting(name), foreign::find(name)) {
            (Some(_), _) => self.assign(name, value),
            (None, Some(rule)) => rule.apply(self, name, value),
            (None, None) => Err(unknown_key(key.trim(), value)),
        }
    }

    /// Sets a row of the table.
    pub(super) fn assign(mut self, key: &str, value: &str) -> Result<Self> {
        let setting = setting(key).expect("aliases name rows of the table");
        (setting.parse)(&mut self, value).map_err(|expected| {
            invalid(format_args!("{key} must be {expected}, not '{:.100}'", quotable(value)))
        })?;
        self.explicit.insert(setting.key);
        Ok(self)
    }

    /// A setting as a properties file spells it, or `None` if the settings table has no such key.
    /// A secret that is set reads as `<hidden>`.
    pub fn get(&self, key: &str) -> Option<String> {
        setting(key).map(|setting| (setting.print)(self))
    }

    /// The defaults, changed by a settings file of Java's or kcat's; see [`load`](Self::load).
    pub fn from_file(path: impl AsRef<Path>) -> Result<Self> {
        Self::default().load_file(path)
    }

    /// Applies a settings file of up to 1 MiB. An error names the file and the line.
    pub fn load_file(mut self, path: impl AsRef<Path>) -> Result<Self> {
        self.origin.note_file(path.as_ref());
        file::parse(path.as_ref(), |text| self.load(text))
    }

    /// Applies the text of a settings file. An error names the line.
    ///
    /// It is read as Java properties, unless its keys show that it is librdkafka's. Then a
    /// backslash means itself, and the defaults are those of
    /// [`from_librdkafka`](Self::from_librdkafka), with a warning about the hash of keys.
    pub fn load(mut self, text: impl AsRef<[u8]>) -> Result<Self> {
        let (text, ..) = encoding_rs::UTF_8.decode(text.as_ref());
        let text = match self.origin.dialect_of(&text) {
            Some(Dialect::Librdkafka) => text.replace('\\', r"\\").into(),
            _ => text,
        };
        for line in PropertiesIter::new_with_encoding(text.as_bytes(), encoding_rs::UTF_8) {
            let line = line.map_err(invalid)?;
            if let LineContent::KVPair(key, value) = line.content() {
                let place =
                    |error: Error| error.context(format_args!("line {}", line.line_number()));
                self = self.set(key, value).map_err(place)?;
            }
        }
        self.origin.note_loaded();
        Ok(self.with_dialects_defaults())
    }
}

fn setting(key: &str) -> Option<&'static Setting> {
    SETTINGS.iter().find(|setting| setting.key == key)
}

fn is_known(key: &str) -> bool {
    setting(key).is_some() || foreign::find(key).is_some()
}

/// Never quotes the value, and the key only if it looks like one: a line that has lost the
/// backslash before it is read as a key, and may be part of a password or of a private key.
fn unknown_key(key: &str, value: &str) -> Error {
    let lower = format!("{key:.100}").to_ascii_lowercase();
    let known = SETTINGS.iter().map(|setting| setting.key).chain(foreign::honoured_keys());
    let closest = known
        .map(|key| (strsim::jaro_winkler(&lower, key), key))
        .max_by(|a, b| a.0.total_cmp(&b.0));
    let meant = closest.filter(|(likeness, _)| *likeness >= 0.8).map(|(_, key)| key);
    let is_plain = key.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte));
    let is_dotted = key.contains('.') && key == lower;
    invalid(match meant {
        _ if !is_plain || value.is_empty() || !(is_dotted || meant.is_some()) => {
            "not a setting, and not quoted in case it is a secret; if it continues the line before, \
             that one must end with a backslash"
                .to_owned()
        }
        Some(meant) => format!("unknown setting '{key:.100}'; did you mean '{meant}'?"),
        None => format!("unknown setting '{key}'"),
    })
}

/// kcat takes the settings of a topic with a prefix.
pub(super) fn without_prefix(key: &str) -> &str {
    key.strip_prefix("topic.").filter(|name| is_known(name)).unwrap_or(key)
}
