-- what: JSON differences in a table of more than eight JSON columns, in rows that differ in which are partial
-- servers: mysql80 mysql84 mysql96
CREATE DATABASE txn_partial_json_columns CHARACTER SET utf8mb4;
USE txn_partial_json_columns;

CREATE TABLE wide (a JSON, id INT PRIMARY KEY, b JSON, c JSON, d JSON, e JSON, f JSON, g JSON, h JSON, i JSON, j JSON, rev INT DEFAULT 0);
SET @doc = JSON_OBJECT('pad', REPEAT('p', 200), 'n', 1, 'list', JSON_ARRAY(1, 2));
INSERT INTO wide VALUES (@doc, 1, NULL, @doc, '1', '2', '3', '4', @doc, @doc, @doc, 0),
  (NULL, 2, @doc, '[]', '1', '2', '3', '4', NULL, '{}', @doc, 0);
SET SESSION binlog_row_value_options = 'PARTIAL_JSON';
UPDATE wide SET j = JSON_SET(j, '$.n', 2);
UPDATE wide SET a = JSON_SET(a, '$.n', 3), b = JSON_SET(b, '$.list[5]', 'end'), i = JSON_SET(i, '$.new', NULL);
UPDATE wide SET a = JSON_REMOVE(a, '$.absent'), j = JSON_REPLACE(j, '$.n', 2), d = '5';
UPDATE wide SET h = JSON_SET(j, '$.n', 4), j = JSON_SET(j, '$.n', 5), j = JSON_REMOVE(j, '$.list[0]');
SET SESSION binlog_transaction_compression = ON;
-- touch every row
UPDATE wide SET i = JSON_SET(i, '$.n', 6.5), rev = rev + 1;
