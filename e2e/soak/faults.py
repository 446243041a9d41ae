"""The soak's faults. Those of pods return False if they found nothing to strike."""

import os
import random
import subprocess
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from e2e.harness import kube, operator, testbed
from e2e.harness.kube import Object

from .applications import SHUFFLE_VOLUME


@dataclass(frozen=True)
class PodFault:
    role: str
    strike: Callable[[Object, random.Random], bool]
    # What its application may then fail with.
    excuse: str | None = None


def kill(pod: Object, _: random.Random | None = None) -> bool:
    try:
        testbed.kill_container(pod)
    except subprocess.CalledProcessError:
        return False
    return True


def delete(pod: Object, draw: random.Random) -> bool:
    abrupt = draw.choice([[], ["--force", "--grace-period=0"]])
    kube.kubectl("delete", "pod", kube.name_of(pod), "--wait=false", *abrupt)
    return True


def shuffle_disk(pod: Object) -> Path:
    volumes = f"var/lib/kubelet/pods/{pod['metadata']['uid']}/volumes/kubernetes.io~empty-dir"
    return testbed.root_of(kube.node_of(pod)) / volumes / SHUFFLE_VOLUME


def fill_disk(pod: Object, draw: random.Random) -> bool:
    """For a moment, or for good."""
    filler = shuffle_disk(pod) / "filler"
    with filler.open("wb", buffering=0) as file, suppress(OSError):
        for _ in range(64):
            file.write(bytes(1 << 20))
    if draw.random() < 0.5:
        time.sleep(2)
        filler.unlink(missing_ok=True)
    return True


def damage(change: Callable[[Path, int], None]) -> Callable[[Object, random.Random], bool]:
    def strike(pod: Object, draw: random.Random) -> bool:
        files = [file for file in shuffle_disk(pod).glob("*/shuffle/*") if file.stat().st_size]
        for file in files:
            change(file, draw.randrange(file.stat().st_size))
        # Only a restart reads an index.
        if files and draw.random() < 0.3:
            kill(pod)
        return bool(files)

    return strike


def flip_bit(file: Path, place: int) -> None:
    with file.open("r+b", buffering=0) as stream:
        flipped = os.pread(stream.fileno(), 1, place)[0] ^ (1 << place % 8)
        os.pwrite(stream.fileno(), bytes([flipped]), place)


POD_FAULTS = {
    "executor killed": PodFault("executor", kill),
    "executor deleted": PodFault("executor", delete),
    "driver killed": PodFault("driver", kill, "ExitCode: 137"),
    "driver deleted": PodFault("driver", delete, "was deleted|driver pod not found"),
    "shuffle disk filled": PodFault("executor", fill_disk, "No space left on device"),
    "shuffle files truncated": PodFault("executor", damage(os.truncate)),
    "shuffle bits flipped": PodFault("executor", damage(flip_bit)),
}

# What an application may fail with if its driver is on the node.
NODE_FAULTS = {
    "stop-node": "driver pod .*(ExitCode|has not been ready|ContainerStatusUnknown|never started)",
    "cut-node": "has not been ready|spark.firesteel.write.lease",
    "slow-node": "spark.firesteel.write.lease",
}

CONTROL_FAULTS: dict[str, Callable[[], object]] = {
    "operator killed": lambda: kill(operator.pod()),
    "API server restarted": testbed.restart_api_server,
}
