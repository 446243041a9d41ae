"""Real S3, Azure and PostgreSQL servers for the scenarios, on an address that pods reach too."""

import base64
import os
import shutil
import socket
import subprocess
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import psycopg
from azure.storage.blob import BlobServiceClient
from pyarrow import fs

from e2e.ports import free_port

from . import kube, testbed

USER, PASSWORD = "firesteel", "flint-and-tinder"


def host() -> str:
    return testbed.HOST if testbed.is_current() else "127.0.0.1"


def listens(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((host(), port)) == 0


@dataclass(frozen=True)
class S3:
    port: int
    folder: Path

    def settings(self, port: int | None = None) -> dict[str, str]:
        """Another `port` is a proxy's."""
        keys = {"endpoint": f"http://{host()}:{port or self.port}", "access.key": USER}
        keys |= {"secret.key": PASSWORD, "path.style.access": "true"}
        return {f"spark.hadoop.fs.s3a.{key}": value for key, value in keys.items()}

    def delta_options(self) -> dict[str, str]:
        keys = {"endpoint_url": f"http://{host()}:{self.port}", "allow_http": "true"}
        keys |= {"access_key_id": USER, "secret_access_key": PASSWORD, "region": "us-east-1"}
        return {f"aws_{key}": value for key, value in keys.items()}

    def client(self, region: str = "us-east-1") -> fs.S3FileSystem:
        return fs.S3FileSystem(
            access_key=USER,
            secret_key=PASSWORD,
            region=region,
            endpoint_override=f"http://{host()}:{self.port}",
            allow_bucket_creation=True,
        )

    def new_bucket(self) -> str:
        name = uuid.uuid4().hex
        self.client().create_dir(name)
        return name

    def keys(self, folder: str) -> list[str]:
        found = self.client().get_file_info(fs.FileSelector(folder, True, recursive=True))
        return sorted(entry.path.removeprefix(f"{folder}/") for entry in found if entry.is_file)

    def open_uploads(self) -> set[Path]:
        return set(self.folder.glob(".minio.sys/multipart/*/*/xl.meta"))


@contextmanager
def s3(region: str = "") -> Iterator[S3]:
    """Without a `region`, it takes requests that are signed for any."""
    # No client and no server looks beyond this machine.
    os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
    variables = {"MINIO_ROOT_USER": USER, "MINIO_ROOT_PASSWORD": PASSWORD}
    variables |= {"MINIO_SITE_REGION": region} if region else {}
    variables |= {"MINIO_BROWSER": "off", "MINIO_UPDATE": "off", "MINIO_CALLHOME_ENABLE": "off"}
    with tempfile.TemporaryDirectory() as folder:
        server = S3(free_port(host()), Path(folder))
        line = ["minio", "server", "--quiet", f"--address={host()}:{server.port}", folder]
        with subprocess.Popen(
            line, env=os.environ | variables, stdout=subprocess.DEVNULL
        ) as running:
            try:
                kube.until("the S3 server", lambda: listens(server.port))
                yield server
            finally:
                running.kill()


@dataclass(frozen=True)
class Azure:
    """Azurite's blob service, whose namespace is flat."""

    port: int
    key = base64.b64encode(PASSWORD.encode()).decode()

    def variables(self) -> dict[str, str]:
        endpoint = f"http://{host()}:{self.port}/{USER}"
        return {"AZURE_STORAGE_ENDPOINT": endpoint, "AZURE_ALLOW_HTTP": "true"}

    def settings(self) -> dict[str, str]:
        return {f"spark.hadoop.fs.azure.account.key.{USER}.dfs.core.windows.net": self.key}

    def client(self) -> BlobServiceClient:
        credential = {"account_name": USER, "account_key": self.key}
        return BlobServiceClient(self.variables()["AZURE_STORAGE_ENDPOINT"], credential)

    def url(self, container: str) -> str:
        return f"abfss://{container}@{USER}.dfs.core.windows.net"


@contextmanager
def azure() -> Iterator[Azure]:
    server = Azure(free_port(host()))
    line = ["azurite-blob", "--silent", "--inMemoryPersistence", "--disableTelemetry"]
    line += ["--skipApiVersionCheck", f"--blobHost={host()}", f"--blobPort={server.port}"]
    environment = os.environ | {"AZURITE_ACCOUNTS": f"{USER}:{server.key}"}
    with subprocess.Popen(line, env=environment, stdout=subprocess.DEVNULL) as running:
        try:
            kube.until("Azurite", lambda: listens(server.port))
            yield server
        finally:
            running.kill()


@dataclass(frozen=True)
class Postgres:
    port: int
    # It signs itself.
    certificate: Path

    def url(self, port: int | None = None) -> str:
        """Another `port` is a proxy's, which must be able to read what passes."""
        mode = "disable" if port else "require"
        login = f"user={USER}&password={PASSWORD}&sslmode={mode}"
        return f"jdbc:postgresql://{host()}:{port or self.port}/postgres?{login}"

    def run(self, sql: str) -> list[tuple[object, ...]]:
        login = f"host={host()} port={self.port} dbname=postgres user={USER} password={PASSWORD}"
        with psycopg.connect(login, autocommit=True) as connection:
            cursor = connection.execute(sql.encode())
            return cursor.fetchall() if cursor.description else []

    def staging_tables(self) -> list[tuple[object, ...]]:
        return self.run("SELECT tablename FROM pg_tables WHERE tablename ~ 'staging'")


@contextmanager
def postgres() -> Iterator[Postgres]:
    # It refuses to run as root, and the cache may be closed to anyone else.
    is_root = os.geteuid() == 0
    prefix = ["unshare", "--user", "--map-user=1000", "--map-group=1000"] if is_root else []
    programs = Path(shutil.which("postgres") or "postgres").resolve().parent
    with tempfile.TemporaryDirectory() as name:
        folder, port = Path(name), free_port(host())
        data, secret = folder / "data", folder / "password"
        secret.write_text(PASSWORD)
        creation = [f"--username={USER}", f"--pwfile={secret}", "--auth=scram-sha-256", "--no-sync"]
        creation += ["--encoding=UTF8", "--no-locale", str(data)]
        subprocess.run(
            [*prefix, programs / "initdb", *creation], check=True, stdout=subprocess.DEVNULL
        )
        request = (
            f"req -x509 -nodes -newkey rsa:2048 -subj /CN=test -addext subjectAltName=IP:{host()}"
        )
        files = ["-keyout", "server.key", "-out", "server.crt"]
        subprocess.run(
            ["openssl", *request.split(), *files], cwd=data, check=True, capture_output=True
        )
        (data / "pg_hba.conf").write_text("host all all all scram-sha-256\n")
        flags = [
            f"-h{host()}",
            f"-p{port}",
            f"-k{folder}",
            "-cssl=on",
            "-cfsync=off",
            "-clog_statement=all",
        ]
        line = [*prefix, str(programs / "postgres"), f"-D{data}", *flags]
        with (folder / "log").open("w") as log, subprocess.Popen(line, stderr=log) as running:
            try:
                kube.until("PostgreSQL", lambda: "ready to accept" in (folder / "log").read_text())
                yield Postgres(port, data / "server.crt")
            finally:
                running.send_signal(3)
