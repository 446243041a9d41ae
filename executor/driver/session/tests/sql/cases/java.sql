-- Java's regular expressions, date patterns and zones.
SELECT 'ab\n' RLIKE 'b$' AS a, 'ab\r\n' RLIKE 'b\\Z' AS b, 'ab\n\n' RLIKE 'b$' AS c, 'ab\n' RLIKE 'b\\z' AS d, 'a\rb' RLIKE 'a.b' AS e, 'a\rb' RLIKE '(?d)a.b' AS f;
--> a: boolean | b: boolean | c: boolean | d: boolean | e: boolean | f: boolean
--> true | true | false | false | false | true

SELECT to_json(array(regexp_replace('a\r\nb\n', '(?m)^', '>'), regexp_replace('a\r\nb\n', '(?m)$', '<'), regexp_replace('a\r\n\nb', '\\R', '/'), regexp_replace('a\n', '$', '!'))) AS lines;
--> lines: string
--> [">a\r\n>b\n","a<\r\nb<\n<","a//b","a!\n!"]

SELECT regexp_replace('a b', '\\h', '_') AS a, regexp_replace('a\u2028b', '\\v', '_') AS b, 'é' RLIKE '\\p{Alpha}' AS c, 'é' RLIKE '(?U)\\p{Alpha}' AS d, 'é' RLIKE '\\p{IsAlphabetic}' AS e;
--> a: string | b: string | c: boolean | d: boolean | e: boolean
--> a_b | a_b | false | true | true

SELECT regexp_replace('e\u0301я', '\\p{InCombiningDiacriticalMarks}', '') AS a, regexp_extract('aяb', '\\p{IsCyrillic}', 0) AS b, regexp_replace('a\u00a0 b', '\\p{javaWhitespace}', '_') = 'a\u00a0_b' AS c, regexp_replace('a+¡', '\\p{Punct}', '') AS d;
--> a: string | b: string | c: boolean | d: string
--> eя | я | true | a¡

SELECT 'É' RLIKE '(?i)é' AS a, 'É' RLIKE '(?iu)é' AS b, '\u212a' RLIKE '(?i)k' AS c, 'aB' RLIKE 'a(?i)b' AS d, 'aA' RLIKE '(?i)(a)\\1' AS e, 'éÉ' RLIKE '(?i)(é)\\1' AS f;
--> a: boolean | b: boolean | c: boolean | d: boolean | e: boolean | f: boolean
--> false | true | false | true | true | false

SELECT regexp_replace('abcde', '[a-e&&[^bd]]', '') AS a, regexp_replace('a-b]~', '[]~~-]', '') AS b, regexp_replace('a:l', '[[:alpha:]]', '') AS c, regexp_replace('a.b*', '\\Q.b*\\E', '!') AS d, regexp_replace('a b', '(?x) a \\  # comment', '') AS e;
--> a: string | b: string | c: string | d: string | e: string
--> bd | ab |  | a! | b

SELECT regexp_replace('a😀é', '[\\ud83c\\udf00-\\ud83d\\udfff]', '') AS a, regexp_replace('a😀é', '[^\\x00-\\x7F]', '?') AS b, regexp_replace('é\u0301 x² _', '\\b', '|') AS c;
--> a: string | b: string | c: string
--> aé | a?? | |é́| |x|² |_|

SELECT 'aaa' RLIKE 'a++a' AS a, 'abc' RLIKE 'a(?>bc|b)c' AS b, regexp_extract('aa', '(a*)*', 1) AS c, split('abcde', '(?<=\\G..)') AS d, regexp_extract('ab  c', '(?<=b\\s+)\\w', 0) AS e;
--> a: boolean | b: boolean | c: string | d: array<string> | e: string
--> false | false |  | [ab, cd, e] | c

SELECT regexp_replace('2025-07', '(?<year>\\d+)-(?<month>\\d+)', '${'  'month}/$10\\$') AS a, split('a|b', '\\|') AS b, split('aXb', '(?i)x') AS c;
--> a: string | b: array<string> | c: array<string>
--> 07/20250$ | [a, b] | [a, b]

SELECT regexp_replace('a', '(a)', '$2');
--> error INVALID_REGEXP_REPLACE

SELECT 'a' RLIKE '(?P<n>a)';
--> error INVALID_PARAMETER_VALUE

SELECT 'a' RLIKE 'a{,2}';
--> error INVALID_PARAMETER_VALUE

SELECT get_json_object(j, '$.a') = 'x\ty' AS a, json_object_keys(j) AS b, json_array_length('["\n"]') AS c, from_json(j, 'a string') AS d, get_json_object('{"a":NaN,"b":1}', '$.b') AS e FROM VALUES ('{"a":"x\ty"}') t(j);
--> a: boolean | b: array<string> | c: int | d: struct<a:string> | e: string
--> true | [a] | 1 | {NULL} | NULL

SELECT json_tuple('{"a":"x\ty","b":2}', 'b');
--> c0: string
--> 2

SELECT timestamp_seconds(1700000000000000);
--> error DATETIME_OVERFLOW

SELECT timestamp_seconds(1700000000000000.0);
--> error DATETIME_OVERFLOW

SELECT timestamp_millis(17000000000000000);
--> error DATETIME_OVERFLOW

SELECT timestamp_seconds(1.5) AS a, timestamp_seconds(double('NaN')) AS b, timestamp_seconds(1e20) AS c, timestamp_seconds(-1Y) AS d, from_unixtime(1700000000000000) AS e;
--> a: timestamp | b: timestamp | c: timestamp | d: timestamp | e: string
--> 1970-01-01 00:00:01.5 | NULL | +294247-01-10 04:00:54.775807 | 1969-12-31 23:59:59 | +93852-12-06 03:25:21

SELECT text, try_to_timestamp('2025-07-04 21:10 ' || text, 'yyyy-MM-dd HH:mm z') AS time FROM VALUES ('EDT'), ('EST'), ('pdt'), ('CEST'), ('UTC'), ('GMT+01:00'), ('Asia/Tokyo'), ('XYZ') t(text);
--> text: string | time: timestamp
--> Asia/Tokyo | 2025-07-04 12:10:00
--> CEST | 2025-07-04 19:10:00
--> EDT | 2025-07-05 01:10:00
--> EST | 2025-07-05 01:10:00
--> GMT+01:00 | 2025-07-04 20:10:00
--> UTC | 2025-07-04 21:10:00
--> XYZ | NULL
--> pdt | 2025-07-05 04:10:00

SELECT to_timestamp('2025-01-04 Pacific Standard Time', 'yyyy-MM-dd zzzz') AS a, try_to_timestamp('2025 +01:00', 'yyyy Z') AS b, try_to_timestamp('2025 +0100', 'yyyy XXX') AS c, try_to_timestamp('13 AM', 'HH a') AS d, try_to_timestamp('2025-02-01 001', 'yyyy-MM-dd DDD') AS e, to_timestamp('+12345', 'yyyy') AS f;
--> a: timestamp | b: timestamp | c: timestamp | d: timestamp | e: timestamp | f: timestamp
--> 2025-01-04 08:00:00 | NULL | NULL | NULL | NULL | +12345-01-01 00:00:00

SELECT from_utc_timestamp(time, 'America/Chicago') AS chicago, from_utc_timestamp(time, 'Australia/Sydney') AS sydney FROM VALUES ('2101-07-01 12:00:00'), ('2100-03-14 07:59:59'), ('2100-03-14 08:00:00'), ('2400-02-29 12:00:00'), ('9999-11-07 06:59:59'), ('9999-11-07 07:00:00') t(time);
--> chicago: timestamp | sydney: timestamp
--> 2100-03-14 01:59:59 | 2100-03-14 18:59:59
--> 2100-03-14 03:00:00 | 2100-03-14 19:00:00
--> 2101-07-01 07:00:00 | 2101-07-01 22:00:00
--> 2400-02-29 06:00:00 | 2400-02-29 23:00:00
--> 9999-11-07 01:00:00 | 9999-11-07 18:00:00
--> 9999-11-07 01:59:59 | 9999-11-07 17:59:59

SELECT from_utc_timestamp('2025-01-01', 'VST') AS a, from_utc_timestamp('1900-07-01', 'EST') AS b, from_utc_timestamp('2025-01-01', 'NST') AS c;
--> a: timestamp | b: timestamp | c: timestamp
--> 2025-01-01 07:00:00 | 1900-06-30 19:00:00 | 2025-01-01 13:00:00

SET TIME ZONE 'America/Sao_Paulo';

SELECT date_format(time, 'z|zzzz|v|vvvv|VV|XXXXX|O|g') AS names FROM VALUES (TIMESTAMP '2018-01-01'), (TIMESTAMP '2018-07-01'), (TIMESTAMP '1900-01-01') t(time);
--> names: string
--> BRST|Brasilia Summer Time|BRT|Brasilia Time|America/Sao_Paulo|-02:00|GMT-2|58119
--> BRT|Brasilia Standard Time|BRT|Brasilia Time|America/Sao_Paulo|-03:00|GMT-3|58300
--> BRT|Brasilia Standard Time|BRT|Brasilia Time|America/Sao_Paulo|-03:06:28|GMT-3:06:28|15020

SET TIME ZONE 'Europe/Dublin';

SELECT date_format(time, 'z XXX') AS name, unix_seconds(time) AS seconds FROM VALUES (TIMESTAMP '2025-01-01'), (TIMESTAMP '2025-07-01'), (TIMESTAMP '2200-07-01') t(time);
--> name: string | seconds: bigint
--> GMT Z | 1735689600
--> IST +01:00 | 1751324400
--> IST +01:00 | 7273753200

SET TIME ZONE 'GMT';

SELECT date_format(TIMESTAMP '2025-01-01', "z VV ''''") AS name, current_timezone() AS zone;
--> name: string | zone: string
--> GMT GMT ' | GMT
