//! What a consumer can ask of a row.

use std::time::{Duration, SystemTime};

use rowtide::consumer::{Change, ChangeKind, Commit, Date, Decimal, FieldErrorKind, Geometry, Row, Set, Value};

use crate::stream::{SHARED, Scribe, Stream};

/// Has `check` look at the last change of `sql`, with and without `keep_binary`.
fn check_last_change(database: &str, options: &[(&str, &str)], sql: &str, check: fn(Change<'_>, bool)) {
    for keep_binary in [false, true] {
        let database = format!("{database}_{keep_binary}");
        let mut stream = options.iter().fold(Stream::of_database(&database), |it, (name, value)| it.with(name, value));
        let scribe = Scribe::deciding(move |mut changes, notes| {
            let last = changes.next_back().filter(|change| change.table().name() == "t" && change.is_commit());
            if let Some(change) = last {
                let passed = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| check(change, keep_binary)));
                notes.add(if passed.is_ok() { "passed" } else { "failed" });
            }
            Ok(Commit::Now)
        });
        let notes = stream.start(Scribe { keep_binary, ..scribe });
        SHARED.script(format!("USE {database}; {sql}"));
        stream.wait_until("the check", || notes.count("passed") + notes.count("failed") > 0);
        assert_eq!(notes.count("failed"), 0);
    }
}

fn failure<'a, T: rowtide::consumer::FromValue<'a>>(row: Row<'a>, name: &str) -> Option<FieldErrorKind> {
    row.get::<T>(name).err().map(|error| error.kind())
}

#[test]
fn values_convert_only_where_nothing_is_lost() {
    let sql = "CREATE TABLE t (id BIGINT UNSIGNED PRIMARY KEY, Name VARCHAR(9) CHARSET latin1, price DECIMAL(5, 2), \
                 sold BOOL, note TEXT, born DATE, seen TIMESTAMP(3), tags SET('a', 'b', 'c'), spot POINT);
               SET sql_mode = '', time_zone = '+00:00';
               INSERT INTO t VALUES (~0, 'thé', -12.5, 1, NULL, '2021-00-15', '1970-01-02 00:00:00.25', 'c,a', \
                 ST_GeomFromText('POINT(1 2)', 4326))";
    check_last_change("converting", &[], sql, |change, keep_binary| {
        let row = change.row();
        assert_eq!(
            (row.get("id").ok(), row.get("NAME").ok(), row.get("sold").ok()),
            (Some(u64::MAX), Some("thé"), Some(true))
        );
        assert_eq!(row.get::<Decimal>("price").unwrap().unscaled(), Some(-1250));
        assert_eq!(row.get::<Option<String>>("note").unwrap(), None);
        assert_eq!(row.get::<Date>("born").unwrap(), Date { year: 2021, month: 0, day: 15 });
        assert_eq!(row.get("seen").ok(), Some(SystemTime::UNIX_EPOCH + Duration::from_millis(86_400_250)));
        assert_eq!(row.get::<Set<'_>>("tags").map(|tags| (tags.bits(), tags.contains("c"))).unwrap(), (5, true));
        let spot = row.get::<Geometry<'_>>("spot").unwrap();
        assert_eq!((spot.srid(), spot.wkb().len(), spot.to_string()), (4326, 21, "POINT (1 2)".to_owned()));
        assert_eq!(row.field("name").unwrap().binary(), keep_binary.then_some(&b"th\xe9"[..]));

        let mismatches = [failure::<i64>(row, "id"), failure::<f64>(row, "price"), failure::<&str>(row, "note")];
        assert_eq!(mismatches, [Some(FieldErrorKind::Mismatch); 3]);
        let said = row.get::<u8>("name").unwrap_err().to_string();
        assert!(said.contains(r#"column "Name" of table "converting_"#) && !said.contains("thé"), "{said}");
    });
}

#[test]
fn an_absent_column_is_not_null() {
    let sql = "CREATE TABLE t (id INT PRIMARY KEY, kept INT, cleared INT);
               SET binlog_row_image = MINIMAL;
               BEGIN; INSERT INTO t VALUES (1, 2, 3); UPDATE t SET cleared = NULL; COMMIT";
    check_last_change("partial", &[], sql, |change, _| {
        let shown = [change.before().unwrap(), change.after().unwrap(), change.row()].map(|row| format!("{row:?}"));
        assert_eq!(shown, [r#"{"id": Int(1)}"#, r#"{"cleared": Null}"#, r#"{"id": Int(1), "cleared": Null}"#]);
        assert_eq!(failure::<Option<i32>>(change.row(), "kept"), Some(FieldErrorKind::Absent));
        assert!(change.row().field("kept").is_none());
    });
}

#[test]
fn rules_on_values_and_excluded_columns_apply() {
    let options = [
        ("filter", "exclude: *.*, include: /^choosing/.t.secret=/^y/"),
        ("exclude_columns", "secret"),
        ("output_null_zerodates", "true"),
    ];
    let sql = "CREATE TABLE t (secret CHAR(3), id INT, born DATE, PRIMARY KEY (id, secret));
               SET sql_mode = '';
               INSERT INTO t VALUES ('no', 1, 0), ('yes', 2, 0), ('yes', 3, 0), ('no', 4, 0)";
    check_last_change("choosing", &options, sql, |change, _| {
        assert_eq!((format!("{:?}", change.row()), change.xoffset()), (r#"{"id": Int(3), "born": Null}"#.into(), 1));
        assert_eq!(failure::<Value<'_>>(change.row(), "secret"), Some(FieldErrorKind::NoSuchColumn));
        assert_eq!(change.table().primary_key().count(), 0);
    });
}

#[test]
fn masks_apply_and_change_the_types_of_their_columns() {
    let mask = "/^masking/.t.card=last(4), /^masking/.t.pay=0, /^masking/.t.ward=null, /^masking/.t.doc->$.pin=drop";
    let sql = r#"CREATE TABLE t (card BIGINT PRIMARY KEY, pay DECIMAL(9, 2), ward ENUM('a'), doc JSON);
                 INSERT INTO t VALUES (41111234, 9.5, 'a', '{"pin": 1, "n": 2}')"#;
    check_last_change("masking", &[("mask", mask)], sql, |change, _| {
        let row = r#"{"card": Text("1234"), "pay": Int(0), "ward": Null, "doc": Json("{\"n\":2}")}"#;
        assert_eq!(format!("{:?}", change.row()), row);
        assert!(change.row().fields().all(|field| field.binary().is_none() && field.column().labels().len() == 0));
        assert_eq!(change.table().column("card").map(|column| column.type_name()), Some("text"));
        assert_eq!(change.table().primary_key().count(), 0);
    });
}

#[test]
fn a_row_is_serialized_without_rounding() {
    let sql = r#"CREATE TABLE t (id BIGINT UNSIGNED PRIMARY KEY, price DECIMAL(22, 2), note TEXT, born DATE, ratio DOUBLE,
                   tags SET('a', 'b', 'c'), spot POINT, raw VARBINARY(2), name TEXT);
                 SET sql_mode = '';
                 INSERT INTO t VALUES (~0, 12345678901234567890.10, NULL, '2021-00-15', 0.5, 'c,a', POINT(1, 2), x'00ff', 'tea')"#;
    check_last_change("serializing", &[], sql, |change, _| {
        let expected = serde_json::json!({
            "id": u64::MAX, "price": "12345678901234567890.10", "note": null, "born": "2021-00-15", "ratio": 0.5,
            "tags": ["a", "c"], "spot": change.row().get::<Geometry<'_>>("spot").unwrap().to_string(), "raw": [0, 255],
            "name": "tea",
        });
        assert_eq!(serde_json::to_value(change.row()).unwrap(), expected);
    });
}

#[test]
fn the_rules_for_names_and_keys_apply_and_a_moved_row_is_whole() {
    let options = [
        ("rename", "routed_*.u=*.t"),
        ("source_name", "eu1"),
        ("key_changes", "split"),
        ("key_by_unique_key", "true"),
        ("output_version", "true"),
        ("output_bigint_strings", "true"),
    ];
    let sql = "CREATE TABLE u (id BIGINT NOT NULL UNIQUE, name CHAR(1));
               SET sql_log_bin = 0; INSERT INTO u VALUES (1, 'a'); SET sql_log_bin = 1; UPDATE u SET id = 2";
    check_last_change("routed", &options, sql, |change, _| {
        let (table, row) = (change.table(), change.row());
        assert_eq!((change.kind(), table.source(), table.shard()), (ChangeKind::Insert, Some("eu1"), None));
        assert!(table.key().map(|column| column.name()).eq(["id"]));
        assert_eq!((row.get("id").ok(), row.get("name").ok()), (Some(2), Some("a")));
        assert_eq!(change.version().map(|version| version as u32), Some(1));
    });
}
