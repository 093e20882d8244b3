//! What Kafka's errors mean for the stream: try again, give up one message, or stop.

use std::time::Duration;

use rdkafka::error::{KafkaError, RDKafkaErrorCode as Code};

use crate::broker::Halt;

/// Why delivery to Kafka cannot go on until someone acts.
#[derive(Debug, thiserror::Error)]
pub(super) enum Fault {
    #[error("cannot set up the Kafka client: {0}. Check the kafka.* settings")]
    Setup(String),
    #[error(
        "Kafka does not accept the login: {0}. Check kafka.security.protocol, kafka.sasl.mechanism, and the user and \
         password in kafka.sasl.jaas.config"
    )]
    Login(String),
    #[error(
        "cannot secure the connection to Kafka: {0}. kafka.ssl.truststore.location has to vouch for the broker, under \
         the name that it advertises unless kafka.ssl.endpoint.identification.algorithm is empty. A broker that asks \
         for a certificate in return needs kafka.ssl.keystore.location"
    )]
    Tls(String),
    #[error("Kafka does not authorize the use of {resource}. Grant rowtide's user {needs}")]
    Unauthorized { resource: String, needs: &'static str },
    #[error(
        "the Kafka topic {0:?} does not exist, and the broker has not created it. Create it, or set \
         kafka_create_topics=true and grant rowtide's user Create"
    )]
    NoTopic(String),
    #[error("the Kafka topic {topic:?} does not exist, and cannot be created: {code}. Create it, or {remedy}")]
    TopicNotCreated { topic: String, code: Code, remedy: &'static str },
    #[error(
        "the Kafka topic {topic:?} cannot exist beside {other:?}, since Kafka takes `.` and `_` for the same. Delete the \
         other topic, or choose another name in kafka_topic"
    )]
    TopicCollides { topic: String, other: String },
    #[error(
        "Kafka does not take {0:?} as the name of a topic, which has 1 to 249 letters, digits, `.`, `_` and `-`. Check \
         kafka_topic, ddl_kafka_topic, dead_letter_topic and kafka_position_topic"
    )]
    TopicName(String),
    #[error("the Kafka topic {topic:?} takes no messages: {code}. {remedy}")]
    TopicRefuses { topic: String, code: Code, remedy: &'static str },

    #[error(
        "this instance has been fenced: another one has taken over its Kafka transactional id {0:?}. Run one instance \
         for each stream, and give a new stream a state of its own rather than a copy"
    )]
    Fenced(String),
    #[error(
        "a source transaction takes longer to send than kafka.transaction.timeout.ms ({} ms) allows, so Kafka would \
         abort it every time. Raise that setting and the broker's transaction.max.timeout.ms, or pass this transaction \
         without kafka_exactly_once and ha",
        .0.as_millis()
    )]
    TransactionTooLong(Duration),
    #[error(
        "Kafka does not allow transactions of {} ms. Lower kafka.transaction.timeout.ms, or raise the broker's \
         transaction.max.timeout.ms",
        .0.as_millis()
    )]
    TransactionTimeoutRefused(Duration),
    #[error("the Kafka brokers lack a feature that rowtide needs: {0}. Upgrade them to Kafka 0.11 or later")]
    Unsupported(String),
    #[error(
        "cannot create the Kafka topic {topic:?}, which kafka_exactly_once keeps its position in: {code}. Create it \
         with cleanup.policy=compact, or name another one in kafka_position_topic"
    )]
    NoPositionTopic { topic: String, code: Code },
    #[error(
        "the Kafka topic {topic:?} has cleanup.policy={policy}, so the position that kafka_exactly_once keeps there \
         would expire. Set cleanup.policy=compact on it, or name another one in kafka_position_topic"
    )]
    PositionTopicExpires { topic: String, policy: String },
}

impl From<Fault> for Halt {
    fn from(fault: Fault) -> Self {
        Self::Fatal(fault.into())
    }
}

impl Fault {
    /// The library's own message would show the value of a setting, which may be a secret.
    pub(super) fn setup(error: KafkaError) -> Self {
        match error {
            KafkaError::ClientConfig(_, _, name, _) => Self::Setup(format!("the value of {name} is not valid")),
            other => Self::Setup(other.to_string()),
        }
    }

    /// What an error means that no message for `topic` can avoid. `None` for any other.
    pub(super) fn of_topic(topic: &str, code: Code) -> Option<Self> {
        let refuses = |remedy| Self::TopicRefuses { topic: topic.to_owned(), code, remedy };
        Some(match code {
            Code::TopicAuthorizationFailed => Self::Unauthorized {
                resource: format!("the topic {topic:?}"),
                needs: "Write, and Create if it is missing",
            },
            Code::InvalidTopic => Self::TopicName(topic.to_owned()),
            Code::InvalidTimestamp => {
                refuses("Set this machine's clock, or widen the topic's message.timestamp.* bounds")
            }
            Code::UnsupportedCompressionType => refuses("Choose another kafka.compression.type"),
            Code::UnsupportedForMessageFormat => refuses("Raise the topic's message.format.version to 0.11 or later"),
            _ => return None,
        })
    }

    /// What an error means that the client has met while connecting, if it lasts. `None` if it is no refusal.
    pub(super) fn of_connection(code: Code, reason: &str) -> Option<Self> {
        // The library gives a connection that breaks in the middle of a login the same codes as one that is refused.
        let mentions = |words: &[&str]| words.iter().any(|word| reason.contains(word));
        match code {
            Code::Authentication
                if !mentions(&["Local: Broker", "Local: Timed out", "Disconnected", "OAUTHBEARER token"]) =>
            {
                Some(Self::Login(reason.to_owned()))
            }
            Code::SSL | Code::BrokerTransportFailure
                if mentions(&["verify", "alert bad certificate", "alert certificate", "alert unknown ca"])
                    && mentions(&["SSL routines", "broker certificate"]) =>
            {
                Some(Self::Tls(reason.to_owned()))
            }
            _ => None,
        }
    }
}

/// The name that Maxwell's dead letters give an error which is the fault of a message. `None` for any other.
pub(super) fn refusal_name(code: Code) -> Option<&'static str> {
    match code {
        Code::MessageSizeTooLarge => Some("RecordTooLargeException"),
        Code::MessageBatchTooLarge => Some("RecordBatchTooLargeException"),
        Code::InvalidRecord => Some("InvalidRecordException"),
        _ => None,
    }
}

pub(super) fn is_about_size(code: Code) -> bool {
    matches!(code, Code::MessageSizeTooLarge | Code::MessageBatchTooLarge)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_connection_that_breaks_during_the_login_is_not_a_wrong_login() {
        let refused = "SASL authentication error: Authentication failed: Invalid username or password";
        let broken = "SASL PLAIN mechanism handshake failed: Local: Broker transport failure: broker's supported \
                      mechanisms: (n/a)";
        assert!(matches!(Fault::of_connection(Code::Authentication, refused), Some(Fault::Login(_))));
        assert!(Fault::of_connection(Code::Authentication, broken).is_none());
    }
}
