-- Plans that only larger inputs get: the test with small tasks takes these for large.
CREATE TEMPORARY VIEW sales AS SELECT id, int(id % 23) AS shop, id % 3 AS kind, nullif(id % 7, 3) AS amount,
  int(id % 23) - 22 AS divisor FROM range(0, 6000, 1, 4);

-- Shop 22 is missing, and shops 0 to 2 stand twice.
CREATE TEMPORARY VIEW shops AS SELECT int(id % 22) AS shop, concat('a shop with a long name, number ', id % 4) AS name,
  if(id % 5 = 0, NULL, concat('in a town with a long name, number ', id % 2)) AS town FROM range(25);

SELECT name, town, count(*) AS n, sum(amount) AS total, avg(amount) AS mean, max_by(id, id) AS last,
  size(collect_list(amount)) AS listed, count_if(kind = 1) AS ones FROM sales JOIN shops USING (shop) GROUP BY name, town;
--> name: string | town: string | n: bigint | total: bigint | mean: double | last: bigint | listed: int | ones: bigint
--> a shop with a long name, number 0 | NULL | 521 | 1340 | 2.9977628635346756 | 5980 | 447 | 174
--> a shop with a long name, number 0 | in a town with a long name, number 0 | 1305 | 3358 | 3.000893655049151 | 5996 | 1119 | 435
--> a shop with a long name, number 1 | NULL | 261 | 671 | 2.9955357142857144 | 5985 | 224 | 87
--> a shop with a long name, number 1 | in a town with a long name, number 1 | 1304 | 3349 | 2.998209489704566 | 5997 | 1117 | 434
--> a shop with a long name, number 2 | NULL | 261 | 671 | 3.008968609865471 | 5990 | 223 | 87
--> a shop with a long name, number 2 | in a town with a long name, number 0 | 1305 | 3357 | 2.9973214285714285 | 5998 | 1120 | 435
--> a shop with a long name, number 3 | NULL | 261 | 667 | 2.991031390134529 | 5995 | 223 | 87
--> a shop with a long name, number 3 | in a town with a long name, number 1 | 1305 | 3353 | 2.9991055456171734 | 5999 | 1118 | 435

-- Only the rows that the join drops would divide by zero.
SELECT concat(name, town, kind) AS label, sum(amount div divisor) AS total FROM sales JOIN shops USING (shop) GROUP BY 1;
--> label: string | total: bigint
--> NULL | -299
--> a shop with a long name, number 0in a town with a long name, number 00 | -12
--> a shop with a long name, number 0in a town with a long name, number 01 | -12
--> a shop with a long name, number 0in a town with a long name, number 02 | -13
--> a shop with a long name, number 1in a town with a long name, number 10 | -253
--> a shop with a long name, number 1in a town with a long name, number 11 | -245
--> a shop with a long name, number 1in a town with a long name, number 12 | -243
--> a shop with a long name, number 2in a town with a long name, number 00 | -37
--> a shop with a long name, number 2in a town with a long name, number 01 | -37
--> a shop with a long name, number 2in a town with a long name, number 02 | -39
--> a shop with a long name, number 3in a town with a long name, number 10 | -51
--> a shop with a long name, number 3in a town with a long name, number 11 | -50
--> a shop with a long name, number 3in a town with a long name, number 12 | -48

SELECT name, town, kind, grouping_id() AS id, count(*) AS n, avg(amount) AS mean, min_by(sales.id, sales.id) AS first
FROM sales JOIN shops USING (shop) GROUP BY ROLLUP (name, town, kind);
--> name: string | town: string | kind: bigint | id: bigint | n: bigint | mean: double | first: bigint
--> NULL | NULL | NULL | 7 | 6523 | 2.998747987837596 | 0
--> a shop with a long name, number 0 | NULL | 0 | 0 | 173 | 3.0067567567567566 | 0
--> a shop with a long name, number 0 | NULL | 1 | 0 | 174 | 2.9865771812080535 | 43
--> a shop with a long name, number 0 | NULL | 2 | 0 | 174 | 3.0 | 20
--> a shop with a long name, number 0 | NULL | NULL | 1 | 521 | 2.9977628635346756 | 0
--> a shop with a long name, number 0 | NULL | NULL | 3 | 1826 | 3.0 | 0
--> a shop with a long name, number 0 | in a town with a long name, number 0 | 0 | 0 | 435 | 3.0483870967741935 | 12
--> a shop with a long name, number 0 | in a town with a long name, number 0 | 1 | 0 | 435 | 2.9596774193548385 | 4
--> a shop with a long name, number 0 | in a town with a long name, number 0 | 2 | 0 | 435 | 2.994666666666667 | 2
--> a shop with a long name, number 0 | in a town with a long name, number 0 | NULL | 1 | 1305 | 3.000893655049151 | 2
--> a shop with a long name, number 1 | NULL | 0 | 0 | 87 | 2.92 | 51
--> a shop with a long name, number 1 | NULL | 1 | 0 | 87 | 3.026666666666667 | 28
--> a shop with a long name, number 1 | NULL | 2 | 0 | 87 | 3.0405405405405403 | 5
--> a shop with a long name, number 1 | NULL | NULL | 1 | 261 | 2.9955357142857144 | 5
--> a shop with a long name, number 1 | NULL | NULL | 3 | 1565 | 2.9977628635346756 | 1
--> a shop with a long name, number 1 | in a town with a long name, number 1 | 0 | 0 | 435 | 2.981283422459893 | 9
--> a shop with a long name, number 1 | in a town with a long name, number 1 | 1 | 0 | 434 | 3.0376344086021505 | 1
--> a shop with a long name, number 1 | in a town with a long name, number 1 | 2 | 0 | 435 | 2.975741239892183 | 17
--> a shop with a long name, number 1 | in a town with a long name, number 1 | NULL | 1 | 1304 | 2.998209489704566 | 1
--> a shop with a long name, number 2 | NULL | 0 | 0 | 87 | 3.0405405405405403 | 33
--> a shop with a long name, number 2 | NULL | 1 | 0 | 87 | 2.9594594594594597 | 10
--> a shop with a long name, number 2 | NULL | 2 | 0 | 87 | 3.026666666666667 | 56
--> a shop with a long name, number 2 | NULL | NULL | 1 | 261 | 3.008968609865471 | 10
--> a shop with a long name, number 2 | NULL | NULL | 3 | 1566 | 2.9992553983618766 | 0
--> a shop with a long name, number 2 | in a town with a long name, number 0 | 0 | 0 | 435 | 3.037533512064343 | 0
--> a shop with a long name, number 2 | in a town with a long name, number 0 | 1 | 0 | 435 | 2.9704301075268815 | 25
--> a shop with a long name, number 2 | in a town with a long name, number 0 | 2 | 0 | 435 | 2.984 | 2
--> a shop with a long name, number 2 | in a town with a long name, number 0 | NULL | 1 | 1305 | 2.9973214285714285 | 0
--> a shop with a long name, number 3 | NULL | 0 | 0 | 87 | 2.973333333333333 | 15
--> a shop with a long name, number 3 | NULL | 1 | 0 | 87 | 3.0405405405405403 | 61
--> a shop with a long name, number 3 | NULL | 2 | 0 | 87 | 2.9594594594594597 | 38
--> a shop with a long name, number 3 | NULL | NULL | 1 | 261 | 2.991031390134529 | 15
--> a shop with a long name, number 3 | NULL | NULL | 3 | 1566 | 2.9977628635346756 | 1
--> a shop with a long name, number 3 | in a town with a long name, number 1 | 0 | 0 | 435 | 2.967828418230563 | 3
--> a shop with a long name, number 3 | in a town with a long name, number 1 | 1 | 0 | 435 | 3.0294117647058822 | 1
--> a shop with a long name, number 3 | in a town with a long name, number 1 | 2 | 0 | 435 | 3.0 | 11
--> a shop with a long name, number 3 | in a town with a long name, number 1 | NULL | 1 | 1305 | 2.9991055456171734 | 1

SELECT kind, amount, sum(amount) AS total, count(DISTINCT shop) AS shops FROM sales GROUP BY CUBE (kind, amount);
--> kind: bigint | amount: bigint | total: bigint | shops: bigint
--> 0 | 0 | 0 | 23
--> 0 | 1 | 285 | 23
--> 0 | 2 | 572 | 23
--> 0 | 4 | 1140 | 23
--> 0 | 5 | 1430 | 23
--> 0 | 6 | 1716 | 23
--> 0 | NULL | 5143 | 23
--> 0 | NULL | NULL | 23
--> 1 | 0 | 0 | 23
--> 1 | 1 | 286 | 23
--> 1 | 2 | 570 | 23
--> 1 | 4 | 1144 | 23
--> 1 | 5 | 1425 | 23
--> 1 | 6 | 1716 | 23
--> 1 | NULL | 5141 | 23
--> 1 | NULL | NULL | 23
--> 2 | 0 | 0 | 23
--> 2 | 1 | 286 | 23
--> 2 | 2 | 572 | 23
--> 2 | 4 | 1144 | 23
--> 2 | 5 | 1430 | 23
--> 2 | 6 | 1710 | 23
--> 2 | NULL | 5142 | 23
--> 2 | NULL | NULL | 23
--> NULL | 0 | 0 | 23
--> NULL | 1 | 857 | 23
--> NULL | 2 | 1714 | 23
--> NULL | 4 | 3428 | 23
--> NULL | 5 | 4285 | 23
--> NULL | 6 | 5142 | 23
--> NULL | NULL | 15426 | 23
--> NULL | NULL | NULL | 23

SELECT kind, amount, count(DISTINCT shop) AS shops FROM sales GROUP BY GROUPING SETS ((kind, amount), (kind), (kind), ());
--> kind: bigint | amount: bigint | shops: bigint
--> 0 | 0 | 23
--> 0 | 1 | 23
--> 0 | 2 | 23
--> 0 | 4 | 23
--> 0 | 5 | 23
--> 0 | 6 | 23
--> 0 | NULL | 23
--> 0 | NULL | 23
--> 0 | NULL | 23
--> 1 | 0 | 23
--> 1 | 1 | 23
--> 1 | 2 | 23
--> 1 | 4 | 23
--> 1 | 5 | 23
--> 1 | 6 | 23
--> 1 | NULL | 23
--> 1 | NULL | 23
--> 1 | NULL | 23
--> 2 | 0 | 23
--> 2 | 1 | 23
--> 2 | 2 | 23
--> 2 | 4 | 23
--> 2 | 5 | 23
--> 2 | 6 | 23
--> 2 | NULL | 23
--> 2 | NULL | 23
--> 2 | NULL | 23
--> NULL | NULL | 23

SELECT kind, count(*) AS n FROM sales WHERE id * id < 0 GROUP BY ROLLUP (kind);
--> kind: bigint | n: bigint

SELECT kind, count(DISTINCT shop) AS shops, count(DISTINCT amount) AS amounts, sum(id) AS ids FROM sales GROUP BY kind;
--> kind: bigint | shops: bigint | amounts: bigint | ids: bigint
--> 0 | 23 | 6 | 5997000
--> 1 | 23 | 6 | 5999000
--> 2 | 23 | 6 | 6001000

SELECT kind, sort_array(collect_set(amount)) AS amounts, count(*) AS n, size(collect_set(array(shop))) AS shops FROM sales GROUP BY kind;
--> kind: bigint | amounts: array<bigint> | n: bigint | shops: int
--> 0 | [0, 1, 2, 4, 5, 6] | 2000 | 23
--> 1 | [0, 1, 2, 4, 5, 6] | 2000 | 23
--> 2 | [0, 1, 2, 4, 5, 6] | 2000 | 23

WITH t AS (SELECT shop, sum(amount) AS total FROM sales GROUP BY shop)
SELECT a.shop, a.total - b.total AS rise FROM t a JOIN t b ON a.shop = b.shop + 1 WHERE a.total >= (SELECT avg(total) FROM t);
--> shop: int | rise: bigint
--> 10 | -1
--> 11 | 5
--> 12 | -5
--> 13 | 2
--> 16 | 5
--> 17 | -1
--> 18 | 5
--> 19 | -5
--> 2 | 5
--> 20 | 1
--> 3 | -1
--> 4 | 5
--> 5 | -5
--> 6 | 2
--> 9 | 5

-- These differ in a constant, a column, a function and a kind of join.
WITH a AS (SELECT kind, sum(amount) AS x FROM sales WHERE id > 10 GROUP BY kind)
SELECT * FROM a UNION ALL SELECT * FROM a
UNION ALL SELECT kind, sum(amount) FROM sales WHERE id > 4000 GROUP BY kind
UNION ALL SELECT kind, sum(id) FROM sales WHERE id > 10 GROUP BY kind
UNION ALL SELECT kind, max(amount) FROM sales WHERE id > 10 GROUP BY kind
UNION ALL SELECT kind, count(*) FROM sales JOIN shops USING (shop) GROUP BY kind
UNION ALL SELECT kind, count(*) FROM sales LEFT JOIN shops USING (shop) GROUP BY kind;
--> kind: bigint | x: bigint
--> 0 | 1715
--> 0 | 2174
--> 0 | 2261
--> 0 | 5135
--> 0 | 5135
--> 0 | 5996982
--> 0 | 6
--> 1 | 1716
--> 1 | 2174
--> 1 | 2261
--> 1 | 5136
--> 1 | 5136
--> 1 | 5998978
--> 1 | 6
--> 2 | 1714
--> 2 | 2175
--> 2 | 2261
--> 2 | 5134
--> 2 | 5134
--> 2 | 6
--> 2 | 6000985

SELECT kind, amount FROM sales INTERSECT SELECT id % 2, nullif(id % 4, 0) FROM range(0, 3000, 1, 3);
--> kind: bigint | amount: bigint
--> 0 | 2
--> 0 | NULL
--> 1 | 1

CREATE TEMPORARY VIEW w AS SELECT id, if(id < 9000, id % 41, nullif(id % 3000, 7)) AS k, nullif(id * 7 % 50, 4) AS o,
  if(id % 5 < 2, NULL, id * 13 % 101 - 50) AS v FROM range(0, 20000, 1, 3);

SELECT sum(hash(id, c0)) AS c0, sum(hash(id, c1)) AS c1, sum(hash(id, c2)) AS c2, sum(hash(id, c3)) AS c3, sum(hash(id, c4)) AS c4, sum(hash(id, c5)) AS c5, sum(hash(id, c6)) AS c6 FROM (SELECT id,
  rank() OVER (PARTITION BY k ORDER BY o DESC) AS c0,
  dense_rank() OVER (PARTITION BY k ORDER BY o DESC) AS c1,
  percent_rank() OVER (PARTITION BY k ORDER BY o DESC) AS c2,
  cume_dist() OVER (PARTITION BY k ORDER BY o DESC) AS c3,
  sum(v) OVER (PARTITION BY k ORDER BY o DESC) AS c4,
  count(v) OVER (PARTITION BY k ORDER BY o DESC) AS c5,
  min(v) OVER (PARTITION BY k ORDER BY o DESC) AS c6
FROM w);
--> c0: bigint | c1: bigint | c2: bigint | c3: bigint | c4: bigint | c5: bigint | c6: bigint
--> -76501024896 | -37184268078 | -9318541007 | 242207528379 | -4278445754 | -81864963388 | 297663472592

SELECT sum(hash(id, c0)) AS c0, sum(hash(id, c1)) AS c1, sum(hash(id, c2)) AS c2, sum(hash(id, c3)) AS c3, sum(hash(id, c4)) AS c4, sum(hash(id, c5)) AS c5, sum(hash(id, c6)) AS c6, sum(hash(id, c7)) AS c7 FROM (SELECT id,
  row_number() OVER (PARTITION BY k ORDER BY o, id) AS c0,
  ntile(4) OVER (PARTITION BY k ORDER BY o, id) AS c1,
  lag(v) OVER (PARTITION BY k ORDER BY o, id) AS c2,
  lead(v, 2, -1) OVER (PARTITION BY k ORDER BY o, id) AS c3,
  lag(string(v), -1, 'none') OVER (PARTITION BY k ORDER BY o, id) AS c4,
  lag(v, 2) IGNORE NULLS OVER (PARTITION BY k ORDER BY o, id) AS c5,
  last(v, true) OVER (PARTITION BY k ORDER BY o, id) AS c6,
  nth_value(v, 3) IGNORE NULLS OVER (PARTITION BY k ORDER BY o, id) AS c7
FROM w);
--> c0: bigint | c1: bigint | c2: bigint | c3: bigint | c4: bigint | c5: bigint | c6: bigint | c7: bigint
--> 127180973648 | 95395265988 | 162138263178 | -186330233509 | 157327789928 | 186339463078 | -101990740040 | -176266400516

SELECT sum(hash(id, c0)) AS c0, sum(hash(id, c1)) AS c1, sum(hash(id, c2)) AS c2, sum(hash(id, c3)) AS c3, sum(hash(id, c4)) AS c4, sum(hash(id, c5)) AS c5, sum(hash(id, c6)) AS c6, sum(hash(id, c7)) AS c7 FROM (SELECT id,
  sum(v) OVER x AS c0,
  sum(v / 7D) OVER x AS c1,
  avg(decimal(v)) OVER x AS c2,
  count(*) OVER x AS c3,
  max(string(v)) OVER x AS c4,
  first(v) OVER x AS c5,
  last(v, true) OVER x AS c6,
  collect_list(v) OVER x AS c7
FROM w WINDOW x AS (PARTITION BY k ORDER BY o, id ROWS BETWEEN 2 PRECEDING AND 1 FOLLOWING));
--> c0: bigint | c1: bigint | c2: bigint | c3: bigint | c4: bigint | c5: bigint | c6: bigint | c7: bigint
--> -76443120263 | 11307440246 | -35188455046 | 134156509090 | 104129025760 | 2955070290 | -189767893543 | -85738291380

SELECT sum(hash(id, c0)) AS c0, sum(hash(id, c1)) AS c1, sum(hash(id, c2)) AS c2, sum(hash(id, c3)) AS c3, sum(hash(id, c4)) AS c4, sum(hash(id, c5)) AS c5, sum(hash(id, c6)) AS c6, sum(hash(id, c7)) AS c7 FROM (SELECT id,
  sum(v) OVER x AS c0,
  sum(v / 7D) OVER x AS c1,
  avg(decimal(v)) OVER x AS c2,
  count(*) OVER x AS c3,
  max(string(v)) OVER x AS c4,
  first(v) OVER x AS c5,
  last(v, true) OVER x AS c6,
  collect_list(v) OVER x AS c7
FROM w WINDOW x AS (PARTITION BY k ORDER BY o, id ROWS BETWEEN 5 PRECEDING AND 3 PRECEDING));
--> c0: bigint | c1: bigint | c2: bigint | c3: bigint | c4: bigint | c5: bigint | c6: bigint | c7: bigint
--> 113959651109 | 352437849643 | 147182211185 | 190211511285 | 229192510520 | 390608605556 | 314741166075 | 69362654886

SELECT sum(hash(id, c0)) AS c0, sum(hash(id, c1)) AS c1, sum(hash(id, c2)) AS c2, sum(hash(id, c3)) AS c3, sum(hash(id, c4)) AS c4, sum(hash(id, c5)) AS c5, sum(hash(id, c6)) AS c6, sum(hash(id, c7)) AS c7 FROM (SELECT id,
  sum(v) OVER x AS c0,
  sum(v / 7D) OVER x AS c1,
  avg(decimal(v)) OVER x AS c2,
  count(*) OVER x AS c3,
  max(string(v)) OVER x AS c4,
  first(v) OVER x AS c5,
  last(v, true) OVER x AS c6,
  collect_list(v) OVER x AS c7
FROM w WINDOW x AS (PARTITION BY k ORDER BY o, id ROWS BETWEEN 2 FOLLOWING AND UNBOUNDED FOLLOWING));
--> c0: bigint | c1: bigint | c2: bigint | c3: bigint | c4: bigint | c5: bigint | c6: bigint | c7: bigint
--> 41834342079 | 56020886639 | 267645465708 | -226705912102 | -21915091095 | -3394004206 | 92450935228 | 142114584557

SELECT sum(hash(id, c0)) AS c0, sum(hash(id, c1)) AS c1, sum(hash(id, c2)) AS c2, sum(hash(id, c3)) AS c3, sum(hash(id, c4)) AS c4, sum(hash(id, c5)) AS c5, sum(hash(id, c6)) AS c6, sum(hash(id, c7)) AS c7 FROM (SELECT id,
  sum(v) OVER x AS c0,
  sum(v / 7D) OVER x AS c1,
  avg(decimal(v)) OVER x AS c2,
  count(*) OVER x AS c3,
  max(string(v)) OVER x AS c4,
  first(v) OVER x AS c5,
  last(v, true) OVER x AS c6,
  collect_list(v) OVER x AS c7
FROM w WINDOW x AS (PARTITION BY k ORDER BY o, id ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING));
--> c0: bigint | c1: bigint | c2: bigint | c3: bigint | c4: bigint | c5: bigint | c6: bigint | c7: bigint
--> 230704531614 | -59283639563 | 75239906052 | 141872041906 | -101893324478 | 107125213458 | -36544740898 | 106884992400

SELECT sum(hash(id, c0)) AS c0, sum(hash(id, c1)) AS c1, sum(hash(id, c2)) AS c2 FROM (SELECT id,
  sum(v) OVER x AS c0,
  count(v) OVER x AS c1,
  min(v) OVER x AS c2
FROM w WINDOW x AS (PARTITION BY k ORDER BY o RANGE BETWEEN 3 PRECEDING AND 1 FOLLOWING));
--> c0: bigint | c1: bigint | c2: bigint
--> 131252112476 | 11897367361 | 363476451581

SELECT sum(hash(id, c0)) AS c0, sum(hash(id, c1)) AS c1, sum(hash(id, c2)) AS c2 FROM (SELECT id,
  sum(v) OVER x AS c0,
  count(v) OVER x AS c1,
  min(v) OVER x AS c2
FROM w WINDOW x AS (PARTITION BY k ORDER BY o RANGE BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING));
--> c0: bigint | c1: bigint | c2: bigint
--> -4278445754 | -81864963388 | 297663472592

SELECT sum(hash(id, c0)) AS c0, sum(hash(id, c1)) AS c1, sum(hash(id, c2)) AS c2 FROM (SELECT id,
  sum(v) OVER x AS c0,
  count(v) OVER x AS c1,
  min(v) OVER x AS c2
FROM w WINDOW x AS (PARTITION BY k ORDER BY o RANGE BETWEEN 9 PRECEDING AND 8 PRECEDING));
--> c0: bigint | c1: bigint | c2: bigint
--> 206298192718 | 109951135892 | 146011753419

SELECT sum(x) OVER (ORDER BY id ROWS 1 PRECEDING) AS total FROM VALUES (1, 9223372036854775807L), (2, -5), (3, 9) t(id, x);
--> total: bigint
--> 4
--> 9223372036854775802
--> 9223372036854775807

SELECT sum(x) OVER (ORDER BY id) AS total FROM VALUES (1, 9223372036854775807L), (2, 5) t(id, x);
--> error ARITHMETIC_OVERFLOW

SELECT count(*) AS n, sum(id) AS ids FROM (SELECT id, rank() OVER (PARTITION BY k ORDER BY v DESC) AS place FROM w) WHERE place <= 3;
--> n: bigint | ids: bigint
--> 9798 | 143243408

SELECT id FROM (SELECT id, row_number() OVER (ORDER BY v NULLS LAST, id DESC) AS place FROM w) WHERE place = 4;
--> id: bigint
--> 19493

-- The count needs the rows that the rank would drop.
SELECT sum(n) AS n FROM (SELECT rank() OVER x AS place, count(*) OVER (PARTITION BY k ORDER BY v
  ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING) AS n FROM w WINDOW x AS (PARTITION BY k ORDER BY v)) WHERE place < 2;
--> n: bigint
--> 842132

INSERT OVERWRITE DIRECTORY '${here}/sales' USING parquet SELECT * FROM sales;

CREATE TEMPORARY VIEW saved USING parquet OPTIONS (path '${here}/sales');

SELECT kind, count(DISTINCT shop) AS shops, sum(DISTINCT amount) AS amounts, avg(id) AS mean FROM saved GROUP BY kind;
--> kind: bigint | shops: bigint | amounts: bigint | mean: double
--> 0 | 23 | 18 | 2998.5
--> 1 | 23 | 18 | 2999.5
--> 2 | 23 | 18 | 3000.5

SELECT count(DISTINCT shop) AS shops, count(DISTINCT amount, kind) AS pairs, count(*) AS n FROM saved;
--> shops: bigint | pairs: bigint | n: bigint
--> 23 | 18 | 6000

SELECT kind, amount, sum(id) AS ids FROM saved GROUP BY GROUPING SETS ((kind), (amount), ());
--> kind: bigint | amount: bigint | ids: bigint
--> 0 | NULL | 5997000
--> 1 | NULL | 5999000
--> 2 | NULL | 6001000
--> NULL | 0 | 2573571
--> NULL | 1 | 2568429
--> NULL | 2 | 2569286
--> NULL | 4 | 2571000
--> NULL | 5 | 2571857
--> NULL | 6 | 2572714
--> NULL | NULL | 17997000
--> NULL | NULL | 2570143

SELECT kind, count(*) AS n FROM saved GROUP BY GROUPING SETS ((), (kind), ());
--> kind: bigint | n: bigint
--> 0 | 2000
--> 1 | 2000
--> 2 | 2000
--> NULL | 6000
--> NULL | 6000
