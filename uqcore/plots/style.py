"""One palette (Okabe and Ito's, safe for colour-blind readers) that works on light and on dark."""

from html import escape
from typing import Any

Figure = dict[str, Any]
"""Plotly's JSON form. Building `graph_objects` would cost more than the rest of a slider move."""
Trace = dict[str, Any]

BLUE, ORANGE, VERMILION, GREEN, PURPLE, SKY, GREY = (
    "#1f7fc0",
    "#e69f00",
    "#d55e00",
    "#009e73",
    "#cc79a7",
    "#56b4e9",
    "#808a96",
)
SERIES = (BLUE, VERMILION, GREEN, ORANGE, PURPLE, SKY, GREY)
SYMBOLS = ("circle", "triangle-up", "square", "diamond", "triangle-down", "star", "cross", "pentagon")
DASHES = ("solid", "dash", "dot", "dashdot")
"""With the colours, so that no meaning rests on colour alone."""
GRID = "rgba(128,138,150,0.22)"


def faint(colour: str, opacity: float) -> str:
    red, green, blue = bytes.fromhex(colour[1:])
    return f"rgba({red},{green},{blue},{opacity})"


def plain(text: object) -> str:
    """Plotly reads labels as HTML."""
    return escape(str(text), quote=False)


def axis(title: str = "", **settings: Any) -> dict[str, Any]:
    shared = {"gridcolor": GRID, "zeroline": False, "fixedrange": True}
    return shared | {"title": {"text": title, "standoff": 4}} | settings


LEGEND = {"showlegend": True, "legend": {"orientation": "h", "y": 1.0, "yanchor": "bottom", "x": 0}}


def figure(traces: list[Trace], height: int, **layout: Any) -> Figure:
    shared = {
        "height": height,
        "margin": {"l": 52, "r": 10, "t": 8, "b": 42},
        "showlegend": False,
        "paper_bgcolor": "rgba(0,0,0,0)",
        "plot_bgcolor": "rgba(0,0,0,0)",
    }
    return {"data": traces, "layout": shared | layout}
