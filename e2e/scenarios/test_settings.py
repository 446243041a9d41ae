"""Settings that are refused, and secrets among settings, as a PySpark program meets them."""

from pathlib import Path

import pytest

from e2e.harness.command import Command

HIVE = {"spark.sql.catalogImplementation": "hive"}


def test_a_refusal_names_the_setting_and_the_way_out_once(command: Command) -> None:
    source = """
        for change in [
            lambda: spark.conf.set("spark.sql.legacy.sizeOfNull", False),
            lambda: SparkSession.builder.config("hive.metastore.uris", "thrift://hms").getOrCreate(),
        ]:
            try:
                change()
            except Exception as error:
                print(error)
    """
    way_out = "Set `engine: JVM` to run this on Spark."
    assert command.python(source, {}).splitlines() == [
        f"[INVALID_CONF_VALUE] Not supported: {refusal}. {way_out}"
        for refusal in [
            "spark.sql.legacy.sizeOfNull (Firesteel supports only 'true')",
            "hive.metastore.uris (Firesteel cannot use a Hive metastore)",
        ]
    ]


def test_a_metastore_is_refused_in_flags_and_in_hive_site(
    command: Command, tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    flags = HIVE | {"spark.hadoop.hive.metastore.uris": "thrift://hms"}
    assert "spark.hadoop.hive.metastore.uris" in command.python_failure("", flags)

    (tmp_path / "hive-site.xml").write_text(
        "<configuration><property><name>hive.metastore.uris</name>"
        "<value>thrift://hms</value></property></configuration>"
    )
    monkeypatch.setenv("SPARK_CONF_DIR", str(tmp_path))
    count = "print(spark.range(3).count())"
    assert f"hive.metastore.uris in {tmp_path}/hive-site.xml" in command.python_failure(count, HIVE)
    assert command.python(count, {}) == "3\n"


def test_no_secret_reaches_the_event_log_or_the_report(command: Command, tmp_path: Path) -> None:
    secrets = {
        "spark.executorEnv.DB_PASS": "hush-one",
        "spark.db.passwd": "hush-two",
        "spark.db.pwd": "hush-three",
        "spark.odbc": "Server=db;Pwd=hush-four",
        "spark.salt.key": "hush5",
    }
    source = """
        from contextlib import suppress
        spark.sql("SELECT md5(id || '${spark.salt.key}'), 'in sight' FROM range(9)").collect()
        spark.range(9).where(f"string(id) || 'x' <> '{spark.conf.get('spark.db.pwd')}'").collect()
        with suppress(Exception):
            spark.sql("SELECT int(concat('${spark.salt.key}', ' ', id)) FROM range(9)").collect()

        def words(x):
            tokens = x.split(" ")

        with suppress(Exception):
            sc.range(1).foreach(words)
    """
    command.python(source, secrets | {"spark.eventLog.dir": str(tmp_path)})
    (folder,) = tmp_path.iterdir()
    report = command.run("report", folder)
    assert "hush" not in report
    assert all(text in report for text in ["in sight", "CAST_INVALID_INPUT", "tokens = x.split("])
    log = "".join(part.read_text() for part in folder.iterdir())
    assert "in sight" in log
    assert "hush" not in log
