#!/usr/bin/env python3
"""Compares the crate's public API, with all features, against the listing in `public.txt`."""

import argparse
import json
import os
import re
import subprocess
import sys
import tomllib
from collections import defaultdict
from pathlib import Path

from listing import Listing, listing_of

ROOT = Path(__file__).resolve().parent.parent
RECORD = ROOT / "api" / "public.txt"
PREAMBLE = """\
# The public API of dimwise, with all features. `python3 api/check.py --write` writes this file.
# `_` is an item that users cannot name, such as the supertrait that seals a trait.
"""
INDENT = "    "
JOINED = ("implements", "sizes")
"""Members that start with one of these words share a line."""


def current() -> Listing:
    metadata = subprocess.check_output(["cargo", "metadata", "--no-deps", "--format-version=1"], cwd=ROOT)
    command = "cargo rustdoc --locked -p dimwise --lib --all-features -- -Z unstable-options --output-format json"
    subprocess.run(
        command.split(), cwd=ROOT, env={**os.environ, "RUSTDOC": str(ROOT / "api" / "unstable-rustdoc")}, check=True
    )
    output = Path(json.loads(metadata)["target_directory"]) / "doc" / "dimwise.json"
    features = tomllib.loads((ROOT / "Cargo.toml").read_text())["features"]
    listing: Listing = defaultdict(set, features=set(features))
    for header, members in listing_of(json.loads(output.read_text())).items():
        listing[without_private_names(header)] |= set(map(without_private_names, members))
    return listing


def without_private_names(line: str) -> str:
    """Renaming what users cannot name breaks nothing."""
    return re.sub(r"\b_::\w+", "_", line)


def place(header: str) -> tuple[int, str, str]:
    """Features and modules, then types and traits by path, then impls by what they are of."""
    if not header.startswith("impl"):
        kind, _, rest = header.partition(" ")
        return (0 if kind in ("features", "mod") else 1), rest, header
    bare = header
    while (shorter := re.sub(r"<[^<>]*>", "", bare.replace("->", ""))) != bare:
        bare = shorter
    return (3 if " for " in bare else 2), bare, header


def to_text(listing: Listing) -> str:
    lines = []
    for header in sorted(listing, key=place):
        members = [member.partition(" ") for member in sorted(listing[header])]
        lines += [header, *(INDENT + "".join(member) for member in members if member[0] not in JOINED)]
        for word in JOINED:
            if joined := ", ".join(rest for first, _, rest in members if first == word):
                lines.append(f"{INDENT}{word} {joined}")
    return PREAMBLE + "\n" + "\n".join(lines) + "\n"


def facts(text: str) -> set[tuple[str, str]]:
    """Each header alone, and with each of its members."""
    found, header = set(), ""
    for line in text.splitlines():
        word, _, rest = line.strip().partition(" ")
        if word in JOINED:
            found |= {(header, f"{word} {part}") for part in rest.split(", ")}
        elif line.startswith(INDENT):
            found.add((header, line.strip()))
        elif line and not line.startswith("#"):
            header = line
            found.add((header, ""))
    return found


def report(title: str, found: set[tuple[str, str]]) -> None:
    if found:
        print(title, *(f"{INDENT}{header}  {member}".rstrip() for header, member in sorted(found)), sep="\n")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--write", action="store_true", help="rewrite the listing instead")
    should_write = parser.parse_args().write
    text = to_text(current())
    if should_write:
        RECORD.write_text(text)
        return 0
    recorded, found = facts(RECORD.read_text()), facts(text)
    report("Removed or changed, which can break users. Put these back:", recorded - found)
    report("New. Record these with `python3 api/check.py --write`, and they are promised too:", found - recorded)
    return int(recorded != found)


if __name__ == "__main__":
    sys.exit(main())
