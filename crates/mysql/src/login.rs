//! From a TCP connection to an authenticated one: greeting, TLS, and the plugin's exchange.

use std::collections::{BTreeSet, HashMap};
use std::sync::{Mutex, PoisonError};

use mysql_common::auth::plugins::{AuthProc, ChallengeResponsePlugin, Context, Response};
use mysql_common::collations::CollationId;
use mysql_common::constants::CapabilityFlags as Flags;
use mysql_common::io::ParseBuf;
use mysql_common::packets::{AuthPlugin, AuthSwitchRequest, HandshakePacket, HandshakeResponse, SslRequest};
use mysql_common::proto::MySerialize;
use rowtide_binlog::ServerVersion;
use rustls::pki_types::SubjectPublicKeyInfoDer;
use rustls::pki_types::pem::PemObject;
use x509_parser::prelude::{FromDer, SubjectPublicKeyInfo};
use x509_parser::public_key::PublicKey;

use crate::code;
use crate::error::Cause;
use crate::server_error::ServerError;
use crate::tls;
use crate::wire::{MAX_PACKET, OK, Wire};
use crate::{ConnectOptions, Secret, SslMode};

const NEEDED: Flags = Flags::CLIENT_PROTOCOL_41.union(Flags::CLIENT_SECURE_CONNECTION).union(Flags::CLIENT_PLUGIN_AUTH);
/// Multiple statements and LOCAL INFILE are left out on purpose: the server then refuses both.
const WANTED: Flags = NEEDED
    .union(Flags::CLIENT_LONG_PASSWORD)
    .union(Flags::CLIENT_LONG_FLAG)
    .union(Flags::CLIENT_TRANSACTIONS)
    .union(Flags::CLIENT_PLUGIN_AUTH_LENENC_CLIENT_DATA)
    .union(Flags::CLIENT_CONNECT_ATTRS);

const PROTOCOL_VERSION: u8 = 10;
const MORE_DATA: u8 = 0x01;
const NEXT_FACTOR: u8 = 0x02;
const SWITCH_PLUGIN: u8 = 0xfe;
/// The longest real exchange has four replies: switch, cache miss, public key, success.
const MAX_REPLIES: usize = 8;

/// Connects and logs in.
pub(crate) fn log_in(options: &ConnectOptions) -> Result<Wire, Cause> {
    let outcome = match &options.password_file {
        Some(file) => file.try_each(&options.password, |password| log_in_with(options, password)),
        None => log_in_with(options, &options.password),
    };
    outcome.map_err(|cause| match cause {
        Cause::Server(error) => explain(error),
        cause => cause,
    })
}

/// Under `Preferred`, TLS is tried for each connection, so that it is used as soon as the server can.
fn log_in_with(options: &ConnectOptions, password: &Secret) -> Result<Wire, Cause> {
    let may_go_without = options.tls.mode == SslMode::Preferred;
    let cause = match attempt(options, password, options.tls.mode) {
        Err(cause @ Cause::NoCommonTls(_)) if may_go_without => cause,
        // Such as a key that is too short. A client certificate that is refused must be told, though.
        Err(cause @ Cause::Tls { .. }) if may_go_without && options.tls.cert.is_none() => cause,
        outcome => return outcome,
    };
    // One entry for each server that is configured.
    static WARNED: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
    if WARNED.lock().unwrap_or_else(PoisonError::into_inner).insert(options.address()) {
        tracing::warn!("server {}: going on without encryption: {cause}", options.address());
    }
    attempt(options, password, SslMode::Disabled)
}

/// Adds the remedy to a refused login.
pub(crate) fn explain(error: ServerError) -> Cause {
    let remedy = match error.code {
        code::ACCESS_DENIED | code::ACCESS_DENIED_NO_PASSWORD => {
            "The login was denied: check the user and password, and whether TLS or a client certificate is required"
        }
        // MySQL picks a plugin at random for a user that does not exist.
        code::PLUGIN_IS_NOT_LOADED => "The login was denied: check the user, and that the server loads its plugin",
        code::HOST_NOT_PRIVILEGED => "The login was denied: create an account that may connect from this host",
        code::HOST_IS_BLOCKED => "Empty the server's host cache, and raise its max_connect_errors",
        code::MUST_CHANGE_PASSWORD | code::MUST_CHANGE_PASSWORD_LOGIN => "Give the account a new password",
        code::SECURE_TRANSPORT_REQUIRED => "Set --ssl=REQUIRED or a stricter mode",
        _ => return error.into(),
    };
    Cause::LoginRefused { error, remedy }
}

fn attempt(options: &ConnectOptions, password: &Secret, mode: SslMode) -> Result<Wire, Cause> {
    // Before connecting: the server counts every abandoned login against this host.
    let session = (mode != SslMode::Disabled).then(|| tls::session(options)).transpose()?;
    let mut wire = Wire::connect(options)?;
    let greeting = read_greeting(wire.receive()?).ok_or(Cause::Protocol("greeting"))?;
    let offers_tls = greeting.capabilities().contains(Flags::CLIENT_SSL);
    if !offers_tls && !matches!(mode, SslMode::Disabled | SslMode::Preferred) {
        return Err(Cause::NoTls);
    }

    let mut flags = WANTED & greeting.capabilities();
    if let Some(session) = session.filter(|_| offers_tls) {
        flags |= Flags::CLIENT_SSL;
        wire.send(&serialized(&SslRequest::new(flags, MAX_PACKET as u32, CollationId::UTF8MB4_GENERAL_CI as u8)))?;
        let version = ServerVersion::parse(&greeting.server_version_str());
        let may_use_yassl = version.is_some_and(|version| version.number < 50728);
        wire.start_tls(session).map_err(|error| tls::explain_io(error, may_use_yassl))?;
    }
    let channel = match (wire.is_encrypted(), mode.verifies()) {
        (false, _) => Channel::Plain,
        (true, false) => Channel::Encrypted,
        (true, true) => Channel::Verified,
    };
    let credentials = Credentials { user: &options.user, password, channel, nonce: greeting.nonce() };
    authenticate(&mut wire, &greeting, flags, &credentials).map_err(|cause| match cause {
        Cause::Lost(error) => tls::explain_io(error, false),
        cause => cause,
    })?;
    Ok(wire)
}

fn read_greeting(packet: &[u8]) -> Option<HandshakePacket<'static>> {
    // The parser does signed arithmetic on the nonce's length, which comes this far behind the version.
    const NONCE_LENGTH_AT: usize = 20;
    let after_version = packet.splitn(2, |&byte| byte == 0).nth(1)?;
    i8::try_from(*after_version.get(NONCE_LENGTH_AT)?).ok()?;
    let greeting: HandshakePacket = ParseBuf(packet).parse(()).ok()?;
    (greeting.protocol_version() == PROTOCOL_VERSION && greeting.capabilities().contains(NEEDED))
        .then(|| greeting.into_owned())
}

fn authenticate(
    wire: &mut Wire,
    greeting: &HandshakePacket,
    flags: Flags,
    account: &Credentials<'_>,
) -> Result<(), Cause> {
    // The greeting names the server's default plugin. If the account has another, the server asks for a switch.
    let first = match greeting.auth_plugin() {
        Some(AuthPlugin::CachingSha2Password) => AuthPlugin::CachingSha2Password,
        _ => AuthPlugin::MysqlNativePassword,
    };
    let credentials = |nonce: &[u8]| Credentials { nonce: nonce.to_vec(), ..*account };
    let (mut exchange, proof) = Exchange::start(&first, credentials(&account.nonce))?;
    let attributes = flags.contains(Flags::CLIENT_CONNECT_ATTRS).then(attributes);
    let user = Some(account.user.as_bytes());
    let database = None::<&[u8]>;
    // The version only picks the session's character set: utf8mb4 for all that rowtide supports.
    let version = (5, 7, 0);
    let response = HandshakeResponse::new(
        proof.data(),
        version,
        user,
        database,
        Some(first),
        flags,
        attributes,
        MAX_PACKET as u32,
    );
    wire.send(&serialized(&response))?;

    for _ in 0..MAX_REPLIES {
        let answer = match wire.receive()? {
            [OK, ..] => return Ok(()),
            [MORE_DATA, challenge @ ..] => exchange.answer(challenge)?,
            [NEXT_FACTOR, ..] => return Err(exchange.failure("the account needs a second factor")),
            packet @ [SWITCH_PLUGIN, ..] => {
                let switch: AuthSwitchRequest = ParseBuf(packet).parse(()).map_err(|_| Cause::Protocol("login"))?;
                let answer;
                (exchange, answer) = Exchange::start(&switch.auth_plugin(), credentials(switch.plugin_data()))?;
                answer
            }
            _ => break,
        };
        if let Some(packet) = answer.data() {
            wire.send(packet)?;
        }
    }
    Err(Cause::Protocol("login"))
}

/// What `performance_schema.session_connect_attrs` shows of this client.
fn attributes() -> HashMap<String, String> {
    [("program_name", "rowtide"), ("_client_name", "rowtide"), ("_client_version", env!("CARGO_PKG_VERSION"))]
        .map(|(name, value)| (name.to_owned(), value.to_owned()))
        .into()
}

fn serialized(packet: &impl MySerialize) -> Vec<u8> {
    let mut bytes = Vec::new();
    packet.serialize(&mut bytes);
    bytes
}

/// One plugin's challenges and answers.
struct Exchange<'a> {
    name: String,
    plugin: AuthProc,
    credentials: Credentials<'a>,
}

impl<'a> Exchange<'a> {
    fn start(plugin: &AuthPlugin, credentials: Credentials<'a>) -> Result<(Self, Response), Cause> {
        let name = String::from_utf8_lossy(plugin.as_bytes()).into_owned();
        let plugin = match plugin {
            // Any server can ask for this plugin, whatever the account has. The SHA-2 plugins cannot be held to the
            // same: under TLS the server takes no other proof, and without it the RSA key is as unverified.
            AuthPlugin::MysqlClearPassword if credentials.channel != Channel::Verified => {
                return Err(Cause::CleartextUnverified);
            }
            // The old scheme gives the password away to whoever asks for it.
            AuthPlugin::MysqlOldPassword | AuthPlugin::Parsec => None,
            plugin => plugin.init().ok(),
        };
        let Some(plugin) = plugin else { return Err(Cause::Plugin { name, why: "it is not supported".to_owned() }) };
        let mut exchange = Self { name, plugin, credentials };
        let answer = exchange.plugin.run(&exchange.credentials, &exchange.credentials.nonce);
        let answer = answer.map_err(|error| exchange.failure(error))?;
        Ok((exchange, answer))
    }

    /// After the first, a challenge is a status byte or an RSA key, on which the plugins panic unless it is sound.
    fn answer(&mut self, challenge: &[u8]) -> Result<Response, Cause> {
        if challenge.len() > 1 && !is_rsa_key(challenge) {
            return Err(self.failure("without TLS the server must send an RSA public key, and did not"));
        }
        self.plugin.run(&self.credentials, challenge).map_err(|error| self.failure(error))
    }

    fn failure(&self, why: impl ToString) -> Cause {
        Cause::Plugin { name: self.name.clone(), why: why.to_string() }
    }
}

fn is_rsa_key(pem: &[u8]) -> bool {
    const MIN_MODULUS_BYTES: usize = 128;
    let Ok(der) = SubjectPublicKeyInfoDer::from_pem_slice(pem) else { return false };
    let Ok((_, key)) = SubjectPublicKeyInfo::from_der(&der) else { return false };
    let is_large = |modulus: &[u8]| modulus.iter().skip_while(|&&byte| byte == 0).count() >= MIN_MODULUS_BYTES;
    let is_alone = String::from_utf8_lossy(pem).matches("-----BEGIN").count() == 1;
    is_alone && matches!(key.parsed(), Ok(PublicKey::RSA(key)) if is_large(key.modulus))
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Channel {
    Plain,
    /// TLS, with whoever has answered.
    Encrypted,
    /// TLS, with a certificate from a trusted authority.
    Verified,
}

struct Credentials<'a> {
    user: &'a str,
    password: &'a Secret,
    channel: Channel,
    nonce: Vec<u8>,
}

impl Context for &Credentials<'_> {
    fn pass(&self) -> &[u8] {
        self.password.expose().as_bytes()
    }

    fn is_ipc_transport(&self) -> bool {
        false
    }

    fn is_tls_transport(&self) -> bool {
        self.channel != Channel::Plain
    }

    fn scramble(&self) -> &[u8] {
        &self.nonce
    }

    fn server_key_pem(&self) -> Option<&[u8]> {
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with_exchange<T>(
        plugin: &[u8],
        channel: Channel,
        then: impl FnOnce(Exchange, Response) -> T,
    ) -> Result<T, Cause> {
        let password = Secret::new("pw");
        let credentials = Credentials { user: "cdc", password: &password, channel, nonce: vec![7; 20] };
        Exchange::start(&AuthPlugin::from_bytes(plugin), credentials).map(|(exchange, answer)| then(exchange, answer))
    }

    #[test]
    fn a_clear_text_password_goes_only_to_a_verified_server() {
        let answer = |plugin: &[u8], channel| with_exchange(plugin, channel, |_, answer| answer);
        assert_eq!(answer(b"mysql_clear_password", Channel::Verified).unwrap().data(), Some(&b"pw\0"[..]));
        for channel in [Channel::Plain, Channel::Encrypted] {
            assert!(matches!(answer(b"mysql_clear_password", channel), Err(Cause::CleartextUnverified)));
            for plugin in ["mysql_old_password", "dialog"] {
                assert!(matches!(answer(plugin.as_bytes(), channel), Err(Cause::Plugin { .. })));
            }
        }
    }

    #[test]
    fn a_broken_public_key_is_an_error() {
        for kind in ["PUBLIC KEY", "RSA PUBLIC KEY"] {
            let key = format!("-----BEGIN {kind}-----\nMIIB\n-----END {kind}-----\n");
            let answer =
                with_exchange(b"sha256_password", Channel::Plain, |mut exchange, _| exchange.answer(key.as_bytes()));
            assert!(matches!(answer, Ok(Err(Cause::Plugin { .. }))));
        }
    }
}
