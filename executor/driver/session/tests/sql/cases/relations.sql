CREATE TEMPORARY VIEW l AS SELECT CASE WHEN id % 5 > 0 THEN CAST(id % 4 AS INT) END AS k, id AS a FROM range(0, 8, 1, 3);

CREATE TEMPORARY VIEW r AS SELECT CASE WHEN id <> 3 THEN id DIV 2 + 1 END AS k, concat('r', id) AS b FROM range(0, 8, 1, 2) WHERE id NOT IN (4, 5);

SELECT * FROM l JOIN r USING (k);
--> k: int | a: bigint | b: string
--> 1 | 1 | r0
--> 1 | 1 | r1
--> 2 | 2 | r2
--> 2 | 6 | r2

SELECT * FROM l LEFT JOIN r ON l.k = r.k AND a > 1;
--> k: int | a: bigint | k: bigint | b: string
--> 0 | 4 | NULL | NULL
--> 1 | 1 | NULL | NULL
--> 2 | 2 | 2 | r2
--> 2 | 6 | 2 | r2
--> 3 | 3 | NULL | NULL
--> 3 | 7 | NULL | NULL
--> NULL | 0 | NULL | NULL
--> NULL | 5 | NULL | NULL

SELECT * FROM l RIGHT JOIN r USING (k) WHERE a IS NULL OR a > 1;
--> k: bigint | a: bigint | b: string
--> 2 | 2 | r2
--> 2 | 6 | r2
--> 4 | NULL | r6
--> 4 | NULL | r7
--> NULL | NULL | r3

SELECT k, l.k, a, b FROM l FULL JOIN r USING (k);
--> k: bigint | k: int | a: bigint | b: string
--> 0 | 0 | 4 | NULL
--> 1 | 1 | 1 | r0
--> 1 | 1 | 1 | r1
--> 2 | 2 | 2 | r2
--> 2 | 2 | 6 | r2
--> 3 | 3 | 3 | NULL
--> 3 | 3 | 7 | NULL
--> 4 | NULL | NULL | r6
--> 4 | NULL | NULL | r7
--> NULL | NULL | 0 | NULL
--> NULL | NULL | 5 | NULL
--> NULL | NULL | NULL | r3

SELECT * FROM l NATURAL JOIN r;
--> k: int | a: bigint | b: string
--> 1 | 1 | r0
--> 1 | 1 | r1
--> 2 | 2 | r2
--> 2 | 6 | r2

SELECT a, b FROM l JOIN r ON l.k <=> r.k;
--> a: bigint | b: string
--> 0 | r3
--> 1 | r0
--> 1 | r1
--> 2 | r2
--> 5 | r3
--> 6 | r2

SELECT a, b FROM l FULL JOIN r ON l.k > r.k + 1;
--> a: bigint | b: string
--> 0 | NULL
--> 1 | NULL
--> 2 | NULL
--> 3 | r0
--> 3 | r1
--> 4 | NULL
--> 5 | NULL
--> 6 | NULL
--> 7 | r0
--> 7 | r1
--> NULL | r2
--> NULL | r3
--> NULL | r6
--> NULL | r7

SELECT a, b FROM l LEFT JOIN r ON a < r.k - 2;
--> a: bigint | b: string
--> 0 | r6
--> 0 | r7
--> 1 | r6
--> 1 | r7
--> 2 | NULL
--> 3 | NULL
--> 4 | NULL
--> 5 | NULL
--> 6 | NULL
--> 7 | NULL

SELECT count(*) FROM l, r, l AS again;
--> count(1): bigint
--> 384

SELECT count(*) FROM l JOIN r ON l.k = r.k;
--> count(1): bigint
--> 4

SELECT a FROM l LEFT SEMI JOIN r ON l.k = r.k AND b <> 'r0';
--> a: bigint
--> 1
--> 2
--> 6

SELECT a FROM l LEFT ANTI JOIN r ON l.k = r.k;
--> a: bigint
--> 0
--> 3
--> 4
--> 5
--> 7

SELECT x.a, y.a FROM l x JOIN l y ON x.k = y.k AND x.a < y.a JOIN r ON r.k = y.k + 1;
--> a: bigint | a: bigint
--> 3 | 7
--> 3 | 7

SELECT a, one FROM l LEFT JOIN (SELECT k, 1 AS one FROM r WHERE false) e USING (k);
--> a: bigint | one: int
--> 0 | NULL
--> 1 | NULL
--> 2 | NULL
--> 3 | NULL
--> 4 | NULL
--> 5 | NULL
--> 6 | NULL
--> 7 | NULL

SELECT a FROM l WHERE k IN (SELECT k FROM r);
--> a: bigint
--> 1
--> 2
--> 6

SELECT a FROM l WHERE k NOT IN (SELECT k FROM r);
--> a: bigint

SELECT a FROM l WHERE k NOT IN (SELECT k FROM r WHERE k IS NOT NULL);
--> a: bigint
--> 3
--> 4
--> 7

SELECT a FROM l WHERE k NOT IN (SELECT k FROM r WHERE false);
--> a: bigint
--> 0
--> 1
--> 2
--> 3
--> 4
--> 5
--> 6
--> 7

SELECT a FROM l WHERE k NOT IN (SELECT k FROM r WHERE length(b) < a);
--> a: bigint
--> 0
--> 1
--> 2

SELECT a FROM l WHERE (k, a) NOT IN (SELECT k, k FROM r);
--> a: bigint

SELECT a, k IN (SELECT k FROM r) AS found, k NOT IN (SELECT k FROM r) AS absent, k NOT IN (SELECT k FROM r WHERE k > 0) AS other, EXISTS (SELECT 1 FROM r WHERE r.k = l.k) AS there FROM l;
--> a: bigint | found: boolean | absent: boolean | other: boolean | there: boolean
--> 0 | false | false | false | false
--> 1 | true | false | false | true
--> 2 | true | false | false | true
--> 3 | false | false | true | false
--> 4 | false | false | true | false
--> 5 | false | false | false | false
--> 6 | true | false | false | true
--> 7 | false | false | true | false

SELECT a FROM l WHERE a = 0 OR NOT EXISTS (SELECT * FROM r WHERE r.k > l.k + 1);
--> a: bigint
--> 0
--> 3
--> 5
--> 7

SELECT a, (SELECT count(*) FROM r WHERE r.k = l.k) AS n, (SELECT max(b) FROM r WHERE r.k = l.k) AS m FROM l;
--> a: bigint | n: bigint | m: string
--> 0 | 0 | NULL
--> 1 | 2 | r1
--> 2 | 1 | r2
--> 3 | 0 | NULL
--> 4 | 0 | NULL
--> 5 | 0 | NULL
--> 6 | 1 | r2
--> 7 | 0 | NULL

SELECT a, (SELECT count(*) + 1 FROM r WHERE r.k < l.a) AS n FROM l;
--> a: bigint | n: bigint
--> 0 | 1
--> 1 | 1
--> 2 | 3
--> 3 | 4
--> 4 | 4
--> 5 | 6
--> 6 | 6
--> 7 | 6

SELECT a FROM l WHERE a > (SELECT avg(a) FROM l);
--> a: bigint
--> 4
--> 5
--> 6
--> 7

SELECT (SELECT a FROM l WHERE false) AS nothing;
--> nothing: bigint
--> NULL

SELECT (SELECT a FROM l) AS many;
--> error SCALAR_SUBQUERY_TOO_MANY_ROWS

SELECT (SELECT b FROM r WHERE r.k = l.k) AS many FROM l;
--> error SCALAR_SUBQUERY_TOO_MANY_ROWS

SELECT k, count(*), count(k), sum(a), avg(a), min(a), max(a), count_if(a > 2), bool_and(a > 0), sum(a) FILTER (WHERE a > 3) FROM l GROUP BY k;
--> k: int | count(1): bigint | count(k): bigint | sum(a): bigint | avg(a): double | min(a): bigint | max(a): bigint | count_if((a > 2)): bigint | bool_and((a > 0)): boolean | sum(a) FILTER (WHERE (a > 3)): bigint
--> 0 | 1 | 1 | 4 | 4.0 | 4 | 4 | 1 | true | 4
--> 1 | 1 | 1 | 1 | 1.0 | 1 | 1 | 0 | true | NULL
--> 2 | 2 | 2 | 8 | 4.0 | 2 | 6 | 1 | true | 6
--> 3 | 2 | 2 | 10 | 5.0 | 3 | 7 | 2 | true | 7
--> NULL | 2 | 0 | 5 | 2.5 | 0 | 5 | 1 | false | 5

SELECT count(*), sum(a), max(k) FROM l WHERE false;
--> count(1): bigint | sum(a): bigint | max(k): int
--> 0 | NULL | NULL

SELECT k FROM l WHERE false GROUP BY k;
--> k: int

SELECT count(DISTINCT k), sum(DISTINCT a % 3), count(*), count(DISTINCT k, a % 2) FROM l;
--> count(DISTINCT k): bigint | sum(DISTINCT (a % 3)): bigint | count(1): bigint | count(DISTINCT k, (a % 2)): bigint
--> 4 | 3 | 8 | 4

SELECT a % 2 AS odd, count(DISTINCT k), avg(DISTINCT k), max(a) AS most FROM l GROUP BY odd HAVING count(*) > 1 ORDER BY most DESC;
--> odd: bigint | count(DISTINCT k): bigint | avg(DISTINCT k): double | most: bigint (ordered)
--> 1 | 2 | 2.0 | 7
--> 0 | 2 | 1.0 | 6

SELECT k, a % 2 AS odd, sum(a), grouping(k), grouping_id() FROM l GROUP BY ROLLUP (k, a % 2);
--> k: int | odd: bigint | sum(a): bigint | grouping(k): tinyint | grouping_id(): bigint
--> 0 | 0 | 4 | 0 | 0
--> 0 | NULL | 4 | 0 | 1
--> 1 | 1 | 1 | 0 | 0
--> 1 | NULL | 1 | 0 | 1
--> 2 | 0 | 8 | 0 | 0
--> 2 | NULL | 8 | 0 | 1
--> 3 | 1 | 10 | 0 | 0
--> 3 | NULL | 10 | 0 | 1
--> NULL | 0 | 0 | 0 | 0
--> NULL | 1 | 5 | 0 | 0
--> NULL | NULL | 28 | 1 | 3
--> NULL | NULL | 5 | 0 | 1

SELECT k, count(*) FROM l GROUP BY GROUPING SETS ((k), ()) HAVING grouping(k) = 1 OR k = 1;
--> k: int | count(1): bigint
--> 1 | 1
--> NULL | 8

SELECT k, count(*) FROM l GROUP BY GROUPING SETS ((k), (), (k));
--> k: int | count(1): bigint
--> 0 | 1
--> 0 | 1
--> 1 | 1
--> 1 | 1
--> 2 | 2
--> 2 | 2
--> 3 | 2
--> 3 | 2
--> NULL | 2
--> NULL | 2
--> NULL | 8

SELECT k + 1, count(*) FROM l GROUP BY ALL ORDER BY ALL;
--> (k + 1): int | count(1): bigint (ordered)
--> NULL | 2
--> 1 | 1
--> 2 | 1
--> 3 | 2
--> 4 | 2

SELECT a, count(*) FROM l GROUP BY k;
--> error MISSING_AGGREGATION

SELECT DISTINCT k FROM l ORDER BY k DESC NULLS FIRST;
--> k: int (ordered)
--> NULL
--> 3
--> 2
--> 1
--> 0

SELECT a FROM l ORDER BY k, a DESC LIMIT 3 OFFSET 2;
--> a: bigint (ordered)
--> 4
--> 1
--> 6

SELECT * FROM (SELECT a FROM l ORDER BY a DESC LIMIT 4) WHERE a % 2 = 0;
--> a: bigint
--> 4
--> 6

SELECT count(*) FROM (SELECT * FROM l LIMIT 5);
--> count(1): bigint
--> 5

SELECT k FROM l UNION SELECT k FROM r;
--> k: bigint
--> 0
--> 1
--> 2
--> 3
--> 4
--> NULL

SELECT k, 'l' AS side FROM l UNION ALL SELECT 1.5, b FROM r;
--> k: decimal(11,1) | side: string
--> 0.0 | l
--> 1.0 | l
--> 1.5 | r0
--> 1.5 | r1
--> 1.5 | r2
--> 1.5 | r3
--> 1.5 | r6
--> 1.5 | r7
--> 2.0 | l
--> 2.0 | l
--> 3.0 | l
--> 3.0 | l
--> NULL | l
--> NULL | l

SELECT side, count(*) FROM (SELECT 1 AS side FROM l UNION ALL SELECT 2 FROM r) GROUP BY side;
--> side: int | count(1): bigint
--> 1 | 8
--> 2 | 6

SELECT k FROM l INTERSECT SELECT k FROM r;
--> k: bigint
--> 1
--> 2
--> NULL

SELECT k FROM l EXCEPT SELECT k FROM r;
--> k: bigint
--> 0
--> 3

SELECT k FROM l INTERSECT ALL SELECT k FROM r;
--> k: bigint
--> 1
--> 2
--> NULL

SELECT k FROM l EXCEPT ALL SELECT k FROM r;
--> k: bigint
--> 0
--> 2
--> 3
--> 3
--> NULL

SELECT a, row_number() OVER (PARTITION BY k ORDER BY a DESC) AS n, rank() OVER (ORDER BY k) AS r, dense_rank() OVER (ORDER BY k), ntile(3) OVER (ORDER BY a) AS t, cume_dist() OVER (ORDER BY k) AS c FROM l;
--> a: bigint | n: int | r: int | DENSE_RANK() OVER (ORDER BY k ASC NULLS FIRST ROWS BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW): int | t: int | c: double
--> 0 | 2 | 1 | 1 | 1 | 0.25
--> 1 | 1 | 4 | 3 | 1 | 0.5
--> 2 | 2 | 5 | 4 | 1 | 0.75
--> 3 | 2 | 7 | 5 | 2 | 1.0
--> 4 | 1 | 3 | 2 | 2 | 0.375
--> 5 | 1 | 1 | 1 | 2 | 0.25
--> 6 | 1 | 5 | 4 | 3 | 0.75
--> 7 | 1 | 7 | 5 | 3 | 1.0

SELECT a, sum(a) OVER (PARTITION BY k), sum(a) OVER (ORDER BY k) AS running, avg(a) OVER (ORDER BY a ROWS BETWEEN 1 PRECEDING AND 1 FOLLOWING) AS near, count(*) OVER (ORDER BY a RANGE BETWEEN 2 PRECEDING AND CURRENT ROW) AS n FROM l;
--> a: bigint | sum(a) OVER (PARTITION BY k ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING): bigint | running: bigint | near: double | n: bigint
--> 0 | 5 | 5 | 0.5 | 1
--> 1 | 1 | 10 | 1.0 | 2
--> 2 | 8 | 18 | 2.0 | 3
--> 3 | 10 | 28 | 3.0 | 3
--> 4 | 4 | 9 | 4.0 | 3
--> 5 | 5 | 5 | 5.0 | 3
--> 6 | 8 | 18 | 6.0 | 3
--> 7 | 10 | 28 | 6.5 | 3

SELECT a, lag(k) OVER w AS p, lead(k, 2, -1) OVER w AS n, last(k, true) OVER w AS seen, first_value(k) OVER w AS f, min(k) OVER (ORDER BY a ROWS BETWEEN 1 FOLLOWING AND 2 FOLLOWING) AS m FROM l WINDOW w AS (ORDER BY a);
--> a: bigint | p: int | n: int | seen: int | f: int | m: int
--> 0 | NULL | 2 | NULL | NULL | 1
--> 1 | NULL | 3 | 1 | NULL | 2
--> 2 | 1 | 0 | 2 | NULL | 0
--> 3 | 2 | NULL | 3 | NULL | 0
--> 4 | 3 | 2 | 0 | NULL | 2
--> 5 | 0 | 3 | 0 | NULL | 2
--> 6 | NULL | -1 | 2 | NULL | 3
--> 7 | 2 | -1 | 3 | NULL | NULL

SELECT k, sum(a) / sum(sum(a)) OVER () AS share FROM l GROUP BY k;
--> k: int | share: double
--> 0 | 0.14285714285714285
--> 1 | 0.03571428571428571
--> 2 | 0.2857142857142857
--> 3 | 0.35714285714285715
--> NULL | 0.17857142857142858

SELECT * FROM (SELECT k, a, row_number() OVER (PARTITION BY k ORDER BY a) AS n FROM l) WHERE n = 1 AND a > 1;
--> k: int | a: bigint | n: int
--> 0 | 4 | 1
--> 2 | 2 | 1
--> 3 | 3 | 1

WITH c (x) AS (SELECT a FROM l WHERE a < 3), d AS (SELECT x * 2 AS y FROM c) SELECT * FROM c JOIN d ON x = y;
--> x: bigint | y: bigint
--> 0 | 0
--> 2 | 2

SELECT * FROM (SELECT k, a % 2 AS odd, a FROM l) PIVOT (sum(a) FOR odd IN (0 AS even, 1));
--> k: int | even: bigint | 1: bigint
--> 0 | 4 | NULL
--> 1 | NULL | 1
--> 2 | 8 | NULL
--> 3 | NULL | 10
--> NULL | 0 | 5

SELECT * FROM (SELECT a, a + 1 AS b, CAST(k AS BIGINT) AS c FROM l WHERE a < 2) UNPIVOT (v FOR name IN (b, c));
--> a: bigint | name: string | v: bigint
--> 0 | b | 1
--> 1 | b | 2
--> 1 | c | 1

SELECT A, a, a + 1 AS next, next * 2 AS twice FROM L WHERE a = 1;
--> A: bigint | a: bigint | next: bigint | twice: bigint
--> 1 | 1 | 2 | 4

SELECT * EXCEPT (k) FROM l WHERE a < 2;
--> a: bigint
--> 0
--> 1

SELECT /*+ REPARTITION(3) */ a FROM l DISTRIBUTE BY k SORT BY a;
--> a: bigint
--> 0
--> 1
--> 2
--> 3
--> 4
--> 5
--> 6
--> 7

SELECT * FROM range(10, 0, -4);
--> id: bigint
--> 10
--> 2
--> 6

SELECT * FROM VALUES (1, 'a'), (2.5, NULL);
--> col1: decimal(11,1) | col2: string
--> 1.0 | a
--> 2.5 | NULL

SELECT k FROM l JOIN r ON a = 1;
--> error AMBIGUOUS_REFERENCE

SELECT nope FROM l;
--> error UNRESOLVED_COLUMN

SELECT * FROM nowhere;
--> error TABLE_OR_VIEW_NOT_FOUND

SELECT nope(1);
--> error UNRESOLVED_ROUTINE

SELECT a FROM l WHERE sum(a) > 1;
--> error INVALID_WHERE_CONDITION

SELECT 1 UNION SELECT 1, 2;
--> error NUM_COLUMNS_MISMATCH

SELECT 1 +;
--> error PARSE_SYNTAX_ERROR

INSERT OVERWRITE DIRECTORY '${here}/all' USING parquet SELECT true AS b, 1Y AS y, 2S AS s, 3 AS i, 4L AS l, 5.5F AS f, 6.5D AS d, 7.25 AS m, CAST(8 AS DECIMAL(38,10)) AS wide, 'é' AS t, X'00' AS x, DATE '2020-01-02' AS day, TIMESTAMP '2020-01-02 03:04:05.6' AS at, TIMESTAMP_NTZ '2020-01-02 03:04:05' AS ntz, array(1, NULL) AS list, named_struct('p', 1, 'q', array('z')) AS pair;

SELECT * FROM parquet.`${here}/all`;
--> b: boolean | y: tinyint | s: smallint | i: int | l: bigint | f: float | d: double | m: decimal(3,2) | wide: decimal(38,10) | t: string | x: binary | day: date | at: timestamp | ntz: timestamp_ntz | list: array<int> | pair: struct<p:int,q:array<string>>
--> true | 1 | 2 | 3 | 4 | 5.5 | 6.5 | 7.25 | 8.0000000000 | é | [00] | 2020-01-02 | 2020-01-02 03:04:05.6 | 2020-01-02 03:04:05 | [1, NULL] | {1, [z]}

INSERT OVERWRITE DIRECTORY '${here}/none' USING parquet SELECT * FROM l WHERE a < 0;

SELECT * FROM parquet.`${here}/none`;
--> k: int | a: bigint

INSERT OVERWRITE DIRECTORY '${here}/parts/day=2020-01-01/n=1' USING parquet SELECT a FROM l WHERE a < 2;

INSERT OVERWRITE DIRECTORY '${here}/parts/day=2020-01-02/n=__HIVE_DEFAULT_PARTITION__' USING parquet SELECT 9L AS a;

SELECT * FROM parquet.`${here}/parts` WHERE day > '2020-01-01' OR a = 1;
--> a: bigint | day: date | n: int
--> 1 | 2020-01-01 | 1
--> 9 | 2020-01-02 | NULL

SELECT * FROM parquet.`${here}/parts/*/n=1`;
--> a: bigint
--> 0
--> 1

SELECT * FROM parquet.`${here}/missing`;
--> error PATH_NOT_FOUND
