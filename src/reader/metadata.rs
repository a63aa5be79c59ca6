//! What a cluster says about itself and one topic.

use std::collections::BTreeMap;
use std::time::Duration;

use super::link::Link;
use super::retry::check;
use crate::address::Address;
use crate::config::Settings;
use crate::error::{Error, ErrorKind, Result};
use crate::wire::messages::{MetadataRequest, MetadataTopic};
use crate::wire::{DecodeError, ErrorCode, Uuid};

#[derive(Clone, Copy, Debug)]
pub(super) struct Leader {
    pub id: i32,
    pub epoch: i32,
}

#[derive(Debug)]
pub(super) struct Metadata {
    pub brokers: BTreeMap<i32, Address>,
    pub controller_id: i32,
    /// Its partitions are in order.
    topic: MetadataTopic,
}

impl Metadata {
    /// Asks the first broker to answer, and never has the topic created.
    pub async fn fetch(mut link: Link, topic: &str) -> Result<Self> {
        let response =
            link.call(&MetadataRequest::for_topics([topic], false), Duration::ZERO).await?;
        let brokers = response.brokers.iter().filter_map(|broker| {
            Some((broker.node_id, Address::advertised(&broker.host, broker.port)?))
        });
        let listed = response.topics.into_iter().find(|it| it.name.as_deref() == Some(topic));
        let mut topic = listed.unwrap_or_else(|| MetadataTopic {
            error_code: ErrorCode::UNKNOWN_TOPIC_OR_PARTITION,
            ..Default::default()
        });
        topic.partitions.sort_by_key(|partition| partition.partition_index);
        if !(0..).zip(&topic.partitions).all(|(index, it)| it.partition_index == index) {
            return Err(Error::malformed(DecodeError::Invalid("list of partitions")));
        }
        Ok(Self { brokers: brokers.collect(), controller_id: response.controller_id, topic })
    }

    /// A link for the next look-up. The order varies, so that one stale broker cannot mislead
    /// for long.
    pub fn link(&self, settings: &Settings) -> Link {
        let mut addresses: Vec<_> = self.brokers.values().cloned().collect();
        fastrand::shuffle(&mut addresses);
        addresses.extend_from_slice(&settings.bootstrap);
        Link::new(settings, addresses)
    }

    /// [`Uuid::NONE`] from brokers before 2.8.
    pub fn topic_id(&self) -> Uuid {
        self.topic.topic_id
    }

    pub fn partition_count(&self) -> Result<i32> {
        if self.topic.error_code == ErrorCode::UNKNOWN_TOPIC_OR_PARTITION {
            return Err(Error::new(ErrorKind::UnknownTopic, "the cluster has no such topic"));
        }
        check(self.topic.error_code)?;
        match self.topic.partitions.len() {
            0 => Err(Error::broker(ErrorCode::LEADER_NOT_AVAILABLE, None)),
            count => Ok(count as i32),
        }
    }

    /// A partition's leader, which is one of [`Self::brokers`].
    pub fn leader(&self, partition: i32) -> Result<Leader> {
        let last = self.partition_count()? - 1;
        let Some(listed) = self.topic.partitions.get(partition as usize) else {
            let message = format!("no such partition; the topic has partitions 0 to {last}");
            return Err(Error::new(ErrorKind::UnknownPartition, message));
        };
        if !self.brokers.contains_key(&listed.leader_id) {
            return Err(Error::broker(ErrorCode::LEADER_NOT_AVAILABLE, None));
        }
        Ok(Leader { id: listed.leader_id, epoch: listed.leader_epoch })
    }
}
