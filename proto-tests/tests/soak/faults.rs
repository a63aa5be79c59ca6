//! Takes the busiest leader down, and brings it back.

use std::fmt;
use std::time::{Duration, Instant};

use proto_tests::{Cluster, Partition, Topic, eventually, now_ms};

#[derive(Clone, Copy, Debug)]
pub enum Fault {
    /// A crash. The broker stays down until the producer has caught up without it.
    Kill,
    /// A freeze that ends when others lead, so the broker wakes to requests it must not take.
    Pause,
    /// An orderly stop, and a start at once.
    Restart,
    /// A freeze that outlasts `request.timeout.ms`, so the producer must leave the broker.
    LongPause,
}

/// A fault that has come and gone.
pub struct Strike {
    fault: Fault,
    node: i32,
    /// Those that the node led.
    pub partitions: Vec<i32>,
    pub at_ms: i64,
    down_for: Duration,
}

impl Fault {
    /// Returns when all replicas are in sync again. `catch_up` waits for the producer.
    pub fn strike(self, cluster: &mut Cluster, topic: &Topic, catch_up: impl Fn()) -> Strike {
        let before = topic.partitions();
        let id = (1..=3).max_by_key(|&id| led_by(id, &before).len()).unwrap();
        let (node, at_ms, began) = (cluster.node(id), now_ms(), Instant::now());
        match self {
            Self::Kill => node.kill(),
            Self::Pause | Self::LongPause => node.pause(),
            Self::Restart => node.stop(),
        }
        eventually("other leaders", || led_by(id, &topic.partitions()).is_empty());
        if let Self::Kill | Self::LongPause = self {
            catch_up();
        }
        let down_for = began.elapsed();
        match self {
            Self::Kill | Self::Restart => node.restart(),
            Self::Pause | Self::LongPause => node.resume(),
        }
        eventually("all replicas to be in sync", || {
            let now = topic.partitions();
            // A broker that has just woken still describes the topic as it was.
            now != before && now.iter().all(|it| it.leader.is_some() && it.isr.len() == 3)
        });
        Strike { fault: self, node: id, partitions: led_by(id, &before), at_ms, down_for }
    }
}

fn led_by(node: i32, partitions: &[Partition]) -> Vec<i32> {
    let is_led = |partition: &Partition| partition.leader.as_ref().is_some_and(|it| it.id == node);
    (0..).zip(partitions).filter_map(|(index, it)| is_led(it).then_some(index)).collect()
}

impl fmt::Display for Strike {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { fault, node, partitions, down_for, .. } = self;
        write!(f, "{fault:?} of node {node} for {down_for:.1?}, which led {partitions:?}")
    }
}
