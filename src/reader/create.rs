//! Creates a topic.

use tokio::time::sleep;

use super::link::Link;
use super::metadata::Metadata;
use super::retry::Retry;
use crate::config::{Config, Settings};
use crate::error::{Error, ErrorKind, Result};
use crate::record::check_topic_name;
use crate::wire::messages::{CreatableTopic, CreateTopicsRequest};
use crate::wire::{DecodeError, ErrorCode};

/// What [`create_topic`] found.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Creation {
    /// The topic is new.
    Created,
    /// The topic was there, and was left as it is.
    AlreadyExists {
        /// How many partitions it has, which may not be what was asked for.
        partitions: i32,
    },
}

/// Creates a topic unless it exists, with the cluster's default replication factor and settings.
///
/// Returns when metadata shows a leader for every partition. Fails at once if no broker can be
/// reached; passing errors are retried for `max.block.ms`. If the answer to one attempt is lost,
/// the next reports the topic as [`Creation::AlreadyExists`].
pub async fn create_topic(config: &Config, name: &str, partitions: i32) -> Result<Creation> {
    let settings = Settings::for_reading(config.clone())?;
    check_topic_name(name)?;
    let result = create_and_wait(&settings, name, partitions).await;
    result.map_err(|error| error.context(format_args!("cannot create topic '{name}'")))
}

async fn create_and_wait(settings: &Settings, name: &str, partitions: i32) -> Result<Creation> {
    if partitions < 1 {
        let message = format!("it needs at least 1 partition, not {partitions}");
        return Err(Error::new(ErrorKind::Config, message));
    }
    let mut metadata =
        Metadata::fetch(Link::new(settings, settings.bootstrap.clone()), name).await?;
    // Whoever may use a topic that exists need not be allowed to create it.
    let mut is_new = metadata.partition_count().is_ok().then_some(false);
    let mut retry = Retry::default();
    loop {
        let attempt = match is_new {
            None => ask_controller(settings, &metadata, name, partitions).await,
            Some(is_new) => match count_led_partitions(&metadata) {
                Ok(_) if is_new => return Ok(Creation::Created),
                Ok(partitions) => return Ok(Creation::AlreadyExists { partitions }),
                Err(error) => Err(error),
            },
        };
        match attempt {
            Ok(created) => is_new = Some(created),
            Err(error) => {
                retry.allow(error, settings)?;
                sleep(settings.retry_backoff).await;
            }
        }
        match Metadata::fetch(metadata.link(settings), name).await {
            Ok(fresh) => metadata = fresh,
            Err(error) => retry.allow(error, settings)?,
        }
    }
}

/// Whether the topic is new. Before Kafka 2.8 no other broker takes this request.
async fn ask_controller(
    settings: &Settings,
    metadata: &Metadata,
    name: &str,
    num_partitions: i32,
) -> Result<bool> {
    let controller = metadata.brokers.get(&metadata.controller_id);
    let controller =
        controller.ok_or_else(|| Error::connection("the cluster has no controller"))?;
    let topic = CreatableTopic {
        name: name.to_owned(),
        num_partitions,
        replication_factor: -1,
        ..Default::default()
    };
    let wait = settings.request_timeout;
    let request = CreateTopicsRequest {
        topics: vec![topic],
        timeout_ms: wait.as_millis() as i32,
        validate_only: false,
    };
    let response = Link::new(settings, vec![controller.clone()]).call(&request, wait).await?;
    let result = response.topics.iter().find(|topic| topic.name == name);
    let result = result.ok_or_else(|| Error::malformed(DecodeError::Invalid("list of topics")))?;
    match result.error_code {
        ErrorCode::NONE => Ok(true),
        ErrorCode::TOPIC_ALREADY_EXISTS => Ok(false),
        code => Err(Error::broker(code, result.error_message.as_deref())),
    }
}

/// Fails unless every partition has a leader.
fn count_led_partitions(metadata: &Metadata) -> Result<i32> {
    let count = metadata.partition_count().map_err(|error| match error.kind() {
        // The topic is known to exist, so this is worth the longer wait.
        ErrorKind::UnknownTopic => Error::broker(ErrorCode::LEADER_NOT_AVAILABLE, None),
        _ => error,
    })?;
    (0..count).try_for_each(|partition| metadata.leader(partition).map(drop))?;
    Ok(count)
}
