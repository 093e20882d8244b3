-- what: with binlog_alter_two_phase an ALTER is logged at its start, and again when it commits or fails
-- servers: mariadb
CREATE DATABASE maria_two_phase_alter CHARACTER SET utf8mb4;
USE maria_two_phase_alter;

CREATE TABLE pair (id INT PRIMARY KEY, a INT, b INT, rev INT DEFAULT 0);
INSERT INTO pair VALUES (1, 10, 20, 0), (2, 10, 30, 0);
SET SESSION binlog_alter_two_phase = ON;
ALTER TABLE pair CHANGE a b INT, CHANGE b a INT, ALGORITHM = COPY;
INSERT INTO pair VALUES (3, 11, 21, 0);
DELIMITER //
BEGIN NOT ATOMIC
  DECLARE CONTINUE HANDLER FOR SQLEXCEPTION BEGIN END;
  ALTER TABLE pair CHANGE a c INT, ADD UNIQUE (b), ALGORITHM = COPY;
END//
DELIMITER ;
INSERT INTO pair VALUES (4, 12, 22, 0);
-- touch every row
UPDATE pair SET rev = rev + 1;
