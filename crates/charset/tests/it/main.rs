//! Character sets, judged by real servers and by fixed cases.

mod cases;
mod servers;
