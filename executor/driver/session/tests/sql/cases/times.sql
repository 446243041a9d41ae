CREATE TEMPORARY VIEW t AS SELECT DATE '2024-02-29' AS d, TIMESTAMP '2021-01-03 14:05:06.789' AS ts;

SELECT year(d), quarter(d), month(d), day(d), dayofweek(d), weekday(d), dayofyear(d), weekofyear(ts), hour(ts), minute(ts), second(ts), year('2020-05-01') FROM t;
--> year(d): int | quarter(d): int | month(d): int | day(d): int | dayofweek(d): int | weekday(d): int | dayofyear(d): int | weekofyear(ts): int | hour(ts): int | minute(ts): int | second(ts): int | year(2020-05-01): int
--> 2024 | 1 | 2 | 29 | 5 | 3 | 60 | 53 | 14 | 5 | 6 | 2020

SELECT extract(YEAR FROM d), extract(dow FROM ts), extract(second FROM ts), extract(yearofweek FROM ts), date_part('month', d), extract(DOW_ISO FROM ts) FROM t;
--> extract(YEAR FROM d): int | extract(dow FROM ts): int | extract(second FROM ts): decimal(8,6) | extract(yearofweek FROM ts): int | date_part(month, d): int | extract(DOW_ISO FROM ts): int
--> 2024 | 1 | 6.789000 | 2020 | 2 | 7

SELECT d + 1, d - 1, d + INTERVAL 1 YEAR, d - INTERVAL '90' DAY, d + INTERVAL 2 HOURS, d - DATE '2024-01-01', ts - TIMESTAMP '2021-01-01 00:00:00', ts + INTERVAL '1-2' YEAR TO MONTH FROM t;
--> date_add(d, 1): date | date_sub(d, 1): date | d + INTERVAL '1' YEAR: date | date_add(d, (- extractansiintervaldays(INTERVAL '90' DAY))): date | d + INTERVAL '02' HOUR: timestamp | (d - DATE '2024-01-01'): interval day | (ts - TIMESTAMP '2021-01-01 00:00:00'): interval day to second | ts + INTERVAL '1-2' YEAR TO MONTH: timestamp
--> 2024-03-01 | 2024-02-28 | 2025-02-28 | 2023-12-01 | 2024-02-29 02:00:00 | INTERVAL '59' DAY | INTERVAL '2 14:05:06.789' DAY TO SECOND | 2022-03-03 14:05:06.789

SELECT date_add(d, 1), date_sub(d, 60), datediff(d, ts), add_months(d, 12), last_day(ts), trunc(d, 'MM'), trunc(d, 'week'), trunc(d, 'x'), date_trunc('hour', ts), date_trunc('quarter', d) FROM t;
--> date_add(d, 1): date | date_sub(d, 60): date | datediff(d, ts): int | add_months(d, 12): date | last_day(ts): date | trunc(d, MM): date | trunc(d, week): date | trunc(d, x): date | date_trunc(hour, ts): timestamp | date_trunc(quarter, d): timestamp
--> 2024-03-01 | 2023-12-31 | 1152 | 2025-02-28 | 2021-01-31 | 2024-02-01 | 2024-02-26 | NULL | 2021-01-03 14:00:00 | 2024-01-01 00:00:00

SELECT date_format(ts, 'yyyy-MM-dd HH:mm:ss.SSS'), date_format(d, 'EEE, d MMM yy'), date_format(ts, "EEEE MMMM h:mm a 'at' XXX Z") FROM t;
--> date_format(ts, yyyy-MM-dd HH:mm:ss.SSS): string | date_format(d, EEE, d MMM yy): string | date_format(ts, EEEE MMMM h:mm a 'at' XXX Z): string
--> 2021-01-03 14:05:06.789 | Thu, 29 Feb 24 | Sunday January 2:05 PM at Z +0000

SELECT to_date('29/02/2024', 'dd/MM/yyyy'), to_date('2024-2-9'), to_timestamp('20240229 1:05 PM', 'yyyyMMdd h:mm a'), to_timestamp('2024-01-01T00:00:00+02:00', "yyyy-MM-dd'T'HH:mm:ssXXX"), try_to_timestamp('x', 'yyyy');
--> to_date(29/02/2024, dd/MM/yyyy): date | to_date(2024-2-9): date | to_timestamp(20240229 1:05 PM, yyyyMMdd h:mm a): timestamp | to_timestamp(2024-01-01T00:00:00+02:00, yyyy-MM-dd'T'HH:mm:ssXXX): timestamp | try_to_timestamp(x, yyyy): timestamp
--> 2024-02-29 | 2024-02-09 | 2024-02-29 13:05:00 | 2023-12-31 22:00:00 | NULL

SELECT to_date('30/02/2024', 'dd/MM/yyyy');
--> error CANNOT_PARSE_TIMESTAMP

SELECT unix_timestamp(ts), unix_timestamp('1970-01-02 00:00:00'), from_unixtime(86400), timestamp_seconds(1.5), CAST(ts AS BIGINT), CAST(ts AS DATE), CAST(d AS TIMESTAMP) FROM t;
--> unix_timestamp(ts, yyyy-MM-dd HH:mm:ss): bigint | unix_timestamp(1970-01-02 00:00:00, yyyy-MM-dd HH:mm:ss): bigint | from_unixtime(86400, yyyy-MM-dd HH:mm:ss): string | timestamp_seconds(1.5): timestamp | ts: bigint | ts: date | d: timestamp
--> 1609682706 | 86400 | 1970-01-02 00:00:00 | 1970-01-01 00:00:01.5 | 1609682706 | 2021-01-03 | 2024-02-29 00:00:00

SELECT from_utc_timestamp(ts, 'Asia/Kolkata'), to_utc_timestamp(ts, 'America/New_York') FROM t;
--> from_utc_timestamp(ts, Asia/Kolkata): timestamp | to_utc_timestamp(ts, America/New_York): timestamp
--> 2021-01-03 19:35:06.789 | 2021-01-03 19:05:06.789

SELECT CAST('2020-1' AS DATE), CAST('2020-01-02T03:04:05Z' AS TIMESTAMP), CAST('2500-01-01' AS TIMESTAMP), make_date(2020, 2, 29), DATE '2020-01-01' < '2020-01-02', TIMESTAMP_NTZ '2020-01-01 01:02:03';
--> CAST(2020-1 AS DATE): date | CAST(2020-01-02T03:04:05Z AS TIMESTAMP): timestamp | CAST(2500-01-01 AS TIMESTAMP): timestamp | make_date(2020, 2, 29): date | (DATE '2020-01-01' < 2020-01-02): boolean | TIMESTAMP_NTZ '2020-01-01 01:02:03': timestamp_ntz
--> 2020-01-01 | 2020-01-02 03:04:05 | 2500-01-01 00:00:00 | 2020-02-29 | true | 2020-01-01 01:02:03

SELECT CAST('2020-13-01' AS DATE);
--> error CAST_INVALID_INPUT

SELECT make_date(2021, 2, 29);
--> error DATETIME_FIELD_OUT_OF_BOUNDS

SELECT current_date() = CAST(now() AS DATE) AS same, current_timestamp > TIMESTAMP '2020-01-01' AS later;
--> same: boolean | later: boolean
--> true | true

SELECT extract(HRS FROM INTERVAL 1 HOUR) AS h, extract(YRS FROM INTERVAL 2 YEAR) AS y, extract(MINS FROM INTERVAL 3 MINUTE) AS m, extract(SECS FROM INTERVAL 4 SECOND) AS s;
--> h: tinyint | y: int | m: tinyint | s: decimal(8,6)
--> 1 | 2 | 3 | 4.000000

SELECT months_between(timestamp_micros(9223372036854775807), TIMESTAMP '2020-01-01') AS months;
--> months: double
--> 3506724.29571909

SET TIME ZONE 'America/New_York';

SELECT ts, hour(ts), CAST(ts AS DATE), date_trunc('day', ts), date_format(ts, 'HH:mm XXX'), ts + INTERVAL 1 DAY FROM VALUES (TIMESTAMP '2021-03-14 04:30:00Z'), (TIMESTAMP '2021-03-14 02:30:00') v(ts);
--> ts: timestamp | hour(ts): int | ts: date | date_trunc(day, ts): timestamp | date_format(ts, HH:mm XXX): string | ts + INTERVAL '1' DAY: timestamp
--> 2021-03-13 23:30:00 | 23 | 2021-03-13 | 2021-03-13 00:00:00 | 23:30 -05:00 | 2021-03-14 23:30:00
--> 2021-03-14 03:30:00 | 3 | 2021-03-14 | 2021-03-14 00:00:00 | 03:30 -04:00 | 2021-03-15 03:30:00
