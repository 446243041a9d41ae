"""An S3 server, under `firesteel submit`."""

import re
import time

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable

from e2e.harness import proxy, servers
from e2e.harness.command import Command
from e2e.harness.servers import PASSWORD, S3, USER

ROWS = "spark.range(0, 400_000, 1, 4).selectExpr('id', 'id % 3 AS k', 'md5(string(id)) AS text')"
SUMMARY = "selectExpr('count(*)', 'count(DISTINCT id)', 'sum(crc32(text) * k)').first()[:]"


@pytest.mark.parametrize("kind", ["parquet", "csv", "delta"])
def test_rows_come_back_through_throttling_and_dropped_connections(
    command: Command, s3: S3, kind: str
) -> None:
    bucket, uploads = s3.new_bucket(), s3.open_uploads()
    source = f"""
        rows, path = {ROWS}, "s3a://{bucket}/a b/é"
        rows.coalesce(1).write.format("{kind}").save(path + "/whole")
        for mode in ["append", "overwrite"]:
            rows.write.format("{kind}").partitionBy("k").mode(mode).save(path + "/parts")
        read = lambda name: spark.read.format("{kind}").schema(rows.schema).load(path + name)
        print(read("/whole").{SUMMARY} == read("/parts").{SUMMARY} == rows.{SUMMARY})
    """
    with proxy.before(s3.port) as flaky:
        flaky.fault_rate = 0.04
        assert command.python(source, s3.settings(flaky.port)) == "True\n"
    assert flaky.faults > 3
    assert not [key for key in s3.keys(bucket) if "_staging" in key or "_publishing" in key]
    if kind == "delta":
        table = DeltaTable(f"s3://{bucket}/a b/é/parts", storage_options=s3.delta_options())
        assert table.count() == 400_000
    # An upload whose first answer was lost has no id by which to abort it, and holds no bytes.
    assert not [
        upload for upload in s3.open_uploads() - uploads if list(upload.parent.glob("*/part.*"))
    ]


@pytest.mark.parametrize(("kind", "commit"), [("parquet", b"is_first"), ("delta", b"commitInfo")])
def test_a_write_succeeds_once_though_its_commit_is_never_answered(
    command: Command, s3: S3, kind: str, commit: bytes
) -> None:
    cuts = []

    def cut(data: bytes) -> None:
        if commit in data:
            cuts.append(data)
            time.sleep(0.2)
            raise ConnectionResetError

    path = f"s3a://{s3.new_bucket()}/t"
    source = f"""
        spark.range(9).write.save("{path}", "{kind}", "append")
        print(spark.read.load("{path}", "{kind}").count())
    """
    with proxy.before(s3.port) as relay:
        relay.watch = cut
        assert command.python(source, s3.settings(relay.port)) == "9\n"
    assert cuts, "no commit was seen, so no answer was lost"


def test_a_listing_of_several_pages_is_whole(command: Command, s3: S3) -> None:
    bucket, client = s3.new_bucket(), s3.client()
    for number in range(1100):
        with client.open_output_stream(f"{bucket}/t/k={number % 2}/{number}.txt") as file:
            file.write(b"line\n")
    source = f"""
        print(spark.read.text("s3://{bucket}/t").where("k = 1").count())
        print(sc.textFile("s3a://{bucket}/t/k=*/1?.txt").count())
    """
    assert command.python(source, s3.settings()) == "550\n10\n"


def test_the_marker_of_a_folder_is_no_file(command: Command, s3: S3) -> None:
    bucket, client = s3.new_bucket(), s3.client()
    for folder in ["bare", "filled"]:
        client.create_dir(f"{bucket}/t/{folder}")
    for name in ["empty", "filled/empty"]:
        client.open_output_stream(f"{bucket}/t/{name}").close()
    source = f"print(sc.wholeTextFiles('s3a://{bucket}/t').count())"
    assert command.python(source, s3.settings()) == "2\n"


def test_a_failed_overwrite_leaves_the_old_rows_and_no_upload(command: Command, s3: S3) -> None:
    bucket, uploads = s3.new_bucket(), s3.open_uploads()
    pq.write_table(pa.table({"id": [7]}), f"{bucket}/t/old.parquet", filesystem=s3.client())
    rows = "SELECT if(id < 3, id, raise_error('last')) AS id FROM range(0, 4, 1, 4)"
    source = f"spark.sql({rows!r}).write.mode('overwrite').parquet('s3a://{bucket}/t')"
    assert "last" in command.python_failure(source, s3.settings() | {"spark.master": "local[1]"})
    assert (s3.keys(bucket), s3.open_uploads()) == (["t/old.parquet"], uploads)


def test_a_program_its_files_and_its_warehouse_may_lie_there(command: Command, s3: S3) -> None:
    bucket, client = s3.new_bucket(), s3.client()
    program = f"""\
import helper
from pyspark.sql import SparkSession
spark = SparkSession.builder.getOrCreate()
spark.sparkContext.range(2).map(helper.named).saveAsTextFile("s3a://{bucket}/lines")
spark.read.text("s3a://{bucket}/lines").write.saveAsTable("names")
"""
    files = {
        "app.py": program,
        "helper.py": "named = 'n{}'.format",
        "q.sql": "SELECT max(value) FROM names",
    }
    for name, content in files.items():
        with client.open_output_stream(f"{bucket}/{name}") as file:
            file.write(content.encode())
    settings = s3.settings() | {"spark.sql.warehouse.dir": f"s3a://{bucket}/warehouse"}
    flags = [f"--conf={key}={value}" for key, value in settings.items()]
    packages = "--packages=org.apache.hadoop:hadoop-aws:3.4.1"
    command.run(
        "submit", *flags, packages, f"--py-files=s3a://{bucket}/helper.py", f"s3a://{bucket}/app.py"
    )
    assert "n1|" in command.run("submit", *flags, f"s3a://{bucket}/q.sql")


def test_a_program_may_set_its_keys_itself_and_a_wrong_one_is_not_shown(
    command: Command, s3: S3
) -> None:
    bucket, settings = (
        s3.new_bucket(),
        s3.settings() | {"spark.hadoop.fs.s3a.secret.key": "not-the-key"},
    )
    write = f"spark.range(1).write.json('s3a://{bucket}/t')"
    failure = command.python_failure(write, settings)
    assert "403" in failure
    assert "not-the-key" not in failure
    command.python(
        f"sc._jsc.hadoopConfiguration().set('fs.s3a.secret.key', '{PASSWORD}'); {write}", settings
    )
    assert "t/_SUCCESS" in s3.keys(bucket)


@pytest.mark.usefixtures("s3")
def test_a_buckets_region_is_found_and_the_environment_may_name_its_store(
    command: Command, monkeypatch: pytest.MonkeyPatch
) -> None:
    with servers.s3(region="eu-west-3") as distant:
        distant.client("eu-west-3").create_dir("far")
        monkeypatch.setenv("AWS_ACCESS_KEY_ID", USER)
        monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", PASSWORD)
        monkeypatch.setenv("AWS_ENDPOINT_URL_S3", f"http://{servers.host()}:{distant.port}")
        source = "spark.range(3).write.mode('overwrite').json('s3a://far/t')"
        command.python(source, {})
        monkeypatch.setenv("AWS_DEFAULT_REGION", "us-west-2")
        assert "400" in command.python_failure(source, {})


def test_the_payer_is_named_in_every_request_and_the_acl_in_those_that_create(
    command: Command, s3: S3
) -> None:
    sent: list[bytes] = []
    keys = {"requester.pays.enabled": "true", "acl.default": "BucketOwnerFullControl"}
    keys |= {"endpoint.region": "us-east-1"}
    settings = {f"spark.hadoop.fs.s3a.{key}": value for key, value in keys.items()}
    with proxy.before(s3.port) as relay:
        relay.watch = sent.append
        source = f"spark.range(3).write.json('s3a://{s3.new_bucket()}/t')"
        command.python(source, s3.settings(relay.port) | settings)
    requests = [data for data in sent if re.match(rb"[A-Z]+ /\S+ HTTP/1.1", data)]
    assert all(b"x-amz-request-payer: requester" in request for request in requests)
    creates = re.compile(rb"PUT [^?\s]+ |POST \S+\?uploads")
    has_acl = [b"x-amz-acl: bucket-owner-full-control" in request for request in requests]
    assert has_acl == [bool(creates.match(request)) for request in requests]
    assert set(has_acl) == {True, False}


def test_a_filter_on_a_delta_table_opens_only_the_files_that_its_statistics_allow(
    command: Command, s3: S3
) -> None:
    path = f"s3a://{s3.new_bucket()}/t"
    sent: list[bytes] = []
    command.python(f"spark.range(0, 2000, 1, 20).write.save('{path}', 'delta')", s3.settings())
    source = f"print(spark.read.load('{path}', 'delta').where('id BETWEEN 150 AND 249').count())"
    with proxy.before(s3.port) as relay:
        relay.watch = sent.append
        assert command.python(source, s3.settings(relay.port)) == "100\n"
    assert len(set(re.findall(rb"GET (\S+\.parquet)", b"".join(sent)))) == 2


def test_a_lookup_and_a_field_of_a_struct_fetch_a_small_part_of_a_file(
    command: Command, s3: S3
) -> None:
    path = f"s3a://{s3.new_bucket()}/t"
    text = "sha2(string(id), 256)"
    rows = f"SELECT id, struct(id % 5 k, {text} text) s FROM range(0, 400000, 1, 1)"
    command.python(f"spark.sql('{rows}').write.parquet('{path}')", s3.settings())

    def fetched(query: str, answer: int) -> int:
        sent: list[bytes] = []
        with proxy.before(s3.port) as relay:
            relay.watch = sent.append
            source = f"print(spark.read.parquet('{path}').{query}.first()[0])"
            assert command.python(source, s3.settings(relay.port)) == f"{answer}\n"
        ranges = set(re.findall(rb"range: bytes=(\d+)-(\d+)", b"".join(sent)))
        return sum(int(last) - int(first) for first, last in ranges)

    whole = fetched("selectExpr('max(length(s.text))')", 64)
    assert fetched("selectExpr('sum(s.k)')", 800_000) < whole / 20
    assert fetched("where('id = 234567').selectExpr('length(s.text)')", 64) < whole / 4
