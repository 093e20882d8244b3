//! A client of schema registries that speak Confluent's API.
//!
//! Each call is one try at each of the registry's addresses, within a time limit. Whether to try again is for the caller,
//! which [`RegistryError::may_pass`] tells. Files of secrets and certificates are read for each call, since calls are rare
//! and those files are renewed.

mod error;
mod login;
#[cfg(test)]
mod tests;
mod transport;

use std::time::Duration;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use rowtide_tls::TlsOptions;
use serde_json::{Value, json};

pub use error::RegistryError;
pub use login::{Address, Login, Secret};

/// All but the characters of a Kafka topic.
const ESCAPED_IN_PATHS: &AsciiSet = &NON_ALPHANUMERIC.remove(b'.').remove(b'_').remove(b'-');

/// A registry, and how to log in to it. `Debug` shows no secret.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Registry {
    /// They are tried in order.
    pub addresses: Vec<Address>,
    /// Without one, an address's own user and password are used, if it has any.
    pub login: Option<Login>,
    /// The files for `https`.
    pub tls: TlsOptions,
    /// How long one address has to answer.
    pub timeout: Duration,
}

impl Registry {
    /// Adds `schema` to `subject`, unless it is there, and returns its id.
    pub fn register(&self, subject: &str, schema: &str) -> Result<u32, RegistryError> {
        id_in(&self.call(&path_of(subject, "/versions"), Some(json!({ "schema": schema })))?)
    }

    /// The id of `schema`, if `subject` has it.
    pub fn look_up(&self, subject: &str, schema: &str) -> Result<Option<u32>, RegistryError> {
        found(self.call(&path_of(subject, ""), Some(json!({ "schema": schema }))))
            .and_then(|answer| answer.as_ref().map(id_in).transpose())
    }

    /// The newest schema of `subject`, if that exists.
    pub fn latest(&self, subject: &str) -> Result<Option<String>, RegistryError> {
        found(self.call(&path_of(subject, "/versions/latest"), None))?.as_ref().map(schema_in).transpose()
    }

    /// The schema that has this `id`, if one does.
    pub fn schema(&self, id: u32) -> Result<Option<String>, RegistryError> {
        found(self.call(&format!("/schemas/ids/{id}"), None))?.as_ref().map(schema_in).transpose()
    }

    /// How many subjects the login can see. This changes nothing.
    pub fn count_subjects(&self) -> Result<usize, RegistryError> {
        self.call("/subjects", None)?.as_array().map(Vec::len).ok_or(RegistryError::Unintelligible)
    }

    /// Its addresses, without any secret.
    pub fn resource(&self) -> String {
        Vec::from_iter(self.addresses.iter().map(Address::url)).join(",")
    }

    fn call(&self, path: &str, body: Option<Value>) -> Result<Value, RegistryError> {
        let mut outcome = Err(RegistryError::Unreachable("it has no address".to_owned()));
        for address in &self.addresses {
            outcome = transport::call(self, address, path, body.as_ref());
            if !outcome.as_ref().is_err_and(RegistryError::may_pass) {
                break;
            }
        }
        outcome
    }
}

fn path_of(subject: &str, ending: &str) -> String {
    format!("/subjects/{}{ending}", utf8_percent_encode(subject, ESCAPED_IN_PATHS))
}

fn found(outcome: Result<Value, RegistryError>) -> Result<Option<Value>, RegistryError> {
    match outcome {
        Err(RegistryError::NotFound) => Ok(None),
        other => other.map(Some),
    }
}

fn id_in(answer: &Value) -> Result<u32, RegistryError> {
    answer["id"].as_u64().and_then(|id| id.try_into().ok()).ok_or(RegistryError::Unintelligible)
}

fn schema_in(answer: &Value) -> Result<String, RegistryError> {
    answer["schema"].as_str().map(str::to_owned).ok_or(RegistryError::Unintelligible)
}
