"""Templates of queries in which two features meet, by subject. They also use `relations.PARTS`."""

PARTS = {
    "generator": "<explode(a)|explode_outer(a)|posexplode(a)|posexplode_outer(a)|explode(sequence(1, k))|explode(map(id, g, -1, 'z'))|inline(array(struct(k AS n), struct(id AS n)))|stack(2, k, id)>",
    "over": "<count(*)|sum(v)|max(id)|count(g)> OVER (<|PARTITION BY [key]|ORDER BY id|PARTITION BY g ORDER BY k>)",
    "member": "<k|x|m|k + 1|NULL> <|NOT> IN (SELECT <k|x|v> FROM <r|s> q <||WHERE p.g = q.g|WHERE q.id › p.id|WHERE [test]>)",
    "asked": "<[member]|[member]|[member]|(k, g) <|NOT> IN (SELECT k, g FROM s q <|WHERE q.id › 4>)|<|NOT> EXISTS (SELECT 1 FROM s q WHERE [on])>",
    "logic": "<[asked]|NOT ([asked])|NOT (([asked]) <AND|OR> ([test]))|NOT (NOT ([asked]) <AND|OR> [asked])|([test]) <AND|OR> NOT ([asked] OR id = 3)"
    "|([asked]) <=|!=> <true|false>|([asked]) IS <|NOT> <TRUE|FALSE>|if([asked], k › 1, true)>",
    "unrepeatable": "<SELECT id, k, uuid() AS u FROM <r|s>|SELECT id, k, rand() AS u FROM <r|s> WHERE [test]|SELECT min(id) AS id, k, randn() AS u FROM r GROUP BY k"
    "|SELECT p.id * 100 + q.id AS id, p.k, uuid() AS u FROM r p JOIN s q ON [on]|SELECT id, k, rand() AS u FROM r ORDER BY u LIMIT 20>",
    "draw": "<rand(1)|rand(1)|rand(2)|randn(1)|monotonically_increasing_id()>",
    "drawn": "<[draw]|if(id % 3 = 0, [draw], [draw])|CASE WHEN [draw] ‹ 0.5 THEN NULL WHEN id › 6 THEN 0 ELSE [draw] END|coalesce(nullif(id % 2, 1), [draw])|nullif(id % 3, 0) <+|-|*> [draw]>",
    "char": "<c|c|e|e|w|g>",
    "text": "<'a'|'ab'|'ab '|'ab    '|''|'é'|concat('a', 'b')>",
    "compared": "<[char] <=|=|!=|‹|›=|‹=›> <[text]|[char]>|[text] <=|›> [char]|[char] <|NOT> IN ([text], [text])|[char] IN ([char], [char])|[char] LIKE <'ab'|'a%'>|upper([char]) = 'AB'|l <=|‹> n>",
    "stored": "<h|h|(SELECT * FROM h WHERE id › 2)|(SELECT * FROM h UNION ALL SELECT * FROM h)|(SELECT * FROM h ORDER BY id LIMIT 7)>",
    "mapped": "<z|z|array(z)|struct(z)|map(1, z)|array(struct(id % 2, z))|map_filter(z, (key, value) -› value › 1)>",
}  # fmt: skip

QUERIES = {
    "generator": [
        "SELECT id, [generator], [over] FROM [table]",
        "SELECT [over], [generator], <rank|dense_rank>() OVER (ORDER BY [order]) FROM [table] WHERE [test]",
        "SELECT id, <explode|explode_outer>(a) AS e, e + k AS n, [over] FROM [table]",
        "SELECT k, explode(array(count(*), sum(v))), <count(*) OVER ()|rank() OVER (ORDER BY k)> FROM [table] GROUP BY k",
        "SELECT id, e.*, [over] FROM [table] LATERAL VIEW <|OUTER> <explode|posexplode>(a) e",
    ],
    "subquery": [
        "SELECT id FROM <r|s> p WHERE [logic]",
        "SELECT id FROM <r|s> p WHERE ([logic]) <AND|OR> ([logic])",
        "SELECT id, [logic] AS answer FROM <r|s> p",
        "SELECT id FROM (SELECT id, [member] AS answer FROM <r|s> p) WHERE <NOT answer|answer = false|NOT (answer OR id = 2)|answer>",
        "SELECT count_if([logic]) AS rows FROM <r|s> p",
    ],
    "shared": [
        "WITH w AS ([unrepeatable]) SELECT count(*), count(q.u) FROM w p [join] (SELECT * FROM w <|WHERE k › 1|WHERE id › 3>) q ON p.u = q.u",
        "WITH w AS ([unrepeatable]) SELECT count(*) FROM (SELECT u FROM w <UNION|INTERSECT|EXCEPT> SELECT u FROM w <|WHERE k = 2>)",
        "WITH w AS ([unrepeatable]) SELECT id FROM w p WHERE <u <|NOT> IN (SELECT u FROM w WHERE k › 1)|u = (SELECT max(u) FROM w q WHERE q.id = p.id)>",
        "WITH w AS ([unrepeatable]), y AS (SELECT u FROM w WHERE k ‹ 3) SELECT count(*) FROM y JOIN <y|w> z USING (u)",
        "WITH RECURSIVE w(n, u) AS (SELECT k, uuid() FROM <r|s> UNION ALL SELECT n + 1, uuid() FROM w WHERE n ‹ 4) SELECT count(*), count(DISTINCT u) FROM w",
    ],
    "draw": [
        "SELECT id, [drawn] AS x, [drawn] AS y FROM range(0, 12, 1, <1|3>)",
        "SELECT id FROM range(0, 20, 1, <1|3>) WHERE <|id % 3 › 0 AND|id ‹ 4 OR|rand(1) › 0.3 AND> [drawn] ‹ 0.6",
    ],
    "char": [
        "SELECT id, [compared], concat([char], '.'), l FROM [stored]",
        "SELECT id FROM [stored] WHERE [compared]",
        "SELECT p.id, q.id FROM [stored] p [join] [stored] q ON p.[char] <=|=|‹=›|‹> q.[char]",
        "SELECT length(x) FROM (SELECT [char] AS x FROM [stored]) p [join] (SELECT [char] AS x FROM h) q USING (x) <|WHERE x = [text]>",
        "SELECT id FROM h p WHERE <|NOT> <EXISTS (SELECT 1 FROM h q WHERE p.[char] = q.[char] AND p.id != q.id)|[char] IN (SELECT [char] FROM h WHERE id ‹ 4)>",
        "SELECT length(x), n FROM (SELECT [char] AS x, count(*) AS n FROM [stored] GROUP BY 1) WHERE x <=|!=|›> [text]",
    ],
    "map key": [
        "SELECT [mapped], count(*), max(id) FROM [stored] GROUP BY 1",
        "SELECT z, g, count(*) FROM [stored] GROUP BY <ROLLUP(z, g)|CUBE(z, g)>",
        "SELECT <|g,> count(DISTINCT [mapped]), <count(*)|count(DISTINCT id)> FROM [stored] GROUP BY ALL",
        "SELECT count(*) FROM (SELECT /*+ REPARTITION(<2|5>, z) */ z FROM [stored]) GROUP BY z",
    ],
}  # fmt: skip
