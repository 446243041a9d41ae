"""The README's chart."""

from collections.abc import Sequence
from pathlib import Path

import matplotlib.pyplot as plt

from .comparison import Comparison
from .suites import OURS

NAMES = {OURS: "Firesteel", "sail": "Sail", "spark": "Spark"}


def draw(comparisons: Sequence[Comparison], file: Path) -> None:
    """A panel for each suite, with each engine's seconds for the jobs that all completed."""
    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": OURS})
    figure, panels = plt.subplots(
        len(comparisons), figsize=(7, 1.15 * len(comparisons)), layout="constrained", squeeze=False
    )
    for (panel,), comparison in zip(panels, comparisons, strict=True):
        seconds = {engine: comparison.seconds(engine) for engine in comparison.engines}
        jobs = set.intersection(*map(set, seconds.values()))
        totals = {engine: sum(by_job[job] for job in jobs) for engine, by_job in seconds.items()}
        colours = ["#e8590c" if engine == OURS else "#adb5bd" for engine in totals]
        bars = panel.barh(
            [NAMES[engine] for engine in totals], list(totals.values()), color=colours
        )
        labels = [
            f"{total:.1f} s" + ("" if engine == OURS else f" ({total / totals[OURS]:.1f}x)")
            for engine, total in totals.items()
        ]
        panel.bar_label(bars, labels, padding=4)
        left_out = len(comparison.engines[OURS]) - len(jobs)
        note = f", less {left_out} that a peer fails" if left_out else ""
        panel.set_title(comparison.title + note, loc="left", fontsize=10, fontweight="bold")
        panel.set(xticks=[], xlim=(0, 1.3 * max(totals.values())), frame_on=False)
        panel.tick_params(length=0)
        panel.invert_yaxis()
    figure.savefig(file, metadata={"Date": None})
