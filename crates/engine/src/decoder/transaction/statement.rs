//! A transaction's statements: DDL is followed and announced, and a change that is logged as a statement is a gap.

use std::time::Instant;

use rowtide_binlog::{Event, Position, QueryEvent, ServerVersion};
use rowtide_change::{Ddl, Encoder};
use rowtide_monitor::SchemaNote;
use rowtide_schema::{Applied, Change, Statement};

use super::unlogged::Consequences;
use super::{Transaction, encode_fault, origin};
use crate::decoder::gaps::Disposition;
use crate::decoder::housekeeping::is_housekeeping;
use crate::decoder::observer::Observer;
use crate::decoder::{DecodeState, Failure, schema_notes};
use crate::error::Gap;
use crate::place::place;

impl<E: Encoder, O: Observer> Transaction<'_, E, O> {
    pub(super) fn statement(
        &mut self,
        event: &Event<'_>,
        query: &QueryEvent<'_>,
        version: ServerVersion,
        has_rows: bool,
    ) -> Result<(), Failure> {
        let began = Instant::now();
        let generation = self.state.definitions.generation();
        let statement = Statement::from_event(query, version).with_rows(has_rows);
        if let Some(tables) = statement.row_changes() {
            let DecodeState { definitions, routes, cascades, .. } = &*self.state;
            let catalog = definitions.catalog();
            // The catalog may remember a temporary table whose end was not logged. The flag shows that one was used.
            let is_real = |name: &&_| !(query.thread_specific && catalog.is_temporary(query.thread_id, name));
            let real = tables.iter().filter(is_real).map(|name| catalog.stored_name(name));
            let target =
                match real.clone().find(|name| routes.selection().follows(name) && !is_housekeeping(name, catalog)) {
                    Some(name) => Some(format!("table {:?}", name.to_string())),
                    None => tables.is_empty().then(|| "tables that its text does not name".to_owned()),
                };
            let cascading = || {
                real.filter(|name| !routes.selection().follows(name)).find_map(|parent| {
                    let child = cascades.followed_descendant(&parent)?.to_string();
                    Some(Gap::CascadingStatement { parent: parent.to_string(), child })
                })
            };
            if let Some(gap) = target.map(Gap::Statement).or_else(cascading) {
                self.pass_gap(gap, event)?;
            }
        }
        let at = Position::in_file(self.file, event.offset);
        let applied = self.state.definitions.apply(&statement, &at);
        if self.state.definitions.generation() != generation {
            self.state.metrics.updated_metadata(began.elapsed());
        }
        let DecodeState { cascades, jobs, definitions, writer, .. } = &mut *self.state;
        cascades.follow_statement(&statement, &applied, definitions, self.disposition);
        jobs.note_statement(&statement, &applied, &mut writer.outbox);
        if self.disposition == Disposition::AlreadyDelivered {
            return Ok(());
        }
        let base = SchemaNote { time: event.timestamp, place: place(&at), ..SchemaNote::default() };
        for note in schema_notes::of(&applied, self.state.routes.selection(), &base) {
            self.state.metrics.note_schema_change(note);
        }
        self.observer.note_statement(&statement, &applied, &mut self.state.writer.outbox);
        if self.disposition == Disposition::Skipped { Ok(()) } else { self.announce(&applied, &statement, event) }
    }

    fn announce(&mut self, applied: &Applied, statement: &Statement, event: &Event<'_>) -> Result<(), Failure> {
        let DecodeState { definitions, routes, writer, .. } = &mut *self.state;
        for change in &applied.changes {
            if let Change::TableCreate(new) | Change::TableAlter { new, .. } = change {
                routes.admit(&new.name, definitions.catalog())?;
            }
        }
        let selection = routes.selection();
        let origin = origin(event, self.file, definitions.schema_id());
        let (sql, applied) = &routes.options().column_rules.redact(statement, applied, definitions.catalog());
        let ddl = Ddl { sql, origin, gtid: self.commit.gtid, applied, catalog: definitions.catalog() };
        // Whoever keeps tables by their definitions must not see one go that a tool has only altered.
        let swapped = applied.with_swaps_as_alters(|copy| !selection.follows(copy));
        writer.encoder.note_ddl(&Ddl { applied: &swapped, ..ddl }, |name| selection.follows(name));
        writer.announce_schema_changes()?;
        let fault = |error| encode_fault("the statement", &origin, error);
        let announced = applied.with_swaps_as_alters(|copy| selection.is_ignored_shadow(copy));
        for change in announced.changes.iter().filter(|change| selection.announces(change)) {
            self.effects.is_urgent |=
                writer.write(None, |encoder, batch| encoder.write_ddl(change, &ddl, batch)).map_err(fault)?;
            writer.outbox.split_if_full()?;
        }
        let altered = statement.altered_table().filter(|_| applied.changes.is_empty());
        if let Some(table) = altered.map(|name| ddl.catalog.stored_name(name)).filter(|name| selection.follows(name)) {
            self.effects.is_urgent |=
                writer.write(None, |encoder, batch| encoder.write_statement(&table, &ddl, batch)).map_err(fault)?;
        }
        let Consequences { truncations, loads } =
            selection.reloads.consequences(applied, ddl.catalog, routes.options(), |name| selection.is_copied(name));
        for truncation in &truncations {
            let route = routes.options().routing.route(&truncation.table);
            let written =
                writer.write(Some(&route), |encoder, batch| encoder.write_truncation(truncation, &origin, batch));
            self.effects.is_urgent |= written.map_err(fault)?;
        }
        for (table, bounds) in &loads {
            self.observer.request_load(table, bounds.as_ref(), &mut writer.outbox);
            self.effects.is_urgent = true;
            if !selection.reloads.can_load() {
                writer.outbox.tally.count_missed_change();
            }
        }
        Ok(())
    }
}
