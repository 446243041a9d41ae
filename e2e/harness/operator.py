"""The installed operator: its leading pod, its metrics and its Helm release."""

import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

from . import kube
from .kube import OPERATOR_NAMESPACE, Object

METRICS_PORT = 8080
RELEASE = "firesteel"
CHART = Path(__file__).parents[2] / "charts/firesteel"


def pod() -> Object:
    """The replica that leads."""

    def leader() -> Object | None:
        selector = "--selector=app.kubernetes.io/name=firesteel"
        found = kube.select("leases,pods", selector, namespace=OPERATOR_NAMESPACE)
        holder = found[0]["spec"].get("holderIdentity")
        return next(
            (
                replica
                for replica in found[1:]
                if kube.name_of(replica) == holder and kube.is_ready(replica)
            ),
            None,
        )

    return kube.until("the operator's leader", leader)


def log() -> str:
    return kube.kubectl("logs", "--tail=60", kube.name_of(pod()), namespace=OPERATOR_NAMESPACE)


def helm(*arguments: str | Path, stdin: str = "") -> str:
    command = ["helm", "--namespace", OPERATOR_NAMESPACE, *arguments]
    return subprocess.check_output(command, input=stdin, text=True, timeout=kube.PATIENCE)


@dataclass(frozen=True)
class Sample:
    """One scrape: the value of each series, such as `name{label="value"}`."""

    series: dict[str, float]

    def total(self, name: str, **labels: str) -> float:
        """The sum of the metric's series that have these labels."""
        family = {key: value for key, value in self.series.items() if key.split("{")[0] == name}
        assert family, f"the operator has no metric named {name}"
        wanted = [f'{label}="{value}"' for label, value in labels.items()]
        return sum(value for key, value in family.items() if all(pair in key for pair in wanted))


class Metrics:
    """Follows the operator's current leader from now on."""

    def __init__(self) -> None:
        name = kube.name_of(pod())
        self._path = f"/api/v1/namespaces/{OPERATOR_NAMESPACE}/pods/{name}:{METRICS_PORT}/proxy"
        self._start = self.now()

    def now(self) -> Sample:
        text = kube.kubectl("get", "--raw", f"{self._path}/metrics")
        lines = re.findall(r"^([^#].*) (\S+)$", text, re.MULTILINE)
        return Sample({series: float(value) for series, value in lines})

    def growth(self) -> Sample:
        """How far each series has moved."""
        before = self._start.series
        return Sample({key: now - before.get(key, 0) for key, now in self.now().series.items()})
