"""The two papers' models side by side on one recording."""

import numpy as np
import streamlit as st

from uqcore.plots import recording
from uqcore.records import Assessment
from uqcore.triage import wording
from uqcore.ui import chart, models, text
from uqcore.ui.intake import Opened
from uqcore.ui.memory import remembered
from uqcore.ui.models import Chosen

_PAPERS = {"ecg": "Evidential model (Xia et al.)", "ecg-fewshot": "Bayesian metric learner (Frenken)"}


def show(chosen: Chosen, opened: Opened, result: Assessment) -> None:
    """The other model keeps its own default τ."""
    if chosen.name not in _PAPERS or not opened.case.inputs:
        return
    other = models.open_model(next(name for name in _PAPERS if name != chosen.name), models.Rule())
    second = remembered("second opinion", opened.identity, lambda: other.model.conclude(opened.case))
    readable = (result.segments["verdict"] != "reject") & (second.segments["verdict"] != "reject")
    differ = readable & (result.segments["finding"] != second.segments["finding"])
    text.title(f"Both models: they differ on {np.sum(differ):,} of {np.sum(readable):,} beats")
    unit = result.segments["unit"].iat[st.session_state.get(f"segment:{opened.identity}", result.deciding)]
    for column, (each, own) in zip(st.columns(2, gap="medium"), ((chosen, result), (other, second)), strict=True):
        with column:
            card, look = each.model.card, wording.look(own, each.model.policy)
            lines = [
                f"{_PAPERS[each.name]}, at {'your' if each is chosen else 'its default'} τ.",
                wording.counted(own, card),
            ]
            text.banner(look, wording.BADGES[look], wording.headline(own, card), lines, "uq-opinion")
            inside = own.segments[own.segments["unit"] == unit]
            figure = recording.findings(inside, card, opened.case.edges[unit : unit + 2])
            chart.show(figure, f"opinion-{each is chosen}", f"Each beat's finding by {each.name}")
