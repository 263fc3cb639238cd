"""A model's card. Its figures are computed from the bundle's held-out predictions."""

import streamlit as st

from uqcore.metrics.measures import measure
from uqcore.triage.heldout import rows_of
from uqcore.ui import heldout, text, threshold
from uqcore.ui.models import Chosen

_METRICS = {
    "accuracy": "accuracy",
    "macro_recall": "macro recall",
    "ece": "calibration error",
    "auroc_errors": "AUROC, errors",
    "auroc_shift_near": "AUROC, near shift",
    "auroc_shift_far": "AUROC, far shift",
}


def description(chosen: Chosen) -> None:
    about = chosen.model.card.about
    text.title(about.title)
    text.paragraph(f"It takes {chosen.model.takes}. {about.looks_for}")
    data, limits = st.columns(2, gap="medium")
    with data:
        for heading, words in (
            ("Trained on", about.trained_on),
            ("Tested on", about.tested_on or "No test set was given."),
            ("Its threshold", threshold.bound(chosen)),
        ):
            text.title(heading)
            text.paragraph(words)
    with limits:
        text.title("Where it fails")
        text.bullets(about.limits or ["Nobody has written this down. Expect it to fail on cases unlike its data."])


def results(chosen: Chosen) -> None:
    model, kind, split = chosen.model, chosen.model.modality, "test" if chosen.test else "val"
    if chosen.held.units.empty:
        return
    source = heldout.pick_source(chosen)
    table, held = rows_of(model.heldout, split, source), chosen.cases(split, source)
    metrics, sizes = measure(table), table["label"].value_counts()
    cases = "test" if chosen.test else "validation"
    text.title(f"On {metrics['rows']:,} {cases} {kind.segment}s, whatever their verdict")
    text.tiles({title: f"{metrics[name]:.3f}" for name, title in _METRICS.items() if metrics.get(name) is not None})
    text.table(
        ["Class", "Id", f"{kind.segment.capitalize()}s", "Found (sensitivity)", "Right when named (precision)"],
        (
            [
                each.name + " (serious)" * each.serious,
                each.id,
                f"{sizes.get(each.id, 0):,}",
                *(text.percent(metrics[f"{name}_{each.id}"]) for name in ("recall", "precision")),
            ]
            for each in model.card.about.classes
        ),
    )
    text.title(f"Of 100 {cases} {kind.unit}s at the default threshold")
    heldout.per_hundred(chosen, held, model.policy)
    heldout.per_class(chosen, held, model.policy)


def provenance(chosen: Chosen) -> None:
    card = chosen.model.card
    text.title("Credits")
    for line in (*card.about.credits, f"Licence of the weights: {card.about.licence}."):
        text.small(line)
    text.title("Made by")
    st.code(card.about.command, language=None, wrap_lines=True)
    text.small(f"Version {card.version}.")
    with st.expander("Recipe and calibration"):
        st.code(card.model_dump_json(indent=1, include={"recipe", "policy"}), language="json")
