"""Keeps a few applications running, strikes them, and judges each as it ends."""

import itertools
import random
import re
import subprocess
import time
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress

from e2e.harness import kube, testbed
from e2e.harness.application import Application
from e2e.harness.kube import KubectlError, Object

from .applications import Trial
from .faults import CONTROL_FAULTS, NODE_FAULTS, POD_FAULTS

AT_ONCE = 5
APPLICATIONS_PER_POD_FAULT = 3
APPLICATIONS_PER_LARGE_FAULT = 10
OWNER = "sparkoperator.k8s.io/app-name"


class Soak:
    def __init__(self, seed: str) -> None:
        self.faults: Counter[str] = Counter()
        self.mistakes: list[str] = []
        self.ended: list[Trial] = []
        self._draw = random.Random(seed)
        self._pod_faults = itertools.cycle(self._draw.sample(list(POD_FAULTS), len(POD_FAULTS)))
        self._running: dict[str, Trial] = {}
        # The node that is in a fault, and the fault.
        self._troubled: dict[str, str] = {}

    def run(self, trials: Sequence[Trial], nodes: list[str], large: list[str]) -> None:
        """Until all have ended. `large` are faults of the control plane and of those nodes."""
        waiting, owed, began = list(trials), [], 0
        large_faults = itertools.cycle(self._draw.sample(large, len(large)))
        large_owed, last = 0, None
        with ThreadPoolExecutor(1) as background:
            while waiting or self._running:
                # The API server may be restarting.
                with suppress(KubectlError):
                    pods = self._look()
                    while waiting and len(self._running) < AT_ONCE:
                        kube.apply(waiting[0].manifest)
                        trial, began = waiting.pop(0), began + 1
                        trial.started, self._running[trial.name] = time.monotonic(), trial
                        if large and began % APPLICATIONS_PER_POD_FAULT == 0:
                            owed.append(next(self._pod_faults))
                        large_owed += bool(large and began % APPLICATIONS_PER_LARGE_FAULT == 5)
                    owed = [fault for fault in owed if not self._strike(fault, pods)]
                if large_owed and (not last or last.done()):
                    _finish(last)
                    node, seconds = self._draw.choice(nodes), self._draw.uniform(3, 25)
                    last = background.submit(self._trouble, next(large_faults), node, seconds)
                    large_owed -= 1
                time.sleep(0.5)
            _finish(last)

    def _look(self) -> list[Object]:
        """Judges the applications that have ended, and gives the pods of the others."""
        found = kube.select("sparkapp,pods", "--request-timeout=10s")
        for resource in found:
            name = resource["metadata"].get("labels", {}).get(OWNER, kube.name_of(resource))
            if not (trial := self._running.get(name)):
                continue
            if resource["kind"] != "Pod":
                self._judge(trial, resource.get("status", {}).get("applicationState", {}))
            elif _role(resource) == "driver" and (fault := self._troubled.get(_node(resource))):
                trial.excuses.add(NODE_FAULTS[fault])
        pods = [resource for resource in found if resource["kind"] == "Pod"]
        return [pod for pod in pods if pod["metadata"]["labels"].get(OWNER) in self._running]

    def _judge(self, trial: Trial, ending: Object) -> None:
        mistake = None
        if ending.get("state") == "FAILED":
            trial.error = ending["errorMessage"]
            print(f"{trial.name} failed: {trial.error}", flush=True)
            if not any(re.search(excuse, ending["errorMessage"]) for excuse in trial.excuses):
                mistake = f"nothing explains its failure, among {trial.excuses}: {trial.error}"
        elif time.monotonic() - trial.started > kube.PATIENCE:
            mistake = trial.error = f"it hangs in {ending}"
        elif ending.get("state") == "COMPLETED":
            try:
                log = kube.kubectl("logs", f"{trial.name}-driver", "--request-timeout=2s")
            except KubectlError as error:
                # Its node may be away, or a fault may have deleted it just as it ended.
                if "NotFound" not in str(error):
                    return
            else:
                if not re.search(rf"answer\W+{trial.answer}\b", log):
                    mistake = f"it did not print {trial.answer}"
        else:
            return
        if mistake:
            self.mistakes.append(f"{trial.name}: {mistake}")
            print(self.mistakes[-1], Application(trial.name).report(), flush=True)
        kube.kubectl("delete", "sparkapp", trial.name, "--wait=false", "--ignore-not-found")
        self.ended.append(self._running.pop(trial.name))

    def _strike(self, name: str, pods: list[Object]) -> bool:
        fault = POD_FAULTS[name]
        victims = [pod for pod in pods if _role(pod) == fault.role and kube.is_ready(pod)]
        victims = [pod for pod in victims if self._troubled.get(_node(pod)) != "stop-node"]
        if not victims:
            return False
        pod = self._draw.choice(victims)
        trial = self._running[pod["metadata"]["labels"][OWNER]]
        try:
            has_struck = fault.strike(pod, self._draw)
        except (FileNotFoundError, subprocess.CalledProcessError):  # It has just gone.
            return False
        if has_struck:
            trial.excuses.update(filter(None, [fault.excuse]))
            self._count(name, kube.name_of(pod))
        return has_struck

    def _trouble(self, fault: str, node: str, seconds: float) -> None:
        self._count(fault, "" if fault in CONTROL_FAULTS else f"{node} for {seconds:.0f} s")
        if fault in CONTROL_FAULTS:
            CONTROL_FAULTS[fault]()
            return
        self._troubled[node] = fault
        with testbed.fault(fault, node):
            time.sleep(seconds)
        del self._troubled[node]

    def _count(self, fault: str, victim: str) -> None:
        self.faults[fault] += 1
        print(time.strftime("%X"), f"[{len(self.ended)} ended] {fault} {victim}", flush=True)


def _finish(fault: Future[None] | None) -> None:
    if fault:
        fault.result()


def _role(pod: Object) -> str:
    return str(pod["metadata"]["labels"].get("firesteel-role"))


def _node(pod: Object) -> str:
    return str(pod["spec"].get("nodeName"))
