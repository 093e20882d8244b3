//! Metrics, health, diagnostics and the HTTP port. Everything listens on loopback.

mod dashboard;
mod diagnostics;
mod filter;
mod metrics;
mod port;
mod reporters;

use std::collections::BTreeMap;
use std::io::{self, Read, Write};
use std::net::TcpStream;
use std::thread;
use std::time::Instant;

use rowtide_testkit::{PATIENCE, Port, Rowtide, Server, wait_for, wait_until};
use serde_json::Value;

use crate::rowtide;

/// An instance that is yet to be started, with metrics and diagnostics, and a client of its port.
fn monitored(server: &Server) -> (Rowtide<'_>, Http) {
    let http = Http::new();
    (http.serve(rowtide(server)), http)
}

/// Launches it with a standard output that takes nothing once the pipe is full, until the function returned is called.
pub(crate) fn launch_clogged(rowtide: &mut Rowtide<'_>) -> impl FnOnce() + use<> {
    let (mut reader, writer) = io::pipe().unwrap();
    rowtide.unset("producer").unset("output_file").launch_with_stdout(writer).wait_until_following();
    move || drop(thread::spawn(move || io::copy(&mut reader, &mut io::sink())))
}

pub(crate) struct Http(pub(crate) Port);

impl Http {
    pub(crate) fn new() -> Self {
        Self(Port::reserve())
    }

    pub(crate) fn port(&self) -> u16 {
        self.0.number()
    }

    /// Has an instance serve its metrics and diagnostics here.
    pub(crate) fn serve<'s>(&self, rowtide: Rowtide<'s>) -> Rowtide<'s> {
        rowtide.with("http_bind_address", "127.0.0.1").with("http_port", self.port()).with("http_diagnostic", true)
    }

    fn connect(&self) -> TcpStream {
        let socket = TcpStream::connect(("127.0.0.1", self.0.number())).unwrap();
        socket.set_read_timeout(Some(PATIENCE)).unwrap();
        socket
    }

    /// All that is answered to `request`. The server may hang up before it has read all of it.
    fn exchange(&self, request: &[u8]) -> String {
        let (mut socket, mut answer) = (self.connect(), Vec::new());
        let _ = socket.write_all(request);
        let _ = socket.read_to_end(&mut answer);
        String::from_utf8(answer).unwrap()
    }

    /// The status and the body. `headers` are whole lines, and may replace `Host`.
    #[track_caller]
    fn send(&self, method: &str, path: &str, headers: &str, body: &str) -> (u16, String) {
        let host = if headers.contains("Host:") { "" } else { "Host: 127.0.0.1\r\n" };
        let request =
            format!("{method} {path} HTTP/1.1\r\n{host}{headers}Content-Length: {}\r\n\r\n{body}", body.len());
        let answer = self.exchange(request.as_bytes());
        let (head, body) = answer.split_once("\r\n\r\n").expect("an answer");
        (head.split(' ').nth(1).unwrap().parse().unwrap(), body.to_owned())
    }

    #[track_caller]
    pub(crate) fn get(&self, path: &str) -> (u16, String) {
        self.send("GET", path, "", "")
    }

    #[track_caller]
    pub(crate) fn json(&self, path: &str) -> (u16, Value) {
        let (status, body) = self.get(path);
        (status, serde_json::from_str(&body).unwrap())
    }

    /// The value of a series of `/prometheus`, named with its labels.
    #[track_caller]
    pub(crate) fn figure(&self, series: &str) -> f64 {
        let text = self.get("/prometheus").1;
        let samples: BTreeMap<_, _> = text.lines().filter_map(|line| line.rsplit_once(' ')).collect();
        samples.get(series).unwrap_or_else(|| panic!("no {series} in {text}")).parse().unwrap()
    }

    #[track_caller]
    pub(crate) fn wait_for_figure(&self, series: &str, is_right: impl Fn(f64) -> bool) {
        wait_until(series, || is_right(self.figure(series)));
    }

    /// Waits until a look at the server, taken after this call, has found nothing to deliver.
    #[track_caller]
    pub(crate) fn wait_for_no_lag(&self) {
        let begun = Instant::now();
        wait_until("no lag", || {
            let figures = ["rowtide_lag_seconds", "rowtide_lag_bytes", "MaxwellMetrics_replication_lag"];
            begun.elapsed().as_secs() >= 2 && figures.map(|series| self.figure(series)) == [0.0; 3]
        });
    }

    /// Waits until `/healthcheck` fails, and returns why.
    #[track_caller]
    fn wait_for_stall(&self) -> String {
        let health = wait_for("a stall", || Some(self.json("/healthcheck")).filter(|(status, _)| *status == 500)).1;
        assert_eq!(health["MaxwellHealth"]["healthy"], false);
        health["MaxwellHealth"]["message"].as_str().unwrap().to_owned()
    }

    /// The status of `/diagnostic`, and the result of one check.
    #[track_caller]
    pub(crate) fn check(&self, name: &str) -> (u16, Value) {
        let (status, report) = self.json("/diagnostic");
        assert_eq!([&report["success"], &report["mandatoryFailed"]], [status == 200, status == 503], "{report}");
        let check = report["checks"].as_array().unwrap().iter().find(|check| check["name"] == name);
        (status, check.unwrap_or_else(|| panic!("no {name} in {report}")).clone())
    }

    #[track_caller]
    fn wait_for_status(&self, path: &str, status: u16) {
        wait_until(path, || self.get(path).0 == status);
    }
}
