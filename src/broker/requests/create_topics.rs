use super::{Call, Cluster, Handle, Reply};
use crate::broker::refusal::{Refusal, refuse};
use crate::broker::topic::TopicConfig;
use crate::wire::messages::*;
use crate::wire::{ErrorCode, Request};

/// Before Kafka 2.8, which brought this version, only the controller created topics.
const FIRST_FORWARDED: i16 = 7;

impl Handle for CreateTopicsRequest {
    fn handle(self, cluster: &mut Cluster, call: &Call) -> Reply {
        let topics = self.topics.iter().map(|topic| {
            let result = create(cluster, call, topic, self.validate_only);
            let result = result.unwrap_or_else(|refusal| CreatableTopicResult {
                error_code: refusal.code,
                error_message: refusal.message,
                ..Default::default()
            });
            CreatableTopicResult { name: topic.name.clone(), ..result }
        });
        call.answer::<Self>(CreateTopicsResponse { throttle_time_ms: 0, topics: topics.collect() })
    }
}

fn create(
    cluster: &mut Cluster,
    call: &Call,
    topic: &CreatableTopic,
    validate_only: bool,
) -> Result<CreatableTopicResult, Refusal> {
    let forwards = cluster.versions(&CreateTopicsRequest::API).contains(&FIRST_FORWARDED);
    if !forwards && call.node_id != cluster.controller_id() {
        return Err(ErrorCode::NOT_CONTROLLER.into());
    }
    let (nodes, factor) = (cluster.nodes.len() as i16, topic.replication_factor);
    if !topic.assignments.is_empty() {
        refuse!(INVALID_REQUEST, "the in-process broker takes no replica assignments");
    }
    let num_partitions = match topic.num_partitions {
        -1 => cluster.options.partitions,
        count => count,
    };
    cluster.check_new_topic(&topic.name, num_partitions)?;
    if factor != -1 && !(1..=nodes).contains(&factor) {
        refuse!(INVALID_REPLICATION_FACTOR, "it must be from 1 to {nodes}, not {factor}");
    }
    let mut config = TopicConfig::default();
    for setting in &topic.configs {
        config.set(&setting.name, setting.value.as_deref().unwrap_or_default())?;
    }
    let topic_id =
        (!validate_only).then(|| cluster.insert_topic(&topic.name, num_partitions, config));
    Ok(CreatableTopicResult {
        topic_id: topic_id.unwrap_or_default(),
        num_partitions,
        replication_factor: nodes,
        configs: Some(Vec::new()),
        ..Default::default()
    })
}
