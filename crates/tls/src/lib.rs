//! The client's side of TLS, the same for servers and for brokers: whom to trust, how to prove who we are, and what a
//! failed handshake means.

mod config;
mod options;
mod refusal;
mod verifier;

pub use config::{SetupError, client_config};
pub use options::{SslMode, TlsOptions};
pub use refusal::Refusal;
