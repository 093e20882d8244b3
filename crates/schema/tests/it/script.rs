//! Scripts of DDL. The binary's tests read the dumps of real servers.

use rowtide_schema::{NameCase, Script};

use crate::support::{MARIADB, MYSQL84};

const HEADER: &str = "-- MySQL dump 10.13\n-- Host: localhost    Database: shop\n";

/// Each known table with its columns, then each unknown one with its line; or else the error.
fn outline(text: &str) -> String {
    let [mysql, mariadb] = [MYSQL84, MARIADB].map(|version| match Script::read(text, version, NameCase::Sensitive) {
        Ok(script) => {
            let known = script.catalog.tables().map(|table| {
                let columns: Vec<_> = table.columns.iter().map(|column| &*column.name).collect();
                format!("{}({})", table.name, columns.join(","))
            });
            let unknown = script.unknown.iter().map(|(name, (line, _))| format!("{name}?{line}"));
            known.chain(unknown).collect::<Vec<_>>().join(" ")
        }
        Err(error) => error.to_string(),
    });
    assert_eq!(mysql, mariadb);
    mysql
}

#[test]
fn a_delimiter_counts_only_outside_strings_names_comments_and_routines() {
    let script = r#"/*M!999999\- enable the sandbox mode */
        CREATE DATABASE d CHARSET latin1; use d; # it's; here
        /* ; ' */ CREATE TABLE a (`x;` INT COMMENT 'it''s; \'', -- ; "
            y INT COMMENT ";\\") /*!50100 COMMENT ';' */;
        delimiter $$
        /*!50003 CREATE*/ /*!50003 TRIGGER t BEFORE INSERT ON a FOR EACH ROW BEGIN SET @a = '$$'; /* it's */ END */$$
        CREATE PROCEDURE p() BEGIN DROP TABLE a; CREATE TABLE a (z INT); END$$
        DELIMITER ;
        INSERT INTO a VALUES (1, '; DROP TABLE a;');
        /*!50001 CREATE VIEW v AS SELECT 1 AS x*/;
        ALTER TABLE a ADD z INT"#;
    for ending in ["\n", "\r\n", "\r"] {
        assert_eq!(outline(&script.replace('\n', ending)), "d.a(x;,y,z)");
    }
}

#[test]
fn each_header_names_a_database_and_without_one_a_use_must() {
    let table = "CREATE TABLE a (x INT) DEFAULT CHARSET=latin1;\n";
    let second = HEADER.replace("shop", "my bank");
    assert_eq!(outline(&format!("{HEADER}{table}\u{feff}{second}{table}")), "my bank.a(x) shop.a(x)");
    let warning = "mysqldump: [Warning] Using a password on the command line interface can be insecure.";
    assert_eq!(outline(&format!("{warning}\n{HEADER}{table}")), "shop.a(x)");
    assert!(outline(&format!("\n{table}")).starts_with("line 2: this table is in no database"));
}

#[test]
fn a_dump_that_is_cut_or_in_other_quotes_is_refused() {
    assert!(
        outline(&format!("{HEADER}CREATE TABLE a (x TEXT) CHARSET=utf8")).starts_with("line 3: this statement has no")
    );
    assert!(outline(&format!("{HEADER}CREATE TABLE `a")).contains("never ends"));
    assert!(outline(&format!("{HEADER}CREATE TABLE \"a\" (x INT);")).contains("--compatible"));
}

#[test]
fn a_table_of_which_a_dump_may_say_too_little_is_unknown() {
    for (definition, is_known) in [
        ("(x ENUM('?')) DEFAULT CHARSET=utf8mb4", false),
        ("(x ENUM('?')) DEFAULT CHARSET=latin1", true),
        ("(x ENUM(x'3F')) DEFAULT CHARSET=utf8mb4", true),
        ("(x ENUM('caf\u{fffd}')) DEFAULT CHARSET=utf8mb4", false),
        ("(x BINARY(1) DEFAULT '\u{fffd}') DEFAULT CHARSET=utf8mb4", true),
        ("(x TEXT)", false),
    ] {
        let script = format!("{HEADER}CREATE DATABASE shop CHARSET latin1; CREATE TABLE a {definition};");
        assert_eq!(outline(&script), if is_known { "shop.a(x)" } else { "shop.a?3" }, "{definition}");
    }
}

#[test]
fn coordinates_go_before_gtids() {
    let position = |text: &str| Script::read(text, MYSQL84, NameCase::Sensitive).unwrap().position.unwrap().to_string();
    let set = "3e11fa47-71ca-11e1-9e33-c80aa9429562:1-5";
    let gtids = format!("SET @@GLOBAL.GTID_PURGED=/*!80000 '+'*/ '{set}';\n");
    let old = "CHANGE MASTER TO MASTER_LOG_FILE='b.000002', MASTER_LOG_POS=379;\n";
    let new = "-- CHANGE REPLICATION SOURCE TO SOURCE_LOG_FILE='b.000002', SOURCE_LOG_POS=379;\n";
    assert!(position(&gtids).contains(set));
    assert_eq!([position(&format!("{old}{gtids}")), position(&format!("{gtids}{new}"))], ["b.000002:379"; 2]);
}
