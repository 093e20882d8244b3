//! What RocketMQ's errors mean for the stream.

use std::io;

use rowtide_rocketmq::{Error, ErrorKind, MAX_TOPIC_BYTES};

use crate::SinkError;
use crate::broker::Halt;

/// Why delivery to RocketMQ cannot go on until someone acts.
#[derive(Debug, thiserror::Error)]
pub(super) enum Fault {
    #[error("cannot start the RocketMQ client: {0}. Raise the limits on processes and open files")]
    Start(io::Error),
    #[error(
        "RocketMQ at {error}. Check rocketmq_access_key and rocketmq_secret_key, which make the signature, and that \
         their account may publish to the topic {topic:?}"
    )]
    Denied { topic: String, error: Error },
    #[error("RocketMQ at {0}")]
    Tls(Error),
    #[error("RocketMQ at {error}. Choose another topic than {topic:?}, or check what rocketmq_namesrv_addr points at")]
    Invalid { topic: String, error: Error },
    #[error(
        "the RocketMQ topic {topic:?} does not exist, and no broker may create it. Set autoCreateTopicEnable=true on \
         the brokers, or run: {command}"
    )]
    NoTopic { topic: String, command: String },
    #[error(
        "the RocketMQ topic {0:?} has more than {MAX_TOPIC_BYTES} characters. Shorten rocketmq_topic or \
         dead_letter_topic, or leave the table out with --filter"
    )]
    TopicName(String),
}

impl Fault {
    /// What `error` means for all messages of `topic`. `None` if it may pass, or is the fault of some messages.
    pub(super) fn of(topic: &str, error: &Error) -> Option<Self> {
        let topic = topic.to_owned();
        let error = error.clone();
        match error.kind() {
            ErrorKind::Denied => Some(Self::Denied { topic, error }),
            ErrorKind::Tls => Some(Self::Tls(error)),
            ErrorKind::Invalid => Some(Self::Invalid { topic, error }),
            _ => None,
        }
    }
}

impl From<Fault> for SinkError {
    fn from(fault: Fault) -> Self {
        Self::Fatal(fault.into())
    }
}

impl From<Fault> for Halt {
    fn from(fault: Fault) -> Self {
        Self::Fatal(fault.into())
    }
}
