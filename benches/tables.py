"""Prints Markdown tables a row at a time, so that a run that is cut short still shows what it measured."""


def header(title: str, *columns: str) -> None:
    print(f"\n### {title}\n")
    row(*columns)
    print("|" + "---|" * len(columns))


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def duration(seconds: float) -> str:
    units = (("s", 1.0), ("ms", 1e-3), ("µs", 1e-6))
    # What would round up to 1000 of the next unit counts as 1 of this one.
    unit, size = next(((unit, size) for unit, size in units if seconds >= 0.9995 * size), ("ns", 1e-9))
    return f"{seconds / size:.3g} {unit}"


def mebibytes(count: int) -> str:
    return f"{count / 2**20:.{1 if count >= 2**20 else 3}f} MiB"


def growth(before: float, after: float) -> str:
    return f"{after / before:.1f}×" if before > 0 else ""


def verdict(holds: bool) -> str:
    return "yes" if holds else "**no**"
