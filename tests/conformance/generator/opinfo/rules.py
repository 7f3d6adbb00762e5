"""How a family says what is done with its ops' samples.

Each rule starts with the ops that it is for: names with spaces between them, as the mappings know them. A name may
have a wildcard, as `fft.*` has, and a variant, as `max:binary` has. `when` narrows a rule to some of the samples.
"""

import importlib
import math
import pkgutil
from collections.abc import Callable
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Any

from generate import tensors_in
from torch import Tensor

from opinfo import families


@dataclass
class Sample:
    """One call. Gradients are checked for the tensors that require them."""

    op: str
    variant: str
    kind: str
    """What op_db was asked for: "float", "complex", "int" or "bool"."""
    args: list[Any]
    """op_db's `input`, and then its `args`."""
    kwargs: dict[str, Any]
    function: Callable[..., Any]
    """What op_db calls."""

    @property
    def input(self) -> Any:
        return self.args[0]

    def arg(self, position: int | None, name: str, default: Any = None) -> Any:
        """The argument at `position` or called `name`."""
        if position is not None and position < len(self.args):
            return self.args[position]
        return self.kwargs.get(name, default)

    def tensors(self) -> list[Tensor]:
        return tensors_in([self.args, self.kwargs])

    def run(self) -> Any:
        """PyTorch's answer."""
        return self.function(*self.args, **self.kwargs)


When = Callable[[Sample], object]


def always(_: Sample) -> bool:
    return True


def unbounded(_: Sample) -> tuple[float, float]:
    return -math.inf, math.inf


@dataclass
class Rule:
    action: str
    patterns: list[str]
    value: Any
    when: When = always

    def names(self, op: str, variant: str) -> bool:
        return any(matches(pattern, op, variant) for pattern in self.patterns)


def matches(pattern: str, op: str, variant: str) -> bool:
    return fnmatchcase(f"{op}:{variant}" if ":" in pattern else op, pattern)


@dataclass
class Rules:
    listed: list[Rule] = field(default_factory=list)

    def takes(self, ops: str, *kinds: str) -> None:
        """dimwise's op takes these kinds too: "int", "bool" or both. Float and complex samples always run."""
        self.listed += [Rule("takes", ops.split(), kind) for kind in kinds]

    def leave_out(self, ops: str, reason: str) -> None:
        """dimwise lacks these ops on purpose. They are not run, and do not count as passing."""
        self.listed.append(Rule("leave_out", ops.split(), reason))

    def skip(self, ops: str, reason: str, when: When = always) -> None:
        """These samples are counted under `reason`, and not run. `when` sees them before any rewrite."""
        self.listed.append(Rule("skip", ops.split(), reason, when))

    def rewrite(self, ops: str, change: Callable[[Sample], object], when: When = always) -> None:
        """`change` edits the sample in place, for both PyTorch and the mapping. It may rename `op`."""
        self.listed.append(Rule("rewrite", ops.split(), change, when))

    def reference(self, ops: str, answer: Callable[[Sample], Any], when: When = always) -> None:
        """`answer` replaces `Sample.run`, which it may call. The gradients are those of its results."""
        self.listed.append(Rule("reference", ops.split(), answer, when))

    def derivatives(self, ops: str, order: int, reason: str, when: When = always) -> None:
        """Derivatives above `order` are counted under `reason`, and not checked."""
        self.listed.append(Rule("derivatives", ops.split(), (order, reason), when))

    def random(
        self, ops: str, bounds: Callable[[Sample], tuple[float, float]] = unbounded, when: When = always
    ) -> None:
        """The results are judged by shape and dtype, and must be finite and within `bounds`, ends included."""
        self.listed.append(Rule("random", ops.split(), bounds, when))

    def f64_only(self, ops: str, when: When = always) -> None:
        """The results are f64 whatever the inputs are, so the samples mean nothing at another precision."""
        self.listed.append(Rule("f64_only", ops.split(), True, when))

    def of(self, op: str, variant: str) -> "Rules":
        return Rules([rule for rule in self.listed if rule.names(op, variant)])

    def values(self, action: str, sample: Sample | None = None) -> list[Any]:
        chosen = (rule for rule in self.listed if rule.action == action)
        return [rule.value for rule in chosen if sample is None or rule.when(sample)]


def load() -> dict[str, Rules]:
    names = sorted(module.name for module in pkgutil.iter_modules(families.__path__))
    return {name: importlib.import_module(f"opinfo.families.{name}").rules for name in names}
