"""From Kubeflow's definitions and stored objects to Firesteel, and back.

KUBEFLOW_CRDS names the folder `crds` of Kubeflow's chart. The scenario deletes every application.
"""

import json
import os
from collections.abc import Iterator

import pytest

from e2e.harness import kube, operator
from e2e.harness.application import Application
from e2e.harness.kube import Object

DEFINITIONS = os.environ.get("KUBEFLOW_CRDS", "")
pytestmark = [
    pytest.mark.long,
    pytest.mark.testbed,
    pytest.mark.skipif(not DEFINITIONS, reason="KUBEFLOW_CRDS is not set"),
]


@pytest.fixture
def values() -> Iterator[str]:
    """Those of the release, which is uninstalled meanwhile."""
    installed = operator.helm("get", "values", operator.RELEASE, "-o", "json")
    operator.helm("uninstall", operator.RELEASE, "--wait")
    # The files are for a plain kubectl apply, whose annotation has a limit.
    for verb in ["delete", "apply", "delete"]:
        kube.kubectl(verb, "-f", str(operator.CHART / "crds"))
    yield installed
    install(installed)
    kube.kubectl("delete", "sparkapp", "--all")


def install(values: str) -> None:
    operator.helm(
        "upgrade", "--install", operator.RELEASE, operator.CHART, "-f-", "--wait", stdin=values
    )


def left_by_kubeflow(name: str, state: str, image: str, seconds: int) -> Application:
    """An application with its status and its driver pod, which sleeps that long."""
    spec = {"type": "Python", "image": image, "sparkVersion": "4.0.0", "driver": {}, "executor": {}}
    spec["mainApplicationFile"] = "local:///absent.py"
    identity = {"apiVersion": "sparkoperator.k8s.io/v1beta2", "kind": "SparkApplication"}
    kube.apply(identity | {"metadata": {"name": name}, "spec": spec})
    sleep = ["python3", "-c", f"import time; time.sleep({seconds})"]
    container = {"name": "spark-kubernetes-driver", "image": image, "command": sleep}
    pod = kube.core_object(
        "Pod", f"{name}-driver", spec={"restartPolicy": "Never", "containers": [container]}
    )
    owner = {"name": name, "uid": kube.get("sparkapp", name)["metadata"]["uid"], "controller": True}
    labels = {"app-name": name, "submission-id": name, "launched-by-spark-operator": "true"}
    pod["metadata"]["labels"] = {f"sparkoperator.k8s.io/{k}": v for k, v in labels.items()}
    pod["metadata"]["labels"]["spark-role"] = "driver"
    pod["metadata"]["ownerReferences"] = [identity | owner]
    kube.apply(pod)
    status = {"applicationState": {"state": state}, "submissionID": name, "executionAttempts": 1}
    status["driverInfo"] = {"podName": f"{name}-driver", "webUIPort": 4040}
    patch = json.dumps({"status": status})
    kube.kubectl("patch", "sparkapp", name, "--subresource=status", "--type=merge", "-p", patch)
    return Application(name)


def facts(application: Application) -> Object:
    status, [pod] = application.status(), application.pods()
    kept = ["submissionID", "executionAttempts", "driverInfo"]
    return {"pod": pod["metadata"]["uid"], **{name: status[name] for name in kept}}


def test_nothing_is_rerun_or_lost_either_way(values: str) -> None:
    kube.kubectl("create", "-f", DEFINITIONS)
    kube.kubectl("wait", "--for=condition=Established", "-f", DEFINITIONS)
    image = f"firesteel-python:{json.loads(values)['spark']['pythonImage']['tag']}"
    stored = [("done", "COMPLETED", 0), ("broken", "FAILED", 0), ("running", "RUNNING", 40)]
    applications = [left_by_kubeflow(name, state, image, sleep) for name, state, sleep in stored]
    before = list(map(facts, applications))

    install(values)
    kube.kubectl("wait", "--for=condition=Running", "sparkapp/running")
    applications[-1].completes()
    states = ["COMPLETED", "FAILED", "COMPLETED"]
    assert [application.state() for application in applications] == states
    assert list(map(facts, applications)) == before
    assert {application.status()["engine"] for application in applications} == {"JVM"}

    operator.helm("uninstall", operator.RELEASE, "--wait")
    kube.kubectl("replace", "-f", DEFINITIONS)
    for application in applications:
        # Kubeflow's schema must take each object as it now is.
        whole = json.dumps(kube.get("sparkapp", application.name))
        for part in [[], ["--subresource=status"]]:
            kube.kubectl(
                "replace", "--dry-run=server", "--validate=false", *part, "-f-", stdin=whole
            )
    assert [application.state() for application in applications] == states
    assert list(map(facts, applications)) == before
