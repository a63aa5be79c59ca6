//! The settings of a connector or a worker.

mod file;

use std::collections::BTreeMap;
use std::fmt::{self, Display};
use std::str::FromStr;

use crate::error::{Error, unmodelled};

/// Settings that leave a record's fate and its object's key alone, or that only a partitioner
/// other than the chosen one reads. A final dot stands for any ending.
const HARMLESS: &str = "
    name tasks.max tasks.max.enforce config.action.reload connector.plugin.version
    admin.override. consumer.override. producer.override. confluent. aws. sts. topic.creation.
    errors.retry. errors.log.include.messages errors.deadletterqueue.topic.replication.factor
    storage.class store.url retry.backoff.ms shutdown.timeout.ms max.write.duration.ms
    s3.bucket.name s3.region s3.part. s3.acl.canned s3.sse. s3.ssea.name s3.proxy. s3.wan.mode
    s3.credentials.provider. s3.retry.backoff.ms s3.http.send.expect.continue s3.object.
    s3.path.style.access.enabled s3.elastic.buffer. s3.compression.level s3.send.digest
    avro.codec connect.meta.data enhanced.avro.schema.support schemas.cache.config
    schema.cache.size schema.generator.class
    partition.duration.ms path.format locale timezone partition.field.name
    timestamp.extractor timestamp.field timestamp.header";

/// Names and values, as Kafka Connect receives them. `Debug` shows only the names.
#[derive(Clone, Default)]
pub struct Settings {
    values: BTreeMap<String, String>,
    /// What stood before each name in the file, for messages.
    prefix: String,
}

impl fmt::Debug for Settings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.values.keys()).finish()
    }
}

impl<K: Into<String>, V: Into<String>> FromIterator<(K, V)> for Settings {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(pairs: I) -> Self {
        let mut settings = Self::default();
        settings.extend(pairs);
        settings
    }
}

/// Of two values for one name, the later counts.
impl<K: Into<String>, V: Into<String>> Extend<(K, V)> for Settings {
    fn extend<I: IntoIterator<Item = (K, V)>>(&mut self, pairs: I) {
        self.values.extend(pairs.into_iter().map(|(key, value)| (key.into(), value.into())));
    }
}

/// The model takes out each setting that it reads, so that what remains is what it does not know.
impl Settings {
    pub(crate) fn has(&self, key: &str) -> bool {
        self.values.get(key).is_some_and(|value| !value.trim().is_empty())
    }

    pub(crate) fn first_name(&self) -> Option<String> {
        self.values.keys().next().map(|key| self.name(key))
    }

    fn name(&self, key: &str) -> String {
        format!("{}{key:.200}", self.prefix)
    }

    pub(crate) fn invalid(&self, key: &str, problem: impl Display) -> Error {
        Error::Invalid { key: self.name(key), problem: problem.to_string() }
    }

    pub(crate) fn unmodelled(&self, key: &str, what: impl Display) -> Error {
        Error::Unmodelled(format!("{} {what}, which is not modelled", self.name(key)))
    }

    /// The settings that start with `name` and a dot.
    pub(crate) fn section(&mut self, name: &str) -> Self {
        let start = format!("{name}.");
        let inside = self.values.extract_if(start.clone()..format!("{name}/"), |_, _| true);
        let values = inside.map(|(key, value)| (key[start.len()..].to_owned(), value)).collect();
        Self { values, prefix: self.name(&start) }
    }

    pub(crate) fn text(&mut self, key: &str) -> Result<Option<String>, Error> {
        let Some(value) = self.values.remove(key) else { return Ok(None) };
        let placeholder = value.split_once("${").and_then(|(_, rest)| rest.split_once('}'));
        if placeholder.is_some_and(|(inside, _)| inside.contains(':')) {
            return Err(self.unmodelled(key, "takes its value from a config provider"));
        }
        Ok(Some(value.trim().to_owned()))
    }

    pub(crate) fn text_or(&mut self, key: &str, default: &str) -> Result<String, Error> {
        Ok(self.text(key)?.unwrap_or_else(|| default.to_owned()))
    }

    pub(crate) fn filled(&mut self, key: &str) -> Result<Option<String>, Error> {
        Ok(self.text(key)?.filter(|text| !text.is_empty()))
    }

    pub(crate) fn required(&mut self, key: &str) -> Result<String, Error> {
        self.filled(key)?.ok_or_else(|| self.invalid(key, "must be set"))
    }

    pub(crate) fn list(&mut self, key: &str) -> Result<Vec<String>, Error> {
        let items = |text: String| text.split(',').map(|item| item.trim().to_owned()).collect();
        Ok(self.filled(key)?.map(items).unwrap_or_default())
    }

    pub(crate) fn required_list(&mut self, key: &str) -> Result<Vec<String>, Error> {
        if self.has(key) { self.list(key) } else { Err(self.invalid(key, "must be set")) }
    }

    pub(crate) fn number<T: FromStr>(&mut self, key: &str) -> Result<Option<T>, Error> {
        let parsed = self.text(key)?.map(|text| text.parse()).transpose();
        parsed.map_err(|_| self.invalid(key, "must be a whole number within its range"))
    }

    pub(crate) fn flag(&mut self, key: &str, default: bool) -> Result<bool, Error> {
        Ok(self.choice(key, &[("true", true), ("false", false)])?.unwrap_or(default))
    }

    /// One of some words, in any case.
    pub(crate) fn choice<T: Copy>(
        &mut self,
        key: &str,
        choices: &[(&str, T)],
    ) -> Result<Option<T>, Error> {
        self.choose(key, choices, str::eq_ignore_ascii_case)
    }

    pub(crate) fn exact_choice<T: Copy>(
        &mut self,
        key: &str,
        choices: &[(&str, T)],
    ) -> Result<Option<T>, Error> {
        self.choose(key, choices, str::eq)
    }

    fn choose<T: Copy>(
        &mut self,
        key: &str,
        choices: &[(&str, T)],
        same: fn(&str, &str) -> bool,
    ) -> Result<Option<T>, Error> {
        let Some(text) = self.text(key)? else { return Ok(None) };
        match choices.iter().find(|(word, _)| same(word, &text)) {
            Some((_, choice)) => Ok(Some(*choice)),
            None => {
                let words: Vec<_> = choices.iter().map(|(word, _)| *word).collect();
                Err(self.invalid(key, format_args!("must be one of {}", words.join(", "))))
            }
        }
    }

    /// Refuses what remains of a connector's settings, unless it is harmless.
    pub(crate) fn finish_connector(self) -> Result<(), Error> {
        self.finish(HARMLESS)
    }

    /// Refuses what remains, unless it is among the words of `harmless`.
    pub(crate) fn finish(&self, harmless: &str) -> Result<(), Error> {
        let covers =
            |word: &str, key: &str| key == word || word.ends_with('.') && key.starts_with(word);
        let is_known = |key: &str| harmless.split_whitespace().any(|word| covers(word, key));
        let unknown = self.values.iter().filter(|(key, _)| !is_known(key));
        // A name without a value may be a secret that slipped onto a line of its own.
        let name = |(key, value): (&String, &String)| match value.trim_matches('=') {
            "" => "(a name without a value)".to_owned(),
            _ => self.name(key),
        };
        match unknown.map(name).take(20).collect::<Vec<_>>().as_slice() {
            [] => Ok(()),
            [name] => {
                Err(unmodelled(format_args!("the setting {name} could change the answer, and")))
            }
            names => Err(Error::Unmodelled(format!(
                "the settings {} could change the answer, and are not modelled",
                names.join(", ")
            ))),
        }
    }
}
