SELECT explode(array(1, 2, 3)), count(*) OVER () AS all;
--> col: int | all: bigint
--> 1 | 3
--> 2 | 3
--> 3 | 3

SELECT posexplode(array(7, 8)), id, sum(id) OVER () AS total, rank() OVER (ORDER BY id) AS place FROM range(2);
--> pos: int | col: int | id: bigint | total: bigint | place: int
--> 0 | 7 | 0 | 2 | 1
--> 0 | 7 | 1 | 2 | 3
--> 1 | 8 | 0 | 2 | 1
--> 1 | 8 | 1 | 2 | 3

SELECT explode_outer(a), count(*) OVER (PARTITION BY a) AS copies FROM VALUES (array(1, 2)), (array()), (NULL) t(a);
--> col: int | copies: bigint
--> 1 | 2
--> 2 | 2
--> NULL | 1
--> NULL | 1

SELECT explode(a), count(*) OVER () AS all FROM VALUES (array(1)), (array()), (NULL) t(a);
--> col: int | all: bigint
--> 1 | 1

SELECT explode(array(1, 2)) AS x, x + 1, sum(x) OVER () AS total FROM range(2);
--> x: int | (x + 1): int | total: bigint
--> 1 | 2 | 6
--> 1 | 2 | 6
--> 2 | 3 | 6
--> 2 | 3 | 6

SELECT explode(array(1, 1)) FROM range(2) QUALIFY row_number() OVER (ORDER BY id) = 1;
--> col: int
--> 1

-- After grouping, the generator comes last.
SELECT explode(array(1, 2)), count(*) OVER () AS groups, rand(1) FROM range(0, 1, 1, 1) GROUP BY id;
--> col: int | groups: bigint | rand(1): double
--> 1 | 1 | 0.6363787615254752
--> 2 | 1 | 0.6363787615254752
