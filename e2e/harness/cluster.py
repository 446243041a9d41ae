"""One scenario's use of a cluster. It deletes what the scenario applied, and nothing else."""

from collections.abc import Iterator
from contextlib import contextmanager

from . import kube, operator
from .application import Application
from .kube import Object

PARENTS = {
    "ScheduledSparkApplication": "sparkoperator.k8s.io/scheduled-app-name",
    "SparkConnect": "sparkoperator.k8s.io/connect-name",
}


class Cluster:
    def __init__(self) -> None:
        self._applied: list[Object] = []
        self._applications: list[Application] = []
        self.metrics = operator.Metrics()
        # Node faults spare the operator, and a driver that is placed beside it.
        self.safe_node = kube.node_of(operator.pod())

    def apply(self, *objects: Object) -> list[Application]:
        """Applies them at once, and returns the applications among them."""
        self._applied += objects
        kube.apply(*objects)
        names = [kube.name_of(item) for item in objects if item["kind"] == "SparkApplication"]
        applications = list(map(Application, names))
        self._applications += applications
        return applications

    def start(self, manifest: Object) -> Application:
        return self.apply(manifest)[0]

    def spare_node(self) -> str:
        return next(n for n in map(kube.name_of, kube.select("nodes")) if n != self.safe_node)

    def victim(self, pods: list[Object]) -> Object:
        """One of the pods that is not on the safe node."""
        return next(pod for pod in pods if kube.node_of(pod) != self.safe_node)

    @contextmanager
    def drained(self, node: str, application: Application) -> Iterator[None]:
        """Cordons the node and evicts that application's pods from it."""
        selector = f"--pod-selector=sparkoperator.k8s.io/app-name={application.name}"
        try:
            kube.kubectl("drain", node, selector, "--force", "--delete-emptydir-data")
            yield
        finally:
            kube.kubectl("uncordon", node)

    def report(self) -> str:
        moved = {key: value for key, value in operator.Metrics().now().series.items() if value}
        counters = [f"{key} {value}" for key, value in moved.items() if "_bucket" not in key]
        present = set(map(kube.name_of, kube.select("sparkapp")))
        reports = [app.report() for app in self._applications if app.name in present]
        return "\n".join([*reports[-2:], operator.log(), *counters])

    def _orphans_have_gone(self) -> bool:
        """The applications of schedules and servers, and their pods, go by garbage collection."""
        if all(applied["kind"] not in PARENTS for applied in self._applied):
            return True
        return not any(kube.select("sparkapp,pods", "-l", label) for label in PARENTS.values())

    def clean_up(self) -> None:
        if self._applied:
            kube.delete(*self._applied)
            kube.until("their applications to go", self._orphans_have_gone)
        names = ",".join(application.name for application in self._applications)
        selector = f"--selector=sparkoperator.k8s.io/app-name in ({names})"
        kube.until("the pods to go", lambda: not (names and kube.select("pods", selector)))
