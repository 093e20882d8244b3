//! The files of the page, and the headers that keep it to them.

use axum::Router;
use axum::http::header::{CONTENT_SECURITY_POLICY, REFERRER_POLICY, X_CONTENT_TYPE_OPTIONS};
use axum::http::{HeaderValue, StatusCode};
use axum::response::Response;
use axum::routing::get;

use crate::http::routes::reply;

/// Nothing from another origin and nothing inline; and with trusted types, no way from text to markup at all.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
    base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'";

const PAGE: &str = include_str!("web/index.html");
const STYLE: &str = "text/css; charset=utf-8";
const SCRIPT: &str = "text/javascript; charset=utf-8";

/// Each one's name, type and content.
const FILES: [(&str, &str, &str); 11] = [
    ("icon.svg", "image/svg+xml", include_str!("web/icon.svg")),
    ("page.css", STYLE, include_str!("web/page.css")),
    ("panels.css", STYLE, include_str!("web/panels.css")),
    ("pipeline.css", STYLE, include_str!("web/pipeline.css")),
    ("main.js", SCRIPT, include_str!("web/main.js")),
    ("chart.js", SCRIPT, include_str!("web/chart.js")),
    ("dom.js", SCRIPT, include_str!("web/dom.js")),
    ("format.js", SCRIPT, include_str!("web/format.js")),
    ("panels.js", SCRIPT, include_str!("web/panels.js")),
    ("pipeline.js", SCRIPT, include_str!("web/pipeline.js")),
    ("summary.js", SCRIPT, include_str!("web/summary.js")),
];

/// Addresses in the page are relative, so that it works behind a proxy that moves it to another path.
pub(super) fn routes(prefix: &str) -> Router {
    let page = |base: &str| {
        // A prefix has no character that HTML would need escaped.
        let page = PAGE.replace("\"dashboard/", &format!("\"{base}dashboard/"));
        get(async move || reply(StatusCode::OK, "text/html; charset=utf-8", page))
    };
    let mut router = Router::new().route(&format!("{prefix}/"), page(""));
    // As in Maxwell, the bare prefix is answered rather than redirected.
    if let Some((_, last)) = prefix.rsplit_once('/') {
        router = router.route(prefix, page(&format!("{last}/")));
    }
    FILES.into_iter().fold(router, |router, (name, kind, content)| {
        let file = get(async move || reply(StatusCode::OK, kind, content.to_owned()));
        router.route(&format!("{prefix}/dashboard/{name}"), file)
    })
}

pub(super) async fn guard(mut response: Response) -> Response {
    let headers =
        [(CONTENT_SECURITY_POLICY, POLICY), (X_CONTENT_TYPE_OPTIONS, "nosniff"), (REFERRER_POLICY, "no-referrer")];
    response.headers_mut().extend(headers.map(|(name, value)| (name, HeaderValue::from_static(value))));
    response
}
