"""Methods side by side."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from uqcore.metrics.measures import coverage_curve, reliability
from uqcore.metrics.predictions import classes_of, matrix, positions
from uqcore.plots.referral import histogram
from uqcore.plots.style import (
    BLUE,
    DASHES,
    GREY,
    LEGEND,
    SERIES,
    SYMBOLS,
    VERMILION,
    Figure,
    Trace,
    axis,
    figure,
    plain,
)

_HEIGHT, _FEWEST = 380, 5
_MARGIN = {"l": 56, "r": 10, "t": 10, "b": 42}


def _line(index: int, name: str, x: object, y: object, marks: bool = True) -> Trace:
    colour = SERIES[index % len(SERIES)]
    return {
        "x": np.asarray(x),
        "y": np.asarray(y),
        "name": plain(name),
        "mode": "lines+markers" if marks else "lines",
        "line": {"color": colour, "dash": DASHES[index % len(DASHES)]},
        "marker": {"color": colour, "symbol": SYMBOLS[index % len(SYMBOLS)], "size": 7},
    }


def _with_legend(traces: list[Trace], x: dict[str, object], y: dict[str, object]) -> Figure:
    return figure(traces, _HEIGHT, xaxis=x, yaxis=y, margin=_MARGIN, **LEGEND)


def reliability_diagram(rows: Mapping[str, pd.DataFrame], of_class: str | None = None) -> Figure:
    """Of the likeliest class, or of one. Bins of under five rows are left out."""
    traces: list[Trace] = [
        {"x": [0, 1], "y": [0, 1], "mode": "lines", "line": {"color": GREY, "width": 1}, "showlegend": False}
    ]
    for index, (name, table) in enumerate(rows.items()):
        classes = classes_of(table)
        probabilities = matrix(table, "p_", classes)
        shown = probabilities.argmax(1) if of_class is None else np.full(len(table), classes.index(of_class))
        bins = reliability(probabilities[np.arange(len(table)), shown], shown == positions(table["label"], classes))
        bins = bins[bins["rows"] >= min(_FEWEST, bins["rows"].max())]
        traces.append(_line(index, name, bins["confidence"], bins["frequency"]))
    x, y = (
        axis(title, range=[-0.02, 1.02], tickformat=".0%") for title in ("Probability given", "How often it was so")
    )
    return _with_legend(traces, x, y)


def coverage_curves(rows: Mapping[str, pd.DataFrame]) -> Figure:
    traces = []
    for index, (name, table) in enumerate(rows.items()):
        curve = coverage_curve(table["score"].to_numpy(float), ~table["right"].to_numpy())
        curve = curve.iloc[np.unique(np.searchsorted(curve["coverage"], np.linspace(0.03, 1 - 1e-9, 100)))]
        traces.append(_line(index, name, curve["coverage"], 1 - curve["error"], marks=len(curve) < 5))
    x = axis("Cases accepted (coverage)", range=[0, 1.02], tickformat=".0%")
    return _with_legend(traces, x, axis("Right among the accepted", tickformat=".0%"))


def uncertainty_histogram(rows: pd.DataFrame, column: str, title: str) -> Figure:
    """Right, wrong and shifted cases."""
    shift, values = (
        rows["shift"].to_numpy(str) if "shift" in rows else np.full(len(rows), ""),
        rows[column].to_numpy(float),
    )
    groups = {"right": (shift == "") & rows["right"], "wrong": (shift == "") & ~rows["right"]}
    groups |= {name: shift == name for name in ("near", "far")}
    return histogram(
        {name: (values[kept], np.ones(kept.sum(), bool)) for name, kept in groups.items() if kept.any()}, title
    )


def _ranges(name: str, colour: str, symbol: str, found: pd.DataFrame, places: np.ndarray) -> list[Trace]:
    """A mark at each `value`, on a line from `low` to `high`."""
    ends = np.column_stack([found["low"], found["high"], np.full(len(found), np.nan)]).ravel()
    return [
        {
            "x": ends,
            "y": np.repeat(places, 3),
            "mode": "lines",
            "line": {"color": colour},
            "showlegend": False,
            "hoverinfo": "skip",
        },
        {
            "x": found["value"].to_numpy(float),
            "y": places,
            "mode": "markers",
            "name": name,
            "marker": {"color": colour, "symbol": symbol, "size": 9},
            "hovertemplate": "%{x:.3f}<extra></extra>",
        },
    ]


def _rows_axis(names: Sequence[str]) -> dict[str, object]:
    places, labels = np.arange(len(names)), list(map(plain, names))
    return axis(range=[len(names) - 0.4, -0.6], automargin=True, tickvals=places, ticktext=labels)


def class_uncertainty(rows: pd.DataFrame, title: str) -> Figure:
    """The median score and its quartiles, for the right and the wrong cases of each true class."""
    classes, traces = classes_of(rows), []
    for name, colour, symbol, offset in (("right", BLUE, "circle", -0.15), ("wrong", VERMILION, "diamond", 0.15)):
        own = rows[rows["right"] == (name == "right")]
        scores = own["score"].groupby(positions(own["label"], classes))
        found = pd.DataFrame({"value": scores.median(), "low": scores.quantile(0.25), "high": scores.quantile(0.75)})
        traces += _ranges(name, colour, symbol, found, found.index.to_numpy() + offset)
    return figure(
        traces, 110 + 32 * len(classes), xaxis=axis(title), yaxis=_rows_axis(classes), margin=_MARGIN, **LEGEND
    )


def forest(found: pd.DataFrame, title: str, zero: bool) -> Figure:
    """One metric's value and interval for each method. Differences get a line at zero."""
    traces = _ranges("", BLUE, "circle", found, np.arange(len(found)))
    x = axis(plain(title), zeroline=zero, zerolinecolor=GREY, zerolinewidth=2)
    return figure(traces, 70 + 24 * len(found), xaxis=x, yaxis=_rows_axis(list(found["method"])))


def loss_curves(progress: pd.DataFrame) -> Figure:
    """`progress` has `stage`, `step` and `loss`."""
    stages = progress.groupby("stage", sort=False)
    traces = [
        _line(index, str(name), rows["step"], rows["loss"], marks=False) for index, (name, rows) in enumerate(stages)
    ]
    return _with_legend(traces, axis("Step"), axis("Training loss"))


def accuracy_by_shots(results: pd.DataFrame) -> Figure:
    """`results` has `method`, `shots` and `accuracy`."""
    means = results.groupby(["method", "shots"], sort=False)["accuracy"].mean()
    traces = [
        _line(index, name, means[name].index, means[name]) for index, name in enumerate(results["method"].unique())
    ]
    return _with_legend(
        traces, axis("Examples a class", tickvals=results["shots"].unique()), axis("Accuracy", tickformat=".0%")
    )
