//! Canal's rules for topics and partitions. In each list, the first rule that matches counts.

use rowtide_change::NameRegex;
use rowtide_schema::TableName;

use super::Options;

/// A pattern without any of these is a plain name.
const WILDCARDS: [char; 13] = ['*', '?', '+', '|', '(', ')', '{', '}', '[', ']', '\\', '$', '^'];

/// It must match a whole name, in any letter case.
#[derive(Debug, Clone)]
enum Pattern {
    Name(String),
    Regex { regex: NameRegex, has_dot: bool },
}

impl Pattern {
    fn parse(text: &str) -> Result<Self, String> {
        match text.trim() {
            "" => Err("its pattern is empty".to_owned()),
            text if text.contains(WILDCARDS) => {
                let regex = NameRegex::new(&format!("(?iu){text}")).map_err(|error| format!("it {error}"))?;
                Ok(Self::Regex { regex, has_dot: text.contains(r"\.") })
            }
            text => Ok(Self::Name(text.to_lowercase())),
        }
    }

    fn matches(&self, name: &str) -> bool {
        match self {
            Self::Name(own) => *own == name.to_lowercase(),
            Self::Regex { regex, .. } => regex.matches(name, false),
        }
    }
}

/// Reads the rules between commas or semicolons. The error continues a sentence that starts with the option's name.
pub(super) fn parse_list<T>(text: &str, parse: fn(&str) -> Result<T, String>) -> Result<Vec<T>, String> {
    let rules = text.split([',', ';']).map(str::trim).filter(|rule| !rule.is_empty());
    rules.map(|rule| parse(rule).map_err(|why| format!("has a rule that cannot be used (`{rule}`): {why}"))).collect()
}

/// One of `dynamicTopic`.
#[derive(Debug, Clone)]
pub(super) struct TopicRule {
    topic: Option<String>,
    pattern: Pattern,
}

impl TopicRule {
    pub(super) fn parse(rule: &str) -> Result<Self, String> {
        let (topic, pattern) = rule.split_once(':').map_or((None, rule), |(topic, rest)| (Some(topic.trim()), rest));
        let is_allowed = |letter: char| letter.is_ascii_alphanumeric() || "._-%|".contains(letter);
        if topic.is_some_and(|topic| topic.is_empty() || !topic.chars().all(is_allowed)) {
            return Err("what comes before its first colon must be a topic's name".to_owned());
        }
        Ok(Self { topic: topic.map(str::to_owned), pattern: Pattern::parse(pattern)? })
    }

    /// A regex is for the names of tables if it has `\.`, and else for those of databases.
    fn topic_for(&self, name: &str, is_table: bool) -> Option<String> {
        let is_for_other = matches!(self.pattern, Pattern::Regex { has_dot, .. } if has_dot != is_table);
        (!is_for_other && self.pattern.matches(name)).then(|| self.topic.clone().unwrap_or_else(|| name.to_lowercase()))
    }
}

/// One of `partitionHash`.
#[derive(Debug, Clone)]
pub(super) struct HashRule {
    pattern: Pattern,
    hashed: Hashed,
}

/// What is hashed to find a row's partition.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) enum Hashed {
    TableName,
    Key,
    /// Their names match with regard to case.
    Columns(Vec<String>),
}

impl HashRule {
    pub(super) fn parse(rule: &str) -> Result<Self, String> {
        let (pattern, hashed) = match rule.rsplit_once(':').map(|(pattern, columns)| (pattern, columns.trim())) {
            None => (rule, Hashed::TableName),
            Some((_, "")) => return Err("columns or `$pk$` must follow its colon".to_owned()),
            Some((pattern, columns)) if columns.eq_ignore_ascii_case("$pk$") => (pattern, Hashed::Key),
            Some((pattern, columns)) => {
                (pattern, Hashed::Columns(columns.split('^').map(|name| name.trim().to_owned()).collect()))
            }
        };
        Ok(Self { pattern: Pattern::parse(pattern)?, hashed })
    }
}

/// One of `dynamicTopicPartitionNum`.
#[derive(Debug, Clone)]
pub(super) struct CountRule {
    pattern: Pattern,
    count: u32,
}

impl CountRule {
    pub(super) fn parse(rule: &str) -> Result<Self, String> {
        let parts = rule.rsplit_once(':').and_then(|(pattern, count)| Some((pattern, count.trim().parse().ok()?)));
        let (pattern, count) = parts.filter(|(_, count)| *count > 0).ok_or("it must end in a colon and a number")?;
        Ok(Self { pattern: Pattern::parse(pattern)?, count })
    }
}

impl Options {
    pub(crate) fn has_dynamic_topics(&self) -> bool {
        !self.topics.is_empty()
    }

    /// The topic that a rule gives the table, with its dots still in it.
    pub(super) fn dynamic_topic(&self, name: &TableName) -> Option<String> {
        let first = |name: &str, is_table| self.topics.iter().find_map(|rule| rule.topic_for(name, is_table));
        let of_table = || first(&name.to_string(), true).or_else(|| first(&name.database, false));
        (!name.table.is_empty()).then(of_table).flatten()
    }

    pub(super) fn hashed(&self, name: &TableName) -> Option<&Hashed> {
        let name = name.to_string();
        self.hashes.iter().find(|rule| rule.pattern.matches(&name)).map(|rule| &rule.hashed)
    }

    /// How many partitions of `topic` a hash chooses from. `None` stands for all that it has.
    pub(super) fn partitions_of(&self, topic: &str) -> Option<u32> {
        let rule = self.partitions_by_topic.iter().find(|rule| rule.pattern.matches(topic));
        rule.map(|rule| rule.count).or(self.partitions)
    }
}
