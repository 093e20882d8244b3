//! Bootstrap requests as files, in the folder `bootstrap` of a client's state.
//!
//! A request is the file `request-ID`, and its last report `report-ID`. Once it has ended, it is renamed to `ended-ID`
//! or `withdrawn-ID`: that keeps its number taken, and lets a mere listing show what is pending. Every file is written
//! under another name first, so a reader never sees a part of one. The files of a repair are removed in the end.

use std::io::{BufReader, ErrorKind, Read};
use std::path::Path;

use serde::Serialize;
use serde::de::DeserializeOwned;
use uuid::Uuid;

use super::folder::Folder;
use crate::error::{Result, StateError};
use crate::names;
use crate::requests::{MAX_PENDING, Report, Request, Requests, is_repair, repair_ids};

const KIND: &str = "bootstrap";
const REQUEST: &str = "request";
const REPORT: &str = "report";
const ENDED: &str = "ended";
const WITHDRAWN: &str = "withdrawn";
/// Far more than a command line can hold of a condition.
const MAX_BYTES: u64 = 1 << 20;

pub(crate) struct RequestFolder {
    state: Folder,
    folder: Folder,
    client_id: String,
}

impl RequestFolder {
    pub(crate) fn new(root: &Path, client_id: &str) -> Self {
        let path = root.join(names::folder_name(client_id));
        Self { folder: Folder::new(path.join(KIND)), state: Folder::new(path), client_id: client_id.to_owned() }
    }

    /// The numbers of the files of one kind, or of all, in ascending order.
    fn numbers(&self, wanted: Option<&str>) -> Result<Vec<u64>> {
        let number = |name: &String| {
            let (_, id) = name.split_once('-').filter(|(kind, _)| wanted.is_none_or(|wanted| wanted == *kind))?;
            id.parse().ok()
        };
        let mut numbers: Vec<_> = self.folder.names()?.iter().filter_map(number).collect();
        numbers.sort_unstable();
        Ok(numbers)
    }

    fn read<T: DeserializeOwned>(&self, kind: &str, id: u64) -> Result<Option<T>> {
        let name = file_name(kind, id);
        let Some(file) = self.folder.open_if_there(&name)? else { return Ok(None) };
        let mut file = BufReader::new(file.take(MAX_BYTES));
        self.folder.read_title(&name, KIND, &mut file)?;
        serde_json::from_reader(file).map_err(|why| self.folder.failed(&name, why.into()))
    }

    /// Returns the name that it has written `content` under.
    fn draft(&self, content: &impl Serialize) -> Result<String> {
        let name = format!("{}.new", Uuid::new_v4().simple());
        self.folder.write(&name, KIND, |file| Ok(serde_json::to_writer_pretty(file, content)?))?;
        Ok(name)
    }

    /// Says whether the request was pending.
    fn close(&self, id: u64, kind: &str) -> Result<bool> {
        match self.folder.rename(&file_name(REQUEST, id), &file_name(kind, id)) {
            Err(StateError::File { cause, .. }) if cause.kind() == ErrorKind::NotFound => Ok(false),
            renamed => renamed.and_then(|()| self.folder.sync()).map(|()| true),
        }
    }

    /// Says whether the repair had any file.
    fn remove_repair(&self, id: u64) -> Result<bool> {
        [REQUEST, ENDED, REPORT].into_iter().try_fold(false, |found, kind| {
            match self.folder.remove(&file_name(kind, id)) {
                Err(StateError::File { cause, .. }) if cause.kind() == ErrorKind::NotFound => Ok(found),
                removed => removed.map(|()| true),
            }
        })
    }
}

impl Requests for RequestFolder {
    fn add(&mut self, request: &Request) -> Result<u64> {
        if self.state.is_unused()? {
            return Err(self.state.never_started(&self.client_id));
        }
        // Two that add at once would take the same number.
        let _turn = self.folder.create_and_lock(&self.client_id)?;
        let (repairs, loads): (Vec<_>, Vec<_>) = self.numbers(None)?.into_iter().partition(|id| is_repair(*id));
        let (abandoned, repair_id) = repair_ids();
        repairs.into_iter().filter(|id| *id < abandoned).try_for_each(|id| self.remove_repair(id).map(drop))?;
        let id = if request.repair.is_some() { repair_id } else { loads.last().map_or(1, |last| last + 1) };
        self.folder.rename(&self.draft(request)?, &file_name(REQUEST, id))?;
        self.folder.sync().map(|()| id)
    }

    fn pending(&mut self) -> Result<Vec<(u64, Request)>> {
        let mut numbers = self.numbers(Some(REQUEST))?;
        numbers.sort_by_key(|id| !is_repair(*id));
        let numbers = numbers.into_iter().take(MAX_PENDING);
        numbers.filter_map(|id| self.read(REQUEST, id).map(|found| Some(id).zip(found)).transpose()).collect()
    }

    fn find(&mut self, id: u64) -> Result<Option<(Request, Report)>> {
        let Some(request) = self.read(REQUEST, id)?.map_or_else(|| self.read(ENDED, id), |found| Ok(Some(found)))?
        else {
            return Ok(None);
        };
        Ok(Some((request, self.read(REPORT, id)?.unwrap_or_default())))
    }

    fn list(&mut self, limit: usize) -> Result<Vec<(u64, Request, Report)>> {
        let numbers = self.numbers(Some(REQUEST))?.into_iter().chain(self.numbers(Some(ENDED))?.into_iter().rev());
        let find = |id| self.find(id).map(|found| found.map(|(request, report)| (id, request, report))).transpose();
        numbers.filter(|id| !is_repair(*id)).take(limit).filter_map(find).collect()
    }

    fn report(&mut self, id: u64, report: &Report) -> Result<()> {
        if self.folder.open_if_there(&file_name(REQUEST, id))?.is_some() {
            self.folder.rename(&self.draft(report)?, &file_name(REPORT, id))?;
        }
        if report.stage.is_final() { self.close(id, ENDED).map(drop) } else { Ok(()) }
    }

    fn withdraw(&mut self, id: u64) -> Result<bool> {
        if is_repair(id) { self.remove_repair(id) } else { self.close(id, WITHDRAWN) }
    }
}

fn file_name(kind: &str, id: u64) -> String {
    format!("{kind}-{id}")
}
