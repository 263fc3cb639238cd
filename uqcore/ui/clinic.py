"""The decision log, and fitting a model to the clinic that keeps it."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import streamlit as st

from uqcore import bundle
from uqcore.cases.table import to_csv
from uqcore.clinic import fitting
from uqcore.clinic.drift import drift
from uqcore.clinic.log import Log
from uqcore.records import OK, InputError
from uqcore.triage.verdict import unfamiliarity
from uqcore.triage.wording import bound_in_words
from uqcore.ui import datasets, models, text
from uqcore.ui.memory import remembered
from uqcore.ui.models import Chosen

_FIGURES = {
    "ece": "Calibration error (ECE)",
    "accepted": "Accepted",
    "wrong_among_accepted": "Wrong among the accepted",
    "silent_miss": "Serious cases accepted as harmless",
}


def warn_of_drift(chosen: Chosen, cases: Sequence[pd.DataFrame]) -> None:
    """Each case is its segments or its units, the newest last."""
    readable = [own for own in (case[case["quality"] == OK] for case in cases) if len(own)]
    recent = np.array([np.median(unfamiliarity(own)) for own in readable])
    weight = np.array([own["weight"].iat[0] if "weight" in own else 1 for own in readable], float)
    validation = chosen.validation.units
    if warning := drift(chosen.model.card, recent, unfamiliarity(validation[validation["quality"] == OK]), weight):
        text.banner("problem", "!", "These cases have drifted", [warning], "uq-opinion")


def show_log() -> None:
    log = Log.own()
    table = log.table()
    text.title(f"Decisions: {len(table):,}. Cases: {table['file_sha256'].nunique():,}")
    text.small("A correction adds a row. The log holds a hash of each file, and neither its name nor its contents.")
    if table.empty:
        return
    shown = ["id", "time", "case_label", "model", "verdict", "finding", "answer", "note", "review_chance", "user"]
    picked = st.dataframe(
        table[shown][::-1].rename(columns=lambda name: "Row" if name == "id" else name.replace("_", " ").capitalize()),
        hide_index=True,
        on_select="rerun",
        selection_mode="single-row",
        key=f"log:{table['id'].sum()}",
        placeholder="–",
    )
    with st.container(horizontal=True):
        st.download_button("Export to CSV", lambda: to_csv(log.table()), "decisions.csv", "text/csv", on_click="ignore")
        for position in picked.selection.rows:
            row = int(table["id"].iat[-1 - position])
            with st.popover(f"Erase the case of row {row}"):
                if st.button("Erase all its rows, for good"):
                    log.delete(row)
                    st.rerun()
    text.small("Select a row to erase its case.")


def fit_controls() -> tuple[Chosen, pd.DataFrame | None]:
    chosen = models.open_model(models.pick_name(), models.Rule())
    if st.radio("Cases", ["Confirmed in the log", "A labelled manifest"], key="fit:from") == "Confirmed in the log":
        return chosen, fitting.confirmed(chosen.model, Log.own())
    dataset = datasets.choose("fit", demo=False)
    if not dataset:
        return chosen, None

    def assessed() -> pd.DataFrame:
        with st.spinner("Assessing…"), dataset.opened() as path:
            return fitting.labelled(chosen.model, path)

    return chosen, remembered("fit:cases", (dataset.identity, chosen.model.card.version), assessed)


def show_fit(chosen: Chosen, cases: pd.DataFrame) -> None:
    text.title("Fit it to this clinic")
    if len(cases):
        warn_of_drift(chosen, [rows for _, rows in cases.groupby("id", sort=False)][-100:])
    try:
        fitted = fitting.fit_to_clinic(chosen.model, cases)
    except InputError as error:
        lines = [
            str(error),
            "Confirm the cases that are referred or drawn for review. A bound on errors takes 150 or more.",
        ]
        text.banner("", "?", "Not enough cases yet", lines)
        return
    text.title("On this clinic's cases")
    rows = [
        [title, *(text.percent(side[name]) for side in (fitted.before, fitted.after))]
        for name, title in _FIGURES.items()
    ]
    taus = ["refer all" if side["tau"] is None else f"{side['tau']:.3g}" for side in (fitted.before, fitted.after)]
    text.table(["", "Before", "After"], [*rows, ["τ", *taus]])
    if not fitted.recalibrated:
        text.paragraph(fitting.ONLY_TAU)
    text.paragraph(bound_in_words(fitted.model.card, fitted.model.policy))
    unseen = ", ".join(map(chosen.model.card.name_within, fitted.unseen))
    text.small(
        "A case that was drawn for review stands for those that were not. The new calibration error is measured on "
        "patients held out in turn; the other new figures are on the cases that set τ.",
        f"Not seen here, so their calibration and prevalence stay as shipped: {unseen}." * bool(unseen),
    )
    with st.form("fit:save", border=False, width=400):
        name = st.text_input("Save the new version as", f"{chosen.name}-clinic")
        if st.form_submit_button("Save", type="primary"):
            try:
                saved = fitted.model.save(bundle.place_for(name))
            except (InputError, OSError) as error:
                text.problem(str(error), "It was not saved")
            else:
                text.paragraph(f"✓ Saved, as version {saved.card.version}. Choose it under Models on Today's list.")
