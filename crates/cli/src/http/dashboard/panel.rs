//! A part of the dashboard that has to be fetched from a server.
//!
//! A page gets the last outcome at once, and never waits. If that is old enough, its request starts the next fetch. So
//! at most one is under way, a server that hangs holds one thread, and none is asked anything while no page is open.

use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::task::spawn_blocking;
use tracing::debug;

/// An outcome that is overdue by this much, since no page was open or the server hangs, is not shown as the present.
const STALE: Duration = Duration::from_secs(15);

pub(super) struct Panel {
    /// The time from the end of one fetch to the start of the next.
    pause: Duration,
    fetch: Box<dyn Fn() -> BoxFuture<'static, Option<Value>> + Send + Sync>,
    slot: Arc<Mutex<Slot>>,
}

#[derive(Default)]
struct Slot {
    is_fetching: bool,
    last: Option<(Instant, Option<Value>)>,
}

impl Panel {
    /// `fetch` gives `None` if it fails.
    pub(super) fn new<F>(pause: Duration, fetch: impl Fn() -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Option<Value>> + Send + 'static,
    {
        Self { pause, fetch: Box::new(move || fetch().boxed()), slot: Arc::default() }
    }

    /// An error's text may name accounts and paths, so only the log gets it.
    pub(super) fn blocking(
        pause: Duration,
        fetch: impl Fn() -> Result<Value, rowtide_engine::Error> + Send + Sync + 'static,
    ) -> Self {
        let fetch = Arc::new(move || fetch().inspect_err(|error| debug!("the dashboard lacks a part: {error}")).ok());
        Self::new(pause, move || {
            let fetch = Arc::clone(&fetch);
            spawn_blocking(move || fetch()).map(|outcome| outcome.ok().flatten())
        })
    }

    pub(super) fn show(&self) -> Value {
        let mut slot = self.slot.lock();
        slot.last.take_if(|(ended, _)| ended.elapsed() > self.pause + STALE);
        if !slot.is_fetching && slot.last.as_ref().is_none_or(|(ended, _)| ended.elapsed() >= self.pause) {
            slot.is_fetching = true;
            let slot = Arc::clone(&self.slot);
            let fetch = (self.fetch)();
            tokio::spawn(async move {
                let outcome = fetch.await;
                *slot.lock() = Slot { is_fetching: false, last: Some((Instant::now(), outcome)) };
            });
        }
        match &slot.last {
            Some((ended, Some(value))) => {
                json!({"state": "ready", "age_seconds": ended.elapsed().as_secs(), "value": value})
            }
            Some((_, None)) => json!({"state": "failed"}),
            None => json!({"state": "pending"}),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicU64, Ordering};

    use tokio::runtime;
    use tokio::sync::Semaphore;
    use tokio::task::yield_now;

    use super::*;

    /// Shows a panel a hundred times while its fetch hangs, and as often once that has ended. Returns how many began.
    fn fetches(pause: Duration) -> u64 {
        let (count, gate) = (Arc::new(AtomicU64::new(0)), Arc::new(Semaphore::new(0)));
        let (counted, held) = (Arc::clone(&count), Arc::clone(&gate));
        let panel = Panel::new(pause, move || {
            counted.fetch_add(1, Ordering::Relaxed);
            Arc::clone(&held).acquire_owned().map(|turn| turn.ok().map(|turn| turn.forget()).map(|()| json!(7)))
        });
        runtime::Builder::new_current_thread().build().unwrap().block_on(async {
            for expected in ["pending", "ready"] {
                for _ in 0..100 {
                    assert_eq!(panel.show()["state"], expected);
                    yield_now().await;
                }
                if expected == "pending" {
                    gate.add_permits(1);
                    while panel.slot.lock().is_fetching {
                        yield_now().await;
                    }
                }
            }
        });
        count.load(Ordering::Relaxed)
    }

    #[test]
    fn requests_share_one_fetch_and_never_wait_for_it() {
        assert_eq!([Duration::from_secs(3600), Duration::ZERO].map(fetches), [1, 2]);
    }
}
