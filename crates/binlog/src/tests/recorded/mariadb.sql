-- Server flags: --log-bin-compress=ON --log-bin-compress-min-len=10
CREATE DATABASE d;
CREATE TABLE d.t (id INT PRIMARY KEY, note TEXT);
BEGIN;
INSERT INTO d.t VALUES (1, REPEAT('one', 100)), (2, NULL);
UPDATE d.t SET note = 'two' WHERE id = 2;
DELETE FROM d.t WHERE id = 1;
COMMIT;
SET gtid_domain_id = 5;
XA START 'ab', 'c', 7;
INSERT INTO d.t VALUES (3, 'three');
XA END 'ab', 'c', 7;
XA PREPARE 'ab', 'c', 7;
XA COMMIT 'ab', 'c', 7;
SET binlog_alter_two_phase = ON;
ALTER TABLE d.t ADD n INT;
