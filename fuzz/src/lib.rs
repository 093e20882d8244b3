//! What the fuzz targets share: the layout of inputs, the limit on memory, and the checks on messages.

mod follower;
mod input;
mod output;

use std::alloc::System;

use cap::Cap;

pub use follower::follow;
pub use input::{events, fields};
pub use output::Output;

/// Makes a huge allocation a crash. libFuzzer's own limit needs a sanitizer, and misses memory that is never touched.
#[global_allocator]
static ALLOCATOR: Cap<System> = Cap::new(System, 256 << 20);
