//! Topic names with placeholders.

use std::str::FromStr;

use rowtide_schema::TableName;

use super::{Addressing, Template};
use crate::routing::{RuleError, Rules};

/// Kafka's limit.
const LONGEST_TOPIC: usize = 249;

/// A topic's name, in which `%{database}`, `%{table}` and `%{type}` stand for those of each message.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct TopicTemplate {
    template: Template,
    spelling: Spelling,
    /// The tables that have templates of their own.
    rules: TopicRules,
}

/// The rules `DATABASE.TABLE=TOPIC`, for tables as messages name them.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct TopicRules(Rules<Template>);

impl FromStr for TopicRules {
    type Err = RuleError;

    fn from_str(text: &str) -> Result<Self, RuleError> {
        Rules::parse(text, |reader| Ok(Template::new(reader.word(",")))).map(Self)
    }
}

impl Addressing {
    /// Has `rules` choose the topics of their tables, also for DDL unless that has a topic of its own.
    pub fn choose_topics(&mut self, rules: TopicRules) -> Result<(), RuleError> {
        for rule in rules.0.all() {
            self.topic.check_like(&rule.value).map_err(|problem| rule.error(format!("a topic {problem}")))?;
        }
        if self.ddl_topic == self.topic {
            self.ddl_topic.rules = rules.clone();
        }
        self.topic.rules = rules;
        Ok(())
    }
}

/// How the names of databases and tables are made fit for a broker.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Spelling {
    Kafka,
    Nats,
    Verbatim,
}

impl TopicTemplate {
    /// Takes `text` as it is. In what is put in for a placeholder, characters that Kafka forbids become `_`, and so does
    /// a topic that would be empty, as `%{table}` is for DDL on a database.
    pub fn new(text: &str) -> Self {
        Self::of(Template::new(text), Spelling::Kafka)
    }

    /// For NATS. In what is put in, all but letters and digits become `_`, and so does a part between dots that would
    /// be empty. As in Maxwell, `text` loses its white space if it has a placeholder.
    pub fn of_subject(text: &str) -> Self {
        let text = if text.contains("%{") { text.split_ascii_whitespace().collect() } else { text.to_owned() };
        Self::of(Template::new(&text), Spelling::Nats)
    }

    /// Puts names in as they are.
    pub fn verbatim(template: Template) -> Self {
        Self::of(template, Spelling::Verbatim)
    }

    fn of(template: Template, spelling: Spelling) -> Self {
        Self { template, spelling, rules: TopicRules::default() }
    }

    /// Whether this one's broker takes the names that `other` gives. An error continues a sentence about such a name.
    pub fn check_like(&self, other: &Template) -> Result<(), String> {
        let sample = String::from_iter(other.pieces(&TableName::new("d", "t"), "ddl").map(|(piece, _)| piece));
        let is_word = |word: &str| {
            !word.is_empty() && word.chars().all(|letter| letter.is_ascii_alphanumeric() || "_-".contains(letter))
        };
        if sample.contains("%{") {
            Err("has an unknown placeholder".to_owned())
        } else if !(1..=LONGEST_TOPIC).contains(&sample.len()) {
            Err(format!("must have 1 to {LONGEST_TOPIC} characters"))
        } else if self.spelling != Spelling::Verbatim && !sample.split('.').all(is_word) {
            Err("must be words of a-z, A-Z, 0-9, `_` and `-`, with dots between them".to_owned())
        } else {
            Ok(())
        }
    }

    /// Whether some table's messages have a topic for each type.
    pub fn depends_on_type(&self) -> bool {
        self.template.has_kind() || self.rules.0.all().iter().any(|rule| rule.value.has_kind())
    }

    /// The one topic that it names, if it has no placeholder and no rule.
    pub fn literal(&self) -> Option<&str> {
        self.template.literal().filter(|_| self.rules.0.all().is_empty())
    }

    /// Whether a script's `kafka_topic` takes its place. As in Maxwell, that leaves keys and subjects alone.
    pub fn can_be_overridden(&self) -> bool {
        self.spelling == Spelling::Kafka
    }

    /// Whether the broker takes `character` in what is put in for a placeholder.
    pub(crate) fn allows(&self, character: char) -> bool {
        match self.spelling {
            Spelling::Kafka => character.is_ascii_alphanumeric() || matches!(character, '.' | '_' | '-'),
            Spelling::Nats => character.is_ascii_alphanumeric(),
            Spelling::Verbatim => true,
        }
    }

    /// Whether the broker takes two names for one that differ only in `.` and `_`.
    pub(super) fn confuses_dots(&self) -> bool {
        self.spelling == Spelling::Kafka
    }

    pub(super) fn template_of(&self, name: &TableName) -> &Template {
        self.rules.0.of(name).map_or(&self.template, |rule| &rule.value)
    }

    /// The topic of a table's messages of one `kind`.
    pub fn render(&self, name: &TableName, kind: &str) -> String {
        let is_forbidden = |character: char| !self.allows(character);
        let fit =
            |(text, is_put_in): (&str, bool)| if is_put_in { text.replace(is_forbidden, "_") } else { text.into() };
        let template = self.template_of(name);
        let topic: String = template.pieces(name, kind).map(fit).collect();
        match self.spelling {
            _ if template.literal().is_some() => topic,
            Spelling::Kafka => filled(&topic).to_owned(),
            Spelling::Nats => Vec::from_iter(topic.split('.').map(filled)).join("."),
            Spelling::Verbatim => topic,
        }
    }
}

fn filled(text: &str) -> &str {
    if text.is_empty() { "_" } else { text }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_stay_text() {
        let template = TopicTemplate::new("cdc.%{database}.%{table}-%{type}");
        assert_eq!(
            template.render(&TableName::new("%{table}", "net$ 订单.v2"), "insert"),
            "cdc.__table_.net____.v2-insert"
        );
        assert_eq!(TopicTemplate::new("%{table}").render(&TableName::new("shop", ""), "ddl"), "_");
        assert_eq!((template.literal(), TopicTemplate::new("maxwell").literal()), (None, Some("maxwell")));
    }

    #[test]
    fn a_rule_chooses_the_topic_of_its_tables() {
        let mut addressing = Addressing::to(TopicTemplate::new("rest"));
        addressing.choose_topics("shop.*=shop.%{table}, shop.log_*=logs".parse().unwrap()).unwrap();
        let topic = |database, table, kind| addressing.subject(&TableName::new(database, table), kind).topic.clone();
        let topics = [topic("shop", "a b", "insert"), topic("shop", "log_1", "ddl"), topic("depot", "a", "insert")];
        assert_eq!(topics, ["shop.a_b", "logs", "rest"]);
        for rule in ["a.b=", "a.b=c:d", "a.b=%{schema}"] {
            assert!(addressing.choose_topics(rule.parse().unwrap()).is_err(), "{rule}");
        }
    }

    #[test]
    fn each_broker_has_its_spelling() {
        let (odd, database) = (TableName::new("%table%", "a.b *>-$1\u{1f600}"), TableName::new("shop", ""));
        let subject = TopicTemplate::of_subject("cdc. %{database}.%{table}");
        assert_eq!(subject.render(&odd, "insert"), "cdc._table_.a_b_____1_");
        assert_eq!(subject.render(&database, "ddl"), "cdc.shop._");
        let key = TopicTemplate::verbatim(Template::of_routing_key("%db%.%table%.%{type}"));
        assert_eq!(key.render(&odd, "insert"), "%table%.a.b *>-$1\u{1f600}.%{type}");
        assert_eq!(key.render(&database, "ddl"), "shop..%{type}");
    }
}
