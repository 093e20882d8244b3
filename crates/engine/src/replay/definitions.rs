//! The table definitions at the start of a replay.
//!
//! They come from a *snapshot*, which is the schema file or the state store's history, and from the DDL in the files. A
//! snapshot is true at one position. An earlier one is carried to the start by the DDL in between. Of a later one, each
//! table is true only back to the last statement that names it. Where the files do not reach the snapshot, that DDL
//! cannot be seen: a schema file is then taken at the operator's word, and the state is not used.

use std::io::Read;
use std::path::Path;
use std::sync::atomic::AtomicU64;

use rowtide_binlog::{Position, ServerVersion};
use rowtide_schema::{Catalog, NameCase, Script};
use tracing::{info, warn};

use super::Bound;
use super::archive::{self, Archive, BoundLocation, Later};
use super::error::ReplayError;
use crate::error::Result;
use crate::lookup::Lookup;

const MAX_SCHEMA_FILE_BYTES: u64 = 256 << 20;

pub(super) struct Snapshot {
    pub(super) catalog: Catalog,
    /// Where it is true. `None` stands for the start of the replay.
    pub(super) position: Option<Position>,
    /// Whether the operator has named it.
    pub(super) is_vouched_for: bool,
}

impl Snapshot {
    /// A dump that does not say where it was taken is held to be true at `first`, where the files begin. If it is newer,
    /// their DDL does not fit it and leaves the table unknown, whereas DDL that is wrongly passed over may never show.
    pub(super) fn of_schema_file(
        path: &Path,
        version: ServerVersion,
        name_case: NameCase,
        first: &Position,
    ) -> Result<Self> {
        let unusable = |problem: String| ReplayError::SchemaFile { path: path.to_owned(), problem };
        let count = AtomicU64::new(0);
        let mut bytes = Vec::new();
        let read =
            archive::open(path, &count).and_then(|file| file.take(MAX_SCHEMA_FILE_BYTES + 1).read_to_end(&mut bytes));
        if read.map_err(|cause| unusable(cause.to_string()))? as u64 > MAX_SCHEMA_FILE_BYTES {
            return Err(unusable("it has more than 256 MiB; dump with --no-data".to_owned()).into());
        }
        // Not all of a dump is text: it has the raw bytes of a binary column's default.
        let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
        let Script { catalog, unknown, position, .. } =
            Script::read(&text, version, name_case).map_err(|error| unusable(error.to_string()))?;
        if catalog == Catalog::new(name_case) {
            return Err(unusable(
                "it defines no table or database; give the output of `mysqldump --no-data`".to_owned(),
            )
            .into());
        }
        for (table, (line, why)) in unknown {
            warn!("line {line} of {path:?} leaves table {:?} unknown: {why}", table.to_string());
        }
        info!("read {} tables from {path:?}", catalog.tables().count());
        Ok(Self { catalog, position: position.or_else(|| Some(first.without_gtids())), is_vouched_for: true })
    }
}

/// The tables in the output of `mysqldump --no-data`, wherever that was taken.
pub fn read_schema_file(path: &Path, version: ServerVersion, name_case: NameCase) -> Result<Catalog> {
    Ok(Snapshot::of_schema_file(path, version, name_case, &Position::in_file("", 0))?.catalog)
}

/// The catalog at `start`. What a later snapshot can say only of later rows is left with the archive.
pub(super) fn catalog_at(
    start: &Position,
    snapshot: Option<Snapshot>,
    name_case: NameCase,
    archive: &mut Archive,
) -> Result<Catalog> {
    let [start, first] = [start, archive.start()].map(Position::without_gtids);
    let from_files = |archive: &Archive, name_case| archive.roll_forward(Catalog::new(name_case), &first, &start);
    let Some(Snapshot { catalog, position, is_vouched_for }) = snapshot else { return from_files(archive, name_case) };
    let Some(bound) = position.map(Bound::from) else { return Ok(catalog) };
    let (end, is_before) = match archive.try_place(&bound)? {
        Some(BoundLocation::Within(at)) if start.covers(&at) => {
            return archive.roll_forward(catalog, &at.without_gtids(), &start);
        }
        Some(BoundLocation::Within(at)) => (Some(at.without_gtids()), false),
        place => (None, place == Some(BoundLocation::Before)),
    };
    let mut later = Later::new(catalog);
    // A file may hold the snapshot's position, and yet be cut off from the start by a gap or a flaw.
    let is_reached = end.is_some() && later.note_changes(&start, end.as_ref(), archive)?;
    if !is_reached {
        if !is_vouched_for {
            warn!(
                "the state store's definitions are not used: they are those at {bound}, which the files do not reach"
            );
            return from_files(archive, later.catalog.name_case());
        }
        warn!("the dump was taken at {bound}, which the files do not reach, so DDL in between goes unseen");
        if is_before {
            return archive.roll_forward(later.catalog, &first, &start);
        } else if end.is_none() {
            later.note_changes(&start, None, archive)?;
        }
    }
    let mut catalog = from_files(archive, later.catalog.name_case())?;
    later.unchanged().for_each(|edit| catalog.replay(&edit));
    archive.later = Some(later);
    Ok(catalog)
}
