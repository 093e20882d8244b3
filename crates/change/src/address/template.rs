//! Text with placeholders for a message's database, table and type.

use rowtide_schema::TableName;

const PLACEHOLDERS: [(&str, Part); 3] =
    [("%{database}", Part::Database), ("%{table}", Part::Table), ("%{type}", Part::Kind)];
const ROUTING_KEY_PLACEHOLDERS: [(&str, Part); 2] = [("%db%", Part::Database), ("%table%", Part::Table)];

/// Text in which `%{database}`, `%{table}` and `%{type}` stand for those of each message.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Template(Vec<Part>);

#[derive(Debug, Clone, PartialEq, Eq)]
enum Part {
    Literal(String),
    Database,
    Table,
    Kind,
}

impl Template {
    /// Finds the placeholders in `text`. Anything else is literal.
    pub fn new(text: &str) -> Self {
        Self::with(&PLACEHOLDERS, text)
    }

    /// Like [`new`](Self::new), with the placeholders of RabbitMQ's routing keys: `%db%` and `%table%`.
    pub fn of_routing_key(text: &str) -> Self {
        Self::with(&ROUTING_KEY_PLACEHOLDERS, text)
    }

    fn with(placeholders: &[(&str, Part)], mut text: &str) -> Self {
        let mut parts = Vec::new();
        let find = |text: &str, (mark, part): (&str, Part)| Some((text.find(mark)?, mark.len(), part));
        while let Some((start, length, part)) =
            placeholders.iter().cloned().filter_map(|placeholder| find(text, placeholder)).min_by_key(|found| found.0)
        {
            parts.extend([Part::Literal(text[..start].to_owned()), part]);
            text = &text[start + length..];
        }
        parts.push(Part::Literal(text.to_owned()));
        Self(parts)
    }

    /// Its text, if it has no placeholder.
    pub fn literal(&self) -> Option<&str> {
        if let [Part::Literal(text)] = &self.0[..] { Some(text) } else { None }
    }

    pub(super) fn has_kind(&self) -> bool {
        self.0.contains(&Part::Kind)
    }

    /// Its text for a table's messages of one `kind`, in pieces. Each comes with whether it fills a placeholder.
    #[inline]
    pub fn pieces<'a>(&'a self, name: &'a TableName, kind: &'a str) -> impl Iterator<Item = (&'a str, bool)> {
        self.0.iter().map(move |part| match part {
            Part::Literal(text) => (&**text, false),
            Part::Database => (&*name.database, true),
            Part::Table => (&*name.table, true),
            Part::Kind => (kind, true),
        })
    }
}
