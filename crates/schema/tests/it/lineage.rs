//! The former names of tables and columns.

use rowtide_schema::{Catalog, Table, TableName};

use crate::support::{Follower, MYSQL57, MYSQL84};

/// The ancestors of `d.table`, with `*` for any, and then the former names of its column `b`.
fn lineage(catalog: &Catalog, table: &str) -> String {
    let Some(lineage) = catalog.lineage(&TableName::new("d", table)) else { return String::new() };
    let tables = lineage.ancestors().map(|name| &*name.table).chain(lineage.may_copy_any_table().then_some("*"));
    format!("{}: {}", Vec::from_iter(tables).join(" "), Vec::from_iter(lineage.former_names("B")).join(" "))
}

fn follower() -> Follower {
    let mut follower = Follower::new(MYSQL84);
    follower.run("CREATE TABLE t (a INT, x INT)");
    follower
}

#[test]
fn renames_and_copies_are_remembered() {
    for (script, table, expected) in [
        ("ALTER TABLE t MODIFY a BIGINT, ADD b INT", "t", ""),
        ("ALTER TABLE t CHANGE a c INT; ALTER TABLE t RENAME COLUMN c TO b, RENAME u", "u", "t: a c"),
        ("ALTER TABLE t CHANGE a b INT; ALTER TABLE t CHANGE b x INT, CHANGE x b INT", "t", ": x"),
        ("ALTER TABLE t CHANGE a b INT; CREATE TABLE u LIKE t; RENAME TABLE u TO v", "v", "t u: a"),
        ("ALTER TABLE t CHANGE a b INT; DROP TABLE t; CREATE TABLE t (b INT)", "t", ": a"),
        ("RENAME TABLE t TO u; CREATE TABLE v (a INT); RENAME TABLE u TO w, v TO u", "u", "t v: "),
        ("CREATE TABLE u (a INT); RENAME TABLE t TO s, u TO t, s TO u", "s", ""),
        (
            "ALTER TABLE t CHANGE a c INT; CREATE TABLE _t_new (c INT); ALTER TABLE _t_new CHANGE c b INT; \
             RENAME TABLE t TO _t_old, _t_new TO t",
            "t",
            "_t_new: a c",
        ),
        ("ALTER TABLE t NONSENSE; ALTER TABLE t CHANGE a b INT; RENAME TABLE t TO u", "u", "t: a"),
        ("ALTER TABLE t CHANGE a b INT; CREATE TABLE `u` (\n  `b` int DEFAULT NULL\n) START TRANSACTION", "u", "*: a"),
        ("CREATE TABLE `u` (\n  `b` int DEFAULT NULL\n)", "u", ""),
    ] {
        let mut follower = follower();
        assert_eq!(lineage(&follower.run(script).catalog, table), expected, "{script}");
        let mut restored = Catalog::new(follower.catalog.name_case());
        follower.catalog.snapshot().for_each(|edit| restored.replay(&edit));
        assert_eq!(restored, follower.catalog);
    }
}

#[test]
fn an_older_server_shows_a_query_only_by_the_layout_of_its_table() {
    for (options, expected) in [("", "*: "), (" ENGINE=InnoDB", "*: "), (" ENGINE=InnoDB DEFAULT CHARSET=latin1", "")] {
        let mut follower = Follower::new(MYSQL57);
        follower.apply(format!("CREATE TABLE `u` (\n  `b` int(11) DEFAULT NULL\n){options}"));
        assert_eq!(lineage(&follower.catalog, "u"), expected, "{options}");
    }
}

#[test]
fn a_new_column_of_a_replaced_definition_may_be_one_that_has_gone() {
    let shown = Table::clone(follower().run("ALTER TABLE t CHANGE a b INT").catalog.table("d", "t").unwrap());
    for script in ["DO 1", "ALTER TABLE t NONSENSE"] {
        let mut follower = follower();
        let catalog = &mut follower.run(script).catalog;
        catalog.replay(&catalog.lineage_of_replacement(&shown).unwrap());
        assert_eq!(lineage(catalog, "t"), ": a", "{script}");
    }
}

#[test]
fn a_shadow_table_whose_name_is_cut_has_its_origin() {
    let origin = "t".repeat(64);
    let shadow = format!("_{}", &origin[1..]);
    let mut follower = follower();
    follower.run(&format!("CREATE TABLE {origin} (a INT); CREATE TABLE {shadow} (a INT)"));
    assert_eq!(lineage(&follower.catalog, &shadow), format!("{origin}: "));
}

#[test]
fn a_long_chain_of_copies_may_come_from_anywhere() {
    let mut follower = follower();
    follower.run("CREATE TABLE t0 LIKE t");
    (1..100).for_each(|number| drop(follower.apply(format!("CREATE TABLE t{number} LIKE t{}", number - 1))));
    let last = follower.catalog.lineage(&TableName::new("d", "t99")).unwrap();
    assert_eq!((last.ancestors().count(), last.may_copy_any_table()), (64, true));
}
