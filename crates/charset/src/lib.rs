//! The character sets of MySQL and MariaDB, decoded as the servers decode them.

mod charset;
mod collation;

pub use charset::Charset;
