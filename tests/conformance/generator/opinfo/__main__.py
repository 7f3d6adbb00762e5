"""Runs the samples of PyTorch's op_db as conformance cases, and prints last how many ops pass."""

import argparse
import json
import os
import shlex
import subprocess
import sys
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from opinfo.store import Settings, Store

ROOT = Path(__file__).parents[4]
VERDICT = "verdict: "


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="opinfo", description=__doc__)
    add = parser.add_argument
    add("--seed", type=int, default=0, help="chooses the values, the layouts and the share")
    add("--only", default="", metavar="REGEX", help="run the ops in whose names this is found")
    add("--share", type=float, default=1.0, help="run this share of each op's samples, and at least one of each kind")
    add("--device", action="append", help="cpu, lazy, cuda or lazy-cuda; may be repeated (default: cpu and lazy)")
    add("--precision", choices=["f64", "f32"], default="f64")
    add("--transforms", action="store_true", help="also check vmap and forward mode, in f64")
    add("--real", action="store_true", help="leave out the complex samples")
    add("--cases", type=Path, default=ROOT / "target/opinfo", metavar="DIR", help="where cases are kept")
    add("--cargo", default="cargo test -p dimwise --features fft,linalg", help="the command that builds the runner")
    add("--executable", type=Path, help="a runner that is built already")
    add("--show", type=int, default=3, metavar="N", help="print up to this many kinds of failure for each op")
    add("--jobs", type=int, default=os.cpu_count(), help="how many ops run at once")
    add("--timeout", type=float, default=900, metavar="SECONDS", help="an op that takes longer fails")
    options = parser.parse_args()
    if not 0 < options.share <= 1:
        parser.error("--share must be above 0 and at most 1")
    options.device = options.device or ["cpu", "lazy"]
    return options


def build(cargo: str, devices: list[str]) -> Path:
    command = [*shlex.split(cargo), "--test", "conformance", "--no-run", "--message-format=json-render-diagnostics"]
    if any("cuda" in device for device in devices) and "--workspace" not in command:
        command += ["--features", "cuda"]
    built = subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, text=True, check=False)
    if built.returncode:
        sys.exit("the runner did not build")
    messages = (json.loads(line) for line in built.stdout.splitlines() if line.startswith("{"))
    return next(Path(m["executable"]) for m in messages if m.get("executable") and m["target"]["name"] == "conformance")


def brief(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(brief, value))}]"
    if isinstance(value, dict) and "shape" in value:
        return f"{value.get('dtype', value['kind'])}({','.join(map(str, value['shape']))})"
    if isinstance(value, dict):
        return str(value.get("dtype") or complex(float(value["re"]), float(value["im"])))
    return f"{value:.4}" if isinstance(value, float) else repr(value)


def describe(line: str) -> str:
    case = json.loads(line)
    arguments = [*map(brief, case["args"]), *(f"{name}={brief(value)}" for name, value in case["kwargs"].items())]
    return f"{case['op']}{':' * bool(case['variant'])}{case['variant']}({', '.join(arguments)})"


def run(cases: list[str], options: argparse.Namespace) -> list[tuple[str, str]]:
    """Each failure's call and reason. An op has a process to itself, so that a crash fails no other."""
    settings = {"DIMWISE_DEVICE": ",".join(options.device), "DIMWISE_PRECISION": options.precision}
    try:
        ran = subprocess.run(
            [options.executable, "--ignored", "--exact", "--nocapture", "verdicts_on_standard_input"],
            input="\n".join(cases),
            env=os.environ | settings | {"DIMWISE_TRANSFORMS": "1" * options.transforms},
            capture_output=True,
            text=True,
            timeout=options.timeout,
            check=False,
        )
    except subprocess.TimeoutExpired:
        return [("the runner", f"it took over {options.timeout:g} s")]
    verdicts = [json.loads(line.partition(VERDICT)[2]) for line in ran.stdout.splitlines() if VERDICT in line]
    if ran.returncode or len(verdicts) < len(cases):
        verdicts[len(cases) - 1 :] = []
        verdicts.append(f"the runner ended with status {ran.returncode}: {ran.stderr.strip()[-200:]}")
    numbered = enumerate(zip(cases, verdicts), 1)
    return [(f"line {number}, {describe(case)}", reason) for number, (case, reason) in numbered if reason is not None]


def print_failures(op: str, failures: list[tuple[str, str]], total: int, shown: int) -> None:
    """Failures that differ only in their numbers and layouts are shown once."""
    print(f"FAILED {op}: {len(failures)} of {total} samples")
    alike = defaultdict(list)
    for call, reason in failures:
        alike["".join(filter(str.isalpha, reason.rpartition(" (on ")[0] or reason))].append((call, reason))
    for (call, reason), *others in list(alike.values())[:shown]:
        more = f" (and {len(others)} like it)" if others else ""
        print(f"    {call[:240]}: {' '.join(reason.split())[:300]}{more}", flush=True)


def print_counts(title: str, counts: dict[str, Counter[str]]) -> None:
    if counts:
        print(f"{title}: {sum(by_op.total() for by_op in counts.values())}")
    for reason, by_op in sorted(counts.items(), key=lambda item: -item[1].total()):
        print(f"{by_op.total():7} {reason} ({', '.join(by_op) if len(by_op) <= 6 else f'{len(by_op)} ops'})")


def main() -> int:
    options = parse_options()
    options.executable = (options.executable or build(options.cargo, options.device)).resolve()
    store = Store(options.cases, Settings(options.seed, options.share, options.precision, options.real))
    ops = store.ops(options.only)
    if not ops:
        sys.exit(f"no op's name has `{options.only}` in it")

    skipped: dict[str, Counter[str]] = defaultdict(Counter)
    unchecked: dict[str, Counter[str]] = defaultdict(Counter)
    left_out, samples, failed = {}, 0, 0
    with ThreadPoolExecutor(options.jobs) as pool:
        running = []
        for op in ops:
            made = store.get(op)
            for totals, counts in (skipped, made.skipped), (unchecked, made.unchecked):
                for reason, count in counts.items():
                    totals[reason][op] += count
            samples += len(made.cases)
            if made.left_out is not None:
                left_out[op] = made.left_out
            elif made.cases or made.errors:
                running.append((op, len(made.cases), made.errors, pool.submit(run, made.cases, options)))
            elif options.real or options.precision != "f64":
                left_out[op] = "these options leave it no samples"
            else:
                print(f"FAILED {op}: every sample is skipped")
                failed += 1
        for op, count, errors, future in running:
            if failures := [("the generator", error) for error in errors] + future.result():
                print_failures(op, failures, count + len(errors), options.show)
                failed += 1

    for op, reason in left_out.items():
        print(f"left out {op}: {reason}")
    print_counts("samples skipped", skipped)
    print_counts("samples that ran without some derivatives", unchecked)
    print(f"{samples} samples ran in {options.precision} on {' and '.join(options.device)}")
    print(f"{len(ops) - len(left_out) - failed} of {len(ops)}")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
