//! Logins, TLS and grants.

use std::net::IpAddr;

use rowtide_binlog::Position;
use rowtide_mysql::{Connection, DumpMode, Error, SslMode, code};

use super::check::{CheckResult, pass_unless};
use super::context::{Context, Login, Server};

/// For a database, a login (as MySQL 5.7 refuses a dump), a table, and a privilege.
const DENIED: [u16; 4] =
    [code::DBACCESS_DENIED, code::ACCESS_DENIED, code::TABLEACCESS_DENIED, code::SPECIFIC_ACCESS_DENIED];

pub(super) fn login(server: &Server) -> CheckResult {
    Ok(format!("{} as {}", server.info.version, server.account))
}

pub(super) fn tls(context: &Context) -> CheckResult {
    let mut problems = Vec::new();
    let mut findings = Vec::new();
    let separate = [(&context.schema, "schema_ssl"), (&context.main, "ssl")];
    let own = if context.config().main == context.config().replication { "ssl" } else { "replication_ssl" };
    let logins = separate.into_iter().filter_map(|(login, option)| Some((login.as_ref()?, option)));
    for (login, option) in [(&context.source, own)].into_iter().chain(logins) {
        let address = login.options.address();
        match (login.server()?.is_encrypted, login.options.tls.mode) {
            (true, SslMode::VerifyCa | SslMode::VerifyIdentity) => findings.push(format!("{address} is verified")),
            (true, _) => findings.push(format!("{address} is encrypted, and its certificate is not verified")),
            (false, _) if is_local(login) => findings.push(format!("{address} is on this machine, without TLS")),
            (false, _) => problems.push(format!(
                "the connection to {address} is not encrypted, so rows cross the network in the clear. Set \
                 --{option}=VERIFY_IDENTITY, with --{option}_ca if the system does not trust the server's certificate"
            )),
        }
    }
    findings.dedup();
    pass_unless(problems, findings.join("; "))
}

fn is_local(login: &Login) -> bool {
    let host = login.options.host.trim_matches(['[', ']']);
    host.eq_ignore_ascii_case("localhost") || host.parse().is_ok_and(|address: IpAddr| address.is_loopback())
}

/// Asks for what a stream does, since a list of grants does not show what roles and proxies make of them.
pub(super) fn grants(context: &Context) -> CheckResult {
    let look_up = || {
        let files = context.source.server()?.connection.lock().binlog_files();
        // A server checks the privilege before it looks for the file.
        let (file, size) = files.iter().flatten().last().cloned().unwrap_or(("binlog.000001".to_owned(), 4));
        let dump = Connection::open(&context.source.options)?.dump(&Position::in_file(file, size), DumpMode::ToEnd);
        let refusals = [files.err(), dump.err()].into_iter().flatten();
        // Any other answer is about the binlog, which has checks of its own.
        let problems = refusals.filter(|error| is_denial(error) || error.is_transient()).map(|error| error.to_string());
        pass_unless(problems, "REPLICATION CLIENT and REPLICATION SLAVE")
    };
    context.grants.get(look_up).cloned()
}

/// Only an account that may read every database is told that one does not exist.
pub(super) fn select_grant(context: &Context) -> CheckResult {
    let server = context.schema_login().server()?;
    match server.connection.lock().query("SELECT 1 FROM `rowtide has no such database`.t") {
        Err(error) if is_denial(&error) => Err(format!(
            "the account may not read every database, and the server hides the tables and columns that it may not \
             read. Unless --filter leaves all of those out, run: GRANT SELECT ON *.* TO {}",
            server.account
        )
        .into()),
        Err(error) if error.is_transient() => Err(error.into()),
        _ => Ok("SELECT on all databases".to_owned()),
    }
}

pub(super) fn is_denial(error: &Error) -> bool {
    error.has_code(&DENIED)
}
