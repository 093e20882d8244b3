//! The character sets of MySQL and MariaDB, decoded as the servers decode them.
//!
//! ```
//! use rowtide_charset::Charset;
//!
//! let gbk = Charset::from_collation_name("gbk_chinese_ci").unwrap();
//! assert_eq!(gbk.decode(b"\xB3\xA4\xBD\xAD", &mut String::new()), "长江");
//! ```
//!
//! The right text is what `SELECT` returns to a `utf8mb4` client, and the tests hold every character set to that on
//! real servers. So bytes to which a character set assigns no character become `?`. Where `SELECT` itself returns
//! something that is not UTF-8, as for a lone surrogate in `ucs2` or `utf8mb3`, the text has U+FFFD.

mod charset;
mod collation;
mod definitions;
mod legacy;
mod unicode;

pub use charset::Charset;
pub use collation::Collation;
