//! Writes a table's rows with the stream's own encoder, and reads them back as the sink's messages are read.

use std::sync::Arc;

use rowtide_binlog::{Operation, Row};
use rowtide_change::{
    Batch, BootstrapKind, EncodeError, Encoder, MessageReader, Origin, ReadChange, RowChange, RowReader, TablePlan,
    TransactionInfo, ValueRules,
};
use rowtide_formats::{OutputOptions, WithEncoder};
use rowtide_schema::{Catalog, Layout, Table};

/// Where rows come from.
#[derive(Clone, Copy)]
pub(super) enum RowsFrom {
    Select,
    Binlog,
}

pub(super) struct Respeller {
    plan: TablePlan,
    rows: RowReader,
    writer: Box<WriteRow>,
    batch: Batch,
    reader: Box<dyn MessageReader>,
}

/// Adds the messages of a row that is logged so.
type WriteRow = dyn FnMut(Operation, &RowChange<'_>, &mut Batch) -> Result<bool, EncodeError>;

impl Respeller {
    /// For those rows of `table` that `filter` chooses. `None` if the format of `stream` cannot be read back.
    pub(super) fn new(
        stream: &OutputOptions,
        from: RowsFrom,
        table: &Arc<Table>,
        layout: &Layout,
        filter: Option<&ValueRules>,
        catalog: &Catalog,
    ) -> Option<Self> {
        let options = stream.for_comparison();
        let plan = options.table_plan(table, layout, filter, catalog);
        let writer = options.with_encoder(NewWriter { from, table: &plan });
        Some(Self { plan, rows: RowReader::default(), writer, batch: Batch::default(), reader: options.reader()? })
    }

    /// Shows `visit` what the messages of a row that is `logged` so would tell.
    #[inline]
    pub(super) fn respell(
        &mut self,
        logged: Operation,
        row: &Row<'_>,
        visit: &mut dyn FnMut(&ReadChange<'_>),
    ) -> Result<(), EncodeError> {
        let Some(change) = self.plan.select(logged, row, &mut self.rows)? else { return Ok(()) };
        self.batch.truncate(0);
        (self.writer)(logged, &change, &mut self.batch)?;
        let lines = self.batch.lines();
        let mut start = 0;
        for end in memchr::memchr_iter(b'\n', lines) {
            // The caller learns of one that cannot be read by being shown nothing.
            let _ = self.reader.read(b"", &lines[start..end], visit);
            start = end + 1;
        }
        Ok(())
    }
}

struct NewWriter<'a> {
    from: RowsFrom,
    table: &'a TablePlan,
}

impl WithEncoder for NewWriter<'_> {
    type Output = Box<WriteRow>;

    fn call<E: Encoder>(self, mut encoder: E) -> Box<WriteRow> {
        let origin = Origin::default();
        match self.from {
            RowsFrom::Select => {
                let mut plan = encoder.plan_bootstrap(BootstrapKind::Insert, self.table);
                encoder.begin_bootstrap(BootstrapKind::Insert, &mut plan, &origin, None);
                Box::new(move |_, row, batch| {
                    encoder.write_bootstrap(&plan, row, batch).inspect(|_| encoder.commit(batch))
                })
            }
            RowsFrom::Binlog => {
                let mut plan = encoder.plan(self.table);
                Box::new(move |logged, row, batch| {
                    encoder.begin(TransactionInfo::default());
                    encoder.begin_rows(&mut plan, logged, &origin);
                    encoder.write_row(&plan, row, batch).inspect(|_| encoder.commit(batch))
                })
            }
        }
    }
}
