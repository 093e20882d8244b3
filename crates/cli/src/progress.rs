//! A progress bar on stderr. It is drawn only on a terminal, and log lines pass above it.

use std::io::{self, Write};
use std::sync::LazyLock;

use indicatif::{MultiProgress, ProgressBar, ProgressStyle};

static TERMINAL: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);

/// What a bar counts.
#[derive(Clone, Copy)]
pub(crate) enum Unit {
    Bytes,
    Rows,
}

/// Shows what is done, its rate and the time left, until it is dropped.
pub(crate) struct Bar(ProgressBar);

impl Bar {
    pub(crate) fn new(unit: Unit) -> Self {
        let template = match unit {
            Unit::Bytes => "{msg} [{wide_bar}] {bytes}/{total_bytes}, {bytes_per_sec}, {eta} left",
            Unit::Rows => "{msg} [{wide_bar}] {human_pos}/{human_len} rows, {per_sec:0}, {eta} left",
        };
        let style = ProgressStyle::with_template(template).expect("the templates are well formed");
        Self(TERMINAL.add(ProgressBar::no_length().with_style(style.progress_chars("=> "))))
    }

    /// `total` may be an estimate, and may change.
    pub(crate) fn show(&self, label: &str, done: u64, total: u64) {
        self.0.set_length(total.max(done));
        self.0.set_position(done);
        self.0.set_message(label.replace(char::is_control, "?"));
    }
}

impl Drop for Bar {
    fn drop(&mut self) {
        self.0.finish_and_clear();
    }
}

/// Standard error, with any bar lifted for each write. So a write should be whole lines.
pub(crate) struct Stderr;

impl Write for Stderr {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        TERMINAL.suspend(|| io::stderr().write_all(bytes)).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
