"""The manual's examples run, a page's in order and in one folder, and its links lead somewhere.

A block that cannot run in a test has `<!-- not run: why -->` on the line before it.
"""

import os
import re
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from textwrap import dedent

import pytest

from e2e.harness import kube
from e2e.harness.command import SESSION, Command

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(
    r"^( *<!-- not run: .+ -->\n)? *```(\w*)\n(.*?)^ *```$", re.MULTILINE | re.DOTALL
)
OURS = "sparkapp,scheduledsparkapp,sparkconn"


def examples(page: Path) -> list[tuple[str, str]]:
    """As shell scripts, each with what it must print."""
    return [
        script
        for excuse, language, text in BLOCK.findall(page.read_text())
        if not excuse
        for script in as_scripts(language, dedent(text))
    ]


def as_scripts(language: str, text: str) -> Iterator[tuple[str, str]]:
    def saved(name: str, content: str) -> str:
        return f"cat >{name} <<'END'\n{content}END\n"

    match language:
        case "sh":
            yield text, ""
        case "console":
            yield from re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", text, re.MULTILINE)
        case "python":
            yield saved("example.py", SESSION + text) + "firesteel submit example.py", ""
        case "sql":
            yield saved("example.sql", text) + "firesteel submit example.sql", ""
        case "yaml":
            apply = "firesteel check example.yaml && kubectl apply -f example.yaml\n"
            wait = "kubectl wait -f example.yaml --for=condition=Completed --timeout=4m"
            is_application = "kind: SparkApplication" in text
            yield saved("example.yaml", text) + apply + wait * is_application, ""
        case _:
            assert language == "text", f"no way to run a block of {language!r}"


@pytest.mark.parametrize(
    "page", [page for page in PAGES if examples(page)], ids=lambda page: page.stem
)
def test_the_examples_run(
    page: Path, command: Command, tmp_path: Path, request: pytest.FixtureRequest
) -> None:
    if any("kubectl" in script for script, _ in examples(page)):
        request.getfixturevalue("cluster")
        before = set(kube.kubectl("get", OURS, "-o", "name").split())

        def clean_up() -> None:
            if made := set(kube.kubectl("get", OURS, "-o", "name").split()) - before:
                kube.kubectl("delete", "--ignore-not-found", "--cascade=foreground", *made)

        request.addfinalizer(clean_up)
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    path = f"{command.program.parent}:{Path(sys.executable).parent}:{os.environ['PATH']}"
    for script, expected in examples(page):
        with (tmp_path / "printed").open("w+") as printed:
            shell = subprocess.Popen(
                ["bash", "-euo", "pipefail", "-c", script],
                cwd=tmp_path,
                env=os.environ | {"PATH": path},
                stdout=printed,
                start_new_session=True,
            )
            try:
                assert shell.wait(kube.PATIENCE) == 0, script
            finally:
                with suppress(ProcessLookupError):
                    os.killpg(shell.pid, signal.SIGKILL)
            printed.seek(0)
            assert not expected or printed.read().strip() == expected.strip()


def test_the_links_lead_somewhere() -> None:
    def anchors(page: Path) -> set[str]:
        headings = re.findall(r"^#+ (.*)$", page.read_text(), re.MULTILINE)
        return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}

    links = [
        (page, *link)
        for page in PAGES
        for link in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text())
    ]
    assert len(links) > 50
    for page, file, anchor in links:
        target = page.parent / (file or page.name)
        assert target.exists(), f"{page.name} links to {file}"
        assert not anchor or anchor in anchors(target), f"{page.name} links to {file}#{anchor}"
