//! What of a prepared transaction is kept out of the state: the rows and statements of tables that are not followed, or
//! that have rules for their columns.

use std::collections::{BTreeSet, HashSet};

use rowtide_binlog::{Event, EventKind, ExcerptAction, Group, Inflater, QueryEvent, RowsEvent, TableMap};
use rowtide_schema::{Statement, TableName};

use crate::decoder::Failure;
use crate::decoder::body::Body;
use crate::decoder::routes::name_of;

#[derive(Default, PartialEq)]
pub(super) struct Redaction {
    /// The tables whose changes are left out.
    pub(super) tables: BTreeSet<TableName>,
    /// One for each event.
    fates: Vec<ExcerptAction>,
    /// The ids that those tables have been mapped to.
    ids: HashSet<u64>,
    /// The event with the text of the statement at hand. It is kept only for the sake of a row that is, and only if
    /// the statement writes to none of those tables.
    text: Option<usize>,
    /// All such events that are kept.
    kept_texts: BTreeSet<usize>,
}

impl Redaction {
    pub(super) fn of(
        body: &Body<'_>,
        inflater: &mut Inflater,
        is_stored: impl Fn(&TableName) -> bool,
    ) -> Result<Self, Failure> {
        let mut redaction = Self::default();
        body.walk(inflater, |event| {
            let fate = redaction.judge(event, body, &is_stored)?;
            redaction.fates.push(fate);
            Ok(())
        })?;
        Ok(redaction)
    }

    /// The same, and the text of no statement.
    pub(super) fn without_texts(mut self) -> Self {
        self.kept_texts.iter().for_each(|&text| self.fates[text] = ExcerptAction::Emptied);
        self
    }

    fn judge(
        &mut self,
        event: &Event<'_>,
        group: &Group<'_>,
        is_stored: impl Fn(&TableName) -> bool,
    ) -> Result<ExcerptAction, Failure> {
        Ok(match event.kind {
            EventKind::TableMap => {
                let map = TableMap::parse(event)?;
                let name = name_of(&map);
                if is_stored(&name) {
                    self.ids.remove(&map.table_id);
                    return Ok(ExcerptAction::Kept);
                }
                self.ids.insert(map.table_id);
                self.tables.insert(name);
                self.text = None;
                ExcerptAction::Dropped
            }
            EventKind::Rows if self.ids.contains(&RowsEvent::parse(event)?.table_id) => ExcerptAction::Dropped,
            EventKind::Rows => {
                if let Some(text) = self.text {
                    self.fates[text] = ExcerptAction::Kept;
                    self.kept_texts.insert(text);
                }
                ExcerptAction::Kept
            }
            // An empty text still ends the one before it.
            EventKind::RowsQuery => {
                self.text = Some(self.fates.len());
                ExcerptAction::Emptied
            }
            EventKind::Query => {
                let statement = Statement::from_event(&QueryEvent::parse(event)?, group.description.version);
                match statement.row_changes() {
                    Some(tables) if !tables.is_empty() && !tables.iter().any(is_stored) => {
                        self.tables.extend(tables.iter().cloned());
                        ExcerptAction::Dropped
                    }
                    _ => ExcerptAction::Kept,
                }
            }
            // The values of variables, which only a server needs.
            EventKind::QueryContext => ExcerptAction::Dropped,
            _ => ExcerptAction::Kept,
        })
    }

    /// Appends the events of `body` that are left.
    pub(super) fn write(&self, body: &Body<'_>, inflater: &mut Inflater, out: &mut Vec<u8>) -> Result<(), Failure> {
        let mut fates = self.fates.iter().copied();
        body.read(&mut |offset, bytes| {
            let part = Group { bytes, offset, ..**body };
            Ok(part.write_excerpt(inflater, &mut |_| fates.next().unwrap_or(ExcerptAction::Kept), out)?)
        })
    }
}
