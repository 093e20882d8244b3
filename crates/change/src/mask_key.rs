//! The secret behind masks. It makes hashes, and encrypts what a stream has to store in order to resume.

use std::fmt;
use std::sync::{Arc, LazyLock};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use hmac::{Hmac, KeyInit, Mac};
use ring::aead::{Aad, CHACHA20_POLY1305, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};
use sha2::{Digest, Sha256};
use uuid::Uuid;

/// No text starts with this byte, so no hash in a message is the key for encryption.
const SEALING_PURPOSE: &[u8] = b"\xffrowtide state";

/// What encrypts if there is no secret. What it has sealed can be opened only until the process ends.
static OF_PROCESS: LazyLock<MaskKey> =
    LazyLock::new(|| MaskKey::new([Uuid::new_v4().into_bytes(), Uuid::new_v4().into_bytes()].as_flattened()));

/// The value of `mask_key`, or the absence of one. It is cheap to clone.
#[derive(Clone)]
pub struct MaskKey {
    /// It has taken in the key already, so a short text costs two blocks of SHA-256.
    hmac: Arc<Hmac<Sha256>>,
    is_secret: bool,
}

impl MaskKey {
    /// The key `secret`. An empty one is none.
    pub fn new(secret: &[u8]) -> Self {
        let hmac = Hmac::new_from_slice(secret).expect("HMAC takes a key of any length");
        Self { hmac: Arc::new(hmac), is_secret: !secret.is_empty() }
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

    /// What was [sealed](Self::seal), unless that was under another key, or without a secret in another process.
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
        let key = if self.is_secret { self } else { &OF_PROCESS }.sign(SEALING_PURPOSE);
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
        let keys = [MaskKey::new(b"one"), MaskKey::new(b"two"), MaskKey::default()];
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
