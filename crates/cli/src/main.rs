//! The rowtide command: what a process needs around the engine, which is logs, signals, HTTP and an exit status.

mod bootstrap;
#[cfg_attr(not(feature = "rocketmq"), path = "cluster/left_out.rs")]
mod cluster;
mod command;
mod daemon;
mod doctor;
mod fleet;
mod http;
mod import;
mod listing;
mod logs;
mod names;
mod position;
mod progress;
mod replay;
mod signals;
mod verify;

use std::io::{self, Write};
use std::process::{self, ExitCode};
use std::{env, panic};

use rowtide_engine::{Config, Control, Monitor};
use tracing::error;

use command::{Command, Task};
use http::HttpOptions;
use logs::LogOptions;

/// The status that Rust gives a panic in the main thread.
const PANICKED: i32 = 101;

fn main() -> ExitCode {
    exit_on_panic();
    let mut notes = Vec::new();
    match Command::read(names::arguments(), env::vars_os(), &mut notes) {
        Ok(Command { task, log, daemon }) => {
            let ran = match daemon && !daemon::is_detached() {
                true => logs::start_briefly(&log, &notes).map(|()| detach()),
                false => logs::start(&log, &notes).map(|()| carry_out(task)),
            };
            ran.unwrap_or_else(|failure| {
                error!("{failure}");
                ExitCode::FAILURE
            })
        }
        Err(mistake) => {
            logs::to_stderr(&LogOptions::default(), &notes);
            // Without a stderr, the status is all that can be said.
            let _ = writeln!(io::stderr(), "rowtide: {mistake}\nSee `rowtide --help` for the options.");
            ExitCode::FAILURE
        }
    }
}

fn carry_out(task: Task) -> ExitCode {
    match task {
        Task::Print(text) => print(&text),
        Task::Follow(config, http) => under_control(|control| follow(*config, http.as_deref(), control)),
        Task::Doctor(doctor) => doctor::run(*doctor),
        Task::Import(order) => import::run(&order),
        Task::Position(command) => position::run(&command),
        Task::Bootstrap(order) => under_control(|control| bootstrap::run(&order, control)),
        Task::Verify(order) => under_control(|control| verify::run(&order, control)),
        Task::Replay(replay) => under_control(|control| replay::run(&replay, control)),
        Task::Fleet(options) => fleet::list(&options),
        #[cfg(feature = "rocketmq")]
        Task::ClusterList(options) => cluster::list(&options),
        #[cfg(feature = "rocketmq")]
        Task::ClusterExport(options) => cluster::export(&options),
    }
}

/// A thread that died alone would leave a process that looks well and delivers nothing.
fn exit_on_panic() {
    let report = panic::take_hook();
    panic::set_hook(Box::new(move |panic| {
        report(panic);
        // The log may be elsewhere than on stderr.
        error!("rowtide has crashed: {panic}");
        process::exit(PANICKED);
    }));
}

/// A reader that has seen enough, as in `rowtide --help | head`, is no failure.
fn print(text: &str) -> ExitCode {
    match io::stdout().write_all(text.as_bytes()) {
        Err(cause) if cause.kind() != io::ErrorKind::BrokenPipe => {
            let _ = writeln!(io::stderr(), "rowtide: cannot write to stdout: {cause}");
            ExitCode::FAILURE
        }
        _ => ExitCode::SUCCESS,
    }
}

fn print_json(report: &impl serde::Serialize) -> ExitCode {
    print(&(serde_json::to_string(report).expect("a report holds only strings and numbers") + "\n"))
}

fn detach() -> ExitCode {
    match daemon::start() {
        Ok(daemon::Started { pid, log }) => {
            print(&format!("rowtide started as pid {pid}; output goes to {}\n", log.display()))
        }
        Err(failure) => {
            error!("{failure}");
            ExitCode::FAILURE
        }
    }
}

/// Runs `task` with a control that signals act on.
fn under_control(task: impl FnOnce(&Control) -> ExitCode) -> ExitCode {
    let control = Control::default();
    if let Err(cause) = signals::forward_to(control.clone()) {
        error!("cannot listen for signals: {cause}");
        return ExitCode::FAILURE;
    }
    task(&control)
}

fn follow(config: Config, http: Option<&HttpOptions>, control: &Control) -> ExitCode {
    if let Some(options) = http
        && let Err(failure) = http::start(options, Some(Monitor::new(&config, control)))
    {
        error!("{failure}");
        return ExitCode::FAILURE;
    }
    match rowtide_engine::run(config, control, &rowtide_takeover::Configured) {
        Ok(()) => ExitCode::SUCCESS,
        Err(failure) => {
            error!("{failure}");
            ExitCode::from(failure.exit_code())
        }
    }
}
