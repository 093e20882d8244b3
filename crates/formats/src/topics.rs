//! Which tables the chosen format follows, and where it sends their messages.

use rowtide_change::{Addressing, TableLists};
use rowtide_registry::Registry;
use rowtide_schema::TableName;

use crate::{Format, OutputOptions};

impl OutputOptions {
    /// The lists by which the format's own options narrow the filter.
    pub fn table_lists(&self) -> TableLists {
        match &self.format {
            Format::Debezium(options) => options.tables().clone(),
            Format::Canal(options) => options.tables.clone(),
            Format::Maxwell(()) | Format::Typed(_) => TableLists::default(),
        }
    }

    /// The topic of the messages of one `kind` about the table that they call `name`.
    pub fn topic_of(&self, addressing: &Addressing, name: &TableName, kind: &'static str) -> String {
        match &self.format {
            Format::Debezium(options) => options.topic_of(name, kind, addressing),
            Format::Canal(options) => options.subject(addressing, name, kind).topic.clone(),
            Format::Maxwell(()) | Format::Typed(_) => addressing.subject(name, kind).topic.clone(),
        }
    }

    /// Whether the format has rules of its own for topics, so that a template without placeholders does not tell them.
    pub fn chooses_topics(&self) -> bool {
        match &self.format {
            Format::Debezium(_) => true,
            Format::Canal(options) => options.has_dynamic_topics(),
            Format::Maxwell(()) | Format::Typed(_) => false,
        }
    }

    /// The format's own topics that are no table's.
    pub fn other_topics(&self) -> Vec<String> {
        if let Format::Debezium(options) = &self.format { options.other_topics() } else { Vec::new() }
    }

    /// Whether only their topic tells which table the rows of `name` are of.
    pub fn has_nameless_rows(&self, name: &TableName) -> bool {
        matches!(&self.format, Format::Debezium(options) if options.unwraps(name, self.addressing.as_ref()))
    }

    /// The registry of the messages' schemas, if they have one.
    pub fn registry(&self) -> Option<&Registry> {
        if let Format::Debezium(options) = &self.format { options.registry() } else { None }
    }

    /// Those under which `verify` writes a table's rows: the same values, each in a line that its reader takes as it is.
    pub fn for_comparison(&self) -> Self {
        let format = match &self.format {
            Format::Debezium(options) => Format::Debezium(options.for_comparison().into()),
            other => other.clone(),
        };
        Self { format, addressing: None, encryption: None, nulls: true, ..self.clone() }
    }

    /// A column outside `key` by which the format's own rules partition the table that messages call `name`.
    pub fn reordering_column(&self, name: &TableName, key: &[String]) -> Option<&str> {
        let Format::Canal(options) = &self.format else { return None };
        options.reordering_column(name, key).filter(|_| self.addressing.is_some())
    }
}
