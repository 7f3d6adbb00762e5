#!/usr/bin/env python3
"""Times dimwise beside its peers, and prints Markdown tables. Run it where torch and transformers are installed."""

import argparse
import os
import platform
from contextlib import ExitStack
from importlib.util import find_spec
from pathlib import Path

import chart
import scaling
import servers
from catalog import HERE, all_cases
from ratios import Comparison
from servers import Server

CHART = HERE.parent / "docs" / "speed.svg"
REPORTS = {
    "table": "each case's time relative to PyTorch, and its target (the default)",
    "neighbours": "odd sizes and transposed operands, beside their case",
    "scaling": "how dimwise's time and memory grow with the work",
    "memory": "peak resident memory beside PyTorch's, for gpt_step and lora_step unless cases are named",
}
ISAS = ["avx512+dot+bf16", "avx512+bf16", "avx512+dot", "avx512", "avx2+dot", "avx2", "neon+dot", "neon", "portable"]


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", help="the cases of cases.txt to run (default: all)")
    for report, summary in REPORTS.items():
        parser.add_argument(f"--{report}", action="store_true", help=summary)
    parser.add_argument("--candle", action="store_true", help="add candle to the table; its first build is slow")
    parser.add_argument("--chart", nargs="?", type=Path, const=CHART, help="draw the table (default: docs/speed.svg)")
    parser.add_argument("--isa", choices=ISAS, help="the best SIMD set for dimwise, with the extensions to allow")
    parser.add_argument("--rounds", type=int, default=5, help="interleaved rounds (default: 5)")
    parser.add_argument("--budget", type=float, default=0.15, help="seconds of samples in a round (default: 0.15)")
    parser.add_argument("--executable", help="dimwise's side, if it is built already")
    devices = ["cpu", "lazy", "cuda", "lazy-cuda"]
    parser.add_argument("--device", choices=devices, default="cpu", help="a GPU runs the cases of gpu_cases.txt")
    options = parser.parse_args()

    options.on_gpu = options.device.endswith("cuda")
    if options.on_gpu and (options.candle or options.scaling or options.memory):
        parser.error("--candle, --scaling and --memory are for the CPU")
    names = [case.name for case in all_cases(options.on_gpu)]
    if unknown := [name for name in options.cases if name not in names]:
        parser.error(f"there is no case {unknown[0]}. The cases are {', '.join(names)}")
    if options.rounds < 1:
        parser.error(f"--rounds must be at least 1, not {options.rounds}")
    if not 0 <= options.budget <= 3600:
        parser.error(f"--budget must be from 0 to 3600 seconds, not {options.budget}")
    if options.chart and not options.chart.parent.is_dir():
        parser.error(f"the chart's folder {options.chart.parent} does not exist")
    if options.chart and not find_spec("matplotlib"):
        parser.error("--chart needs the package matplotlib")
    if options.executable and not os.access(options.executable, os.X_OK):
        parser.error(f"{options.executable} is not an executable")
    if options.chart or options.candle or not any(getattr(options, report) for report in REPORTS):
        options.table = True
    return options


def processor() -> str:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    return next((line.split(":")[1].strip() for line in lines if line.startswith("model name")), platform.machine())


def main() -> None:
    options = parse_options()
    if options.isa:
        os.environ["DIMWISE_ISA"] = options.isa
    cases = [case for case in all_cases(options.on_gpu) if case.name in options.cases or not options.cases]
    libraries = [servers.dimwise(options.executable, options.device)]
    libraries += [servers.pytorch(options.on_gpu)] if options.table or options.neighbours or options.scaling else []
    libraries += [servers.candle()] if options.candle else []

    with ExitStack() as stack:
        running = {library.name: stack.enter_context(Server(library)) for library in libraries}
        ours = running["dimwise"]
        caption = f"{', '.join(server.ask('about') for server in running.values())} on {processor()}"
        print(caption)
        if "PyTorch" in running:
            comparison = Comparison(ours, running["PyTorch"], running.get("candle"), options.rounds, options.budget)
            if options.table:
                bars = comparison.main_table(cases)
                if options.chart:
                    chart.draw(bars, caption, options.chart)
            if options.neighbours:
                comparison.neighbours(cases)
        if options.scaling:
            # With one turn each, the samples must outlast the trials of autotuning.
            scaling.larger_jobs(ours, running["PyTorch"], cases, options.rounds * options.budget)
            if any(case.name == "attention" for case in cases):
                scaling.attention(ours.library)
            if any(case.name == "decode" for case in cases):
                scaling.decoding(ours, options.budget)
    if options.memory:
        chosen = [case for case in cases if options.cases or case.name in ("gpt_step", "lora_step")]
        scaling.memory(ours.library, servers.pytorch(options.on_gpu), chosen)


if __name__ == "__main__":
    main()
