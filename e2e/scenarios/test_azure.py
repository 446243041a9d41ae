"""Azurite, under `firesteel submit`."""

import uuid

import pytest
from azure.storage.blob import ContainerClient, generate_container_sas

from e2e.harness.command import Command
from e2e.harness.servers import USER, Azure


@pytest.fixture
def container(azure: Azure, monkeypatch: pytest.MonkeyPatch) -> ContainerClient:
    for name, value in azure.variables().items():
        monkeypatch.setenv(name, value)
    return azure.client().create_container(uuid.uuid4().hex)


@pytest.mark.parametrize("kind", ["parquet", "csv", "delta"])
def test_rows_come_back(
    command: Command, azure: Azure, container: ContainerClient, kind: str
) -> None:
    source = f"""
        path = "{azure.url(container.container_name)}/a b/é"
        rows = spark.range(0, 300_000, 1, 2).selectExpr("id", "id % 3 AS k", "md5(string(id)) text")
        rows.coalesce(1).write.save(path + "/whole", "{kind}")
        for mode in ["append", "overwrite"]:
            rows.write.save(path + "/parts", "{kind}", mode, "k")
        rows.limit(0).write.save(path + "/none", "{kind}")
        schema = None if "{kind}" == "delta" else rows.schema
        for name in ["/whole", "/parts", "/none"]:
            found = spark.read.load(path + name, "{kind}", schema).where("text = md5(string(id))")
            print(*found.selectExpr("count(*)", "count(DISTINCT id)", "sum(k)").first())
    """
    expected = "300000 300000 300000\n" * 2 + "0 0 None\n"
    assert command.python(source, azure.settings()) == expected
    assert not [name for name in container.list_blob_names() if "_staging" in name]


def test_an_empty_file_is_written(
    command: Command, azure: Azure, container: ContainerClient
) -> None:
    path = f"{azure.url(container.container_name)}/t"
    command.python(f"sc.parallelize(['a'], 2).saveAsTextFile('{path}')", azure.settings())
    sizes = {blob.name: blob.size for blob in container.list_blobs()}
    assert sizes == {"t/_SUCCESS": 0, "t/part-00000": 0, "t/part-00001": 2}


def test_an_empty_blob_marks_a_folder_and_goes_with_its_table(
    command: Command, azure: Azure, container: ContainerClient
) -> None:
    root = azure.url(container.container_name)
    settings = azure.settings() | {"spark.sql.warehouse.dir": root}
    command.python("spark.sql('CREATE TABLE t PARTITIONED BY (k) SELECT 1 n, 2 k')", settings)
    for folder in ["t", "t/k=2"]:
        container.upload_blob(folder, b"", metadata={"hdi_isfolder": "true"})
    source = f"""
        for path in ["t", "t/*"]:
            print(spark.read.parquet("{root}/" + path).count())
        spark.sql("DROP TABLE t")
    """
    assert command.python(source, settings) == "1\n1\n"
    assert not [name for name in container.list_blob_names() if name.startswith("t")]


def test_a_given_signature_goes_before_the_pods_workload_identity(
    command: Command, azure: Azure, container: ContainerClient, monkeypatch: pytest.MonkeyPatch
) -> None:
    for name in ["CLIENT_ID", "TENANT_ID", "FEDERATED_TOKEN_FILE"]:
        monkeypatch.setenv(f"AZURE_{name}", "unusable")
    monkeypatch.setenv("AZURE_AUTHORITY_HOST", azure.variables()["AZURE_STORAGE_ENDPOINT"])
    container.upload_blob("t/a.txt", b"line\n")
    name = container.container_name
    token = generate_container_sas(USER, name, azure.key, permission="rl", expiry="2999-01-01")
    source = f"print(spark.read.text('{azure.url(name)}/t').count())"
    assert command.python(source, {"spark.hadoop.fs.azure.sas.fixed.token": token}) == "1\n"
