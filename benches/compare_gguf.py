#!/usr/bin/env python3
"""Times dimwise beside a native build of llama.cpp on the same GGUF files, and prints a Markdown table."""

import argparse
import statistics
from pathlib import Path

from catalog import HERE
from servers import Library, Server, build
from tables import header, row

TOKENS_IN_A_TURN = 5
# OpenMP's threads spin for a while after their last job, and would take cores from the next library.
SETTLE_S = 0.05


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path, help="language models of at least 30,000 tokens")
    parser.add_argument("--random", type=Path, metavar="FOLDER", help="add random models, kept there (2.9 GB)")
    parser.add_argument("--contexts", nargs="+", type=int, default=[128, 2048], help="(default: 128 2048)")
    parser.add_argument("--rounds", type=int, default=3, help="interleaved rounds of prefill (default: 3)")
    parser.add_argument("--decode-rounds", type=int, default=7, help="and of decoding (default: 7)")
    parser.add_argument("--executables", nargs=2, help="dimwise's side and llama.cpp's, if they are built already")
    options = parser.parse_args()
    if missing := [path for path in options.files if not path.is_file()]:
        parser.error(f"there is no file {missing[0]}")
    if not options.files and not options.random:
        parser.error("give GGUF files, or --random")
    if min(options.rounds, options.decode_rounds, *options.contexts) < 1:
        parser.error("rounds and contexts must be at least 1")
    return options


def interleaved(servers: tuple[Server, Server], request: str, tokens: int, rounds: int) -> list[str]:
    """Each side's tokens a second, and the first's time as a share of the second's."""
    times: tuple[list[float], list[float]] = ([], [])
    for _ in range(rounds):
        for server, own in zip(servers, times):
            own.append(float(server.ask(request)))
            server.settle()
    speeds = [f"{tokens / statistics.median(own):.4g}" for own in times]
    return [*speeds, f"{statistics.median(ours / theirs for ours, theirs in zip(*times)):.2f}"]


def compare(executables: list[str], path: Path, context: int, options: argparse.Namespace) -> None:
    arguments = (str(path), str(context + options.decode_rounds * TOKENS_IN_A_TURN))
    libraries = [Library(name, (it, *arguments), SETTLE_S) for name, it in zip(("dimwise", "llama.cpp"), executables)]
    with Server(libraries[0]) as ours, Server(libraries[1]) as theirs:
        # This waits for loading, and brings every weight into memory.
        interleaved((ours, theirs), "prefill 8", 8, 1)
        prefill = interleaved((ours, theirs), f"prefill {context}", context, options.rounds)
        decode = interleaved((ours, theirs), f"decode {TOKENS_IN_A_TURN}", 1, options.decode_rounds)
        peaks = [f"{server.resident_bytes('VmHWM') / 1e6:.0f}" for server in (ours, theirs)]
    row(path.stem, context, *prefill, *decode, *peaks)


def main() -> None:
    options = parse_options()
    if options.random:
        import random_gguf  # It needs the package gguf.

        options.files += random_gguf.files_in(options.random)
    executables = options.executables or [
        build(HERE.parent, "bench", "--package", "dimwise-benches", "--bench", "gguf", "--no-run", "--features=text"),
        build(HERE / "llama_cpp", "build", "--release"),
    ]
    columns = ["prefill", "llama.cpp", "ratio", "decode", "llama.cpp", "ratio", "peak MB", "llama.cpp"]
    header("Tokens a second, and time relative to llama.cpp", "file", "context", *columns)
    for path in options.files:
        for context in options.contexts:
            compare(executables, path, context, options)


if __name__ == "__main__":
    main()
