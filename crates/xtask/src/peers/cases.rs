//! The SQL cases through the real Debezium and through rowtide. Each difference must have its reason in `differences.txt`.
//!
//! Both write JSON with schemas into one topic each, so that their messages have one order. A program that fails is
//! replaced by one that starts at the present.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use rowtide_testkit::{Connect, Kafka, Record, Rowtide, Server, TopicReader, cases, wait_until};
use serde_json::{Value, json};

use super::{PREFIX, as_debezium};

pub(super) const MAX_MESSAGE_BYTES: usize = 100 << 20;

const CASES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../cases");
/// Each line has a case, the place in a message, and the reason, between ` | `.
const EXPLAINED: &str = include_str!("differences.txt");
const BETWEEN_MARKS: Duration = Duration::from_millis(500);
/// The places of the differences that end the comparison of a case.
const FAILURES: [&str; 2] = ["rowtide stops", "Debezium fails"];

pub(super) fn run(program: &Path, server: &Server, kafka: &Kafka) -> Result<()> {
    let connect = Connect::start(kafka);
    let mut pair = None;
    let mut unexplained = 0;
    let mut scripts = cases::named_scripts(Path::new(CASES), server.kind());
    scripts.retain(|(name, _)| cases::is_selected("ROWTIDE_CASES", name));
    for (name, script) in &scripts {
        let running = pair.get_or_insert_with(|| Pair::start(program, server, kafka, &connect));
        server.script(script);
        let differences = running.differences();
        if FAILURES.iter().any(|place| differences.contains_key(*place)) {
            pair.take().inspect(|pair| pair.delete_connector());
        }
        if differences.is_empty() {
            println!("{name}: the same");
        }
        for (place, example) in differences {
            let reason = reason_for(name, &place);
            unexplained += usize::from(reason.is_none());
            println!("{name} | {place} | {}", reason.map_or(format!("UNEXPLAINED: {example}"), str::to_owned));
        }
    }
    ensure!(unexplained == 0, "{unexplained} differences have no reason in differences.txt");
    println!("{} cases, and every difference has its reason", scripts.len());
    Ok(())
}

fn reason_for(case: &str, place: &str) -> Option<&'static str> {
    EXPLAINED.lines().find_map(|line| match Vec::from_iter(line.splitn(3, " | "))[..] {
        [name, start, reason] if name == case && place.starts_with(start) => Some(reason),
        _ => None,
    })
}

/// A connector and an instance with the same settings.
struct Pair<'a> {
    server: &'a Server,
    connect: &'a Connect<'a>,
    connector: String,
    instance: Rowtide<'a>,
    /// Debezium's, and rowtide's. Each has how many of its records have been compared.
    readers: [(TopicReader, usize); 2],
}

impl<'a> Pair<'a> {
    fn start(program: &Path, server: &'a Server, kafka: &Kafka, connect: &'a Connect<'a>) -> Self {
        server.drop_databases();
        let topics = [kafka.new_topic(1), kafka.new_topic(1)];
        let shared = |topic: &str| {
            [
                ("include.schema.changes", "false".to_owned()),
                ("transforms", "route".to_owned()),
                ("transforms.route.type", "org.apache.kafka.connect.transforms.RegexRouter".to_owned()),
                ("transforms.route.regex", ".*".to_owned()),
                ("transforms.route.replacement", topic.to_owned()),
                // Under the default, rowtide stops at a value that Debezium turns negative.
                ("bigint.unsigned.handling.mode", "precise".to_owned()),
            ]
        };
        let connector = topics[0].clone();
        let mut settings = connect.source(server, PREFIX);
        settings["schema.history.internal.kafka.topic"] = json!(format!("history-{connector}"));
        settings["producer.override.max.request.size"] = json!(MAX_MESSAGE_BYTES.to_string());
        settings["producer.override.buffer.memory"] = json!(MAX_MESSAGE_BYTES.to_string());
        settings["poll.interval.ms"] = json!("20");
        settings["errors.max.retries"] = json!("0");
        shared(&topics[0]).into_iter().for_each(|(name, value)| settings[name] = json!(value));
        connect.put(&connector, &settings);

        let mut instance = as_debezium(Rowtide::new(program, server)).with_kafka(kafka, &[&topics[1]]);
        instance.unset("kafka_topic").set("kafka.max.request.size", MAX_MESSAGE_BYTES);
        instance.set("kafka.buffer.memory", MAX_MESSAGE_BYTES).set("kafka_create_topics", true);
        for (name, value) in shared(&topics[1]) {
            instance.set(&format!("debezium.{name}"), value);
        }
        instance.launch().wait_until_following();
        let readers = topics.map(|topic| (kafka.reader(&[&topic]), 0));
        let mut pair = Self { server, connect, connector, instance, readers };
        let mut marked = None::<Instant>;
        connect.wait_until(&pair.connector, "Debezium to follow", || {
            if marked.is_none_or(|at| at.elapsed() > BETWEEN_MARKS) {
                server.set_mark();
                marked = Some(Instant::now());
            }
            !pair.readers[0].0.read().is_empty()
        });
        pair
    }

    /// Connect keeps the offsets of a deleted connector, but each has a name of its own.
    fn delete_connector(&self) {
        self.connect.call("DELETE", &format!("/connectors/{}", self.connector), &Value::Null);
    }

    /// The places at which the new messages differ, each with an example.
    fn differences(&mut self) -> BTreeMap<String, String> {
        let mark = self.server.set_mark();
        let mut failure = None;
        wait_until("both to catch up", || {
            let of_rowtide = (!self.instance.is_running()).then(|| (FAILURES[0], self.instance.log()));
            let causes = |trace: String| Vec::from_iter(trace.lines().filter(|line| !line.starts_with('\t'))).join(" ");
            failure =
                of_rowtide.or_else(|| self.connect.failure(&self.connector).map(|trace| (FAILURES[1], causes(trace))));
            let has_mark =
                |reader: &mut TopicReader| reader.read().last().is_some_and(|last| last.value.contains(&mark));
            failure.is_some() || self.readers.iter_mut().all(|(reader, _)| has_mark(reader))
        });
        if let Some((place, cause)) = failure {
            return [(place.to_owned(), cause)].into();
        }
        let [theirs, ours] = self.readers.each_mut().map(|(reader, compared)| {
            let fresh = &reader.read()[*compared..];
            *compared += fresh.len();
            Vec::from_iter(fresh.iter().filter(|record| !record.key.contains(".probe.marks.")).map(parse))
        });
        let mut differences = BTreeMap::new();
        if theirs.len() != ours.len() {
            let outline = |messages: &[Value]| {
                let each = messages.iter().map(|it| &it["value"]["payload"]).take(60);
                Vec::from_iter(each.map(|it| format!("{}:{}", it["source"]["table"], it["op"]).replace('"', "")))
                    .join(" ")
            };
            differences.insert("count".to_owned(), format!("{} against {}", outline(&theirs), outline(&ours)));
            return differences;
        }
        theirs.iter().zip(&ours).for_each(|(theirs, ours)| compare("", theirs, ours, &mut differences));
        differences
    }
}

/// A record without the readings of its writer's clock.
fn parse(record: &Record) -> Value {
    let [key, mut value] =
        [&record.key, &record.value].map(|text| serde_json::from_str::<Value>(text).unwrap_or_default());
    if let Some(payload) = value.get_mut("payload").and_then(Value::as_object_mut) {
        payload.retain(|name, _| !name.starts_with("ts_"));
    }
    json!({"key": key, "value": value})
}

/// A field of a schema is known by its name. Both images of a row count as one place.
fn compare(place: &str, theirs: &Value, ours: &Value, differences: &mut BTreeMap<String, String>) {
    let inner = |name: &str| format!("{place}/{}", if ["before", "after"].contains(&name) { "row" } else { name });
    match (theirs, ours) {
        _ if theirs == ours => {}
        (Value::Object(left), Value::Object(right)) => {
            for name in left.keys().chain(right.keys()) {
                let inner = if name == "fields" { place.to_owned() } else { inner(name) };
                let absent = json!("(absent)");
                compare(&inner, left.get(name).unwrap_or(&absent), right.get(name).unwrap_or(&absent), differences);
            }
        }
        (Value::Array(left), Value::Array(right)) if left.len() == right.len() => {
            for (theirs, ours) in left.iter().zip(right) {
                compare(&inner(theirs["field"].as_str().unwrap_or("item")), theirs, ours, differences);
            }
        }
        _ => {
            let example = || format!("{:.300} against {:.300}", theirs.to_string(), ours.to_string());
            differences.entry(place.to_owned()).or_insert_with(example);
        }
    }
}
