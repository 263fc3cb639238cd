"""The segments behind a verdict: the whole case, one segment up close, and its Dirichlet."""

from typing import cast

import pandas as pd
import streamlit as st
from scipy.special import softmax

from uqcore.explain.saliency import METHODS, column_saliency, saliency
from uqcore.plots import prototypes, recording, simplex
from uqcore.plots.cases import PICTURES, first_method
from uqcore.plots.style import Figure
from uqcore.records import Assessment, Card, Findings
from uqcore.triage.assessment import cause
from uqcore.triage.uncertainty import offered
from uqcore.triage.wording import chance
from uqcore.ui import chart, player, text
from uqcore.ui.intake import Opened
from uqcore.ui.memory import remembered
from uqcore.ui.models import Chosen
lazy from uqcore.fewshot.inspection import features_of, nearest


def browse(chosen: Chosen, opened: Opened, result: Assessment) -> int:
    """Draws the recording, and returns the segment that the user is looking at: at first, the deciding one."""
    card, kind, units = chosen.model.card, chosen.model.modality, result.units
    key = f"segment:{opened.identity}"
    segment = st.session_state.get(key, result.deciding)
    unit = int(result.segments["unit"].iat[segment])

    def go_to(number: int) -> None:
        st.session_state[key] = int(units.index[number - 1])

    def look_at(index: int) -> None:
        st.session_state[key] = index

    if len(units) > 1:
        number, marks = st.columns([1, 5], vertical_alignment="bottom")
        st.session_state["unit"] = unit + 1
        number.number_input(
            f"{kind.unit.capitalize()}, of {len(units):,}",
            1,
            len(units),
            key="unit",
            on_change=lambda: go_to(st.session_state["unit"]),
        )
        with marks:
            chart.show(recording.overview(units, card, unit), "overview", f"The verdict of each {kind.unit}", go_to)
    inside = result.segments[result.segments["unit"] == unit]
    # A case of one segment has its probabilities at the top, where they need no scrolling.
    picture, numbers = st.columns(2, gap="medium") if _is_single(result) else (st.container(), None)
    with picture:
        player.show(opened.case, unit, opened.identity)
        drawn = PICTURES[card.recipe.takes].whole(opened.case, inside, card, segment)
        if drawn:
            chart.show(drawn, "whole", f"The {kind.unit}, as it was assessed", look_at)
    if numbers:
        with numbers if drawn else picture:
            _numbers(card, result.segments.iloc[segment])
            _nearest(chosen, opened, segment)
    if len(result.segments) > 1:
        text.key([*recording.KEY, ("", "", "Click a mark to look closer.")])
    return segment


def inspect(chosen: Chosen, opened: Opened, result: Assessment, segment: int) -> None:
    """One segment: its probabilities, saliency and simplex. A rejected one shows only why."""
    card, kind, row = chosen.model.card, chosen.model.modality, result.segments.iloc[segment]
    why = cause(row, card, result.tau is None)
    if row["verdict"] == "reject" and len(result.segments) == 1:
        return
    with st.container(horizontal=True, vertical_alignment="center"):
        deciding = ", which decides the verdict" if segment == result.deciding and len(result.segments) > 1 else ""
        text.title(f"The {kind.segment}{PICTURES[card.recipe.takes].place(row['start'])}{deciding}")
        for label, step in (("‹ Previous", -1), ("Next ›", 1)) if len(result.segments) > 1 else ():
            moved = {f"segment:{opened.identity}": segment + step}
            st.button(
                label,
                disabled=not 0 <= segment + step < len(result.segments),
                on_click=st.session_state.update,
                args=(moved,),
            )
    if row["verdict"] == "reject":
        text.paragraph(f"Reject. {why}.")
        return

    *numbers, zoom, triangle = st.columns(2 if _is_single(result) else [3, 4, 4], gap="medium")
    triangle = triangle if opened.case.inputs else zoom
    for column in numbers:
        with column:
            text.paragraph(f"{row['verdict'].capitalize()}: {card.name_within(row['finding'])}. {why}.")
            _numbers(card, row)
            _nearest(chosen, opened, segment)
    with triangle:
        _simplex(chosen, row, f"{opened.identity}:{segment}")
    if opened.case.inputs:
        with zoom:
            _saliency(chosen, opened, segment, row["finding"])


def _is_single(result: Assessment) -> bool:
    return len(result.segments) == 1 and result.verdict != "reject"


def _numbers(card: Card, row: pd.Series) -> None:
    def label(name: str) -> str:
        return card.name_of(name) + " ◂" * (name == row["finding"])

    classes = sorted(card.policy.classes, key=lambda name: -row[f"p_{name}"] * card.few_shot)
    text.bars((label(name), row[f"p_{name}"]) for name in classes)
    if card.few_shot:
        text.small(f"If it is one of these. The chance that it is none of them: {chance(row['unfamiliarity'])}.")
    with st.expander("Uncertainty measures"):
        text.table(["Measure", "Value"], ([title, f"{row[f'u_{name}']:.3g}"] for name, title in offered(row).items()))


def _nearest(chosen: Chosen, opened: Opened, segment: int) -> None:
    model = chosen.model
    if model.card.few_shot and opened.case.inputs:
        found = remembered(
            "nearest", (opened.identity, segment), lambda: nearest(model, features_of(model, opened.case, segment))
        )
        text.small(
            "Nearest examples, counted in the order given:",
            "; ".join(f"number {at + 1}, {model.card.name_of(name)}" for at, name in found),
        )


def _saliency(chosen: Chosen, opened: Opened, segment: int, finding: str) -> None:
    card, key = chosen.model.card, f"{opened.identity}:{segment}"
    picture, names = (
        PICTURES[card.recipe.takes],
        {each.id: each.name for each in card.about.classes} | {"": "Why unsure?"},
    )
    left, right = st.columns(2)
    target = left.selectbox(
        "Saliency for", list(names), list(names).index(finding), names.__getitem__, key=f"target:{key}"
    )
    if "table" in opened.case.parts:
        weights = remembered(
            "columns", (key, target), lambda: column_saliency(chosen.model, opened.case, target or None)
        )
        cells = cast(Findings, opened.case.parts["table"]).cells
        if weights:
            chart.show(prototypes.column_weights(weights, cells), "columns-chart", "What each column adds")
    if "signal" not in opened.case.parts:
        return
    methods = list(METHODS)
    method = right.selectbox(
        "Method", methods, methods.index(first_method(card)), METHODS.__getitem__, key=f"method:{chosen.name}"
    )

    def drawn() -> Figure:
        with st.spinner("Tracing the evidence…"):
            return picture.close_up(
                opened.case, segment, saliency(chosen.model, opened.case, segment, target or None, method)
            )

    # The spinner has a place of its own, so that the chart keeps its place and is updated rather than rebuilt.
    place = st.container()
    with st.container():
        figure = remembered("saliency", (key, target, method), drawn)
    with place:
        chart.show(figure, "close-up", "The saliency map")
        about = "this class" if target else "the uncertainty"
        text.small(
            f"Orange marks what bears most on {about}. It shows where the model looks, not that it is right.",
            picture.caveat,
        )


def _simplex(chosen: Chosen, row: pd.Series, key: str) -> None:
    card, classes = chosen.model.card, chosen.model.policy.classes
    evidential = f"alpha_{classes[0]}" in row
    alpha = row[[f"{'alpha' if evidential else 'logit'}_{name}" for name in classes]].to_numpy(float)
    alpha = alpha if evidential else softmax(alpha)
    ranked = sorted(classes, key=lambda name: (name != row["finding"], -alpha[classes.index(name)]))
    left, right = st.columns(2)
    first = left.selectbox("Top corner", ranked, format_func=card.name_of, key=f"top:{key}")
    second = right.selectbox(
        "Left corner", [name for name in ranked if name != first], format_func=card.name_of, key=f"left:{key}:{first}"
    )
    rest = [card.name_of(name) for name in classes if name not in (first, second)]
    names = [
        card.name_of(first),
        card.name_of(second),
        rest[0] if len(rest) == 1 else "The rest" if rest else "No other class",
    ]
    corners = simplex.three_corners(alpha, classes.index(first), classes.index(second))
    draw = simplex.simplex if evidential else simplex.point
    figure = remembered("dirichlet", (key, first, second), lambda: draw(corners, names))
    chart.show(figure, "simplex", "The model's belief over three corners")
    text.small(
        "Evidence, before prevalence is applied. A tight cloud in a corner is sure; between corners, conflicted; "
        "spread wide, ignorant."
        if evidential
        else "Before prevalence is applied. This method has no Dirichlet, so its belief is one point."
    )
