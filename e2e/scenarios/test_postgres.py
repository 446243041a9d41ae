"""A PostgreSQL server, under `firesteel submit`."""

from decimal import Decimal
from textwrap import dedent

import pytest

from e2e.harness import proxy
from e2e.harness.command import Command
from e2e.harness.servers import PASSWORD, USER, Postgres

EVERY_TYPE = """SELECT * FROM VALUES
    (true, 1S, 2, 3L, 1.5F, double('NaN'), -12345678901234567890.12345BD, 'é''; --', X'00FF', DATE '1899-12-31',
     TIMESTAMP '2024-11-03 06:30:00.000001Z', array(1, NULL), array(0.05BD), array('a', NULL)),
    (NULL, NULL, NULL, NULL, NULL, NULL, 0.00001BD, '', NULL, NULL, NULL, array(), NULL, NULL)
    AS literals(a, b, c, d, e, f, g, `odd "name"; --`, i, j, k, l, m, n)"""


def run(command: Command, postgres: Postgres, source: str) -> list[str]:
    settings = {"spark.url": postgres.url(), "spark.sql.session.timeZone": "America/New_York"}
    opening = "url = spark.conf.get('spark.url')"
    return command.python(opening + dedent(source), settings).splitlines()


def test_every_type_comes_back(command: Command, postgres: Postgres) -> None:
    source = f"""
        rows = spark.sql({EVERY_TYPE!r})
        rows.write.jdbc(url, "every")
        back = spark.read.jdbc(url, "every")
        print(back.dtypes == rows.dtypes, back.count(), back.exceptAll(rows).count())
    """
    assert run(command, postgres, source) == ["True 2 0"]
    stored = postgres.run("SELECT g, k = '2024-11-03 06:30:00.000001Z', m FROM every WHERE a")
    assert stored == [(Decimal("-12345678901234567890.12345"), True, [Decimal("0.05")])]


def test_a_table_of_the_servers_own_types_is_read_and_appended_to(
    command: Command, postgres: Postgres
) -> None:
    postgres.run("""CREATE TYPE mood AS ENUM ('calm');
        CREATE TABLE typed (n serial PRIMARY KEY, id uuid, doc jsonb, mood mood, code char(3), at timestamp, x numeric);
        INSERT INTO typed VALUES (DEFAULT, '00000000-0000-4000-8000-000000000001', '{"a":1}', 'calm', 'x', '2024-07-01 12:00', 1.5)""")
    source = """
        rows = spark.read.jdbc(url, "typed").where("mood = 'calm' AND code = 'x  '").drop("n")
        print(*rows.selectExpr("id", "doc", "string(at)", "x").first(), sep="|")
        rows.write.mode("append").jdbc(url, "typed")
    """
    first = '00000000-0000-4000-8000-000000000001|{"a": 1}|2024-07-01 12:00:00|1.500000000000000000'
    assert run(command, postgres, source) == [first]
    assert postgres.run("SELECT count(*) FROM typed GROUP BY id, doc, mood, code, at, x") == [(2,)]


def test_partitions_cover_every_row_and_the_server_filters(
    command: Command, postgres: Postgres
) -> None:
    postgres.run("""CREATE VIEW wide AS SELECT nullif(n, 7) AS n, 'v' || n AS "Name", 1 / (n - 500) AS trap
        FROM generate_series(-20, 1000) n""")
    source = """
        rows = spark.read.jdbc(url, "wide", "n", 0, 100, 4)
        print(rows.rdd.getNumPartitions(), rows.count(), rows.where("n < 400 OR n IS NULL").agg({"trap": "count"}).first()[0])
        print(rows.where(rows.Name.isin("v1", "v'; --")).first().trap)
        print(spark.read.jdbc(url, "(SELECT n FROM wide) AS subquery", predicates=["n = 1", "n > 998"]).count())
    """
    assert run(command, postgres, source) == ["4 1021 420", "0", "3"]


def test_partitions_share_no_row_when_the_clocks_go_back_or_text_is_read_as_numbers(
    command: Command, postgres: Postgres
) -> None:
    postgres.run("""CREATE TABLE night AS SELECT timestamp '2024-11-03' + n * interval '1 minute' AS at, n::text AS n
        FROM generate_series(0, 199) n""")
    source = """
        def count(column, low, high, **options):
            bounds = dict(partitionColumn=column, lowerBound=low, upperBound=high, numPartitions=8)
            return spark.read.format("jdbc").options(url=url, dbtable="night", **bounds, **options).load().count()
        print(count("at", "2024-11-03 00:00:00", "2024-11-03 03:00:00"), count("n", 0, 200, customSchema="n INT"))
    """
    assert run(command, postgres, source) == ["200 200"]


def test_a_truncating_overwrite_spares_heirs_and_cuts_no_value_short(
    command: Command, postgres: Postgres
) -> None:
    postgres.run("""CREATE TABLE elder (codes char(3)[], bits bit(3)); CREATE TABLE heir () INHERITS (elder);
        INSERT INTO heir VALUES ('{old}', '000');
        CREATE TABLE parted (id int8) PARTITION BY LIST (id); CREATE TABLE part PARTITION OF parted DEFAULT;
        INSERT INTO parted VALUES (8)""")
    source = """
        for table, rows in [("elder", spark.sql("SELECT array('new') AS codes, '101' AS bits")), ("parted", spark.range(1))]:
            rows.write.option("truncate", True).jdbc(url, table, "overwrite")
    """
    run(command, postgres, source)
    assert postgres.run("SELECT codes[1], bits::text FROM elder ORDER BY 1") == [
        ("new", "101"),
        ("old", "000"),
    ]
    assert postgres.run("TABLE parted") == [(0,)]


def test_names_and_columns_have_limits(command: Command, postgres: Postgres) -> None:
    source = """
        for names in [["n" * 63], ["n" * 64], range(1599), range(1600)]:
            try:
                spark.range(1).selectExpr(*(f"true AS `{name}`" for name in names)).write.jdbc(url, "at_the_limits", "overwrite")
                print("written")
            except Exception as error:
                print(error)
    """
    name, longer, columns, more = run(command, postgres, source)
    assert name == columns == "written"
    assert "may have 63 bytes" in longer
    assert "may have 1599 columns" in more


def test_the_query_timeout_leaves_a_task_time_to_compute_its_rows(
    command: Command, postgres: Postgres
) -> None:
    source = """
        def slowly(batches):
            for batch in batches:
                yield batch
                __import__("time").sleep(0.6)
        rows = spark.range(0, 40_000, 1, 1).mapInArrow(slowly, "id long")
        rows.write.option("queryTimeout", 1).jdbc(url, "slow")
    """
    run(command, postgres, source)
    assert postgres.run("SELECT count(*) FROM slow") == [(40_000,)]


def test_save_modes_and_transactions(command: Command, postgres: Postgres) -> None:
    source = """
        def write(count, mode, **options):
            spark.range(count).write.options(**options).jdbc(url, "modes", mode)
            print(spark.read.jdbc(url, "modes").count())
        write(1, "error"), write(2, "ignore"), write(3, "append"), write(5, "overwrite", truncate=True)
        for version in [1, 1, 2, 1]:
            write(1, "append", txnAppId="it's", txnVersion=version)
        write(2, "overwrite"), write(1, "append", txnAppId="it's", txnVersion=1)
    """
    assert run(command, postgres, source) == ["1", "1", "4", "5", "6", "6", "7", "7", "2", "3"]
    assert postgres.staging_tables() == []


@pytest.mark.parametrize(
    ("write", "cause"),
    [
        ("spark.range(0, 9, 1, 3).write.jdbc(url, 'kept', 'append')", "duplicate key"),
        ("spark.range(1).toDF('other').write.jdbc(url, 'kept', 'append')", "no column `other`"),
        (
            "spark.range(2).selectExpr('1 / id AS id').write.jdbc(url, 'kept', 'overwrite')",
            "DIVIDE_BY_ZERO",
        ),
        (
            "spark.range(1).selectExpr('1 / id > 0 AS id').write.jdbc(url, 'kept', 'append')",
            "is of type integer",
        ),
        ("spark.range(1).write.jdbc(url, 'kept')", "already exists"),
        ("spark.range(1).write.jdbc(url, 'x (a int); DROP TABLE kept; --')", "a table's name"),
        ("spark.range(1).write.jdbc(url + '&password=wrong', 'kept')", "password authentication"),
    ],
)
def test_a_write_that_fails_changes_nothing(
    command: Command, postgres: Postgres, write: str, cause: str
) -> None:
    postgres.run(
        "DROP TABLE IF EXISTS kept; CREATE TABLE kept (id int PRIMARY KEY); INSERT INTO kept VALUES (8)"
    )
    failure = command.python_failure(
        f"url = spark.conf.get('spark.url'); {write}", {"spark.url": postgres.url()}
    )
    assert cause in failure
    assert PASSWORD not in failure
    assert (postgres.run("TABLE kept"), postgres.staging_tables()) == ([(8,)], [])


@pytest.mark.parametrize(
    ("loss", "said", "rows"),
    [
        ("answer", "written", 5),
        ("request", "The write has not committed", 0),
        ("answer and statistics", "The write may have committed", 5),
        pytest.param(
            "answer and server", "The write may have committed", 5, marks=pytest.mark.long
        ),
    ],
)
def test_a_write_says_what_became_of_a_commit_that_was_cut_off(
    command: Command, postgres: Postgres, loss: str, said: str, rows: int
) -> None:
    postgres.run("DROP TABLE IF EXISTS cut; CREATE TABLE cut (id int8)")
    cuts = []

    def is_commit(sent: bytes) -> bool:
        if b"COMMIT\0" not in sent:
            return False
        cuts.append(sent)
        if loss == "answer and statistics":
            # As a recovery from a crash does, after which a transaction's id proves nothing.
            postgres.run("SELECT pg_stat_reset_shared('bgwriter')")
        relay.fault_rate = float(loss == "answer and server")
        return True

    source = """
        try:
            spark.range(5).write.jdbc(spark.conf.get("spark.url"), "cut", "append")
            print("written")
        except Exception as error:
            print(error)
    """
    with proxy.before(postgres.port) as relay:
        if loss == "request":
            relay.loses_request = is_commit
        else:
            relay.loses_answer = is_commit
        printed = command.python(source, {"spark.url": postgres.url(relay.port)})
    assert (len(cuts), postgres.run("SELECT count(*) FROM cut")) == (1, [(rows,)])
    assert said in printed
    assert loss == "answer and server" or postgres.staging_tables() == []


def test_a_user_who_may_only_insert_can_append(command: Command, postgres: Postgres) -> None:
    postgres.run(
        f"CREATE TABLE inbox (id int); CREATE USER clerk PASSWORD '{PASSWORD}'; GRANT INSERT ON inbox TO clerk"
    )
    url = postgres.url().replace(f"user={USER}", "user=clerk")
    command.python(f"spark.range(0, 1000, 1, 3).write.jdbc('{url}', 'inbox', 'append')", {})
    assert postgres.run("SELECT count(DISTINCT id), count(*) FROM inbox") == [(1000, 1000)]


def test_a_certificate_is_checked_where_the_mode_asks(command: Command, postgres: Postgres) -> None:
    url = postgres.url().replace("require", "verify-full")
    read = "print(spark.read.jdbc('{}', '(SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()) t').first().ssl)"
    assert "certificate" in command.python_failure(read.format(url), {})
    assert command.python(read.format(f"{url}&sslrootcert={postgres.certificate}"), {}) == "True\n"
