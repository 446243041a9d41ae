-- Cases that random queries have found.
SELECT bit_count(-7), bit_count(-1Y), locate('a', 'abc', NULL), jaro_winkler_similarity('abc', 'ab ab');
--> bit_count(-7): int | bit_count(-1): int | locate(a, abc, NULL): int | jaro_winkler_similarity(abc, ab ab): double
--> 62 | 64 | 0 | 0.7511111111111111

SELECT corr(x, y) FROM VALUES (1, 1), (1, 2) t(x, y);
--> corr(x, y): double
--> NULL

SELECT t = s AS same, x + s AS total, pow(x, s) AS raised FROM VALUES (CAST(NULL AS TIMESTAMP), CAST(NULL AS DOUBLE), 'bad') t(t, x, s);
--> same: boolean | total: double | raised: double
--> NULL | NULL | NULL

SELECT unix_timestamp(TIMESTAMP '1969-12-31 23:59:59.000001'), unix_micros(TIMESTAMP_NTZ '1970-01-01 00:00:01');
--> unix_timestamp(TIMESTAMP '1969-12-31 23:59:59.000001', yyyy-MM-dd HH:mm:ss): bigint | unix_micros(TIMESTAMP_NTZ '1970-01-01 00:00:01'): bigint
--> 0 | 1000000

SELECT unix_date(TIMESTAMP '2020-01-01');
--> error DATATYPE_MISMATCH

SELECT INTERVAL 2 DAYS / INTERVAL 1 DAY;
--> error DATATYPE_MISMATCH

SELECT map(1, 'a', 1, 'b', NULL, 'c');
--> error DUPLICATED_MAP_KEY

SELECT 'ab' LIKE ANY ('x%', 'a%'), 'ab' NOT LIKE ALL ('x%', 'a%');
--> likeany(ab): boolean | notlikeall(ab): boolean
--> true | false

SELECT CAST(array(1) AS ARRAY<STRING>), (p).a, -0.0000000005 FROM VALUES (named_struct('a', 1)) t(p);
--> array(1): array<string> | a: int | -5E-10: decimal(10,10)
--> [1] | 1 | -0.0000000005

SELECT schema_of_variant(parse_json('2.50')), variant_get(parse_json('{"a": 1}'), '$.a', 'int');
--> schema_of_variant(parse_json(2.50)): string | variant_get(parse_json({"a": 1}), $.a): int
--> DECIMAL(2,1) | 1

SELECT listagg(s, '-') WITHIN GROUP (ORDER BY s DESC), lag(1, 0) OVER (ORDER BY 1) FROM VALUES ('a'), ('b') t(s);
--> listagg(s, -) WITHIN GROUP (ORDER BY s DESC NULLS LAST): string | lag(1, 0, NULL) OVER (ORDER BY 1 ASC NULLS FIRST ROWS BETWEEN 0 FOLLOWING AND 0 FOLLOWING): int
--> b-a | 1

SELECT window, count(*) FROM VALUES (TIMESTAMP '2020-01-01 00:03:00'), (TIMESTAMP '2020-01-01 00:04:00') t(at) GROUP BY window(at, '5 minutes');
--> window: struct<start:timestamp,end:timestamp> | count(1): bigint
--> {2020-01-01 00:00:00, 2020-01-01 00:05:00} | 2

SELECT id, twice FROM range(2), LATERAL (SELECT id * 2 AS twice);
--> id: bigint | twice: bigint
--> 0 | 0
--> 1 | 2

SET spark.sql.ansi.enabled=false;

SELECT sort_array(array(2, 1)), months_between(DATE '2020-03-01', DATE '2020-01-15');
--> sort_array(array(2, 1), true): array<int> | months_between(DATE '2020-03-01', DATE '2020-01-15', true): double
--> [1, 2] | 1.5483871

SELECT to_char(0.00, '$99.9MI') a, to_char(0.5, '99.9') b, to_char(-0.5, 'S99.9') c, to_char(0.5, '.9') d, to_char(0, '99') e, to_char(-0.5, '9,999.9PR') f;
--> a: string | b: string | c: string | d: string | e: string | f: string
--> $ 0.0  |  0.5 |   -.5 | .5 |    |      <.5>

SELECT decimal(true) a, CAST(true AS DECIMAL(1,1)) b;
--> a: decimal(10,0) | b: decimal(1,1)
--> 1 | NULL

SELECT max(a) a, min(a) b, max(s) c, min(s) d FROM VALUES (array(7), struct(7)), (array(NULL), struct(NULL)), (NULL, NULL) t(a, s);
--> a: array<int> | b: array<int> | c: struct<col1:int> | d: struct<col1:int>
--> [7] | [NULL] | {7} | {NULL}

SELECT k, max(a) OVER (ORDER BY k) m FROM VALUES (1, array(NULL)), (2, array(1, NULL)), (3, array(1, 0)), (4, NULL) t(k, a) ORDER BY k;
--> k: int | m: array<int> (ordered)
--> 1 | [NULL]
--> 2 | [1, NULL]
--> 3 | [1, 0]
--> 4 | [1, 0]

SELECT string(min(x)) a, string(max(x)) b, max(y) c FROM VALUES (-0.0D, double('NaN')), (NULL, -double('NaN')), (-0.0D, 1D) t(x, y);
--> a: string | b: string | c: double
--> -0.0 | -0.0 | NaN

SELECT instr('ab', '', 0) a, instr('ab', 'a', 0) b, string(from_utc_timestamp(timestamp(9000000000000), 'Asia/Tokyo')) c;
--> a: int | b: int | c: string
--> 1 | 0 | +287168-08-25 01:00:00

SELECT * FROM VALUES 1, struct();
--> error INVALID_INLINE_TABLE

SHOW COLUMNS CLEAR CACHE;
--> error PARSE_SYNTAX_ERROR

SELECT array(named_struct('x', 1, 'y', 2)) v UNION ALL SELECT array(named_struct('y', 3, 'q', 4)) ORDER BY v;
--> v: array<struct<x:int,y:int>> (ordered)
--> [{1, 2}]
--> [{3, 4}]

SELECT named_struct('x', 1) v UNION ALL SELECT named_struct('p', 3L);
--> error INCOMPATIBLE_COLUMN_TYPE

SELECT named_struct('x', 1) v EXCEPT SELECT named_struct('p', 3);
--> error INCOMPATIBLE_COLUMN_TYPE
