//! JSON columns, embedded in the message: compact, on one line, and always valid.

mod binary;
mod patch;
mod paths;
mod text;

pub(super) use binary::write_json;
pub(crate) use patch::write_patched_json;
pub(super) use paths::{PathScratch, mask_paths};
pub(super) use text::write_json_text;
