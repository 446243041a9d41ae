"""PySpark programs under `firesteel submit`."""

import subprocess
import sys
import tarfile
import venv
import zipfile
from pathlib import Path

import pyspark
import pytest

from e2e.harness import kube
from e2e.harness.command import Command
from e2e.workloads.programs import FEW_PARTITIONS, PROGRAMS, PYSPARK_EXAMPLES, printed_by_spark

EXAMPLES = Path(pyspark.__file__).parent / "examples/src/main/python"
START = "import os, sys, time\nfrom pyspark import *\nsc = SparkContext()\n"

each_program = pytest.mark.parametrize("program", PROGRAMS, ids=lambda path: path.stem)


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)


def submit(command: Command, source: str, *flags: str) -> subprocess.CompletedProcess[str]:
    Path("app.py").write_text(START + source)
    line = [str(command.program), "submit", *flags, "app.py"]
    return subprocess.run(line, capture_output=True, text=True, timeout=kube.PATIENCE)


@each_program
@pytest.mark.parametrize("master", ["local[2]", "local-cluster[2,1,1024]"])
def test_a_program_prints_what_spark_prints(command: Command, program: Path, master: str) -> None:
    expected = program.with_suffix(".txt").read_text()
    assert command.run("submit", "--master", master, program) == expected


@each_program
@pytest.mark.long
def test_spark_still_prints_that(program: Path) -> None:
    assert printed_by_spark(program) == program.with_suffix(".txt").read_text()


@pytest.mark.parametrize(("example", "expected"), PYSPARK_EXAMPLES.items())
def test_pysparks_own_example_runs(command: Command, example: str, expected: str) -> None:
    flags = [f"--conf={key}={value}" for key, value in FEW_PARTITIONS.items()]
    assert expected in command.run("submit", *flags, EXAMPLES / f"{example}.py")


@pytest.mark.parametrize(
    ("example", "lines", "arguments", "expected"),
    [
        ("wordcount", "a b\nb", [], "b: 2"),
        ("sort", "10 9\n2", [], "2\n9\n10\n"),
        ("pagerank", "a b\nb a", ["3"], "a has rank: 1.0."),
        ("kmeans", "0 0\n0 2", ["1", "0.1"], "Final centers: [array([0., 1.])]"),
    ],
)
def test_pysparks_own_example_reads_a_file(
    command: Command, example: str, lines: str, arguments: list[str], expected: str
) -> None:
    Path("input.txt").write_text(lines)
    assert expected in command.run("submit", EXAMPLES / f"{example}.py", "input.txt", *arguments)


def test_a_workers_error_reaches_the_driver_with_its_traceback(command: Command) -> None:
    done = submit(command, "sc.range(3).map(lambda n: print('working') or {}[n]).count()")
    assert (done.returncode, done.stdout) == (1, "")
    for expected in ["working", 'app.py", line 4, in <lambda>', "KeyError"]:
        assert expected in done.stderr


def test_the_programs_exit_code_is_the_commands(command: Command) -> None:
    assert submit(command, "sys.exit(7)").returncode == 7


@pytest.mark.parametrize(
    ("call", "name"),
    [("sc._jvm.com.example.Tool.run()", "com.example.Tool"), ("sc.sequenceFile('a')", "sequence")],
)
def test_a_call_that_needs_a_jvm_is_named(command: Command, call: str, name: str) -> None:
    last_line = submit(command, call).stderr.splitlines()[-1]
    assert name in last_line
    assert "needs a JVM" in last_line


def test_the_connect_client_is_not_loaded(command: Command) -> None:
    source = "sc.range(3).count(); print([m for m in sys.modules if 'grpc' in m or 'pandas' == m])"
    assert submit(command, source).stdout == "[]\n"


@pytest.mark.parametrize("fault", ["os._exit(3)", "[b'x' * 2**20 for _ in range(2000)]"])
def test_a_worker_that_crashes_or_leaks_costs_one_attempt(command: Command, fault: str) -> None:
    source = f"print(sc.range(1).map(lambda _: TaskContext.get().attemptNumber() or {fault}).sum())"
    assert submit(command, source, "--master=local-cluster[1,1,256]").stdout == "1\n"


def test_workers_are_reused(command: Command) -> None:
    source = "print(len(set(sc.range(0, 50, 1, 50).map(lambda _: os.getpid()).collect())))"
    assert submit(command, source, "--master=local[1]").stdout == "1\n"


def test_a_killed_command_leaves_no_python_behind(command: Command) -> None:
    task = "lambda _: (print(os.getpid(), driver), time.sleep(3600))"
    Path("app.py").write_text(f"{START}driver = os.getpid()\nsc.range(1).foreach({task})")
    with subprocess.Popen([command.program, "submit", "app.py"], stderr=subprocess.PIPE) as running:
        assert running.stderr
        processes = [Path("/proc", pid.decode()) for pid in running.stderr.readline().split()]
        assert [process.exists() for process in processes] == [True, True]
        running.kill()
    kube.until(
        "them to end", lambda: not any((process / "exe").exists() for process in processes), 30
    )


def test_a_full_cache_evicts_and_recomputes(command: Command) -> None:
    source = (
        "rows = sc.range(0, 8, 1, 8).map(lambda n: print('made') or os.urandom(2**20)).cache()\n"
        "print(rows.count(), rows.count())"
    )
    for size, made in [("100m", range(8, 9)), ("3m", range(9, 17))]:
        done = submit(command, source, "--master=local[1]", f"-cspark.firesteel.cache.size={size}")
        assert done.stdout == "8 8\n"
        assert done.stderr.count("made") in made


def test_a_damaged_cached_partition_is_computed_again(command: Command) -> None:
    source = (
        "rows = sc.range(0, 1000, 1, 1).cache()\n"
        "rows.count()\n"
        "from pathlib import Path\n"
        "(block,) = [it for it in Path('local').rglob('block-*') if it.stat().st_size > 1000]\n"
        "block.write_bytes(block.read_bytes().replace(b'M\\xe7\\x03', b'M\\x00\\x00'))\n"
        "print(rows.sum())"
    )
    Path("local").mkdir()
    done = submit(command, source, "--master=local[1,2]", f"-cspark.local.dir={Path.cwd()}/local")
    assert done.stdout == "499500\n"


def test_workers_can_run_in_a_packed_environment(command: Command) -> None:
    venv.create("env", symlinks=True)
    [packages] = Path("env").glob("lib/*/site-packages")
    (packages / "outer.pth").write_text(str(Path(pyspark.__file__).parents[1]))
    (packages / "packed.py").write_text("NAME = 'packed'")
    with tarfile.open("env.tar.gz", "w:gz") as archive:
        archive.add("env", ".")
    flags = [
        "--archives=env.tar.gz#environment",
        "-cspark.pyspark.python=./environment/bin/python",
        f"-cspark.pyspark.driver.python={sys.executable}",
    ]
    source = "print(sc.range(1).map(lambda _: __import__('packed').NAME).collect())"
    assert submit(command, source, *flags).stdout == "['packed']\n"


def test_a_dataframe_outlives_the_rdd_that_it_was_made_from(command: Command) -> None:
    source = """
import gc
from pyspark.sql import SparkSession
spark = SparkSession(sc)
def make():
    one = sc.broadcast(1)
    rows = sc.parallelize([(n, os.urandom(1000)) for n in range(1000)], 2)
    rows.map(lambda row: (one.value,)).repartition(3).toDF("n long").createTempView("rows")
make()
gc.collect()
print(spark.sql("SELECT sum(n) FROM rows").first()[0])
"""
    assert submit(command, source).stdout == "1000\n"


def test_a_union_has_the_partitions_of_one_rdd_after_another(command: Command) -> None:
    parts = "[sc.emptyRDD(), sc.range(0, 2, 1, 2), sc.emptyRDD(), sc.range(2, 4, 1, 1)]"
    assert (
        submit(command, f"print(sc.union({parts}).glom().collect())").stdout
        == "[[0], [1], [2, 3]]\n"
    )


def test_too_many_partitions_are_refused(command: Command) -> None:
    source = """
wide = sc.parallelize([], 2000)
for make in [
    lambda: sc.range(0, 1, 1, 10**9),
    lambda: wide.repartition(10**10),
    lambda: wide.partitionBy(10**6 + 1),
    lambda: wide.cartesian(wide),
    lambda: sc.union([wide] * 501),
]:
    try:
        make().count()
    except Exception as error:
        print(error)
"""
    assert submit(command, source).stdout.count("a stage may have at most 1000000 tasks") == 5


def test_a_refused_request_leaves_the_program_able_to_go_on(command: Command) -> None:
    Path("broken.zip").write_text("no archive")
    source = """
sc.setJobDescription("\\udc80")
for refused in [lambda: sc.addArchive("broken.zip"), sc.range(3).count]:
    try:
        refused()
    except Exception as error:
        print(error)
sc.setJobDescription("plain")
print(sc.range(3).count())
"""
    archive, request, count = submit(command, source).stdout.splitlines()
    assert archive.startswith("cannot add")
    assert request.startswith("cannot read the program's request")
    assert count == "3"


def test_an_archive_of_modules_may_be_renamed(command: Command) -> None:
    with zipfile.ZipFile("first.zip", "w") as archive:
        archive.writestr("packed.py", "NAME = 'packed'")
    source = "import packed\nprint(sc.range(1).map(lambda _: packed.NAME).collect())"
    assert submit(command, source, "--py-files=first.zip#second.zip").stdout == "['packed']\n"


@pytest.mark.parametrize(
    ("variable", "zone", "hour"),
    [
        ("America/New_York", "America/New_York", 2),
        (":Asia/Tokyo", "Asia/Tokyo", 12),
    ],
)
def test_the_sessions_zone_is_the_machines_until_it_is_set(
    command: Command, monkeypatch: pytest.MonkeyPatch, variable: str, zone: str, hour: int
) -> None:
    monkeypatch.setenv("TZ", variable)
    source = """
import datetime
from pyspark.sql import SparkSession, functions as sf
spark, key = SparkSession(sc), "spark.sql.session.timeZone"
rows = spark.createDataFrame([(datetime.datetime(2024, 1, 1, 21),)], "at timestamp").repartition(2)
in_pandas = sf.pandas_udf(lambda times: times.dt.hour, "int")
def show():
    print(spark.conf.get(key), *rows.select(sf.hour("at"), in_pandas("at")).first())
show()
spark.conf.set(key, "UTC")
show()
spark.conf.unset(key)
show()
"""
    done = submit(command, source, "--master", "local-cluster[1,1,1024]")
    assert done.stdout == f"{zone} 21 21\nUTC {hour} {hour}\n{zone} 21 21\n", done.stderr


def test_a_machines_fixed_offset_is_named_as_in_java(
    command: Command, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.setenv("TZ", "UTC+3")
    query = "SELECT current_timezone(), hour(timestamp_seconds(0))"
    assert command.python(f"print(*spark.sql('{query}').first())", {}) == "GMT-03:00 21\n"
