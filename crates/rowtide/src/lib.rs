//! Follows the binlog of MySQL or MariaDB and delivers every committed row change as JSON.
