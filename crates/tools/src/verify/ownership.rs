//! Tells which extra keys are this stream's, since other servers' streams may send tables of the same names to the sink.
//!
//! Messages need not say where they come from, so the evidence is this server's binlog. A key is this stream's if the last
//! change that is logged for it leaves a row, with the values of the sink's last version. Unless that version was loaded,
//! it must have the time of that change too. A key whose changes have been purged cannot be shown to be anyone's.
//!
//! The same search finds the values that a delete needs where messages do not tell them, as `request_key` explains.

use std::convert::Infallible;
use std::ops::ControlFlow::{Break, Continue};

use foldhash::HashMap;
use rowtide_binlog::{
    Event, EventError, EventKind, Inflater, Operation, Position, RowBuffer, RowsEvent, ServerVersion, TableMap,
};
use rowtide_engine::lookup::{Lookup, Seen};
use rowtide_mysql::Connection;
use rowtide_schema::TableName;

use super::changes::read_row;
use super::columns::Data;
use super::digest::{ABSENT, Digest, Digester};
use super::record::Kind;
use super::request_key::RequestKeyReader;
use super::respell::{Respeller, RowsFrom};
use super::target::Target;
use super::{Result, Run};

/// For the keys of one pass over the binlog.
const MAX_BYTES: usize = 32 << 20;
/// What a key weighs besides its text and its digests.
const ENTRY_BYTES: usize = 128;

/// The sink's last version of a row.
pub(super) struct Version<'a> {
    pub(super) digests: &'a [Digest],
    /// When its change was logged, unless it was loaded.
    pub(super) logged_at: Option<u32>,
}

struct Extra {
    digests: Box<[Digest]>,
    logged_at: Option<u32>,
    /// Whether the last change so far in the file at hand agrees with it.
    is_own: Option<bool>,
    /// What that change has for a request, if the key's text will not do.
    request_key: Option<Vec<String>>,
}

/// The extra keys that are yet to be looked up.
pub(super) struct Ownership<'a> {
    run: &'a Run<'a>,
    digester: &'a mut Digester,
    data: Data,
    /// By the places of their tables.
    extras: HashMap<usize, HashMap<Box<[u8]>, Extra>>,
    bytes: usize,
}

impl<'a> Ownership<'a> {
    pub(super) fn new(run: &'a Run<'a>, digester: &'a mut Digester) -> Self {
        Self { run, digester, data: Data::default(), extras: HashMap::default(), bytes: 0 }
    }

    pub(super) fn add(&mut self, slot: usize, key: &[u8], Version { digests, logged_at }: Version<'_>) {
        self.bytes += key.len() + size_of_val(digests) + ENTRY_BYTES;
        let extra = Extra { digests: digests.into(), logged_at, is_own: None, request_key: None };
        self.extras.entry(slot).or_default().insert(key.into(), extra);
    }

    pub(super) fn is_full(&self) -> bool {
        self.bytes >= MAX_BYTES
    }

    /// Returns the keys that are this stream's as a request has them, each with the place of its table, and counts the others there.
    pub(super) fn take_own(&mut self, targets: &mut [Target]) -> Result<Vec<(usize, Vec<String>)>> {
        let mut own = Vec::new();
        if let Err(error) = self.search(targets, &mut own) {
            self.run.pause(std::time::Duration::ZERO)?;
            let why = format!("the binlog, which tells whose the extra keys are, cannot be read: {error}");
            self.extras.keys().for_each(|slot| targets[*slot].report.fail_repair(&why));
        }
        for (slot, extras) in self.extras.drain() {
            targets[slot].spared_keys += extras.len() as u64;
        }
        self.bytes = 0;
        own.sort_unstable();
        Ok(own)
    }

    /// Goes through the files from the newest, for as long as any key has not been met.
    fn search(
        &mut self,
        targets: &mut [Target],
        own: &mut Vec<(usize, Vec<String>)>,
    ) -> Result<(), rowtide_engine::Error> {
        if self.extras.is_empty() {
            return Ok(());
        }
        for (file, _) in Connection::open(&self.run.config.replication)?.binlog_files()?.into_iter().rev() {
            self.read_file(&file, targets)?;
            for (&slot, extras) in &mut self.extras {
                for (key, extra) in extras.extract_if(|_, extra| extra.is_own.is_some()) {
                    let target = &mut targets[slot];
                    let values = extra.request_key.or_else(|| {
                        target.request_columns.are_in_messages().then(|| target.request_values(self.run, &key))
                    });
                    match values.filter(|_| extra.is_own == Some(true)) {
                        Some(values) => own.push((slot, values)),
                        None => target.spared_keys += 1,
                    }
                }
            }
            self.extras.retain(|_, extras| !extras.is_empty());
            if self.extras.is_empty() {
                break;
            }
        }
        Ok(())
    }

    fn read_file(&mut self, file: &str, targets: &[Target]) -> Result<(), rowtide_engine::Error> {
        let run = self.run;
        let mut inflater = Inflater::default();
        let mut tables = HashMap::default();
        run.source.scan(&Position::in_file(file, Position::FIRST_OFFSET), &mut |Seen { event, log, .. }| {
            if *log.position().file != *file {
                return Ok(Break(()));
            }
            let Some(description) = log.description() else { return Ok(Continue(())) };
            inflater.expand(&event, &mut |event: &Event<'_>| match event.kind {
                EventKind::TableMap => {
                    self.note_map(&TableMap::parse(event)?, description.version, targets, &mut tables);
                    Ok(())
                }
                EventKind::Rows => self.note_rows(event, targets, &mut tables),
                _ => Ok(()),
            })?;
            Ok(Continue(()))
        })
    }

    fn note_map(&self, map: &TableMap<'_>, version: ServerVersion, targets: &[Target], tables: &mut MappedTables) {
        let name = TableName::new(String::from_utf8_lossy(map.database), String::from_utf8_lossy(map.table));
        if tables.get(&name).is_some_and(|it| it.id == map.table_id && *it.definition == *map.definition) {
            return;
        }
        tables.remove(&name);
        let fitting = self.extras.keys().find_map(|&slot| {
            let mut named = targets[slot].definitions.iter().filter(|table| table.name == name);
            named.find_map(|table| Some((slot, table, table.fit(&map.describe(version).ok()?, version).ok()?)))
        });
        let Some((slot, table, layout)) = fitting else { return };
        let filter = self.run.config.filter.for_table(&name.database, &name.table);
        let output = &self.run.config.output;
        if let Some(respeller) =
            Respeller::new(output, RowsFrom::Binlog, table, &layout, filter.value_rules(), self.run.catalog)
        {
            let buffer = RowBuffer::new(&layout.types);
            let columns = Some(&targets[slot].request_columns).filter(|columns| !columns.are_in_messages());
            let request_keys = columns.and_then(|columns| columns.reader(self.run, table, &layout));
            tables.insert(
                name,
                Mapped { id: map.table_id, definition: map.definition.into(), slot, respeller, request_keys, buffer },
            );
        }
    }

    /// Makes the messages of an event as the stream has, and holds each against the sink's version of its key.
    fn note_rows(
        &mut self,
        event: &Event<'_>,
        targets: &[Target],
        tables: &mut MappedTables,
    ) -> Result<(), EventError> {
        let logged = RowsEvent::parse(event)?;
        let Some(mapped) = tables.values_mut().find(|mapped| mapped.id == logged.table_id) else { return Ok(()) };
        let Some(extras) = self.extras.get_mut(&mapped.slot) else { return Ok(()) };
        let columns = &targets[mapped.slot].columns;
        let is_sole_writer = self.run.command.is_sole_writer;
        let mut rows = logged.rows(&mut mapped.buffer)?;
        while let Some(row) = rows.next_row()? {
            let mut compare = |key: &[u8], kind, digests: &[Digest]| {
                // An update that moves a row away is read for the values of its new key.
                let has_values = kind != Kind::Gone || logged.operation == Operation::Delete;
                if let Some(extra) = extras.get_mut(key).filter(|_| has_values || !is_sole_writer) {
                    extra.is_own =
                        Some(is_sole_writer || kind != Kind::Gone && extra.agrees_with(digests, event.timestamp));
                    extra.request_key = mapped.request_keys.as_mut().and_then(|keys| keys.read(logged.operation, &row));
                }
                Ok::<(), Infallible>(())
            };
            // A row that cannot be written is no evidence.
            let _ = mapped.respeller.respell(logged.operation, &row, &mut |change| {
                let Ok(_) = read_row(change, columns, self.digester, &mut self.data, &mut compare);
            });
        }
        Ok(())
    }
}

impl Extra {
    fn agrees_with(&self, digests: &[Digest], logged_at: u32) -> bool {
        let agree = |(sent, logged): (&Digest, &Digest)| sent == logged || *sent == ABSENT || *logged == ABSENT;
        self.logged_at.is_none_or(|time| time == logged_at) && self.digests.iter().zip(digests).all(agree)
    }
}

/// The tables that have extra keys, as they were last mapped in the file at hand.
type MappedTables = HashMap<TableName, Mapped>;

struct Mapped {
    id: u64,
    definition: Box<[u8]>,
    slot: usize,
    respeller: Respeller,
    request_keys: Option<RequestKeyReader>,
    buffer: RowBuffer,
}
