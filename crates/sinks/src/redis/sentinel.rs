//! Asking the sentinels where the master is, and how many replicas could take its place.

use std::time::Duration;

use futures_util::stream::{FuturesUnordered, StreamExt};
use rowtide_tls::TlsOptions;

use super::Sentinels;
use super::connection::Connection;
use crate::Endpoint;
use crate::broker::pipelined::Setback;

const PATIENCE: Duration = Duration::from_secs(3);

pub(super) struct Survey {
    pub(super) master: Endpoint,
    /// How many replicas could be promoted.
    pub(super) heirs: usize,
}

/// What one sentinel believes.
struct View {
    /// Goes up with each failover.
    epoch: u64,
    master: Endpoint,
    replicas: usize,
    replicas_up: usize,
}

/// Asks all at once, and waits for half of them, so that one that hangs delays nothing.
pub(super) async fn survey(sentinels: &Sentinels, tls: &TlsOptions) -> Result<Survey, Setback> {
    let mut answers: FuturesUnordered<_> = sentinels.endpoints.iter().map(|at| view(sentinels, at, tls)).collect();
    let (mut views, mut setbacks, half) = (Vec::new(), Vec::new(), sentinels.endpoints.len().div_ceil(2));
    while views.len() < half {
        match answers.next().await {
            Some(Ok(view)) => views.push(view),
            Some(Err(setback)) => setbacks.push(setback),
            None => break,
        }
    }
    // Fewer may be cut off together with the master, while the others promote a replica that these take for dead.
    let is_credible = views.len() >= half;
    let newest = views.into_iter().max_by_key(|view| (view.epoch, view.replicas_up));
    let View { master, replicas, replicas_up, .. } = newest.ok_or_else(|| Setback::of_all(&setbacks))?;
    Ok(Survey { master, heirs: if is_credible { replicas_up } else { replicas } })
}

async fn view(sentinels: &Sentinels, endpoint: &Endpoint, tls: &TlsOptions) -> Result<View, Setback> {
    let (name, login) = (&*sentinels.master_name, (&sentinels.login, "redis_sentinel_auth"));
    let mut sentinel = Connection::open(endpoint, tls, login, PATIENCE).await?;
    let state = sentinel.ask(&["SENTINEL", "MASTER", name]).await?;
    let replicas = sentinel.ask(&["SENTINEL", "SLAVES", name]).await?;
    // Asked last, and by the command that names a promoted replica soonest.
    let address = sentinel.ask(&["SENTINEL", "GET-MASTER-ADDR-BY-NAME", name]).await?;
    let read = || {
        let [host, port] = &address[..] else { return None };
        Some(View {
            epoch: values(&state, "config-epoch").next()?.parse().ok()?,
            master: Endpoint { host: host.clone(), port: port.parse().ok()? },
            replicas: values(&replicas, "flags").count(),
            replicas_up: values(&replicas, "flags").filter(|flags| !flags.contains("s_down")).count(),
        })
    };
    read().ok_or_else(|| sentinel.wire.garbled())
}

fn values<'a>(fields: &'a [String], name: &'a str) -> impl Iterator<Item = &'a String> {
    fields.chunks_exact(2).filter(move |pair| pair[0] == name).map(|pair| &pair[1])
}
