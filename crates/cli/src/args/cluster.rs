//! `-b`, `-X` and `-F`: which cluster, and with which settings.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use franker::Config;

use super::Usage;

const EMBEDDED: &str = "embedded";
/// How kcat is told to read no file.
const NO_FILE: [&str; 2] = ["-", "none"];

#[derive(clap::Args)]
#[command(next_help_heading = "Cluster")]
pub struct ClusterArgs {
    /// Brokers as HOST:PORT, separated by commas. For sending, `embedded` starts a
    /// throwaway broker
    #[arg(short, long)]
    brokers: Option<String>,

    /// A setting by its name in Java or librdkafka. Overrides -F; repeatable
    // Checked in `apply`, because clap would quote a malformed value.
    #[arg(short = 'X', long = "set", value_name = "KEY=VALUE")]
    settings: Vec<String>,

    /// A file of settings, for Java or for kcat; repeatable
    #[arg(short = 'F', long = "config", value_name = "FILE")]
    config_files: Vec<PathBuf>,
}

/// The settings, and whether they are for a broker that has yet to be started.
pub struct Cluster {
    pub config: Config,
    pub is_embedded: bool,
}

impl ClusterArgs {
    pub fn is_given(&self) -> bool {
        self.brokers.is_some() || !self.settings.is_empty() || !self.config_files.is_empty()
    }

    /// Removes a `-X` that is for the command and not for the producer, and returns its last value.
    pub fn take_setting(&mut self, key: &str) -> Option<String> {
        let value_in = |setting: &str| {
            let (_, value) = split_setting(setting).filter(|(found, _)| found.trim() == key)?;
            Some(value.trim().to_owned())
        };
        let taken = self.settings.extract_if(.., |setting| value_in(setting).is_some());
        value_in(&taken.last()?)
    }

    /// Applies `-F`, then `-X`, then `-b`, wherever each stood on the command line.
    pub fn resolve(self) -> Result<Cluster> {
        let is_file = |path: &&PathBuf| !NO_FILE.map(Path::new).contains(&path.as_path());
        let mut files = self.config_files.iter().filter(is_file);
        let config = files.try_fold(Config::default(), Config::load_file)?;
        let mut config = self.settings.into_iter().try_fold(config, apply)?;

        let is_embedded = self.brokers.as_deref() == Some(EMBEDDED);
        if let Some(brokers) = self.brokers {
            config = config.bootstrap_servers(brokers);
        }
        if config.get("bootstrap.servers").is_none_or(|servers| servers.is_empty()) {
            let message = "no broker: give -b HOST:PORT or set bootstrap.servers; \
                           to send without a cluster, give -b embedded";
            return Err(Usage(message).into());
        }
        Ok(Cluster { config, is_embedded })
    }
}

fn apply(config: Config, setting: String) -> Result<Config> {
    let pair = split_setting(&setting);
    let (key, value) = pair.ok_or(Usage("-X takes KEY=VALUE, as in -X linger.ms=20"))?;
    config.set(key, value).context("-X")
}

/// Keys get quoted, so one must not have swallowed a value: `sasl.password:aHVudA==`.
fn split_setting(text: &str) -> Option<(&str, &str)> {
    let is_legal = |char: char| char.is_alphanumeric() || "._-".contains(char);
    text.split_once('=').filter(|(key, _)| key.trim().chars().all(is_legal))
}

/// An argument for an error to quote. It may be a setting that lacks its `-X`.
pub fn without_secret(argument: &str) -> String {
    match split_setting(argument) {
        Some((key, _)) if key.contains('.') => format!("{key}=<hidden>"),
        _ => argument.to_owned(),
    }
}

/// Whether brokers answer, and so give offsets.
pub fn is_acknowledged(config: &Config) -> bool {
    config.get("acks").is_none_or(|acks| acks != "0")
}
