//! The other end of a request: `rowtide bootstrap` makes, watches or withdraws one, and a running instance serves it.

mod options;

use std::time::Duration;

use rowtide_change::Filter;
use rowtide_engine::Config;
use rowtide_engine::bootstrap::seal_condition;
use rowtide_engine::error::{Error, ErrorKind, Result};
use rowtide_engine::retry::retry;
use rowtide_engine::stop::Stop;
use rowtide_schema::{NameCase, TableName};
use rowtide_state::{Report, Request, Requests, Stage};
use tracing::{error, info, warn};

pub use options::{COMMAND, read};

use crate::tables::TableChoice;

const INTERVAL: Duration = Duration::from_millis(250);
/// After this many looks at a request that waits, the reason is guessed at.
const POLLS_BEFORE_WARNING: u32 = 40;

/// What `rowtide bootstrap` is to do, and with which stream.
#[derive(Debug, Clone)]
pub struct Bootstrap {
    config: Config,
    action: Action,
}

#[derive(Debug, Clone)]
enum Action {
    Load { tables: TableChoice, condition: Option<String>, comment: Option<String> },
    Monitor(u64),
    Abort(u64),
}

/// How far one table has got.
#[derive(Debug, Clone)]
pub struct BootstrapStatus {
    /// The number of its request.
    pub id: u64,
    /// `database.table`.
    pub table: String,
    /// The rows that have been delivered.
    pub rows: u64,
    /// About how many there will be; 0 if that is not known.
    pub total: u64,
}

impl Bootstrap {
    /// Makes or withdraws the requests, and shows `watch` their progress until all have ended. Returns whether they
    /// have: after a stop through `stop`, the loads go on unwatched.
    pub fn run(
        &self,
        control: &rowtide_engine::Control,
        mut watch: impl FnMut(&BootstrapStatus),
    ) -> Result<bool, Error> {
        let stop = &control.stop;
        let mut requests = rowtide_engine::bootstrap::requests(&self.config);
        let ids = match &self.action {
            Action::Abort(id) if requests.withdraw(*id)? => {
                info!("bootstrap {id} is withdrawn; an instance that is loading it stops within a second");
                return Ok(true);
            }
            Action::Abort(id) => return Err(self.no_request(*id)),
            Action::Monitor(id) => vec![requests.find(*id)?.map(|_| *id).ok_or_else(|| self.no_request(*id))?],
            Action::Load { tables, condition, comment } => {
                let sealed = condition.as_deref().map(|it| seal_condition(it, &self.config.output.column_rules));
                let condition = sealed.transpose().map_err(|why| Error::new(ErrorKind::Invalid, why))?;
                let tables = tables.resolve(&self.config, |name, case| self.may_load(name, case))?;
                let add = |table: TableName| {
                    let name = table.to_string();
                    let condition = condition.clone();
                    let comment = comment.clone();
                    let added = requests.add(&Request { table, condition, comment, repair: None });
                    Ok(added.inspect(|id| info!("requested bootstrap {id} of {name:?}"))?)
                };
                tables.into_iter().map(add).collect::<Result<_>>()?
            }
        };
        let mut failed = 0;
        for &id in &ids {
            match follow(&mut *requests, id, stop, &mut watch) {
                Ok(is_complete) => failed += usize::from(!is_complete),
                Err(error) if error.is_stop_request() => {
                    info!("loading goes on. Watch it with --monitor {id}, or end it with --abort {id}");
                    return Ok(false);
                }
                Err(error) => return Err(error),
            }
        }
        if failed == 0 {
            Ok(true)
        } else {
            Err(Error::new(ErrorKind::Invalid, format!("{failed} of {} bootstraps did not complete", ids.len())))
        }
    }

    fn may_load(&self, name: &TableName, case: NameCase) -> bool {
        let loads_excluded = self.config.bootstrap.excluded_tables && !Filter::is_system_database(&name.database);
        // An outbox is loaded only by name, since that sends its events again.
        (loads_excluded || self.config.follows(name, case)) && !self.config.output.is_outbox(name)
    }

    fn no_request(&self, id: u64) -> Error {
        let client_id = &self.config.client_id;
        Error::new(
            ErrorKind::Invalid,
            format!("client_id {client_id:?} has no bootstrap {id} that could be watched or aborted"),
        )
    }
}

/// Waits for a request's end, logs it, and says whether it is complete.
fn follow(requests: &mut dyn Requests, id: u64, stop: &Stop, watch: &mut dyn FnMut(&BootstrapStatus)) -> Result<bool> {
    let mut polls = 0;
    loop {
        let Some((request, Report { stage, rows, total })) = retry(stop, || Ok(requests.find(id)?))? else {
            error!("bootstrap {id} has been aborted");
            return Ok(false);
        };
        let table = request.table.to_string();
        match &stage {
            Stage::Complete => info!("bootstrap {id} of {table:?} is complete, with {rows} rows"),
            Stage::Failed(why) => {
                error!("bootstrap {id} of {table:?} has failed: {}", why.replace(char::is_control, " "))
            }
            Stage::Waiting if polls == POLLS_BEFORE_WARNING => warn!(
                "bootstrap {id} is still waiting. It needs a running instance with this client_id, which has caught up \
                 with the server and is through with earlier requests"
            ),
            Stage::Waiting | Stage::Loading => watch(&BootstrapStatus { id, table, rows, total }),
        }
        if stage.is_final() {
            return Ok(stage == Stage::Complete);
        }
        if !stop.pause(INTERVAL) {
            return Err(Error::stopped());
        }
        polls = polls.saturating_add(1);
    }
}
