//! The numbers of a transaction's rows, and its BEGIN and END.
//!
//! A transaction begins with its first message, so one without any has neither. The stream's own writes are such.

use std::collections::HashMap;
use std::sync::Arc;

use rowtide_change::{Addressing, Batch, EncodeError};

use super::notice::Notices;
use super::options::Options;
use super::rows::MessageWriter;
use super::schema::Type;
use super::wire::Datum;

/// The transaction at hand.
#[derive(Debug)]
pub(super) struct Transactions {
    notices: Notices,
    total: i64,
    /// Each table's count, in the order of their first events.
    counts: Vec<(Arc<str>, i64)>,
    places: HashMap<Arc<str>, usize>,
    /// The place of the table of the event at hand.
    current: usize,
}

impl Transactions {
    pub(super) fn new(options: &Options, addressing: Option<&Addressing>) -> Self {
        let id = ("id", Type::String.required());
        let collection =
            Type::of_fields([("data_collection", Type::String.required()), ("event_count", Type::Int64.required())]);
        let value = Type::of_fields([
            ("status", Type::String.required()),
            id.clone(),
            ("event_count", Type::Int64.optional()),
            ("data_collections", Type::array(collection.optional().logical("event.collection")).optional()),
            ("ts_ms", Type::Int64.required()),
        ]);
        let schemas = [
            Type::of_fields([id]).required().logical("io.debezium.connector.common.TransactionMetadataKey"),
            value.required().logical("io.debezium.connector.common.TransactionMetadataValue"),
        ];
        let notices = Notices::new(options, addressing, ("transaction", &options.topics.transactions), schemas);
        Self { notices, total: 0, counts: Vec::new(), places: HashMap::new(), current: 0 }
    }

    pub(super) fn reset(&mut self) {
        self.total = 0;
        self.counts.clear();
        self.places.clear();
    }

    /// Counts the following rows for `table`.
    pub(super) fn enter(&mut self, table: &Arc<str>) {
        self.current = *self.places.entry(Arc::clone(table)).or_insert(self.counts.len());
        if self.current == self.counts.len() {
            self.counts.push((Arc::clone(table), 0));
        }
    }

    /// How many messages it has had, and how many of the table at hand.
    pub(super) fn counts(&self) -> (i64, i64) {
        (self.total, self.counts[self.current].1)
    }

    pub(super) fn count(&mut self, messages: i64) {
        self.total += messages;
        self.counts[self.current].1 += messages;
    }

    /// Adds BEGIN, unless a message has been counted.
    pub(super) fn begin(
        &self,
        id: &str,
        millis: i64,
        writer: &mut MessageWriter,
        batch: &mut Batch,
    ) -> Result<(), EncodeError> {
        if self.total > 0 {
            return Ok(());
        }
        self.notices.write(
            &[id.into()],
            &["BEGIN".into(), id.into(), Datum::Null, Datum::Null, millis.into()],
            writer,
            batch,
        )
    }

    /// Adds END, if a message has been counted.
    pub(super) fn end(&mut self, id: &str, millis: i64, writer: &mut MessageWriter, batch: &mut Batch) {
        if self.total == 0 {
            return;
        }
        let counts = self.counts.iter().filter(|(_, count)| *count > 0);
        let counts = Vec::from_iter(counts.map(|(table, count)| [Datum::Text(table), Datum::Int(*count)]));
        let counts = Vec::from_iter(counts.iter().map(|fields| Datum::List(fields)));
        let value = ["END".into(), id.into(), self.total.into(), Datum::List(&counts), millis.into()];
        let written = self.notices.write(&[id.into()], &value, writer, batch);
        debug_assert!(written.is_ok(), "BEGIN has had the same schemas registered");
        self.reset();
    }
}
