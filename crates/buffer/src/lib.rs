//! The ordered log of raw binlog events between the reader and the decoder.
//!
//! The reader appends checked events, and publishes them in [`Chunk`]s of whole groups, so the decoder knows how a
//! transaction ends before it writes its first row. A ring that is full holds the reader back. Its bound yields only to
//! a single chunk, since one transaction must fit.

mod chunk;
mod ring;

pub use chunk::Chunk;
pub use ring::{Closed, Ring};
