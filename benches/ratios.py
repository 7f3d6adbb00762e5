"""The reports that compare times: the main table, and neighbouring shapes."""

import itertools
import statistics
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from catalog import Case
from chart import Bars
from servers import Server
from tables import duration, header, row, verdict

NEIGHBOUR_LIMIT = 1.25


@dataclass
class Comparison:
    """Times jobs in interleaved rounds, and remembers each round's time."""

    ours: Server
    torch: Server
    candle: Server | None
    rounds: int
    budget: float
    times: defaultdict[tuple[Server, str], list[float]] = field(default_factory=lambda: defaultdict(list))

    def interleave(self, turns: Sequence[tuple[Server, Sequence[str]]]) -> None:
        """In each round, each library takes a turn at its jobs. Only candle may lack one."""
        for _, (server, jobs) in itertools.product(range(self.rounds), turns):
            measure = server.try_measure if server is self.candle else server.measure
            for job in jobs:
                if measurement := measure(job, self.budget):
                    self.times[server, job].append(measurement.seconds)
            server.settle()
        for server, _ in turns:
            server.ask("forget")

    def ratios(self, server: Server, job: str, peer_job: str) -> list[float]:
        """Each round's time, as a share of PyTorch's in that round."""
        return [own / peer for own, peer in zip(self.times[server, job], self.times[self.torch, peer_job])]

    def median_time(self, server: Server, job: str) -> str:
        return duration(statistics.median(self.times[server, job]))

    def main_table(self, cases: list[Case]) -> list[Bars]:
        candle_column = ["candle's ratio"] if self.candle else []
        target_columns = ["target", "met"] if any(case.target for case in cases) else []
        columns = ["case", "PyTorch", "dimwise", "ratio", "range of ratios", *target_columns, *candle_column]
        header("Time relative to PyTorch", *columns)
        bars: list[Bars] = []
        for peer_job, sharing in itertools.groupby(cases, lambda case: case.peer_job):
            group = list(sharing)
            peers = [(server, [peer_job]) for server in (self.torch, self.candle) if server]
            self.interleave([*peers, (self.ours, [case.job for case in group])])
            bars += (self.main_row(case, bool(target_columns)) for case in group)
        return bars

    def main_row(self, case: Case, with_target: bool) -> Bars:
        ratios = self.ratios(self.ours, case.job, case.peer_job)
        ratio = statistics.median(ratios)
        cells = [self.median_time(self.torch, case.peer_job), self.median_time(self.ours, case.job), f"{ratio:.2f}"]
        cells.append(f"{min(ratios):.2f} to {max(ratios):.2f}")
        if with_target:
            cells += [f"{case.target:g}", verdict(ratio <= case.target)] if case.target else ["", ""]
        candle_ratio = None
        if self.candle:
            candle_ratios = self.ratios(self.candle, case.peer_job, case.peer_job)
            candle_ratio = statistics.median(candle_ratios) if candle_ratios else None
            cells.append(f"{candle_ratio:.2f}" if candle_ratio else "")
        row(case.name, *cells)
        return Bars(case.name, ratio, candle_ratio)

    def neighbours(self, cases: list[Case]) -> None:
        columns = ["neighbour", "PyTorch", "dimwise", "ratio", "ratio of ratios", f"at most {NEIGHBOUR_LIMIT}"]
        header("Neighbouring shapes", "case", *columns)
        for case in filter(lambda case: case.neighbours, cases):
            # The case is timed again, in the same rounds as its neighbours.
            jobs = (case.job, *case.neighbours)
            self.times.clear()
            self.interleave([(self.torch, jobs), (self.ours, jobs)])
            base = statistics.median(self.ratios(self.ours, case.job, case.job))
            for job in jobs:
                times = (self.median_time(server, job) for server in (self.torch, self.ours))
                ratio = statistics.median(self.ratios(self.ours, job, job))
                if job == case.job:
                    row(case.name, "", *times, f"{ratio:.2f}", "", "")
                else:
                    row(
                        "", job, *times, f"{ratio:.2f}", f"{ratio / base:.2f}", verdict(ratio / base <= NEIGHBOUR_LIMIT)
                    )
