-- what: NOBLOB and MINIMAL row images of tables with a primary key and with only a unique one
-- servers: mysql57 mysql80 mysql84 mysql96 mariadb
CREATE DATABASE txn_noblob_image CHARACTER SET utf8mb4;
USE txn_noblob_image;

CREATE TABLE page (body TEXT, id INT PRIMARY KEY, scan BLOB, title VARCHAR(9), rev INT DEFAULT 0);
CREATE TABLE loose (body TEXT, n INT NOT NULL UNIQUE, rev INT DEFAULT 0);
SET SESSION binlog_row_image = NOBLOB;
INSERT INTO page VALUES ('one', 1, x'01', 'a', 0), (NULL, 2, NULL, NULL, 0), ('three', 3, x'03', 'c', 0);
INSERT INTO loose VALUES ('one', 1, 0), ('two', 2, 0);
UPDATE page SET title = 'b' WHERE id = 1;
UPDATE page SET body = 'two' WHERE id = 2;
UPDATE page SET scan = NULL, id = 4 WHERE id = 3;
DELETE FROM page WHERE id = 1;
UPDATE loose SET n = 3 WHERE n = 1;
SET SESSION binlog_row_image = MINIMAL;
UPDATE loose SET body = NULL WHERE n = 2;
DELETE FROM loose WHERE n = 3;
REPLACE INTO page VALUES ('four', 4, x'04', 'd', 0);
-- touch every row
UPDATE page SET rev = rev + 1;
UPDATE loose SET rev = rev + 1;
