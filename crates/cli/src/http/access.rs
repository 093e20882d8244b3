//! Who may use a route that changes something.
//!
//! Loopback keeps other machines out, but not a web page in a browser on this one. Such a page can send a request to
//! another site, which the browser marks with `Origin` or `Sec-Fetch-Site`; or it can point its own name at loopback,
//! which leaves that name in `Host`. A page cannot forge any of the three.

use std::net::IpAddr;

use axum::http::header::{AUTHORIZATION, HOST, ORIGIN};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, StatusCode};
use rowtide::{Access, Secret};
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

/// Refuses with a status and a remedy.
pub(super) fn check(access: &Access, headers: &HeaderMap) -> Result<(), (StatusCode, &'static str)> {
    match access {
        Access::Token(token) if !bears(token, headers) => {
            Err((StatusCode::UNAUTHORIZED, "send the value of `http_token` as `Authorization: Bearer TOKEN`"))
        }
        Access::Loopback if is_from_page(headers) || !names_loopback(headers) => Err((
            StatusCode::FORBIDDEN,
            "without `http_token`, a request must name a loopback host and must not come from a web page",
        )),
        Access::Token(_) | Access::Loopback => Ok(()),
    }
}

fn bears(token: &Secret, headers: &HeaderMap) -> bool {
    let credentials = headers.get(AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
    // Digests are compared, so that the time does not tell the token's length either.
    credentials.is_some_and(|(scheme, given)| {
        scheme.eq_ignore_ascii_case("bearer")
            && Sha256::digest(given.trim()).as_slice().ct_eq(&Sha256::digest(token.expose())).into()
    })
}

fn is_from_page(headers: &HeaderMap) -> bool {
    // `none` is an address that the user has typed.
    headers.contains_key(ORIGIN) || headers.get("sec-fetch-site").is_some_and(|site| site != "none")
}

fn names_loopback(headers: &HeaderMap) -> bool {
    headers.get(HOST).and_then(|host| Authority::try_from(host.as_bytes()).ok()).is_some_and(|authority| {
        let host = authority.host().trim_matches(['[', ']']);
        host.eq_ignore_ascii_case("localhost") || host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
    })
}
