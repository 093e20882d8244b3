//! The state, against real servers and real files.

mod database;
mod directory;
mod faults;
mod fleet;
mod lease;
mod model;
mod record_samples;
mod relay;
mod samples;
mod site;
mod suite;
mod values;
