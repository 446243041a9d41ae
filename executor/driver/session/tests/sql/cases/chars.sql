CREATE TABLE codes (c CHAR(4), d CHAR(6), v VARCHAR(4), s STRING) USING parquet;

INSERT INTO codes VALUES ('ab', 'ab', 'ab', 'ab'), ('é', 'abcdef', 'é   ', 'é   '), (NULL, NULL, NULL, NULL);

SELECT s FROM codes WHERE c = 'ab';
--> s: string
--> ab

SELECT s, 'ab      ' = c, c != 'é', c <=> 'ab', c > 'ab', c <= concat('a', 'b'), equal_null(c, 'ab') FROM codes;
--> s: string | (ab       = c): boolean | (NOT (c = é)): boolean | (c <=> ab): boolean | (c > ab): boolean | (c <= concat(a, b)): boolean | equal_null(c, ab): boolean
--> NULL | NULL | NULL | false | NULL | NULL | false
--> ab | true | true | true | false | true | true
--> é    | false | false | false | true | false | false

SELECT s, c = d, c < d, c = v, c = s, v = 'ab  ' FROM codes;
--> s: string | (c = d): boolean | (c < d): boolean | (c = v): boolean | (c = s): boolean | (v = ab  ): boolean
--> NULL | NULL | NULL | NULL | NULL | NULL
--> ab | true | false | false | false | false
--> é    | false | false | true | true | false

SELECT s, c IN ('ab', 'a longer one'), c NOT IN ('é'), c IN (d), c IN (d, 'x') FROM codes;
--> s: string | (c IN (ab, a longer one)): boolean | (NOT (c IN (é))): boolean | (c IN (d)): boolean | (c IN (d, x)): boolean
--> NULL | NULL | NULL | NULL | NULL
--> ab | true | true | true | false
--> é    | false | false | false | false

SELECT s, CASE c WHEN 'ab' THEN 1 END AS chosen, decode(c, 'ab', 1, 0) AS decoded FROM codes;
--> s: string | chosen: int | decoded: int
--> NULL | NULL | 0
--> ab | 1 | 1
--> é    | NULL | 0

-- Only the column itself compares so.
SELECT s, trim(c) = 'ab  ', CAST(c AS STRING) = 'ab' AS casted, c LIKE 'ab', c BETWEEN 'ab' AND 'ab', c IN (SELECT d FROM codes) AS found FROM codes;
--> s: string | (trim(c) = ab  ): boolean | casted: boolean | c LIKE ab: boolean | between(c, ab, ab): boolean | found: boolean
--> NULL | NULL | NULL | NULL | NULL | false
--> ab | false | false | false | false | false
--> é    | false | false | false | false | false

SELECT p.s FROM codes p JOIN codes q ON p.c = q.d;
--> s: string
--> ab

SELECT concat(x, '.') FROM (SELECT c AS x FROM codes) JOIN (SELECT d AS x FROM codes) USING (x);
--> concat(x, .): string
--> ab  .

SELECT s FROM codes p WHERE EXISTS (SELECT * FROM codes q WHERE q.d = p.c);
--> s: string
--> ab

SELECT count(*) FROM codes GROUP BY c HAVING c = 'ab';
--> count(1): bigint
--> 1

CREATE VIEW renamed (x) AS SELECT c FROM codes;

WITH w AS (SELECT DISTINCT x FROM renamed) SELECT count(*) FROM w WHERE x = 'ab';
--> count(1): bigint
--> 1

CREATE TABLE copies USING parquet AS SELECT c FROM codes;

SELECT count(*) FROM copies WHERE c = 'ab';
--> count(1): bigint
--> 1

INSERT OVERWRITE DIRECTORY '${here}/bare' USING parquet SELECT 'ab' AS c, 'abcdef' AS long, named_struct('string', 'x', 'c', 'ab') AS row, array('ab', NULL) AS a, array('ab', NULL) AS b, map('k', 'v') AS m;

CREATE TABLE bare (c CHAR(4), long CHAR(2), row STRUCT<string: STRING, c: CHAR(3)>, a ARRAY<CHAR(3)>, b ARRAY<CHAR(5)>, m MAP<CHAR(2), CHAR(3)>) USING parquet LOCATION '${here}/bare';

SELECT *, 1 FROM bare;
--> c: string | long: string | row: struct<string:string,c:string> | a: array<string> | b: array<string> | m: map<string,string> | 1: int
--> ab   | abcdef | {x, ab } | [ab , NULL] | [ab   , NULL] | {k  -> v  } | 1

SELECT c = 'ab', a = b, row.c = 'ab', a[0] = 'ab', a = array('ab', NULL) FROM bare;
--> (c = ab): boolean | (a = b): boolean | (row.c = ab): boolean | (a[0] = ab): boolean | (a = array(ab, NULL)): boolean
--> true | true | false | false | false

CREATE TEMPORARY VIEW declared (c CHAR(4)) USING parquet OPTIONS (path '${here}/bare');

SELECT length(c), c = 'ab' FROM declared;
--> length(c): int | (c = ab): boolean
--> 4 | true

CREATE TABLE parted (n INT, p CHAR(3)) USING parquet PARTITIONED BY (p);

INSERT INTO parted VALUES (1, 'a'), (2, 'b');

SELECT n, length(p) FROM parted WHERE p = 'a';
--> n: int | length(p): int
--> 1 | 3

DROP TABLE codes;

DROP VIEW renamed;

DROP TABLE copies;

DROP TABLE bare;

DROP TABLE parted;
