//! XA transactions between their PREPARE and their COMMIT.
//!
//! Their rows are logged at the first and happen at the second, which may be days and restarts later. The position must
//! not wait for that, so their events are stored with the checkpoint that passes them: one line of JSON that says where
//! they come from, then the raw events.
//!
//! The changes of tables that are not followed are left out, and the line names those tables. If one of them is followed
//! by the time of the commit, the transaction is read from the binlog again.
//!
//! So are the changes of tables with masked or excluded columns, but the line then holds all followed changes, sealed
//! under the mask's key. The binlog is read only if that cannot be opened.
//!
//! Of a large one, only the first event is stored there. All are in a file in the buffer's folder, which is synced
//! before that checkpoint. Like a segment it is a copy of the server's log, which is asked if the copy fails.

mod redaction;

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use rowtide_binlog::{Description, Event, Group, Inflater, Position, XaId};
use rowtide_change::{ColumnRules, MaskKey};
use rowtide_schema::TableName;
use rowtide_state::PreparedTransaction;
use serde::{Deserialize, Serialize};
use tracing::info;
use uuid::Uuid;

use super::Failure;
use super::body::Body;
use super::observer::Commit;
use super::outline::{Ending, Outline};
use crate::error::{Cause, Result};
use crate::lookup::Lookup;
use redaction::Redaction;

/// The formats of one that is stored whole, of a large one, and of one that lacks some tables.
const WHOLE: u32 = 1;
const LARGE: u32 = 2;
const REDACTED: u32 = 3;
const MAX_WHOLE_BYTES: u64 = 4 << 20;

#[derive(Serialize, Deserialize)]
struct Header {
    format: u32,
    file: Arc<str>,
    offset: u64,
    description: Description,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    large: Option<Large>,
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    left_out: BTreeSet<TableName>,
    /// The transaction as it would be stored without rules for columns.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    sealed: Option<String>,
}

impl Header {
    fn new(format: u32, file: &Arc<str>, group: &Group<'_>) -> Self {
        let Group { offset, description, .. } = *group;
        Self {
            format,
            file: Arc::clone(file),
            offset,
            description,
            large: None,
            left_out: BTreeSet::new(),
            sealed: None,
        }
    }

    fn line(&self) -> Vec<u8> {
        let mut line = serde_json::to_vec(self).expect("a header holds only strings and numbers");
        line.push(b'\n');
        line
    }
}

#[derive(Serialize, Deserialize)]
struct Large {
    id: XaId,
    end_offset: u64,
}

/// A stored transaction, as it has been read.
pub(super) struct Unpacked<'a> {
    /// The file that it was logged in.
    pub(super) file: Arc<str>,
    pub(super) group: Group<'a>,
    /// Its name, if `group` has only its first event.
    pub(super) large: Option<XaId>,
    /// The tables whose changes `group` lacks.
    pub(super) left_out: BTreeSet<TableName>,
    sealed: Option<String>,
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

    /// Returns the key of any that `transaction` replaces.
    pub(super) fn hold(&mut self, id: XaId, transaction: PreparedTransaction) -> Option<String> {
        self.0.insert(id, transaction).map(|replaced| replaced.key)
    }

    pub(super) fn take(&mut self, id: &XaId) -> Option<PreparedTransaction> {
        self.0.remove(id)
    }
}

/// The name of a stored transaction, if it can be read.
pub(crate) fn id_of(transaction: &PreparedTransaction, inflater: &mut Inflater) -> Option<XaId> {
    let Unpacked { group, large, .. } = unpack(transaction).ok()?;
    large.or_else(|| match Outline::of(&Body::whole(&group), inflater).ok()?.ending {
        Ending::Prepares(id) => Some(id),
        Ending::Final | Ending::Settles(_) => None,
    })
}

/// Whether a stored transaction is known to have been prepared before `position`.
pub(crate) fn is_before(transaction: &PreparedTransaction, position: &Position) -> bool {
    unpack(transaction).is_ok_and(|Unpacked { file, group, .. }| Commit::of(&group, &file).is_before(position))
}

/// Looks for the PREPARE of `id`: its last mention before `offset` of `file`. What is found is like a large one.
pub(super) fn search(log: &dyn Lookup, id: &XaId, file: &str, offset: u64) -> Result<Option<PreparedTransaction>> {
    info!("the rows of the XA transaction {id} are not at hand; looking for them in the binlog");
    for name in log.files_back_from(file)? {
        let name = Arc::<str>::from(name);
        let mut last_mention = None;
        log.scan_mentions(id, &name, if *name == *file { offset } else { u64::MAX }, &mut |prepared| {
            last_mention = Some(prepared.map(|head| pack_head(id, &name, head)));
        })?;
        if let Some(found) = last_mention {
            return Ok(found);
        }
    }
    Ok(None)
}

/// Whether `group` is too large for memory and for the state.
pub(super) fn is_large(group: &Group<'_>) -> bool {
    group.end_offset.saturating_sub(group.offset) > MAX_WHOLE_BYTES
}

/// Keeps the changes of the tables that the stream `follows`, with those that are not `open` sealed under the key of `rules`.
pub(super) fn pack(
    file: &Arc<str>,
    body: &Body<'_>,
    follows: impl Fn(&TableName) -> bool,
    is_open: impl Fn(&TableName) -> bool,
    rules: &ColumnRules,
    inflater: &mut Inflater,
) -> Result<PreparedTransaction, Failure> {
    let followed = Redaction::of(body, inflater, &follows)?;
    let whole = pack_redacted(file, body, &followed, None, inflater)?;
    let open = Redaction::of(body, inflater, |name| follows(name) && is_open(name))?;
    // A statement may quote a masked value, whichever table it writes to.
    let open = if rules.is_empty() { open } else { open.without_texts() };
    if open == followed {
        return Ok(whole);
    }
    pack_redacted(file, body, &open, Some(rules.key().seal(&whole.bytes)), inflater)
}

/// What `transaction` holds sealed, if `key` opens it.
pub(super) fn unseal(transaction: &PreparedTransaction, key: &MaskKey) -> Option<PreparedTransaction> {
    let bytes = key.unseal(&unpack(transaction).ok()?.sealed?)?;
    Some(PreparedTransaction { key: transaction.key.clone(), bytes: bytes.into() })
}

fn pack_redacted(
    file: &Arc<str>,
    body: &Body<'_>,
    redaction: &Redaction,
    sealed: Option<String>,
    inflater: &mut Inflater,
) -> Result<PreparedTransaction, Failure> {
    if !redaction.tables.is_empty() || sealed.is_some() {
        let mut bytes =
            Header { left_out: redaction.tables.clone(), sealed, ..Header::new(REDACTED, file, body) }.line();
        redaction.write(body, inflater, &mut bytes)?;
        return Ok(with_new_key(bytes));
    }
    let mut bytes = Header::new(WHOLE, file, body).line();
    body.read(&mut |_, events| {
        bytes.extend_from_slice(events);
        Ok(())
    })?;
    Ok(with_new_key(bytes))
}

pub(super) fn pack_head(id: &XaId, file: &Arc<str>, group: &Group<'_>) -> PreparedTransaction {
    let large = Some(Large { id: id.clone(), end_offset: group.end_offset });
    let mut bytes = Header { large, ..Header::new(LARGE, file, group) }.line();
    bytes.extend_from_slice(Event::first_of(group.bytes));
    with_new_key(bytes)
}

pub(super) fn unpack(transaction: &PreparedTransaction) -> Result<Unpacked<'_>> {
    let read = || {
        let mut parts = transaction.bytes.splitn(2, |&byte| byte == b'\n');
        let Header { format, file, offset, description, large, left_out, sealed } =
            serde_json::from_slice(parts.next()?).ok()?;
        let group = match (format, &large) {
            (WHOLE | REDACTED, None) => Group::split_off(&mut parts.next()?, offset, description),
            (LARGE, Some(large)) => Group::head(parts.next()?, offset..large.end_offset, description),
            _ => return None,
        };
        Some(Unpacked { file, group: group.ok()?, large: large.map(|large| large.id), left_out, sealed })
    };
    read().ok_or_else(|| Cause::UnreadablePrepared(transaction.key.clone()).into())
}

fn with_new_key(bytes: Vec<u8>) -> PreparedTransaction {
    PreparedTransaction { key: Uuid::new_v4().simple().to_string(), bytes: bytes.into() }
}
