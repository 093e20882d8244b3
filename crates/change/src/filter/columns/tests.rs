use rowtide_binlog::ServerVersion;
use rowtide_schema::{Session, Statement};

use super::*;

fn parse(list: &str) -> ColumnRules {
    ColumnRules::default().excluding(list).unwrap_or_else(|error| panic!("{list}: {error}"))
}

fn masks(list: &str) -> ColumnRules {
    ColumnRules::default().masking(list).unwrap_or_else(|error| panic!("{list}: {error}"))
}

fn statement(sql: &str) -> Statement {
    Statement::new(sql.as_bytes(), &Session::new(ServerVersion::parse("8.4.2").unwrap(), Some("shop")))
}

fn catalog(case: NameCase, tables: &[&str]) -> Catalog {
    let mut catalog = Catalog::new(case);
    catalog.apply(&statement("CREATE DATABASE shop"));
    for table in tables {
        catalog.apply(&statement(&format!("CREATE TABLE {table} (email CHAR(9) PRIMARY KEY, phone TEXT)")));
    }
    catalog
}

fn has(rules: &ColumnRules, table: &str, column: &str) -> bool {
    rules.excludes_name(&TableName::new("shop", table), column)
}

/// The rule of each column of `table`, after `script` has run on `people` and `firms`.
fn rules_after(rules: &ColumnRules, script: &str, table: &str) -> String {
    let mut catalog = catalog(NameCase::Sensitive, &["people", "firms"]);
    script.split("; ").for_each(|sql| drop(catalog.apply(&statement(sql))));
    let rules = rules.of_table(catalog.table("shop", table).unwrap(), &catalog);
    Vec::from_iter(rules.iter().map(ColumnRule::to_string)).join(", ")
}

#[test]
fn names_and_patterns_match_whole_names_in_any_case() {
    let excluded = parse("a.b, /secret|pin_.*/, État,");
    for name in ["a.b", "A.B", "secret", "PIN_code", "éTAT"] {
        assert!(has(&excluded, "t", name), "{name}");
    }
    for name in ["", "axb", "b", "secrets", "my_pin_code", "etat"] {
        assert!(!has(&excluded, "t", name), "{name}");
    }
}

#[test]
fn a_pattern_means_what_it_does_in_java() {
    let excluded = parse(r"/x\w/, /\Qa.b\E/, /(?!card_type)card.*/, /(?-i)é/");
    for name in ["xa", "a.b", "card_number", "é"] {
        assert!(has(&excluded, "t", name), "{name}");
    }
    for name in ["xé", "axb", "card_type", "É"] {
        assert!(!has(&excluded, "t", name), "{name}");
    }
}

#[test]
fn a_qualified_name_is_for_its_table_and_the_copies_of_online_schema_changes() {
    for list in
        ["shop.people.phone", "people.PHONE", "*.people.phone", "`shop`.`people`.`phone`", "/s.*/./peo.*/./ph.*/"]
    {
        let excluded = parse(list);
        for table in ["people", "_people_gho", "_people_del", "__people_new"] {
            assert!(has(&excluded, table, "phone") && !has(&excluded, table, "email"), "{list} on {table}");
        }
        assert!(!has(&excluded, "firms", "phone") && !has(&excluded, "_firms_new", "phone"), "{list}");
    }
    assert!(!has(&parse("shop.people.phone"), "people_new", "phone"));
    assert!(!parse("shop.*.phone").excludes_name(&TableName::new("depot", "people"), "phone"));
    assert!(has(&parse("shop.`a.b`.`c``d`"), "a.b", "c`d"));
}

#[test]
fn letter_case_tells_tables_apart_only_where_the_server_does() {
    let found = |case, tables: &[&str]| {
        let excluded = parse("shop.People.phone").on_server(&catalog(case, tables));
        ["People", "people"].map(|table| has(&excluded, table, "phone"))
    };
    assert_eq!(found(NameCase::Sensitive, &["People", "people"]), [true, false]);
    assert_eq!(found(NameCase::Sensitive, &["people"]), [true, true], "a slip must not let values through");
    assert_eq!(found(NameCase::Lowered, &["People"]), [true, true]);
}

#[test]
fn an_idle_entry_is_refused_unless_it_has_a_wildcard_or_only_excludes() {
    let catalog = catalog(NameCase::Sensitive, &["people", "firms"]);
    let rules = parse("phone, fax").masking("shop.peple.phnoe=drop, shop.*.fax=drop, /^x/=null, email=hash").unwrap();
    let idle = rules.idle(&catalog);
    assert_eq!(Vec::from_iter(idle.iter().map(IdleRule::is_refused)), [false, true, false, false]);
    assert_eq!(
        idle[1].to_string(),
        r#"mask: "shop.peple.phnoe" matches no column; the nearest is "shop.people.phone""#
    );
}

#[test]
fn a_hashed_key_without_a_secret_is_refused_or_doubted() {
    let catalog = catalog(NameCase::Sensitive, &["people"]);
    let followed = [&**catalog.table("shop", "people").unwrap()];
    let refusal = |rules: ColumnRules| rules.lacked_key(followed[0], &[0], &catalog);
    assert!(refusal(masks("email=drop")).unwrap().contains("mask_key_file"));
    for rules in [parse("email"), masks("phone=drop"), masks("email=drop").with_key(MaskKey::new(b"k"))] {
        assert_eq!(refusal(rules), None);
    }
    assert!(parse("email").doubts(&followed, &catalog, true)[0].contains("mask_key_file"));
    assert_eq!(parse("email").doubts(&followed, &catalog, false), [""; 0]);
    assert_eq!(parse("email").with_key(MaskKey::new(b"k")).doubts(&followed, &catalog, true), [""; 0]);
}

#[test]
fn the_last_mask_that_matches_counts() {
    for (list, expected) in [
        (" shop . people . EMAIL = Hash ,\r\n 'people'.\"phone\"=last( 4 ), ", "hash, last(4)"),
        ("shop./^peo/./mai{1,2}l/='a,=''b', phone=-1", "a constant, a constant"),
        ("shop.people.*=drop, people.phone=first(2)", "drop, first(2)"),
        ("*.*.phone=null, shop.people.phone=keep", "keep, keep"),
        ("phone->'$.a'=drop, phone->>$.b[*]=null, email->$.a=drop, email=first(9)", "null, paths"),
    ] {
        assert_eq!(rules_after(&masks(list), "DO 1", "people"), expected, "{list}");
    }
    assert_eq!(rules_after(&parse("phone").masking("phone=first(1)").unwrap(), "DO 1", "people"), "keep, drop");
}

#[test]
fn no_rename_or_copy_weakens_a_rule() {
    let query = "CREATE TABLE `copy` (\n  `tel` text,\n  `id` int NOT NULL\n) START TRANSACTION";
    let renamed_and_queried = format!("ALTER TABLE people CHANGE phone tel TEXT; {query}");
    let swap = "ALTER TABLE people CHANGE phone email TEXT, CHANGE email phone CHAR(9)";
    for (list, script, table, expected) in [
        ("people.phone=hash", "ALTER TABLE people CHANGE phone tel TEXT, RENAME folk", "folk", "keep, hash"),
        ("people.phone=drop, people.email=last(4)", swap, "people", "drop, drop"),
        ("people.phone=first(4), people.email=last(4)", swap, "people", "null, null"),
        ("*.*.phone=last(4), people.phone=drop", "CREATE TABLE copy LIKE people", "copy", "keep, drop"),
        ("people.phone=drop, copy.phone=keep", "CREATE TABLE copy LIKE people", "copy", "keep, keep"),
        ("people.phone=drop", "CREATE TABLE copy LIKE firms", "copy", "keep, keep"),
        ("phone=drop, /^firm/./pho/=keep", "CREATE TABLE _firms_gho LIKE firms", "_firms_gho", "keep, keep"),
        ("people.phone=hash", &renamed_and_queried, "copy", "hash, keep"),
        ("people.*=null", &renamed_and_queried, "copy", "null, keep"),
    ] {
        assert_eq!(rules_after(&masks(list), script, table), expected, "{list} after {script}");
    }
}

#[test]
fn a_column_with_too_many_former_names_is_dropped_where_its_table_has_a_rule() {
    let renames = |count: usize| {
        let later = (1..count).map(|n| format!("; ALTER TABLE people RENAME COLUMN c{n} TO c{}", n + 1));
        format!("ALTER TABLE people RENAME COLUMN phone TO c1{}", String::from_iter(later))
    };
    for (list, count, expected) in [
        ("people.phone=hash", 256, "keep, hash"),
        ("people.phone=hash", 257, "keep, drop"),
        ("people.phone=hash", 300, "keep, drop"),
        ("people.phone=hash, people.c300=keep", 300, "keep, keep"),
        ("firms.phone=hash", 300, "keep, keep"),
    ] {
        assert_eq!(rules_after(&masks(list), &renames(count), "people"), expected, "{list} after {count}");
    }
}

#[test]
fn the_copy_of_a_query_keeps_its_rule_whatever_becomes_of_the_two_columns() {
    let query = "ALTER TABLE people ADD ssn TEXT; RENAME TABLE people TO folk; \
        CREATE TABLE `copy` (\n  `ssn` text,\n  `id` int NOT NULL\n) START TRANSACTION";
    let only = ColumnRules::default().including("shop.people.email").unwrap();
    for rules in [only, masks("people./^ss/=drop"), masks("people.*=drop")] {
        for later in ["DROP TABLE folk", "ALTER TABLE folk DROP ssn", "ALTER TABLE copy CHANGE ssn code TEXT"] {
            assert_eq!(rules_after(&rules, &format!("{query}; {later}"), "copy"), "drop, keep", "{later}");
        }
    }
}

#[test]
fn a_list_of_the_only_columns_covers_later_ones() {
    let rules = ColumnRules::default().including("shop.people.phone").unwrap();
    for (script, table, expected) in [
        ("ALTER TABLE people ADD fax TEXT", "people", "drop, keep, drop"),
        ("ALTER TABLE people CHANGE phone tel TEXT, RENAME folk", "folk", "drop, keep"),
        ("ALTER TABLE people CHANGE phone old TEXT, ADD phone TEXT", "people", "drop, drop, keep"),
        ("DO 1", "firms", "keep, keep"),
    ] {
        assert_eq!(rules_after(&rules, script, table), expected, "{script}");
    }
}

#[test]
fn a_broken_mask_is_an_error() {
    for list in [
        "a",
        "a=",
        "a=hsah",
        "a=first",
        "a=first(-1)",
        "a='b",
        "a='b'c",
        "a=drop b=drop",
        "a.b.c.d=drop",
        "=drop",
        "/a=drop",
        "a->b=drop",
        "a->$=drop",
        "a->$.b=keep",
        "a->$**=drop",
        "a->$.b[x]=drop",
        "a_*=drop",
        "a, b=drop",
        "a b=drop",
    ] {
        assert!(ColumnRules::default().masking(list).is_err(), "{list}");
    }
}

#[test]
fn a_statement_mentions_whole_names() {
    let excluded = parse("shop.people.phone, /pin \\d/");
    for sql in [
        "UPDATE t JOIN People p SET n = 1 WHERE p.`PHONE`='1'",
        "DELETE FROM t WHERE `Pin 1` = 2",
        "UPDATE a_view SET phone = 1",
    ] {
        assert!(excluded.is_mentioned_in(&sql.to_lowercase()), "{sql}");
    }
    for sql in ["UPDATE firms SET telephone = 1", "UPDATE t JOIN people SET phones = 1"] {
        assert!(!excluded.is_mentioned_in(&sql.to_lowercase()), "{sql}");
    }
}

#[test]
fn a_broken_entry_is_an_error() {
    let huge = r"/(\p{L}{999}){999}/";
    for list in ["/a", "/", "/a{1,2}/", "/(/", "/a)|(b/", "`a", "a.b.c.d", "a..b", "a.", "a.*", "card_*", huge] {
        assert!(ColumnRules::default().excluding(list).is_err(), "{list}");
    }
}
