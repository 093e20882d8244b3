//! Where a test finds what rowtide has delivered.

use std::fs::File;
use std::io::{BufRead, BufReader, Seek, SeekFrom};
use std::path::PathBuf;

/// A destination of messages, read bit by bit.
pub(crate) trait Output: Send + Sync {
    /// Appends the whole messages that have arrived and are not yet in `lines`. It does not wait.
    fn read_into(&mut self, lines: &mut Vec<String>);

    /// Called once a mark has arrived: waits for the messages that it may have overtaken.
    fn settle(&mut self) {}
}

/// A file with a message on each line.
pub(crate) struct FileOutput {
    path: PathBuf,
    bytes_read: u64,
}

impl FileOutput {
    pub(crate) fn new(path: PathBuf) -> Self {
        Self { path, bytes_read: 0 }
    }
}

impl Output for FileOutput {
    fn read_into(&mut self, lines: &mut Vec<String>) {
        let Ok(file) = File::open(&self.path) else { return };
        let (mut file, mut line) = (BufReader::with_capacity(1 << 16, file), Vec::new());
        file.seek(SeekFrom::Start(self.bytes_read)).expect("the output is a file");
        while file.read_until(b'\n', &mut line).is_ok() && line.pop() == Some(b'\n') {
            self.bytes_read += line.len() as u64 + 1;
            lines.push(String::from_utf8(std::mem::take(&mut line)).expect("messages are UTF-8"));
        }
    }
}
