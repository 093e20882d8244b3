-- what: system versioning with declared period columns, REPLACE, upserts, DELETE HISTORY and history partitions
-- servers: mariadb
CREATE DATABASE maria_versioning_forms CHARACTER SET utf8mb4;
USE maria_versioning_forms;

CREATE TABLE dated (since TIMESTAMP(6) GENERATED ALWAYS AS ROW START, till TIMESTAMP(6) GENERATED ALWAYS AS ROW END,
  id INT PRIMARY KEY, pct INT, rev INT DEFAULT 0, PERIOD FOR SYSTEM_TIME (since, till)) WITH SYSTEM VERSIONING;
CREATE TABLE plain (id INT PRIMARY KEY, pct INT, rev INT DEFAULT 0 WITHOUT SYSTEM VERSIONING) WITH SYSTEM VERSIONING;
CREATE TABLE parted (id INT PRIMARY KEY, pct INT, rev INT DEFAULT 0) WITH SYSTEM VERSIONING
  PARTITION BY SYSTEM_TIME (PARTITION past HISTORY, PARTITION present CURRENT);
INSERT INTO dated (id, pct) VALUES (1, 1), (2, 2), (3, 3);
INSERT INTO plain (id, pct) VALUES (1, 1), (2, 2), (3, 3);
INSERT INTO parted (id, pct) VALUES (1, 1), (2, 2), (3, 3);
REPLACE INTO dated (id, pct) VALUES (1, 10), (4, 4);
REPLACE INTO plain (id, pct) VALUES (1, 10), (4, 4);
REPLACE INTO parted (id, pct) VALUES (1, 10), (4, 4);
INSERT INTO dated (id, pct) VALUES (2, 0) ON DUPLICATE KEY UPDATE pct = 20;
UPDATE plain SET id = 5 WHERE id = 2;
DELETE FROM dated WHERE id = 3;
DELETE plain, parted FROM plain JOIN parted USING (id) WHERE id = 3;
BEGIN; INSERT INTO plain (id) VALUES (6); UPDATE plain SET pct = 6 WHERE id = 6; DELETE FROM plain WHERE id = 6; COMMIT;
DELETE HISTORY FROM dated;
DELETE HISTORY FROM plain BEFORE SYSTEM_TIME NOW(6);
DELETE HISTORY FROM parted;
-- touch every row
UPDATE dated SET rev = rev + 1;
UPDATE plain SET rev = rev + 1;
UPDATE parted SET rev = rev + 1;
