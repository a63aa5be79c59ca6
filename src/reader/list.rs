//! Lists the topics.

use std::time::Duration;

use super::link::Link;
use crate::config::{Config, Settings};
use crate::error::Result;
use crate::wire::messages::MetadataRequest;

/// The names of the topics that this client may see, in order, without Kafka's internal ones.
pub async fn list_topics(config: &Config) -> Result<Vec<String>> {
    let settings = Settings::for_reading(config.clone())?;
    let request = MetadataRequest { topics: None, ..MetadataRequest::default() };
    let mut link = Link::new(&settings, settings.bootstrap.clone());
    let topics = link.call(&request, Duration::ZERO).await?.topics.into_iter();
    let mut names: Vec<_> = topics.filter(|it| !it.is_internal).filter_map(|it| it.name).collect();
    names.sort();
    Ok(names)
}
