//! The way from events to row messages, without I/O. Where rowtide would stop at an error, this goes on.

use std::error::Error;
use std::sync::{Arc, LazyLock};

use rowtide_binlog::{
    Event, EventKind, LogReader, Position, QueryEvent, RowBuffer, RowsEvent, ServerVersion, TableMap,
};
use rowtide_change::{Encoder, Filter, Origin, Query, RowReader, TablePlan};
use rowtide_charset::Charset;
use rowtide_schema::{Catalog, NameCase, Statement, Table, TableName};

use crate::Output;

/// Has the values of some columns read as text too.
static FILTER: LazyLock<Filter> =
    LazyLock::new(|| "exclude: *.*.a=x, exclude: *.*.b=x, exclude: *.*.v=x".parse().expect("a valid filter"));

/// Writes and checks the message of every row in `events`, under the `choices` of [`Output::new`].
pub fn follow(events: impl IntoIterator<Item = Vec<u8>>, choices: u8) {
    let mut reader = LogReader::new(Position::in_file("binlog.000001", Position::FIRST_OFFSET), false);
    let mut follower =
        Follower { catalog: Catalog::new(NameCase::Sensitive), table: None, output: Output::new(choices) };
    for raw in events {
        if let (Ok((event, _)), Some(description)) = (reader.read(&raw), reader.description()) {
            _ = follower.take(&event, description.version).map_err(|error| error.to_string());
        }
    }
    follower.output.check();
}

struct Follower {
    catalog: Catalog,
    /// That of the latest table map.
    table: Option<(TablePlan, RowBuffer)>,
    output: Output,
}

impl Follower {
    fn take(&mut self, event: &Event<'_>, version: ServerVersion) -> Result<(), Box<dyn Error>> {
        match event.kind {
            EventKind::Query => _ = self.catalog.apply(&Statement::from_event(&QueryEvent::parse(event)?, version)),
            EventKind::RowsQuery => {
                self.output.writer.set_query(Query::new(&String::from_utf8_lossy(event.rows_query())))
            }
            EventKind::TableMap => self.table = Some(self.plan(&TableMap::parse(event)?, version)?),
            EventKind::Rows => self.write_rows(event)?,
            EventKind::Xid => self.output.check(),
            _ => {}
        }
        Ok(())
    }

    /// By the catalog's definition if that fits, and otherwise by the map's own.
    fn plan(&self, map: &TableMap<'_>, version: ServerVersion) -> Result<(TablePlan, RowBuffer), Box<dyn Error>> {
        let name = TableName::new(String::from_utf8_lossy(map.database), String::from_utf8_lossy(map.table));
        let mapped = map.describe(version)?;
        let known = self.catalog.table(&name.database, &name.table);
        let table = match known {
            Some(table) if table.fit(&mapped, version).is_ok() => Arc::clone(table),
            _ => Table::from_map(name, &mapped, version, known.map(Arc::as_ref), Charset::UTF8MB4)
                .ok_or("no definition")?
                .into(),
        };
        let layout = table.fit(&mapped, version)?;
        let filter = FILTER.for_table(&table.name.database, &table.name.table);
        Ok((
            self.output.options.table_plan(&table, &layout, filter.value_rules(), &self.catalog),
            RowBuffer::new(&layout.types),
        ))
    }

    fn write_rows(&mut self, event: &Event<'_>) -> Result<(), Box<dyn Error>> {
        let (plan, buffer) = self.table.as_mut().ok_or("no table map")?;
        let Output { writer, batch, .. } = &mut self.output;
        let origin = Origin { timestamp: event.timestamp, file: "binlog.000001", offset: event.offset, schema_id: 1 };
        let event = RowsEvent::parse(event)?;
        let mut encoding = writer.plan(plan);
        writer.begin_rows(&mut encoding, event.operation, &origin);
        let mut rows = event.rows(buffer)?;
        while let Some(row) = rows.next_row()? {
            if let Some(change) = plan.select(event.operation, &row, &mut RowReader::default())? {
                writer.write_row(&encoding, &change, batch)?;
            }
        }
        Ok(())
    }
}
