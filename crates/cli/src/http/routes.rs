//! Maxwell's paths, and the ones among them that only read.

use std::sync::Arc;
use std::time::SystemTime;

use axum::Router;
use axum::extract::State;
use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE};
use axum::http::{StatusCode, Uri};
use axum::response::{Html, IntoResponse, Response};
use axum::routing::{MethodRouter, any, get};
use rowtide_engine::Monitor;
use rowtide_monitor::Role;
use serde::Serialize;

use super::{dashboard, diagnostic, filter};
use crate::cluster::Exporter;
use crate::http::HttpOptions;

pub(super) fn all(options: &HttpOptions, monitor: Option<Monitor>) -> Router {
    let exporter = options.cluster.as_ref().map(Exporter::new);
    let mut routes: Vec<(&str, MethodRouter)> = Vec::new();
    let mut router = Router::new();
    if let Some(monitor) = monitor {
        if options.metrics {
            routes.extend([
                ("ping", get(async || reply(StatusCode::OK, "text/plain", "pong\n".to_owned()))),
                ("healthcheck", get(health).with_state(monitor.clone())),
                ("metrics", get(metrics).with_state(monitor.clone())),
                ("prometheus", get(prometheus).with_state((Some(monitor.clone()), exporter.clone()))),
            ]);
        }
        let diagnostic = |timeout| diagnostic::route(monitor.clone(), timeout, options.token.clone());
        routes.extend(options.diagnostic.map(|timeout| ("diagnostic", diagnostic(timeout))));
        if options.dashboard {
            let brokers = exporter.or_else(|| options.sink_brokers.as_ref().map(Exporter::new));
            router = dashboard::routes(options, &monitor, brokers, routes.iter().map(|(name, _)| *name).collect());
        }
        routes.extend(options.config.clone().map(|access| ("config", filter::route(monitor, access))));
    } else {
        routes.push(("metrics", get(prometheus).with_state((None, exporter))));
    }

    let prefix = &options.path_prefix;
    let index = Arc::new(Index::new(prefix, routes.iter().map(|(name, _)| *name)));
    let router = router.fallback_service(any(Index::show).with_state(index));
    routes.into_iter().fold(router, |router, (name, route)| router.route(&format!("{prefix}/{name}"), route))
}

pub(super) fn reply(status: StatusCode, content_type: &'static str, body: String) -> Response {
    (status, [(CONTENT_TYPE, content_type), (CACHE_CONTROL, "must-revalidate,no-cache,no-store")], body).into_response()
}

/// Indented if the query of `uri` says `pretty=true`.
pub(super) fn json(status: StatusCode, content_type: &'static str, body: &impl Serialize, uri: &Uri) -> Response {
    let is_pretty = uri.query().is_some_and(|query| query.split('&').any(|pair| pair == "pretty=true"));
    match if is_pretty { serde_json::to_string_pretty(body) } else { serde_json::to_string(body) } {
        Ok(text) => reply(status, content_type, text),
        Err(cause) => reply(StatusCode::INTERNAL_SERVER_ERROR, "text/plain", cause.to_string()),
    }
}

async fn metrics(State(monitor): State<Monitor>, uri: Uri) -> Response {
    json(StatusCode::OK, "application/json", &monitor.metrics(), &uri)
}

async fn prometheus(State((monitor, exporter)): State<(Option<Monitor>, Option<Exporter>)>) -> Response {
    let brokers = if let Some(exporter) = exporter { exporter.scrape().await } else { String::new() };
    let stream = monitor.map(|monitor| monitor.metrics().to_prometheus()).unwrap_or_default();
    reply(StatusCode::OK, "text/plain; version=0.0.4; charset=utf-8", stream + &brokers)
}

#[derive(Serialize)]
enum Health {
    MaxwellHealth {
        healthy: bool,
        #[serde(skip_serializing_if = "Option::is_none")]
        message: Option<String>,
        /// The role is given only under `ha`, so that the body is otherwise Maxwell's.
        #[serde(skip_serializing_if = "Option::is_none")]
        role: Option<&'static str>,
        /// The milliseconds that the check took.
        duration: u8,
        timestamp: String,
    },
}

async fn health(State(monitor): State<Monitor>, uri: Uri) -> Response {
    let message = monitor.health().err().map(|stall| stall.to_string());
    let healthy = message.is_none();
    let timestamp = humantime::format_rfc3339_millis(SystemTime::now()).to_string();
    let status = if healthy { StatusCode::OK } else { StatusCode::INTERNAL_SERVER_ERROR };
    let role = Some(monitor.role()).filter(|role| *role != Role::Single).map(Role::name);
    json(status, "application/json", &Health::MaxwellHealth { healthy, message, role, duration: 0, timestamp }, &uri)
}

/// The answer for any other path. Only the prefix itself is found, or a mistyped probe would pass for ever.
struct Index {
    prefix: String,
    page: String,
}

impl Index {
    /// A prefix has no character that HTML would need escaped.
    fn new<'a>(prefix: &str, names: impl Iterator<Item = &'a str>) -> Self {
        let links: String = names.map(|name| format!("<li><a href=\"{prefix}/{name}\">{name}</a></li>\n")).collect();
        let page = format!("<!DOCTYPE html>\n<title>rowtide</title>\n<h1>rowtide</h1>\n<ul>\n{links}</ul>\n");
        Self { prefix: prefix.to_owned(), page }
    }

    async fn show(State(index): State<Arc<Self>>, uri: Uri) -> Response {
        let rest = uri.path().strip_prefix(&index.prefix);
        let status = if matches!(rest, Some("" | "/")) { StatusCode::OK } else { StatusCode::NOT_FOUND };
        (status, Html(index.page.clone())).into_response()
    }
}
