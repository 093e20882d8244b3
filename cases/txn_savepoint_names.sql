-- what: savepoints that nest, are set again, precede the first write, are quoted, or are named in another case
-- servers: mysql57 mysql80 mysql84 mariadb
-- note: MySQL 9.6 has GTIDs on by default, and then refuses to mix engines in a transaction
-- note: after the MyISAM write a server logs undone rows and their rollback, instead of cutting them from its cache
SET SESSION character_set_client = utf8mb4, character_set_connection = utf8mb4;
CREATE DATABASE txn_savepoint_names CHARACTER SET utf8mb4;
USE txn_savepoint_names;

CREATE TABLE stock (id INT PRIMARY KEY, rev INT DEFAULT 0) ENGINE=InnoDB;
CREATE TABLE tally (id INT PRIMARY KEY, rev INT DEFAULT 0) ENGINE=MyISAM;
BEGIN; SAVEPOINT first;
  INSERT INTO stock VALUES (-1, 0); INSERT INTO tally VALUES (1, 0);
  ROLLBACK TO first;
  INSERT INTO stock VALUES (-2, 0); INSERT INTO tally VALUES (2, 0);
  ROLLBACK TO first;
  INSERT INTO stock VALUES (1, 0);
  COMMIT;
BEGIN; INSERT INTO stock VALUES (2, 0); SAVEPOINT a;
  INSERT INTO stock VALUES (3, 0); SAVEPOINT b;
  INSERT INTO stock VALUES (4, 0); SAVEPOINT a;
  INSERT INTO stock VALUES (-3, 0); INSERT INTO tally VALUES (3, 0);
  ROLLBACK TO A;
  INSERT INTO stock VALUES (5, 0); SAVEPOINT outermost;
  INSERT INTO stock VALUES (-4, 0); SAVEPOINT innermost;
  INSERT INTO stock VALUES (-5, 0); INSERT INTO tally VALUES (4, 0);
  ROLLBACK WORK TO SAVEPOINT innermost;
  INSERT INTO stock VALUES (-6, 0);
  ROLLBACK TO outermost;
  COMMIT;
BEGIN; INSERT INTO stock VALUES (6, 0); SAVEPOINT `a``b "c"`;
  INSERT INTO stock VALUES (-7, 0); INSERT INTO tally VALUES (5, 0);
  SET SESSION sql_mode = 'ANSI_QUOTES';
  ROLLBACK TO "A`B ""C""";
  SET SESSION sql_mode = DEFAULT, sql_quote_show_create = OFF;
  INSERT INTO stock VALUES (7, 0); SAVEPOINT `savepoint`;
  INSERT INTO stock VALUES (-8, 0); INSERT INTO tally VALUES (6, 0);
  ROLLBACK TO SAVEPOINT `savepoint`;
  SET SESSION sql_quote_show_create = ON;
  INSERT INTO stock VALUES (8, 0); SAVEPOINT `Étape`;
  INSERT INTO stock VALUES (-9, 0); INSERT INTO tally VALUES (7, 0);
  ROLLBACK TO `éTAPE`;
  COMMIT;
-- touch every row
UPDATE stock SET rev = rev + 1;
UPDATE tally SET rev = rev + 1;
