//! Selects a cluster's transaction protocol, and sees that a producer spoke it.

use franker::wire::Request;
use franker::wire::messages::{
    AddOffsetsToTxnRequest, AddPartitionsToTxnRequest, EndTxnRequest, ProduceRequest,
    TxnOffsetCommitRequest,
};

use crate::proxy::Exchange;
use crate::{Kafka, eventually};

/// For each request that both protocols use, the first version that means V2.
const FIRST_OF_V2: [(i16, i16); 3] = [
    (ProduceRequest::API.key, 12),
    (EndTxnRequest::API.key, 5),
    (TxnOffsetCommitRequest::API.key, 5),
];
const ONLY_IN_V1: [i16; 2] = [AddPartitionsToTxnRequest::API.key, AddOffsetsToTxnRequest::API.key];

/// A level of the feature `transaction.version`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Protocol {
    /// The producer registers partitions, and keeps its epoch.
    V1 = 1,
    /// KIP-890's.
    V2 = 2,
}

impl Protocol {
    /// Runs a test under V1 and then under V2.
    pub fn each(mut test: impl FnMut(Self)) {
        for protocol in [Self::V1, Self::V2] {
            println!("under {protocol:?}");
            test(protocol);
        }
    }

    /// Switches a running cluster, and waits until every broker says so.
    pub fn select(self, kafka: &Kafka) {
        kafka.set_transaction_version(self as i16);
        eventually("transaction.version to change", || {
            kafka.transaction_versions().iter().all(|&level| level == self as i16)
        });
    }

    /// Requires that a proxy saw records and an EndTxn of this protocol, and nothing of the other.
    #[track_caller]
    pub fn assert_spoken(self, log: &[Exchange]) {
        assert!(log.iter().any(|it| !it.attempts.is_empty()), "nothing was written");
        assert!(log.iter().any(|it| it.commits.is_some()), "no transaction was ended");
        let stranger = log.iter().find(|it| Self::of(it).is_some_and(|spoken| spoken != self));
        assert!(stranger.is_none(), "not {self:?}: {stranger:?}");
    }

    fn of(exchange: &Exchange) -> Option<Self> {
        match FIRST_OF_V2.iter().find(|&&(key, _)| key == exchange.api_key) {
            Some(&(_, first)) => Some(if exchange.version < first { Self::V1 } else { Self::V2 }),
            None => ONLY_IN_V1.contains(&exchange.api_key).then_some(Self::V1),
        }
    }
}
