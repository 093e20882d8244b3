//! XA transactions between their PREPARE and their COMMIT.
//!
//! Their rows are logged at the first and happen at the second, which may be days and restarts later. The position must
//! not wait for that, so their events are stored with the checkpoint that passes them: one line of JSON that says where
//! they come from, then the raw events.

use std::collections::HashMap;
use std::sync::Arc;

use rowtide_binlog::{Description, EventError, Group, Inflater, XaId};
use rowtide_state::PreparedTransaction;
use serde::{Deserialize, Serialize};
use tracing::info;
use uuid::Uuid;

use super::outline::{Ending, Outline};
use crate::error::{Cause, Result};
use crate::lookup::Lookup;

const FORMAT: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Header {
    format: u32,
    file: Arc<str>,
    offset: u64,
    description: Description,
}

/// The transactions that are prepared at the decoder's position.
pub(super) struct Prepared(HashMap<XaId, PreparedTransaction>);

impl Prepared {
    pub(super) fn restore(stored: Vec<PreparedTransaction>, inflater: &mut Inflater) -> Result<Self> {
        let identify = |transaction: PreparedTransaction| match id_of(&transaction, inflater) {
            Some(id) => Ok((id, transaction)),
            None => Err(Cause::UnreadablePrepared(transaction.key).into()),
        };
        stored.into_iter().map(identify).collect::<Result<_>>().map(Self)
    }

    /// Keeps `group`. Returns it as it is to be stored, and the key of any that it replaces.
    pub(super) fn hold(
        &mut self,
        id: XaId,
        file: &Arc<str>,
        group: &Group<'_>,
    ) -> (PreparedTransaction, Option<String>) {
        let transaction = pack(file, group);
        (transaction.clone(), self.0.insert(id, transaction).map(|replaced| replaced.key))
    }

    pub(super) fn take(&mut self, id: &XaId) -> Option<PreparedTransaction> {
        self.0.remove(id)
    }
}

/// The name of a stored transaction, if it can be read.
pub(crate) fn id_of(transaction: &PreparedTransaction, inflater: &mut Inflater) -> Option<XaId> {
    match Outline::of(&unpack(transaction).ok()?.1, inflater).ok()?.ending {
        Ending::Prepares(id) => Some(id),
        Ending::Final | Ending::Settles(_) => None,
    }
}

/// Looks for a PREPARE from before the stream began: the last mention of `id` before `offset` of `file`.
pub(super) fn search(log: &dyn Lookup, id: &XaId, file: &str, offset: u64) -> Result<Option<PreparedTransaction>> {
    info!("the XA transaction {id} was prepared before this stream began; looking for its rows in the binlog");
    let mut inflater = Inflater::default();
    for name in log.files_back_from(file)? {
        let (name, mut last_mention) = (Arc::<str>::from(name), None);
        log.scan_groups(&name, if *name == *file { offset } else { u64::MAX }, &mut |group| {
            match Outline::of(group, &mut inflater)?.ending {
                Ending::Prepares(found) if found == *id => last_mention = Some(Some(pack(&name, group))),
                Ending::Settles(found) if found.id == *id => last_mention = Some(None),
                _ => {}
            }
            Ok::<(), EventError>(())
        })?;
        if let Some(found) = last_mention {
            return Ok(found);
        }
    }
    Ok(None)
}

fn pack(file: &Arc<str>, group: &Group<'_>) -> PreparedTransaction {
    let header =
        Header { format: FORMAT, file: Arc::clone(file), offset: group.offset, description: group.description };
    let line = serde_json::to_vec(&header).expect("a header holds only strings and numbers");
    let bytes = line.iter().chain(b"\n").chain(group.bytes).copied().collect();
    PreparedTransaction { key: Uuid::new_v4().simple().to_string(), bytes }
}

/// The file that `transaction` was logged in, and its events.
pub(super) fn unpack(transaction: &PreparedTransaction) -> Result<(Arc<str>, Group<'_>)> {
    let read = || {
        let mut parts = transaction.bytes.splitn(2, |&byte| byte == b'\n');
        let header = serde_json::from_slice::<Header>(parts.next()?).ok().filter(|header| header.format == FORMAT)?;
        Some((header.file, Group::split_off(&mut parts.next()?, header.offset, header.description).ok()?))
    };
    read().ok_or_else(|| Cause::UnreadablePrepared(transaction.key.clone()).into())
}
