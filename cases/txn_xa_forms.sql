-- what: XA transactions with odd ids, reused ids, no rows, savepoints, MyISAM writes, and a rollback before PREPARE
-- servers: mysql57 mysql80 mysql84 mariadb
-- note: MySQL 9.6 has GTIDs on by default, and then refuses to mix engines in a transaction
CREATE DATABASE txn_xa_forms CHARACTER SET utf8mb4;
USE txn_xa_forms;

CREATE TABLE pay (id INT PRIMARY KEY, rev INT DEFAULT 0) ENGINE=InnoDB;
CREATE TABLE tally (id INT PRIMARY KEY, rev INT DEFAULT 0) ENGINE=MyISAM;
XA START 'again'; INSERT INTO pay VALUES (-1, 0); XA END 'again'; XA PREPARE 'again'; XA ROLLBACK 'again';
XA START 'again'; INSERT INTO pay VALUES (1, 0); XA END 'again'; XA PREPARE 'again'; XA COMMIT 'again';
XA START 'again'; XA END 'again'; XA PREPARE 'again'; XA COMMIT 'again';
XA START 'again'; SELECT * FROM pay; XA END 'again'; XA PREPARE 'again'; XA COMMIT 'again';
XA START 'again'; UPDATE pay SET rev = rev; XA END 'again'; XA PREPARE 'again'; XA COMMIT 'again';
XA START 'again'; INSERT INTO tally VALUES (1, 0); XA END 'again'; XA PREPARE 'again'; XA COMMIT 'again';
XA START 'again'; SAVEPOINT s; INSERT INTO pay VALUES (-2, 0); ROLLBACK TO s;
  XA END 'again'; XA PREPARE 'again'; XA COMMIT 'again';
XA START 'again'; XA END 'again'; XA COMMIT 'again' ONE PHASE;
XA START X'00ff272c0a', X'ABCDEF', 0; INSERT INTO pay VALUES (2, 0);
  XA END X'00ff272c0a', X'ABCDEF', 0; XA PREPARE X'00ff272c0a', X'ABCDEF', 0; XA COMMIT X'00ff272c0a', X'ABCDEF', 0;
XA START 'a', '', 2147483647; INSERT INTO pay VALUES (3, 0);
  XA END 'a', '', 2147483647; XA PREPARE 'a', '', 2147483647; XA COMMIT 'a', '', 2147483647;
XA START 'mixed'; INSERT INTO pay VALUES (4, 0); SAVEPOINT s;
  INSERT INTO pay VALUES (-3, 0); INSERT INTO tally VALUES (2, 0); ROLLBACK TO s;
  XA END 'mixed'; XA PREPARE 'mixed'; XA COMMIT 'mixed';
XA START 'early'; INSERT INTO pay VALUES (-4, 0); INSERT INTO tally VALUES (3, 0); XA END 'early'; XA ROLLBACK 'early';
XA START 'late'; INSERT INTO pay VALUES (-5, 0); INSERT INTO tally VALUES (4, 0);
  XA END 'late'; XA PREPARE 'late'; XA ROLLBACK 'late';
-- touch every row
UPDATE pay SET rev = rev + 1;
UPDATE tally SET rev = rev + 1;
