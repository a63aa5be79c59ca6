//! The error codes that a broker can answer with.

use std::fmt;

/// A Kafka error code, as a broker sent it.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ErrorCode(pub i16);

macro_rules! codes {
    ($($code:literal $name:ident $meaning:literal)*) => {
        impl ErrorCode {
            $(#[doc = $meaning] pub const $name: Self = Self($code);)*

            /// Apache's name for the code, and what it means to a producer.
            fn describe(self) -> Option<(&'static str, &'static str)> {
                match self.0 {
                    $($code => Some((stringify!($name), $meaning)),)*
                    _ => None,
                }
            }
        }
    };
}

codes! {
    -1 UNKNOWN_SERVER_ERROR "the broker met an unexpected error; its log has the details"
    0 NONE "no error"
    1 OFFSET_OUT_OF_RANGE "the partition holds no such offset"
    2 CORRUPT_MESSAGE "the broker found the batch corrupt"
    3 UNKNOWN_TOPIC_OR_PARTITION "the broker does not know the topic or partition"
    5 LEADER_NOT_AVAILABLE "the partition has no leader"
    6 NOT_LEADER_OR_FOLLOWER "the broker does not lead the partition"
    7 REQUEST_TIMED_OUT "the broker did not finish the request in time"
    8 BROKER_NOT_AVAILABLE "the broker is not available"
    9 REPLICA_NOT_AVAILABLE "the replica is not available"
    10 MESSAGE_TOO_LARGE "larger than the topic's max.message.bytes"
    12 OFFSET_METADATA_TOO_LARGE "the offset's metadata is too large"
    13 NETWORK_EXCEPTION "the broker lost a connection"
    14 COORDINATOR_LOAD_IN_PROGRESS "the coordinator is still loading"
    15 COORDINATOR_NOT_AVAILABLE "the coordinator is not available"
    16 NOT_COORDINATOR "the broker is not the coordinator"
    17 INVALID_TOPIC_EXCEPTION "the topic's name is illegal, or the topic is internal"
    18 RECORD_LIST_TOO_LARGE "larger than the topic's segment.bytes"
    19 NOT_ENOUGH_REPLICAS "fewer replicas are in sync than min.insync.replicas"
    20 NOT_ENOUGH_REPLICAS_AFTER_APPEND "fewer replicas than min.insync.replicas took the batch"
    21 INVALID_REQUIRED_ACKS "acks must be 0, 1 or all"
    22 ILLEGAL_GENERATION "the consumer group has rebalanced since"
    24 INVALID_GROUP_ID "the consumer group's id is invalid"
    25 UNKNOWN_MEMBER_ID "the consumer is no longer a member of its group"
    27 REBALANCE_IN_PROGRESS "the consumer group is rebalancing"
    29 TOPIC_AUTHORIZATION_FAILED "no ACL allows this user to use the topic"
    30 GROUP_AUTHORIZATION_FAILED "no ACL allows this user the consumer group"
    31 CLUSTER_AUTHORIZATION_FAILED "no ACL allows this user to do that on the cluster"
    32 INVALID_TIMESTAMP "the timestamp is outside the topic's message.timestamp.before.max.ms and message.timestamp.after.max.ms"
    33 UNSUPPORTED_SASL_MECHANISM "the listener does not offer this sasl.mechanism"
    34 ILLEGAL_SASL_STATE "the listener did not expect this step of SASL"
    35 UNSUPPORTED_VERSION "the broker does not support this version of the request"
    36 TOPIC_ALREADY_EXISTS "the topic exists already"
    37 INVALID_PARTITIONS "the number of partitions is invalid"
    38 INVALID_REPLICATION_FACTOR "the replication factor is invalid"
    40 INVALID_CONFIG "a setting is invalid"
    41 NOT_CONTROLLER "the broker is not the controller"
    42 INVALID_REQUEST "the broker found the request malformed"
    43 UNSUPPORTED_FOR_MESSAGE_FORMAT "the topic's message.format.version is older than 0.11"
    44 POLICY_VIOLATION "a policy of the broker forbids the request"
    45 OUT_OF_ORDER_SEQUENCE_NUMBER "the batch does not follow the last one that the broker has"
    46 DUPLICATE_SEQUENCE_NUMBER "the broker has the batch already"
    47 INVALID_PRODUCER_EPOCH "the producer's epoch is out of date"
    48 INVALID_TXN_STATE "the transaction is in the wrong state"
    49 INVALID_PRODUCER_ID_MAPPING "the producer id does not belong to the transactional id"
    50 INVALID_TRANSACTION_TIMEOUT "transaction.timeout.ms is above the broker's transaction.max.timeout.ms"
    51 CONCURRENT_TRANSACTIONS "the previous transaction is still ending"
    53 TRANSACTIONAL_ID_AUTHORIZATION_FAILED "no ACL allows this user the transactional id"
    55 OPERATION_NOT_ATTEMPTED "another part of the request failed"
    56 KAFKA_STORAGE_ERROR "the broker's storage failed"
    58 SASL_AUTHENTICATION_FAILED "the broker refused the credentials"
    59 UNKNOWN_PRODUCER_ID "the broker has forgotten this producer"
    69 GROUP_ID_NOT_FOUND "there is no such consumer group"
    74 FENCED_LEADER_EPOCH "the leader epoch is older than the broker's"
    75 UNKNOWN_LEADER_EPOCH "the leader epoch is newer than the broker's"
    76 UNSUPPORTED_COMPRESSION_TYPE "the broker does not accept this compression.type"
    78 OFFSET_NOT_AVAILABLE "the new leader has not caught up yet"
    82 FENCED_INSTANCE_ID "another consumer has taken over the group.instance.id"
    87 INVALID_RECORD "the broker refused the record"
    88 UNSTABLE_OFFSET_COMMIT "a transaction with offsets for the partition is still open"
    89 THROTTLING_QUOTA_EXCEEDED "a quota is used up"
    90 PRODUCER_FENCED "this producer is fenced"
    100 UNKNOWN_TOPIC_ID "the broker does not know the topic's id"
    103 INCONSISTENT_TOPIC_ID "the broker has another id for the topic"
    113 STALE_MEMBER_EPOCH "the consumer's member epoch is out of date"
    120 TRANSACTION_ABORTABLE "the transaction must be aborted"
    129 REBOOTSTRAP_REQUIRED "the address now belongs to another broker or cluster"
}

impl fmt::Debug for ErrorCode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.describe() {
            Some((name, _)) => f.write_str(name),
            None => write!(f, "error code {}", self.0),
        }
    }
}

impl fmt::Display for ErrorCode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let meaning = self.describe().map_or("the broker reported an error", |(_, text)| text);
        write!(f, "{meaning} ({self:?})")
    }
}
