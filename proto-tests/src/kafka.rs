//! A cluster as its clients see it, and the one that the basic suite shares.

use std::env;
use std::sync::{Mutex, OnceLock};

use serde_json::json;

use crate::{Cluster, Properties, Topic, helper};

/// The way into a cluster: one that we started, the in-process broker, or any other.
#[derive(Clone, Debug)]
pub struct Kafka {
    /// `host:port`, separated by commas.
    pub bootstrap_servers: String,
    /// Apache Kafka's version, if we started it.
    pub version: Option<String>,
}

/// The broker named by `KAFKA_BOOTSTRAP_SERVERS`, or else one node that this process shares.
pub fn kafka() -> Kafka {
    static SHARED: OnceLock<Mutex<Cluster>> = OnceLock::new();
    env::var("KAFKA_BOOTSTRAP_SERVERS").map(Kafka::at).unwrap_or_else(|_| {
        SHARED.get_or_init(|| Mutex::new(Cluster::builder().start())).lock().unwrap().kafka()
    })
}

impl Kafka {
    /// A cluster that is running already.
    pub fn at(bootstrap_servers: impl Into<String>) -> Self {
        Self { bootstrap_servers: bootstrap_servers.into(), version: None }
    }

    /// franker's default settings for this cluster.
    pub fn config(&self) -> franker::Config {
        franker::Config::new(&self.bootstrap_servers)
    }

    /// Limits what one `client.id` may write. Brokers apply it a moment after this returns.
    pub fn set_produce_quota(&self, client_id: &str, bytes_per_second: u32) {
        let client = json!({ "bootstrap.servers": self.bootstrap_servers });
        let quota = json!({ "client": client, "client_id": client_id, "rate": bytes_per_second });
        helper::call::<()>("set_produce_quota", quota);
    }

    /// Adds a user of both SCRAM mechanisms. Brokers know it a moment after this returns.
    pub fn add_scram_user(&self, name: &str, password: &str) {
        let client = json!({ "bootstrap.servers": self.bootstrap_servers });
        helper::call::<()>(
            "add_scram_user",
            json!({ "client": client, "name": name, "password": password }),
        );
    }

    /// Sets the feature `transaction.version`. Brokers apply it a moment after this returns.
    pub fn set_transaction_version(&self, version: i16) {
        let client = json!({ "bootstrap.servers": self.bootstrap_servers });
        let arguments = json!({ "client": client, "version": version });
        helper::call::<()>("set_transaction_version", arguments);
    }

    /// Creates a topic with a name of its own.
    pub fn topic(&self, partitions: i32) -> Topic {
        self.topic_with(partitions, &[])
    }

    pub(crate) fn transaction_versions(&self) -> Vec<i16> {
        let client = json!({ "bootstrap.servers": self.bootstrap_servers });
        helper::call("transaction_versions", json!({ "client": client }))
    }

    /// Creates a topic with a name of its own and these settings.
    pub fn topic_with(&self, partitions: i32, configs: Properties) -> Topic {
        let topic = self.named_topic(&format!("franker-test-{:016x}", fastrand::u64(..)));
        topic.create(partitions, configs)
    }

    /// A topic that something else creates, or that [`Topic::create`] will.
    pub fn named_topic(&self, name: &str) -> Topic {
        Topic::new(self.clone(), name)
    }
}
