"""Broadcasts, accumulators, caches, checkpoints and added files."""

import importlib
import zipfile
from pathlib import Path

from pyspark import AccumulatorParam, SparkContext, SparkFiles, StorageLevel


class Sets(AccumulatorParam):
    def zero(self, _):
        return set()

    def addInPlace(self, ours, theirs):
        return ours | theirs


sc = SparkContext(appName="sharing")
numbers = sc.parallelize(range(100), 4)

squares = sc.broadcast({n: n * n for n in range(200_000)})
print(numbers.map(lambda n: squares.value[n]).sum(), squares.value[9])

calls, seen = sc.accumulator(0), sc.accumulator(set(), Sets())


def counted(n):
    calls.add(1)
    return n


numbers.foreach(lambda n: seen.add({n % 3}))
print(seen.value)

for level in [StorageLevel.MEMORY_ONLY, StorageLevel.DISK_ONLY]:
    kept = numbers.map(counted).persist(level)
    print(kept.sum(), kept.map(counted).max(), calls.value, kept.getStorageLevel())
    print(kept.unpersist().count(), calls.value)

shuffled = numbers.map(counted).map(lambda n: (n % 2, n)).groupByKey()
print(shuffled.count(), shuffled.count(), calls.value)

sc.setCheckpointDir("checkpoints")
saved = numbers.map(counted)
saved.checkpoint()
print(saved.isCheckpointed(), saved.count(), saved.isCheckpointed(), calls.value)
print(saved.glom().map(sum).collect(), calls.value)

Path("greeting.txt").write_text("hello")
with zipfile.ZipFile("tools.zip", "w") as tools:
    tools.writestr("doubling.py", "def double(n): return 2 * n")
sc.addFile("greeting.txt")
sc.addPyFile("tools.zip")
sc.addArchive("tools.zip#unpacked")
print(numbers.map(importlib.import_module("doubling").double).sum())
print(numbers.map(lambda _: Path(SparkFiles.get("greeting.txt")).read_text()).first())
print(numbers.map(lambda _: Path(SparkFiles.get("unpacked/doubling.py")).exists()).first())
