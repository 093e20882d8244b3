//! The kit's own promises, on which the other tests rest.

mod judges;
mod servers;
