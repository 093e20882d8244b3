//! Every character set and collation of every server, against what that server says.

use std::char::REPLACEMENT_CHARACTER;
use std::collections::HashSet;

use rowtide_charset::Charset;
use rowtide_testkit::{Kind, Server};

#[test]
fn mysql57_agrees() {
    check(Kind::MySql57);
}

#[test]
fn mysql80_agrees() {
    check(Kind::MySql80);
}

#[test]
fn mysql84_agrees() {
    check(Kind::MySql84);
}

#[test]
fn mysql96_agrees() {
    check(Kind::MySql96);
}

#[test]
fn mariadb_agrees() {
    check(Kind::MariaDb);
}

fn check(kind: Kind) {
    let server = Server::builder(kind).without_binlog().start();
    check_collations(&server);

    let bytes: Vec<_> = (0..=u8::MAX).map(|byte| format!("(X'{byte:02X}')")).collect();
    let (basic, all): (String, String) = (('\0'..='\u{FFFF}').collect(), ('\0'..=char::MAX).collect());
    server.sql_all([
        "USE probe",
        "SET sql_mode = '', max_heap_table_size = 1 << 28",
        "CREATE TABLE bytes (byte BINARY(1) PRIMARY KEY)",
        &format!("INSERT INTO bytes VALUES {}", bytes.join(",")),
        &format!("SET @basic = '{}', @all = '{}'", escaped(&basic), escaped(&all)),
    ]);

    let charsets = server.sql("SELECT character_set_name, maxlen FROM information_schema.character_sets");
    assert!(charsets.len() >= 40);
    for row in charsets {
        let name = row.text(0).unwrap();
        let charset = Charset::from_name(name).unwrap_or_else(|| panic!("{name} is unknown"));
        assert_eq!((charset.name(), Some(charset.max_char_bytes())), (name, row.parse(1)));
        if charset == Charset::BINARY {
            continue;
        }
        check_stored_bytes(&server, charset);
        match charset.max_char_bytes() {
            4 => check_code_points(&server, charset, "@all", &all),
            _ => check_code_points(&server, charset, "CONCAT(@basic, '🍵')", &format!("{basic}🍵")),
        }
    }
}

fn escaped(text: &str) -> String {
    text.replace('\\', r"\\").replace('\'', "''")
}

fn check_collations(server: &Server) {
    let collations = server.sql(match server.kind() {
        Kind::MariaDb => {
            "SELECT id, full_collation_name, character_set_name
             FROM information_schema.collation_character_set_applicability"
        }
        _ => "SELECT id, collation_name, character_set_name FROM information_schema.collations",
    });
    assert!(collations.len() >= 200);
    for row in collations {
        let (id, name) = (row.parse(0).unwrap(), row.text(1).unwrap());
        let charset = Charset::from_name(row.text(2).unwrap()).unwrap();
        assert_eq!(Charset::from_collation_name(name), Some(charset), "{name}");
        assert!(Charset::from_collation_id(id).is_some_and(|found| found.same_encoding(charset)), "{name} is {id}");
    }
}

/// Offers byte sequences to a column, assigned or not, and decodes whatever the server keeps of each.
fn check_stored_bytes(server: &Server, charset: Charset) {
    server.sql(format!("CREATE TABLE kept (value VARCHAR(4) CHARACTER SET {charset}) ENGINE = MEMORY"));
    for sequences in byte_sequences(charset) {
        server.sql(format!("INSERT INTO kept SELECT {sequences}"));
    }
    let rows = server.sql("SELECT CAST(value AS BINARY), value FROM kept");
    server.sql("DROP TABLE kept");

    assert!(rows.len() >= 256);
    let plain = rows.iter().filter(|row| matches!(row.bytes(0), Some([0..0x80])) && row.bytes(0) == row.bytes(1));
    assert_eq!(charset.is_ascii_compatible(), plain.map(|row| row.bytes(0)).collect::<HashSet<_>>().len() == 128);
    let mut scratch = String::new();
    for row in rows {
        let stored = row.bytes(0).unwrap();
        let decoded = charset.decode(stored, &mut scratch);
        match str::from_utf8(row.bytes(1).unwrap()) {
            Ok(selected) => assert_eq!(decoded, selected, "{charset} {stored:02X?}"),
            Err(_) => assert!(decoded.starts_with(REPLACEMENT_CHARACTER), "{charset} {stored:02X?}"),
        }
    }
}

/// The ends of queries for every byte, every pair, and the longer sequences among which some are not characters.
fn byte_sequences(charset: Charset) -> Vec<String> {
    let pairs = |prefix, rest| format!("CONCAT(X'{prefix}', a.byte, b.byte) FROM bytes a, bytes b {rest}");
    let mut sequences = vec!["byte FROM bytes".to_owned()];
    match charset.max_char_bytes() {
        1 => {}
        _ if charset.is_ascii_compatible() => sequences.push(pairs("", "WHERE a.byte >= X'80'")),
        _ => sequences.push(pairs("", "")),
    }
    match charset.name() {
        "ujis" | "eucjpms" => sequences.push(pairs("8F", "WHERE a.byte >= X'80'")),
        "utf8" | "utf8mb3" | "utf8mb4" => sequences.push(pairs("ED", "WHERE a.byte BETWEEN X'80' AND X'BF'")),
        // The assigned ranges end within these lead bytes.
        "gb18030" => sequences.push(
            "CONCAT(a.byte, b.byte, c.byte, d.byte) FROM bytes a, bytes b, bytes c, bytes d
             WHERE a.byte IN (X'84', X'8F', X'E3', X'FE') AND c.byte >= X'80'
             AND b.byte BETWEEN '0' AND '9' AND d.byte BETWEEN '0' AND '9'"
                .to_owned(),
        ),
        _ => {}
    }
    sequences
}

/// Has the server encode `text`, which `expression` holds too, and convert it back.
fn check_code_points(server: &Server, charset: Charset, expression: &str, text: &str) {
    let encoded = format!("CONVERT({expression} USING {charset})");
    let rows = server.sql(format!("SELECT CAST({encoded} AS BINARY), CONVERT({encoded} USING utf8mb4)"));
    let (encoded, converted) = (rows[0].bytes(0).unwrap(), rows[0].text(1).unwrap());

    let mut scratch = String::new();
    let decoded = charset.decode(encoded, &mut scratch);
    assert!(decoded == converted, "{charset}: {:?}", decoded.chars().zip(converted.chars()).find(|(a, b)| a != b));
    assert_eq!(converted.chars().count(), text.chars().count(), "{charset}");
    for (sent, returned) in text.chars().zip(converted.chars()) {
        assert_eq!(charset.can_encode(sent), sent == returned, "{charset}: {sent:?} returns as {returned:?}");
    }
}
