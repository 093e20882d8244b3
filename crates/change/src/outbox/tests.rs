use super::topic::{Part, append_cleaned};
use super::*;
use crate::{Addressing, Batch, Template, TopicTemplate};

#[test]
fn keys_are_hashed_as_by_kafkas_java_producer() {
    let cases = [
        ("21", -973_932_308),
        ("abc", 479_470_107),
        ("foobar", -790_332_482),
        ("a-little-bit-long-string", -985_981_536),
    ];
    for (key, hash) in cases {
        assert_eq!(murmur2::hash(key.as_bytes()), hash & i32::MAX, "{key}");
    }
}

fn topic(template: &str, value: &str, broker: &TopicTemplate) -> String {
    let topic = EventTopic::parse(template, broker, vec!["positions".to_owned()]).unwrap();
    let mut name = String::new();
    for part in &topic.parts {
        match part {
            Part::Literal(text) => name.push_str(text),
            _ => append_cleaned(&mut name, value, broker),
        }
    }
    topic.finish(&mut name);
    name
}

#[test]
fn any_value_gives_a_name_that_a_broker_takes_and_has_no_use_for() {
    let kafka = &TopicTemplate::new("");
    let cases = [
        ("Order", "Order"),
        ("a.b c/订", "a.b_c__"),
        ("", "event-_"),
        ("..", "event-.."),
        ("__consumer_offsets", "event-__consumer_offsets"),
        ("%RETRY%g", "event-_RETRY_g"),
        ("TBW102", "event-TBW102"),
        ("positions", "event-positions"),
    ];
    for (value, expected) in cases {
        assert_eq!(topic("%{kind}", value, kafka), expected);
    }
    assert_eq!(topic("e.%{kind}", "__x", kafka), "e.__x");
    assert_eq!(topic("e.%{kind}", "a.*>", &TopicTemplate::of_subject("")), "e.a___");

    let verbatim = &TopicTemplate::verbatim(Template::new(""));
    assert_eq!(topic("e:%{kind}", "a b\0", verbatim), "e:a b_");
    let long = ["1", "2"].map(|ending| topic("e.%{kind}", &("订".repeat(100) + ending), verbatim));
    assert!(long[0] != long[1] && long[0].len() <= 127, "{long:?}");
}

#[test]
fn a_template_that_no_value_could_mend_is_refused() {
    for text in ["", "a..%{b}", "a b", "%{}", "%{a", "a:%{b}", &"x".repeat(119)] {
        assert!(EventTopic::parse(text, &TopicTemplate::new(""), Vec::new()).is_none(), "{text}");
    }
}

#[test]
fn tables_are_a_list_of_patterns() {
    let tables = OutboxTables::parse(" shop.outbox ,\r\n tenant_*.events,\n").unwrap();
    let contains = |database, table| tables.contains(&TableName::new(database, table));
    assert!(contains("shop", "outbox") && contains("tenant_7", "events") && !contains("shop", "events"));
    assert_eq!(Vec::from_iter(tables.names()), [TableName::new("shop", "outbox")]);
    assert!(["outbox", "a.b c.d", ""].iter().all(|text| OutboxTables::parse(text).is_err()));
}

/// A row is written as `<0>`, and becomes `<commit>`. `None` is a message without a body.
#[test]
fn a_row_stays_open_behind_events_and_holds_none_back() {
    let subject = Addressing::to(TopicTemplate::new("t")).subject(&TableName::new("d", "t"), "insert");
    let add = |batch: &mut Batch, key: &str, body: Option<&str>| {
        let start = batch.keys().len();
        batch.keys().extend(key.bytes());
        batch.address(&subject, start..start + key.len(), 0);
        let start = batch.bodies().len();
        batch.bodies().extend(body.unwrap_or_default().bytes());
        match (key, body) {
            ("row", Some(_)) => batch.end_row(start, start + 1..start + 2),
            ("row", None) => batch.end_tombstone(),
            _ => batch.end_event(body.is_some()),
        }
    };
    let show = |batch: &Batch| {
        let text = |bytes| str::from_utf8(bytes).unwrap();
        Vec::from_iter(batch.messages().map(|it| format!("{}={}", text(it.key), it.body.map_or("", text)))).join(" ")
    };
    let mut first = Batch::default();
    for (key, body) in [("a", Some("1")), ("row", Some("<0>")), ("row", None), ("b", None), ("c", Some("3"))] {
        add(&mut first, key, body);
    }
    let mut next = Batch::default();
    first.hand_over_open_row(&mut next);
    add(&mut next, "d", Some("4"));
    add(&mut next, "e", Some("5"));
    next.close_row(b"commit");
    assert_eq!([show(&first), show(&next)], ["a=1 b= c=3", "row=<commit> row= d=4 e=5"]);
    assert_eq!(first.lines(), b"1\n3\n");
}
