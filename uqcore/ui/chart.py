"""Plotly figures that are updated in place.

`st.plotly_chart` throws its figure away and builds a new one whenever anything in it changes, which makes the
slider slow and the page flicker.
"""

import json
from collections.abc import Callable
from pathlib import Path

import numpy as np
import streamlit as st

from uqcore.plots.style import Figure

_SCRIPT = Path(__file__).with_suffix(".js").read_text(encoding="utf-8")


def _listed(values: np.ndarray | np.generic) -> object:
    if values.dtype.kind == "f" and not np.isfinite(values).all():
        values = np.where(np.isfinite(values), values, np.array(None))
    return values.tolist()


def show(figure: Figure, key: str, alt: str, on_click: Callable[[int], None] | None = None) -> None:
    """`on_click` gets the `customdata` of the point that was clicked."""

    def clicked() -> None:
        if on_click and (value := st.session_state[key].clicked) is not None:
            on_click(int(value))

    mount = st.components.v2.component(
        "chart", html='<div class="uq-chart" role="img"></div>', js=_SCRIPT, isolate_styles=False
    )
    if st.session_state.get(f"drawn:{key}", (None,))[0] is not figure:
        st.session_state[f"drawn:{key}"] = figure, json.dumps(figure, default=_listed, separators=(",", ":"))
    data = {"figure": st.session_state[f"drawn:{key}"][1], "height": figure["layout"]["height"], "alt": alt}
    mount(key=key, data=data, on_clicked_change=clicked)
