"""Draws times relative to PyTorch as a bar chart."""

from pathlib import Path
from typing import NamedTuple

# The axis is linear and starts at zero. A longer bar ends at its edge, and its label gives its length.
LONGEST = 3
TICKS = (0, 0.5, 1, 1.5, 2, 2.5, 3)
COLOURS = {"dimwise": "#1f77d0", "candle": "#e5a455"}


class Bars(NamedTuple):
    case: str
    dimwise: float
    candle: float | None


def draw(rows: list[Bars], caption: str, path: Path) -> None:
    # Only --chart needs matplotlib.
    import matplotlib
    from matplotlib.figure import Figure

    libraries = list(COLOURS) if any(row.candle for row in rows) else ["dimwise"]
    figure = Figure(figsize=(8, 1.5 + 0.16 * len(libraries) * len(rows)), layout="constrained")
    axes, thickness = figure.subplots(), 0.8 / len(libraries)
    for number, library in enumerate(libraries):
        ratios = {place: ratio for place, row in enumerate(rows) if (ratio := getattr(row, library))}
        places = [place - 0.4 + number * thickness for place in ratios]
        lengths = [min(ratio, LONGEST) for ratio in ratios.values()]
        bars = axes.barh(places, lengths, thickness, align="edge", color=COLOURS[library], label=library)
        labels = [f"→ {ratio:.1f}" if ratio > LONGEST else f"{ratio:.2f}" for ratio in ratios.values()]
        axes.bar_label(bars, labels, padding=3, fontsize=7)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set_xticks(TICKS, ["PyTorch" if tick == 1 else f"{tick:g}×" for tick in TICKS])
    axes.set_yticks(range(len(rows)), [row.case for row in rows])
    axes.set(xlim=(0, LONGEST), ylim=(len(rows) - 0.5, -0.5), title="Time relative to PyTorch (shorter is faster)")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(loc="lower right", frameon=False)
    figure.supxlabel(caption, fontsize=7)
    # Text stays text, and the same figures give the same file.
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "dimwise"}):
        figure.savefig(path, format="svg", metadata={"Date": None, "Creator": None})
