//! An order of answers that no real broker gives on request. The tests of the `rowtide` binary have the real ones.

use std::collections::BTreeSet;
use std::io::{Read, Write};
use std::net::TcpListener;
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::Duration;

use rowtide_change::{Addressing, Batch, Subject, Template, TopicTemplate};
use rowtide_monitor::Tally;
use rowtide_rocketmq::{ClientOptions, Frame};
use rowtide_schema::TableName;
use serde_json::json;

use super::RocketMqOptions;
use super::sink::RocketMqSink;
use crate::{InFlight, Progress, Sink};

const BUSY: i32 = 2;
const UNFIT: i32 = 13;

impl Progress for () {
    fn merge(&mut self, (): Self) {}
}

/// The address of a name server that is also the broker of every topic. `answer` gives the code for a send to one.
fn server(mut answer: impl FnMut(&str) -> i32 + Send + 'static) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    let route = json!({
        "brokerDatas": [{"brokerName": "b", "brokerAddrs": {"0": address}}],
        "queueDatas": [{"brokerName": "b", "perm": 6, "writeQueueNums": 1}],
    });
    thread::spawn(move || {
        let (mut socket, _) = listener.accept()?;
        let mut length = [0; 4];
        while socket.read_exact(&mut length).is_ok() {
            let mut bytes = vec![0; u32::from_be_bytes(length) as usize];
            socket.read_exact(&mut bytes)?;
            let request = Frame::decode(&bytes).unwrap();
            // Only a send has this field, which is its topic.
            let code = request.fields.get("b").map_or(0, |topic| answer(topic));
            let body = route.to_string().into_bytes();
            let reply = Frame { code, opaque: request.opaque, is_reply: true, body, ..Frame::default() };
            socket.write_all(&[reply.encode_head().unwrap(), reply.body].concat())?;
        }
        std::io::Result::Ok(())
    });
    address
}

/// A batch with one message about `database`.
fn batch(addressing: &Addressing, database: &str) -> Batch {
    let mut batch = Batch::default();
    batch.bodies().extend_from_slice(b"{}");
    batch.address(&addressing.subject(&TableName::new(database, ""), Subject::DDL), 0..0, 0);
    batch.end_message();
    batch
}

#[test]
fn a_refused_dead_letter_stops_the_stream_though_that_of_an_earlier_message_comes_behind_it() {
    let mut has_seen_a_letter = false;
    let address = server(move |topic| {
        has_seen_a_letter |= topic == "letters";
        if topic == "earlier" && !has_seen_a_letter { BUSY } else { UNFIT }
    });
    let addressing = Addressing {
        dead_letter_topic: Some(TopicTemplate::new("letters")),
        ..Addressing::to(TopicTemplate::new("%{database}"))
    };
    let patience = Duration::from_secs(30);
    let options = RocketMqOptions {
        client: ClientOptions { query_timeout: patience, send_timeout: patience, ..ClientOptions::new(vec![address]) },
        addressing,
        tags: Template::new(""),
        group: "g".to_owned(),
        retired_brokers: BTreeSet::new(),
        skips_failures: false,
        ack_timeout: Some(patience),
    };
    let list = InFlight::new(1 << 20, Arc::default());
    let (sender, parcels) = mpsc::channel();
    for database in ["earlier", "later"] {
        let parcel = list.admit(batch(&options.addressing, database), (), None, Tally::default());
        sender.send(parcel.unwrap()).unwrap();
    }

    let context = crate::SinkContext {
        stream_id: uuid::Uuid::nil(),
        metrics: Arc::default(),
        carryover: crate::Carryover::default(),
        notes: crate::Notes::None,
        is_stopping: Arc::new(|| false),
    };
    let sink = RocketMqSink::new(&options, context);
    let error = sink.deliver(&parcels).unwrap_err().to_string();
    assert!(error.contains("Its dead letter is refused too") && error.contains("earlier"), "{error}");
    assert_eq!(list.take_progress(), None);
}
