//! What is hashed to choose a partition, and how.

use rowtide_schema::Table;

/// The text that decides a row's partition.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum PartitionBy {
    /// The database's name.
    #[default]
    Database,
    /// The table's name.
    Table,
    /// The values of the primary key; without one, the names of the database and the table.
    PrimaryKey,
    /// The transaction's `xid`.
    TransactionId,
    /// The transaction's `thread_id`.
    ThreadId,
    /// Nothing: rows are spread evenly, and in no order.
    Random,
    /// The values of some columns.
    Columns {
        /// The columns, in the order in which their values are joined. Case matters.
        names: Vec<String>,
        /// For rows in which that gives no text.
        fallback: Box<PartitionBy>,
    },
}

impl PartitionBy {
    /// The columns that it names.
    pub fn columns(&self) -> &[String] {
        if let Self::Columns { names, .. } = self { names } else { &[] }
    }

    /// The places of those that `table` has.
    pub fn columns_in(&self, table: &Table) -> Vec<usize> {
        let place_of = |name: &String| table.columns.iter().position(|column| *column.name == **name);
        self.columns().iter().filter_map(place_of).collect()
    }

    /// What decides for a row whose partition columns give no text.
    #[inline]
    pub fn last_fallback(&self) -> &Self {
        let mut choice = self;
        while let Self::Columns { fallback, .. } = choice {
            choice = fallback;
        }
        choice
    }
}

/// The hash of that text.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum PartitionHash {
    /// Java's `String.hashCode`, which is Maxwell's `default`.
    #[default]
    Java,
    /// MurmurHash3 of 32 bits, with Maxwell's seed.
    Murmur3,
}

impl PartitionHash {
    /// The hash of `text`.
    #[inline]
    pub fn of(self, text: &str) -> i32 {
        const SEED: u32 = 25342;
        match self {
            Self::Java => {
                text.encode_utf16().fold(0, |hash: i32, unit| hash.wrapping_mul(31).wrapping_add(unit.into()))
            }
            // Reading from memory cannot fail.
            Self::Murmur3 => murmur3::murmur3_32(&mut text.as_bytes(), SEED).unwrap_or_default().cast_signed(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hashes_are_maxwells() {
        let cases = [
            ("shop", 3529462, 226172948),
            ("orders", -1008770331, 190045300),
            ("12345", 46792755, 1351274047),
            ("\u{e9}\u{1f600}", 1996812, 345918821),
        ];
        for (text, java, murmur3) in cases {
            assert_eq!((PartitionHash::Java.of(text), PartitionHash::Murmur3.of(text)), (java, murmur3));
        }
    }
}
