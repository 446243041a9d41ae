"""The web UI in Chromium, the event log, and `firesteel report`."""

import json
import re
import shutil
import socket
import subprocess
import urllib.error
import urllib.request
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pytest
from playwright.sync_api import Page, sync_playwright

from e2e.harness import kube, servers
from e2e.harness.application import Application, python_manifest, share
from e2e.harness.cluster import Cluster
from e2e.harness.command import Command
from e2e.ports import free_port
from e2e.workloads import peers

pytestmark = pytest.mark.testbed

NAME = "<script>alert(1)</script>"
# One task fails once, and one is slow at first, so that it gets a copy.
PROGRAM = f"""
import os, sys, time
from pyspark import TaskContext

def uneven(batches):
    task = TaskContext.get()
    first = task.partitionId() if task.attemptNumber() == 0 else None
    time.sleep(600 if first == 5 else 0.1)
    if first == 2:
        raise OSError("<b>unlucky</b>")
    yield from batches

sales = spark.range(0, 120_000, 1, 12).selectExpr("id % 100 AS shop", "id AS amount")
shops = spark.range(100).selectExpr("id AS shop", "id % 4 AS region")
sc.setJobDescription("{NAME}")
sales.mapInArrow(uneven, sales.schema).join(shops, "shop").groupBy("region").count().collect()
sc.setJobDescription(None)
sc.range(10).count()
print("see", sc.uiWebUrl)
while not os.path.exists(sys.argv[1]):
    time.sleep(0.1)
"""
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


@dataclass(frozen=True)
class Run:
    application: Application
    folder: Path

    def log(self) -> Path:
        """Ends the program."""
        (self.folder / "stop").touch()
        self.application.completes()
        [file] = (self.folder / "logs").iterdir()
        return file


@pytest.fixture
def run(cluster: Cluster, out: Path) -> Run:
    settings = {"spark.eventLog.dir": f"{out}/logs", "spark.speculation": "true"}
    spec = python_manifest("sales", PROGRAM, settings | {"spark.my.password": "hush"})
    spec["spec"]["arguments"] = [str(out / "stop")]
    spec["spec"]["executor"]["instances"] = 2
    share(spec, out)
    application = cluster.start(spec)
    application.until(
        "its jobs",
        lambda: application.running("driver") and "see http://localhost:4040" in application.log(),
    )
    return Run(application, out)


@pytest.fixture
def page() -> Iterator[Page]:
    quiet = ["--disable-background-networking", "--disable-component-update", "--no-proxy-server"]
    with sync_playwright() as browsers:
        browser = browsers.chromium.launch(executable_path=shutil.which("chromium"), args=quiet)
        yield browser.new_page(viewport={"width": 1180, "height": 820})


def check_pages(page: Page, url: str) -> None:
    page.goto(url)
    assert page.get_by_role("link", name=re.compile(r"count at \S+:\d+")).is_visible()
    assert "(redacted)" in page.inner_text("body")
    assert "hush" not in page.content()
    page.get_by_role("link", name=NAME).click()
    assert page.inner_text("pre.description:visible") == NAME
    assert page.locator("script, main b").count() == 0
    assert page.locator("svg.dag:visible g").count() >= 2
    bars = page.locator("svg.timeline:visible")
    assert "<b>unlucky</b>" in str(bars.locator("rect.failed").text_content())
    assert bars.locator("rect.retry").count() == 1
    assert bars.locator("rect.copy").count() >= 1
    assert re.search(r"Range\s+120,000\s+\d", page.inner_text("main"))


@pytest.mark.chromium
def test_the_ui_and_the_report_show_the_same_pages(
    command: Command, run: Run, page: Page, tmp_path: Path
) -> None:
    with kube.forwarded("sales-driver", 4040) as address:
        check_pages(page, f"http://{address}")
        page.screenshot(path=tmp_path / "job.png")
        with pytest.raises(urllib.error.HTTPError, match="403"):
            DIRECT.open(urllib.request.Request(page.url, headers={"Host": "another.example"}))

    command.run("report", run.log(), "-o", tmp_path / "report.html")
    check_pages(page, (tmp_path / "report.html").as_uri())


@pytest.mark.long
def test_sparks_history_server_opens_the_log(run: Run) -> None:
    name, port = run.log().name.removeprefix("eventlog_v2_"), free_port(servers.host())
    options = f"-Dspark.history.fs.logDirectory={run.folder}/logs -Dspark.history.ui.port={port}"
    variables = {"SPARK_HISTORY_OPTS": options, "SPARK_LOCAL_IP": "127.0.0.1"}
    line = ["spark-class", "org.apache.spark.deploy.history.HistoryServer"]

    def ask(path: str) -> Any:  # noqa: ANN401
        try:
            with DIRECT.open(f"http://127.0.0.1:{port}/api/v1/applications/{name}{path}") as reply:
                return json.load(reply)
        except OSError:  # It is still starting.
            return None

    with subprocess.Popen(line, env=peers.environment("spark") | variables) as server:
        try:
            assert kube.until("the History Server", lambda: ask(""))["attempts"][0]["completed"]
            assert {job["status"] for job in ask("/jobs")} == {"SUCCEEDED"}
            [stage] = [stage for stage in ask("/stages") if stage["numFailedTasks"]]
            assert (stage["numCompleteTasks"], stage["numKilledTasks"]) >= (12, 1)
            assert [query["description"] for query in ask("/sql")] == [NAME]
            assert {executor["id"] for executor in ask("/allexecutors")} >= {"1", "2"}
        finally:
            server.terminate()


def test_a_pods_ui_is_open_to_the_network_only_if_the_manifest_asks(cluster: Cluster) -> None:
    source = "sc.range(9).count(); print('up'); __import__('time').sleep(600)"
    specs = [python_manifest(name, source) for name in ["closed", "open"]]
    specs[1]["spec"]["sparkUIOptions"] = {"servicePort": 80}
    closed, opened = cluster.apply(*specs)

    def await_job(application: Application) -> None:
        application.until(
            "its job", lambda: application.running("driver") and "up" in application.log().split()
        )

    await_job(closed)
    await_job(opened)

    address = opened.status()["driverInfo"]["webUIAddress"].replace(":", ".cluster.local:")
    assert b"count at " in DIRECT.open(f"http://{address}").read()
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection((closed.pods("driver")[0]["status"]["podIP"], 4040))
