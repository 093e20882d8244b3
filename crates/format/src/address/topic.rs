//! Topic names with placeholders.

use rowtide_schema::TableName;

const PLACEHOLDERS: [&str; 3] = ["%{database}", "%{table}", "%{type}"];

/// A topic's name, in which `%{database}`, `%{table}` and `%{type}` stand for those of each message.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct TopicTemplate(String);

impl TopicTemplate {
    /// Takes `text` as it is. Only what is put in for a placeholder is made fit for a topic's name.
    pub fn new(text: &str) -> Self {
        Self(text.to_owned())
    }

    /// The one topic that it names, if it has no placeholder.
    pub fn literal(&self) -> Option<&str> {
        (!PLACEHOLDERS.iter().any(|placeholder| self.0.contains(placeholder))).then_some(&self.0)
    }

    /// The topic of a table's messages of one `kind`. Characters that Kafka forbids become `_`, and so does a name
    /// that would be empty, as `%{table}` is for DDL on a database.
    pub fn render(&self, name: &TableName, kind: &str) -> String {
        let is_forbidden =
            |character: char| !character.is_ascii_alphanumeric() && !matches!(character, '.' | '_' | '-');
        let values = PLACEHOLDERS.into_iter().zip([&name.database, &name.table, kind]);
        let topic = values.fold(self.0.clone(), |topic, (placeholder, value)| {
            topic.replace(placeholder, &value.replace(is_forbidden, "_"))
        });
        if topic.is_empty() && !self.0.is_empty() { "_".to_owned() } else { topic }
    }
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
}
