-- Server flags: --gtid-mode=ON --enforce-gtid-consistency=ON --binlog-rows-query-log-events=ON
CREATE DATABASE d;
CREATE TABLE d.t (id INT PRIMARY KEY, note VARCHAR(20));
CREATE TABLE d.m (id INT) ENGINE=MyISAM;
BEGIN;
INSERT INTO d.t VALUES (1, 'one'), (2, NULL);
SAVEPOINT s;
UPDATE d.t SET note = 'two' WHERE id = 2;
COMMIT;
INSERT INTO d.m VALUES (3);
SET binlog_format = STATEMENT, @id = 1;
DELETE FROM d.t WHERE id = @id;
