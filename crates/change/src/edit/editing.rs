//! From a row to its draft, and from the draft to what an encoder writes.

use std::borrow::Cow;
use std::sync::Arc;

use rowtide_binlog::Operation;
use rowtide_schema::TableName;

use super::fields::{Stored, parse};
use super::{Datum, Draft, DraftColumns, DraftKind, EditError, Editor};
use crate::row::Entries;
use crate::value::Shape;
use crate::{Batch, ColumnRules, EncodeError, Origin, Query, RowChange, RowReader, TransactionInfo};

/// Kafka's limit.
const MAX_TOPIC_BYTES: usize = 249;

/// An editor, and the one draft that all messages pass through.
#[derive(Debug)]
pub struct Editing {
    editor: Box<dyn Editor>,
    draft: Draft,
    /// The statement that the rows at hand come from.
    query: Option<Arc<str>>,
    /// `exclude_columns` applies to the names that an editor adds, too.
    rules: ColumnRules,
    has_topics: bool,
}

impl Editing {
    /// A topic that `editor` names counts only if the sink `has_topics`.
    pub fn new(editor: Box<dyn Editor>, rules: ColumnRules, has_topics: bool) -> Self {
        Self { editor, draft: Draft::default(), query: None, rules, has_topics }
    }

    /// Sets the statement that the following rows come from.
    pub fn set_query(&mut self, query: Query<'_>) {
        self.query = (!query.for_editor.is_empty()).then(|| query.for_editor.into());
    }

    /// Notes where the following messages come from. A bootstrap has no `transaction`.
    pub fn locate(&mut self, origin: &Origin<'_>, transaction: Option<TransactionInfo>) {
        let metadata = &mut self.draft.metadata;
        origin.file.clone_into(&mut metadata.file);
        metadata.timestamp = origin.timestamp;
        metadata.offset = origin.offset;
        metadata.transaction = transaction;
    }

    /// Has the editor see a message without a row, and says whether that is to be sent.
    pub fn edit_rowless(&mut self, kind: DraftKind, name: TableName) -> Result<bool, EditError> {
        self.draft.reset(kind, &Arc::new(name), self.query.as_ref());
        self.edit()
    }

    /// Has the editor see `row` as a message of this `kind`, and says whether that is to be sent.
    pub fn edit_row(
        &mut self,
        kind: &'static str,
        columns: &Arc<DraftColumns>,
        row: &RowChange<'_>,
        reader: &mut RowReader,
    ) -> Result<bool, EncodeError> {
        self.draft.reset(DraftKind::Row(kind), &columns.table, self.query.as_ref());
        let Draft { data, old, .. } = &mut self.draft;
        data.use_columns(columns);
        old.use_columns(columns);
        if row.operation() == Operation::Update {
            reader.add_data::<true>(&columns.readers, row, true, data)?;
            reader.add_old(&columns.readers, row, true, Some(data.json()), old)?;
        } else {
            reader.add_data::<false>(&columns.readers, row, true, data)?;
        }
        Ok(self.edit()?)
    }

    fn edit(&mut self) -> Result<bool, EditError> {
        self.editor.edit(&mut self.draft)?;
        let Draft { topic, metadata, is_suppressed, .. } = &mut self.draft;
        if !self.has_topics || *is_suppressed || !matches!(metadata.kind, DraftKind::Row(_)) {
            *topic = None;
        }
        match topic {
            Some(topic) if !is_topic_name(topic) => Err(EditError(format!(
                "{:?} cannot be a topic, whose name has 1 to {MAX_TOPIC_BYTES} letters, digits, `.`, `_` and `-`",
                &topic[..topic.floor_char_boundary(MAX_TOPIC_BYTES + 1)]
            ))),
            _ => Ok(!*is_suppressed),
        }
    }

    /// The topic that the editor has named.
    pub fn topic(&self) -> Option<&str> {
        self.draft.topic.as_deref()
    }

    /// The key that the editor has given a row's message.
    pub fn key(&self) -> Option<&str> {
        self.draft.key.as_deref()
    }

    /// Adds the editor's headers to the message that has just been given its address.
    pub fn add_headers(&self, batch: &mut Batch) {
        let headers = &self.draft.headers;
        for name in headers.names() {
            if let Some(Stored::Edited(json, shape)) = headers.stored(name)
                && let Some(text) = text_of(json, *shape)
            {
                batch.add_header(name, text.as_bytes());
            }
        }
    }

    /// The text that the editor has given to choose the partition.
    pub fn partition_text(&self) -> Option<&str> {
        self.draft.partition.as_deref()
    }

    /// `Some` if the editor has replaced or removed the query. One that is only put back counts as left alone, since it
    /// may be one that is withheld.
    pub fn edited_query(&self) -> Option<Option<&str>> {
        let is_edited = !self.draft.has_query(self.query.as_ref()) && self.draft.query != self.query;
        is_edited.then_some(self.draft.query.as_deref())
    }

    /// Appends `,"name":value` for each field that the editor has added to the message itself.
    pub fn write_extra(&self, out: &mut Vec<u8>) {
        self.draft.extra.write_all(out);
    }

    /// Appends the entries of `data`. `write_label` is for the names that the editor has added.
    pub fn write_data(&self, nulls: bool, write_label: impl Fn(&mut Vec<u8>, &str), out: &mut Vec<u8>) {
        self.draft.data.write_columns(nulls, |name| self.is_shown(name), write_label, out);
    }

    /// The same for `old`. Returns whether it has any entry, even a NULL that is not written.
    pub fn write_old(&self, nulls: bool, write_label: impl Fn(&mut Vec<u8>, &str), out: &mut Vec<u8>) -> bool {
        self.draft.old.write_columns(nulls, |name| self.is_shown(name), write_label, out)
    }

    /// The JSON of the entry `name` of `data`, unless the editor has left it alone. One that is removed is NULL.
    pub(crate) fn edited_json(&self, name: &str) -> Option<&[u8]> {
        match self.draft.data.stored(name) {
            Some(Stored::Edited(json, _)) => Some(json),
            Some(_) => None,
            None => Some(b"null"),
        }
    }

    /// The same as Java would print it. NULL has no text.
    pub(crate) fn edited_text(&self, name: &str) -> Option<Cow<'_, str>> {
        match self.draft.data.stored(name) {
            Some(Stored::Edited(json, shape)) => Some(text_of(json, *shape).unwrap_or_default()),
            Some(_) => None,
            None => Some(Cow::default()),
        }
    }

    /// Appends the text of a partition column that only the editor can have given the row.
    pub(crate) fn append_added_partition_text(&self, name: &str, text: &mut String) {
        if self.is_shown(name) {
            text.push_str(&self.edited_text(name).unwrap_or_default());
        }
    }

    /// Whether an entry that the editor has added may be sent. It cannot have seen what a mask hides.
    fn is_shown(&self, name: &str) -> bool {
        !self.draft.data.has_hidden_column(name) && !self.rules.excludes_name(&self.draft.metadata.name, name)
    }
}

/// A value as Java would print it, unless it is NULL.
fn text_of(json: &[u8], shape: Shape) -> Option<Cow<'_, str>> {
    match parse(json, shape) {
        Datum::Null => None,
        Datum::Text(bare) => Some(bare),
        _ => Some(String::from_utf8_lossy(json)),
    }
}

fn is_topic_name(name: &str) -> bool {
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'.' | b'_' | b'-');
    (1..=MAX_TOPIC_BYTES).contains(&name.len()) && name.bytes().all(is_allowed)
}
