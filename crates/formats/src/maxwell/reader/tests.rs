use super::*;

/// Each change as its kind, its table, and its values.
fn read(key: &str, body: &[u8]) -> Result<Vec<String>, Unreadable> {
    let mut found = Vec::new();
    reader(&OutputOptions::default()).unwrap().read(key.as_bytes(), body, &mut |change| {
        let values = change.data.iter().chain(change.old).map(|(name, value)| format!(" {name}={value}"));
        found.push(format!("{:?} {}.{}{}", change.kind, change.database, change.table, String::from_iter(values)));
    })?;
    Ok(found)
}

const UPDATE: &[u8] = br#"{"database":"d","table":"t\"","type":"update","xid":1,
    "data":{"a\"":"x\\", "\uD83C\uDF75" : {"b":["}\"",[]]},"c":-1.50E3 ,"d":null},"old":{"d":18446744073709551616}}"#;

#[test]
fn values_are_lent_as_they_are_spelled() {
    let expected = r#"Patch d.t" a"="x\\" 🍵={"b":["}\"",[]]} c=-1.50E3 d=null d=18446744073709551616"#;
    assert_eq!(read("", UPDATE).unwrap(), [expected]);
}

#[test]
fn a_tombstone_tells_of_the_row_with_its_key() {
    for key in [
        r#"{"database":"d","table":"t","pk.a":1,"pk.b":"x"}"#,
        r#"{"database":"d","table":"t","source":"s","pk.a":1,"pk.b":"x"}"#,
        r#"["d","t",[{"a":1},{"b":"x"}]]"#,
        r#"["d","t",[{"a":1},{"b":"x"}],{"source":"s"}]"#,
    ] {
        assert_eq!(read(key, b"").unwrap(), [r#"Tombstone d.t a=1 b="x""#], "{key}");
    }
    assert_eq!(read("order-7", b""), Ok(Vec::new()));
}

#[test]
fn other_json_tells_of_no_change() {
    for body in [r#"{"type":"insert","data":[1]}"#, r#"{"type":7}"#, r#"{"type":"commit"}"#, "{}", "7", r#""text""#] {
        assert_eq!(read("", body.as_bytes()), Ok(Vec::new()), "{body}");
    }
}

#[test]
fn damaged_text_is_refused_or_read_and_never_a_panic() {
    assert!((1..UPDATE.len()).all(|length| read("", &UPDATE[..length]).is_err()));
    let mut chance = fastrand::Rng::with_seed(1);
    for _ in 0..5000 {
        let mut text = UPDATE.to_vec();
        (0..3).for_each(|_| text[chance.usize(..UPDATE.len())] = UPDATE[chance.usize(..UPDATE.len())]);
        assert!(read("", &text).is_ok() || serde_json::from_slice::<serde_json::Value>(&text).is_err());
    }
}
