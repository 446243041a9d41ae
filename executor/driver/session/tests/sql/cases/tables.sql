CREATE DATABASE shop;

CREATE TABLE shop.items (code CHAR(3), name VARCHAR(5), price DECIMAL(5,2)) USING parquet;

INSERT INTO shop.items VALUES ('a', 'nut', 1), ('bb', 'bolt', 2.555);

INSERT INTO shop.items (price, code) VALUES (3, 'c');

INSERT INTO shop.items VALUES ('d', 'nail', 'cheap');
--> error INCOMPATIBLE_DATA_FOR_TABLE

INSERT INTO shop.items VALUES ('d', 'nail');
--> error INSERT_COLUMN_ARITY_MISMATCH

SELECT concat(code, '.'), name, price FROM shop.items;
--> concat(code, .): string | name: string | price: decimal(5,2)
--> a  . | nut | 1.00
--> bb . | bolt | 2.56
--> c  . | NULL | 3.00

USE shop;

CREATE VIEW dear AS SELECT name FROM items WHERE price > 2;

CREATE TABLE copied USING parquet AS SELECT * FROM dear;

USE default;

INSERT OVERWRITE shop.items SELECT code, upper(name), price * 2 FROM VALUES ('e', 'rivet', 4) t(code, name, price);

SELECT * FROM shop.dear;
--> name: string
--> RIVET

SELECT * FROM spark_catalog.shop.copied;
--> name: string
--> NULL
--> bolt

CACHE TABLE doubled AS SELECT price * 2 AS price FROM shop.items;

SELECT * FROM doubled;
--> price: decimal(7,2)
--> 16.00

DROP DATABASE shop;
--> error SCHEMA_NOT_EMPTY

DROP DATABASE shop CASCADE;

SELECT * FROM shop.items;
--> error TABLE_OR_VIEW_NOT_FOUND

WITH RECURSIVE walk(n, total) AS (SELECT 1, 1 UNION ALL SELECT n + 1, total + n + 1 FROM walk WHERE n < 4) SELECT * FROM walk;
--> n: int | total: int
--> 1 | 1
--> 2 | 3
--> 3 | 6
--> 4 | 10

WITH RECURSIVE endless(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM endless) SELECT max(n) FROM endless;
--> error RECURSION_LEVEL_LIMIT_EXCEEDED

CREATE TABLE edges USING parquet AS SELECT 1 AS n;

WITH RECURSIVE r(n) AS (SELECT n FROM edges UNION ALL SELECT r.n + edges.n FROM r, edges WHERE r.n < 3) SELECT * FROM r;
--> n: int
--> 1
--> 2
--> 3

DROP TABLE edges;

CREATE TEMPORARY VIEW below AS SELECT 1 AS n;

CREATE TEMPORARY VIEW above AS SELECT n FROM below;

CACHE TABLE above;

CLEAR CACHE;

CREATE OR REPLACE TEMPORARY VIEW below AS SELECT 2 AS n;

SELECT * FROM above;
--> n: int
--> 2
