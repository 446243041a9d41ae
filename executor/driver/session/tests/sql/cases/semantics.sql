-- Each case is a rule by which Spark differs from DataFusion's defaults.
SELECT 7 / 2, 7 div 2;
--> (7 / 2): double | (7 div 2): bigint
--> 3.5 | 3

SELECT 1.0D / 0;
--> error DIVIDE_BY_ZERO

SELECT 1.5D % 0;
--> error REMAINDER_BY_ZERO

SELECT 2147483647 + 1;
--> error ARITHMETIC_OVERFLOW

SELECT sum(n) FROM VALUES (9223372036854775807), (1) t(n);
--> error ARITHMETIC_OVERFLOW

SELECT 1, 1.10, 0.1 + 0.2;
--> 1: int | 1.10: decimal(3,2) | (0.1 + 0.2): decimal(2,1)
--> 1 | 1.10 | 0.3

SELECT CAST(2 AS DECIMAL(10,2)) / CAST(3 AS DECIMAL(10,2)) AS quotient;
--> quotient: decimal(23,13)
--> 0.6666666666667

SELECT d * d, d + d FROM VALUES (CAST(1.5 AS DECIMAL(38,10))) t(d);
--> (d * d): decimal(38,6) | (d + d): decimal(38,9)
--> 2.250000 | 3.000000000

SELECT d * 2 FROM VALUES (CAST(1.5 AS DECIMAL(10,2))) t(d);
--> (d * 2): decimal(12,2)
--> 3.00

SELECT avg(CAST(n AS DECIMAL(10,2))) FROM VALUES (0), (1), (1) t(n);
--> avg(CAST(n AS DECIMAL(10,2))): decimal(14,6)
--> 0.666667

SELECT CAST(1.5 AS DECIMAL);
--> CAST(1.5 AS DECIMAL(10,0)): decimal(10,0)
--> 2

SELECT 16777217 + 0F;
--> (16777217 + 0.0): double
--> 1.6777217E7

SELECT '02' AS n UNION ALL SELECT 1;
--> n: bigint
--> 1
--> 2

SELECT n FROM VALUES (1), (NULL), (2) t(n) ORDER BY n;
--> n: int (ordered)
--> NULL
--> 1
--> 2

SELECT n FROM VALUES (1), (NULL), (2) t(n) ORDER BY n DESC;
--> n: int (ordered)
--> 2
--> 1
--> NULL

SELECT x - x = double('NaN'), x - x > 1, x - x > x FROM VALUES (double('Infinity')) t(x);
--> ((x - x) = NaN): boolean | ((x - x) > 1): boolean | ((x - x) > x): boolean
--> true | true | true

SELECT n FROM VALUES (0D, 1), (-0D, 2), (0D, 3) t(x, n) ORDER BY x, n;
--> n: int (ordered)
--> 1
--> 2
--> 3

SELECT x = 0, count(*) FROM VALUES (0D), (-0D) t(x) GROUP BY x;
--> (x = 0): boolean | count(1): bigint
--> true | 2

SELECT round(1.005D, 2);
--> round(1.005, 2): double
--> 1.01

SELECT ceil(1.5D), floor(-1.5D);
--> CEIL(1.5): bigint | FLOOR(-1.5): bigint
--> 2 | -2

SELECT log(e()), ln(0), sqrt(-1);
--> LOG(E(), E()): double | ln(0): double | SQRT(-1): double
--> 1.0 | NULL | NaN

SELECT CAST('2020-1' AS DATE), try_cast('20200105' AS DATE);
--> CAST(2020-1 AS DATE): date | TRY_CAST(20200105 AS DATE): date
--> 2020-01-01 | NULL

SELECT CAST('on' AS BOOLEAN);
--> error CAST_INVALID_INPUT

SELECT string(1E7), string(double('inf')), string(TIMESTAMP '2020-01-02 03:04:05');
--> 1.0E7: string | inf: string | TIMESTAMP '2020-01-02 03:04:05': string
--> 1.0E7 | Infinity | 2020-01-02 03:04:05

SELECT CAST(TIMESTAMP '2020-01-02 03:04:05' AS BIGINT);
--> CAST(TIMESTAMP '2020-01-02 03:04:05' AS BIGINT): bigint
--> 1577934245

SELECT DATE '2020-03-01' - DATE '2020-02-01';
--> (DATE '2020-03-01' - DATE '2020-02-01'): interval day
--> INTERVAL '29' DAY

SELECT DATE '2020-03-01' + INTERVAL 5 HOURS;
--> DATE '2020-03-01' + INTERVAL '05' HOUR: timestamp
--> 2020-03-01 05:00:00

SELECT extract(DOW FROM DATE '2024-01-07'), extract(SECOND FROM TIMESTAMP '2020-01-02 03:04:05.25');
--> extract(DOW FROM DATE '2024-01-07'): int | extract(SECOND FROM TIMESTAMP '2020-01-02 03:04:05.25'): decimal(8,6)
--> 1 | 5.250000

SELECT date_format(DATE '2020-03-01', 'yyyy-MM');
--> date_format(DATE '2020-03-01', yyyy-MM): string
--> 2020-03

SELECT "a", 'x\\y\u0041';
--> a: string | x\yA: string
--> a | x\yA

SELECT concat('a', NULL), 'a' || NULL;
--> concat(a, NULL): string | concat(a, NULL): string
--> NULL | NULL

SELECT substring('hello', -3, 2), substring('hello', 0, 2);
--> substring(hello, -3, 2): string | substring(hello, 0, 2): string
--> ll | he

SELECT regexp_replace('abab', '(a)', '$1x'), regexp_replace('a1', '\\p{Alpha}(?=1)', '_');
--> regexp_replace(abab, (a), $1x, 1): string | regexp_replace(a1, \p{Alpha}(?=1), _, 1): string
--> axbaxb | _1

SELECT ltrim('xy', 'xyaxy');
--> TRIM(LEADING xy FROM xyaxy): string
--> axy

SELECT array(1, 2)[0];
--> array(1, 2)[0]: int
--> 1

SELECT array(1, 2)[2];
--> error INVALID_ARRAY_INDEX

SELECT array_agg(n), array_agg(n) FILTER (WHERE n > 5) FROM VALUES (1), (NULL) t(n);
--> collect_list(n): array<int> | collect_list(n) FILTER (WHERE (n > 5)): array<int>
--> [1] | []

SELECT row_number() OVER (ORDER BY id) AS place, rank() OVER (ORDER BY id) AS rank FROM range(2);
--> place: int | rank: int
--> 1 | 1
--> 2 | 2

SELECT * FROM VALUES (1), (1), (1) EXCEPT ALL SELECT 1;
--> col1: int
--> 1
--> 1

SELECT * FROM VALUES (1), (1), (1) INTERSECT ALL SELECT 1;
--> col1: int
--> 1

SELECT id, count(*) FROM range(0) GROUP BY ROLLUP(id);
--> id: bigint | count(1): bigint

SELECT MIXED, mixed AS Other FROM VALUES (1) t(MiXed);
--> MIXED: int | Other: int
--> 1 | 1

SELECT sum(col1), count(*), sum(col1) + 1 FROM VALUES (1);
--> sum(col1): bigint | count(1): bigint | (sum(col1) + 1): bigint
--> 1 | 1 | 2

SELECT id, id, 1 AS id FROM range(1);
--> id: bigint | id: bigint | id: int
--> 0 | 0 | 1

SELECT * FROM VALUES (1, 2) l(a, k) JOIN VALUES (3, 2) r(b, k) USING (k);
--> k: int | a: int | b: int
--> 2 | 1 | 3

SELECT hash(1), hash(1L), hash('Spark', 2.5D);
--> hash(1): int | hash(1): int | hash(Spark, 2.5): int
--> -559580957 | -1712319331 | -505071464

SET TIME ZONE 'America/New_York';

SELECT TIMESTAMP '2500-01-02 03:04:05.123456Z', TIMESTAMP_NTZ '2020-01-02 03:04:05', unix_micros(TIMESTAMP '1970-01-01');
--> TIMESTAMP '2500-01-01 22:04:05.123456': timestamp | TIMESTAMP_NTZ '2020-01-02 03:04:05': timestamp_ntz | unix_micros(TIMESTAMP '1970-01-01 00:00:00'): bigint
--> 2500-01-01 22:04:05.123456 | 2020-01-02 03:04:05 | 18000000000

SET spark.sql.ansi.enabled=false;

SELECT 1.0D / 0, 1.5D % 0, 1 / 0;
--> (1.0 / 0): double | (1.5 % 0): double | (1 / 0): double
--> NULL | NULL | NULL

SELECT '02' AS n UNION ALL SELECT 1;
--> n: string
--> 02
--> 1
