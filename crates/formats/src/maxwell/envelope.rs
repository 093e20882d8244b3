//! The fields of a message that come before its row. They are spelled once per rows event, then only copied.

use std::io::Write;
use std::ops::Range;
use std::time::{SystemTime, UNIX_EPOCH};

use rowtide_change::json::{write_string, write_unsigned};
use rowtide_change::{Editing, Origin, Query, Route, TransactionInfo, Version};

use super::Naming;
use crate::OutputOptions;

#[derive(Debug)]
pub(super) struct Envelope {
    pub(super) options: OutputOptions,
    labels: Labels,
    pub(super) transaction: TransactionInfo,
    /// The index of the transaction's next message.
    xoffset: u64,
    /// That of the next message, if versions are wanted.
    pub(super) version: Option<Version>,
    /// The whole `transaction` field.
    transaction_id: Vec<u8>,
    /// The whole `query` field.
    query: Vec<u8>,
    /// The fields up to `xid`, and where in them the type's word is.
    head: Vec<u8>,
    type_at: Range<usize>,
    /// The fields from `transaction` to `push_ts`.
    tail: Vec<u8>,
}

/// The labels that a naming strategy changes.
#[derive(Debug)]
struct Labels {
    server_id: Box<[u8]>,
    thread_id: Box<[u8]>,
    schema_id: Box<[u8]>,
    push_ts: Box<[u8]>,
}

impl Envelope {
    pub(super) fn new(options: &OutputOptions) -> Self {
        let [server_id, thread_id, schema_id, push_ts] =
            ["server_id", "thread_id", "schema_id", "push_ts"].map(|name| options.naming.label(name).into());
        Self {
            options: options.clone(),
            labels: Labels { server_id, thread_id, schema_id, push_ts },
            transaction: TransactionInfo::default(),
            xoffset: 0,
            version: None,
            transaction_id: Vec::new(),
            query: Vec::new(),
            head: Vec::new(),
            type_at: 0..0,
            tail: Vec::new(),
        }
    }

    #[inline]
    pub(super) fn begin(&mut self, transaction: TransactionInfo) {
        self.transaction = transaction;
        self.xoffset = 0;
        self.transaction_id.clear();
        self.query.clear();
    }

    pub(super) fn set_transaction_id(&mut self, id: &str) {
        self.transaction_id.extend_from_slice(b",\"transaction\":");
        write_string(&mut self.transaction_id, id);
    }

    pub(super) fn set_query(&mut self, query: Query<'_>) {
        self.query.clear();
        if let Some(text) = query.text().filter(|_| self.options.row_query) {
            write_query(&mut self.query, text, &self.options);
        }
    }

    /// Gives the envelope that has just been written, whose table ends at `after_table`, the editor's query and extra
    /// fields. Returns where `marker` is then.
    pub(super) fn amend(
        &self,
        editing: &Editing,
        after_table: usize,
        mut marker: Range<usize>,
        out: &mut Vec<u8>,
    ) -> Range<usize> {
        if let Some(query) = editing.edited_query() {
            let mut field = Vec::new();
            if let Some(text) = query.filter(|_| self.options.row_query) {
                write_query(&mut field, text, &self.options);
            }
            let moved = |place: usize| place + field.len() - self.query.len();
            marker = moved(marker.start)..moved(marker.end);
            out.splice(after_table..after_table + self.query.len(), field);
        }
        editing.write_extra(out);
        marker
    }

    /// Spells the fields that all messages of one event share.
    #[inline]
    pub(super) fn prepare(&mut self, table_head: &[u8], kind: &str, origin: &Origin<'_>) {
        let Self { options, transaction, head, .. } = self;
        head.clear();
        head.extend_from_slice(table_head);
        head.extend_from_slice(&self.query);
        head.extend_from_slice(b",\"type\":\"");
        self.type_at = head.len()..head.len() + kind.len();
        head.extend_from_slice(kind.as_bytes());
        write_number(head, b"\",\"ts\":", origin.timestamp.into());
        if let Some(xid) = transaction.xid.filter(|_| options.commit_info) {
            write_number(head, b",\"xid\":", xid);
        }
        self.prepare_tail(origin);
    }

    #[inline]
    fn prepare_tail(&mut self, origin: &Origin<'_>) {
        let Self { options, labels, transaction, tail, .. } = self;
        tail.clear();
        if !self.transaction_id.is_empty() {
            tail.extend_from_slice(&self.transaction_id);
        }
        if options.binlog_position {
            tail.extend_from_slice(b",\"position\":");
            write_string(tail, origin.file);
            tail.pop();
            write_number(tail, b":", origin.offset);
            tail.push(b'"');
        }
        if options.gtid_position {
            // Writing to memory cannot fail.
            let _ = match &transaction.gtid {
                Some(gtid) => write!(tail, ",\"gtid\":\"{gtid}\""),
                None => write!(tail, ",\"gtid\":null"),
            };
        }
        if options.server_id {
            write_number(tail, &labels.server_id, transaction.server_id.into());
        }
        if let Some(thread_id) = transaction.thread_id.filter(|_| options.thread_id) {
            write_number(tail, &labels.thread_id, thread_id.into());
        }
        if options.schema_id {
            write_number(tail, &labels.schema_id, origin.schema_id);
        }
        if options.push_timestamp {
            write_now(tail, &labels.push_ts);
        }
    }

    /// Spells all fields that the messages of a bootstrap have before their row.
    pub(super) fn prepare_bootstrap(
        &mut self,
        table_head: &[u8],
        kind: &str,
        timestamp: u32,
        schema_id: Option<u64>,
        comment: Option<&str>,
    ) {
        let Self { options, head, .. } = self;
        table_head.clone_into(head);
        head.extend_from_slice(b",\"type\":");
        write_string(head, kind);
        write_number(head, b",\"ts\":", timestamp.into());
        if let Some(schema_id) = schema_id.filter(|_| options.schema_id) {
            write_number(head, &self.labels.schema_id, schema_id);
        }
        if options.push_timestamp {
            write_now(head, &self.labels.push_ts);
        }
        if let Some(comment) = comment {
            head.extend_from_slice(b",\"comment\":");
            write_string(head, comment);
        }
    }

    /// Like [`write`](Self::write), for a bootstrap's message, whose `xoffset` is empty.
    #[inline]
    pub(super) fn write_bootstrap(&self, out: &mut Vec<u8>) -> Range<usize> {
        out.extend_from_slice(&self.head);
        write_version(out, self.version);
        out.len()..out.len()
    }

    /// Writes the envelope of the transaction's next message, and returns where its `xoffset` is.
    #[inline]
    pub(super) fn write(&self, out: &mut Vec<u8>, other_kind: Option<&str>) -> Range<usize> {
        match other_kind {
            None => out.extend_from_slice(&self.head),
            Some(kind) => {
                out.extend_from_slice(&self.head[..self.type_at.start]);
                out.extend_from_slice(kind.as_bytes());
                out.extend_from_slice(&self.head[self.type_at.end..]);
            }
        }
        let start = out.len();
        if self.options.commit_info && self.options.xoffset {
            write_number(out, b",\"xoffset\":", self.xoffset);
        }
        let marker = start..out.len();
        if !self.tail.is_empty() {
            out.extend_from_slice(&self.tail);
        }
        write_version(out, self.version);
        marker
    }

    #[inline]
    pub(super) fn count_message(&mut self) {
        self.xoffset += 1;
    }

    /// What stands in the place of `xoffset` in a transaction's last message.
    #[inline]
    pub(super) fn commit_marker(&self) -> &'static [u8] {
        if self.options.commit_info { b",\"commit\":true" } else { b"" }
    }
}

/// `{"database":…,"table":…`, and the route's qualifiers.
pub(super) fn table_head(route: &Route) -> Box<[u8]> {
    let mut head = b"{\"database\":".to_vec();
    write_string(&mut head, &route.name.database);
    head.extend_from_slice(b",\"table\":");
    write_string(&mut head, &route.name.table);
    head.extend(qualifiers(route));
    head.into()
}

/// `,"source":…,"shard":…`, as far as the route has those.
pub(super) fn qualifiers(route: &Route) -> Vec<u8> {
    let mut fields = Vec::new();
    for (name, value) in route.qualifiers() {
        Naming::AsIs.write_label(&mut fields, name);
        write_string(&mut fields, &value);
    }
    fields
}

#[inline(always)]
pub(super) fn write_version(out: &mut Vec<u8>, version: Option<Version>) {
    if let Some(version) = version {
        out.extend_from_slice(b",\"version\":\"");
        out.extend_from_slice(&version.digits());
        out.push(b'"');
    }
}

fn write_query(out: &mut Vec<u8>, text: &str, options: &OutputOptions) {
    out.extend_from_slice(b",\"query\":");
    write_string(out, first_utf16_units(text, options.row_query_max_length));
}

#[inline(always)]
fn write_number(out: &mut Vec<u8>, label: &[u8], number: u64) {
    out.extend_from_slice(label);
    write_unsigned(out, number);
}

fn write_now(out: &mut Vec<u8>, label: &[u8]) {
    let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
    write_number(out, label, now.as_secs());
    write_fraction(out, now.subsec_micros());
}

/// The point and the digits after it, without trailing zeros.
fn write_fraction(out: &mut Vec<u8>, microseconds: u32) {
    if microseconds > 0 {
        out.push(b'.');
        out.extend_from_slice(
            itoa::Buffer::new().format(1_000_000 + microseconds)[1..].trim_end_matches('0').as_bytes(),
        );
    }
}

/// The start of `text`, at most `limit` long as Java counts, but never ending in half a character. 0 is no limit.
fn first_utf16_units(text: &str, limit: usize) -> &str {
    if limit == 0 {
        return text;
    }
    let mut units = 0;
    let past_limit = text.char_indices().find(|(_, character)| {
        units += character.len_utf16();
        units > limit
    });
    past_limit.map_or(text, |(end, _)| &text[..end])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_query_is_cut_between_characters() {
        assert_eq!([0, 1, 2, 3, 9].map(|limit| first_utf16_units("é🍵b", limit)), ["é🍵b", "é", "é", "é🍵", "é🍵b"]);
    }

    #[test]
    fn a_fraction_keeps_leading_zeros_only() {
        for (microseconds, expected) in [(0, ""), (162_670, ".16267"), (50, ".00005")] {
            let mut out = Vec::new();
            write_fraction(&mut out, microseconds);
            assert_eq!(out, expected.as_bytes());
        }
    }
}
