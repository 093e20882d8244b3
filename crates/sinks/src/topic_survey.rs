//! What a broker says about the topics that a stream is going to use.

/// The answer to questions that create no topic and publish nothing.
#[derive(Debug, Default)]
pub struct TopicSurvey {
    /// The topics that do not exist.
    pub missing: Vec<String>,
    /// Whether a topic is created at its first message, if any is missing and the broker tells.
    pub creates_topics: Option<bool>,
    /// What would stop the stream, each with its remedy. Of the missing topics, only the first is among them.
    pub faults: Vec<String>,
}
