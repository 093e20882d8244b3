//! `/config`, which shows and replaces the filter.

use std::sync::Arc;

use axum::body::{Body, to_bytes};
use axum::extract::State;
use axum::http::header::WWW_AUTHENTICATE;
use axum::http::request::Parts;
use axum::http::{HeaderValue, Method, StatusCode};
use axum::response::Response;
use axum::routing::{MethodRouter, get};
use rowtide_engine::Monitor;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tracing::info;

use super::{access, routes};
use crate::http::Access;

const MAX_BODY_BYTES: usize = 256 << 10;

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Document {
    /// It must be there even if null, or a misspelt request would let every table through.
    #[serde(deserialize_with = "Option::deserialize")]
    filter: Option<String>,
}

struct Target {
    monitor: Monitor,
    access: Access,
}

pub(super) fn route(monitor: Monitor, access: Access) -> MethodRouter {
    get(answer).put(answer).post(answer).patch(answer).with_state(Arc::new(Target { monitor, access }))
}

async fn answer(State(target): State<Arc<Target>>, request: Parts, body: Body) -> Response {
    match target.act(&request, body).await {
        Ok(document) => routes::json(StatusCode::OK, "application/json", &document, &request.uri),
        Err((status, message)) => {
            let error = json!({"error": {"code": status.as_u16(), "message": message}});
            let mut response = routes::json(status, "application/json", &error, &request.uri);
            if status == StatusCode::UNAUTHORIZED {
                response.headers_mut().insert(WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
            }
            response
        }
    }
}

impl Target {
    async fn act(&self, request: &Parts, body: Body) -> Result<Document, (StatusCode, String)> {
        // Reading needs access too, since a rule can hold a column's value.
        access::check(&self.access, request).map_err(|(status, remedy)| (status, remedy.to_owned()))?;
        if !matches!(request.method, Method::GET | Method::HEAD) {
            self.replace(body).await.map_err(|message| (StatusCode::BAD_REQUEST, message))?;
        }
        Ok(Document { filter: Some(self.monitor.filter()).filter(|rules| !rules.is_empty()) })
    }

    async fn replace(&self, body: Body) -> Result<(), String> {
        let bytes = to_bytes(body, MAX_BODY_BYTES)
            .await
            .map_err(|cause| format!("error processing body: {cause} (it may have {MAX_BODY_BYTES} bytes)"))?;
        let Document { filter } =
            serde_json::from_slice(&bytes).map_err(|cause| format!("error processing body: {cause}"))?;
        self.monitor.set_filter(&filter.unwrap_or_default()).map_err(|cause| format!("invalid filter: {cause}"))?;
        info!("a request has changed the filter, until rowtide is started again");
        Ok(())
    }
}
