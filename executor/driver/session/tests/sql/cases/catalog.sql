CREATE TABLE m (a INT, b STRING) USING parquet;

INSERT INTO m VALUES (1, 'x');

CREATE TABLE e (a INT, k INT) USING parquet PARTITIONED BY (k) LOCATION '${here}/e';

INSERT INTO e VALUES (1, 1), (2, 2);

CREATE VIEW v AS SELECT * FROM m;

CREATE TEMPORARY VIEW files USING parquet OPTIONS (path '${here}/e');

-- A statement is aimed at the wrong kind of object.
DROP VIEW IF EXISTS m;
--> error WRONG_COMMAND_FOR_OBJECT_TYPE

CREATE OR REPLACE VIEW m AS SELECT 1 AS a;
--> error EXPECT_VIEW_NOT_TABLE

CREATE OR REPLACE VIEW m AS SELECT * FROM m;
--> error EXPECT_VIEW_NOT_TABLE

ALTER VIEW m AS SELECT 1 AS a;
--> error EXPECT_VIEW_NOT_TABLE

ALTER VIEW m RENAME TO other;
--> error EXPECT_VIEW_NOT_TABLE

ALTER TABLE v RENAME TO other;
--> error EXPECT_TABLE_NOT_VIEW

TRUNCATE TABLE e;
--> error CANNOT_TRUNCATE_EXTERNAL_TABLE

TRUNCATE TABLE files;
--> error EXPECT_TABLE_NOT_VIEW

TRUNCATE TABLE v;
--> error EXPECT_TABLE_NOT_VIEW

TRUNCATE TABLE parquet.`${here}/e`;
--> error TABLE_OR_VIEW_NOT_FOUND

ALTER TABLE files DROP PARTITION (k = 1);
--> error EXPECT_TABLE_NOT_VIEW

ALTER TABLE files ADD COLUMNS (z INT);
--> error EXPECT_TABLE_NOT_VIEW

CREATE EXTERNAL TABLE x (a INT) USING parquet;
--> error CREATE_EXTERNAL_TABLE_WITHOUT_LOCATION

CREATE DATABASE global_temp;
--> error RESERVED_DATABASE_NAME

SELECT (SELECT count(*) FROM m) AS m, (SELECT count(*) FROM e) AS e, (SELECT count(*) FROM files) AS f;
--> m: bigint | e: bigint | f: bigint
--> 1 | 2 | 2

-- A later temporary view hides none of a view's tables.
CREATE TEMPORARY VIEW m AS SELECT a + 1 AS a, b FROM m;

SELECT * FROM v UNION ALL SELECT * FROM m;
--> a: int | b: string
--> 1 | x
--> 2 | x

DROP VIEW m;

ALTER VIEW v AS SELECT b FROM m;

SELECT * FROM v;
--> b: string
--> x

-- Fields go by name where columns do, at any depth.
CREATE TABLE places (at STRUCT<lat: INT, lon: INT>, near ARRAY<STRUCT<lat: INT, lon: INT>>, named MAP<STRING, STRUCT<lat: INT, lon: INT>>) USING parquet;

INSERT INTO places BY NAME SELECT map('m', s) AS named, array(s, NULL) AS near, s AS at FROM (SELECT named_struct('LON', 20L, 'lat', 10) AS s);

INSERT INTO places (at) SELECT named_struct('lon', 2, 'lat', 1);

INSERT INTO places BY NAME SELECT CAST(NULL AS STRUCT<lon: INT, lat: INT>) AS at;

INSERT INTO places BY NAME SELECT named_struct('lat', 1) AS at;
--> error INCOMPATIBLE_DATA_FOR_TABLE

INSERT INTO places BY NAME SELECT named_struct('lat', 1, 'lon', 2, 'height', 3) AS at;
--> error INCOMPATIBLE_DATA_FOR_TABLE

INSERT INTO places BY NAME SELECT named_struct('lat', 1, 'lon', 1e20) AS at;
--> error CAST_OVERFLOW_IN_TABLE_INSERT

INSERT INTO places BY NAME SELECT array(named_struct('lat', 1, 'lon', '2')) AS near;
--> error INCOMPATIBLE_DATA_FOR_TABLE

INSERT INTO places SELECT named_struct('lat', 1), NULL, NULL;
--> error INCOMPATIBLE_DATA_FOR_TABLE

SELECT * FROM places;
--> at: struct<lat:int,lon:int> | near: array<struct<lat:int,lon:int>> | named: map<string,struct<lat:int,lon:int>>
--> NULL | NULL | NULL
--> {10, 20} | [{10, 20}, NULL] | {m -> {10, 20}}
--> {2, 1} | NULL | NULL

INSERT INTO m BY NAME SELECT 1 AS a, 2 AS a;
--> error INCOMPATIBLE_DATA_FOR_TABLE

INSERT INTO m BY NAME SELECT 1 AS z;
--> error INCOMPATIBLE_DATA_FOR_TABLE

INSERT INTO m (a, a) VALUES (1, 2);
--> error COLUMN_ALREADY_EXISTS

INSERT INTO m (a) VALUES (1, 'y');
--> error INSERT_COLUMN_ARITY_MISMATCH

SET spark.sql.ansi.enabled=false;

INSERT INTO m VALUES (3000000000, 'y');
--> error CAST_OVERFLOW_IN_TABLE_INSERT

SET spark.sql.storeAssignmentPolicy=STRICT;

INSERT INTO m VALUES (2L, 'y');
--> error INCOMPATIBLE_DATA_FOR_TABLE

INSERT INTO m VALUES (2S, 3);

SET spark.sql.storeAssignmentPolicy=LEGACY;

INSERT INTO m VALUES ('three', 'y'), ('4', 'z');

SET spark.sql.storeAssignmentPolicy=ANSI;

SET spark.sql.ansi.enabled=true;

SELECT * FROM m;
--> a: int | b: string
--> 1 | x
--> 2 | 3
--> 4 | z
--> NULL | y

CREATE TABLE strict (a INT NOT NULL, code VARCHAR(2)) USING parquet;

INSERT INTO strict VALUES (NULL, 'ab  ');

INSERT INTO strict VALUES (1, 'abc');
--> error EXCEED_LIMIT_LENGTH

SELECT * FROM strict;
--> a: int | code: string
--> NULL | ab

-- Partitions.
CREATE TABLE p (a INT, k INT, j CHAR(2)) USING parquet OPTIONS (partitionOverwriteMode 'dynamic') PARTITIONED BY (k, j);

INSERT INTO p VALUES (1, 1, 'a'), (2, 2, 'a'), (3, 2, 'b');

INSERT OVERWRITE p VALUES (4, 1, 'a');

INSERT OVERWRITE p PARTITION (k = 2, j = 'b') VALUES (5);

SELECT a, k, trim(j) FROM p;
--> a: int | k: int | trim(j): string
--> 2 | 2 | a
--> 4 | 1 | a
--> 5 | 2 | b

INSERT INTO p PARTITION (z = 1) VALUES (1);
--> error PARTITIONS_NOT_FOUND

ALTER TABLE p ADD PARTITION (k = 1, j = 'a');
--> error PARTITIONS_ALREADY_EXIST

ALTER TABLE p DROP PARTITION (k = 9, j = 'a');
--> error PARTITIONS_NOT_FOUND

ALTER TABLE p DROP PARTITION (k);
--> error INVALID_SQL_SYNTAX

TRUNCATE TABLE p PARTITION (k = 9, j = 'a');
--> error PARTITIONS_NOT_FOUND

TRUNCATE TABLE p PARTITION (k = 2);

SELECT a, k, trim(j) FROM p;
--> a: int | k: int | trim(j): string
--> 4 | 1 | a

MSCK REPAIR TABLE m;
--> error NOT_A_PARTITIONED_TABLE

INSERT OVERWRITE e SELECT 1, 1 WHERE false;

SELECT count(*) FROM e;
--> count(1): bigint
--> 0

-- A write reaches every cache that was computed from its table.
CREATE TABLE t USING parquet AS SELECT 1 AS n;

CREATE TEMPORARY VIEW doubled AS SELECT n * 2 AS n FROM t;

CACHE TABLE t;

CACHE TABLE doubled;

CACHE TABLE total AS SELECT sum(n) AS n FROM doubled;

INSERT INTO t VALUES (2);

SELECT * FROM total;
--> n: bigint
--> 6

ALTER TABLE t ADD COLUMNS (more STRING);

INSERT INTO t VALUES (3, 'c');

SELECT * FROM t;
--> n: int | more: string
--> 1 | NULL
--> 2 | NULL
--> 3 | c

SELECT * FROM total;
--> n: bigint
--> 12

TRUNCATE TABLE t;

SELECT count(*) FROM doubled;
--> count(1): bigint
--> 0

DROP TABLE t;

SELECT * FROM total;
--> error TABLE_OR_VIEW_NOT_FOUND

CREATE TABLE t USING parquet AS SELECT 7 AS n;

SELECT * FROM total;
--> n: bigint
--> 14

INSERT OVERWRITE DIRECTORY '${here}/path' USING parquet SELECT 1 AS n;

CACHE TABLE by_path AS SELECT * FROM parquet.`${here}/path`;

INSERT OVERWRITE DIRECTORY '${here}/path' USING parquet SELECT 2 AS n;

SELECT * FROM by_path;
--> n: int
--> 2

CREATE TABLE taken (a INT) USING parquet;

CREATE EXTERNAL TABLE taken (a INT) USING parquet;
--> error TABLE_OR_VIEW_ALREADY_EXISTS

CREATE EXTERNAL TABLE IF NOT EXISTS taken (a INT) USING parquet;

-- A view casts what it reads to the types that it was created with: a temporary one, only without loss.
CREATE TEMPORARY VIEW changing AS SELECT 1 AS n, named_struct('a', 1, 'b', 2) AS s;

CREATE TEMPORARY VIEW steady AS SELECT * FROM changing;

CREATE OR REPLACE TEMPORARY VIEW changing AS SELECT named_struct('b', 3, 'a', 4L) AS s, '5' AS N, 6 AS more;

SELECT * FROM steady;
--> error CANNOT_UP_CAST_DATATYPE

CREATE OR REPLACE TEMPORARY VIEW changing AS SELECT 5000000000 AS n, named_struct('a', 1, 'b', 2) AS s;

SELECT * FROM steady;
--> error CANNOT_UP_CAST_DATATYPE

CREATE OR REPLACE TEMPORARY VIEW changing AS SELECT array(1) AS n, named_struct('a', 1, 'b', 2) AS s;

SELECT * FROM steady;
--> error CANNOT_UP_CAST_DATATYPE

CREATE OR REPLACE TEMPORARY VIEW changing AS SELECT 'x' AS n;

SELECT * FROM steady;
--> error INCOMPATIBLE_VIEW_SCHEMA_CHANGE

CREATE OR REPLACE TEMPORARY VIEW changing AS SELECT named_struct('b', 3Y, 'a', 4) AS s, 5S AS N, 6 AS more;

SELECT * FROM steady;
--> n: int | s: struct<a:int,b:int>
--> 5 | {3, 4}

CREATE VIEW lasting_below AS SELECT 1 AS n, named_struct('a', 1, 'b', 2) AS s;

CREATE VIEW lasting AS SELECT * FROM lasting_below;

CREATE OR REPLACE VIEW lasting_below AS SELECT named_struct('b', 3, 'a', 4L) AS s, '5' AS N;

SELECT * FROM lasting;
--> n: int | s: struct<a:int,b:int>
--> 5 | {3, 4}

CREATE OR REPLACE VIEW lasting_below AS SELECT 5000000000 AS n, named_struct('a', 1, 'b', 2) AS s;

SELECT * FROM lasting;
--> error CAST_OVERFLOW

CREATE OR REPLACE VIEW lasting_below AS SELECT array(1) AS n, named_struct('a', 1, 'b', 2) AS s;

SELECT * FROM lasting;
--> error DATATYPE_MISMATCH

DROP VIEW lasting_below;

ALTER VIEW lasting RENAME TO unreadable;
--> error TABLE_OR_VIEW_NOT_FOUND
