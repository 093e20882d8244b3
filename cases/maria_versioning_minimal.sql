-- what: system versioning under MINIMAL row images, which may leave out the end of a row's period
-- servers: mariadb
CREATE DATABASE maria_versioning_minimal CHARACTER SET utf8mb4;
USE maria_versioning_minimal;

CREATE TABLE rate (id INT PRIMARY KEY, pct INT, rev INT DEFAULT 0) WITH SYSTEM VERSIONING;
SET SESSION binlog_row_image = MINIMAL;
INSERT INTO rate VALUES (1, 1, 0), (2, 2, 0), (3, 3, 0);
UPDATE rate SET pct = 10 WHERE id = 1;
REPLACE INTO rate VALUES (2, 20, 0);
DELETE FROM rate WHERE id = 3;
DELETE HISTORY FROM rate;
-- touch every row
UPDATE rate SET rev = rev + 1;
