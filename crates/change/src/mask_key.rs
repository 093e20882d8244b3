//! The secret behind masks. It makes hashes, and encrypts what a stream has to store in order to resume.
//!
//! Without one, the account's password encrypts: it is in no state, and every instance and subcommand has it. It makes no
//! hashes, since those have to outlast a new password.

use std::fmt;
use std::num::NonZeroU32;
use std::sync::{Arc, LazyLock, OnceLock};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use hmac::{Hmac, KeyInit, Mac};
use ring::aead::{Aad, CHACHA20_POLY1305, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};
use ring::pbkdf2;
use sha2::{Digest, Sha256};
use uuid::Uuid;

/// No text starts with this byte, so no hash in a message is the key for encryption.
const SEALING_PURPOSE: &[u8] = b"\xffrowtide state";

/// Each guess at a password from what it has encrypted costs so many hashes.
const PASSWORD_ROUNDS: NonZeroU32 = NonZeroU32::new(600_000).expect("it is not zero");

/// What encrypts if there is neither a secret nor a password. What it has sealed can be opened only until the process ends.
static OF_PROCESS: LazyLock<MaskKey> =
    LazyLock::new(|| MaskKey::new([Uuid::new_v4().into_bytes(), Uuid::new_v4().into_bytes()].as_flattened()));

/// The value of `mask_key`, or the absence of one. It is cheap to clone.
#[derive(Clone)]
pub struct MaskKey {
    /// It has taken in the key already, so a short text costs two blocks of SHA-256.
    hmac: Arc<Hmac<Sha256>>,
    is_secret: bool,
    /// Whether no hash may be made without a secret.
    is_required: bool,
    login: Option<Arc<Login>>,
}

struct Login {
    user: String,
    password: String,
    /// It is slow to derive, and most streams never need it.
    key: OnceLock<[u8; 32]>,
}

impl Login {
    fn key(&self) -> [u8; 32] {
        *self.key.get_or_init(|| {
            let salt = [SEALING_PURPOSE, self.user.as_bytes()].concat();
            let mut key = [0; 32];
            pbkdf2::derive(pbkdf2::PBKDF2_HMAC_SHA256, PASSWORD_ROUNDS, &salt, self.password.as_bytes(), &mut key);
            key
        })
    }
}

impl MaskKey {
    /// The key `secret`. An empty one is none.
    pub fn new(secret: &[u8]) -> Self {
        let hmac = Hmac::new_from_slice(secret).expect("HMAC takes a key of any length");
        Self { hmac: Arc::new(hmac), is_secret: !secret.is_empty(), is_required: false, login: None }
    }

    /// The same, which encrypts under the `password` of `user` if it has no secret. An empty password is none.
    pub fn or_login(self, user: &str, password: &str) -> Self {
        let login = || Arc::new(Login { user: user.to_owned(), password: password.to_owned(), key: OnceLock::new() });
        Self { login: (!password.is_empty()).then(login), ..self }
    }

    /// Whether another process with the same options can open what it has [sealed](Self::seal).
    pub fn is_shared(&self) -> bool {
        self.is_secret || self.login.is_some()
    }

    /// The same, for values of which no hash may leave that a guess could be checked against.
    pub(crate) fn required(&self) -> Self {
        Self { is_required: true, ..self.clone() }
    }

    /// Whether it is [required](Self::required), and has no secret.
    #[inline]
    pub(crate) fn is_lacking(&self) -> bool {
        self.is_required && !self.is_secret
    }

    /// Whether there is a secret. Without one, a guess at a value can be checked against its hash.
    pub fn is_secret(&self) -> bool {
        self.is_secret
    }

    /// The HMAC-SHA256 of `text`, in hexadecimal.
    #[inline]
    pub fn hash(&self, text: &str) -> [u8; 64] {
        let mut digits = [0; 64];
        hex::encode_to_slice(self.sign(text.as_bytes()), &mut digits).expect("SHA-256 has 32 bytes");
        digits
    }

    /// The plain SHA-256 of `text`, in hexadecimal.
    pub fn unkeyed_hash(text: &str) -> String {
        hex::encode(Sha256::digest(text))
    }

    /// Encrypts `clear`, as base64.
    pub fn seal(&self, clear: &[u8]) -> String {
        let mut nonce = [0; NONCE_LEN];
        nonce.copy_from_slice(&OF_PROCESS.sign(Uuid::new_v4().as_bytes())[..NONCE_LEN]);
        let mut sealed = clear.to_vec();
        let cipher = self.cipher();
        cipher
            .seal_in_place_append_tag(Nonce::assume_unique_for_key(nonce), Aad::empty(), &mut sealed)
            .expect("it is under 256 GiB");
        sealed.extend_from_slice(&nonce);
        STANDARD.encode(sealed)
    }

    /// What was [sealed](Self::seal), unless that was under another key, or in another process and not [shared](Self::is_shared).
    pub fn unseal(&self, sealed: &str) -> Option<Vec<u8>> {
        let mut bytes = STANDARD.decode(sealed).ok()?;
        let (encrypted, nonce) = bytes.split_last_chunk_mut::<NONCE_LEN>()?;
        let length =
            self.cipher().open_in_place(Nonce::assume_unique_for_key(*nonce), Aad::empty(), encrypted).ok()?.len();
        bytes.truncate(length);
        Some(bytes)
    }

    #[inline]
    fn sign(&self, bytes: &[u8]) -> [u8; 32] {
        Hmac::clone(&self.hmac).chain_update(bytes).finalize().into_bytes().into()
    }

    fn cipher(&self) -> LessSafeKey {
        let key = match &self.login {
            _ if self.is_secret => self.sign(SEALING_PURPOSE),
            Some(login) => login.key(),
            None => OF_PROCESS.sign(SEALING_PURPOSE),
        };
        LessSafeKey::new(UnboundKey::new(&CHACHA20_POLY1305, &key).expect("its key has 32 bytes"))
    }
}

impl Default for MaskKey {
    fn default() -> Self {
        Self::new(b"")
    }
}

impl fmt::Debug for MaskKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("MaskKey").field("is_secret", &self.is_secret).finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_hash_is_that_of_rfc_4231() {
        let hash = MaskKey::new(b"Jefe").hash("what do ya want for nothing?");
        assert_eq!(&hash, b"5bdcc146bf60754e6a042426089575c75a003f089d2739839dec58b964ec3843");
    }

    #[test]
    fn only_the_same_key_opens_what_is_sealed() {
        let with_login = |secret: &[u8], password| MaskKey::new(secret).or_login("ann", password);
        let keys = [(&b"one"[..], "a"), (b"two", "a"), (b"", "a"), (b"", "b"), (b"", "")];
        let keys = keys.map(|(secret, password)| with_login(secret, password));
        for (index, key) in keys.iter().enumerate() {
            let sealed = key.seal(b"ann");
            assert_ne!(sealed, key.seal(b"ann"));
            for (other_index, other) in keys.iter().enumerate() {
                assert_eq!(other.unseal(&sealed), (index == other_index).then(|| b"ann".to_vec()));
            }
            assert_eq!(key.unseal(&sealed[4..]), None);
        }
    }
}
