//! `--producer=stdout`.

use std::fs::File;
use std::io::{self, Write};
use std::os::fd::AsFd;
use std::sync::mpsc::Receiver;

use crate::file::sync_if_regular;
use crate::sink::write_each;
use crate::{Parcel, Sink, SinkError};

/// Writes one message a line to standard output.
#[derive(Debug)]
pub struct StdoutSink {
    /// The descriptor itself: parcels are whole lines already, and need neither a lock nor a buffer.
    output: File,
}

impl StdoutSink {
    /// Takes standard output as it is now.
    pub fn open() -> Result<Self, SinkError> {
        let descriptor = io::stdout().as_fd().try_clone_to_owned().map_err(failed("open"))?;
        Ok(Self { output: descriptor.into() })
    }
}

impl Sink for StdoutSink {
    fn deliver(&self, parcels: &Receiver<Parcel>) -> Result<(), SinkError> {
        write_each(parcels, |lines| (&self.output).write_all(lines).map_err(failed("write to")))
    }

    fn sync(&self) -> Result<(), SinkError> {
        sync_if_regular(&self.output).map_err(failed("sync"))
    }
}

fn failed(action: &'static str) -> impl Fn(io::Error) -> SinkError {
    move |source| match source.kind() {
        io::ErrorKind::BrokenPipe => SinkError::Closed,
        _ => SinkError::Io { action, target: "standard output".to_owned(), source },
    }
}
