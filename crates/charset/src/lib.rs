//! The character sets of MySQL and MariaDB, decoded as the servers decode them.
