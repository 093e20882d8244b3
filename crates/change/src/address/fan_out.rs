//! Messages about many rows of a table, such as a `truncate`, which go to every partition that can hold those rows.
//!
//! What must hold: a consumer that applies each partition in order has the table, however it interleaves partitions.
//! A copy cannot stand for the whole table then, since another partition may already have delivered later rows. So each
//! copy names its [`Share`], and applies only to the rows whose latest message came from the same partition. All of
//! those are older than the copy, and each row is covered by exactly one copy.

use std::sync::Arc;

use rowtide_schema::TableName;

use super::{Addressing, Headers, Message, PartitionBy, Subject};

/// The kinds of messages that give a consumer a row.
const KINDS_WITH_ROWS: [&str; 3] = ["insert", "update", "bootstrap-insert"];

/// Says that a sink is to send a copy of a message to each partition of its topic.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct FanOut {
    /// The table's other topics, which get copies too. One that does not exist holds no rows, and need not.
    pub other_topics: Vec<String>,
    /// Whether each copy names its [`Share`] in a header, since the body has no room for that.
    pub has_header: bool,
}

impl FanOut {
    /// For a message in one topic, whose body has to stay as it is.
    pub fn in_header() -> Self {
        Self { other_topics: Vec::new(), has_header: true }
    }
}

/// Which of a topic's copies of a message this is.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Share {
    /// The partition, or the queue's place among all of its topic.
    pub index: u32,
    /// How many the topic has.
    pub count: u32,
}

impl Addressing {
    /// Like [`subject`](Self::subject), for messages that are to reach every partition that can hold the table's rows.
    ///
    /// `is_scattered` says that something else than `partition_by`, such as a script, chooses those rows' partitions.
    pub fn subject_for_all_rows(&self, name: &TableName, kind: &'static str, is_scattered: bool) -> Arc<Subject> {
        let mut subject = Arc::unwrap_or_clone(self.subject(name, kind));
        let topics = KINDS_WITH_ROWS.iter().map(|kind| self.subject(name, kind).topic.clone());
        let other_topics = Vec::from_iter(topics.filter(|topic| *topic != subject.topic));
        let has_one_partition = matches!(self.partition_by, PartitionBy::Database | PartitionBy::Table);
        if self.has_partitions && (is_scattered || !has_one_partition || !other_topics.is_empty()) {
            subject.fan_out = Some(FanOut { other_topics, has_header: false });
        }
        Arc::new(subject)
    }
}

impl Subject {
    /// The topics that get copies, of which its own is the first.
    pub fn topics(&self) -> impl Iterator<Item = &str> {
        let others = self.fan_out.iter().flat_map(|fan_out| &fan_out.other_topics);
        [&self.topic].into_iter().chain(others).map(String::as_str)
    }
}

impl Share {
    /// The name of the header that has it as `INDEX/COUNT`.
    pub const HEADER: &str = "__rowtide.share";
}

impl<'a> Message<'a> {
    /// Its headers, with that of `share` if it is such a copy. They are then put together in `room`.
    #[inline]
    pub fn headers_with(&self, share: Option<Share>, room: &'a mut Vec<u8>) -> Headers<'a> {
        let Some(Share { index, count }) = share.filter(|share| share.count > 1 && self.has_share_header()) else {
            return self.headers;
        };
        self.headers.0.clone_into(room);
        Headers::append(room, Share::HEADER, format!("{index}/{count}").as_bytes());
        Headers(room)
    }

    fn has_share_header(&self) -> bool {
        self.subject.fan_out.as_ref().is_some_and(|fan_out| fan_out.has_header)
    }

    /// The body of one copy, with `share` as its last field. `None` if it is the only copy, or no JSON object.
    pub fn body_with(&self, Share { index, count }: Share) -> Option<Vec<u8>> {
        let body = self.body.filter(|_| !self.has_share_header())?;
        let fields = body.strip_suffix(b"}").filter(|_| count > 1 || self.subject.topics().count() > 1)?;
        Some([fields, format!(r#","share":{{"index":{index},"count":{count}}}}}"#).as_bytes()].concat())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::TopicTemplate;

    fn topics(template: &str, partition_by: PartitionBy, has_partitions: bool) -> Option<String> {
        let addressing = Addressing { partition_by, has_partitions, ..Addressing::to(TopicTemplate::new(template)) };
        let subject = addressing.subject_for_all_rows(&TableName::new("d", "t"), "truncate", false);
        subject.fan_out.as_ref().map(|_| Vec::from_iter(subject.topics()).join(" "))
    }

    #[test]
    fn copies_go_only_where_rows_can_be() {
        assert_eq!(topics("%{table}", PartitionBy::Table, true), None);
        assert_eq!(topics("%{table}", PartitionBy::PrimaryKey, true).unwrap(), "t");
        assert_eq!(topics("%{type}", PartitionBy::Database, true).unwrap(), "truncate insert update bootstrap-insert");
        assert_eq!(topics("%{type}", PartitionBy::Database, false), None);
    }
}
