//! Eight bytes of settings, then statements: the stored edits always rebuild the catalog, and each message is JSON.

#![no_main]

use libfuzzer_sys::fuzz_target;
use rowtide_binlog::ServerVersion;
use rowtide_change::{Ddl, Encoder, Origin};
use rowtide_charset::Charset;
use rowtide_fuzz::{Output, fields};
use rowtide_schema::{Applied, Catalog, Edit, NameCase, Session, Statement, TableKind};

const VERSIONS: [&str; 6] = ["5.7.20", "8.0.33", "8.4.2", "9.6.0", "10.11.6-MariaDB", "11.8.2-MariaDB"];
const NAME_CASES: [NameCase; 3] = [NameCase::Sensitive, NameCase::Lowered, NameCase::Insensitive];

fuzz_target!(|input: &[u8]| {
    let Some((&[version, name_case, client, connection, flags, a, b, c], script)) = input.split_first_chunk() else {
        return;
    };
    let charset = |collation: u8| Charset::from_collation_id(collation.into());
    let session = Session {
        sql_mode: u32::from_le_bytes([a, b, c, 0]).into(),
        client_charset: charset(client).unwrap_or(Charset::UTF8MB4),
        connection_charset: charset(connection).unwrap_or(Charset::UTF8MB4),
        thread_specific: flags & 1 != 0,
        failed: flags & 2 != 0,
        ..Session::new(ServerVersion::parse(pick(&VERSIONS, version)).unwrap(), (flags & 4 == 0).then_some("d"))
    };
    let mut catalog = Catalog::new(pick(&NAME_CASES, name_case));
    catalog.replay(&Edit::PutDatabase { name: "d".into(), charset: Charset::LATIN1, collation: None });
    let (mut replayed, mut output) = (catalog.clone(), Output::new(flags));
    for text in fields(script) {
        let statement = Statement::new(text, &session);
        let applied = catalog.apply(&statement);
        check_tables(&catalog, &replayed, &statement);
        replay_stored(&mut replayed, &applied.edits);
        assert_eq!(replayed, catalog);
        check_messages(&mut output, &applied, &catalog, statement.sql());
    }
    replay_stored(&mut replayed, &catalog.snapshot().collect::<Vec<_>>());
    assert_eq!(replayed, catalog);
});

fn pick<T: Copy>(choices: &[T], byte: u8) -> T {
    choices[usize::from(byte) % choices.len()]
}

fn replay_stored(catalog: &mut Catalog, edits: &[Edit]) {
    let stored: Vec<Edit> = serde_json::from_slice(&serde_json::to_vec(edits).unwrap()).unwrap();
    assert_eq!(stored, edits);
    stored.iter().for_each(|edit| catalog.replay(edit));
}

/// Keys name columns that exist, and a statement redefines only what it says that it may.
fn check_tables(catalog: &Catalog, before: &Catalog, statement: &Statement) {
    for table in catalog.tables() {
        let row_end = if let TableKind::Versioned { row_end } = &table.kind { row_end.as_ref() } else { None };
        let keys = table.unique_keys.iter().flat_map(|key| &key.columns).chain(&table.primary_key);
        let keys = keys.chain(table.foreign_keys.iter().flat_map(|key| &key.columns));
        assert!(keys.chain(row_end).all(|&index| index < table.columns.len()), "{table:?}");

        let old = before.table(&table.name.database, &table.name.table);
        let is_same = old.is_some_and(|old| old.difference_from(table).is_none());
        assert!(is_same || statement.may_redefine(&table.name, catalog.name_case()), "{statement:?} made {table:?}");
    }
}

fn check_messages(output: &mut Output, applied: &Applied, catalog: &Catalog, sql: &str) {
    let origin = Origin { timestamp: 0, file: "binlog.000001", offset: 4, schema_id: 1 };
    let ddl = Ddl { sql, origin, gtid: None, applied, catalog };
    for change in &applied.changes {
        output.writer.write_ddl(change, &ddl, &mut output.batch).expect("there is no editor");
    }
    for truncation in &applied.truncated {
        output.writer.write_truncation(truncation, &origin, &mut output.batch).expect("there is no editor");
    }
    output.check();
}
