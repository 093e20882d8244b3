//! Every user of a column's value, with a column that is excluded.

use std::sync::Arc;

use rowtide_binlog::{ColumnType, Operation, Row, RowBuffer, RowsEvent};
use rowtide_change::typed::Part;
use rowtide_change::{
    Addressing, Batch, BootstrapKind, ColumnRules, Datum, Draft, EditError, Editor, Encoder, KeyFormat, Origin,
    PartitionBy, Routing, RowReader, TopicTemplate, TransactionInfo,
};
use rowtide_charset::Charset;
use rowtide_schema::{Catalog, Column, DataType, Layout, NameCase, Table, TableName};

use crate::{Format, OutputOptions, WithEncoder, typed};

/// Copies the excluded columns to where a careless script might, under their own names.
#[derive(Debug)]
struct Copier {
    /// It copies all that it sees to a header instead, and sets the key.
    sets_address: bool,
}

impl Editor for Copier {
    fn edit(&mut self, draft: &mut Draft) -> Result<(), EditError> {
        if self.sets_address {
            let seen = Vec::from_iter(draft.data.names().map(|name| format!("{:?}", draft.data.get(name)))).join(" ");
            draft.headers.put("seen", &Datum::Text(seen.into()));
            draft.headers.put("number", &Datum::Integer(7));
            draft.headers.put("none", &Datum::Null);
            draft.key = Some("12345".to_owned());
            return Ok(());
        }
        assert!(matches!(draft.data.get("pin")?, Some(Datum::Text(pin)) if pin.starts_with("secret")));
        for name in ["card", "pin"] {
            draft.data.remove(name);
            draft.data.put(name, &Datum::Text("secret edit".into()));
            draft.old.put(name, &Datum::Text("secret edit".into()));
        }
        Ok(())
    }
}

/// Writes an insert, an update, a delete and a loaded row of a table whose key is `card`.
struct EachChange<'a> {
    options: &'a OutputOptions,
    pin: &'a str,
}

impl WithEncoder for EachChange<'_> {
    type Output = Batch;

    fn call<E: Encoder>(self, mut encoder: E) -> Batch {
        let columns =
            ["card", "pin", "name"].map(|name| Column::new(name, DataType::VarChar { charset: Charset::UTF8MB4 }));
        let table = Arc::new(Table::new(TableName::new("shop", "cards"), Charset::UTF8MB4, columns.into(), vec![0]));
        let layout = Layout { types: vec![ColumnType::VarChar { max_bytes: 80, compressed: false }; 3], row_end: None };
        let table = self.options.table_plan(&table, &layout, None, &Catalog::new(NameCase::Sensitive));
        let images = [["secret 1", "secret old", "Ann"], ["secret 2", self.pin, "Bea"]].map(|values| {
            let mut image = vec![0];
            for value in values {
                image.push(value.len() as u8);
                image.extend(value.bytes());
            }
            image
        });
        let [mut old_buffer, mut new_buffer] = [(); 2].map(|()| RowBuffer::new(&layout.types));
        let mut old = RowsEvent::inserting(3, &images[0]).rows(&mut old_buffer).unwrap();
        let mut new = RowsEvent::inserting(3, &images[1]).rows(&mut new_buffer).unwrap();
        let row = Row { before: old.next_row().unwrap().unwrap().after, after: new.next_row().unwrap().unwrap().after };
        let select = |operation| table.select(operation, &row, &mut RowReader::default()).unwrap().unwrap();

        if self.options.edits_rows {
            encoder.edit_with(Box::new(Copier { sets_address: self.options.column_rules.has_masks() })).unwrap();
        }
        let mut batch = Batch::default();
        let mut plan = encoder.plan(&table);
        encoder.begin(TransactionInfo::default());
        for operation in [Operation::Insert, Operation::Update, Operation::Delete] {
            encoder.begin_rows(&mut plan, operation, &Origin::default());
            assert!(encoder.write_row(&plan, &select(operation), &mut batch).unwrap());
        }
        encoder.commit(&mut batch);
        let mut plan = encoder.plan_bootstrap(BootstrapKind::Insert, &table);
        encoder.begin_bootstrap(BootstrapKind::Insert, &mut plan, &Origin::default(), None);
        assert!(encoder.write_bootstrap(&plan, &select(Operation::Insert), &mut batch).unwrap());
        encoder.commit(&mut batch);
        batch
    }
}

fn options(excluded: &str) -> OutputOptions {
    OutputOptions { column_rules: ColumnRules::default().excluding(excluded).unwrap(), ..OutputOptions::default() }
}

/// All that a broker can get: each body, key, dead letter and partition.
fn sent(options: &OutputOptions, pin: &str) -> Vec<[String; 4]> {
    let batch = options.with_encoder(EachChange { options, pin });
    let text = |bytes: &[u8]| String::from_utf8(bytes.into()).unwrap();
    let parts = batch.messages().map(|message| {
        [
            text(message.body.unwrap()),
            text(message.key),
            text(&message.dead_letter("")),
            message.partition(i32::MAX).to_string(),
        ]
    });
    parts.collect()
}

#[test]
fn no_part_of_a_message_has_an_excluded_value() {
    for key_format in [KeyFormat::Hash, KeyFormat::Array, KeyFormat::Plain] {
        for edits_rows in [false, true] {
            let topic = TopicTemplate::new("t");
            let addressing = Some(Addressing {
                dead_letter_topic: Some(topic.clone()),
                key_format,
                partition_by: PartitionBy::Columns {
                    names: vec!["pin".into()],
                    fallback: PartitionBy::PrimaryKey.into(),
                },
                ..Addressing::to(topic)
            });
            let clear = OutputOptions { primary_keys: true, edits_rows, addressing, ..options("") };
            for [body, key, dead_letter, _] in sent(&clear, "secret a") {
                assert!([body, key, dead_letter].iter().all(|part| part.contains("secret")));
            }

            let excluding = OutputOptions { column_rules: options("card, pin").column_rules, ..clear };
            let messages = sent(&excluding, "secret a");
            assert!(!format!("{messages:?}").contains("secret"), "{messages:?}");
            assert_eq!(messages, sent(&excluding, "secret b"), "something depends on the excluded value");
            let [insert, update, delete, loaded] = &messages[..] else { panic!("{messages:?}") };
            assert!(update[0].ends_with(r#""data":{"name":"Bea"},"old":{"name":"Ann"}}"#), "{update:?}");
            assert_eq!((&insert[1], &insert[3]), (&loaded[1], &loaded[3]));
            assert_ne!(insert[1], delete[1], "keys have to tell rows apart");
        }
    }
}

#[test]
fn a_script_sees_masked_values_and_sets_the_key_and_headers() {
    let addressing = Addressing { partition_by: PartitionBy::PrimaryKey, ..Addressing::to(TopicTemplate::new("t")) };
    let column_rules = ColumnRules::default().masking("card=last(1), pin=drop").unwrap();
    let options = OutputOptions { column_rules, edits_rows: true, addressing: Some(addressing), ..options("") };
    let batch = options.with_encoder(EachChange { options: &options, pin: "secret" });
    let insert = batch.messages().next().unwrap();
    assert_eq!((insert.key, insert.partition(12)), (&b"12345"[..], 3));
    let seen = r#"Ok(Some(Text("2"))) Ok(Some(Text("Bea")))"#;
    assert_eq!(Vec::from_iter(insert.headers), [("seen", seen.as_bytes()), ("number", b"7")]);
}

#[test]
fn no_typed_record_has_an_excluded_value() {
    for keep_binary in [false, true] {
        let options = OutputOptions { format: Format::Typed(typed::Options { keep_binary }), ..options("card, pin") };
        let batch = options.with_encoder(EachChange { options: &options, pin: "secret" });
        let Some(Part::Changes(changes)) = batch.records().parts().next() else { panic!("{batch:?}") };
        let rows = changes.flat_map(|change| [change.before(), change.after()]).flatten();
        let fields: Vec<_> = rows.flat_map(|row| row.fields()).map(|field| format!("{field:?}")).collect();
        assert_eq!(fields, ["Bea", "Ann", "Bea", "Ann", "Bea"].map(|name| format!(r#""name": Text("{name}")"#)));
    }
}

#[test]
fn each_part_of_a_shards_message_tells_whose_it_is() {
    let keys = [
        (
            KeyFormat::Hash,
            r#"{"database":"all","table":"cards","source":"eu","shard":"shop.cards","pk.card":"secret 1"}"#,
        ),
        (KeyFormat::Array, r#"["all","cards",[{"card":"secret 1"}],{"source":"eu","shard":"shop.cards"}]"#),
        (KeyFormat::Plain, "eu/shop.cards/all.cards:secret 1"),
    ];
    for (key_format, key) in keys {
        let topic = TopicTemplate::new("%{database}");
        let options = OutputOptions {
            routing: Routing {
                source: Some("eu".into()),
                renames: "s*.*=all.*".parse().unwrap(),
                ..Routing::default()
            },
            addressing: Some(Addressing {
                dead_letter_topic: Some(topic.clone()),
                key_format,
                ..Addressing::to(topic)
            }),
            headers: vec![("env".into(), "prod".into())],
            tombstones: true,
            ..OutputOptions::default()
        };
        let batch = options.with_encoder(EachChange { options: &options, pin: "" });
        let [_, _, delete, tombstone, _] = Vec::from_iter(batch.messages())[..] else { panic!("{batch:?}") };
        assert!(tombstone.body.is_none() && str::from_utf8(delete.body.unwrap()).unwrap().contains(r#""commit":true"#));
        for message in [delete, tombstone] {
            assert_eq!((str::from_utf8(message.key), &*message.subject.topic), (Ok(key), "all"));
            assert_eq!(Vec::from_iter(message.headers), [("env", &b"prod"[..])]);
            assert!(message.dead_letter("").ends_with(br#":{"card":"secret 1"},"source":"eu","shard":"shop.cards"}"#));
        }
    }
}
