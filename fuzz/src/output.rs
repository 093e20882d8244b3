//! Messages under any options, and what must hold of each.

use rowtide_change::{Addressing, Batch, Encoder, KeyFormat, PartitionBy, PartitionHash, TopicTemplate};
use rowtide_formats::OutputOptions;
use rowtide_formats::maxwell::{MaxwellEncoder, Naming};
use serde::de::IgnoredAny;

/// A writer of messages, with all that it has written.
pub struct Output {
    /// What shapes the messages.
    pub options: OutputOptions,
    /// The writer.
    pub writer: MaxwellEncoder,
    /// Its messages.
    pub batch: Batch,
}

impl Output {
    /// For messages with every field and an address. The bits of `choices` set the options that have alternatives.
    pub fn new(choices: u8) -> Self {
        let is_chosen = |bit: u8| choices >> bit & 1 != 0;
        let partition_by = match choices >> 6 {
            0 => PartitionBy::PrimaryKey,
            1 => PartitionBy::Table,
            2 => PartitionBy::TransactionId,
            _ => PartitionBy::Columns {
                names: ["a", "b", "v"].map(String::from).into(),
                fallback: Box::new(PartitionBy::PrimaryKey),
            },
        };
        let topic = TopicTemplate::new("%{database}.%{table}.%{type}");
        let options = OutputOptions {
            nulls: is_chosen(0),
            null_zerodates: is_chosen(1),
            naming: if is_chosen(2) { Naming::CamelCase } else { Naming::AsIs },
            row_query_max_length: if is_chosen(3) { 20 } else { 0 },
            addressing: Some(Addressing {
                dead_letter_topic: Some(topic.clone()),
                key_format: if is_chosen(4) { KeyFormat::Array } else { KeyFormat::Hash },
                hash: if is_chosen(5) { PartitionHash::Murmur3 } else { PartitionHash::Java },
                partition_by,
                ..Addressing::to(topic)
            }),
            ddl: true,
            truncate: true,
            binlog_position: true,
            gtid_position: true,
            server_id: true,
            thread_id: true,
            schema_id: true,
            row_query: true,
            primary_keys: true,
            primary_key_columns: true,
            ..OutputOptions::default()
        };
        Self { writer: MaxwellEncoder::new(&options), options, batch: Batch::default() }
    }

    /// Commits the messages so far, checks them, and forgets them.
    pub fn check(&mut self) {
        self.writer.commit(&mut self.batch);
        for message in self.batch.messages() {
            assert_json_line(message.body.expect("Maxwell has no tombstones"));
            assert_json_line(&message.dead_letter("too large"));
            // The key of a DDL message is a bare UUID, as in Maxwell.
            if message.subject.kind != "ddl" {
                assert_json_line(message.key);
            }
            assert!((0..7).contains(&message.partition(7)));
        }
        let bodies: usize = self.batch.messages().filter_map(|message| message.body).map(|body| body.len() + 1).sum();
        assert_eq!(self.batch.lines().len(), bodies, "a refused row has left bytes behind");
        self.batch.truncate(0);
    }
}

fn assert_json_line(bytes: &[u8]) {
    let text = str::from_utf8(bytes).unwrap_or_else(|error| panic!("{error}: {}", bytes.escape_ascii()));
    assert!(!text.contains(['\n', '\r']), "more than one line: {text}");
    if let Err(error) = serde_json::from_str::<IgnoredAny>(text) {
        panic!("{error}: {text}");
    }
}
