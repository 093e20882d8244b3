//! One page in a headless Chromium, driven over the DevTools protocol: JSON messages that each end in a zero byte.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, PipeWriter, Write};
use std::path::Path;
use std::sync::mpsc::{self, Receiver};
use std::thread;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};

use super::Chromium;
use crate::Folder;
use crate::process::{Process, read_log};
use crate::wait::{PATIENCE, poll};

const LOG: &str = "log";

/// A browser with one page. It is killed on drop.
#[derive(Debug)]
pub struct Browser {
    commands: PipeWriter,
    messages: Receiver<Value>,
    last_id: u64,
    session: Option<String>,
    requests: Vec<String>,
    complaints: Vec<String>,
    _process: Process,
    folder: Folder,
}

impl Browser {
    /// Starts one, with an empty page.
    #[track_caller]
    pub fn start() -> Self {
        let folder = Folder::create();
        let ((input, commands), (answers, output)) = (io::pipe().expect("a pipe"), io::pipe().expect("a pipe"));
        let mut command = Chromium::obtain().expect("Chromium").command(folder.path());
        command.stdin(input).stdout(output).stderr(File::create(folder.join(LOG)).expect("a file"));
        let _process = Process::spawn(&mut command).expect("Chromium starts");
        drop(command);
        let (sender, messages) = mpsc::channel();
        thread::spawn(move || {
            let mut frames = BufReader::new(answers).split(0).map_while(Result::ok);
            frames.try_for_each(|frame| sender.send(serde_json::from_slice(&frame).unwrap_or_default()))
        });

        let (session, requests, complaints) = Default::default();
        let mut browser = Self { commands, messages, last_id: 0, session, requests, complaints, _process, folder };
        let target = browser.call("Target.createTarget", json!({"url": "about:blank"}));
        let attached = browser.call("Target.attachToTarget", json!({"targetId": target["targetId"], "flatten": true}));
        browser.session = attached["sessionId"].as_str().map(str::to_owned);
        for domain in ["Log", "Network", "Runtime"] {
            browser.call(&format!("{domain}.enable"), json!({}));
        }
        browser
    }

    /// Calls a method of the protocol, and returns its result.
    #[track_caller]
    pub fn call(&mut self, method: &str, parameters: Value) -> Value {
        self.try_call(method, parameters).unwrap_or_else(|error| panic!("{method} has failed: {error}"))
    }

    #[track_caller]
    fn try_call(&mut self, method: &str, parameters: Value) -> Result<Value, Value> {
        self.last_id += 1;
        let mut command = json!({"id": self.last_id, "method": method, "params": parameters});
        if let Some(session) = &self.session {
            command["sessionId"] = json!(session);
        }
        // If Chromium has gone, the missing answer says so with its log.
        let _ = self.commands.write_all(format!("{command}\0").as_bytes());
        loop {
            let Ok(mut message) = self.messages.recv_timeout(PATIENCE) else {
                panic!("Chromium does not answer {method}:\n{}", read_log(&self.folder.join(LOG)));
            };
            if message["id"] == self.last_id {
                return message.get("error").cloned().map_or_else(|| Ok(message["result"].take()), Err);
            }
            self.note(message["method"].as_str().unwrap_or_default(), &message["params"]);
        }
    }

    fn note(&mut self, event: &str, details: &Value) {
        match event {
            "Network.requestWillBeSent" => self.requests.extend(details["request"]["url"].as_str().map(str::to_owned)),
            "Runtime.exceptionThrown" => self.complaints.push(details.to_string()),
            "Log.entryAdded" if details["entry"]["level"] != "verbose" => self.complaints.push(details.to_string()),
            _ => {}
        }
    }

    /// Starts loading `url`.
    #[track_caller]
    pub fn open(&mut self, url: &str) {
        self.call("Page.navigate", json!({"url": url}));
    }

    /// Gives the page a screen of this width, on a system with a light or a dark theme.
    #[track_caller]
    pub fn set_screen(&mut self, width: u32, is_dark: bool) {
        let screen = json!({"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": width < 600});
        self.call("Emulation.setDeviceMetricsOverride", screen);
        let scheme = json!({"name": "prefers-color-scheme", "value": if is_dark { "dark" } else { "light" }});
        self.call("Emulation.setEmulatedMedia", json!({"features": [scheme]}));
    }

    /// The value of a JavaScript expression in the page, awaited if it is a promise.
    #[track_caller]
    pub fn evaluate(&mut self, expression: &str) -> Value {
        self.try_evaluate(expression).unwrap_or_else(|error| panic!("`{expression}` has failed: {error}"))
    }

    #[track_caller]
    fn try_evaluate(&mut self, expression: &str) -> Result<Value, Value> {
        let parameters = json!({"expression": expression, "returnByValue": true, "awaitPromise": true});
        let mut outcome = self.try_call("Runtime.evaluate", parameters)?;
        outcome.get("exceptionDetails").cloned().map_or_else(|| Ok(outcome["result"]["value"].take()), Err)
    }

    /// Waits until the first element that `selector` finds shows all of `words`. Any white space counts as one space.
    #[track_caller]
    pub fn wait_for_text(&mut self, selector: &str, words: &[&str]) {
        let expression = format!(r"document.querySelector({}).innerText.replace(/\s+/g, ' ')", json!(selector));
        let mut shown = Ok(Value::Null);
        let found = poll(|| {
            shown = self.try_evaluate(&expression);
            let text = shown.as_ref().ok()?.as_str()?;
            words.iter().all(|word| text.contains(word)).then_some(())
        });
        assert!(found.is_some(), "waited for {words:?} in {selector}, which has {shown:?}: {:?}", self.complaints);
    }

    /// The addresses that the page has asked for, as of the last call.
    pub fn requests(&self) -> &[String] {
        &self.requests
    }

    /// Its uncaught errors, failed requests and breaches of its security policy, as of the last call.
    pub fn complaints(&self) -> &[String] {
        &self.complaints
    }

    /// Writes the whole page as a PNG.
    #[track_caller]
    pub fn save_screenshot(&mut self, path: &Path) {
        let mut whole = self.call("Page.getLayoutMetrics", json!({}))["cssContentSize"].take();
        whole["scale"] = json!(1);
        let shot = self.call("Page.captureScreenshot", json!({"captureBeyondViewport": true, "clip": whole}));
        let picture = BASE64_STANDARD.decode(shot["data"].as_str().unwrap_or_default()).expect("base64");
        fs::write(path, picture).expect("the screenshot's folder is writable");
    }
}
