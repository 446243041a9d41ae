WITH s AS (SELECT uuid() u FROM range(4)) SELECT count(*) FROM s x JOIN s y USING (u);
--> count(1): bigint
--> 4

-- Each use would draw for other rows, if a filter or a limit could reach into it.
WITH s AS (SELECT id, rand() r FROM range(50) DISTRIBUTE BY id % 7) SELECT count(*) FROM (SELECT * FROM s WHERE id > 40) x JOIN s y USING (id, r);
--> count(1): bigint
--> 9

WITH s AS (SELECT uuid() u FROM range(4)), t AS (SELECT upper(u) u FROM s) SELECT count(*), count(DISTINCT u) FROM (SELECT * FROM t UNION ALL SELECT * FROM t UNION ALL SELECT upper(u) FROM s);
--> count(1): bigint | count(DISTINCT u): bigint
--> 12 | 4

WITH s AS (SELECT rand() r FROM range(9)) SELECT count(*) FROM s WHERE r = (SELECT max(r) FROM s) AND r IN (SELECT r FROM s);
--> count(1): bigint
--> 1

WITH s AS (SELECT id FROM range(1000) WHERE rand() < 0.5) SELECT * FROM s EXCEPT SELECT * FROM s;
--> id: bigint

WITH s AS (SELECT id, rand(1) r FROM range(0, 3, 1, 1)) SELECT * FROM s WHERE id > 0;
--> id: bigint | r: double
--> 1 | 0.5993846534021868
--> 2 | 0.134842710012538

WITH RECURSIVE w(n, u, r) AS (SELECT 1, uuid(), rand() UNION ALL SELECT n + 1, uuid(), rand() FROM w WHERE n < 5) SELECT count(DISTINCT u), count(DISTINCT r) FROM w;
--> count(DISTINCT u): bigint | count(DISTINCT r): bigint
--> 5 | 5

WITH RECURSIVE w(n, r) AS (SELECT 1, rand(1) UNION ALL SELECT n + 1, rand(1) FROM w WHERE n < 4) SELECT * FROM w;
--> n: int | r: double
--> 1 | 0.6363787615254752
--> 2 | 0.6363787615254752
--> 3 | 0.5311207224659675
--> 4 | 0.25738143505962285

SELECT count_if(r < 0.1) FROM (SELECT CASE WHEN rand(42) < 0.1 THEN NULL ELSE rand(42) END AS r FROM range(0, 1000, 1, 1));
--> count_if((r < 0.1)): bigint
--> 95

SELECT rand(1) + rand(1) AS twice, coalesce(nullif(id, 1), rand(1)) AS filled, id > 0 AND rand(1) > 0.6 AS both, id = 0 OR rand(1) > 0.6 AS either FROM range(0, 4, 1, 1);
--> twice: double | filled: double | both: boolean | either: boolean
--> 0.1536832781092181 | 3.0 | false | false
--> 0.269685420025076 | 2.0 | false | false
--> 1.1987693068043737 | 0.6363787615254752 | true | true
--> 1.2727575230509505 | 0.0 | false | true

SELECT nullif(id, 0) + rand(1) AS after, rand(1) + nullif(id, 0) AS before, rand(1) / nullif(id, 0) AS divided, nullif(id, 1) < rand(1) * 4 AS less FROM range(0, 4, 1, 1);
--> after: double | before: double | divided: double | less: boolean
--> 1.6363787615254752 | 1.5993846534021867 | 0.6363787615254752 | NULL
--> 2.5993846534021867 | 2.134842710012538 | 0.2996923267010934 | true
--> 3.134842710012538 | 3.076841639054609 | 0.04494757000417934 | false
--> NULL | NULL | NULL | true

-- These evaluate their argument once.
SELECT rand(1) BETWEEN 0.55 AND 0.7 AS within, nullif(rand(1), 0) AS kept, coalesce(if(rand(1) > 0.6, NULL, rand(2)), id * 2) AS filled FROM range(0, 4, 1, 1);
--> within: boolean | kept: double | filled: double
--> false | 0.07684163905460906 | 0.49443063728956627
--> false | 0.134842710012538 | 0.2861372051669987
--> true | 0.5993846534021868 | 0.5311207224659675
--> true | 0.6363787615254752 | 0.0

SELECT CASE int(rand(1) * 3) WHEN 0 THEN 'a' WHEN 1 THEN 'b' WHEN 2 THEN 'c' END AS chosen, id FROM range(0, 8, 1, 1);
--> chosen: string | id: bigint
--> NULL | 4
--> NULL | 5
--> a | 2
--> a | 3
--> a | 6
--> a | 7
--> b | 0
--> b | 1

SELECT id, if(id > 0, monotonically_increasing_id(), NULL) AS number, if(id > 1, shuffle(array(1, 2, 3, 6 div id), 3), NULL) AS mixed FROM range(0, 4, 1, 1);
--> id: bigint | number: bigint | mixed: array<bigint>
--> 0 | NULL | NULL
--> 1 | 0 | NULL
--> 2 | 1 | [3, 1, 3, 2]
--> 3 | 2 | [1, 2, 3, 2]

SELECT id FROM range(0, 10, 1, 1) WHERE id > 2 AND rand(1) > 0.5;
--> id: bigint
--> 3
--> 4
--> 7
--> 8

SELECT id FROM range(0, 10, 1, 1) WHERE rand(1) > 0.3 AND rand(1) < 0.6;
--> id: bigint
--> 1
--> 4
--> 5

SELECT rand(1) AS r, if(id > 0, r, 0) AS copied FROM range(0, 3, 1, 1) ORDER BY r;
--> r: double | copied: double (ordered)
--> 0.134842710012538 | 0.134842710012538
--> 0.5993846534021868 | 0.5993846534021868
--> 0.6363787615254752 | 0.0

SELECT int(rand(1) * 2) AS coin, count(*) FROM range(0, 10, 1, 1) GROUP BY int(rand(1) * 2);
--> coin: int | count(1): bigint
--> 0 | 5
--> 1 | 5

SELECT count_if(r >= 0.5) FROM (SELECT id, rand() AS r FROM range(100) GROUP BY id HAVING r < 0.5);
--> count_if((r >= 0.5)): bigint
--> 0

SELECT count_if(r >= 0.5) FROM (SELECT rand() AS r, rank() OVER (ORDER BY id) FROM range(100) QUALIFY r < 0.5);
--> count_if((r >= 0.5)): bigint
--> 0
