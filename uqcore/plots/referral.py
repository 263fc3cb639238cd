"""Where a threshold falls among held-out cases."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from uqcore.plots.style import BLUE, GREEN, GREY, ORANGE, PURPLE, VERMILION, Figure, Trace, axis, faint, figure

_BINS = 24
_COLOURS = {"right": BLUE, "wrong": VERMILION, "near": GREEN, "far": PURPLE}
_HEIGHT = 250


def _rule(x: list[float], low: float, high: float, text: str, colour: str, dash: str) -> Trace:
    """A labelled upright line, or none. As a trace, it moves without the axes being drawn again."""
    look = {"line": {"color": colour, "width": 2, "dash": dash}, "textposition": "top center", "cliponaxis": False}
    points = {"x": x * 2, "y": [low, high] * len(x), "text": ["", text] * len(x)}
    return points | look | {"mode": "lines+text", "hoverinfo": "skip"}


def histogram(
    series: Mapping[str, tuple[np.ndarray, np.ndarray]], title: str, tau: float | None = None, case: float | None = None
) -> Figure:
    """A row for each series of (values, accepted). The outline is all its cases, the filled part the accepted."""
    pooled = np.concatenate([values for values, _ in series.values()])
    low, high = float(pooled.min()), float(pooled.max())
    log = low >= 0 and high > 50 * np.quantile(pooled, 0.05)
    low = max(low, high * 1e-5) if log else low

    def placed(values: np.ndarray | float) -> np.ndarray:
        clipped = np.clip(values, low, high)
        return np.log10(clipped) if log else clipped

    edges = np.histogram_bin_edges(placed(pooled), _BINS)
    traces: list[Trace] = []
    for row, (name, (values, accepted)) in enumerate(series.items()):
        whole, part = (np.histogram(placed(each), edges)[0] for each in (values, values[accepted]))
        for counts, line, opacity in ((whole, 1.2, 0.06), (part, 0, 0.7)):
            heights = np.pad(np.repeat(0.85 * counts / whole.max(), 2), 1) - row
            look = {"line": {"color": _COLOURS[name], "width": line}, "fillcolor": faint(_COLOURS[name], opacity)}
            outline = {"x": np.repeat(edges, 2).round(4), "y": heights.round(3)}
            traces.append(outline | look | {"mode": "lines", "fill": "toself", "hoverinfo": "skip"})
    names = [f"{name}{' shift' * (name in ('near', 'far'))}<br>{len(values):,}" for name, (values, _) in series.items()]

    bottom, top = 0.95 - len(names), 1.4
    traces.append(_rule([] if tau is None else [float(placed(tau))], bottom, top, "<b>τ</b>", ORANGE, "solid"))
    traces.append(_rule([] if case is None else [float(placed(case))], bottom, 0.95, "this case", GREY, "dot"))
    powers = np.arange(np.ceil(edges[0]), edges[-1] + 0.02)
    ticks = {"tickvals": powers, "ticktext": [f"{10**power:g}" for power in powers]} if log else {}
    margin = (edges[-1] - edges[0]) * 0.08
    return figure(
        traces,
        _HEIGHT,
        xaxis=axis(title, range=[edges[0] - margin, edges[-1] + margin], **ticks),
        yaxis=axis(showgrid=False, tickvals=0.4 - np.arange(len(names)), ticktext=names, range=[bottom, top]),
        margin={"l": 64, "r": 6, "t": 20, "b": 42},
    )


def accuracy_coverage(curve: pd.DataFrame, tau: float | None, target: float) -> Figure:
    """`curve` is from `coverage_curve`. The mark is where τ puts it."""
    drawn = curve.iloc[np.unique(np.linspace(0, len(curve) - 1, min(len(curve), 200)).round().astype(int))]
    here = curve[curve["tau"] <= (-np.inf if tau is None else tau)].tail(1)
    floor = min(target, 1 - drawn["error"][drawn["coverage"] >= 0.05].to_numpy().max(initial=0)) - 0.02
    hover = {"hovertemplate": "%{x:.0%} accepted, %{y:.1%} of them right<extra></extra>"}
    return figure(
        [
            {
                "x": drawn["coverage"].to_numpy(),
                "y": 1 - drawn["error"].to_numpy(),
                "mode": "lines",
                "line": {"color": BLUE},
            }
            | hover,
            {
                "x": here["coverage"].to_numpy(),
                "y": 1 - here["error"].to_numpy(),
                "mode": "markers+text",
                "text": "<b>τ</b>",
                "textposition": "top center",
                "cliponaxis": False,
                "marker": {"color": ORANGE, "size": 12},
            }
            | hover,
        ],
        _HEIGHT,
        xaxis=axis("Coverage: accepted", range=[0, 1.02], tickformat=".0%"),
        yaxis=axis("Right among the accepted", range=[floor, 1 + (1 - floor) * 0.04], tickformat=".0%"),
        shapes=[
            {
                "type": "line",
                "x0": 0,
                "x1": 1,
                "y0": target,
                "y1": target,
                "line": {"color": GREY, "dash": "dot", "width": 1},
            }
        ],
        margin={"l": 64, "r": 14, "t": 20, "b": 42},
    )
