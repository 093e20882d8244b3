//! Signing requests, which is the same under ACL 1.0 and 2.0.

use std::fmt;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use ring::hmac;

use crate::frame::Fields;

/// An account's keys. `Debug` hides the secret one.
#[derive(Clone, PartialEq, Eq)]
pub struct Credentials {
    access_key: String,
    secret_key: String,
}

impl Credentials {
    /// Under ACL 2.0, the two are the user's name and password.
    pub fn new(access_key: &str, secret_key: &str) -> Self {
        Self { access_key: access_key.to_owned(), secret_key: secret_key.to_owned() }
    }

    /// Adds the access key, and a signature of all values in the order of their names, followed by `body`.
    pub(crate) fn sign(&self, fields: &mut Fields, body: &[u8]) {
        fields.insert("AccessKey".to_owned(), self.access_key.clone());
        let key = hmac::Key::new(hmac::HMAC_SHA1_FOR_LEGACY_USE_ONLY, self.secret_key.as_bytes());
        let mut signature = hmac::Context::with_key(&key);
        fields.values().for_each(|value| signature.update(value.as_bytes()));
        signature.update(body);
        fields.insert("Signature".to_owned(), STANDARD.encode(signature.sign()));
    }
}

impl fmt::Debug for Credentials {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Credentials").field("access_key", &self.access_key).finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The second example of RFC 2202, spread over the fields and the body.
    #[test]
    fn values_are_signed_in_the_order_of_their_names() {
        let credentials = Credentials::new("what ", "Jefe");
        let mut fields = Fields::from([("b".to_owned(), "want ".to_owned()), ("a".to_owned(), "do ya ".to_owned())]);
        credentials.sign(&mut fields, b"for nothing?");
        assert_eq!(fields["Signature"], "7/zfauXrL6LSdBbV8YTfnCWafHk=");
        assert!(!format!("{credentials:?}").contains("Jefe"));
    }
}
