//! A change's place among all changes of its stream. The engine's module `versions` says what holds of it, and why.

use std::fmt;

/// Of two changes to one row, the later has the greater version.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Version {
    /// That of its transaction, below 2^63. It orders a row's changes by itself, except those within one transaction.
    pub transaction: u64,
    /// Its place there.
    pub index: u64,
}

impl Version {
    /// The name of the header in which a tombstone has the version of its delete.
    pub const HEADER: &str = "__rowtide.version";

    /// Both parts as one number.
    pub fn as_u128(self) -> u128 {
        u128::from(self.transaction) << 64 | u128::from(self.index)
    }

    /// That number in 32 hexadecimal digits, which sort as it does.
    #[inline]
    pub fn digits(self) -> [u8; 32] {
        let number = self.as_u128();
        std::array::from_fn(|at| b"0123456789abcdef"[(number >> (124 - 4 * at)) as usize & 15])
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:032x}", self.as_u128())
    }
}
