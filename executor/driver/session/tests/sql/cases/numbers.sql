SELECT 7 / 2, 7 div 2, -7 % 3, pmod(-7, 3), 1 + 1L, 2Y * 3S, 1.10, 0.1 + 0.2, 1e2, 1.5BD, 2.5F, 2147483648;
--> (7 / 2): double | (7 div 2): bigint | (-7 % 3): int | pmod(-7, 3): int | (1 + 1): bigint | (2 * 3): smallint | 1.10: decimal(3,2) | (0.1 + 0.2): decimal(2,1) | 100.0: double | 1.5: decimal(2,1) | 2.5: float | 2147483648: bigint
--> 3.5 | 3 | -1 | 2 | 2 | 6 | 1.10 | 0.3 | 100.0 | 1.5 | 2.5 | 2147483648

SELECT 1 / 0;
--> error DIVIDE_BY_ZERO

SELECT 1.0D % 0;
--> error REMAINDER_BY_ZERO

SELECT 2147483647 + 1;
--> error ARITHMETIC_OVERFLOW

SELECT -(-2147483648);
--> error ARITHMETIC_OVERFLOW

SELECT sum(a) FROM VALUES (9223372036854775807L), (1L) t(a);
--> error ARITHMETIC_OVERFLOW

SELECT try_add(2147483647, 1), try_divide(1, 0), try_multiply(9223372036854775807L, 2), try_cast('x' AS INT);
--> try_add(2147483647, 1): int | try_divide(1, 0): double | try_multiply(9223372036854775807, 2): bigint | TRY_CAST(x AS INT): int
--> NULL | NULL | NULL | NULL

SELECT a / b, a * b, a + b, a - b, a % b, a * 2, a / 3, -a FROM VALUES (CAST(2 AS DECIMAL(10,2)), CAST(3 AS DECIMAL(10,2))) t(a, b);
--> (a / b): decimal(23,13) | (a * b): decimal(21,4) | (a + b): decimal(11,2) | (a - b): decimal(11,2) | (a % b): decimal(10,2) | (a * 2): decimal(12,2) | (a / 3): decimal(14,6) | (- a): decimal(10,2)
--> 0.6666666666667 | 6.0000 | 5.00 | -1.00 | 2.00 | 4.00 | 0.666667 | -2.00

SELECT a * a, a + a, a / a FROM VALUES (CAST('12345.6789012345' AS DECIMAL(38,10))) t(a);
--> (a * a): decimal(38,6) | (a + a): decimal(38,9) | (a / a): decimal(38,6)
--> 152415787.532387 | 24691.357802469 | 1.000000

SELECT a * a FROM VALUES (CAST('1e30' AS DECIMAL(38,0))) t(a);
--> error NUMERIC_VALUE_OUT_OF_RANGE

SELECT avg(a), sum(a), min(a), avg(CAST(a AS INT)), sum(CAST(a AS FLOAT)) FROM VALUES (0.00), (1.00), (1.00), (NULL) t(a);
--> avg(a): decimal(7,6) | sum(a): decimal(13,2) | min(a): decimal(3,2) | avg(CAST(a AS INT)): double | sum(CAST(a AS FLOAT)): double
--> 0.666667 | 2.00 | 0.00 | 0.6666666666666666 | 2.0

SELECT 16777217 + 0F, 1 + 1.5, 1L + 1.5D, '2' + 1, '2.5' * 2.0, 1 = '1', 1.0 = 1;
--> (16777217 + 0.0): double | (1 + 1.5): decimal(3,1) | (1 + 1.5): double | (2 + 1): bigint | (2.5 * 2.0): double | (1 = 1): boolean | (1.0 = 1): boolean
--> 1.6777217E7 | 2.5 | 2.5 | 3 | 5.0 | true | true

SELECT CAST(1.9 AS INT), CAST(-1.9D AS BIGINT), CAST(' 12 ' AS INT), CAST(1.005 AS DECIMAL(3,2)), CAST(true AS INT), CAST(2 AS BOOLEAN), CAST(1 AS DECIMAL);
--> CAST(1.9 AS INT): int | CAST(-1.9 AS BIGINT): bigint | CAST( 12  AS INT): int | CAST(1.005 AS DECIMAL(3,2)): decimal(3,2) | CAST(true AS INT): int | CAST(2 AS BOOLEAN): boolean | CAST(1 AS DECIMAL(10,0)): decimal(10,0)
--> 1 | -1 | 12 | 1.01 | 1 | true | 1

SELECT CAST('1.5' AS INT);
--> error CAST_INVALID_INPUT

SELECT CAST(300 AS TINYINT);
--> error CAST_OVERFLOW

SELECT CAST(1000 AS DECIMAL(3,1));
--> error NUMERIC_VALUE_OUT_OF_RANGE

SELECT CAST(1e7 AS STRING), CAST(0.001D AS STRING), CAST(1e-4 AS STRING), CAST(-0.0D AS STRING), CAST(double('inf') AS STRING), CAST(1.1F AS STRING), CAST(0.0000001 AS STRING) AS tiny;
--> CAST(1.0E7 AS STRING): string | CAST(0.001 AS STRING): string | CAST(1.0E-4 AS STRING): string | CAST(-0.0 AS STRING): string | CAST(inf AS STRING): string | CAST(1.1 AS STRING): string | tiny: string
--> 1.0E7 | 0.001 | 1.0E-4 | -0.0 | Infinity | 1.1 | 0.0000001

SELECT a = double('nan'), a > 1e300, isnan(a), nanvl(a, 1D) FROM (SELECT double('inf') - double('inf') AS a);
--> (a = nan): boolean | (a > 1.0E300): boolean | isnan(a): boolean | nanvl(a, 1.0): double
--> true | true | true | 1.0

SELECT a, count(*) FROM VALUES (0D), (-0D), (double('nan')), (double('inf') - double('inf')), (1D), (NULL) t(a) GROUP BY a ORDER BY a;
--> a: double | count(1): bigint (ordered)
--> NULL | 1
--> 0.0 | 2
--> 1.0 | 1
--> NaN | 2

SELECT round(1.005D, 2), round(2.5D), round(-2.5), bround(2.5), bround(3.5D), round(1234, -2), round(99.95, 1), round(15.5, -1), round(1.25, 5), round(1.25F, 1), round(-0.4D), round(NULL);
--> round(1.005, 2): double | round(2.5, 0): double | round(-2.5, 0): decimal(2,0) | bround(2.5, 0): decimal(2,0) | bround(3.5, 0): double | round(1234, -2): int | round(99.95, 1): decimal(4,1) | round(15.5, -1): decimal(3,0) | round(1.25, 5): decimal(4,2) | round(1.25, 1): float | round(-0.4, 0): double | round(NULL, 0): double
--> 1.01 | 3.0 | -3 | 2 | 4.0 | 1200 | 100.0 | 20 | 1.25 | 1.3 | 0.0 | NULL

SELECT round(2147483647, -1);
--> error ARITHMETIC_OVERFLOW

SELECT ceil(1.1D), floor(-1.1D), ceil(-1.10), floor(1.99), ceiling(5), floor('2.5');
--> CEIL(1.1): bigint | FLOOR(-1.1): bigint | CEIL(-1.10): decimal(2,0) | FLOOR(1.99): decimal(2,0) | ceiling(5): bigint | FLOOR(2.5): bigint
--> 2 | -2 | -1 | 1 | 5 | 2

SELECT sqrt(4), sqrt(-1), cbrt(27), exp(0), ln(0), ln(1), log(1), log(2, 8), log10(1000), log2(8), pow(2, 10), power(2, -1), sign(-3), signum(0), abs(-1.5);
--> SQRT(4): double | SQRT(-1): double | CBRT(27): double | EXP(0): double | ln(0): double | ln(1): double | LOG(E(), 1): double | LOG(2, 8): double | LOG10(1000): double | LOG2(8): double | pow(2, 10): double | POWER(2, -1): double | sign(-3): double | SIGNUM(0): double | abs(-1.5): decimal(2,1)
--> 2.0 | NaN | 3.0 | 1.0 | NULL | 0.0 | 0.0 | 3.0 | 3.0 | 3.0 | 1024.0 | 0.5 | -1.0 | 0.0 | 1.5

SELECT sin(0), cos(0), tan(0), asin(2), acos(1), atan(0), atan2(0, 1), degrees(pi()), radians(180), e();
--> SIN(0): double | COS(0): double | TAN(0): double | ASIN(2): double | ACOS(1): double | ATAN(0): double | ATAN2(0, 1): double | DEGREES(PI()): double | RADIANS(180): double | E(): double
--> 0.0 | 1.0 | 0.0 | NaN | 0.0 | 0.0 | 0.0 | 180.0 | 3.141592653589793 | 2.718281828459045

SELECT 5 & 3, 5 | 3, 5 ^ 3, ~5, shiftleft(1, 33), shiftright(-8L, 1), shiftrightunsigned(-1, 28);
--> (5 & 3): int | (5 | 3): int | (5 ^ 3): int | ~5: int | shiftleft(1, 33): int | shiftright(-8, 1): bigint | shiftrightunsigned(-1, 28): int
--> 1 | 7 | 6 | -6 | 2 | -4 | 15

SELECT greatest(1, NULL, 2.5), least('b', 'a'), coalesce(NULL, 1, 2L), nvl(NULL, 'a'), nullif(1, 1), nvl2(1, 2, 3), if(1 < 2, 'y', 'n');
--> greatest(1, NULL, 2.5): decimal(11,1) | least(b, a): string | coalesce(NULL, 1, 2): bigint | nvl(NULL, a): string | nullif(1, 1): int | nvl2(1, 2, 3): int | (IF((1 < 2), y, n)): string
--> 2.5 | a | 1 | a | NULL | 2 | y

SELECT CASE WHEN b = 0 THEN NULL ELSE a / b END AS q, CASE b WHEN 0 THEN 'zero' END AS w FROM VALUES (1, 0), (4, 2) t(a, b);
--> q: double | w: string
--> 2.0 | NULL
--> NULL | zero

SELECT a FROM VALUES (1, 0), (4, 2) t(a, b) WHERE b <> 0 AND a / b > 1;
--> a: int
--> 4

SELECT 1 IN (1, NULL), 2 IN (1, NULL), 2 NOT IN (1, 3), NULL <=> NULL, NULL AND false, NULL OR true, 2 BETWEEN 1 AND 3, NULL IS NULL;
--> (1 IN (1, NULL)): boolean | (2 IN (1, NULL)): boolean | (NOT (2 IN (1, 3))): boolean | (NULL <=> NULL): boolean | (NULL AND false): boolean | (NULL OR true): boolean | between(2, 1, 3): boolean | (NULL IS NULL): boolean
--> true | NULL | true | true | false | true | true | true

SELECT 1 IS DISTINCT FROM NULL AS a, true IS NOT FALSE AS b, CAST('yes' AS BOOLEAN) AS c, 1 != 2 AS d;
--> a: boolean | b: boolean | c: boolean | d: boolean
--> true | true | true | true

SELECT round(stddev(a), 6) AS s, round(var_pop(a), 6) AS v, stddev_samp(CASE WHEN a = 1 THEN a END) AS one FROM VALUES (1), (2), (4) t(a);
--> s: double | v: double | one: double
--> 1.527525 | 1.555556 | NULL

SELECT any_value();
--> error WRONG_NUM_ARGS

SELECT approx_count_distinct();
--> error WRONG_NUM_ARGS

SELECT nth_value(1) OVER (ORDER BY id) FROM range(1);
--> error WRONG_NUM_ARGS

SELECT width_bucket(1e307, 0, 1e308, 100) AS bucket;
--> bucket: bigint
--> -9223372036854775808

SET spark.sql.ansi.enabled=false;

SELECT 1 / 0, 2147483647 + 1, CAST('x' AS INT), CAST('1.5' AS INT), CAST(300 AS TINYINT), CAST(1000 AS DECIMAL(3,1)), '2' + 1, 5 % 0;
--> (1 / 0): double | (2147483647 + 1): int | CAST(x AS INT): int | CAST(1.5 AS INT): int | CAST(300 AS TINYINT): tinyint | CAST(1000 AS DECIMAL(3,1)): decimal(3,1) | (2 + 1): double | (5 % 0): int
--> NULL | -2147483648 | NULL | 1 | 44 | NULL | 3.0 | NULL
