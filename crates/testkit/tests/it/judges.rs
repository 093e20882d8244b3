//! The judges accept a right stream and catch each kind of wrong one.

use rowtide_testkit::oracle::{self, Images, Message, Snapshot};
use rowtide_testkit::{Audit, Kind, Ledger, Server};

#[test]
fn the_oracle_catches_wrong_messages() {
    let server = Server::start(Kind::MariaDb);
    server.sql_all(["CREATE DATABASE d", "CREATE TABLE d.t (a INT, b INT)", "INSERT INTO d.t VALUES (1, 2), (1, 2)"]);
    let before = Snapshot::take(&server, &["d"]);
    server.sql("UPDATE d.t SET b = 3");
    let after = Snapshot::take(&server, &["d"]);
    let accepts = |updates: &[&str]| {
        let lines: Vec<_> =
            updates.iter().map(|rest| format!(r#"{{"database":"d","table":"t","type":"update",{rest}}}"#)).collect();
        let messages: Vec<_> = lines.iter().map(|line| Message::parse(line).unwrap()).collect();
        oracle::check(&before, &messages, &after, Images::Whole).is_ok()
    };

    let right = r#""data":{"a":1,"b":3},"old":{"b":2}"#;
    assert!(accepts(&[right, right]));
    assert!(!accepts(&[]) && !accepts(&[right]) && !accepts(&[right, right, right]));
    for wrong in [
        r#""data":{"a":1,"b":4},"old":{"b":2}"#,
        r#""data":{"a":1,"b":3},"old":{"b":9}"#,
        r#""data":{"a":1,"b":3},"old":{"a":1,"b":2}"#,
        r#""data":{"b":3,"a":1},"old":{"b":2}"#,
        r#""data":{"a":1,"c":3},"old":{"c":2}"#,
        r#""data":{"b":3},"old":{"b":2}"#,
    ] {
        assert!(!accepts(&[right, wrong]), "{wrong}");
    }
}

#[test]
fn the_audit_counts_each_fault() {
    let server = Server::start(Kind::MariaDb);
    let ledger = Ledger::create(&server);
    server.sql("UPDATE bank.ledger SET version = 4 WHERE id = 7");
    let audit = |versions: &[u32]| {
        let line =
            |n| format!(r#"{{"database":"bank","table":"ledger","type":"update","data":{{"id":7,"version":{n}}}}}"#);
        ledger.audit(&versions.iter().map(line).collect::<Vec<_>>())
    };
    assert_eq!(audit(&[1, 2, 3, 4]), Audit::default());
    assert_eq!(audit(&[2, 1, 2, 4, 5]), Audit { lost: 1, invented: 1, reordered: 1, repeated: 1 });
}
