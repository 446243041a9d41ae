SELECT 'a''b' AS a, "it's" AS b, 'x\\y' AS c, r'\d' AS d, 'a' 'b' AS e, '\u00e9' AS f, X'4142' AS g;
--> a: string | b: string | c: string | d: string | e: string | f: string | g: binary
--> a'b | it's | x\y | \d | ab | é | [41 42]

SELECT substring('hello', -3, 2), substr('héllo', 2), substring('hello', 0, 2), substring('hello' FROM 2 FOR 3), left('hello', 2), right('hello', 9), right('hello', -1);
--> substring(hello, -3, 2): string | substr(héllo, 2, 2147483647): string | substring(hello, 0, 2): string | substring(hello, 2, 3): string | left(hello, 2): string | right(hello, 9): string | right(hello, -1): string
--> ll | éllo | he | ell | he | hello |

SELECT length('héllo'), upper('straße'), lower('ÉA'), reverse('héllo'), repeat('ab', 2), repeat('a', -1), length(X'4142');
--> length(héllo): int | upper(straße): string | lower(ÉA): string | reverse(héllo): string | repeat(ab, 2): string | repeat(a, -1): string | length(X'4142'): int
--> 5 | STRASSE | éa | olléh | abab |  | 2

SELECT concat('a', 1, 2.50), concat('a', NULL), 'a' || 'b', concat_ws('-', 'a', NULL, array('b', NULL, 'c'), 1), concat_ws(NULL, 'a');
--> concat(a, 1, 2.50): string | concat(a, NULL): string | concat(a, b): string | concat_ws(-, a, NULL, array(b, NULL, c), 1): string | concat_ws(NULL, a): string
--> a12.50 | NULL | ab | a-b-c-1 | NULL

SELECT trim('  a '), ltrim('xy', 'xyaxy'), rtrim(' a  '), trim(BOTH 'x' FROM 'xax'), trim(LEADING 'x' FROM 'xax');
--> trim(  a ): string | TRIM(LEADING xy FROM xyaxy): string | rtrim( a  ): string | TRIM(BOTH x FROM xax): string | TRIM(LEADING x FROM xax): string
--> a | axy |  a | a | ax

SELECT lpad('7', 3, '0'), rpad('é', 4, 'ab'), lpad('hello', 2), lpad('a', 3, ''), replace('aXbX', 'X', '-'), replace('aXb', 'X'), replace('a', '', 'b');
--> lpad(7, 3, 0): string | rpad(é, 4, ab): string | lpad(hello, 2,  ): string | lpad(a, 3, ): string | replace(aXbX, X, -): string | replace(aXb, X, ): string | replace(a, , b): string
--> 007 | éaba | he | a | a-b- | ab | a

SELECT instr('héllo', 'l'), locate('l', 'hello', 4), locate('z', 'a'), locate('a', 'a', 0), position('l' IN 'hello'), contains('abc', 'b'), startswith('abc', 'ab'), endswith('abc', NULL);
--> instr(héllo, l): int | locate(l, hello, 4): int | locate(z, a, 1): int | locate(a, a, 0): int | locate(l, hello, 1): int | contains(abc, b): boolean | startswith(abc, ab): boolean | endswith(abc, NULL): boolean
--> 3 | 4 | 0 | 0 | 3 | true | true | NULL

SELECT split('a,b,,', ','), split('a1b22c', '[0-9]+', 2), split('abc', ''), split('', ','), split_part('a.b.c', '.', -1), split_part('a.b', '.', 5);
--> split(a,b,,, ,, -1): array<string> | split(a1b22c, [0-9]+, 2): array<string> | split(abc, , -1): array<string> | split(, ,, -1): array<string> | split_part(a.b.c, ., -1): string | split_part(a.b, ., 5): string
--> [a, b, , ] | [a, b22c] | [a, b, c] | [] | c |

SELECT split_part('a', '.', 0);
--> error INVALID_INDEX_OF_ZERO

SELECT 'abc' LIKE 'a_c', 'a%' LIKE 'a\\%', 'ABC' ILIKE 'a%', 'abc' NOT LIKE '%b%', 'a_' LIKE 'a!_' ESCAPE '!', 'abc' RLIKE '^a.c$', '٣' RLIKE '\\d';
--> abc LIKE a_c: boolean | a% LIKE a\%: boolean | ilike(ABC, a%): boolean | (NOT abc LIKE %b%): boolean | a_ LIKE a!_ ESCAPE '!': boolean | RLIKE(abc, ^a.c$): boolean | RLIKE(٣, \d): boolean
--> true | true | true | false | true | true | false

SELECT a LIKE b FROM VALUES ('abc', 'a%'), ('abc', '_'), (NULL, '%') t(a, b);
--> a LIKE b: boolean
--> NULL
--> false
--> true

SELECT regexp_replace('a1b22', '(\\d+)', '<$1x>'), regexp_replace('a.b', '\\Q.\\E', '\\$'), regexp_extract('k=12', '(\\w)=(\\d+)', 2), regexp_extract('k', 'z(.)'), regexp_replace('ab', '(?<=a)b', '');
--> regexp_replace(a1b22, (\d+), <$1x>, 1): string | regexp_replace(a.b, \Q.\E, \$, 1): string | regexp_extract(k=12, (\w)=(\d+), 2): string | regexp_extract(k, z(.), 1): string | regexp_replace(ab, (?<=a)b, , 1): string
--> a<1x>b<22x> | a$b | 12 |  | a

SELECT regexp_extract('a', 'a', 1);
--> error INVALID_PARAMETER_VALUE

SELECT 'a' RLIKE '(';
--> error INVALID_PARAMETER_VALUE

SELECT a FROM VALUES ('b'), ('B'), ('é'), (''), (NULL), ('a') t(a) ORDER BY a DESC;
--> a: string (ordered)
--> é
--> b
--> a
--> B
--> 
--> NULL

SELECT array(1, 2.5, NULL), array(1, 2)[0], element_at(array(1, 2), -1), get(array(1), 5), size(array()), struct(1, 'a' AS b), named_struct('x', 1).x;
--> array(1, 2.5, NULL): array<decimal(11,1)> | array(1, 2)[0]: int | element_at(array(1, 2), -1): int | get(array(1), 5): int | size(array()): int | struct(1, a AS b): struct<col1:int,b:string> | named_struct(x, 1).x: int
--> [1.0, 2.5, NULL] | 1 | 2 | NULL | 0 | {1, a} | 1

SELECT array(1)[1];
--> error INVALID_ARRAY_INDEX

SELECT id, explode(split(csv, ',')) AS part FROM VALUES (1, 'a,b'), (2, NULL) t(id, csv);
--> id: int | part: string
--> 1 | a
--> 1 | b

SELECT id, pos, col FROM VALUES (1, array(7, 8)), (2, array()) t(id, a) LATERAL VIEW OUTER posexplode(a) x AS pos, col;
--> id: int | pos: int | col: int
--> 1 | 0 | 7
--> 1 | 1 | 8
--> 2 | NULL | NULL

SELECT typeof(1), typeof(1.0), typeof('a'), typeof(NULL), typeof(array(1L)), string(1), int('2');
--> typeof(1): string | typeof(1.0): string | typeof(a): string | typeof(NULL): string | typeof(array(1)): string | 1: string | 2: int
--> int | decimal(2,1) | string | void | array<bigint> | 1 | 2

SELECT sequence(1, 3), sequence(3L, 0, -2), sequence(1, NULL);
--> sequence(1, 3): array<int> | sequence(3, 0, -2): array<bigint> | sequence(1, NULL): array<int>
--> [1, 2, 3] | [3, 1] | NULL

SELECT listagg();
--> error WRONG_NUM_ARGS

SELECT right(format_number(1, repeat('0', 70000)), 2) AS last;
--> last: string
--> 01

SELECT to_binary(s, f) FROM VALUES ('41', 'hex'), ('41', 'utf-8') t(s, f);
--> error DATATYPE_MISMATCH

SELECT mask(s, m) FROM VALUES ('A', 'x'), ('A', 'y') t(s, m);
--> error DATATYPE_MISMATCH

SELECT id, array_contains(array(1L, NULL, 1L), id) AS has, array_position(array(2L, 1L, 1L), id) AS place, array_contains(array(1L), nullif(id, 0)) AS asked, array_contains(CAST(NULL AS ARRAY<BIGINT>), id) AS none FROM range(3);
--> id: bigint | has: boolean | place: bigint | asked: boolean | none: boolean
--> 0 | NULL | 0 | NULL | NULL
--> 1 | true | 2 | true | NULL
--> 2 | NULL | 1 | false | NULL
