"""Each of the four services refuses another application's pod, and one with no credentials."""

import json
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

import grpc
import pytest
from google.protobuf import empty_pb2, unknown_fields
from grpc import StatusCode as Code

from e2e.harness import connect, kube, operator
from e2e.harness.application import Application, python_manifest
from e2e.harness.cluster import Cluster
from e2e.harness.kube import Object

pytestmark = pytest.mark.testbed

# A pod's port for its peers is the only one that it opens on its own address.
PRINTS_PORTS = """
import time

def port(_):
    lines = [line.split() for line in open("/proc/net/tcp")]
    addresses = [row[1] for row in lines if row[3] == "0A" and not row[1].startswith("0100007F")]
    return int(addresses[0].split(":")[1], 16)

print("ports", port(0), *sc.range(1, numSlices=1).map(port).collect())
time.sleep(600)
"""
SCHEDULER = "scheduler.firesteel"


@dataclass(frozen=True)
class Caller:
    authority: bytes
    key: bytes | None = None
    certificate: bytes | None = None

    def call(self, address: str, name: str, method: str, message: bytes = b"") -> bytes | Code:
        """The first reply, or the refusal. The caller does not mind whose server that is."""
        trust = grpc.ssl_channel_credentials(self.authority, self.key, self.certificate)
        options = [("grpc.ssl_target_name_override", name)]
        with grpc.secure_channel(address, trust, options) as channel:
            try:
                return bytes(
                    next(channel.unary_stream(f"/firesteel.{method}")(message, timeout=30))
                )
            except grpc.RpcError as refusal:
                return refusal.code()


def field(number: int, value: bytes) -> bytes:
    assert 127 < len(value) < 1 << 14
    return bytes([number << 3 | 2, len(value) & 127 | 128, len(value) >> 7]) + value


def token_of(pod: Object, audience: str = "firesteel") -> bytes:
    bound = ["--bound-object-kind=Pod", f"--bound-object-name={kube.name_of(pod)}"]
    return kube.kubectl("create", "token", "default", f"--audience={audience}", *bound).encode()


def join(nobody: Caller, scheduler: str, token: bytes) -> Caller | Code:
    curve = ["-algorithm", "EC", "-pkeyopt", "ec_paramgen_curve:P-256"]
    key = subprocess.check_output(["openssl", "genpkey", *curve])
    public = subprocess.check_output(["openssl", "pkey", "-pubout"], input=key)
    reply = nobody.call(
        scheduler, SCHEDULER, "join.Admission/Join", field(1, token) + field(2, public)
    )
    if not isinstance(reply, bytes):
        return reply
    return Caller(
        nobody.authority,
        key,
        unknown_fields.UnknownFieldSet(empty_pb2.Empty.FromString(reply))[0].data,
    )


def test_the_scheduler_the_driver_and_the_shuffle(cluster: Cluster) -> None:
    ours, theirs = cluster.apply(
        *(python_manifest(name, PRINTS_PORTS) for name in ["ours", "theirs"])
    )
    ours.until("its ports", lambda: ours.running("driver") and "ports" in ours.log())
    [ports] = re.findall(r"ports (\d+) (\d+)", ours.log())
    [driver], [executor], [stranger] = ours.pods("driver"), ours.executors(1), theirs.executors(1)
    variables = {
        variable["name"]: variable.get("value")
        for variable in driver["spec"]["containers"][0]["env"]
    }
    nobody = Caller(variables["FIRESTEEL_AUTHORITY"].encode())
    scheduler = f"{operator.pod()['status']['podIP']}:7077"
    member, other = (join(nobody, scheduler, token_of(pod)) for pod in [executor, stranger])
    assert isinstance(member, Caller)
    assert isinstance(other, Caller)

    assert join(nobody, scheduler, token_of(executor, audience="another")) == Code.UNAUTHENTICATED
    for method in ["control.Scheduler/Drive", "control.Scheduler/Execute"]:
        assert nobody.call(scheduler, SCHEDULER, method) == Code.UNAUTHENTICATED
    # No message names an application: a certificate reaches its own, and only in its own role.
    assert other.call(scheduler, SCHEDULER, "control.Scheduler/Drive") == Code.PERMISSION_DENIED
    submission = ours.status()["submissionID"]
    names = subprocess.check_output(["openssl", "x509", "-text"], input=other.certificate).decode()
    assert theirs.status()["submissionID"] in names
    assert submission not in names

    for pod, port, role, method in [
        (driver, ports[0], "driver", "data.Driver/GetCode"),
        (executor, ports[1], "executor", "data.Blocks/FetchCached"),
    ]:
        target = (f"{pod['status']['podIP']}:{port}", f"{role}.{submission}.firesteel", method)
        assert member.call(*target) == Code.NOT_FOUND
        assert other.call(*target) == Code.PERMISSION_DENIED
        assert nobody.call(*target) == Code.UNAVAILABLE


def test_spark_connect(cluster: Cluster, tmp_path: Path) -> None:
    server = connect.start(cluster, connect.manifest("notebooks"), tmp_path)
    another = connect.start(
        cluster, connect.manifest("others", executor={"instances": 0}), tmp_path
    )
    assert server.sum(f"use_ssl=true;token={server.token}") == "5050"
    pods_token = token_of(kube.get("pod", "others-server")).decode()
    for options in ["", f";token={another.token}", f";token={pods_token}"]:
        assert "The token is missing or wrong" in server.sum(f"use_ssl=true{options}")
    assert "UNAVAILABLE" in server.sum("")

    status, pod = kube.get("sparkconn", "notebooks")["status"], kube.get("pod", "notebooks-server")
    assert (status["state"], status["executors"]) == ("Ready", {"running": 1})
    assert status["server"]["podIp"] == pod["status"]["podIP"]
    assert pod["metadata"]["labels"]["spark-role"] == "connect-server"
    seen = [
        pod,
        status,
        kube.get("sparkapp", "notebooks-server"),
        kube.kubectl("logs", "notebooks-server"),
    ]
    assert server.token not in json.dumps(seen) + operator.log()


def test_native_pods_pass_the_restricted_level_and_show_no_secret(cluster: Cluster) -> None:
    source = "raise ValueError('no jdbc:postgresql://db/a?password=hush')"
    spec = python_manifest(
        "restricted", source, settings={"spark.hadoop.fs.s3a.secret.key": "hush"}
    )
    level = "pod-security.kubernetes.io/enforce"
    kube.kubectl("label", "namespace", "default", f"{level}=restricted")
    try:
        application: Application = cluster.start(spec)
        assert "password=(redacted)" in application.failure()
    finally:
        kube.kubectl("label", "namespace", "default", f"{level}-")
    events = kube.until(
        "its events", lambda: "Failed" in str(found := application.events()) and found
    )
    assert "hush" not in json.dumps(
        [application.status(), application.pods(), events, operator.log()]
    )
