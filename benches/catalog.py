"""The cases, as `cases.txt` and `gpu_cases.txt` list them."""

import math
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent


@dataclass(frozen=True)
class Case:
    name: str
    target: float | None
    job: str
    larger_job: str
    neighbours: tuple[str, ...]
    peer_job: str


def parse(line: str) -> Case:
    columns = [column.strip() for column in line.split("|")]
    name, target, job, larger_job, neighbours, peer_job = columns + [""] * (6 - len(columns))
    jobs = tuple(neighbour.strip() for neighbour in neighbours.split(",") if neighbour)
    return Case(name, float(target) if target else None, job, larger_job, jobs, peer_job or job)


def all_cases(on_gpu: bool) -> list[Case]:
    lines = (HERE / ("gpu_cases.txt" if on_gpu else "cases.txt")).read_text().splitlines()
    return [parse(line) for line in lines if line and not line.startswith("#")]


def work_growth(case: Case) -> float:
    """How many times more work the larger job is. A case's work is in proportion to each size that grows."""
    small, large = (math.prod(map(int, job.split()[1:])) for job in (case.job, case.larger_job))
    return large / small
