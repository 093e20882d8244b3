-- The records that a state database of format 1 has beside a stream's position and history.

CREATE TABLE `bootstrap` (
  `id` bigint(20) NOT NULL AUTO_INCREMENT,
  `database_name` varchar(255) NOT NULL,
  `table_name` varchar(255) NOT NULL,
  `where_clause` text,
  `is_complete` tinyint(1) unsigned NOT NULL DEFAULT '0',
  `inserted_rows` bigint(20) unsigned NOT NULL DEFAULT '0',
  `total_rows` bigint(20) unsigned NOT NULL DEFAULT '0',
  `created_at` datetime DEFAULT NULL,
  `started_at` datetime DEFAULT NULL,
  `completed_at` datetime DEFAULT NULL,
  `binlog_file` varchar(255) DEFAULT NULL,
  `binlog_position` int(10) unsigned DEFAULT '0',
  `client_id` varchar(255) CHARACTER SET latin1 NOT NULL DEFAULT 'maxwell',
  `comment` varchar(255) DEFAULT NULL,
  PRIMARY KEY (`id`)
) ENGINE=InnoDB AUTO_INCREMENT=4 DEFAULT CHARSET=utf8;
INSERT INTO `bootstrap` VALUES (1,'shop','a','id > 1',1,5,5,'2026-12-31 14:00:44','2026-12-31 14:00:44','2026-12-31 14:00:44',NULL,0,'search','why');
INSERT INTO `bootstrap` VALUES (2,'shop','b','id > 1',1,5,9,'2026-12-31 14:00:44','2026-12-31 14:00:44','2026-12-31 14:00:44',NULL,0,'search','why');
INSERT INTO `bootstrap` VALUES (3,'shop','c','id > 1',0,5,9,'2026-12-31 14:00:44','2026-12-31 14:00:44',NULL,NULL,0,'search','why');
CREATE TABLE `heartbeats` (
  `server_id` int(10) unsigned NOT NULL,
  `client_id` varchar(255) CHARACTER SET latin1 NOT NULL DEFAULT 'maxwell',
  `heartbeat` bigint(20) NOT NULL,
  PRIMARY KEY (`server_id`,`client_id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8;
CREATE TABLE `positions` (
  `server_id` int(10) unsigned NOT NULL,
  `binlog_file` varchar(255) DEFAULT NULL,
  `binlog_position` int(10) unsigned DEFAULT NULL,
  `gtid_set` varchar(4096) DEFAULT NULL,
  `client_id` varchar(255) CHARACTER SET latin1 NOT NULL DEFAULT 'maxwell',
  `heartbeat_at` bigint(20) DEFAULT NULL,
  `last_heartbeat_read` bigint(20) DEFAULT NULL,
  PRIMARY KEY (`server_id`,`client_id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8;
INSERT INTO `positions` VALUES (1,'binlog.000002',200,NULL,'search',NULL,1700000000000);
CREATE TABLE `rowtide_bootstrap_failures` (
  `id` bigint(20) NOT NULL,
  `reason` text CHARACTER SET utf8mb4 NOT NULL,
  PRIMARY KEY (`id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8;
INSERT INTO `rowtide_bootstrap_failures` VALUES (2,'it is gone');
CREATE TABLE `rowtide_history` (
  `client_id` varchar(255) CHARACTER SET latin1 NOT NULL,
  `id` bigint(20) unsigned NOT NULL,
  `part` int(10) unsigned NOT NULL,
  `format` int(10) unsigned NOT NULL,
  `header` mediumtext CHARACTER SET utf8mb4,
  `data` mediumblob NOT NULL,
  PRIMARY KEY (`client_id`,`id`,`part`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8;
INSERT INTO `rowtide_history` VALUES ('search',1,0,1,'{\"id\":1,\"server_id\":1,\"position\":{\"file\":\"binlog.000002\",\"offset\":100},\"snapshot\":true,\"edits\":3}',0x28B52FFD0448B5040092091D1B60A5DA06D4E2CB6523CD147BACBA6C0082E04A18F025200160717842B73114F72703D2A3B81265470681BABBDD151195149DB77BB2878F3E24828BFB2EAB511875D427F86FCA811C389600809BDF3957115147670CB2BFE7E2818C83C40D7B13BA9F4EC2C92EB9BFE7A24AB97079BB736EEA5B0B00015374E58845A4D147419F40DFA8B3205E4802C45545325670887BD51E164F1B39);
CREATE TABLE `rowtide_instances` (
  `client_id` varchar(255) CHARACTER SET latin1 NOT NULL,
  `instance` varbinary(32) NOT NULL,
  `refreshed_at` bigint(20) unsigned NOT NULL,
  `format` int(10) unsigned NOT NULL,
  `entry` mediumtext CHARACTER SET utf8mb4 NOT NULL,
  PRIMARY KEY (`client_id`,`instance`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8;
INSERT INTO `rowtide_instances` VALUES ('search',0x3831386163623566313765643463646439646431356161616435613135376261,1600000000000,1,'{\"profile\":{\"client_id\":\"search\",\"host\":\"db1\",\"pid\":7,\"version\":\"0.1.0\",\"role\":\"leader\",\"sink\":\"kafka\"},\"activity\":{\"mode\":\"live\",\"position\":\"binlog.000002:200\",\"lag_seconds\":0.5,\"rows_per_second\":12.5,\"buffer_used_bytes\":1,\"buffer_size_bytes\":2,\"buffer_disk_bytes\":3},\"stopped\":false,\"counted\":40,\"rows\":{\"day\":20818,\"on_day\":40,\"on_day_before\":0}}');
CREATE TABLE `rowtide_leases` (
  `client_id` varchar(255) CHARACTER SET latin1 NOT NULL,
  `format` int(10) unsigned NOT NULL,
  `term` bigint(20) unsigned NOT NULL,
  `holder` char(32) CHARACTER SET latin1 NOT NULL,
  `expires_at` datetime(6) NOT NULL,
  PRIMARY KEY (`client_id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8;
INSERT INTO `rowtide_leases` VALUES ('search',1,1,'bba3f48de2eb4685b74f381bc1d3e44e','2020-09-13 12:26:50.000000');
CREATE TABLE `rowtide_prepared` (
  `client_id` varchar(255) CHARACTER SET latin1 NOT NULL,
  `id` varbinary(64) NOT NULL,
  `part` int(10) unsigned NOT NULL,
  `format` int(10) unsigned NOT NULL,
  `data` mediumblob NOT NULL,
  PRIMARY KEY (`client_id`,`id`,`part`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8;
CREATE TABLE `rowtide_repairs` (
  `client_id` varchar(255) CHARACTER SET latin1 NOT NULL,
  `id` bigint(20) unsigned NOT NULL,
  `format` int(10) unsigned NOT NULL,
  `request` mediumtext CHARACTER SET utf8mb4 NOT NULL,
  `report` text CHARACTER SET utf8mb4 NOT NULL,
  `has_ended` tinyint(3) unsigned NOT NULL DEFAULT '0',
  PRIMARY KEY (`client_id`,`id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8;
INSERT INTO `rowtide_repairs` VALUES ('search',4613484744071545243,1,'{\"comment\":null,\"condition\":null,\"repair\":{\"columns\":[\"id\"],\"extra\":[[\"7\"]],\"wanted\":[[\"4\"]]},\"table\":{\"database\":\"shop\",\"table\":\"a\"}}','{\"rows\":0,\"stage\":\"waiting\",\"total\":0}',0);
CREATE TABLE `rowtide_streams` (
  `client_id` varchar(255) CHARACTER SET latin1 NOT NULL,
  `format` int(10) unsigned NOT NULL,
  `record` mediumtext CHARACTER SET utf8mb4 NOT NULL,
  PRIMARY KEY (`client_id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8;
INSERT INTO `rowtide_streams` VALUES ('search',1,'{\"stream\":{\"id\":\"a8812af5-f16c-45e4-a431-b49d3dcd1822\",\"epoch\":1798725643,\"saved\":{\"server_id\":1,\"checkpoint\":{\"position\":{\"file\":\"binlog.000002\",\"offset\":200},\"last_heartbeat_read\":1700000000000}},\"schema_id\":1,\"history_entries\":1,\"prepared\":[],\"bootstrap\":{\"format\":1,\"revision\":4},\"notes\":{\"sink\":{\"format\":3,\"content\":{\"queues\":[1,2]}}},\"server_uuid\":\"3e11fa47-71ca-11e1-9e33-c80aa9429562\",\"heartbeat\":{\"server_id\":1,\"checkpoint\":{\"position\":{\"file\":\"binlog.000002\",\"offset\":150},\"last_heartbeat_read\":1700000000000}},\"disputed\":{\"file\":\"binlog.000002\",\"offset\":900}},\"writer\":\"93732a0b-a03a-4930-8974-ee38438ab5e7\",\"revision\":4,\"payload_revision\":3,\"heartbeats\":{}}');
