use rowtide_charset::Charset;
use rowtide_schema::{Column, DataType};

use super::*;

fn name(text: &str) -> TableName {
    let (database, table) = text.split_once('.').unwrap_or((text, ""));
    TableName::new(database, table)
}

/// The new name, followed by the shard if there is one.
fn routed(rules: &str, table: &str) -> String {
    let route = Routing { renames: rules.parse().unwrap(), ..Routing::default() }.route(&name(table));
    route.qualifiers().fold(route.name.to_string(), |text, (_, shard)| format!("{text} of {shard}"))
}

#[test]
fn a_table_has_a_shard_exactly_if_the_rules_may_give_another_its_name() {
    let cases = [
        ("a.t=b.u", "a.t", "b.u"),
        ("a.t=b.u", "A.t", "A.t"),
        ("a.*=b.*", "a.t", "b.t"),
        ("a.*=b.*", "a", "b."),
        ("a.t=b.*", "a", "a."),
        ("*.t=*.u", "a.t", "a.u"),
        ("a.*=b.*, a.t=*.*", "a.t", "a.t"),
        ("a.t=a.u, a.u=a.t", "a.t", "a.u"),
        ("shard_*.orders=shop.orders", "shard_7.orders", "shop.orders of shard_7.orders"),
        ("shard_*.orders=shop.orders", "my_shard_7.orders", "my_shard_7.orders"),
        ("s_*.*=shop.*", "s_7", "shop. of s_7"),
        (r"shop./^orders_\d{1,3}$/ = *.orders,", "shop.orders_12", "shop.orders of shop.orders_12"),
        ("a.t=c.t,\r\n b.t=c.t", "a.t", "c.t of a.t"),
        ("a.*=c.*, b.t=c.t", "a.t", "c.t of a.t"),
        ("a.*=c.*, b.t=c.t", "a.u", "c.u"),
        ("`a,=`.'t u'=\"x y\".*", "a,=.t u", "x y.t u"),
    ];
    for (rules, table, expected) in cases {
        assert_eq!(routed(rules, table), expected, "{rules}");
    }
}

#[test]
fn a_rule_that_cannot_be_read_is_quoted_with_the_cause() {
    let cases = [
        ("a.t=b.u, orders=b.u, c.d=e.f", "(`orders=b.u`): expected `.`"),
        ("a.t", "expected `=`"),
        ("a.t=", "expected a name"),
        ("a.t=b.u c.d=e.f", "expected a comma"),
        ("a./t=b.u", "the closing / is missing"),
        ("a./(/=b.u", "/(/ cannot be used"),
        ("a.t=b_*.u", "or `*` to keep"),
    ];
    for (rules, words) in cases {
        let error = rules.parse::<Renames>().unwrap_err().to_string();
        assert!(error.contains(words), "{error}");
    }
}

#[test]
fn a_name_that_another_table_keeps_is_refused() {
    let tables = ["a.t", "b.t"].map(name);
    let check = |rules: &str| rules.parse::<Renames>().unwrap().check(tables.iter()).map_err(|it| it.to_string());
    assert!(check("a.*=b.*").unwrap_err().contains(r#""a.t" and "b.t" would have one name"#));
    assert_eq!([check("a.*=b.*, b.*=b.*"), check("a.*=c.*")], [Ok(()), Ok(())]);
}

#[test]
fn a_rule_chooses_the_key_and_must_name_what_exists() {
    let columns = ["id", "Tenant", "code"].map(|name| Column::new(name, DataType::Year));
    let table = Table::new(name("a.t"), Charset::UTF8MB4, columns.into(), vec![0]);
    let key = |rules: &str| {
        let routing = Routing { key_columns: rules.parse().unwrap(), ..Routing::default() };
        routing.key_columns.check(&[&table]).map(|()| routing.key(&table)).map_err(|error| error.to_string())
    };
    assert_eq!(key("a.*=id, a.t = code + tenant"), Ok(vec![2, 1]));
    assert_eq!(key("b.*=other"), Ok(vec![0]));
    assert!(key("a.u=id").unwrap_err().contains("no such table"));
    assert!(key("a.*=tenant+cod").unwrap_err().contains(r#""a.t" has no column "cod""#));
}
