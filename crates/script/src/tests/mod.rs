//! What a script sees and may do, on drafts that are made up here. The binary's tests have real rows.

mod arithmetic;

use std::sync::Arc;
use std::time::Duration;

use rowtide_change::{Datum, Draft, DraftKind, EditError, Editor, MaskKey};

use crate::{Limits, Script};

const LIMITS: Limits = Limits { time: Duration::from_secs(600), memory: 4 << 20 };

fn draft() -> Draft {
    let mut draft = Draft::default();
    draft.metadata.kind = DraftKind::Row("insert");
    let columns = [
        ("id", Datum::Integer(7)),
        ("big", Datum::Integer(u64::MAX.into())),
        ("total", Datum::Decimal("19.90")),
        ("fine", Datum::Decimal("1.000000000000000001")),
        ("tiny", Datum::Decimal("0E-8")),
        ("weight", Datum::Float(100.0)),
        ("name", Datum::Text("Zoë 🍵".into())),
        ("tags", Datum::Set(r#"["a","\uD83C\uDF75"]"#)),
        ("doc", Datum::Json(r#"{"n":9007199254740993,"2":1.0}"#)),
        ("size", Datum::Null),
    ];
    columns.iter().for_each(|(name, datum)| draft.data.put(name, datum));
    draft
}

fn load(source: &str, limits: Limits) -> Result<Script, EditError> {
    Script::load("test.js", source, limits, MaskKey::new(b"Jefe"))
}

fn start(body: &str, limits: Limits) -> Box<dyn Editor> {
    let source = format!("function process_row(row, state) {{ var data = row.data;\n{body}\n}}");
    load(&source, limits).expect(body).start().unwrap()
}

#[track_caller]
fn edited(body: &str) -> Draft {
    let mut draft = draft();
    start(body, LIMITS).edit(&mut draft).unwrap();
    draft
}

/// Each expression, as `String` spells it.
#[track_caller]
fn assert_reads(cases: &[(&str, &str)]) {
    for (expression, expected) in cases {
        let draft = edited(&format!("row.partition_string = String(({expression}));"));
        assert_eq!(draft.partition.as_deref(), Some(*expected), "{expression}");
    }
}

/// The error of the first of many calls that fails.
#[track_caller]
fn assert_fails(body: &str, limits: Limits, parts: &[&str]) {
    let mut editor = start(body, limits);
    let error = (0..100_000).find_map(|_| editor.edit(&mut draft()).err()).expect(body).to_string();
    assert!(parts.iter().all(|part| error.contains(part)) && !error.contains('\n'), "{body}: {error}");
}

#[test]
fn hashes_are_those_of_the_standards() {
    assert_reads(&[
        ("hash('what do ya want for nothing?')", "5bdcc146bf60754e6a042426089575c75a003f089d2739839dec58b964ec3843"),
        ("sha256('abc')", "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"),
        ("[hash(data.total) == hash('19.90'), hash(data.size) === null]", "true,true"),
    ]);
    for own in ["function hash() {}", "const hash = 1, sha256 = 2;", "var hash = 0;"] {
        load(own, LIMITS).expect(own);
    }
    let keyless = Script::load("test.js", "hash('a')", LIMITS, MaskKey::default());
    assert!(keyless.unwrap_err().to_string().contains("mask_key_file"));
}

#[test]
fn the_key_and_headers_can_be_set() {
    let draft =
        edited("row.key = data.id; row.headers.old = 1; row.headers = {a: 'b'}; row.headers.put('c', row.key);");
    assert_eq!(draft.key.as_deref(), Some("7"));
    assert!(draft.headers.names().eq(["a", "c"]));
}

#[test]
fn numbers_keep_their_digits() {
    assert_reads(&[
        ("[typeof data.id, typeof data.big, typeof data.total, typeof data.weight]", "number,bigint,object,number"),
        ("data.big + ''", "18446744073709551615"),
        (
            "[data.total, data.total + 1, data.total * 2, data.total > 19, data.total == 19.9]",
            "19.90,20.9,39.8,true,true",
        ),
        (
            "[data.fine.add(data.total), data.total.multiply(-0.5), data.big.subtract(1)]",
            "20.900000000000000001,-9.950,18446744073709551614",
        ),
        (
            "[data.fine.compareTo(1), data.total.equals(19.9), data.id.equals('7'), data.total.intValue()]",
            "1,true,false,19",
        ),
        ("[data.tiny, data.tiny.toPlainString(), data.tiny.signum(), data.total.scale()]", "0E-8,0.00000000,0,2"),
    ]);
}

#[test]
fn what_is_put_is_spelled_as_expected() {
    let json = Datum::Json;
    let cases = [
        ("data.big", json("18446744073709551615")),
        ("data.total", json("19.90")),
        ("data.weight", Datum::Float(100.0)),
        ("(data.weight, 100)", Datum::Integer(100)),
        ("data.tags", json(r#"["a","\uD83C\uDF75"]"#)),
        ("(data.tags.remove('🍵'), data.tags)", json(r#"["a"]"#)),
        ("data.doc", json(r#"{"n":9007199254740993,"2":1.0}"#)),
        ("[data.big, data.tiny, data.doc]", json(r#"[18446744073709551615,0E-8,{"2":1.0,"n":9007199254740993}]"#)),
        ("(row.old_data.a = data.total, row.old_data)", json(r#"{"a":19.90}"#)),
        ("(state.a = 1, state)", json(r#"{"a":1}"#)),
        ("1750000000 * 1000", Datum::Integer(1_750_000_000_000)),
        ("0.5", Datum::Float(0.5)),
        ("data.name.substring(0, 5)", Datum::Text("Zoë \u{FFFD}".into())),
        ("true", Datum::Boolean(true)),
        ("undefined", Datum::Null),
        ("function () {}", Datum::Null),
    ];
    for (expression, expected) in cases {
        let draft = edited(&format!("data.put('copy', {expression});"));
        assert_eq!(draft.data.get("copy").unwrap(), Some(expected), "{expression}");
    }
    let draft = edited("data.later = {}; data.later.a = 1; data.gone = {}; delete data.gone;");
    assert_eq!((draft.data.get("later").unwrap(), draft.data.contains("gone")), (Some(json(r#"{"a":1}"#)), false));
}

#[test]
fn every_map_has_javas_methods_and_plain_properties() {
    let cases = [
        ("[m.put('a', 3), m.put('c', 4), m.remove('b'), m.remove('b'), m]", "1,,2,,{a=3, c=4}"),
        (
            "[m.a, m['b'], m.nope === undefined, m.get('nope') === null, 'a' in m, 'get' in m, m.containsKey('b')]",
            "1,2,true,true,true,false,true",
        ),
        ("m.c = 3, delete m.a, m[10] = 4, Object.keys(m)", "b,c,10"),
        ("(() => { var names = []; for (var name in m) names.push(name); return names; })()", "a,b"),
        ("JSON.stringify([m, {...m}, [...m]])", r#"[{"a":1,"b":2},{"a":1,"b":2},[["a",1],["b",2]]]"#),
        (
            "[m.size(), m.isEmpty(), m.containsValue(2), m.getOrDefault('z', 9), m.putIfAbsent('a', 5)]",
            "2,false,true,9,1",
        ),
        ("m.put('size', 5), m.put('get', 6), [m.size, m.get('get'), m.isEmpty()]", "5,6,false"),
        (
            "[m.remove('a', 5), m.replace('a', 5, 6), m.length, m.remove('a', 1), m.replace('b', 2, 3), m]",
            "false,false,2,true,true,{b=3}",
        ),
        (
            "m.computeIfAbsent('z', (k) => k + k), m.merge('a', 5, (a, b) => a + b), m.compute('b', () => null),
                m.computeIfPresent('a', (k, v) => v * 2), m.replaceAll((k, v) => k + v), m",
            "{a=a12, z=zzz}",
        ),
        ("m.keySet().retainAll(['b']), m", "{b=2}"),
        ("m.entrySet().forEach((entry) => entry.setValue(entry.key)), m.values()", "[a, b]"),
        ("((keys) => (keys.next(), keys.remove(), keys.hasNext()))(m.keySet().iterator()) + ' ' + m", "true {b=2}"),
        ("((copy) => (m.clear(), m.putAll({z: 1}), m.putAll(copy), m))(m.clone())", "{z=1, a=1, b=2}"),
    ];
    for map in ["state", "row.old_data", "row.getExtra_attributes()"] {
        for (expression, expected) in cases {
            assert_reads(&[(&format!("((m) => (m.put('a', 1), m.b = 2, {expression}))({map})"), expected)]);
        }
    }
}

#[test]
fn strings_lists_and_json_have_javas_methods() {
    assert_reads(&[
        (r"['4000 0002'.replaceAll('\\d(?=.{4})', '*'), 'ab'.replaceFirst('(?i)A', '[$0\\$]')]", "**** 0002,[a$]b"),
        (
            "['a.b'.replaceAll(/[.]/g, '$&$&'), 'ab'.matches('a|ab'), 'ab'.matches('b'), 'é'.matches('\\\\p{L}')]",
            "a..b,true,false,true",
        ),
        (
            "[row.type.equals('insert'), 'A'.equalsIgnoreCase('a'), 'ab'.contains('b'), 'orders'.hashCode()]",
            "true,true,true,-1008770331",
        ),
        ("[data.tags.size(), data.tags.get(0), data.tags.contains('🍵'), data.tags.join('+')]", "2,a,true,a+🍵"),
        ("JSON.parse(data.doc.json)[2] + JSON.parse(data.doc)[2]", "2"),
        ("['Zoe'.compareTo('Zz'), 'a'.compareTo('abc'), 'a'.compareToIgnoreCase('A'), ' '.isBlank()]", "-11,-2,0,true"),
        (r"'a[b'.replaceAll('(?<x>a)[\\[]', '${x}!')", "a!b"),
    ]);
    for (pattern, lack) in [(r"\\Qa\\E", r"no \Q"), (r"\\x{61}", r"no \x{"), ("[a-z&&[^b]]", "no classes within")] {
        assert_fails(&format!("'a'.replaceAll('{pattern}', '')"), LIMITS, &["test.js:2:", lack]);
    }
}

#[test]
fn dates_are_read_as_in_nashorn() {
    assert_reads(&[
        ("[+new Date('0000-00-00 00:00:00'), Date.parse('2025-06-00'), Date.parse('2025/00/01')]", "NaN,NaN,NaN"),
        ("[+new Date('2025-06-15T17:06:40'), Date.parse('2025-06-15T17:06:40+08:00')]", "1750007200000,1749978400000"),
        ("new Date('2025-06-15 17:06:40.120') - new Date(2025, 5, 15, 17, 6, 40)", "120"),
        ("[new Date() instanceof Date, new Date(5).constructor === Date, Date.now() > 0]", "true,true,true"),
    ]);
}

#[test]
fn what_only_nashorn_reads_so_is_rewritten() {
    let each = |all| format!("(() => {{ var seen = []; for each (var it in {all}) seen.push(it); return seen; }})()");
    let loops = [
        ("data.tags", "a,🍵"),
        ("(state.put('k', ')'), state)", ")"),
        ("(row.old_data.a = 1, row.old_data.keySet())", "a"),
        ("{a: 1, b: 2}", "1,2"),
        ("null", ""),
    ];
    loops.into_iter().for_each(|(all, seen)| assert_reads(&[(&each(all), seen)]));
    assert_reads(&[
        ("[data.name.length(), {length: () => 3}.length()]", "6,3"),
        (
            "[data.total + '', '' + data.get('fine'), data.total + '_' + data['tiny'] + '!']",
            "19.90,1.000000000000000001,19.90_0E-8!",
        ),
        (
            "[1 + data.total + '', '' + data.total * 2, 3 - '1' + data.total, data.total + '12'.length]",
            "20.9,39.8,21.9,21.9",
        ),
        (
            "['' + typeof data.total, '' + new Number(1), '' + data.id++, (function () { return(data.id) + ''; })()]",
            "object,1,7,8",
        ),
        (
            "data.id = 1234567890123456789n, [data.id == 1234567890123456789, data.id != 1234567890123456788]",
            "true,true",
        ),
        ("[9223372036854775807 / 2 > 0, 1000000000000000000 / 1e9]", "true,1000000000"),
        ("/(y+)(x)?/.test('yyyy-MM'), [RegExp.$1, RegExp.$2, ('ab'.replace(/(b)/, ''), RegExp.$1)]", "yyyy,,b"),
        (
            r"['a.length() 1234567890123456789', /'.length()/.source /* ' */, 4 / 2 + '/' + data.total]",
            "a.length() 1234567890123456789,'.length(),2/19.90",
        ),
    ]);
}

#[test]
fn a_row_that_is_kept_stays_what_it_was() {
    let mut editor = start(
        "if (state.last) data.before = state.last.id; state.last = data; data.own = [row];  row.suppress();",
        LIMITS,
    );
    for id in 0..5000 {
        let mut draft = draft();
        draft.data.put("id", &Datum::Integer(id));
        editor.edit(&mut draft).unwrap();
        assert_eq!(draft.data.get("before").unwrap(), (id > 0).then_some(Datum::Integer(id - 1)));
    }
}

#[test]
fn rows_that_are_kept_share_their_statement() {
    let (mut editor, query) = (start("state.put(state.size(), data);", LIMITS), Arc::<str>::from("x".repeat(100_000)));
    for _ in 0..500 {
        editor.edit(&mut Draft { query: Some(Arc::clone(&query)), ..draft() }).unwrap();
    }
}

#[test]
fn each_occasion_has_its_function() {
    let called = |source: &str, kind| {
        let mut draft = draft();
        (draft.metadata.kind, draft.query) = (kind, Some(Arc::from("nothing")));
        load(source, LIMITS).unwrap().start().unwrap().edit(&mut draft).unwrap();
        draft.query.unwrap().to_string()
    };
    let ddl = || DraftKind::Ddl { sql: "DROP".into(), change: r#"{"def":{"columns":[{"name":"a"}]}}"#.into() };
    let row = "const process_row = (it) => { it.query = 'row ' + it.type; };";
    let others = "function process_ddl(it) { it.query = it.sql + it.change.get('def').columns.get(0).name; }
        function process_heartbeat(it) { it.query = it.heartbeat; }";
    assert_eq!([called(row, ddl()), called(row, DraftKind::Heartbeat(5))], ["row ddl", "nothing"]);
    assert_eq!([called(others, ddl()), called(others, DraftKind::Heartbeat(5))], ["DROPa", "5"]);
    assert_eq!(called(others, DraftKind::Row("insert")), "nothing");
}

#[test]
fn a_failure_names_its_line() {
    for (body, parts) in [
        ("\ndata.nope.trim();", &["test.js:3:", "TypeError"][..]),
        ("throw 'plain\\ntext';", &["test.js:2:", r"plain\ntext"]),
        ("throw new Error(data.name);", &["test.js:2:", "Error: Zoë"]),
        ("Java.type('java.util.Date');", &["test.js:2:", "Java is not defined", "Nashorn"]),
        ("new java.util.Date();", &["test.js:2:", "Nashorn"]),
        ("(function again() { again(); })();", &["test.js:2:", "stack"]),
        ("data.own = data;", &["test.js", "circular"]),
        ("Promise.resolve().then(() => row.suppress());", &["test.js", "promises"]),
        ("return (async () => { throw 1; })();", &["test.js", "promises"]),
    ] {
        assert_fails(body, LIMITS, parts);
    }
}

#[test]
fn time_is_limited_and_cannot_be_caught() {
    let limits = Limits { time: Duration::from_millis(20), ..LIMITS };
    for body in ["for (;;) try { for (;;); } catch (error) {}", "/(a*)*b/.test('a'.repeat(50));"] {
        assert_fails(body, limits, &["near test.js:", "20 ms", "--javascript_timeout"]);
    }
}

#[test]
fn memory_is_limited_wherever_it_goes() {
    for body in [
        "'x'.repeat(1e7);",
        "for (var all = [];;) all = [all];",
        "state.put(state.size(), 'x'.repeat(1e4));",
        "for (var text = 'x'.repeat(1e5), n = 0;; n++) data.put(n, text);",
        "data.pad = 'x'.repeat(1e4); state.put(state.size(), data);",
    ] {
        assert_fails(body, LIMITS, &["test.js", "--javascript_memory"]);
    }
}

#[test]
fn a_script_that_cannot_run_is_refused_when_it_is_loaded() {
    for (source, parts) in [
        ("\nfunction process_row( {", ["test.js:2:", "SyntaxError"]),
        ("for each (var a in\n[1] {}", ["test.js:2:", "SyntaxError"]),
        ("var Date = Java.type('java.util.Date');", ["test.js:1:", "Nashorn"]),
        ("var process_ddl = 1;", ["process_ddl", "must be a function"]),
    ] {
        let error = load(source, LIMITS).unwrap_err().to_string();
        assert!(parts.iter().all(|part| error.contains(part)), "{source}: {error}");
    }
    let doubts = |source| load(source, LIMITS).unwrap().doubts().count();
    assert_eq!(
        [doubts("function process_ddl() { sloppy = 010; }"), doubts("function f() { Java.type('a'); }")],
        [0, 2]
    );
}
