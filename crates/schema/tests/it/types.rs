//! Types, their synonyms, attributes and character sets.

use rowtide_binlog::ServerVersion;
use rowtide_charset::Charset;
use rowtide_schema::{DescribedColumn, NotUnderstood};

use crate::support::*;

#[track_caller]
fn check_types(version: ServerVersion, sql_mode: u64, cases: &[(&str, &str)]) {
    for (declared, expected) in cases {
        let mut follower = Follower::new(version);
        follower.session.sql_mode = sql_mode;
        follower.apply(format!("CREATE TABLE t (c {declared})"));
        assert_eq!(follower.shape("t").trim_start_matches("c "), *expected, "{version}: {declared}");
    }
}

#[test]
fn synonyms_give_the_type_that_the_server_makes() {
    let cases = [
        ("BOOL", "tinyint"),
        ("INT1 UNSIGNED", "tinyint unsigned"),
        ("INT2", "smallint"),
        ("MIDDLEINT", "mediumint"),
        ("INTEGER(11) ZEROFILL", "int unsigned"),
        ("INT8 SIGNED", "bigint"),
        ("SERIAL", "bigint unsigned"),
        ("INT SERIAL DEFAULT VALUE", "int"),
        ("DEC(5,2)", "decimal"),
        ("FIXED", "decimal"),
        ("FLOAT(24)", "float"),
        ("FLOAT4(25)", "double"),
        ("FLOAT(30,2)", "float"),
        ("REAL UNSIGNED", "double"),
        ("DOUBLE PRECISION(10,2)", "double"),
        ("SQL_TSI_YEAR", "year"),
        ("TIME", "time(0)"),
        ("TIMESTAMP(3) NULL", "timestamp(3)"),
        ("CHARACTER VARYING(9)", "varchar"),
        ("NATIONAL CHAR VARYING(9)", "varchar utf8"),
        ("NCHAR VARCHAR(9)", "varchar utf8"),
        ("NCHAR(2) COLLATE utf8mb3_bin", "char utf8"),
        ("CHAR(2) BYTE", "binary"),
        ("CHAR(2) BINARY ASCII", "char latin1"),
        ("CHAR(2) UNICODE", "char ucs2"),
        ("CHAR COLLATE binary", "binary"),
        ("VARCHAR(9) BINARY", "varchar"),
        ("VARCHAR(9) CHAR SET 'LATIN1'", "varchar latin1"),
        ("VARCHAR(9) DEFAULT 'a' COLLATE gbk_bin", "varchar gbk"),
        ("LONG", "mediumtext"),
        ("LONG CHAR SET latin1", "mediumtext latin1"),
        ("LONG CHAR VARYING", "mediumtext"),
        ("LONG VARBINARY", "mediumblob"),
        ("TEXT(63)", "tinytext"),
        ("TEXT(64)", "text"),
        ("TEXT(4294967295)", "longtext"),
        ("BLOB(255)", "tinyblob"),
        ("VARCHAR(16383)", "varchar"),
        ("VARCHAR(16384)", "mediumtext"),
        ("VARBINARY(70000)", "mediumblob"),
        ("GEOMETRYCOLLECTION", "geometrycollection"),
    ];
    [MYSQL57, MYSQL84, MARIADB].into_iter().for_each(|version| check_types(version, 0, &cases));
}

#[test]
fn some_types_depend_on_the_server_or_the_mode() {
    check_types(
        MYSQL84,
        0,
        &[("TEXT(0)", "tinytext"), ("VARCHAR(65533) ASCII", "varchar latin1"), ("VECTOR(3)", "vector")],
    );
    check_types(MARIADB, 0, &[("TEXT(0)", "text"), ("VARCHAR(65533) ASCII", "text latin1"), ("INET6", "inet6")]);
    check_types(MYSQL84, REAL_AS_FLOAT, &[("REAL", "float"), ("DOUBLE", "double")]);
    check_types(MYSQL57, ORACLE | MAXDB, &[("DATE", "date"), ("TIMESTAMP(2)", "datetime(2)")]);
    check_types(MARIADB, MAXDB, &[("mariadb_schema.TIMESTAMP", "timestamp(0)"), ("oracle_schema.DATE", "datetime(0)")]);
    let oracle = [
        ("NUMBER", "double"),
        ("NUMBER(5)", "decimal"),
        ("VARCHAR2(5)", "varchar"),
        ("RAW(5)", "varbinary"),
        ("CLOB", "longtext"),
        ("BLOB", "longblob"),
        ("BLOB(10)", "tinyblob"),
        ("DATE", "datetime(0)"),
        ("mariadb_schema.DATE", "date"),
    ];
    check_types(MARIADB, ORACLE, &oracle);
}

#[test]
fn labels_are_as_the_server_keeps_them() {
    let cases = [
        (r#"ENUM('a,b', 'it''s', "q""r", 'c\'d', 'e\\f', '', 'pad  ', ' x')"#, r#"enum(a,b|it's|q"r|c'd|e\f||pad| x)"#),
        (r"SET('t\t', 'x\%\_\z')", "set(t\t|x\\%\\_z)"),
        ("ENUM('é', '雪', x'E9', 0x41, b'1000010') CHARSET latin1", "enum(é|?|é|A|B) latin1"),
        ("ENUM(x'0041', 'b ') CHARSET ucs2", "enum(A|b) ucs2"),
        ("ENUM('p ', 'é') CHARSET binary", "enum(p |é)"),
        ("ENUM('😀')", "enum(😀)"),
    ];
    check_types(MYSQL84, 0, &cases);
    check_types(MYSQL84, NO_BACKSLASH_ESCAPES, &[(r"ENUM('\n', 'c:\')", r"enum(\n|c:\)")]);

    let mut follower = Follower::new(MYSQL84);
    follower.session.connection_charset = Charset::LATIN1;
    assert_eq!(follower.run("CREATE TABLE t (c ENUM('é雪'))").shape("t"), "c enum(é?)");
    assert_eq!(follower.run("CREATE TABLE u (c ENUM('é') CHARSET binary)").shape("u"), "unknown");
}

#[test]
fn attributes_that_shape_nothing_are_skipped_to_their_very_end() {
    let attributes = [
        "NOT NULL NOT NULL DEFAULT -.5 DEFAULT 1.5e-3 DEFAULT 1. DEFAULT \\N",
        "DEFAULT 'two' 'parts' COMMENT 'it''s, x INT' DEFAULT _utf8mb4'a' DEFAULT _binary 0x00 DEFAULT N'a'",
        "DEFAULT DATE '2020-01-01' DEFAULT {d '2020-01-01'} DEFAULT b'1' DEFAULT @x",
        "DEFAULT NOW(3) ON UPDATE CURRENT_TIMESTAMP DEFAULT (CONCAT(')', \",\"))",
        "DEFAULT CASE a WHEN 1 THEN CASE WHEN b THEN 2 END END DEFAULT NEXT VALUE FOR d.s",
        "GENERATED ALWAYS AS (a * (b + 1)) STORED INVISIBLE COLUMN_FORMAT FIXED STORAGE DISK SRID 0",
        "CONSTRAINT ok CHECK (c > 0) NOT ENFORCED ENGINE_ATTRIBUTE = '{}' NOT SECONDARY",
        "REFERENCES o.p (id) MATCH FULL ON DELETE SET NULL ON UPDATE NO ACTION ON DELETE CASCADE",
        "COLLATE latin1_bin UNIQUE KEY AUTO_INCREMENT",
    ];
    for attributes in attributes {
        check_types(MYSQL84, 0, &[(&format!("INT {attributes} KEY"), "int | key c")]);
    }
    check_types(MARIADB, 0, &[("TEXT COMPRESSED=zlib CHARSET latin1 `flag`=1 COLLATE uca1400_ai_ci", "text latin1")]);
}

#[test]
fn what_might_shape_a_row_is_never_skipped() {
    let unclear = ["HOLOGRAM", "INT ENCRYPTED", "TEXT CHARSET klingon", "TEXT COLLATE klingon_ci", "INT flag=1"];
    check_types(MYSQL84, 0, &unclear.map(|declared| (declared, "unknown")));
}

#[test]
fn character_sets_are_inherited() {
    let cases = [
        ("ALTER DATABASE CHARACTER SET = latin1; CREATE TABLE t (c TEXT)", "c text latin1"),
        ("ALTER SCHEMA d DEFAULT COLLATE gbk_bin READ ONLY 0; CREATE TABLE t (c TEXT)", "c text gbk"),
        ("CREATE TABLE t (c TEXT) ENGINE=InnoDB, COLLATE=CP1251_BIN", "c text cp1251"),
        ("CREATE TABLE t (c TEXT) CHARSET utf8 COLLATE utf8mb3_bin", "c text utf8"),
        ("CREATE TABLE t (c TEXT, v VARCHAR(2)) DEFAULT CHARSET binary", "c blob, v varbinary"),
        ("CREATE TABLE t (c TEXT); ALTER DATABASE d CHARSET latin1; ALTER TABLE t ADD e TEXT", "c text, e text"),
        ("CREATE TABLE t (c TEXT); ALTER TABLE t ADD e TEXT, CHARSET gbk", "c text, e text gbk"),
        ("CREATE TABLE t (c TEXT) CHARSET gbk; ALTER TABLE t ADD e TEXT, CHARSET DEFAULT", "c text gbk, e text"),
        ("CREATE TABLE t (c TEXT ASCII); ALTER TABLE t MODIFY c TEXT", "c text"),
        ("CREATE DATABASE IF NOT EXISTS d CHARSET latin1; CREATE TABLE t (c TEXT)", "c text"),
        ("ALTER DATABASE d NOVEL OPTION; CREATE DATABASE IF NOT EXISTS d; CREATE TABLE t (c TEXT)", "unknown"),
        ("ALTER DATABASE d NOVEL OPTION; CREATE TABLE t (c TEXT) CHARSET gbk", "c text gbk"),
    ];
    check(MYSQL57, "", &cases);
}

#[test]
fn conversion_keeps_room_for_every_character() {
    let setup = "CREATE TABLE t (a TINYTEXT, b TEXT, v VARCHAR(20000), e ENUM('x'), r BLOB) CHARSET latin1";
    let widened = "a text, b mediumtext, v mediumtext, e enum(x), r blob";
    let cases = [
        ("ALTER TABLE t CONVERT TO CHARACTER SET utf8mb4 COLLATE utf8mb4_bin", widened),
        ("ALTER TABLE t CONVERT TO CHARSET DEFAULT", widened),
        ("ALTER TABLE t CONVERT TO CHARSET binary", "a tinyblob, b blob, v varbinary, e enum(x), r blob"),
        ("ALTER TABLE t CONVERT TO CHARSET utf8mb4, ADD n TEXT ASCII", &format!("{widened}, n text")),
        ("ALTER TABLE t CONVERT TO CHARSET utf8mb4; ALTER TABLE t ADD n TEXT", &format!("{widened}, n text")),
        ("ALTER TABLE t ADD n ENUM('é'); ALTER TABLE t CONVERT TO CHARSET utf8mb4", "unknown"),
        (r"ALTER TABLE t ADD n ENUM('\\') CHARSET sjis; ALTER TABLE t CONVERT TO CHARSET cp850", "unknown"),
    ];
    check(MYSQL84, setup, &cases);

    let setup = "CREATE TABLE t (a TEXT, b TEXT) CHARSET latin1";
    let redeclare = "ALTER TABLE t CONVERT TO CHARSET utf8mb4, MODIFY a TINYTEXT, MODIFY b LONGTEXT";
    check(MYSQL84, setup, &[(redeclare, "a mediumtext, b longtext")]);
    check(MARIADB, setup, &[(redeclare, "a tinytext, b longtext")]);
}

#[test]
fn reads_the_types_of_information_schema() {
    let read = |column_type, charset| {
        DescribedColumn { name: "c", column_type, charset, ..DescribedColumn::default() }
            .resolve(MARIADB)
            .map(|column| type_of(&column))
    };
    assert_eq!(read("int(10) unsigned zerofill", None).unwrap(), "int unsigned");
    assert_eq!(read("varchar(300) /*M!100301 COMPRESSED*/", Some(Charset::LATIN1)).unwrap(), "varchar latin1");
    assert_eq!(read("datetime(3) /* mariadb-5.3 */", None).unwrap(), "datetime(3)");
    assert_eq!(read(r"enum('a\\b','c''d','p ')", None).unwrap(), r"enum(a\b|c'd|p )");
    assert_eq!(read("varbinary(4)", None).unwrap(), "varbinary");
    assert_eq!(read("hologram", None), Err(NotUnderstood::Type("\"hologram\"".into())));
}

#[test]
fn a_label_in_bytes_is_padded_to_whole_characters() {
    check(MARIADB, "CREATE TABLE t (a INT)", &[("ALTER TABLE t MODIFY a ENUM(0x63) CHARSET utf16", "a enum(c) utf16")]);
}

#[test]
fn a_binary_client_garbles_even_ascii_labels_of_a_wide_character_set() {
    let mut follower = Follower::new(MARIADB);
    follower.session.client_charset = rowtide_charset::Charset::BINARY;
    assert_eq!(follower.run("CREATE TABLE t (a SET('a1') CHARSET utf32)").shape("t"), "unknown");
}

#[test]
fn mysql57_ends_a_label_at_a_zero_byte() {
    let declared = r"ENUM('n\0l', x'00410042')";
    check_types(MYSQL57, 0, &[(declared, "enum(n|)"), (r"ENUM('n\0l') CHARSET ucs2", "enum(n\0l) ucs2")]);
    check_types(MYSQL84, 0, &[(declared, "enum(n\0l|\0A\0B)")]);
}

#[test]
fn on_mysql57_the_later_of_conversion_and_option_sets_the_default() {
    let cases = [
        ("ALTER TABLE t CONVERT TO CHARSET dec8, CHARSET DEFAULT; ALTER TABLE t ADD b TEXT", "a text dec8, b text"),
        ("ALTER TABLE t CHARSET ascii, CONVERT TO CHARSET dec8; ALTER TABLE t ADD b TEXT", "a text dec8, b text dec8"),
    ];
    check(MYSQL57, "CREATE TABLE t (a TEXT) CHARSET latin1", &cases);
}

#[test]
fn xmltype_is_long_text() {
    let script = "CREATE TABLE t (a XMLTYPE, b XMLTYPE CHARACTER SET latin1)";
    assert_eq!(Follower::new(MARIADB).run(script).shape("t"), "a longtext, b longtext latin1");
}

#[test]
fn older_servers_know_utf8mb3_only_as_utf8() {
    for (version, expected) in [(MYSQL57, "a text utf8"), (MYSQL84, "a text utf8mb3")] {
        assert_eq!(Follower::new(version).run("CREATE TABLE t (a TEXT CHARSET utf8mb3)").shape("t"), expected);
    }
}

#[test]
fn a_question_mark_is_doubtful_unless_ddl_has_declared_it() {
    let mut follower = Follower::new(MYSQL84);
    let declared = &follower.run("CREATE TABLE t (a ENUM('a', 'why?'))").catalog.table("d", "t").unwrap().columns[0];
    assert!(declared.data_type.doubtful_labels().is_empty());

    let stored = |charset: &str| {
        let history = format!(r#"{{"enum":{{"labels":["a","why?",{{"exact":"?"}}],"charset":"{charset}"}}}}"#);
        let data_type: rowtide_schema::DataType = serde_json::from_str(&history).unwrap();
        assert_eq!(serde_json::to_string(&data_type).unwrap(), history);
        data_type.doubtful_labels().to_vec()
    };
    assert_eq!([stored("utf8mb4"), stored("latin1")], [vec![1], vec![]]);
}
