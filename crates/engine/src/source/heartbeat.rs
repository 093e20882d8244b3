//! Looks for one of the stream's heartbeats in the binlog.

use std::ops::ControlFlow::{Break, Continue};
use std::slice;

use rowtide_binlog::{Event, EventError, EventKind, Inflater, Position, Role, RowsEvent, TableMap};
use rowtide_mysql::{Connection, capture_tables};
use rowtide_schema::{Table, TableName};
use rowtide_state::{Checkpoint, stored_client_id};

use super::Source;
use crate::error::Result;
use crate::heartbeats::Heartbeats;
use crate::lookup::{Lookup, Seen};

impl Source {
    /// The place right behind the heartbeat `wanted` of `client_id`, or else behind the last one before it.
    pub(crate) fn find_heartbeat(&self, client_id: &str, wanted: u64) -> Result<Option<Checkpoint>> {
        let name = TableName::new(self.state_database.as_str(), "heartbeats");
        let Some(table) = capture_tables(&mut Connection::open(&self.schema)?, slice::from_ref(&name))?.pop() else {
            return Ok(None);
        };
        // They ascend, so the newest file that has an early enough one has the last.
        for (file, _) in Connection::open(&self.replication)?.binlog_files()?.iter().rev() {
            if let Some(found) = self.search_file(file, &table, &stored_client_id(client_id), wanted)? {
                return Ok(Some(found));
            }
        }
        Ok(None)
    }

    fn search_file(&self, file: &str, table: &Table, client_id: &str, wanted: u64) -> Result<Option<Checkpoint>> {
        let mut inflater = Inflater::default();
        let mut mapped = None;
        let mut in_group = None;
        let mut found = None;
        let is_named = |logged: &[u8], name: &str| self.info.name_case.same(&String::from_utf8_lossy(logged), name);
        self.scan(&Position::in_file(file, Position::FIRST_OFFSET), &mut |Seen { event, role, log, .. }| {
            if &*log.position().file != file {
                return Ok(Break(()));
            }
            inflater.expand(&event, &mut |event: &Event<'_>| {
                if let (EventKind::TableMap, Some(description)) = (event.kind, log.description()) {
                    let map = TableMap::parse(event)?;
                    let version = description.version;
                    if is_named(map.table, &table.name.table) && is_named(map.database, &table.name.database) {
                        let layout = table.fit(&map.describe(version)?, version).ok();
                        let rows = layout.and_then(|layout| Heartbeats::new(table, &layout, client_id));
                        mapped = rows.map(|rows| (map.table_id, rows));
                    }
                } else if let (EventKind::Rows, Some((table_id, heartbeats))) = (event.kind, &mut mapped) {
                    let rows = RowsEvent::parse(event)?;
                    if rows.table_id == *table_id {
                        in_group = heartbeats.latest(&rows)?.or(in_group);
                    }
                }
                Ok::<(), EventError>(())
            })?;
            if role == Role::Ends {
                mapped = None;
                if let Some(last_heartbeat_read) = in_group.take().filter(|heartbeat| *heartbeat <= wanted) {
                    found = Some(Checkpoint::new(log.position().clone(), last_heartbeat_read));
                    if last_heartbeat_read == wanted {
                        return Ok(Break(()));
                    }
                }
            }
            Ok(Continue(()))
        })?;
        Ok(found)
    }
}
