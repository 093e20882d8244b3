//! The library against real servers: consumers, and the examples.

mod agreement;
mod bootstrap;
mod buffer;
mod cascades;
mod commits;
mod configuration;
mod control;
mod errors;
mod examples;
mod failures;
mod gtids;
mod replay;
mod rows;
mod schema;
mod stream;
