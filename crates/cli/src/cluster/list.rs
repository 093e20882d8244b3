//! `rowtide cluster list`.

use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;
use std::time::SystemTime;

use rowtide::ClusterList;
use rowtide_rocketmq::{Client, ErrorKind};
use tokio::runtime;
use tokio::time::sleep;

use super::survey::{Report, survey};
use super::{json, table};

/// Moves to the top of the screen, and clears it.
const REDRAW: &str = "\x1b[H\x1b[J";

pub(crate) fn list(options: &ClusterList) -> ExitCode {
    let outcome = runtime::Builder::new_current_thread().enable_all().build().and_then(|runtime| {
        let outcome = runtime.block_on(show(options));
        // A resolver that hangs would hold the exit up.
        runtime.shutdown_background();
        outcome
    });
    match outcome {
        Ok(code) => code,
        Err(cause) if cause.kind() == io::ErrorKind::BrokenPipe => ExitCode::SUCCESS,
        Err(cause) => {
            complain(&format!("cannot show the list: {cause}"));
            ExitCode::FAILURE
        }
    }
}

async fn show(options: &ClusterList) -> io::Result<ExitCode> {
    let client = Client::new(options.client.clone());
    let redraws = options.interval.is_some() && !options.json && io::stdout().is_terminal();
    loop {
        let (text, complaints) = look(&client, options).await;
        write!(io::stdout(), "{}{text}", if redraws { REDRAW } else { "" })?;
        io::stdout().flush()?;
        complaints.iter().for_each(|complaint| complain(complaint));
        match options.interval {
            Some(interval) => sleep(interval).await,
            None => return Ok(if complaints.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE }),
        }
    }
}

/// What to print, and what has gone wrong.
async fn look(client: &Client, options: &ClusterList) -> (String, Vec<String>) {
    let mut brokers = match client.brokers().await {
        Ok(brokers) => brokers,
        Err(error) => return (String::new(), vec![format!("cannot ask a name server: {error}")]),
    };
    brokers.retain(|broker| options.cluster.as_ref().is_none_or(|cluster| *cluster == broker.cluster));
    let reports = survey(client, brokers).await;
    let text = match options {
        ClusterList { json: true, .. } => json::brokers(&reports),
        ClusterList { totals: true, .. } => table::totals(&reports),
        _ => table::load(&reports, SystemTime::now()),
    };
    (text, reports.iter().filter_map(complaint).collect())
}

fn complaint(Report { broker, figures }: &Report) -> Option<String> {
    let error = figures.as_ref().err()?;
    let remedy =
        if error.kind() == ErrorKind::Denied { ". Check --rocketmq_access_key and --rocketmq_secret_key" } else { "" };
    Some(format!("the broker {:?} (id {}) at {error}{remedy}", broker.name, broker.id))
}

fn complain(text: &str) {
    // Without a stderr, the status is all that can be said.
    let _ = writeln!(io::stderr(), "rowtide: {text}");
}
