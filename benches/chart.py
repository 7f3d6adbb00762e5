"""Draws times relative to PyTorch as an SVG bar chart."""

from html import escape
from typing import NamedTuple

WIDTH, LEFT, RIGHT, TOP, BOTTOM = 760, 116, 700, 92, 44
BAR_HEIGHT, ROW_GAP = 10, 9
# The axis is linear and starts at zero. A longer bar ends in a point at its edge, and its label gives its length.
LONGEST = 3
TICKS = (0, 0.5, 1, 1.5, 2, 2.5, 3)
# A page's theme need not be the system's, so the chart brings a background that goes with its text.
STYLE = """
text { font: 12px system-ui, -apple-system, 'Segoe UI', Helvetica, Arial, sans-serif; fill: #24292f }
.title { font-size: 16px; font-weight: 600 }
.note, .figure { fill: #57606a }
.figure { font-size: 10px; paint-order: stroke; stroke: #ffffff; stroke-width: 3px }
.page { fill: #ffffff }
.grid { stroke: #e4e7eb }
.torch { stroke: #24292f }
.dimwise { fill: #1f77d0 }
.candle { fill: #e5a455 }
@media (prefers-color-scheme: dark) {
  text { fill: #e6edf3 }
  .note, .figure { fill: #a5aeb8 }
  .figure { stroke: #0d1117 }
  .page { fill: #0d1117 }
  .grid { stroke: #262c36 }
  .torch { stroke: #e6edf3 }
  .dimwise { fill: #58a6ff }
  .candle { fill: #a9763a }
}
"""


class Bars(NamedTuple):
    case: str
    dimwise: float
    candle: float | None


def position(ratio: float) -> float:
    return LEFT + (RIGHT - LEFT) * min(ratio, LONGEST) / LONGEST


def text(x: float, y: float, content: str, style: str = "label", anchor: str = "start") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" class="{style}" text-anchor="{anchor}">{escape(content)}</text>'


def rectangle(x: float, y: float, width: float, height: float, style: str) -> str:
    return f'<rect x="{x:.1f}" y="{y:.1f}" width="{width:.1f}" height="{height:.1f}" class="{style}"/>'


def bar(y: float, ratio: float, library: str) -> list[str]:
    end, thickness = position(ratio), BAR_HEIGHT - 1
    tip = 8 if ratio > LONGEST else 0
    outline = f"M{LEFT} {y}H{end:.1f}l{tip} {thickness / 2}l{-tip} {thickness / 2}H{LEFT}z"
    label = text(end + tip + 4, y + thickness - 1, f"{ratio:.{1 if tip else 2}f}", "figure")
    return [f'<path d="{outline}" class="{library}"/>', label]


def draw(rows: list[Bars], caption: str) -> str:
    libraries = ["dimwise", "candle"] if any(row.candle for row in rows) else ["dimwise"]
    row_height = len(libraries) * BAR_HEIGHT + ROW_GAP
    bottom = TOP + len(rows) * row_height
    title = "Time relative to PyTorch (shorter is faster)"
    parts = [rectangle(0, 0, WIDTH, bottom + BOTTOM, "page"), text(16, 28, title, "title")]
    for index, library in enumerate(libraries):
        parts += [rectangle(16 + 90 * index, 41, 11, 11, library), text(32 + 90 * index, 51, library)]
    for tick in TICKS:
        x = position(tick)
        style, label = ("torch", "PyTorch") if tick == 1 else ("grid", f"{tick:g}×")
        parts.append(f'<path d="M{x:.1f} {TOP - 8}V{bottom}" class="{style}"/>')
        parts.append(text(x, TOP - 14, label, "label" if tick == 1 else "note", "middle"))
    for index, row in enumerate(rows):
        y = TOP + index * row_height
        middle = y + (BAR_HEIGHT if row.candle else BAR_HEIGHT / 2)
        parts.append(text(LEFT - 8, middle + 4, row.case, anchor="end"))
        parts += bar(y, row.dimwise, "dimwise") + (bar(y + BAR_HEIGHT, row.candle, "candle") if row.candle else [])
    parts.append(text(16, bottom + 26, caption, "figure"))
    size = f'width="{WIDTH}" height="{bottom + BOTTOM}" viewBox="0 0 {WIDTH} {bottom + BOTTOM}"'
    opening = [f'<svg xmlns="http://www.w3.org/2000/svg" {size} role="img">', f"<title>{title}</title>"]
    return "\n".join([*opening, f"<style>{STYLE}</style>", *parts, "</svg>\n"])
