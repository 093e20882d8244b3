//! Where a table's messages go and what their schemas are called, once the transforms have been applied.

use std::fmt::Write;
use std::sync::Arc;

use rowtide_change::{Addressing, Subject, TopicTemplate};
use rowtide_schema::TableName;

use super::options::{Action, Adjustment, Options, Outbox, Unwrap};

/// What the transforms make of the messages of one topic.
#[derive(Debug)]
pub(super) struct Route {
    pub(super) topic: String,
    /// What comes before `.Key` in the name of the key's schema.
    pub(super) key_namespace: String,
    /// The same for `.Value` and `.Envelope`.
    pub(super) value_namespace: String,
    /// The names and values of the fields that are added to keys.
    pub(super) key_fields: Vec<(String, String)>,
    pub(super) unwrap: Option<Arc<Unwrap>>,
    pub(super) outbox: Option<Arc<Outbox>>,
}

impl Options {
    /// The route of a table's messages of one `kind`. Without `addressing` they have no topic, and are named as if they had.
    pub(super) fn route(&self, name: &TableName, kind: &str, addressing: Option<&Addressing>) -> Route {
        let usual = TopicTemplate::new(&[&self.prefix, "%{database}", "%{table}"].join(&self.topics.delimiter));
        let topic = addressing.map_or(&usual, |addressing| &addressing.topic).render(name, kind);
        self.transform(topic, &usual.render(name, kind))
    }

    /// The topic of a table's messages of one `kind`.
    pub(crate) fn topic_of(&self, name: &TableName, kind: &str, addressing: &Addressing) -> String {
        if kind == Subject::DDL {
            self.renamed(&self.topics.schema_changes)
        } else {
            self.route(name, kind, Some(addressing)).topic
        }
    }

    /// Whether an outbox router has a predicate that keeps it from the table `name`.
    pub fn spares(&self, name: &TableName, addressing: Option<&Addressing>) -> bool {
        let has_router = self.transforms.iter().any(|transform| matches!(transform.action, Action::Outbox(_)));
        has_router && self.route(name, "insert", addressing).outbox.is_none()
    }

    /// Whether the rows of the table `name` are sent without an envelope.
    pub(crate) fn unwraps(&self, name: &TableName, addressing: Option<&Addressing>) -> bool {
        self.route(name, "insert", addressing).unwrap.is_some()
    }

    /// The topics of transactions, heartbeats and bulk changes, as far as those are sent.
    pub(crate) fn other_topics(&self) -> Vec<String> {
        let topics = [
            (self.transactions, &self.topics.transactions),
            (self.heartbeat.is_some(), &self.topics.heartbeats),
            (true, &self.topics.bulk),
        ];
        topics.into_iter().filter(|(is_used, _)| *is_used).map(|(_, topic)| self.renamed(topic)).collect()
    }

    /// What the routers make of a topic that is no table's.
    pub(super) fn renamed(&self, topic: &str) -> String {
        self.other_route(topic).topic
    }

    /// The route of such a topic. Its namespaces are empty unless a router names its keys.
    pub(super) fn other_route(&self, topic: &str) -> Route {
        self.transform(topic.to_owned(), "")
    }

    fn transform(&self, topic: String, namespace: &str) -> Route {
        let namespace = self.schema_names.of_namespace(namespace);
        let mut route = Route {
            topic,
            key_namespace: namespace.clone(),
            value_namespace: namespace,
            key_fields: Vec::new(),
            unwrap: None,
            outbox: None,
        };
        for transform in &self.transforms {
            if transform
                .condition
                .as_ref()
                .is_some_and(|(pattern, wanted)| pattern.matches(&route.topic, false) != *wanted)
            {
                continue;
            }
            match &transform.action {
                Action::Unwrap(unwrap) => _ = route.unwrap.get_or_insert_with(|| Arc::clone(unwrap)),
                Action::Outbox(outbox) => route.outbox = Some(Arc::clone(outbox)),
                Action::Rename(topic) => route.topic = topic.of(&route.topic).unwrap_or(route.topic),
                Action::Merge { topic, key_field, names } => {
                    let Some(topic) = topic.of(&route.topic) else { continue };
                    let old = std::mem::replace(&mut route.topic, topic);
                    if let Some((name, value)) = key_field {
                        route.key_fields.push((name.clone(), value.as_ref().and_then(|it| it.of(&old)).unwrap_or(old)));
                    }
                    route.key_namespace = names.unwrap_or(self.schema_names).of_namespace(&route.topic);
                    if route.unwrap.is_none() {
                        route.value_namespace.clone_from(&route.key_namespace);
                    }
                }
            }
        }
        route
    }
}

/// What the messages of one `kind` about the table `name` share, if they go to `topic`.
pub(super) fn subject(addressing: &Addressing, name: &TableName, kind: &'static str, topic: String) -> Arc<Subject> {
    Arc::new(Subject { topic, ..Arc::unwrap_or_clone(addressing.subject(name, kind)) })
}

impl Adjustment {
    pub(super) fn of_field(self, name: &str) -> String {
        let mut adjusted = String::new();
        for (index, unit) in name.encode_utf16().enumerate() {
            let letter = char::from_u32(unit.into()).filter(char::is_ascii_alphanumeric);
            let starts_with_digit = index == 0 && letter.is_some_and(|letter| letter.is_ascii_digit());
            match (self, letter) {
                (Self::None, _) => return name.to_owned(),
                (_, Some(letter)) if !starts_with_digit => adjusted.push(letter),
                (Self::Avro, _) => adjusted.extend(std::iter::once('_').chain(letter)),
                // Writing to a string cannot fail.
                (Self::AvroUnicode, _) => _ = write!(adjusted, "_u{unit:04x}"),
            }
        }
        adjusted
    }

    pub(super) fn of_namespace(self, namespace: &str) -> String {
        Vec::from_iter(namespace.split('.').map(|part| self.of_field(part))).join(".")
    }
}
