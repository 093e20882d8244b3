//! Keeps values that no message may show off the index's disk.
//!
//! A derived `delete` needs its row's key even if that is masked, and the row can be read again only by that key. So such
//! records are encrypted, and found by keyed hashes. The secret is a note in the stream's state, and not beside the index.

use ring::aead::{AES_256_GCM, Aad, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};
use ring::hmac;
use rowtide_sinks::NoteStore;
use rowtide_state::Note;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

#[derive(Serialize, Deserialize)]
struct Secret(String);

impl Note for Secret {
    const NAME: &str = "cascades";
    const FORMAT: u32 = 1;
}

pub(crate) struct Seal {
    cipher: LessSafeKey,
    hash_key: hmac::Key,
    /// Counts on from a random number.
    nonce: u128,
    /// Tells this secret from others.
    pub(super) fingerprint: String,
}

impl Seal {
    /// With the secret in `notes`, which is made if there is none.
    pub(super) fn from_state(notes: &dyn NoteStore) -> Result<Self, String> {
        let failed = |error| format!("its key cannot be had from the state: {error}");
        let Secret(secret) = match notes.get().map_err(failed)? {
            Some(secret) => secret,
            None => {
                let secret = Secret(format!("{}{}", Uuid::new_v4().simple(), Uuid::new_v4().simple()));
                notes.put(&secret).map_err(failed)?;
                secret
            }
        };
        let root = hmac::Key::new(hmac::HMAC_SHA256, secret.as_bytes());
        let derive = |purpose: &str| hmac::sign(&root, purpose.as_bytes());
        let cipher = UnboundKey::new(&AES_256_GCM, derive("cipher").as_ref()).map_err(|error| error.to_string())?;
        Ok(Self {
            cipher: LessSafeKey::new(cipher),
            hash_key: hmac::Key::new(hmac::HMAC_SHA256, derive("hash").as_ref()),
            nonce: Uuid::new_v4().as_u128(),
            fingerprint: hex::encode(&derive("fingerprint").as_ref()[..8]),
        })
    }

    pub(super) fn hash(&self, bytes: &[u8]) -> hmac::Tag {
        hmac::sign(&self.hash_key, bytes)
    }

    /// Encrypts `value` in place.
    pub(super) fn close(&mut self, value: &mut Vec<u8>) -> Option<()> {
        self.nonce = self.nonce.wrapping_add(1);
        let nonce: [u8; NONCE_LEN] = *self.nonce.to_le_bytes().first_chunk()?;
        self.cipher.seal_in_place_append_tag(Nonce::assume_unique_for_key(nonce), Aad::empty(), value).ok()?;
        value.extend_from_slice(&nonce);
        Some(())
    }

    pub(super) fn open(&self, value: &[u8]) -> Option<Vec<u8>> {
        let (closed, nonce) = value.split_last_chunk()?;
        let mut closed = closed.to_vec();
        let length =
            self.cipher.open_in_place(Nonce::assume_unique_for_key(*nonce), Aad::empty(), &mut closed).ok()?.len();
        closed.truncate(length);
        Some(closed)
    }
}
