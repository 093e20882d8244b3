//! Each message's key and partition hash, from a plan per table.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use rowtide_binlog::Operation;
use rowtide_change::json::{enclose, write_string};
use rowtide_change::{
    Addressing, Batch, ColumnReader, Editing, KeyFormat, KeyValues, PartitionBy, Route, RowError, Subject, TablePlan,
    TransactionInfo, ValueUse,
};
use rowtide_schema::TableName;
use uuid::Uuid;

use super::envelope::{qualifiers, table_head};
use super::marker;
use super::type_name;
use crate::OutputOptions;

/// The most topics of an editor's that are remembered.
const MAX_REDIRECTS: usize = 1024;

/// How to address the rows of one table.
#[derive(Debug)]
pub(super) struct AddressPlan {
    /// For inserts, updates and deletes.
    pub(super) subjects: [Arc<Subject>; 3],
    /// What comes before the key's columns.
    key_head: Box<[u8]>,
    /// What follows them in an array.
    key_tail: Box<[u8]>,
    /// Whether an array without columns has a UUID. In Maxwell it has none, so compaction keeps one such message.
    has_uuid: bool,
    /// What follows the `data` of a dead letter.
    qualifiers: Box<[u8]>,
    /// The key's columns, labelled and spelled as in keys.
    key: Box<[ColumnReader]>,
    /// The same columns as in dead letters, if there are any of those.
    key_data: Box<[ColumnReader]>,
    partition_columns: Box<[ColumnReader]>,
    /// The hash where it depends on nothing but the table.
    table_hash: i32,
}

impl AddressPlan {
    pub(super) fn new(plan: &TablePlan, key: &[usize], addressing: &Addressing) -> Self {
        let key_label = |name: &str| match addressing.key_format {
            KeyFormat::Hash => label(b",", &format!("pk.{}", name.to_lowercase())),
            KeyFormat::Array => label(b",{", &name.to_lowercase()),
            KeyFormat::Plain => Vec::new(),
        };
        let partition_columns = addressing.partition_by.columns_in(plan.table());
        let dead_letter_key = if addressing.dead_letter_topic.is_some() { key } else { &[] };
        Self {
            key: plan.readers(key.iter().copied(), ValueUse::MessageKey, key_label),
            key_data: plan.readers(dead_letter_key.iter().copied(), ValueUse::PrimaryKey, |name| label(b",", name)),
            partition_columns: plan.readers(partition_columns, ValueUse::Partition, |_| Vec::new()),
            has_uuid: addressing.key_format == KeyFormat::Array
                && plan.key().is_empty()
                && addressing.compacts(plan.name()),
            ..Self::without_columns(plan.route(), addressing)
        }
    }

    fn without_columns(route: &Route, addressing: &Addressing) -> Self {
        let name = &route.name;
        let qualifiers = qualifiers(route);
        let key_tail = match &qualifiers[..] {
            [] => b"]".to_vec(),
            [_comma, fields @ ..] => [b",{", fields, b"}]"].concat(),
        };
        let key_head = match addressing.key_format {
            KeyFormat::Hash => table_head(route),
            KeyFormat::Array => {
                let mut head = vec![b'['];
                for text in [&name.database, &name.table] {
                    write_string(&mut head, text);
                    head.push(b',');
                }
                head.into()
            }
            KeyFormat::Plain => {
                let qualifiers = String::from_iter(route.qualifiers().map(|(_, value)| value + "/"));
                format!("{qualifiers}{}.{}:", name.database, name.table).into_bytes().into()
            }
        };
        let text = match addressing.partition_by.last_fallback() {
            PartitionBy::Table => name.table.clone(),
            PartitionBy::PrimaryKey => format!("{}{}", name.database, name.table),
            _ => name.database.clone(),
        };
        Self {
            subjects: [Operation::Insert, Operation::Update, Operation::Delete]
                .map(|operation| addressing.subject(name, type_name(operation))),
            key_head,
            key_tail: key_tail.into(),
            has_uuid: true,
            qualifiers: if addressing.dead_letter_topic.is_some() { qualifiers.into() } else { Box::default() },
            key: Box::default(),
            key_data: Box::default(),
            partition_columns: Box::default(),
            table_hash: addressing.hash.of(&text),
        }
    }

    /// Whether a key tells one row from the others.
    pub(super) fn has_key(&self) -> bool {
        !self.key.is_empty()
    }

    /// Ends what a dead letter has in place of the message, whose key ends at `key_end` of `keys`.
    #[inline]
    fn end_dead_letter(&self, key_end: usize, keys: &mut Vec<u8>) {
        if !self.key_data.is_empty() || !self.qualifiers.is_empty() {
            enclose(keys, key_end, *b"{}");
            keys.extend_from_slice(&self.qualifiers);
        }
    }
}

fn label(before: &[u8], name: &str) -> Vec<u8> {
    let mut label = before.to_vec();
    write_string(&mut label, name);
    label.push(b':');
    label
}

/// Gives the message that is about to be added to a batch its address.
#[derive(Debug)]
pub(super) struct Addresser {
    addressing: Addressing,
    /// Those of every message.
    headers: Vec<(String, String)>,
    /// That of transactions' markers, if there are any.
    marker_subject: Option<Arc<Subject>>,
    text: String,
    /// Spares keyless rows a system call each. Keys must differ, and need not be secret.
    random: fastrand::Rng,
    /// The latest subject with each topic that an editor has named.
    redirects: HashMap<String, Arc<Subject>>,
}

impl Addresser {
    pub(super) fn new(addressing: &Addressing, options: &OutputOptions) -> Self {
        let (high, low) = Uuid::new_v4().as_u64_pair();
        let random = fastrand::Rng::with_seed(high ^ low);
        let marker_subject = options.transaction_topic.clone().map(|topic| {
            let unnamed = addressing.subject(&TableName::new("", ""), Subject::MARKER);
            Arc::new(Subject { topic, ..Arc::unwrap_or_clone(unnamed) })
        });
        Self {
            addressing: addressing.clone(),
            headers: options.headers.clone(),
            marker_subject,
            text: String::new(),
            random,
            redirects: HashMap::new(),
        }
    }

    #[inline]
    pub(super) fn address_row(
        &mut self,
        plan: &AddressPlan,
        operation: Operation,
        values: &mut KeyValues<'_>,
        transaction: &TransactionInfo,
        editing: Option<&Editing>,
        batch: &mut Batch,
    ) -> Result<(), RowError> {
        let keys = batch.keys();
        let start = keys.len();
        let edited_key = editing.and_then(Editing::key);
        match edited_key {
            Some(key) => keys.extend_from_slice(key.as_bytes()),
            None => self.write_key(plan, values, keys)?,
        }
        let key = start..keys.len();
        write_columns(&plan.key_data, b"", values, keys)?;
        plan.end_dead_letter(key.end, keys);
        let hash = match edited_key.filter(|_| self.addressing.partition_by == PartitionBy::PrimaryKey) {
            Some(key) => self.addressing.hash.of(key),
            None => self.hash(plan, values, transaction)?,
        };
        self.add(&plan.subjects[operation as usize], key, hash, editing, batch);
        Ok(())
    }

    #[inline]
    fn add(
        &mut self,
        subject: &Arc<Subject>,
        key: Range<usize>,
        hash: i32,
        editing: Option<&Editing>,
        batch: &mut Batch,
    ) {
        match editing {
            None => batch.address(subject, key, hash),
            Some(editing) => self.add_edited(subject, key, hash, editing, batch),
        }
        for (name, value) in &self.headers {
            batch.add_header(name, value.as_bytes());
        }
    }

    /// The topic and the partition that an editor has chosen take the place of those in `subject` and `hash`.
    fn add_edited(
        &mut self,
        subject: &Arc<Subject>,
        key: Range<usize>,
        hash: i32,
        editing: &Editing,
        batch: &mut Batch,
    ) {
        let hash = editing.partition_text().map_or(hash, |text| self.addressing.hash.of(text));
        match editing.topic().filter(|_| self.addressing.topic.can_be_overridden()) {
            Some(topic) => batch.address(&self.with_topic(subject, topic), key, hash),
            None => batch.address(subject, key, hash),
        }
        editing.add_headers(batch);
    }

    fn with_topic(&mut self, subject: &Subject, topic: &str) -> Arc<Subject> {
        let is_alike = |known: &&Arc<Subject>| {
            (&known.name, known.kind, known.fan_out.is_some())
                == (&subject.name, subject.kind, subject.fan_out.is_some())
        };
        if let Some(known) = self.redirects.get(topic).filter(is_alike) {
            return Arc::clone(known);
        }
        if self.redirects.len() == MAX_REDIRECTS {
            self.redirects.clear();
        }
        let redirected = Arc::new(Subject { topic: topic.to_owned(), ..subject.clone() });
        self.redirects.insert(topic.to_owned(), Arc::clone(&redirected));
        redirected
    }

    /// Addresses a message of `kind` about many rows of a table, which reaches every partition that can hold them.
    ///
    /// Its key is like no other, so that compaction neither removes the message nor lets it replace one.
    pub(super) fn address_all_rows(
        &mut self,
        route: &Route,
        kind: &'static str,
        transaction: &TransactionInfo,
        editing: Option<&Editing>,
        batch: &mut Batch,
    ) {
        let plan = AddressPlan::without_columns(route, &self.addressing);
        let keys = batch.keys();
        let start = keys.len();
        self.write_keyless(&plan, keys);
        let key = start..keys.len();
        plan.end_dead_letter(key.end, keys);
        let is_scattered = editing.is_some_and(|editing| editing.partition_text().is_some());
        let subject = self.addressing.subject_for_all_rows(&route.name, kind, is_scattered);
        let hash = self.hash_without_values(&plan, transaction);
        self.add(&subject, key, hash, editing, batch);
    }

    /// DDL has a bare UUID in place of a JSON key, and goes by its database unless rows go by their table.
    pub(super) fn address_ddl(&mut self, route: &Route, editing: Option<&Editing>, batch: &mut Batch) {
        let plan = AddressPlan::without_columns(route, &self.addressing);
        let start = batch.keys().len();
        if self.addressing.key_format == KeyFormat::Plain {
            self.write_keyless(&plan, batch.keys());
        } else {
            self.write_uuid(batch.keys());
        }
        let key = start..batch.keys().len();
        plan.end_dead_letter(key.end, batch.keys());
        let name = &route.name;
        let by_table = self.addressing.partition_by == PartitionBy::Table && !name.table.is_empty();
        let hash = self.addressing.hash.of(if by_table { &name.table } else { &name.database });
        self.add(&self.addressing.subject(name, Subject::DDL), key, hash, editing, batch);
    }

    /// The markers of one source share a partition, and so are in the order of their commits.
    pub(super) fn address_marker(&mut self, id: &str, source: Option<&str>, batch: &mut Batch) {
        let Some(subject) = self.marker_subject.clone() else { return };
        let keys = batch.keys();
        let start = keys.len();
        if self.addressing.key_format == KeyFormat::Plain {
            keys.extend_from_slice(id.as_bytes());
        } else {
            marker::write_id(keys, id, source);
            keys.push(b'}');
        }
        let key = start..keys.len();
        self.add(&subject, key, self.addressing.hash.of(source.unwrap_or_default()), None, batch);
    }

    #[inline]
    fn write_key(&mut self, plan: &AddressPlan, values: &mut KeyValues<'_>, out: &mut Vec<u8>) -> Result<(), RowError> {
        if plan.key.is_empty() {
            self.write_keyless(plan, out);
            return Ok(());
        }
        out.extend_from_slice(&plan.key_head);
        match self.addressing.key_format {
            KeyFormat::Hash => {
                write_columns(&plan.key, b"", values, out)?;
                out.push(b'}');
            }
            KeyFormat::Array => {
                let start = out.len();
                write_columns(&plan.key, b"}", values, out)?;
                enclose(out, start, *b"[]");
                out.extend_from_slice(&plan.key_tail);
            }
            KeyFormat::Plain => {
                self.text.clear();
                for column in &plan.key {
                    values.append_text(column, &mut self.text)?;
                    self.text.push(',');
                }
                self.text.pop();
                out.extend_from_slice(self.text.as_bytes());
            }
        }
        Ok(())
    }

    fn write_keyless(&mut self, plan: &AddressPlan, out: &mut Vec<u8>) {
        out.extend_from_slice(&plan.key_head);
        match self.addressing.key_format {
            KeyFormat::Hash => {
                out.extend_from_slice(b",\"_uuid\":\"");
                self.write_uuid(out);
                out.extend_from_slice(b"\"}");
            }
            KeyFormat::Array if plan.has_uuid => {
                out.extend_from_slice(b"[{\"_uuid\":\"");
                self.write_uuid(out);
                out.extend_from_slice(b"\"}]");
                out.extend_from_slice(&plan.key_tail);
            }
            KeyFormat::Array => {
                out.extend_from_slice(b"[]");
                out.extend_from_slice(&plan.key_tail);
            }
            KeyFormat::Plain => {}
        }
    }

    fn write_uuid(&mut self, out: &mut Vec<u8>) {
        let uuid = uuid::Builder::from_random_bytes(self.random.u128(..).to_le_bytes()).into_uuid();
        out.extend_from_slice(uuid.hyphenated().encode_lower(&mut Uuid::encode_buffer()).as_bytes());
    }

    #[inline]
    fn hash(
        &mut self,
        plan: &AddressPlan,
        values: &mut KeyValues<'_>,
        transaction: &TransactionInfo,
    ) -> Result<i32, RowError> {
        self.text.clear();
        values.append_partition_text(
            self.addressing.partition_by.columns(),
            &plan.partition_columns,
            &mut self.text,
        )?;
        if self.text.is_empty() {
            if plan.key.is_empty() || *self.addressing.partition_by.last_fallback() != PartitionBy::PrimaryKey {
                return Ok(self.hash_without_values(plan, transaction));
            }
            for column in &plan.key {
                values.append_text(column, &mut self.text)?;
            }
        }
        Ok(self.addressing.hash.of(if self.text.is_empty() { "None" } else { &self.text }))
    }

    fn hash_without_values(&mut self, plan: &AddressPlan, transaction: &TransactionInfo) -> i32 {
        let number = match self.addressing.partition_by.last_fallback() {
            PartitionBy::TransactionId => transaction.xid,
            PartitionBy::ThreadId => transaction.thread_id.map(u64::from),
            PartitionBy::Random => return self.random.i32(..),
            _ => return plan.table_hash,
        };
        let mut digits = itoa::Buffer::new();
        self.addressing.hash.of(number.map_or("null", |number| digits.format(number)))
    }
}

#[inline]
pub(super) fn write_columns(
    columns: &[ColumnReader],
    after_each: &[u8],
    values: &mut KeyValues<'_>,
    out: &mut Vec<u8>,
) -> Result<(), RowError> {
    for column in columns {
        column.write_label(out);
        values.write(column, out)?;
        out.extend_from_slice(after_each);
    }
    Ok(())
}
