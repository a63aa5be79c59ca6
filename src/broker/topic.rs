//! A topic and its settings.

use super::log::Log;
use super::refusal::{Refusal, refuse};
use crate::wire::Uuid;

#[derive(Debug)]
pub(super) struct Topic {
    pub id: Uuid,
    pub config: TopicConfig,
    pub partitions: Vec<Log>,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct TopicConfig {
    pub max_message_bytes: usize,
    pub compacted: bool,
    pub log_append_time: bool,
    pub timestamp_after_max_ms: u64,
    pub timestamp_before_max_ms: u64,
}

/// The defaults of Kafka 4.
impl Default for TopicConfig {
    fn default() -> Self {
        Self {
            max_message_bytes: 1_048_588,
            compacted: false,
            log_append_time: false,
            timestamp_after_max_ms: 3_600_000,
            timestamp_before_max_ms: u64::MAX,
        }
    }
}

impl TopicConfig {
    pub fn set(&mut self, key: &str, value: &str) -> Result<(), Refusal> {
        let number = || match value.parse::<u64>() {
            Ok(number) => Ok::<_, Refusal>(number),
            Err(_) => refuse!(INVALID_CONFIG, "{key} must be a number from 0 up, not '{value}'"),
        };
        let is_second_of = |first: &str, second: &str, value: &str| {
            if value != first && value != second {
                refuse!(INVALID_CONFIG, "{key} must be {first} or {second}, not '{value}'");
            }
            Ok::<_, Refusal>(value == second)
        };
        match key {
            "max.message.bytes" => {
                self.max_message_bytes = number()?.try_into().unwrap_or(usize::MAX);
            }
            "cleanup.policy" => {
                self.compacted = value.split(',').try_fold(false, |any, policy| {
                    is_second_of("delete", "compact", policy.trim()).map(|this| any || this)
                })?;
            }
            "message.timestamp.type" => {
                self.log_append_time = is_second_of("CreateTime", "LogAppendTime", value)?;
            }
            "message.timestamp.after.max.ms" => self.timestamp_after_max_ms = number()?,
            "message.timestamp.before.max.ms" => self.timestamp_before_max_ms = number()?,
            _ => refuse!(
                INVALID_CONFIG,
                "the in-process broker has no topic setting '{key}', only max.message.bytes, \
                 cleanup.policy, message.timestamp.type, message.timestamp.after.max.ms and \
                 message.timestamp.before.max.ms"
            ),
        }
        Ok(())
    }
}
