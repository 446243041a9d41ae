-- Functions that take text apart, or print it.
SELECT a, b, jaro_winkler_similarity(a, b) AS alike FROM VALUES ('C-1234567', '76123455'), ('abcdef', 'bcadef'), ('C-2119', '91129119'),
  ('a', 'a'), ('', ''), ('ab', 'ba'), ('C-120', '2019201'), ('martha', 'marhta') t(a, b);
--> a: string | b: string | alike: double
-->  |  | 1.0
--> C-120 | 2019201 | 0.6761904761904761
--> C-1234567 | 76123455 | 0.7268518518518517
--> C-2119 | 91129119 | 0.6388888888888888
--> a | a | 1.0
--> ab | ba | 0.0
--> abcdef | bcadef | 0.9166666666666666
--> martha | marhta | 0.9611111111111111

SELECT extract(YEAR FROM i) AS y, extract(MONTH FROM i) AS mo, extract(DAY FROM i) AS d, extract(HOUR FROM i) AS h,
  extract(MINUTE FROM i) AS mi, extract(SECOND FROM i) AS s
FROM VALUES (make_interval(1, 14, 1, 2, 50, 61, 7.5)), (make_interval(0, -3, 0, 2, -30, -1, -0.25)) t(i);
--> y: int | mo: tinyint | d: int | h: tinyint | mi: tinyint | s: decimal(8,6)
--> 0 | -3 | 1 | -6 | -1 | -0.250000
--> 2 | 2 | 11 | 3 | 1 | 7.500000

SELECT u, transform(array('PROTOCOL', 'AUTHORITY', 'USERINFO', 'HOST', 'FILE', 'PATH', 'QUERY', 'REF'), p -> try_parse_url(u, p)) AS parts
FROM VALUES ('https://me:pw@a.example:80/x/y?q=1&r#top'), ('http://[::1]:8/'), ('http://[::1]'), ('http://a_b/x'), ('file:///tmp/x'),
  ('mailto:a@b.c?x#y'), ('/only/path?x'), ('//host?x'), ('a#b#c'), ('a/b:c'), ('http://h:x/') t(u);
--> u: string | parts: array<string>
--> //host?x | [NULL, host, NULL, host, ?x, , x, NULL]
--> /only/path?x | [NULL, NULL, NULL, NULL, /only/path?x, /only/path, x, NULL]
--> a#b#c | [NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL]
--> a/b:c | [NULL, NULL, NULL, NULL, a/b:c, a/b:c, NULL, NULL]
--> file:///tmp/x | [file, NULL, NULL, NULL, /tmp/x, /tmp/x, NULL, NULL]
--> http://[::1] | [http, [::1], NULL, [::1], , , NULL, NULL]
--> http://[::1]:8/ | [http, [::1]:8, NULL, [::1], /, /, NULL, NULL]
--> http://a_b/x | [http, a_b, NULL, NULL, /x, /x, NULL, NULL]
--> http://h:x/ | [http, h:x, NULL, NULL, /, /, NULL, NULL]
--> https://me:pw@a.example:80/x/y?q=1&r#top | [https, me:pw@a.example:80, me:pw, a.example, /x/y?q=1&r, /x/y, q=1&r, top]
--> mailto:a@b.c?x#y | [mailto, NULL, NULL, NULL, NULL, NULL, NULL, y]

SELECT x, round(x, 2) AS up, bround(x, 2) AS even, round(x) AS whole, format_number(x, 1) AS printed
FROM VALUES (1.005D), (2.675D), (-0.001D), (0.125D), (1234567.894D), (-2.5D), (1E15D), (0.1D + 0.2D) t(x);
--> x: double | up: double | even: double | whole: double | printed: string
--> -0.001 | 0.0 | 0.0 | 0.0 | -0.0
--> -2.5 | -2.5 | -2.5 | -3.0 | -2.5
--> 0.125 | 0.13 | 0.12 | 0.0 | 0.1
--> 0.30000000000000004 | 0.3 | 0.3 | 0.0 | 0.3
--> 1.005 | 1.01 | 1.0 | 1.0 | 1.0
--> 1.0E15 | 1.0E15 | 1.0E15 | 1.0E15 | 1,000,000,000,000,000.0
--> 1234567.894 | 1234567.89 | 1234567.89 | 1234568.0 | 1,234,567.9
--> 2.675 | 2.68 | 2.68 | 3.0 | 2.7

SELECT split(s, ',') AS parts, split(s, ',', 2) AS two, split_part(s, ',', -1) AS last, split_part(s, '', 1) AS whole,
  regexp_replace(s, 'a*', '-') AS replaced, initcap(s) AS capitals FROM VALUES (',a,,b,'), (''), ('aB cD,  éA ßx') t(s);
--> parts: array<string> | two: array<string> | last: string | whole: string | replaced: string | capitals: string
--> [, a, , b, ] | [, a,,b,] |  | ,a,,b, | -,--,-,-b-,- | ,a,,b,
--> [] | [] |  |  | - |
--> [aB cD,   éA ßx] | [aB cD,   éA ßx] |   éA ßx | aB cD,  éA ßx | --B- -c-D-,- - -é-A- -ß-x- | Ab Cd,  Éa Ssx

SELECT to_json(v) AS text, schema_of_variant(v) AS own, string(variant_get(v, '$.b[1].z')) AS found, is_variant_null(variant_get(v, '$.a')) AS empty
FROM (SELECT parse_json(j) AS v FROM VALUES ('{"b": [1, {"z": 0.00000012, "a": "x"}], "a": null}'), ('{"b": [1, {"z": 2}], "a": null}'),
  ('{"b": [], "a": 1}'), ('{"b": {"1": 2}}'), ('[{"b": 1}]') t(j));
--> text: string | own: string | found: string | empty: boolean
--> [{"b":1}] | ARRAY<OBJECT<b: BIGINT>> | NULL | false
--> {"a":1,"b":[]} | OBJECT<a: BIGINT, b: ARRAY<VOID>> | NULL | false
--> {"a":null,"b":[1,{"a":"x","z":0.00000012}]} | OBJECT<a: VOID, b: ARRAY<VARIANT>> | 0.00000012 | true
--> {"a":null,"b":[1,{"z":2}]} | OBJECT<a: VOID, b: ARRAY<VARIANT>> | 2 | true
--> {"b":{"1":2}} | OBJECT<b: OBJECT<`1`: BIGINT>> | NULL | false

SELECT int(variant_get(v, '$.y.k29')) AS last, length(to_json(v)) AS size FROM (SELECT to_variant_object(named_struct('x', m, 'y', m)) AS v
FROM (SELECT map_from_arrays(transform(sequence(1, 300), n -> concat('k', n)), sequence(1, 300)) AS m));
--> last: int | size: int
--> 29 | 6181

SELECT to_json(named_struct('a', NULL, 'b', array(1.5D, NULL, double('NaN')), 'c', map('k', NULL), 'd', named_struct('e', NULL, 'f', DATE '0001-02-03'), 'g', X'00ff')) AS text;
--> text: string
--> {"b":[1.5,null,"NaN"],"c":{"k":null},"d":{"f":"0001-02-03"},"g":"AP8="}

SELECT hex(substr(bitmap_or_agg(b), 1, 3)) AS either, hex(substr(bitmap_and_agg(b), 1, 3)) AS both FROM VALUES (X'0F01'), (X'3C') t(b);
--> either: string | both: string
--> 3F0100 | 0C0000

SELECT xpath_string('<a>b</a>', '/x:a') AS plain, xpath_string('<x:a xmlns:x="u">b</x:a>', '/x:a') AS declared;
--> plain: string | declared: string
-->  |
