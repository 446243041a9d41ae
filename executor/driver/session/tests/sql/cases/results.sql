SELECT to_json(zip_with(array(1), array('a'), (id, name) -> struct(id, name))) AS zipped;
--> zipped: string
--> [{"id":1,"name":"a"}]

SELECT transform(array(named_struct('a', 1)), ROW -> struct(row, row.a, string(row.a))) AS fields, transform(array(array(1)), x -> arrays_zip(x)) AS zipped;
--> fields: array<struct<row:struct<a:int>,a:int,col3:string>> | zipped: array<array<struct<x:int>>>
--> [{{1}, 1, 1}] | [[{1}]]

SELECT struct(CAST(i AS STRING), s['a'], array(s)[0].a, m['k'], array(1)[0]) AS fields FROM VALUES (1, named_struct('a', 2), map('k', 3)) t(i, s, m);
--> fields: struct<col1:string,a:int,a:int,k:int,col5:int>
--> {1, 2, 2, 3, 1}

SELECT zeroifnull(NULL), zeroifnull('1'), zeroifnull(1Y), nullifzero(NULL), nullifzero('0'), nullifzero(0.0);
--> zeroifnull(NULL): int | zeroifnull(1): bigint | zeroifnull(1): int | nullifzero(NULL): void | nullifzero(0): string | nullifzero(0.0): decimal(1,1)
--> 0 | 1 | 1 | NULL | NULL | NULL

SELECT left(encode('Spark', 'utf-8'), 3) AS bytes, left('héllo', 2), left('a', -1), left(NULL, 1), left(123, 2), right(encode('Spark', 'utf-8'), 3) AS text;
--> bytes: binary | left(héllo, 2): string | left(a, -1): string | left(NULL, 1): string | left(123, 2): string | text: string
--> [53 70 61] | hé |  | NULL | 12 | ark

SELECT id, avg(row_number() OVER (ORDER BY id)) OVER (PARTITION BY id % 2) AS mean FROM range(3);
--> id: bigint | mean: double
--> 0 | 2.0
--> 1 | 2.0
--> 2 | 2.0

SELECT id, rank(id) OVER w AS place, dense_rank(id, 1) OVER w AS dense FROM range(2) WINDOW w AS (ORDER BY id DESC);
--> id: bigint | place: int | dense: int
--> 0 | 2 | 2
--> 1 | 1 | 1

SELECT a FROM VALUES (1, 1), (2, 5) l(a, b) GROUP BY a HAVING EXISTS (SELECT 1 FROM range(2, 4) WHERE id < max(l.b));
--> a: int
--> 2

SELECT a FROM VALUES (1, 1), (2, 5) l(a, b) GROUP BY a HAVING a IN (SELECT id FROM range(4) WHERE id < sum(b + 0) AND id >= a);
--> a: int
--> 2

SELECT a FROM VALUES (1, 1), (2, 5) l(a, b) GROUP BY a HAVING EXISTS (SELECT 1 FROM range(2, 4) WHERE 1 < max(id));
--> error INVALID_WHERE_CONDITION

SELECT datediff(DATE 'Tomorrow', DATE 'yesterday') AS days, DATE 'today' = current_date() AS same, DATE 'epoch', TIMESTAMP_NTZ 'epoch', date(' epoch') AS day, TIMESTAMP 'now' > 'today' AS later;
--> days: int | same: boolean | DATE '1970-01-01': date | TIMESTAMP_NTZ '1970-01-01 00:00:00': timestamp_ntz | day: date | later: boolean
--> 2 | true | 1970-01-01 | 1970-01-01 00:00:00 | 1970-01-01 | true

SELECT avg(t), sum(t) FROM VALUES TIMESTAMP '2020-01-01 00:00:00Z', TIMESTAMP '2020-01-01 00:00:01Z' AS times(t);
--> avg(t): double | sum(t): double
--> 1.5778368005E9 | 3.155673601E9

SELECT v:a::int, v:b[0].c, v:['a'], v:b[0]['c']::string, v:z FROM (SELECT parse_json('{"a": 1, "b": [{"c": 2}]}') AS v);
--> a: int | c: variant | a: variant | c: string | z: variant
--> 1 | 2 | 1 | 2 | NULL

SELECT input_file_name(), input_file_block_start(), input_file_block_length() FROM range(1);
--> input_file_name(): string | input_file_block_start(): bigint | input_file_block_length(): bigint
-->  | -1 | -1

SELECT to_date(20240102, 'yyyyMMdd') AS day, try_to_date(2024) AS year, shiftleft('1', 33) AS shifted;
--> day: date | year: date | shifted: int
--> 2024-01-02 | 2024-01-01 | 2
