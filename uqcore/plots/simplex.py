"""The Dirichlet over three corners."""

from collections.abc import Sequence

import numpy as np

from uqcore.plots.style import BLUE, GREY, VERMILION, Figure, Trace, axis, faint, figure, plain

_CORNERS = np.array([[0.5, np.sqrt(3) / 2], [0, 0], [1, 0]])
_DRAWS, _DOTS, _CELLS = 4000, 250, 90
_WORTH_ENLARGING = 0.5
_SECOND = 1.3


def three_corners(alpha: np.ndarray, first: int, second: int) -> np.ndarray:
    """Two classes and the rest summed, which is again a Dirichlet, exactly."""
    return np.array([alpha[first], alpha[second], np.delete(alpha, [first, second]).sum()])


def simplex(alpha: np.ndarray, names: Sequence[str]) -> Figure:
    """Draws from Dir(α), over bands of its density that each hold a fifth of the mass.

    Bands of mass stay readable where the density itself is infinite (α < 1). Where nearly all the mass lies in a
    small part of the triangle (α in the hundreds), that part is drawn again, enlarged.
    """
    # With two classes the third corner has no evidence, and the mass lies along one side.
    given, alpha = alpha, np.maximum(alpha, 1e-3)
    draws = np.random.default_rng(0).dirichlet(alpha, _DRAWS)
    least = np.quantile(draws, 0.002, axis=0)
    side = 1 - least.sum()
    traces = _panel(alpha, draws, np.zeros(3), 0)
    labels = [
        _label(
            x, y, f"{plain(name)}<br>α = {value:.3g}" if value < 1000 else f"{plain(name)}<br>α = {value:,.0f}", y > 0
        )
        for (x, y), name, value in zip(_CORNERS, names, given, strict=True)
    ]
    enlarged = side < _WORTH_ENLARGING
    if enlarged:
        traces += [_outline((least + side * np.eye(3)) @ _CORNERS, VERMILION), *_panel(alpha, draws, least, _SECOND)]
        labels.append(_label(_SECOND + 0.5, _CORNERS[0, 1], f"Around the ✚,<br>enlarged {1 / side:.0f}×", True))
    return _frame(traces, labels, _SECOND + 1.05 if enlarged else 1.35)


def point(shares: np.ndarray, names: Sequence[str]) -> Figure:
    """For a method with no Dirichlet: its probabilities are one point."""
    x, y = shares @ _CORNERS
    mark = {"x": [x], "y": [y], "mode": "markers", "marker": {"symbol": "cross", "size": 12, "color": VERMILION}}
    labels = [
        _label(x, y, f"{plain(name)}<br>{share:.0%}", y > 0)
        for (x, y), name, share in zip(_CORNERS, names, shares, strict=True)
    ]
    return _frame([_outline(_CORNERS, GREY), mark], labels, 1.35)


def _frame(traces: list[Trace], labels: list[dict[str, object]], right: float) -> Figure:
    return figure(
        traces,
        300,
        xaxis=axis(visible=False, range=[-0.35, right]),
        yaxis=axis(visible=False, range=[-0.25, 1.12], scaleanchor="x"),
        annotations=labels,
        margin={"l": 0, "r": 0, "t": 0, "b": 0},
        hovermode=False,
    )


def _label(x: float, y: float, text: str, above: bool) -> dict[str, object]:
    return {
        "x": x,
        "y": y,
        "text": text,
        "showarrow": False,
        "yanchor": "bottom" if above else "top",
        "font": {"size": 11},
        "yshift": 5 if above else -3,
    }


def _outline(corners: np.ndarray, colour: str) -> Trace:
    x, y = corners[[0, 1, 2, 0]].T
    return {"x": x, "y": y, "mode": "lines", "line": {"color": colour, "width": 1.2}}


def _panel(alpha: np.ndarray, draws: np.ndarray, least: np.ndarray, shift: float) -> list[Trace]:
    """The triangle in which each share is at least `least`, drawn at unit size."""
    side = 1 - least.sum()

    def log_density(shares: np.ndarray) -> np.ndarray:
        return np.log(np.maximum(shares, 1e-300)) @ (alpha - 1)

    x, y = (np.arange(_CELLS) + 0.5) / _CELLS, (np.arange(_CELLS) + 0.5) / _CELLS * _CORNERS[0, 1]
    top, across = np.meshgrid(y / _CORNERS[0, 1], x, indexing="ij")
    cells = np.stack([top, 1 - across - top / 2, across - top / 2], axis=-1)
    denser_than = np.searchsorted(np.sort(log_density(draws)), log_density(least + side * cells)) / len(draws)
    bands = np.where((cells > 0).all(-1) & (denser_than > 0.01), np.ceil(5 * denser_than), np.nan)

    dots = (draws[:_DOTS] - least) / side
    dots, mean = dots[(dots >= 0).all(1)] @ _CORNERS, (alpha / alpha.sum() - least) / side @ _CORNERS
    shades = [[0, faint(BLUE, 0.04)], [1, faint(BLUE, 0.75)]]
    return [
        {
            "type": "heatmap",
            "x": x + shift,
            "y": y,
            "z": bands,
            "zmin": 0,
            "zmax": 5,
            "colorscale": shades,
            "showscale": False,
        },
        _outline(_CORNERS + np.array([shift, 0]), VERMILION if shift else GREY),
        {"x": dots[:, 0] + shift, "y": dots[:, 1], "mode": "markers", "marker": {"size": 2.5, "color": BLUE}},
        {
            "x": [mean[0] + shift],
            "y": [mean[1]],
            "mode": "markers",
            "marker": {"symbol": "cross", "size": 9, "color": VERMILION},
        },
    ]
