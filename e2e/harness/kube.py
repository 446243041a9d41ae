"""The cluster that KUBECONFIG names, through kubectl."""

import json
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

Object = dict[str, Any]
T = TypeVar("T")

OPERATOR_NAMESPACE = "firesteel"
# A guard against hanging, far above what any step takes. It is not a deadline.
PATIENCE = 300.0


class KubectlError(Exception):
    """What kubectl printed as it failed."""


def kubectl(*arguments: str, stdin: str = "", namespace: str = "default") -> str:
    command = ["kubectl", "--namespace", namespace, *arguments]
    done = subprocess.run(command, input=stdin, capture_output=True, text=True, timeout=PATIENCE)
    if done.returncode:
        raise KubectlError(done.stderr)
    return done.stdout


def apply(*objects: Object) -> None:
    kubectl("apply", "-f", "-", stdin=as_list(objects))


def delete(*objects: Object) -> None:
    kubectl("delete", "--ignore-not-found", "-f", "-", stdin=as_list(objects))


def get(kind: str, name: str) -> Object:
    found: Object = json.loads(kubectl("get", kind, name, "-o", "json"))
    return found


def select(kinds: str, *flags: str, namespace: str = "default") -> list[Object]:
    listed = json.loads(kubectl("get", kinds, *flags, "-o", "json", namespace=namespace))
    return list(listed["items"])


@contextmanager
def forwarded(pod: str, port: int, namespace: str = "default") -> Iterator[str]:
    """An address on loopback that leads to the pod's port."""
    command = ["kubectl", "--namespace", namespace, "port-forward", "--address=127.0.0.1"]
    with subprocess.Popen([*command, pod, f":{port}"], stdout=subprocess.PIPE, text=True) as tunnel:
        try:
            assert tunnel.stdout
            yield tunnel.stdout.readline().split()[2]
        finally:
            tunnel.kill()


def core_object(kind: str, name: str, **fields: object) -> Object:
    return {"apiVersion": "v1", "kind": kind, "metadata": {"name": name}, **fields}


def name_of(item: Object) -> str:
    return str(item["metadata"]["name"])


def node_of(pod: Object) -> str:
    return str(pod["spec"]["nodeName"])


def is_ready(item: Object) -> bool:
    """For a pod or a node. One that is being deleted is not."""
    conditions = {c["type"]: c["status"] for c in item["status"].get("conditions", [])}
    return conditions.get("Ready") == "True" and "deletionTimestamp" not in item["metadata"]


def mebibytes(pod: Object) -> float:
    """Its working set, which is what the kubelet holds against a limit."""
    time.sleep(20)  # The kubelet's figures lag.
    summary = kubectl("get", "--raw", f"/api/v1/nodes/{node_of(pod)}/proxy/stats/summary")
    pods = json.loads(summary)["pods"]
    usage = next(usage for usage in pods if usage["podRef"]["uid"] == pod["metadata"]["uid"])
    return float(usage["memory"]["workingSetBytes"]) / 2**20


def until(what: str, probe: Callable[[], T | None], patience: float = PATIENCE) -> T:
    """The first true value that `probe` returns."""
    end = time.monotonic() + patience
    while not (value := probe()):
        if time.monotonic() > end:
            raise TimeoutError(f"waited {patience:.0f} s for {what}")
        time.sleep(0.25)
    return value


def as_list(objects: Sequence[Object]) -> str:
    return json.dumps({"apiVersion": "v1", "kind": "List", "items": objects})
