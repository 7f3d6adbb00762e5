"""Builds and drives the benchmark's processes, one for each library. `cases/serve.rs` describes the protocol."""

import json
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

from catalog import HERE

# PyTorch's threads spin for 200 ms after their last job, and would take cores from the next library.
TORCH_SETTLE_S = 0.22


@dataclass(frozen=True)
class Library:
    name: str
    command: tuple[str, ...]
    settle_s: float = 0.01


class Measurement(NamedTuple):
    seconds: float
    peak_pool_bytes: int


def build(folder: Path, *arguments: str) -> str:
    """Runs cargo, and gives the path of the executable that it built."""
    command = ["cargo", *arguments, "--message-format=json-render-diagnostics"]
    cargo = subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, text=True, check=False)
    if cargo.returncode:
        sys.exit(f"error: `{' '.join(command)}` failed in {folder}")
    messages = map(json.loads, reversed(cargo.stdout.splitlines()))
    return str(next(message["executable"] for message in messages if message.get("executable")))


def dimwise(executable: str | None, device: str) -> Library:
    features = ["--features", "cuda" if device.endswith("cuda") else "audio,fft,linalg"]
    arguments = ["bench", "--package", "dimwise-benches", "--bench", "cases", "--no-run", *features]
    executable = executable or build(HERE.parent, *arguments)
    return Library("dimwise", (executable, "--serve", f"--device={device}"))


def candle() -> Library:
    return Library("candle", (build(HERE / "candle", "build", "--release"), "--serve"))


def pytorch(on_gpu: bool) -> Library:
    command = (sys.executable, str(HERE / "bench_torch.py"))
    return Library("PyTorch", (*command, "--device=cuda")) if on_gpu else Library("PyTorch", command, TORCH_SETTLE_S)


class Server:
    """A library's running process."""

    def __init__(self, library: Library) -> None:
        self.library = library
        self.process = subprocess.Popen(library.command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.process.communicate()

    def ask(self, request: str) -> str:
        assert self.process.stdin and self.process.stdout
        print(request, file=self.process.stdin, flush=True)
        answer = self.process.stdout.readline()
        if not answer:
            sys.exit(f"error: {self.library.name}'s side stopped at `{request}`")
        return answer.strip()

    def try_measure(self, job: str, budget: float) -> Measurement | None:
        """Nothing, if this side lacks the workload."""
        answer = self.ask(f"time {budget} {job}")
        if answer == "absent":
            return None
        seconds, peak = answer.split()
        return Measurement(float(seconds), int(peak))

    def measure(self, job: str, budget: float) -> Measurement:
        return self.try_measure(job, budget) or sys.exit(f"error: {self.library.name}'s side cannot run `{job}`")

    def settle(self) -> None:
        time.sleep(self.library.settle_s)

    def resident_bytes(self, field: str) -> int:
        """`VmRSS` is the present size, and `VmHWM` the peak."""
        status = Path(f"/proc/{self.process.pid}/status")
        if not status.exists():
            sys.exit("error: resident memory is read from /proc, which only Linux has")
        fields = dict(line.split(":", 1) for line in status.read_text().splitlines())
        return int(fields[field].split()[0]) * 1024
