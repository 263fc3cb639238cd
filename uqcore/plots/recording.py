"""A recording with its segments marked, its strips at a glance, and one beat up close."""

import numpy as np
import pandas as pd

from uqcore.plots.style import BLUE, GREY, ORANGE, VERMILION, Figure, Trace, axis, faint, figure, plain
from uqcore.records import Card, Tracing

_LINE_SECONDS = 10
_DRAWN_RATE = 125
_MARKS = {
    "accept": ("circle", BLUE),
    "serious": ("triangle-up", VERMILION),
    "refer": ("diamond-open", ORANGE),
    "reject": ("x-thin-open", GREY),
}
KEY = (
    ("●", BLUE, "accepted, harmless"),
    ("▲", VERMILION, "accepted, serious"),
    ("◇", ORANGE, "referred"),
    ("✕", GREY, "unusable"),
)


def marks(rows: pd.DataFrame, card: Card, x: np.ndarray, y: np.ndarray, ids: np.ndarray, letters: bool) -> Trace:
    verdict, finding = rows["verdict"].to_numpy(str), rows["finding"].to_numpy(str)
    serious = np.isin(finding, card.policy.serious) & (verdict != "reject")
    symbols, colours = zip(
        *(_MARKS[kind] for kind in np.where(serious & (verdict == "accept"), "serious", verdict)), strict=True
    )
    names = {diagnosis.id: plain(diagnosis.name) for diagnosis in card.about.classes}
    return {
        "x": x,
        "y": y,
        "mode": "markers+text" if letters else "markers",
        "marker": {
            "symbol": symbols,
            "color": colours,
            "size": np.where(serious, 11, 7),
            "line": {"width": 1.5, "color": colours},
        },
        "text": [plain(name[:8]) if shown else " " for name, shown in zip(finding, serious, strict=True)]
        if letters
        else None,
        "textposition": "middle right",
        "customdata": ids,
        "hovertext": [
            word if word == "reject" else f"{names[name]}: {word}" for word, name in zip(verdict, finding, strict=True)
        ],
        "hoverinfo": "text",
    }


def findings(segments: pd.DataFrame, card: Card, span: np.ndarray) -> Figure:
    """One strip's marks alone, on a line for each class."""
    classes = card.policy.classes
    times, line = (
        (segments["start"] + segments["end"]).to_numpy() / 2,
        pd.Index(classes).get_indexer(segments["finding"]),
    )
    return figure(
        [marks(segments, card, times, line, segments.index.to_numpy(), letters=False)],
        115,
        xaxis=axis(range=span, ticksuffix=" s", showgrid=False),
        yaxis=axis(
            tickvals=np.arange(len(classes)), ticktext=list(map(plain, classes)), range=[-0.6, len(classes) - 0.4]
        ),
        margin={"l": 24, "r": 4, "t": 2, "b": 22},
    )


def tracing(
    signal: Tracing | None, segments: pd.DataFrame, card: Card, start: float, end: float, chosen: int
) -> Figure:
    """One strip on lines of ten seconds, as on ECG paper. A held-out case has marks but no signal."""
    lines = max(1, int(np.ceil((end - start) / _LINE_SECONDS - 0.02)))
    traces: list[Trace] = []
    if signal is not None:
        step = max(1, round(signal.rate / _DRAWN_RATE))
        samples = signal.samples[round(start * signal.rate) : round(end * signal.rate) : step]
        low, high = np.quantile(samples, [0.001, 0.999])
        scaled = np.clip((samples - low) / ((high - low) or 1), -0.15, 1.15) * 0.76
        per_line = round(_LINE_SECONDS * signal.rate / step)
        for line, part in enumerate(np.split(scaled, per_line * np.arange(1, lines))):
            look = {"mode": "lines", "line": {"color": "#6f8296", "width": 1.3}, "hoverinfo": "skip"}
            traces.append({"y": (part.astype(float) - line).round(3), "dx": step / signal.rate} | look)

    def place(times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        line = np.clip((times - start) // _LINE_SECONDS, 0, lines - 1)
        return times - start - line * _LINE_SECONDS, -line

    def box(left: float, right: float, floor: float, colour: str) -> dict[str, object]:
        corners: dict[str, object] = {"x0": left, "x1": right, "y0": floor - 0.03, "y1": floor + 0.96}
        return {"type": "rect", "fillcolor": colour, "line": {"width": 0}, "layer": "below", **corners}

    x, y = place((segments["start"] + segments["end"]).to_numpy() / 2)
    traces.append(marks(segments, card, x, y + 0.87, segments.index.to_numpy(), letters=True))
    shapes = [
        box(at - 0.22, at + 0.3, floor, faint(BLUE, 0.14))
        for at, floor in zip(x[segments.index == chosen], y[segments.index == chosen], strict=True)
    ]
    for first, last in segments.loc[segments["verdict"] == "reject", ["start", "end"]].to_numpy() - start:
        for line in range(int(first // _LINE_SECONDS), min(lines, int(last // _LINE_SECONDS) + 1)):
            shapes.append(box(first - line * _LINE_SECONDS, last - line * _LINE_SECONDS, -line, faint(GREY, 0.2)))
    return figure(
        traces,
        34 + 88 * max(lines, 2),
        xaxis=axis(range=[-0.1, _LINE_SECONDS + 0.25], dtick=1, tickprefix="+", ticksuffix=" s"),
        yaxis=axis(
            range=[0.9 - lines, 1],
            showgrid=False,
            tickvals=0.3 - np.arange(lines),
            ticktext=[clock(start + line * _LINE_SECONDS) for line in range(lines)],
        ),
        margin={"l": 52, "r": 4, "t": 2, "b": 24},
        shapes=shapes,
    )


def clock(seconds: float) -> str:
    minutes, second = divmod(int(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{second:02}" if minutes >= 60 else f"{minutes}:{second:02}"


def overview(units: pd.DataFrame, card: Card, chosen: int, most: int = 120) -> Figure:
    """A mark for each unit, up to `most` of them around the chosen one."""
    first = max(0, min(chosen - most // 2, len(units) - most))
    shown = units.iloc[first : first + most]
    number = first + np.arange(len(shown)) + 1
    here = {"x0": chosen + 0.5, "x1": chosen + 1.5, "y0": -1, "y1": 1}
    return figure(
        [marks(shown, card, number, np.zeros(len(shown)), number, letters=False)],
        56,
        xaxis=axis(range=[first + 0.3, first + len(shown) + 0.7], showgrid=False, dtick=max(1, 5 * (len(shown) // 50))),
        yaxis=axis(visible=False, range=[-1, 1]),
        margin={"l": 4, "r": 4, "t": 2, "b": 24},
        shapes=[{"type": "rect", "fillcolor": faint(BLUE, 0.2), "line": {"width": 0}, "layer": "below"} | here],
    )


def close_up(waves: np.ndarray, x: np.ndarray, x_title: str, saliency: np.ndarray) -> Figure:
    """`waves` (channels, time): the beat, and then what it is compared with. Saliency shades it and runs below it."""
    weight = saliency / (saliency.max() or 1)
    traces: list[Trace] = [
        {
            "x": x,
            "y": wave,
            "mode": "lines",
            "name": "This patient's typical beat",
            "line": {"color": GREY, "dash": "dot"},
        }
        for wave in waves[1:]
    ]
    traces += [
        {"x": x, "y": waves[0], "mode": "lines", "name": "This beat", "line": {"color": BLUE, "width": 2}},
        {
            "x": x,
            "y": waves[0],
            "mode": "markers",
            "showlegend": False,
            "marker": {"color": VERMILION, "size": 11 * weight**2, "line": {"width": 0}},
        },
        {
            "x": x,
            "y": weight,
            "yaxis": "y2",
            "mode": "lines",
            "fill": "tozeroy",
            "name": "Saliency",
            "line": {"color": VERMILION, "width": 1},
        },
    ]
    return figure(
        traces,
        300,
        xaxis=axis(x_title, anchor="y2"),
        yaxis=axis(domain=[0.22, 1], showticklabels=False),
        yaxis2=axis(domain=[0, 0.18], showticklabels=False, showgrid=False),
        showlegend=True,
        legend={"orientation": "h", "y": 1, "yanchor": "bottom"},
        margin={"l": 8, "r": 8, "t": 28, "b": 42},
        hovermode=False,
    )
