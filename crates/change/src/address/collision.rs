//! Tables whose rows would share a topic, subject or key by accident.
//!
//! A template that leaves out a part of the name merges tables on purpose, and so does a rule that names a topic. It is an
//! accident if cleaning makes two names one, or if `a_b.c` and `a.b_c` are joined into the same text. Kafka cannot have two
//! topics that differ only in `.` and `_`, and RocketMQ writes `_` for `.`, so there such names collide in any case.

use std::collections::HashMap;

use rowtide_schema::TableName;

use super::{Template, TopicTemplate};

/// Any kind shows a collision, since all tables have the same kinds.
const KIND: &str = "insert";

/// Two tables whose topics collide.
#[derive(Debug, thiserror::Error)]
#[error(
    "the tables {one:?} and {other:?} would send their rows to {topics}. Choose a topic for one with `topic_by_table` (the \
     same, to merge them), give it another name with `rename`, or leave it out with `filter`"
)]
pub struct TopicCollision {
    one: String,
    other: String,
    topics: String,
}

impl TopicCollision {
    fn of(one: &Taken, other: &Taken) -> Self {
        let topics = match one.topic == other.topic {
            true => format!("the same {:?}", one.topic),
            false => format!("{:?} and {:?}, which the broker takes for one name", one.topic, other.topic),
        };
        Self { one: one.table.to_string(), other: other.table.to_string(), topics }
    }
}

/// The topics that tables have taken.
#[derive(Debug, Default)]
pub struct TakenTopics(HashMap<String, Vec<Taken>>);

#[derive(Debug)]
struct Taken {
    table: TableName,
    topic: String,
    template: Template,
    /// The topic in pieces, before any is cleaned.
    pieces: Vec<String>,
}

impl TakenTopics {
    /// How many there are.
    pub fn count(&self) -> usize {
        self.0.len()
    }

    /// Takes the topic of `table`, which messages call `name`.
    pub fn take(&mut self, topics: &TopicTemplate, table: &TableName, name: &TableName) -> Result<(), TopicCollision> {
        let template = topics.template_of(name);
        let new = Taken {
            table: table.clone(),
            topic: topics.render(name, KIND),
            template: template.clone(),
            pieces: template.pieces(name, KIND).map(|(piece, _)| piece.to_owned()).collect(),
        };
        let unified = if topics.confuses_dots() { new.topic.replace('.', "_") } else { new.topic.clone() };
        let alike = self.0.entry(unified).or_default();
        if let Some(other) = alike.iter().find(|other| other.collides_with(&new)) {
            return Err(TopicCollision::of(other, &new));
        }
        if alike.iter().all(|other| other.pieces != new.pieces) {
            alike.push(new);
        }
        Ok(())
    }
}

impl Taken {
    /// To be asked of two whose topics are one to the broker.
    fn collides_with(&self, other: &Self) -> bool {
        if self.topic != other.topic {
            return true;
        }
        if self.template == other.template {
            return self.pieces != other.pieces;
        }
        let is_named = self.template.literal().is_some() || other.template.literal().is_some();
        !is_named && self.pieces.concat() != other.pieces.concat()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Addressing;

    fn collide(topics: TopicTemplate, rules: &str, tables: [(&str, &str); 2]) -> bool {
        let mut addressing = Addressing::to(topics);
        addressing.choose_topics(rules.parse().unwrap()).unwrap();
        let mut taken = TakenTopics::default();
        let names = tables.map(|(database, table)| TableName::new(database, table));
        names.iter().chain(&names).any(|name| taken.take(&addressing.topic, name, name).is_err())
    }

    #[test]
    fn only_an_accident_is_a_collision() {
        let kafka = TopicTemplate::new;
        let verbatim = |text| TopicTemplate::verbatim(Template::new(text));
        let chinese = [("d", "订单"), ("d", "用户")];
        let dotted = [("d", "a.b"), ("d", "a_b")];
        let joined = [("a_b", "c"), ("a", "b_c")];
        assert!(collide(kafka("%{table}"), "", chinese) && collide(TopicTemplate::of_subject("%{table}"), "", chinese));
        assert!(collide(kafka("%{table}"), "", dotted) && collide(kafka("x.y"), "d.a_b=x_y", dotted));
        assert!(collide(verbatim("%{database}_%{table}"), "", joined));

        assert!(!collide(verbatim("%{table}"), "", chinese) && !collide(verbatim("%{table}"), "", dotted));
        assert!(
            !collide(kafka("%{database}"), "", chinese) && !collide(kafka("%{table}"), "", [("a", "t"), ("b", "t")])
        );
        assert!(
            !collide(kafka("%{table}"), "d.用户=__", chinese) && !collide(kafka("%{table}"), "d.用户=users", chinese)
        );
    }
}
