//! Compares followed definitions with the server's. The decoder's module `drift` has the argument.

use std::collections::HashMap;
use std::slice;
use std::sync::Arc;
use std::time::{Duration, Instant};

use rowtide_binlog::Position;
use rowtide_mysql::{Connection, capture_tables};
use rowtide_schema::{NameCase, Table, TableName};
use tracing::debug;

use super::{Source, identity};
use crate::error::{Cause, Result};
use crate::lookup::{Comparison, ServerTables};
use crate::stop::Stop;

/// The least time between two comparisons of all tables.
const FULL_INTERVAL: Duration = Duration::from_secs(5 * 60);
/// The pause after such a one is at least this many times as long as it took.
const FULL_PAUSE_FACTOR: u32 = 100;
/// The most tables that are read one by one in a comparison. For more, whole databases are read.
const MAX_SINGLE_READS: usize = 200;

impl ServerTables for Source {
    fn present_definition(&self, name: &TableName) -> Result<Option<Table>> {
        Ok(capture_tables(&mut Connection::open(&self.schema)?, slice::from_ref(name))?.pop())
    }

    fn hides_row_ids(&self) -> Result<bool> {
        Ok(Connection::open(&self.replication)?.hides_row_ids()?)
    }

    fn compare_despite_stop(&self, tables: &[Arc<Table>], position: &Position) -> Result<(Position, Comparison)> {
        let end = Connection::open(&self.replication)?.current_position(self.gtid_mode)?;
        Ok((end, self.under(&Stop::default()).compare(tables, position, false)?))
    }

    fn compare(&self, tables: &[Arc<Table>], position: &Position, is_full: bool) -> Result<Comparison> {
        let began = Instant::now();
        let mut schema = Connection::open(&self.schema)?;
        let suspects = self.find_suspects(tables, &mut schema);
        if is_full {
            self.note_full_comparison(began);
        }
        match suspects? {
            suspects if suspects.is_empty() => Ok(Comparison::default()),
            suspects => self.read_suspects(&suspects, position, schema),
        }
    }

    fn watch_binlog_filters(&self, follows: &dyn Fn(&TableName) -> bool) {
        if let Err(error) = self.check_binlog_filters(follows) {
            debug!("cannot ask which databases the binlog leaves out: {error}");
        }
    }

    fn next_full_comparison(&self) -> Instant {
        *self.next_full_comparison.lock()
    }
}

impl Source {
    /// Notes that all tables have been read, from `began` until now.
    pub(super) fn note_full_comparison(&self, began: Instant) {
        *self.next_full_comparison.lock() = Instant::now() + FULL_INTERVAL.max(began.elapsed() * FULL_PAUSE_FACTOR);
    }

    /// Those of `tables` that the server shows otherwise, for whatever reason. It takes no locks.
    fn find_suspects<'a>(&self, tables: &'a [Arc<Table>], schema: &mut Connection) -> Result<Vec<&'a Table>> {
        let case = self.info.name_case;
        let by_database = tables.len() > MAX_SINGLE_READS;
        let mut suspects = Vec::new();
        for group in tables.chunk_by(|one, next| by_database && one.name.database == next.name.database) {
            if self.stop.is_requested() {
                return Err(Cause::Stopped.into());
            }
            let first = &group[0].name;
            let shown =
                if by_database { schema.describe_database(&first.database) } else { schema.describe_table(first) };
            let mut shown: HashMap<_, _> =
                shown?.into_iter().map(|table| (case.table_key(&table.name), table)).collect();
            for followed in group {
                let shown = shown.remove(&case.table_key(&followed.name));
                suspects.extend(shown.and_then(|shown| correction(followed, shown, case)).map(|_| &**followed));
            }
        }
        Ok(suspects)
    }

    /// Reads `suspects` again, each at a moment without DDL, on the server whose log is followed.
    fn read_suspects(&self, suspects: &[&Table], position: &Position, mut schema: Connection) -> Result<Comparison> {
        let (mut log, info) = self.connect_with_info(position)?;
        // After a failover this may be a server that has yet to apply DDL which has been followed.
        let is_behind = match &position.gtids {
            Some(read) => self.shortfall(&mut log, read)?.is_some(),
            None => false,
        };
        // A `schema_host` of its own may be ahead of the log, or behind it.
        let is_same_server = identity(&schema.server_info()?) == identity(&info);
        let reader = if is_same_server { &mut schema } else { &mut log };
        let mut comparison = Comparison::default();
        for (count, followed) in suspects.iter().enumerate() {
            let may_read = !is_behind && count < MAX_SINGLE_READS && !self.stop.is_requested();
            let mut shown = if may_read { reader.describe_settled_table(&followed.name)? } else { Vec::new() };
            shown.retain(|table| info.name_case.same_table(&table.name, &followed.name));
            match shown.pop() {
                Some(shown) => comparison.corrections.extend(correction(followed, shown, info.name_case)),
                None => comparison.undecided.push(followed.name.clone()),
            }
        }
        if !comparison.corrections.is_empty() {
            comparison.end = Some(log.current_position(self.gtid_mode)?);
        }
        Ok(comparison)
    }
}

/// `shown`, if it is to take the place of `followed`.
fn correction(followed: &Table, mut shown: Table, case: NameCase) -> Option<Table> {
    shown.learn_labels(followed);
    let knows_more = shown.doubtful_label_count() < followed.doubtful_label_count();
    let differs = followed.difference_from(&shown).is_some() || followed.other_detail(&shown, case).is_some();
    (knows_more || differs).then_some(shown)
}
