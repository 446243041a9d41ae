SELECT m, count(*) FROM VALUES (1, map('b', 2, 'a', 1)), (2, map('a', 1, 'b', 2)), (3, map('a', 2, 'b', 1)), (4, NULL), (5, map()) t(i, m) GROUP BY m;
--> m: map<string,int> | count(1): bigint
--> NULL | 1
--> {a -> 1, b -> 2} | 2
--> {a -> 2, b -> 1} | 1
--> {} | 1

SELECT array(m), struct(m), map(1, m), count(*) FROM VALUES (1, map('b', 2, 'a', 1)), (2, map('a', 1, 'b', 2)), (3, map('a', 2, 'b', 1)), (4, NULL), (5, map()) t(i, m) GROUP BY 1, 2, 3;
--> array(m): array<map<string,int>> | struct(m): struct<m:map<string,int>> | map(1, m): map<int,map<string,int>> | count(1): bigint
--> [NULL] | {NULL} | {1 -> NULL} | 1
--> [{a -> 1, b -> 2}] | {{a -> 1, b -> 2}} | {1 -> {a -> 1, b -> 2}} | 2
--> [{a -> 2, b -> 1}] | {{a -> 2, b -> 1}} | {1 -> {a -> 2, b -> 1}} | 1
--> [{}] | {{}} | {1 -> {}} | 1

SELECT m, count(*) FROM VALUES (1, map('b', 2, 'a', 1)), (2, map('a', 1, 'b', 2)), (3, map('a', 2, 'b', 1)), (4, NULL), (5, map()) t(i, m) GROUP BY ROLLUP(m);
--> m: map<string,int> | count(1): bigint
--> NULL | 1
--> NULL | 5
--> {a -> 1, b -> 2} | 2
--> {a -> 2, b -> 1} | 1
--> {} | 1

SELECT count(DISTINCT m), count(DISTINCT array(m)), count(DISTINCT i) FROM VALUES (1, map('b', 2, 'a', 1)), (2, map('a', 1, 'b', 2)), (3, map('a', 2, 'b', 1)), (4, NULL), (5, map()) t(i, m);
--> count(DISTINCT m): bigint | count(DISTINCT array(m)): bigint | count(DISTINCT i): bigint
--> 3 | 4 | 5

SELECT collect_list(DISTINCT m) FROM VALUES (1, map('b', 2, 'a', 1)), (2, map('a', 1, 'b', 2)), (3, map('a', 2, 'b', 1)), (4, NULL), (5, map()) t(i, m) WHERE i < 3;
--> collect_list(DISTINCT m): array<map<string,int>>
--> [{a -> 1, b -> 2}]

SELECT m, count(*) FROM VALUES (map(1.5D, 0D, -1D, 1D)), (map(-1D, 1D, 1.5D, -0D)) t(m) GROUP BY m;
--> m: map<double,double> | count(1): bigint
--> {-1.0 -> 1.0, 1.5 -> 0.0} | 2

SELECT count(DISTINCT part) FROM (SELECT spark_partition_id() AS part FROM (SELECT /*+ REPARTITION(50, m) */ * FROM VALUES (1, map('b', 2, 'a', 1)), (2, map('a', 1, 'b', 2)), (3, map('a', 2, 'b', 1)), (4, NULL), (5, map()) t(i, m) WHERE i < 3));
--> count(DISTINCT part): bigint
--> 1
