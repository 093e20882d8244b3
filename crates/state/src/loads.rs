//! How far bootstraps have got at a place in the stream, as it is stored with that place.

use std::collections::BTreeSet;
use std::sync::Arc;

use rowtide_schema::TableName;
use serde::{Deserialize, Serialize};

use crate::requests::{Report, Request, Stage};

const FORMAT: u32 = 1;
// This is read with the rest of the state, so an older release would call a newer progress damaged, and not newer.
const _: () = assert!(FORMAT <= crate::store::FORMAT, "raise the format of the state too");
/// The text of all owed keys, which every checkpoint carries.
const MAX_OWED_BYTES: usize = 256 << 10;
/// The numbers of the loads that a stream asks of itself count from here, above those of all requests.
const FIRST_OWN_ID: u64 = 1 << 63;

/// Whether the stream itself has asked for the load `id`, which thus has no request that shows its progress.
pub fn is_own(id: u64) -> bool {
    id >= FIRST_OWN_ID
}

/// The load at hand, and those that have just ended.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Progress {
    format: Format,
    /// Goes up with every change, so that the later of two can be told even at the same position.
    revision: u64,
    /// The one that is being sent.
    pub load: Option<Load>,
    /// The loads whose requests do not yet show that they have ended, oldest first.
    #[serde(default)]
    pub ended: Vec<Ended>,
    /// The loads that the stream has asked of itself and not begun, oldest first. No two are alike.
    ///
    /// Revisions share it, since each step of a load makes one, and it may name thousands of tables.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub queue: Arc<Vec<(u64, Request)>>,
    /// The tables with rows that a cascade has changed, and that may not have been sent again.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub owing: BTreeSet<TableName>,
    /// `load` and `queue` with their keys and conditions, encrypted. The fields themselves then lack those.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    sealed: Option<String>,
}

/// The load at hand.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Load {
    /// That of its request.
    pub id: u64,
    /// What is loaded.
    pub request: Request,
    /// How many rows have been sent.
    pub rows: u64,
    /// About how many there are.
    pub total: u64,
    /// `None` if the next attempt has to start from the beginning.
    pub walk: Option<Walk>,
}

/// How far a table has been sent along its key. Keys are in the text of [`rowtide_mysql::Key`].
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Walk {
    /// The names of the key's columns.
    pub columns: Vec<String>,
    /// The key's definition, without which its texts mean nothing.
    pub signature: String,
    /// The last key of the last chunk.
    pub after: Option<String>,
    /// Whether that chunk has reached the table's end.
    pub is_through: bool,
    /// Keys whose rows may never have been delivered whole.
    pub owed: BTreeSet<String>,
}

/// A load that has ended.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ended {
    /// That of its request.
    pub id: u64,
    /// That of the progress just before its end. It tells two runs of one request apart.
    pub revision: u64,
    /// What its request is to show.
    pub report: Report,
}

/// Is stored as [`FORMAT`], and read only from that.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "u32", into = "u32")]
struct Format;

impl TryFrom<u32> for Format {
    type Error = &'static str;

    fn try_from(found: u32) -> Result<Self, Self::Error> {
        if found == FORMAT { Ok(Self) } else { Err("the progress of bootstraps comes from a newer release") }
    }
}

impl From<Format> for u32 {
    fn from(_: Format) -> Self {
        FORMAT
    }
}

impl Progress {
    /// The latest of those that are `stored`.
    pub fn latest<'a>(stored: impl IntoIterator<Item = &'a Arc<Self>>) -> Self {
        stored
            .into_iter()
            .max_by_key(|progress| progress.revision)
            .map(|latest| Self::clone(latest))
            .unwrap_or_default()
    }

    /// Whether there has ever been a load.
    pub fn has_begun(&self) -> bool {
        self.revision > 0
    }

    /// Goes up with every change.
    pub fn revision(&self) -> u64 {
        self.revision
    }

    /// Makes this a new revision, and returns it as it is to be stored.
    pub fn revise(&mut self) -> Arc<Self> {
        self.revision += 1;
        Arc::new(self.clone())
    }

    /// The same without any key or condition, but for what `seal` makes of them.
    pub fn sealed(&self, seal: impl FnOnce(&[u8]) -> String) -> Self {
        let clear = serde_json::to_vec(&(&self.load, &self.queue)).expect("it holds only strings and numbers");
        let bare = |request: &Request| Request { condition: None, repair: None, ..request.clone() };
        Self {
            load: self.load.as_ref().map(|load| Load { request: bare(&load.request), walk: None, ..*load }),
            queue: Arc::new(self.queue.iter().map(|(id, request)| (*id, bare(request))).collect()),
            ended: self.ended.clone(),
            owing: self.owing.clone(),
            sealed: Some(seal(&clear)),
            ..*self
        }
    }

    /// Undoes [`sealed`](Self::sealed). If `unseal` cannot, the loads start over, and those of the stream's own take their
    /// whole tables. Returns whether nothing is lost.
    pub fn unseal(&mut self, unseal: impl FnOnce(&str) -> Option<Vec<u8>>) -> bool {
        let Some(sealed) = self.sealed.take() else { return true };
        let Some((load, queue)) = unseal(&sealed).and_then(|clear| serde_json::from_slice(&clear).ok()) else {
            // Any other is taken up again from its request.
            self.load.take_if(|load| !is_own(load.id));
            return false;
        };
        self.load = load;
        self.queue = queue;
        true
    }

    /// Adds `request` to the queue, unless it is there. To be followed by a [revision](Self::revise), which numbers the next.
    pub fn enqueue(&mut self, request: Request) {
        if self.queue.iter().all(|(_, queued)| *queued != request) {
            Arc::make_mut(&mut self.queue).push((FIRST_OWN_ID + self.revision, request));
        }
    }

    /// Makes the request `id` the load at hand, unless it is.
    pub fn begin(&mut self, id: u64, request: &Request) {
        if self.load.as_ref().is_none_or(|load| load.id != id) {
            Arc::make_mut(&mut self.queue).retain(|(queued, _)| *queued != id);
            self.load = Some(Load { id, request: request.clone(), rows: 0, total: 0, walk: None });
        }
    }

    /// Makes the whole of `table` the load at hand, as one of the stream's own.
    pub fn begin_own(&mut self, table: TableName) {
        self.revision += 1;
        self.begin(FIRST_OWN_ID + self.revision, &Request { table, condition: None, comment: None, repair: None });
    }

    /// What the stream has asked of itself.
    pub fn own_requests(&mut self) -> impl Iterator<Item = &mut Request> {
        let current = self.load.iter_mut().filter(|load| is_own(load.id)).map(|load| &mut load.request);
        current.chain(Arc::make_mut(&mut self.queue).iter_mut().map(|(_, request)| request))
    }

    /// Ends the load at hand, with a `failure` or else complete.
    pub fn end(&mut self, failure: Option<String>) {
        if let Some(Load { id, rows, total, .. }) = self.load.take().filter(|load| !is_own(load.id)) {
            let (total, stage) = failure.map_or((rows, Stage::Complete), |why| (total, Stage::Failed(why)));
            self.ended.push(Ended { id, revision: self.revision, report: Report { stage, rows, total } });
        }
    }

    /// Forgets the loads that ended before `revision`, and says whether there were any.
    pub fn forget_ended_before(&mut self, revision: u64) -> bool {
        self.ended.extract_if(.., |ended| ended.revision < revision).count() > 0
    }

    /// How far the load at hand has got along its key.
    pub fn walk(&self) -> Option<&Walk> {
        self.load.as_ref()?.walk.as_ref()
    }
}

impl Load {
    /// What the log calls it.
    pub fn title(&self) -> String {
        self.request.title(self.id)
    }
}

impl Request {
    /// What the log calls the request `id`. The number of a repair means nothing to anyone.
    pub fn title(&self, id: u64) -> String {
        let table = self.table.to_string();
        match self.repair {
            Some(_) => format!("a repair of {table:?}"),
            None if is_own(id) => format!("a reload of {table:?}"),
            None => format!("bootstrap {id} of {table:?}"),
        }
    }
}

impl Walk {
    /// Notes a change from the key `old` to `new` that does not carry its row.
    pub fn follow_move(&mut self, old: &str, new: &str) {
        // Until the walk is through, the old key may lie ahead of it and the new one behind.
        if old != new && (!self.is_through || self.owed.contains(old)) {
            self.owed.insert(new.to_owned());
        }
    }

    /// Whether it owes more than a checkpoint is to carry.
    pub fn owes_too_much(&self) -> bool {
        self.owed.iter().map(|key| key.len() + r#""","#.len()).sum::<usize>() > MAX_OWED_BYTES
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn sample(format: u32, revision: u64) -> Value {
        let request = json!({"table": {"database": "shop", "table": "orders"}, "condition": "id > 1", "comment": null});
        let walk =
            json!({"columns": ["id"], "signature": "`id` (int)", "after": "9", "is_through": false, "owed": ["4"]});
        json!({
            "format": format,
            "revision": revision,
            "load": {"id": 3, "request": request, "rows": 8, "total": 20, "walk": walk},
            "ended": [{"id": 2, "revision": 1, "report": {"stage": {"failed": "why"}, "rows": 0, "total": 0}}],
        })
    }

    #[test]
    fn format_1_is_read_and_a_newer_one_refused() {
        let read = |format, revision| serde_json::from_value::<Arc<Progress>>(sample(format, revision));
        let mut progress = Progress::latest([&read(1, 7).unwrap(), &read(1, 5).unwrap()]);
        assert_eq!(json!(progress.revise()), sample(1, 8));
        assert!(read(2, 7).unwrap_err().to_string().contains("newer release"));
    }
}
