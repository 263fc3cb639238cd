"""The Learn page's demonstrations. Every control is kept in the address, so that a link restores it."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from uqcore import lessons
from uqcore.methods import METHODS
from uqcore.plots import prototypes, simplex
from uqcore.plots.cases import PICTURES
from uqcore.triage import wording
from uqcore.triage.assessment import cause
from uqcore.triage.uncertainty import SCORES, of_dirichlet
from uqcore.ui import chart, models, text

_PRESETS = {"Confident": (100, 0, 0), "Conflicting": (50, 50, 0), "Ignorant": (0, 0, 0)}
_MECHANISMS = {
    (True, True): "cb-edl",
    (True, False): "cb-edl-uniform-prior",
    (False, True): "cb-edl-unpooled",
    (False, False): "edl",
}
_MEANINGS = {
    "entropy": "any doubt about the class",
    "expected_entropy": "doubt that more data would not remove",
    "differential_entropy": "how wide the cloud is",
    "mutual_information": "doubt from too little data",
    "vacuity": "the share that is prior, not evidence",
}


@dataclass(frozen=True)
class Demonstration:
    title: str
    attempt: str
    notice: str
    show: Callable[[DeltaGenerator], None]
    """Given the place for its controls."""


def _evidence(controls: DeltaGenerator) -> None:
    with controls:
        with st.container(horizontal=True, gap="xsmall"):
            for name, values in _PRESETS.items():
                st.button(name, on_click=st.session_state.update, kwargs=dict(zip("abc", values, strict=True)))
        evidence = [
            st.slider(f"Evidence for {name.upper()}", 0, 100, first, key=name, bind="query-params")
            for name, first in zip("abc", (12, 3, 0), strict=True)
        ]
    alpha = 1.0 + np.array(evidence)
    picture, numbers = st.columns(2, gap="medium")
    with picture:
        chart.show(simplex.simplex(alpha, "ABC"), "learn-simplex", "The Dirichlet distribution")
    with numbers:
        text.bars(zip("ABC", alpha / alpha.sum(), strict=True))
        found = of_dirichlet(alpha[None])
        text.table(
            ["Measure", "Value"],
            ([f"{SCORES[name]}: {meaning}", f"{found[name][0]:.2f}"] for name, meaning in _MEANINGS.items()),
        )


def _imbalance(controls: DeltaGenerator) -> None:
    with controls:
        ratio = st.select_slider("Times rarer", [1, 2, 5, 10, 20, 30, 50], 20, key="rarer", bind="query-params")
        pooling = st.toggle("Class pooling", True, key="pooling", bind="query-params")
        prior = st.toggle("Learnt prior", True, key="prior", bind="query-params")
    for place, (column, method) in enumerate(
        zip(st.columns(3), ("softmax", "edl", _MECHANISMS[pooling, prior]), strict=True)
    ):
        found = lessons.trained_on_points(method, ratio)
        with column:
            text.title("Class-balanced EDL" if place == 2 else METHODS[method].title)
            figure = prototypes.regions(found.grid, lessons.REACH, found.points, found.label, ["A", "B", "Rare"])
            chart.show(figure, f"learn-plane-{place}", "The class that it gives each place")
            text.bars(zip(["A found", "B found", "Rare found"], found.recall, strict=True))


def _corruption(controls: DeltaGenerator) -> None:
    with controls:
        step = st.slider("Noise", 0, 10, 0, key="noise", bind="query-params")
        text.small("MIT-BIH record 208, a patient that the model was trained on.")
    model = models.open_model("ecg", models.Rule()).model
    result, beat = lessons.corrupted(model, step)
    row, card = result.segments.iloc[beat], model.card
    look = "urgent" if row["verdict"] == "accept" and row["finding"] in card.policy.serious else row["verdict"]
    heading = "This beat cannot be assessed" if look == "reject" else f"This beat: {card.name_within(row['finding'])}"
    text.banner(look, wording.BADGES[look], heading, [f"{cause(row, card, False)}."])
    chart.show(
        PICTURES["ecg"].whole(result.case, result.segments, card, beat) or {},
        "learn-strip",
        "The strip, with the beat framed",
    )


def _prototypes(controls: DeltaGenerator) -> None:
    with controls:
        shots = st.slider("Examples a class", 1, 10, 1, key="shots", bind="query-params")
    found, whole = lessons.tightening(shots)
    picture, numbers = st.columns([2, 1], gap="medium")
    with picture:
        chart.show(prototypes.prototypes(found, "ABC", frame=whole), "learn-prototypes", "Three prototypes")
    with numbers:
        text.tiles(
            {"the prototype's uncertainty, against the spread of its cases": f"{np.sqrt(found.unsure.mean()):.0%}"}
        )
        text.small("Filled: where the prototype may be. Dotted: how the class's cases spread.")


def _melanomas(controls: DeltaGenerator) -> None:
    with controls:
        coverage = st.slider("Cases accepted, %", 10, 100, 70, 5, key="coverage", bind="query-params")
        text.small("The shipped skin model, on HAM10000's test images.")
    rules = lessons.by_coverage(models.open_model("skin", models.Rule()).model, coverage / 100)
    for title, (cases, melanomas) in zip(
        ("Accepting the surest cases", "uqcore's rule, which also bounds silent misses"), rules, strict=True
    ):
        text.title(title)
        text.tiles(
            {
                "of cases are accepted": text.percent(cases.accepted / cases.cases),
                "of those are right": text.percent(1 - cases.wrong / cases.accepted),
                f"of melanomas are accepted as harmless ({melanomas.missed} of {melanomas.cases})": text.percent(
                    melanomas.missed / melanomas.cases
                ),
            }
        )


DEMONSTRATIONS = {
    "Evidence": Demonstration(
        "Evidence and the simplex",
        "Press Conflicting, and then Ignorant.",
        "Entropy is high for both, but only ignorance has high vacuity and mutual information.",
        _evidence,
    ),
    "Imbalance": Demonstration(
        "Three methods on a rare class",
        "Make the third class rarer, and then switch class pooling off.",
        "Softmax and plain EDL give the rare class's ground away, and it is pooling, not the prior, that wins it back.",
        _imbalance,
    ),
    "Noise": Demonstration(
        "One beat, corrupted",
        "Raise the noise a step at a time.",
        "The model first stops being sure and refers, and then the beat is not assessed at all.",
        _corruption,
    ),
    "Prototypes": Demonstration(
        "Prototypes from 1 to 10 examples",
        "Add examples one by one.",
        "The filled region shrinks and the dotted one does not: examples locate a class, but cannot narrow it.",
        _prototypes,
    ),
    "Melanomas": Demonstration(
        "Accuracy can hide missed melanomas",
        "Accept as many cases as you can while 95% of them are right.",
        "Most cases are harmless moles, so accuracy stays high while melanomas slip through.",
        _melanomas,
    ),
}
