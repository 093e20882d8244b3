//! The topic of an event. Its name is made of a row's values, and none of those may stop the stream.

use std::fmt::Write;

use super::murmur2;
use crate::TopicTemplate;

/// The longest name that every broker takes.
const MAX_BYTES: usize = 127;
/// What a name that is cut keeps before its hash.
const KEPT_BYTES: usize = MAX_BYTES - 9;
/// Goes before a name that a broker has a use of its own for.
const ESCAPE: &str = "event-";
/// How such names start: on Kafka and NATS, and then on RocketMQ.
const RESERVED_STARTS: [&str; 4] = ["_", "rmq_sys_", "RMQ_SYS_", "SCHEDULE_TOPIC_"];
const RESERVED_NAMES: [&str; 7] =
    [".", "..", "TBW102", "BenchmarkTest", "OFFSET_MOVED_EVENT", "SELF_TEST_TOPIC", "TRANS_CHECK_MAX_TIME_TOPIC"];

/// A name in which `%{database}` and `%{table}` stand for the outbox's, and any other `%{NAME}` for that column's value.
#[derive(Debug, Clone)]
pub struct EventTopic {
    pub(super) parts: Vec<Part>,
    /// The stream's own topics, which no value may lead to.
    own_topics: Vec<String>,
}

#[derive(Debug, Clone)]
pub(super) enum Part {
    Literal(String),
    Database,
    Table,
    Column(String),
}

impl EventTopic {
    /// `None` unless `text` is words between dots, of letters, digits, `_`, `-`, `:` where `broker` takes that, and
    /// placeholders.
    pub fn parse(text: &str, broker: &TopicTemplate, own_topics: Vec<String>) -> Option<Self> {
        let mut pieces = text.split("%{");
        let mut sample = pieces.next()?.to_owned();
        let mut parts = vec![Part::Literal(sample.clone())];
        for piece in pieces {
            let (name, literal) = piece.split_once('}')?;
            let placeholder = match name.trim() {
                "" => return None,
                "database" => Part::Database,
                "table" => Part::Table,
                column => Part::Column(column.to_owned()),
            };
            parts.extend([placeholder, Part::Literal(literal.to_owned())]);
            sample = format!("{sample}x{literal}");
        }
        let is_allowed = |letter: char| {
            letter.is_ascii_alphanumeric() || "_-".contains(letter) || letter == ':' && broker.allows(':')
        };
        let is_word = |word: &str| !word.is_empty() && word.chars().all(is_allowed);
        (sample.split('.').all(is_word) && sample.len() <= KEPT_BYTES).then_some(Self { parts, own_topics })
    }

    pub(super) fn columns(&self) -> impl Iterator<Item = &str> {
        self.parts.iter().filter_map(|part| if let Part::Column(name) = part { Some(&**name) } else { None })
    }

    /// Makes a name of cleaned parts fit for use. Names that differed still do, but for a chance of one in billions.
    pub(super) fn finish(&self, name: &mut String) {
        let starts_with_value = matches!(&self.parts[..], [Part::Literal(text), _, ..] if text.is_empty());
        let is_reserved =
            || RESERVED_STARTS.iter().any(|start| name.starts_with(start)) || RESERVED_NAMES.contains(&&**name);
        if starts_with_value && is_reserved() || self.parts.len() > 1 && self.own_topics.contains(name) {
            name.insert_str(0, ESCAPE);
        }
        if name.len() > MAX_BYTES {
            let hash = murmur2::hash(name.as_bytes());
            name.truncate(name.floor_char_boundary(KEPT_BYTES));
            // Writing to memory cannot fail.
            let _ = write!(name, "-{hash:08x}");
        }
    }
}

/// Appends `value` with `_` for each character that `broker` forbids, and for no text at all.
pub(super) fn append_cleaned(name: &mut String, value: &str, broker: &TopicTemplate) {
    let clean = |letter: char| if broker.allows(letter) && !letter.is_control() { letter } else { '_' };
    name.extend(value.chars().map(clean));
    if value.is_empty() {
        name.push('_');
    }
}
