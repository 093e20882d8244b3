//! The script that changes messages.

use std::time::Duration;

use rowtide_formats::read_mask_key;
use rowtide_options::{ConfigError, Note, Settings, text_file};
use rowtide_script::{Limits, Script};

use super::options::{JAVASCRIPT, JAVASCRIPT_MEMORY, JAVASCRIPT_TIMEOUT};

/// The engine itself takes a quarter of this.
const MIN_MEMORY_BYTES: u64 = 1 << 20;

pub(super) fn read(settings: &Settings, notes: &mut Vec<Note>) -> Result<Option<Script>, ConfigError> {
    // That command only asks a running instance, whose files it need not have.
    let Some(path) = settings.get(&JAVASCRIPT).filter(|_| !settings.is_under("bootstrap")) else { return Ok(None) };
    let memory = settings.size(&JAVASCRIPT_MEMORY)?;
    if memory < MIN_MEMORY_BYTES {
        return Err(settings.invalid(&JAVASCRIPT_MEMORY, format!("is {memory} bytes, but must be at least 1MiB")));
    }
    let time = Duration::from_millis(settings.get(&JAVASCRIPT_TIMEOUT));
    let limits = Limits { time, memory: memory.try_into().unwrap_or(usize::MAX) };
    let refuse = |problem| settings.invalid(&JAVASCRIPT, problem);
    let source =
        text_file::read(&path).map_err(|cause| refuse(format!("is {path:?}, which cannot be read: {cause}")))?;
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let script = Script::load(&name, &source, limits, read_mask_key(settings)?)
        .map_err(|error| refuse(format!("cannot be run: {error}")))?;
    notes.extend(script.doubts().map(|doubt| settings.warning(&JAVASCRIPT, doubt)));
    Ok(Some(script))
}
