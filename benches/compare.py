#!/usr/bin/env python3
"""Times dimwise beside PyTorch in interleaved rounds, and prints each case's ratio. Run it where torch is installed."""

import argparse
import json
import statistics
import subprocess
import sys
import time
from pathlib import Path

HERE = Path(__file__).resolve().parent
# PyTorch's threads spin for 200 ms after their last job, and would take cores from the other side.
SETTLE_S = 0.25


class Server:
    """A benchmark process that answers a case's name with its median seconds."""

    def __init__(self, name: str, command: list[str]) -> None:
        self.name = name
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    def seconds(self, case: str) -> float:
        assert self.process.stdin and self.process.stdout
        print(case, file=self.process.stdin, flush=True)
        answer = self.process.stdout.readline()
        if not answer:
            sys.exit(f"error: the {self.name} side stopped at case {case}")
        time.sleep(SETTLE_S)
        return float(answer)


def build() -> str:
    """Builds dimwise's side, and gives the path of its executable."""
    command = ["cargo", "bench", "--bench", "cases", "--no-run", "--message-format=json-render-diagnostics"]
    lines = subprocess.run(command, cwd=HERE, stdout=subprocess.PIPE, text=True, check=True).stdout.splitlines()
    return str(next(filter(None, (json.loads(line).get("executable") for line in reversed(lines)))))


def duration(seconds: float) -> str:
    return f"{seconds * 1e3:.3g} ms" if seconds >= 1e-3 else f"{seconds * 1e6:.3g} µs"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", help="the cases to time (default: all)")
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()

    executable = build()
    cases = options.cases or subprocess.check_output([executable, "--list"], text=True).split()
    ours = Server("dimwise", [executable, "--serve"])
    theirs = Server("PyTorch", [sys.executable, str(HERE / "bench_torch.py")])
    print("| case | dimwise | PyTorch | ratio | range of ratios |\n|---|---|---|---|---|")
    for case in cases:
        rounds = [(theirs.seconds(case), ours.seconds(case)) for _ in range(options.rounds)]
        ratios = [own / peer for peer, own in rounds]
        peer, own = (duration(statistics.median(times)) for times in zip(*rounds))
        spread = f"{min(ratios):.2f} to {max(ratios):.2f}"
        print(f"| {case} | {own} | {peer} | {statistics.median(ratios):.2f} | {spread} |", flush=True)


if __name__ == "__main__":
    main()
