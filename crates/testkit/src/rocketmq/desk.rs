//! RocketMQ's own Java client, in a JVM that stays up and takes requests.

use std::fs::File;
use std::io::{self, BufRead, BufReader, PipeReader, PipeWriter, Write};

use anyhow::Result;
use parking_lot::Mutex;
use serde::de::DeserializeOwned;

use super::{RocketMqPrograms, RocketMqVersion};
use crate::process::{Process, read_log};
use crate::{ACCESS_KEY, Folder, PASSWORD};

const LOG_FILE: &str = "desk.log";

pub(super) struct Desk {
    pipes: Mutex<(PipeWriter, BufReader<PipeReader>)>,
    _process: Process,
    folder: Folder,
}

impl Desk {
    /// The client of 5.x speaks to servers of both releases.
    pub(super) fn open(name_server: &str, is_tuned: bool) -> Result<Self> {
        let (folder, (input, requests), (replies, output)) = (Folder::create(), io::pipe()?, io::pipe()?);
        let mut java = RocketMqPrograms::obtain()?.java(RocketMqVersion::V5, &folder, is_tuned)?;
        java.arg(format!("-Drocketmq.namesrv.addr={name_server}")).args(["Desk", name_server, ACCESS_KEY, PASSWORD]);
        let process = Process::spawn(java.stdin(input).stdout(output).stderr(File::create(folder.join(LOG_FILE))?))?;
        Ok(Self { pipes: Mutex::new((requests, BufReader::new(replies))), _process: process, folder })
    }

    /// The result, or the exception that the client has thrown. `Desk.java` lists the requests.
    #[track_caller]
    pub(super) fn ask<T: DeserializeOwned>(&self, words: &[&str]) -> Result<T, String> {
        let ((requests, replies), mut reply) = (&mut *self.pipes.lock(), String::new());
        let exchange = writeln!(requests, "{}", serde_json::json!(words)).and_then(|()| replies.read_line(&mut reply));
        match exchange.map(|_| serde_json::from_str(&reply)) {
            Ok(Ok(outcome)) => outcome,
            _ => panic!("the Java client answers {words:?} with {reply:?}:\n{}", read_log(&self.folder.join(LOG_FILE))),
        }
    }
}
