//! The file `position`: a title, indented JSON, and a last line with the CRC-32 of that JSON.

use std::io::{self, BufReader, Read, Write};

use serde::{Deserialize, Serialize};

use super::folder::{Folder, POSITION};
use super::history_file::Extent;
use crate::error::Result;
use crate::store::Stream;

const DRAFT: &str = "position.new";

/// Room for a million GTID intervals or prepared transactions.
const MAX_BYTES: u64 = 128 << 20;

#[derive(Serialize, Deserialize)]
pub(super) struct PositionFile {
    /// The stream's id, for people to read, since the folder's name may be only a digest of it.
    client_id: String,
    pub(super) stream: Stream,
    pub(super) history: Extent,
}

impl PositionFile {
    pub(super) fn fresh(client_id: &str) -> Self {
        Self { client_id: client_id.to_owned(), stream: Stream::fresh(), history: Extent::default() }
    }

    pub(super) fn read(folder: &Folder) -> Result<Self> {
        let mut file = BufReader::new(folder.open(POSITION)?.take(MAX_BYTES));
        folder.read_title(POSITION, POSITION, &mut file)?;
        let text = io::read_to_string(file).map_err(|cause| folder.unreadable(POSITION, cause))?;
        match text.rsplit_once("\ncrc32 ") {
            Some((json, stated)) if stated == checksum(json) => {
                serde_json::from_str(json).map_err(|why| folder.damaged(POSITION, why))
            }
            _ => Err(folder.damaged(POSITION, "its checksum does not match")),
        }
    }

    /// Replaces the file atomically and durably.
    pub(super) fn write(&self, folder: &Folder) -> Result<()> {
        folder.write(DRAFT, POSITION, |file| {
            let json = serde_json::to_string_pretty(self)?;
            file.write_all(format!("{json}\ncrc32 {}", checksum(&json)).as_bytes())
        })?;
        folder.rename(DRAFT, POSITION)?;
        folder.sync()
    }
}

fn checksum(json: &str) -> String {
    format!("{:08x}\n", crc32fast::hash(json.as_bytes()))
}
