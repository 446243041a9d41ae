"""The soak's applications. Each keeps a shuffle, waits, checks it and appends ids of its own."""

import random
from dataclasses import dataclass, field
from pathlib import Path
from textwrap import dedent

from e2e.harness.application import manifest, python_manifest, share
from e2e.harness.jobs import Job
from e2e.harness.kube import Object
from e2e.harness.sinks import KINDS, Sinks

ROWS = 6000
GROUPS = 97
LEASE_SECONDS = 20
FOLDER = "folder"
DESTINATIONS = [*KINDS, FOLDER]
SHUFFLE_VOLUME = "spark-local-dir-1"

SQL = """
    CACHE TABLE kept AS SELECT /*+ REPARTITION(4) */ id FROM range({first}, {end}, 1, 3);
    {pause}
    SELECT 'answer', sum(n * total) FROM (
      SELECT count(*) AS n, sum(b.id) AS total FROM kept a JOIN kept b USING (id)
      GROUP BY id % {groups});
    CREATE TEMPORARY VIEW target (id BIGINT) USING {format} OPTIONS (path '{path}');
    INSERT INTO target SELECT id FROM kept;
"""
FRAMES = """
    from pyspark.sql import Window, functions as sf
    kept = spark.range({first}, {end}, 1, 3).repartition(4).cache()
    kept.count()
    time.sleep({pause})
    n = sf.count("*").over(Window.partitionBy(sf.col("id") % {groups}))
    answer = kept.withColumn("n", n).agg(sf.sum(sf.col("n") * sf.col("id"))).first()[0]
"""
RDDS = """
    pairs = sc.range({first}, {end}, 1, 3).repartition(3).keyBy(lambda id: id % {groups})
    pairs = pairs.partitionBy(4)
    counts = pairs.mapValues(lambda _: 1).reduceByKey(int.__add__, 2)
    counts.count()
    time.sleep({pause})
    answer = pairs.join(counts, 3).map(lambda pair: pair[1][0] * pair[1][1]).sum()
    kept = pairs.values().map(lambda id: (id,)).toDF("id bigint")
"""
ENDING = """
    print("answer", answer)
    options = {{"txnAppId": "{name}", "txnVersion": 1}}
    if "{destination}" == "folder":
        kept.write.save("{folder}", "parquet", "append", **options)
    else:
        save(kept, "{destination}", "append", **options)
"""


@dataclass
class Trial:
    """One application, and what became of it."""

    number: int
    destination: str
    manifest: Object = field(repr=False)
    started: float = 0
    # Patterns of the causes that the faults which have struck it could give.
    excuses: set[str] = field(default_factory=set)
    error: str | None = None

    @property
    def name(self) -> str:
        return name_of(self.number)

    @property
    def ids(self) -> range:
        return ids_of(self.number)

    @property
    def answer(self) -> int:
        groups = [self.ids[start::GROUPS] for start in range(GROUPS)]
        return sum(len(group) * sum(group) for group in groups)


def name_of(number: int) -> str:
    return f"soak-{number}"


def ids_of(number: int) -> range:
    return range(number * ROWS, (number + 1) * ROWS)


@dataclass(frozen=True)
class Maker:
    sinks: Sinks
    folder: Path
    # SQL has no way to sleep.
    busy: Job

    def make(self, number: int, draw: random.Random, destination: str | None = None) -> Trial:
        name, ids = name_of(number), ids_of(number)
        source = FRAMES if destination else draw.choice([SQL, FRAMES, RDDS])
        destination = destination or draw.choice(DESTINATIONS[source == SQL :])
        values = {"first": ids.start, "end": ids.stop, "groups": GROUPS, "name": name}
        settings = self.sinks.s3.settings() | {
            "spark.firesteel.write.lease": f"{LEASE_SECONDS}s",
            "spark.speculation": draw.choice(["true", "false"]),
        }
        if source == SQL:
            path = f"s3a://{self.sinks.bucket}/{destination}"
            text = SQL.format(
                pause=self.busy.sql,
                format="delta" if destination == "delta" else "parquet",
                path=self.folder if destination == FOLDER else path,
                **values,
            )
            spec = manifest(name, text, settings=settings)
        else:
            text = (source + ENDING).format(
                pause=draw.uniform(1, 3), destination=destination, folder=self.folder, **values
            )
            spec = python_manifest(name, f"import time{self.sinks.saver()}{dedent(text)}", settings)
            if draw.random() < 0.5:
                retries = {"onFailureRetries": 3, "onFailureRetryInterval": 1}
                spec["spec"]["restartPolicy"] = {"type": "OnFailure", **retries}
        share(spec, self.folder)
        # Small, so that it can be filled.
        disk = {"name": SHUFFLE_VOLUME, "emptyDir": {"medium": "Memory", "sizeLimit": "32Mi"}}
        spec["spec"]["volumes"].append(disk)
        executor = spec["spec"]["executor"]
        executor["volumeMounts"].append({"name": SHUFFLE_VOLUME, "mountPath": "/shuffle"})
        executor["instances"] = draw.choice([1, 2, 2])
        return Trial(number, destination, spec)
