//! The connection to MySQL or MariaDB: login, TLS, queries, binlog dump and schema capture.
