"""What one run of a suite on several engines shows."""

from collections.abc import Iterator
from dataclasses import dataclass
from statistics import geometric_mean

from .suites import OURS, Outcomes


@dataclass(frozen=True)
class Comparison:
    title: str
    engines: dict[str, Outcomes]

    @property
    def peers(self) -> list[str]:
        return [engine for engine in self.engines if engine != OURS]

    def seconds(self, engine: str) -> dict[str, float]:
        """Of the jobs that it completed."""
        outcomes = self.engines[engine].items()
        return {job: outcome["seconds"] for job, outcome in outcomes if "seconds" in outcome}

    def ratios(self, peer: str) -> dict[str, float]:
        ours = self.seconds(OURS)
        return {
            job: theirs / ours[job] for job, theirs in self.seconds(peer).items() if job in ours
        }

    def total_ratio(self, peer: str) -> float:
        """Over the jobs that both completed."""
        theirs, ours, jobs = self.seconds(peer), self.seconds(OURS), self.ratios(peer)
        return sum(theirs[job] for job in jobs) / sum(ours[job] for job in jobs)

    def wrong(self, engine: str) -> list[str]:
        """The jobs that failed, or whose answer is not Spark's."""
        sparks = self.engines.get("spark", {})
        return [
            job
            for job, run in self.engines[engine].items()
            if "error" in run or run["answer"] != sparks.get(job, {}).get("answer", run["answer"])
        ]

    def lines(self) -> Iterator[str]:
        yield f"\n{self.title:<32}" + "".join(f"{engine:>18}" for engine in self.engines)
        wrong = {engine: self.wrong(engine) for engine in self.engines}
        ratios = {peer: self.ratios(peer) for peer in self.peers}

        def cell(engine: str, job: str) -> str:
            if (seconds := self.engines[engine][job].get("seconds")) is None:
                return "failed "
            ratio = ratios.get(engine, {}).get(job)
            text = f"{seconds:.2f} s" + (f" {ratio:5.1f}x" if ratio else "")
            return text + ("!" if job in wrong[engine] else " ")

        for job in self.engines[OURS]:
            yield f"{job:<32}" + "".join(f"{cell(engine, job):>18}" for engine in self.engines)
        yield f"{OURS}: {sum(self.seconds(OURS).values()):.1f} s"
        if "spark" not in self.engines:
            yield "No answer was checked, since Spark did not run."
        for peer, by_job in ratios.items():
            if by_job:
                least = min(by_job, key=by_job.__getitem__)
                yield (
                    f"{peer}: {sum(self.seconds(peer).values()):.1f} s for {len(by_job)} jobs,"
                    f" {self.total_ratio(peer):.1f}x in all, geometric mean"
                    f" {geometric_mean(by_job.values()):.1f}x,"
                    f" least {by_job[least]:.2f}x ({least});"
                    f" {len(wrong[peer])} failed or unlike Spark's (!)"
                )
