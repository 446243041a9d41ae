SELECT a FROM VALUES (1), (2), (NULL) l(a) WHERE NOT (a IN (SELECT * FROM VALUES (2), (NULL)) OR a > 5);
--> a: int

SELECT a FROM VALUES (1), (2), (NULL) l(a) WHERE NOT (a IN (SELECT * FROM VALUES (2), (NULL)) AND a < 2);
--> a: int
--> 2

SELECT a FROM VALUES (1), (2), (NULL) l(a) WHERE NOT (a NOT IN (SELECT * FROM VALUES (2), (NULL)) OR a > 5);
--> a: int
--> 2

SELECT a FROM VALUES (1), (2), (NULL) l(a) WHERE (a IN (SELECT * FROM VALUES (2), (NULL))) = false OR a = 2;
--> a: int
--> 2

SELECT a FROM VALUES (1), (2), (NULL) l(a) WHERE NOT (a IN (SELECT 2) OR EXISTS (SELECT * FROM range(9) WHERE id = a + 7));
--> a: int

SELECT a FROM VALUES (1), (2), (NULL) l(a) WHERE NOT ((a, a) IN (SELECT * FROM VALUES (1, NULL), (3, 3)) OR a > 5);
--> a: int
--> 2

SELECT a FROM VALUES (1), (2), (NULL) l(a) WHERE NOT (a IN (SELECT c FROM VALUES (1, NULL), (2, 5) r(b, c) WHERE b = a) OR a > 5);
--> a: int
--> 2

-- Spark gives false, and not NULL, where the answer is unknown.
SELECT a, a IN (SELECT * FROM VALUES (2), (NULL)) AS found, a NOT IN (SELECT * FROM VALUES (2), (NULL)) AS missing, NOT (a IN (SELECT * FROM VALUES (2), (NULL)) OR a > 5) AS neither FROM VALUES (1), (2), (NULL) l(a);
--> a: int | found: boolean | missing: boolean | neither: boolean
--> 1 | false | false | false
--> 2 | true | false | false
--> NULL | false | false | false

SELECT (a IN (SELECT * FROM VALUES (2), (NULL))) != true AS other, (a IN (SELECT * FROM VALUES (2), (NULL))) IS NOT TRUE AS untrue, NOT if(a > 0, a IN (SELECT * FROM VALUES (2), (NULL)), false) AS chosen FROM VALUES (1), (2), (NULL) l(a);
--> other: boolean | untrue: boolean | chosen: boolean
--> false | false | false
--> false | true | true
--> false | true | true

SELECT NULL IN (SELECT * FROM VALUES (2), (NULL)) AS some, NULL NOT IN (SELECT * FROM VALUES (2), (NULL)) AS all, NULL IN (SELECT 1 WHERE false) AS none;
--> some: boolean | all: boolean | none: boolean
--> NULL | NULL | false

SELECT a FROM (SELECT a, a IN (SELECT * FROM VALUES (2), (NULL)) AS found FROM VALUES (1), (2), (NULL) l(a)) WHERE NOT found;
--> a: int

SELECT a FROM (SELECT a, a NOT IN (SELECT * FROM VALUES (2), (NULL)) AS missing FROM VALUES (1), (2), (NULL) l(a)) WHERE missing = false OR a > 5;
--> a: int
--> 2

SELECT a, NOT found AS missing FROM (SELECT a, a IN (SELECT * FROM VALUES (2), (NULL)) AS found FROM VALUES (1), (2), (NULL) l(a));
--> a: int | missing: boolean
--> 1 | false
--> 2 | false
--> NULL | false

SELECT a FROM (SELECT a, a IN (SELECT 2) AS found FROM VALUES (1), (2), (NULL) l(a)) WHERE NOT found;
--> a: int
--> 1

SELECT a FROM VALUES (1), (2), (NULL) l(a) GROUP BY a HAVING NOT (max(a) IN (SELECT * FROM VALUES (2), (NULL)) OR a > 5);
--> a: int
