-- A state database of format 1.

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
) ENGINE=InnoDB DEFAULT CHARSET=utf8;

CREATE TABLE `heartbeats` (
  `server_id` int(10) unsigned NOT NULL,
  `client_id` varchar(255) CHARACTER SET latin1 NOT NULL DEFAULT 'maxwell',
  `heartbeat` bigint(20) NOT NULL,
  PRIMARY KEY (`server_id`,`client_id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8;
INSERT INTO `heartbeats` VALUES (0, 'search', 1798207263048);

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
INSERT INTO `positions` VALUES (0, 'binlog.000002', 300, '3e11fa47-71ca-11e1-9e33-c80aa9429562:1-9', 'search', NULL, 1700000000000);

CREATE TABLE `rowtide_history` (
  `client_id` varchar(255) CHARACTER SET latin1 NOT NULL,
  `id` bigint(20) unsigned NOT NULL,
  `part` int(10) unsigned NOT NULL,
  `format` int(10) unsigned NOT NULL,
  `header` mediumtext CHARACTER SET utf8mb4,
  `data` mediumblob NOT NULL,
  PRIMARY KEY (`client_id`,`id`,`part`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8;
INSERT INTO `rowtide_history` VALUES ('search', 1, 0, 1, '{"id":1,"server_id":0,"position":{"file":"","offset":4,"gtids":"3e11fa47-71ca-11e1-9e33-c80aa9429562:1-5"},"snapshot":true,"edits":5}', X'28b52ffd0448451000965d552970a56d0efc7faefeffd323dd54ffca5eb52bbbbf8ad91733bb6dfd87b6451123063ecaef4b3fac2b0245004a004b0097e9ea3c7d7482a24887dc2273cad13c63007ec992d5ca8e39787bb1a7b7c2b71ae5e88e6be0d315ae64f55a5447e79260ce6b637b212be47dbac2a5286d8b2fd35ba1becbab510e84d356436ddb0706a5bd96cbc491ce6e5b596f7199ae6dfbd2407b2d88b7f429d8e4c0565b450dca92e896c27b39b6f881e69c1a5fa72fcacc428e47673679ba16587899debc01adbc84c2b231fe70ad68e38937af73d4368bede9cf6b6d4e1903c50e06b83cd8c1002f38203770e0e8f08a74c83459ac4556438bbb6823a05d2014d29b6658d9917aab71fc798b3791e92f047322732a65c7fc90b4c4a2a3b2639006ae4631bc301e21858361c71e65288d0296e3d19c07e90bab1ae0de65faa2ec163e6d5ca62fbc8c230481088af44719ea79abed738e9079c471084aa8b1504420320b4a4b0a92941ba042311bea01126010089178489041c9896aa209264e65d61e11508fc3f4c78c2294063e1a0a5422e594b1293e40487c9b8db78208386ceec38354b7408657207f83492c4aec8d6d52a1c56f32f0c51f162fca9577c908b0256723d5f1941b1192f7053d1da7e210b03be7788dcd8da31fa90ff048e055e67bbbdc6c1ab3ffcddcd40f84117a807b12d88c9fbf55b0097a70af214a23c8a38502a7da782d4a3042d536d03255');
INSERT INTO `rowtide_history` VALUES ('search', 2, 0, 1, '{"id":2,"server_id":0,"position":{"file":"binlog.000002","offset":200,"gtids":"3e11fa47-71ca-11e1-9e33-c80aa9429562:1-7"},"snapshot":false,"edits":7}', X'28b52ffd04489504002288181890376df2bf18914384cceacdec1a2977aff00614c6b28a12817e2a6e7100d4516078b9473ad717743657acb0b78a924c96d2582d6eba3f1ce9a1bc7eaee780b8644817cfa6fb10f4206731642f399beee751e3f54cee9ceba91c71e9d0902e9e03110083295774f08604598b2d0e06a64db6764e1308468a80ab178e78410c08f8cc6856246a12db94e128852a030d3ccfb5');

CREATE TABLE `rowtide_prepared` (
  `client_id` varchar(255) CHARACTER SET latin1 NOT NULL,
  `id` varbinary(64) NOT NULL,
  `part` int(10) unsigned NOT NULL,
  `format` int(10) unsigned NOT NULL,
  `data` mediumblob NOT NULL,
  PRIMARY KEY (`client_id`,`id`,`part`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8;
INSERT INTO `rowtide_prepared` VALUES ('search', '0123456789abcdef', 0, 1, X'28b52ffd04483100006576656e7473cbbf9891');

CREATE TABLE `rowtide_streams` (
  `client_id` varchar(255) CHARACTER SET latin1 NOT NULL,
  `format` int(10) unsigned NOT NULL,
  `record` mediumtext CHARACTER SET utf8mb4 NOT NULL,
  PRIMARY KEY (`client_id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8;
INSERT INTO `rowtide_streams` VALUES ('search', 1, '{"stream":{"id":"743d3164-b89a-4d7a-83f0-4e401ab8108b","saved":{"server_id":0,"checkpoint":{"position":{"file":"binlog.000002","offset":300,"gtids":"3e11fa47-71ca-11e1-9e33-c80aa9429562:1-9"},"last_heartbeat_read":1700000000000}},"schema_id":2,"history_entries":2,"prepared":["0123456789abcdef"]},"writer":"c05db906-e8c8-44d8-a994-b7008c613d2e","revision":3,"payload_revision":2,"heartbeats":{"0":1798207263048}}');
