//! Losing the primary, and losing the leader.

mod gtids;
mod leaders;
mod recovery;

use std::thread;

use rowtide_testkit::{Forwarder, Kind, Rowtide, Server};

use crate::rowtide;

/// A primary, a replica of all its databases, and the address by which rowtide reaches whichever is the primary.
pub(crate) struct Pair {
    pub(crate) primary: Server,
    pub(crate) replica: Server,
    pub(crate) address: Forwarder,
}

impl Pair {
    /// The replica's binlog files have the lower numbers.
    pub(crate) fn start(kind: Kind, gtids: bool) -> Self {
        let start = |id: u32| {
            let builder = Server::builder(kind).flag(format!("--server-id={id}")).flag("--log-slave-updates");
            if gtids { builder.gtids() } else { builder }.start()
        };
        let (primary, replica) = thread::scope(|scope| {
            let replica = scope.spawn(|| start(2));
            (start(1), replica.join().unwrap())
        });
        primary.sql_all(["FLUSH LOGS"; 3]);
        let port = primary.port();
        replica.sql(match kind {
            Kind::MariaDb => format!(
                "CHANGE MASTER TO MASTER_HOST = '127.0.0.1', MASTER_PORT = {port}, MASTER_USER = 'root', \
                 MASTER_USE_GTID = slave_pos"
            ),
            _ => format!(
                "CHANGE REPLICATION SOURCE TO SOURCE_HOST = '127.0.0.1', SOURCE_PORT = {port}, SOURCE_USER = 'root', \
                 SOURCE_AUTO_POSITION = {}",
                u8::from(gtids)
            ),
        });
        replica.sql("START REPLICA");
        Self { address: Forwarder::to(port), primary, replica }
    }

    /// An instance that is yet to be started.
    pub(crate) fn instance(&self) -> Rowtide<'_> {
        rowtide(&self.primary).with("port", self.address.port())
    }

    fn sync(&self) {
        let (file, offset) = self.primary.position();
        assert_eq!(self.replica.value(format!("SELECT MASTER_POS_WAIT('{file}', {offset}, 100) >= 0")), "1");
    }

    /// The replica has all that is committed by now, and will get nothing more.
    pub(crate) fn stop_replication(&self) {
        self.sync();
        self.replica.sql("STOP REPLICA");
    }

    /// Kills the primary, and has the replica take its place.
    pub(crate) fn promote(&self) {
        self.primary.kill();
        self.replica.sql_all(["STOP REPLICA", "RESET REPLICA ALL"]);
        self.address.point_at(Some(self.replica.port()));
    }
}

/// The primary's last transaction, as a stop names it among others.
pub(crate) fn last_gtid(primary: &Server) -> String {
    primary.value("SELECT @@gtid_binlog_pos")
}
