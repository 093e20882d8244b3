//! Which tables the chosen format follows, and where it sends their messages.

use rowtide_change::{Addressing, TableLists};
use rowtide_schema::TableName;

use crate::{Format, OutputOptions};

impl OutputOptions {
    /// The lists by which the format's own options narrow the filter.
    pub fn table_lists(&self) -> TableLists {
        match &self.format {
            Format::Canal(options) => options.tables.clone(),
            Format::Maxwell(()) | Format::Typed(_) => TableLists::default(),
        }
    }

    /// The topic of the messages of one `kind` about the table that they call `name`.
    pub fn topic_of(&self, addressing: &Addressing, name: &TableName, kind: &'static str) -> String {
        match &self.format {
            Format::Canal(options) => options.subject(addressing, name, kind).topic.clone(),
            Format::Maxwell(()) | Format::Typed(_) => addressing.subject(name, kind).topic.clone(),
        }
    }

    /// Whether the format has rules of its own for topics, so that a template without placeholders does not tell them.
    pub fn chooses_topics(&self) -> bool {
        matches!(&self.format, Format::Canal(options) if options.has_dynamic_topics())
    }

    /// A column outside `key` by which the format's own rules partition the table that messages call `name`.
    pub fn reordering_column(&self, name: &TableName, key: &[String]) -> Option<&str> {
        let Format::Canal(options) = &self.format else { return None };
        options.reordering_column(name, key).filter(|_| self.addressing.is_some())
    }
}
