//! A registry's addresses, and what proves who is calling.

use std::fmt;
use std::path::PathBuf;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use percent_encoding::percent_decode_str;
use rowtide_options::text_file;
use ureq::http::{HeaderValue, Uri};

use crate::RegistryError;

/// Where a registry's API begins.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Address {
    /// Without a user, and without a final slash.
    url: String,
    pub(crate) login: Option<Login>,
}

/// What is sent as `Authorization`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Login {
    /// `user:password`.
    Basic(Secret),
    /// A token.
    Bearer(Secret),
}

/// Text that is never shown.
#[derive(Clone, PartialEq, Eq)]
pub enum Secret {
    /// The text itself.
    Given(String),
    /// The file whose one line it is, with the option that names the file.
    InFile(PathBuf, &'static str),
}

impl Address {
    /// Takes an `http` or `https` URL without a query. It may hold `user:password@`.
    pub fn parse(url: &str) -> Option<Self> {
        let (scheme, rest) = url.trim().split_once("://").filter(|(scheme, _)| matches!(*scheme, "http" | "https"))?;
        // A password may hold an unescaped `/` or `@`, and no part of it must be taken for the host.
        let (user, place) = rest.rsplit_once('@').map_or((None, rest), |(user, place)| (Some(user), place));
        let url = format!("{scheme}://{}", place.trim_end_matches('/'));
        let has_host = url.parse::<Uri>().is_ok_and(|uri| uri.host().is_some_and(|host| !host.is_empty()));
        let login = user.map(|user| Login::Basic(Secret::Given(percent_decode_str(user).decode_utf8_lossy().into())));
        (has_host && !place.contains(['?', '#'])).then_some(Self { url, login })
    }

    /// The URL, without any secret.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// Whether it is spoken to over TLS.
    pub fn has_tls(&self) -> bool {
        self.url.starts_with("https:")
    }
}

impl Login {
    pub(crate) fn header(&self) -> Result<HeaderValue, RegistryError> {
        let text = match self {
            Self::Basic(secret) => format!("Basic {}", STANDARD.encode(secret.read()?)),
            Self::Bearer(secret) => format!("Bearer {}", secret.read()?.trim()),
        };
        let unfit = |_| RegistryError::Login("its token holds a character that no token has. Correct it".to_owned());
        let mut header = HeaderValue::from_str(&text).map_err(unfit)?;
        header.set_sensitive(true);
        Ok(header)
    }
}

impl Secret {
    fn read(&self) -> Result<String, RegistryError> {
        match self {
            Self::Given(text) => Ok(text.clone()),
            // The path is not shown: it may be the secret itself, given to the wrong option.
            Self::InFile(path, option) => match text_file::read_secret(path) {
                Ok(Some(text)) => Ok(text),
                Ok(None) => Err(RegistryError::Login(format!("`{option}` must name a file of one line"))),
                Err(cause) => Err(RegistryError::Login(format!("`{option}` cannot be read: {cause}"))),
            },
        }
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Secret")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_password_in_the_url_becomes_the_login_and_is_never_shown() {
        let address = Address::parse(" https://ann:hun/t@r%32@example.invalid:8081/api/ ").unwrap();
        assert_eq!(address.url(), "https://example.invalid:8081/api");
        assert_eq!(address.login, Some(Login::Basic(Secret::Given("ann:hun/t@r2".into()))));
        assert!(!format!("{address:?}").contains("hun"));
        for url in ["example.invalid", "ftp://example.invalid", "http://", "http://a?key=b", "http://a b", ""] {
            assert_eq!(Address::parse(url), None, "{url}");
        }
    }
}
