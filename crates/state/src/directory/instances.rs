//! The fleet's entries as files, `instance-ID` in the folder of each client. The clock is this machine's.

use std::io::{BufReader, ErrorKind, Read};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::folder::Folder;
use crate::error::{Result, StateError};
use crate::fleet::{FleetContents, FleetStore, MAX_ENTRIES, StoredEntry};
use crate::names;

const KIND: &str = "instance";
/// Far more than a command line can hold of a `client_id`.
const MAX_BYTES: u64 = 1 << 20;

#[derive(Serialize, Deserialize)]
struct Content<E> {
    refreshed_at: u64,
    entry: E,
}

pub(crate) struct InstanceFiles {
    root: PathBuf,
    folder: Folder,
}

impl InstanceFiles {
    pub(crate) fn new(root: &Path, client_id: &str) -> Self {
        Self { root: root.to_owned(), folder: Folder::new(root.join(names::folder_name(client_id))) }
    }

    fn read_all(&self) -> Result<Vec<Result<StoredEntry>>> {
        if !self.root.exists() {
            return Err(StateError::NoFleet { place: format!("{:?}", self.root) });
        }
        // The root of a volume has `lost+found`, which only root may read.
        let names = Folder::new(self.root.clone()).names()?.into_iter().filter(|name| name != "lost+found");
        let folders = names.map(|name| self.root.join(name)).filter(|path| path.is_dir()).map(Folder::new);
        let entries = folders.flat_map(|folder| read_folder(&folder).unwrap_or_else(|error| vec![Err(error)]));
        Ok(entries.take(MAX_ENTRIES).collect())
    }

    /// Removes an entry, and the draft of it that a crash may have left.
    fn remove(&self, id: &str) -> Result<()> {
        [draft_name(id), file_name(id)].iter().try_for_each(|name| match self.folder.remove(name) {
            Err(StateError::File { cause, .. }) if cause.kind() == ErrorKind::NotFound => Ok(()),
            removed => removed,
        })
    }
}

impl FleetStore for InstanceFiles {
    fn read(&mut self, is_of_all: bool) -> Result<FleetContents> {
        let entries = if is_of_all { self.read_all()? } else { read_folder(&self.folder)? };
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis().try_into().unwrap_or(u64::MAX);
        Ok(FleetContents { now, entries })
    }

    /// Files cannot be exchanged in one step. A crash in between leaves the rows of `retired` counted twice.
    fn put(&mut self, own: &StoredEntry, retired: &[StoredEntry]) -> Result<bool> {
        let draft = draft_name(&own.id);
        let content = Content { refreshed_at: own.refreshed, entry: &own.entry };
        self.folder.write(&draft, KIND, |file| Ok(serde_json::to_writer_pretty(file, &content)?))?;
        self.folder.rename(&draft, &file_name(&own.id))?;
        retired.iter().try_for_each(|stored| self.remove(&stored.id)).map(|()| true)
    }

    /// The folders of other clients are left alone.
    fn expire(&mut self, time: u64) -> Result<()> {
        let mut expired = read_folder(&self.folder)?.into_iter().flatten().filter(|stored| stored.refreshed < time);
        expired.try_for_each(|stored| self.remove(&stored.id))
    }
}

fn read_folder(folder: &Folder) -> Result<Vec<Result<StoredEntry>>> {
    let names = folder.names()?;
    let ids = names.iter().filter_map(|name| name.strip_prefix(KIND)?.strip_prefix('-'));
    let ids = ids.filter(|id| id.bytes().all(|byte| byte.is_ascii_hexdigit())).take(MAX_ENTRIES);
    Ok(ids.filter_map(|id| read_file(folder, id).transpose()).collect())
}

fn read_file(folder: &Folder, id: &str) -> Result<Option<StoredEntry>> {
    let name = file_name(id);
    let Some(file) = folder.open_if_there(&name)? else { return Ok(None) };
    let mut file = BufReader::new(file.take(MAX_BYTES));
    let content = folder
        .read_title(&name, KIND, &mut file)
        .and_then(|()| serde_json::from_reader(file).map_err(|why| folder.damaged(&name, why)));
    match content {
        Ok(Content { refreshed_at, entry }) => {
            Ok(Some(StoredEntry { id: id.to_owned(), refreshed: refreshed_at, entry }))
        }
        // The stream's state is not affected, so the folder's remedy is far too much.
        Err(StateError::Damaged { what, why, .. }) => {
            Err(StateError::Damaged { what, why, remedy: "Delete that file".to_owned() })
        }
        Err(error) => Err(error),
    }
}

fn file_name(id: &str) -> String {
    format!("{KIND}-{id}")
}

fn draft_name(id: &str) -> String {
    format!("{KIND}-{id}.new")
}
