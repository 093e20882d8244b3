//! `rowtide import`: the report, and a status that says whether anything is left to do.

use std::process::ExitCode;

use rowtide_tools::import::Import;
use tracing::error;

use crate::print;

pub(crate) fn run(import: &Import) -> ExitCode {
    match import.run() {
        Ok(report) => {
            let printed = print(&report.to_string());
            if report.is_ready() { printed } else { ExitCode::FAILURE }
        }
        Err(failure) => {
            error!("{failure}");
            ExitCode::FAILURE
        }
    }
}
