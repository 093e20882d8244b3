//! The server among its replicas, and as one itself.

use uuid::Uuid;

use super::access::is_denial;
use super::check::{Finding, Prerequisite, verdict};
use super::facts::{Facts, STATE, Server};
use super::stream;

/// MySQL 8.0.22 has renamed the statements.
const NEW_WORDS_SINCE: u32 = 80022;

pub(super) fn id(facts: &Facts) -> Finding {
    let (server, id) = (facts.source.server()?, facts.config().replica_server_id);
    let fix = "Give this stream a --replica_server_id that no replica and no other reader of the binlog has";
    if facts.config().replay || facts.config().failover.lease.is_some() {
        return Ok("under --ha and --replay, each instance makes up an id of its own".to_owned());
    }
    let is_new = server.info.version.is_mysql_since(NEW_WORDS_SINCE);
    let replicas = server.connection.lock().query(if is_new { "SHOW REPLICAS" } else { "SHOW SLAVE HOSTS" });
    let caveat = match replicas {
        Ok(replicas) if replicas.iter().any(|replica| replica.parse(0) == Some(id)) => {
            return Err(format!("a replica of this server has the server_id {id}. {fix}").into());
        }
        Ok(_) => "",
        Err(error) if is_denial(&error) => ", though the account may not list the server's replicas",
        Err(error) => return Err(error.into()),
    };
    let stream_id = stream::store(facts).map(|store| store.stream_id);
    let rivals = server.connection.lock().rival_dumps(id, stream_id.as_ref().map_or(0, Uuid::as_u128))?;
    let Some(session) = rivals.first() else { return Ok(format!("nobody else is seen to use {id}{caveat}")) };
    // Without the state, the stream's own instance looks like any other.
    stream_id.found_by(STATE)?;
    Err(format!("another stream follows this server as {id}, in session {session}, and a start would end it. {fix}")
        .into())
}

/// Whether the binlog has all that the server replicates, in its source's order.
pub(super) fn upstream(facts: &Facts) -> Finding {
    let server = facts.source.server()?;
    if !is_replica(server) {
        return verdict(server.info.replica_doubt(), "the server is not seen to be a replica");
    }
    let mut problems = Vec::new();
    if let Some((name, "OFF")) = server.renamed(["log_replica_updates", "log_slave_updates"]) {
        problems.push(format!(
            "the server is a replica and has {name} OFF, so the changes that it replicates are not in its binlog. \
             Restart it with --{}",
            name.replace('_', "-")
        ));
    }
    // MariaDB has neither variable, and always commits a domain's transactions in order.
    let workers = server.renamed(["replica_parallel_workers", "slave_parallel_workers"]);
    let workers = workers.and_then(|(_, count)| count.parse::<u32>().ok()).filter(|count| *count > 1);
    let order = server.renamed(["replica_preserve_commit_order", "slave_preserve_commit_order"]);
    if let (Some(workers), Some((name, "OFF"))) = (workers, order) {
        let clock = match server.renamed(["replica_parallel_type", "slave_parallel_type"]) {
            Some((name, "DATABASE")) => format!("{}, then ", server.setting(name, "'LOGICAL_CLOCK'")),
            _ => String::new(),
        };
        problems.push(format!(
            "the server is a replica with {workers} workers and {name} OFF, so its binlog has transactions in another \
             order than its source's. Stop its SQL thread, run {clock}{}, and start the thread again",
            server.setting(name, "ON")
        ));
    }
    verdict(problems, "the server is a replica, and logs its source's changes in their order")
}

fn is_replica(server: &Server) -> bool {
    let (version, mut connection) = (server.info.version, server.connection.lock());
    let status = match version.is_mysql_since(NEW_WORDS_SINCE) {
        true => "SHOW REPLICA STATUS",
        false if version.is_mariadb() => "SHOW ALL SLAVES STATUS",
        false => "SHOW SLAVE STATUS",
    };
    connection.query(status).map(|sources| !sources.is_empty()).unwrap_or_else(|_| {
        // That takes a privilege of its own on MariaDB, and this one none.
        let running = connection.query("SHOW GLOBAL STATUS LIKE 'Slaves_running'").unwrap_or_default();
        running.first().and_then(|row| row.parse::<u32>(1)).is_some_and(|count| count > 0)
    })
}
