//! Topic names with placeholders.

use rowtide_schema::TableName;

use super::Template;

/// A topic's name, in which `%{database}`, `%{table}` and `%{type}` stand for those of each message.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct TopicTemplate(Template);

impl TopicTemplate {
    /// Takes `text` as it is. Only what is put in for a placeholder is made fit for a topic's name.
    pub fn new(text: &str) -> Self {
        Self(Template::new(text))
    }

    /// The one topic that it names, if it has no placeholder.
    pub fn literal(&self) -> Option<&str> {
        self.0.literal()
    }

    /// The topic of a table's messages of one `kind`. Characters that Kafka forbids become `_`, and so does a name
    /// that would be empty, as `%{table}` is for DDL on a database.
    pub fn render(&self, name: &TableName, kind: &str) -> String {
        let is_forbidden =
            |character: char| !character.is_ascii_alphanumeric() && !matches!(character, '.' | '_' | '-');
        let fit =
            |(text, is_put_in): (&str, bool)| if is_put_in { text.replace(is_forbidden, "_") } else { text.into() };
        let topic: String = self.0.pieces(name, kind).map(fit).collect();
        if topic.is_empty() && self.literal().is_none() { "_".to_owned() } else { topic }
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
