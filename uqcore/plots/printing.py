"""Our Plotly figures on Matplotlib axes, so that each is defined once for the screen and for print."""

import base64
import io
import re
from collections.abc import Mapping
from html import unescape
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure as Sheet
from matplotlib.patches import Rectangle
from matplotlib.ticker import PercentFormatter
from PIL import Image

from uqcore.plots.style import Figure, Trace

_MARKERS = {
    "circle": "o",
    "triangle-up": "^",
    "square": "s",
    "diamond": "D",
    "triangle-down": "v",
    "star": "*",
    "cross": "P",
    "pentagon": "p",
    "x-thin": "x",
}
_DASHES = {"solid": "-", "dash": "--", "dot": ":", "dashdot": "-."}


def literal(text: object) -> str:
    """Matplotlib reads what stands between dollar signs as a formula."""
    return str(text).replace("$", r"\$")


def _words(label: object) -> str:
    return literal(unescape(re.sub(r"</?b>", "", str(label).replace("<br>", "\n"))))


def _colour(css: str) -> Any:
    if not css.startswith("rgba"):
        return css
    *channels, opacity = map(float, css[5:-1].split(","))
    return (*(channel / 255 for channel in channels), opacity)


def _trace(axes: Axes, trace: Trace) -> None:
    line, marker, mode = trace.get("line", {}), trace.get("marker", {}), trace.get("mode", "")
    if trace.get("type") == "bar":
        axes.barh([_words(name) for name in trace["y"]], trace["x"], color=marker["color"])
        return
    y = np.asarray(trace["y"], float)
    x = np.asarray(trace["x"], float) if "x" in trace else trace.get("dx", 1) * np.arange(len(y))
    label = _words(trace["name"]) if trace.get("name") and trace.get("showlegend", True) else None
    if "fillcolor" in trace:
        axes.fill(x, y, color=_colour(trace["fillcolor"]), linewidth=0)
    if "lines" in mode:
        look = {"linewidth": 0.7 * line.get("width", 2), "linestyle": _DASHES[line.get("dash", "solid")]}
        axes.plot(x, y, color=_colour(line["color"]), label=label, **look)
    if "markers" in mode:
        symbols, colours, sizes = (
            np.broadcast_to(marker.get(key, usual), len(y))
            for key, usual in (("symbol", "circle"), ("color", "k"), ("size", 6))
        )
        for symbol in np.unique(symbols):
            own, shape = symbols == symbol, _MARKERS[symbol.removesuffix("-open")]
            hollow = symbol.endswith("-open") and shape != "x"
            paint = {"facecolors": "none", "edgecolors": colours[own]} if hollow else {"c": colours[own]}
            axes.scatter(
                x[own],
                y[own],
                (0.6 * sizes[own]) ** 2,
                marker=shape,
                label=None if "lines" in mode else label,
                zorder=3,
                **paint,
            )
    if isinstance(trace.get("text"), list):
        for at, text in zip(zip(x, y, strict=True), trace["text"], strict=True):
            axes.annotate(_words(text), at, (5, -2), textcoords="offset points", fontsize=7)


def draw(axes: Axes, figure: Figure) -> None:
    layout = figure["layout"]
    for picture in layout.get("images", ()):
        image = Image.open(io.BytesIO(base64.b64decode(picture["source"].partition(",")[2])))
        edges = (picture["x"], picture["x"] + picture["sizex"], picture["y"] - picture["sizey"], picture["y"])
        axes.imshow(image, extent=edges, aspect="equal" if "scaleanchor" in layout["yaxis"] else "auto")
    for trace in figure["data"]:
        if "yaxis" not in trace:  # One with an axis of its own would be misread on this one.
            _trace(axes, trace)
    for shape in layout.get("shapes", ()):
        if shape["type"] == "rect":
            size, outline = (
                (shape["x1"] - shape["x0"], shape["y1"] - shape["y0"]),
                shape.get("line", {}).get("color", "none"),
            )
            axes.add_patch(
                Rectangle(
                    (shape["x0"], shape["y0"]),
                    *size,
                    facecolor=_colour(shape.get("fillcolor", "none")),
                    edgecolor=outline,
                )
            )
    for side, own, limit in (
        (layout["xaxis"], axes.xaxis, axes.set_xlim),
        (layout["yaxis"], axes.yaxis, axes.set_ylim),
    ):
        own.set_label_text(_words(side["title"]["text"]), fontsize=8)
        if "tickvals" in side:
            own.set_ticks(side["tickvals"], [_words(text) for text in side.get("ticktext", side["tickvals"])])
        if side.get("tickformat") == ".0%":
            own.set_major_formatter(PercentFormatter(1, 0))
        if "ticksuffix" in side:
            own.set_major_formatter(f"{{x:g}}{side['ticksuffix']}")
        if "range" in side:
            limit(*side["range"])
        own.set_visible(side.get("visible", True))
    if layout["xaxis"].get("zeroline"):
        axes.axvline(0, color="grey", linewidth=1)
    axes.tick_params(labelsize=7)
    axes.spines[["top", "right"]].set_visible(False)
    if layout["xaxis"].get("visible") is False:
        axes.set_axis_off()
    if layout["showlegend"]:
        axes.legend(fontsize=7, frameon=False)


def saved(sheet: Sheet, form: str) -> bytes:
    """As `svg` or `pdf`, with nothing of this machine in it."""
    content = io.BytesIO()
    sheet.savefig(content, format=form, metadata={"Creator": "uqcore"}, dpi=200)
    return content.getvalue()


def printed(figures: Mapping[str, Figure], form: str) -> bytes:
    """Titled figures, two to a line."""
    across = min(2, len(figures))
    lines = -(-len(figures) // across)
    height = max(figure["layout"]["height"] for figure in figures.values()) / 100
    sheet = Sheet((5.2 * across, lines * (height + 0.3)), layout="constrained")
    for place, (title, figure) in enumerate(figures.items(), 1):
        axes = sheet.add_subplot(lines, across, place)
        draw(axes, figure)
        axes.set_title(literal(title), fontsize=9)
    return saved(sheet, form)
