"""Keeps each op's cases in a folder. PyTorch is imported only if a rule has changed, and op_db only to generate."""

import hashlib
import json
import re
import sys
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

PACKAGE = Path(__file__).parent


@dataclass(frozen=True)
class Settings:
    seed: int
    share: float
    precision: str
    real: bool


@dataclass
class Generated:
    """One op's cases, as lines of JSON, and what became of its other samples."""

    cases: list[str] = field(default_factory=list)
    skipped: dict[str, int] = field(default_factory=dict)
    unchecked: dict[str, int] = field(default_factory=dict)
    errors: list[str] = field(default_factory=list)
    left_out: str | None = None

    def skip(self, reason: str, count: int = 1) -> None:
        if count:
            self.skipped[reason] = self.skipped.get(reason, 0) + count


def digest(files: Iterable[Path], *more: object) -> str:
    return hashlib.sha256(repr([[file.read_bytes() for file in sorted(files)], more]).encode()).hexdigest()


def read(file: Path) -> dict[str, Any]:
    return dict(json.loads(file.read_text())) if file.exists() else {}


class Store:
    def __init__(self, folder: Path, settings: Settings) -> None:
        self.folder, self.settings = folder, settings
        folder.mkdir(parents=True, exist_ok=True)
        shared = [PACKAGE / f"{name}.py" for name in ("answers", "database", "rules", "store")]
        self.generator = digest([*shared, PACKAGE.parent / "generate.py"], version("torch"))
        self.rules_by_op = self.index()

    def index(self) -> dict[str, str]:
        """For each op, a digest of the families' files that name it."""
        file = self.folder / "_index.json"
        index, families = read(file), digest((PACKAGE / "families").glob("*.py"))
        if index.get("generator") != self.generator:
            from opinfo.database import VARIANTS

            variants = {op: [info.variant_test_name for info in infos] for op, infos in VARIANTS.items()}
            index = {"generator": self.generator, "variants": variants}
        if index.get("families") != families:
            index |= {"families": families, "rules": self.digests(index["variants"])}
            file.write_text(json.dumps(index))
        return dict(index["rules"])

    @staticmethod
    def digests(variants: dict[str, list[str]]) -> dict[str, str]:
        from opinfo.rules import load, matches

        files: dict[str, set[Path]] = {op: set() for op in variants}
        for family, rules in load().items():
            for pattern in {pattern for rule in rules.listed for pattern in rule.patterns}:
                named = [op for op in variants for variant in variants[op] if matches(pattern, op, variant)]
                if not named:
                    sys.exit(f"families/{family}.py names `{pattern}`, which is not an op or a variant in op_db")
                for op in named:
                    files[op].add(PACKAGE / "families" / f"{family}.py")
        return {op: digest(files[op]) for op in variants}

    def ops(self, only: str) -> list[str]:
        return sorted(op for op in self.rules_by_op if re.search(only, op))

    def get(self, op: str) -> Generated:
        # Some file systems ignore case, and `T` and `t` are two ops.
        stem = re.sub("[A-Z]", r"\g<0>+", op)
        summary, cases = self.folder / f"{stem}.json", self.folder / f"{stem}.jsonl"
        key, kept = digest([], self.generator, self.rules_by_op[op], self.settings), read(summary)
        if kept.pop("key", None) == key and cases.exists():
            return replace(Generated(**kept), cases=cases.read_text().splitlines())

        from opinfo.database import generate
        from opinfo.rules import Rules, load

        made = generate(op, Rules([rule for rules in load().values() for rule in rules.listed]), self.settings)
        summary.unlink(missing_ok=True)
        cases.write_text("".join(f"{case}\n" for case in made.cases))
        summary.write_text(json.dumps(asdict(made) | {"cases": [], "key": key}))
        return made
