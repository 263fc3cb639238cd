"""Gaussian prototypes on a plane, and what each column adds."""

from collections.abc import Mapping, Sequence

import numpy as np

from uqcore.plots.style import BLUE, GREY, LEGEND, SERIES, SYMBOLS, VERMILION, Figure, Trace, axis, faint, figure, plain
from uqcore.records import Layout

_MOST_COLUMNS = 10


def _ellipse(mean: np.ndarray, covariance: np.ndarray) -> dict[str, object]:
    """One standard deviation."""
    variances, axes = np.linalg.eigh(covariance)
    turn = np.linspace(0, 2 * np.pi, 60)
    x, y = mean[:, None] + axes @ (np.sqrt(variances.clip(0))[:, None] * [np.cos(turn), np.sin(turn)])
    return {"x": x, "y": y, "mode": "lines", "hoverinfo": "skip", "showlegend": False}


def prototypes(
    found: Layout, classes: Sequence[str], names: Sequence[str] | None = None, frame: Layout | None = None
) -> Figure:
    """Filled: where the prototype may be. Dotted: where the class's cases fall. `frame` fixes the axes."""
    traces: list[Trace] = []
    for index, name in enumerate(classes):
        colour, own = SERIES[index % len(SERIES)], np.flatnonzero(found.label == index)
        mean, spread = found.means[index], found.spreads[index]
        traces += [
            _ellipse(mean, spread) | {"line": {"color": colour, "width": 1, "dash": "dot"}},
            _ellipse(mean, spread * found.unsure[index])
            | {"line": {"color": colour, "width": 1.5}, "fill": "toself", "fillcolor": faint(colour, 0.25)},
            {
                "x": found.examples[own, 0],
                "y": found.examples[own, 1],
                "mode": "markers",
                "name": plain(name),
                "marker": {"color": colour, "symbol": SYMBOLS[index % len(SYMBOLS)], "size": 8},
                "hovertext": [plain(names[row] if names else name) for row in own.tolist()],
                "hoverinfo": "text",
            },
        ]
    if found.case is not None:
        mark = {"symbol": "x-thin-open", "size": 14, "color": GREY, "line": {"width": 3}}
        traces.append({"x": found.case[:1], "y": found.case[1:], "mode": "markers", "name": "The case", "marker": mark})
    frame = frame or found
    reach = np.sqrt(frame.spreads.diagonal(axis1=1, axis2=2))
    seen = np.concatenate(
        [frame.examples, frame.means + reach, frame.means - reach, *([] if found.case is None else [found.case[None]])]
    )
    low, high = np.nanmin(seen, 0), np.nanmax(seen, 0)
    x, y = (
        axis(showticklabels=False, range=[a - 0.08 * (b - a), b + 0.08 * (b - a)])
        for a, b in zip(low, high, strict=True)
    )
    return figure(traces, 340, xaxis=x, yaxis=y, margin={"l": 4, "r": 4, "t": 30, "b": 4}, **LEGEND)


def regions(grid: np.ndarray, reach: float, points: np.ndarray, label: np.ndarray, classes: Sequence[str]) -> Figure:
    """Which class a model gives each place of a plane, paler where it is unsure, under its training points."""
    side, traces = np.linspace(-reach, reach, len(grid)), list[Trace]()
    for index, name in enumerate(classes):
        colour, own = SERIES[index], points[label == index].round(2)
        shade = {
            "zmin": 0.33,
            "zmax": 1,
            "colorscale": [[0, faint(colour, 0.02)], [1, faint(colour, 0.35)]],
            "showscale": False,
        }
        won = np.where(grid.argmax(2) == index, grid[..., index].astype(float).round(2), np.nan)
        marker = {"color": colour, "symbol": SYMBOLS[index], "size": 3.5 if len(own) > 100 else 7}
        traces.insert(0, {"type": "heatmap", "x": side, "y": side, "z": won, **shade})
        traces.append({"x": own[:, 0], "y": own[:, 1], "mode": "markers", "name": plain(name), "marker": marker})
    plane = axis(visible=False, range=[-reach, reach])
    return figure(
        traces, 330, xaxis=plane, yaxis=plane, margin={"l": 0, "r": 0, "t": 28, "b": 0}, hovermode=False, **LEGEND
    )


def column_weights(weights: Mapping[str, float], cells: Mapping[str, str]) -> Figure:
    """The columns that matter most, with each one's value."""
    names = sorted(weights, key=lambda name: abs(weights[name]))[-_MOST_COLUMNS:]
    values = [weights[name] for name in names]
    bars = {
        "type": "bar",
        "orientation": "h",
        "x": values,
        "y": [plain(f"{name[:24]} = {cells[name][:10]}") for name in names],
        "marker": {"color": [VERMILION if value > 0 else BLUE for value in values]},
        "hovertemplate": "%{x:+.2f}<extra></extra>",
    }
    x = axis("◂ against      for ▸", zeroline=True, zerolinecolor=GREY)
    return figure([bars], 70 + 22 * len(names), xaxis=x, yaxis=axis(automargin=True, showgrid=False, type="category"))
