"""ScheduledSparkApplication."""

from e2e.harness import kube
from e2e.harness.application import manifest
from e2e.harness.cluster import Cluster
from e2e.harness.kube import Object


def schedule(sql: str, **spec: object) -> Object:
    template = manifest("", sql)
    return template | {
        "kind": "ScheduledSparkApplication",
        "metadata": {"name": "nightly"},
        "spec": {"schedule": "@every 1s", "template": template["spec"], **spec},
    }


def status() -> Object:
    return dict(kube.get("scheduledsparkapp", "nightly").get("status", {}))


def runs() -> dict[str, Object]:
    selected = kube.select("sparkapp", "-l", "sparkoperator.k8s.io/scheduled-app-name=nightly")
    return {kube.name_of(run): run.get("status", {}) for run in selected}


def test_forbidden_runs_take_turns_and_old_ones_go(cluster: Cluster) -> None:
    spec, seen = schedule("SELECT 1;", concurrencyPolicy="Forbid"), set[str]()
    cluster.apply(spec)

    def has_run_thrice() -> bool:
        present = runs()
        assert sum("terminationTime" not in status for status in present.values()) <= 1
        seen.update(present)
        return len(seen) >= 3

    kube.until("three runs", has_run_thrice)
    spec["spec"]["suspend"] = True
    cluster.apply(spec)
    kube.until("the last", lambda: status()["pastSuccessfulRunNames"] == [status()["lastRunName"]])
    assert min(seen) not in runs()


def test_a_corrected_schedule_runs_and_replaces(cluster: Cluster) -> None:
    endless = "SELECT sum(id % 7) FROM range(1000000000000000);"
    cluster.apply(schedule(endless, schedule="61 * * * *"))
    kube.until("its refusal", lambda: status().get("scheduleState") == "FailedValidation")
    assert status()["reason"].startswith("spec.schedule: ")

    cluster.apply(schedule(endless, schedule="@every 3s", concurrencyPolicy="Replace"))
    first = kube.until("a run", runs)
    kube.until("the next", lambda: (now := runs()) and not now.keys() & first.keys())
    assert (status()["scheduleState"], status().get("reason")) == ("Scheduled", None)
