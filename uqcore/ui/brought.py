"""A user's own predictions table. It lives in one browser's session, and serves Compare and Referral."""

from dataclasses import dataclass
from functools import cached_property
from typing import cast

import numpy as np
import pandas as pd
import streamlit as st

from uqcore.cases.table import to_csv
from uqcore.metrics.predictions import classes_of
from uqcore.metrics.reading import read_predictions
from uqcore.model import Model
from uqcore.predictor import Predictor
from uqcore.records import Card, Description, Diagnosis, InputError, Recipe
from uqcore.triage.comparison import with_bound
from uqcore.triage.report import runs_of
from uqcore.ui import text, uploads
from uqcore.ui.memory import remembered
from uqcore.ui.models import Chosen, Rule

TITLE = "Your predictions"


@dataclass(frozen=True)
class Upload:
    identity: str
    name: str
    table: pd.DataFrame | InputError


@dataclass(frozen=True)
class _Brought(Chosen):
    """Predictions with no network behind them."""

    @cached_property
    def heldout(self) -> pd.DataFrame:
        return self.model.stored()


def template() -> bytes:
    """Made-up rows that show each column. Only `label` and the `p_` columns are needed."""
    rng = np.random.default_rng(0)
    ill = rng.beta(0.15, 0.35, 1200)
    cases = {
        "label": np.where(rng.random(1200) < ill, "ill", "well"),
        "group": [f"patient {each}" for each in range(1200)],
    }
    cases |= {
        "split": np.repeat(["val", "test"], 600),
        "age": rng.integers(20, 90, 1200),
        "sex": rng.choice(["F", "M"], 1200),
    }
    shares = {
        "made-up, calibrated": ill.round(4),
        "made-up, overconfident": (ill**3 / (ill**3 + (1 - ill) ** 3)).round(4),
    }
    return to_csv(
        pd.concat(
            pd.DataFrame(cases | {"method": name, "p_ill": p, "p_well": (1 - p).round(4)}) for name, p in shares.items()
        )
    )


def _receive() -> None:
    if file := st.session_state["brought:file"]:
        table: pd.DataFrame | InputError
        try:
            with uploads.on_disk(uploads.contents([file])) as folder:
                table = read_predictions(folder / uploads.name_of(file))
        except InputError as error:
            table = error
        st.session_state["brought"] = Upload(file.file_id, uploads.name_of(file), table)
        st.session_state["compare:source"] = TITLE


def uploader() -> None:
    st.file_uploader(
        "Upload your own predictions", key="brought:file", on_change=_receive, help="CSV, XLSX or Parquet."
    )
    st.download_button(
        "Download a template", template, "predictions.csv", "text/csv", on_click="ignore", type="tertiary"
    )


def current() -> Upload | None:
    return st.session_state.get("brought")


def as_model(upload: Upload) -> Chosen:
    """One method's first seed, with the controls that choose it."""
    if isinstance(upload.table, InputError):
        raise upload.table
    runs, classes = remembered("brought:runs", upload.identity, lambda: runs_of(upload.table)), classes_of(upload.table)
    method = st.selectbox("Method", list(runs), key=f"brought:method:{upload.identity}", persist_state="session")
    serious = st.multiselect(
        "Serious classes", classes, classes, key=f"brought:serious:{upload.identity}", persist_state="session"
    )
    text.small(
        f"{upload.name}.",
        "Its first seed." * bool(runs[method][1:]),
        "Without a 'val' split, half of the groups set τ.",
    )

    def made() -> Chosen:
        table, policy = with_bound(runs[method][0], serious)
        diagnoses = tuple(Diagnosis(id=name, name=name, serious=name in serious) for name in classes)
        about = Description(title=method, classes=diagnoses, trained_on="", looks_for="", groups="groups")
        card = Card(about=about, recipe=Recipe(takes="table"), policy=policy)
        return _Brought(str(hash(identity)), Rule(), Model(None, card, cast(Predictor, None), policy, table.copy))

    identity = (upload.identity, method, tuple(serious))
    return remembered("brought:model", identity, made)
