//! What the options of Redis mean together.

use rowtide_options::{ConfigError, Note, Opt, Settings, Text};

use super::spec::*;
use super::{RedisCommand, RedisOptions, RedisPublisher, RedisServer, Sentinels};
use crate::broker::pipelined::address::{Address, host};
use crate::broker::pipelined::config::{configure, verbatim};
use crate::options::PRODUCER_MAX_IN_FLIGHT;
use crate::options::broker::{TlsDetails, tls};
use crate::spec::Configured;
use crate::{Endpoint, Login, StreamMode};

const TLS: TlsDetails =
    TlsDetails { verify: REDIS_TLS_VERIFY, ca: REDIS_TLS_CA, cert: REDIS_TLS_CERT, key: REDIS_TLS_KEY };
const NODE_PORT: u16 = 6379;
const SENTINEL_PORT: u16 = 26379;

pub(super) fn read(settings: &Settings, mode: StreamMode, notes: &mut Vec<Note>) -> Configured {
    let login = Login {
        user: settings.get(&REDIS_USER).map(str::to_owned),
        password: settings.secret(&REDIS_AUTH, &REDIS_AUTH_FILE, "password")?,
    };
    if login.user.is_some() && login.password.is_none() {
        return Err(settings.invalid(&REDIS_USER, "needs `redis_auth` too"));
    }
    let options = RedisOptions {
        server: server(settings, notes)?,
        login,
        database: settings.get(&REDIS_DATABASE),
        tls: tls(settings, &TLS, settings.get(&REDIS_TLS), "`redis_tls`")?,
        command: match settings.get(&REDIS_TYPE) {
            RedisType::ListHead => RedisCommand::PushLeft,
            RedisType::ListTail => RedisCommand::PushRight,
            RedisType::Stream => RedisCommand::Append { field: settings.get(&REDIS_STREAM_JSON_KEY).to_owned() },
            RedisType::Channel => RedisCommand::Publish,
        },
        waits_for_subscribers: settings.get(&REDIS_UNROUTABLE),
        replicas: settings.get(&REDIS_WAIT_REPLICAS),
        uses_transactions: settings.get(&PRODUCER_MAX_IN_FLIGHT) > 1,
    };
    configure::<RedisPublisher>(settings, mode, options, verbatim(settings, &REDIS_KEY.optional())?, verbatim)
}

fn server(settings: &Settings, notes: &mut Vec<Note>) -> Result<RedisServer, ConfigError> {
    let (server, chosen_by) = match (sentinels(settings)?, endpoints(settings, &REDIS_CLUSTER, NODE_PORT)?) {
        (Some(_), Some(_)) => return Err(settings.invalid(&REDIS_CLUSTER, "and `redis_sentinels` exclude each other")),
        (None, Some(_)) if settings.get(&REDIS_DATABASE) != 0 => {
            return Err(settings.invalid(&REDIS_DATABASE, "must be 0 with `redis_cluster`"));
        }
        (None, Some(nodes)) => (RedisServer::Cluster(nodes), "redis_cluster"),
        (Some(sentinels), None) => (RedisServer::Sentinel(sentinels), "redis_sentinels"),
        (None, None) => {
            let endpoint = Endpoint { host: host(settings, &REDIS_HOST)?, port: settings.get(&REDIS_PORT) };
            return Ok(RedisServer::Standalone(endpoint));
        }
    };
    let idle = [&REDIS_HOST.spec, &REDIS_PORT.spec].into_iter().filter(|name| settings.is_set(name));
    notes.extend(idle.map(|name| settings.warning(name, format!("is ignored with `{chosen_by}`"))));
    Ok(server)
}

fn sentinels(settings: &Settings) -> Result<Option<Sentinels>, ConfigError> {
    match (endpoints(settings, &REDIS_SENTINELS, SENTINEL_PORT)?, settings.get(&REDIS_SENTINEL_MASTER_NAME)) {
        (Some(endpoints), Some(name)) => {
            let password = settings.secret(&REDIS_SENTINEL_AUTH, &REDIS_SENTINEL_AUTH_FILE, "password")?;
            Ok(Some(Sentinels { endpoints, master_name: name.to_owned(), login: Login { user: None, password } }))
        }
        (Some(_), None) => Err(settings.invalid(&REDIS_SENTINELS, "needs `redis_sentinel_master_name` too")),
        (None, Some(_)) => Err(settings.invalid(&REDIS_SENTINEL_MASTER_NAME, "needs `redis_sentinels` too")),
        (None, None) => Ok(None),
    }
}

/// The addresses that `option` lists, if it is given.
fn endpoints(
    settings: &Settings,
    option: &Opt<Option<Text>>,
    default_port: u16,
) -> Result<Option<Vec<Endpoint>>, ConfigError> {
    let Some(list) = settings.get(option) else { return Ok(None) };
    let addresses = Address::parse_all(list, &["redis"]).filter(|_| !list.contains(['@', '/']));
    let addresses = addresses.ok_or_else(|| settings.invalid(option, "must look like `host:port,host:port`"))?;
    Ok(Some(addresses.iter().map(|address| address.endpoint(default_port)).collect()))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::broker::pipelined::config::PipelinedConfig;
    use crate::spec::tests::flags;

    fn redis(line: &str) -> RedisOptions {
        flags(&format!("--producer=redis {line}")).config::<PipelinedConfig<RedisPublisher>>().broker.clone()
    }

    #[test]
    fn sentinels_are_read_as_people_write_them() {
        let options = redis("--redis_sentinels=a:1,[::1] --redis_sentinel_master_name=m");
        let RedisServer::Sentinel(sentinels) = options.server else { panic!("no sentinels") };
        assert_eq!(Vec::from_iter(sentinels.endpoints.iter().map(ToString::to_string)), ["a:1", "[::1]:26379"]);
    }

    #[test]
    fn what_cannot_work_is_refused_at_the_start() {
        for (line, words) in [
            ("--redis_sentinels=a:1", "needs `redis_sentinel_master_name`"),
            ("--redis_sentinel_master_name=m", "needs `redis_sentinels`"),
            ("--redis_cluster=a --redis_sentinels=b --redis_sentinel_master_name=m", "exclude each other"),
            ("--redis_cluster=a --redis_database=1", "must be 0"),
            ("--redis_cluster=redis://a", "host:port"),
            ("--redis_type=set", "pubsub, lpush, rpush or xadd"),
            ("--redis_key=%{tabel}", "placeholders"),
            ("--redis_user=me", "needs `redis_auth`"),
            ("--redis_host=a:1", "redis_host"),
            ("--redis_tls_ca=ca.pem", "needs `redis_tls`"),
        ] {
            flags(&format!("--producer=redis {line}")).fails(&[words]);
        }
    }
}
