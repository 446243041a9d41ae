"""Loads into PostgreSQL, Delta and Parquet on the cluster, under faults. Every row lands once."""

import subprocess
import threading
import time
import uuid
from itertools import count
from textwrap import dedent

import pytest

from e2e.harness import kube, proxy, testbed
from e2e.harness.application import Application, python_manifest
from e2e.harness.cluster import Cluster
from e2e.harness.kube import Object
from e2e.harness.loads import ROWS, UNDER_FAULTS, strike
from e2e.harness.sinks import KINDS, Sinks

pytestmark = pytest.mark.testbed

LEASE_SECONDS = 2
# After its commit a Delta write reads the log for a checkpoint, and each run makes that longer.
MOST_STEPS = 40
# What a driver first sends once it has its winners.
PUBLISHES = {"jdbc": b"BEGIN", "delta": b"/placed", "parquet": b"PUT /BUCKET/parquet/_publishing"}


def loader(
    sinks: Sinks, source: str, node: str, executors: int, port: int | None = None, proxied: str = ""
) -> Object:
    """The source has `save`. One kind may be behind a proxy."""
    text = sinks.saver(port if proxied == "jdbc" else None) + dedent(source)
    settings = sinks.s3.settings(None if proxied == "jdbc" else port)
    name = f"load-{uuid.uuid4().hex[:8]}"
    return python_manifest(name, text, settings, executors=executors, driver_node=node)


@pytest.mark.parametrize(
    "seed",
    [
        pytest.param(seed, marks=pytest.mark.long if seed else pytest.mark.sampled)
        for seed in range(10)
    ],
)
def test_copies_kills_and_a_healed_node_double_no_row(
    cluster: Cluster, sinks: Sinks, seed: int
) -> None:
    source = f"""
        import time
        from concurrent.futures import ThreadPoolExecutor

        def slowly(batches):
            for batch in batches:
                yield batch
                end = time.process_time() + 0.05
                while time.process_time() < end:
                    pass

        def load(kind):
            sc.setLocalProperty("spark.scheduler.pool", kind)
            rows = spark.range(0, {ROWS}, 1, 12).selectExpr("id", "string(id) AS text")
            save(rows.mapInArrow(slowly, rows.schema), kind, "append")

        sc.range(3, numSlices=3).barrier().mapPartitions(list).count()
        print("loading")
        with ThreadPoolExecutor(3) as threads:
            list(threads.map(load, ["jdbc", "delta", "parquet"]))
    """
    spec = loader(sinks, source, cluster.safe_node, 3)
    spec["spec"]["sparkConf"] |= UNDER_FAULTS
    strike(cluster, cluster.start(spec), seed)
    assert cluster.metrics.growth().total("firesteel_executor_restarts_total") >= 1
    assert [sinks.ids(kind) == list(range(ROWS)) for kind in KINDS] == [True] * 3


def kill_at(step: int, application: Application, relay: proxy.Proxy, first: bytes) -> bool:
    """Kills the driver at that message of its publishing. False if it has ended before that."""
    pods = application.until("the driver", lambda: application.running("driver"))
    sent: list[bytes] = []
    # The driver has several connections, each with a thread of the proxy.
    watching, killed = threading.Lock(), threading.Event()

    def watch(data: bytes) -> None:
        with watching:
            sent.extend([data] if sent or first in data else [])
            if len(sent) != step + 1:
                return
            try:
                testbed.kill_container(pods[0])
            except subprocess.CalledProcessError:
                # A last message needs no answer, so the driver may have exited. One that still
                # needs an answer gets none until this returns, and so cannot complete.
                application.completes()
            else:
                killed.set()

    relay.watch = watch
    kube.until("its end", application.has_ended)
    with watching:
        relay.watch = lambda _: None
    return killed.is_set()


@pytest.mark.sampled
@pytest.mark.parametrize("mode", ["overwrite", "append"])
@pytest.mark.parametrize("kind", KINDS)
def test_a_rerun_after_the_driver_dies_at_any_step_leaves_each_row_once(
    cluster: Cluster, sinks: Sinks, long: bool, kind: str, mode: str
) -> None:
    def start(version: int) -> Application:
        options = f", txnAppId='load', txnVersion={version}" if mode == "append" else ""
        source = f"""
            __import__("time").sleep(1)
            save(spark.range({version}00, {version + 1}00, 1, 2), "{kind}", "{mode}"{options})
        """.replace("range(000", "range(0")
        spec = loader(sinks, source, cluster.safe_node, 1, relay.port, kind)
        spec["spec"]["sparkConf"]["spark.firesteel.write.lease"] = f"{LEASE_SECONDS}s"
        return cluster.start(spec)

    def rows(version: int) -> list[int]:
        return list(range(0 if mode == "append" else version * 100, version * 100 + 100))

    first = PUBLISHES[kind].replace(b"BUCKET", sinks.bucket.encode())
    uploads = sinks.s3.open_uploads()
    with proxy.before(sinks.postgres.port if kind == "jdbc" else sinks.s3.port) as relay:
        start(0).completes()
        for version, step in enumerate(count(0, 1 if long else 9), 1):
            was_killed = kill_at(step, start(version), relay, first)
            assert kind == "parquet" or sinks.ids(kind) in (rows(version - 1), rows(version))
            start(version).completes()
            assert sinks.ids(kind) == rows(version), f"after step {step}"
            if not was_killed or step >= MOST_STEPS:
                break
        print(f"{kind} {mode}: killed at {version - 1} steps")
        assert version > 1
        time.sleep(LEASE_SECONDS)
        start(version + 1).completes()
    assert (sinks.leftovers(), sinks.s3.open_uploads()) == ([], uploads)
