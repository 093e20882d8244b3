//! `/diagnostic`. Requests that overlap share one run, so that however many there are, one thread waits for it.

use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::extract::State;
use axum::http::{StatusCode, Uri};
use axum::response::Response;
use axum::routing::{MethodRouter, get};
use rowtide::{Diagnosis, Monitor};
use tokio::sync::Mutex;
use tokio::task::spawn_blocking;

use super::routes::json;

/// Maxwell's status for a failure of optional checks alone.
const PARTLY_FAILED: u16 = 299;

#[derive(Clone)]
struct Runs {
    monitor: Monitor,
    timeout: Duration,
    /// The last result, and when it came. Locked during a run.
    last: Arc<Mutex<Option<(Instant, Diagnosis)>>>,
}

pub(super) fn route(monitor: Monitor, timeout: Duration) -> MethodRouter {
    get(answer).with_state(Runs { monitor, timeout, last: Arc::default() })
}

async fn answer(State(Runs { monitor, timeout, last }): State<Runs>, uri: Uri) -> Result<Response, StatusCode> {
    let arrived = Instant::now();
    let mut last = last.lock_owned().await;
    let diagnosis = match &*last {
        Some((ended, diagnosis)) if *ended > arrived => diagnosis.clone(),
        _ => {
            // The lock goes with the run, which goes on if this client leaves.
            let run = move || {
                let diagnosis = monitor.diagnose(timeout);
                *last = Some((Instant::now(), diagnosis.clone()));
                diagnosis
            };
            spawn_blocking(run).await.map_err(|_| StatusCode::INTERNAL_SERVER_ERROR)?
        }
    };
    Ok(json(status(diagnosis.success, diagnosis.mandatory_failed), "text/json", &diagnosis, &uri))
}

fn status(success: bool, mandatory_failed: bool) -> StatusCode {
    match (success, mandatory_failed) {
        (true, _) => StatusCode::OK,
        (false, true) => StatusCode::SERVICE_UNAVAILABLE,
        (false, false) => StatusCode::from_u16(PARTLY_FAILED).expect("it has three digits"),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn an_optional_failure_has_a_status_of_its_own() {
        let statuses =
            [(true, false), (false, false), (false, true)].map(|(all, mandatory)| super::status(all, mandatory));
        assert_eq!(statuses.map(u16::from), [200, 299, 503]);
    }
}
