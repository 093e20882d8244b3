//! JSON over HTTP on loopback, for Connect and the registry.

use anyhow::Result;
use serde_json::Value;
use ureq::http::Request;

use crate::{PATIENCE, Port};

/// The status and the body of the answer. A body that is not JSON becomes a string, and `Value::Null` sends none.
pub(super) fn call(port: &Port, method: &str, path: &str, body: &Value) -> Result<(u16, Value)> {
    let config = ureq::Agent::config_builder().proxy(None).http_status_as_error(false).timeout_global(Some(PATIENCE));
    let request = Request::builder().method(method).uri(format!("http://127.0.0.1:{}{path}", port.number()));
    let body = if body.is_null() { String::new() } else { body.to_string() };
    let mut answer = config.build().new_agent().run(request.header("Content-Type", "application/json").body(body)?)?;
    let text = answer.body_mut().read_to_string()?;
    Ok((answer.status().as_u16(), serde_json::from_str(&text).unwrap_or(Value::String(text))))
}
