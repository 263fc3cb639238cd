"""The examples that a specialist has gathered on the Rare disease page. They live in one browser's session."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd
import streamlit as st

from uqcore.cases.clinical import key_of
from uqcore.cases.modalities import MODALITIES
from uqcore.cases.samples import SAMPLES_BY_KIND
from uqcore.data import demos
from uqcore.data.manifest import Manifest, read_manifest
from uqcore.records import InputError
from uqcore.ui import models, text, uploads

OWN = "My own examples"
_KINDS = {
    "Images": "image",
    "Videos": "video",
    "ECG recordings": "ecg",
    "Lung sounds": "audio",
    "A table alone": "table",
}
_FIXED = ["file", "label", "group"]


@dataclass
class Shelf:
    kind: str
    rows: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=_FIXED, dtype=str))
    """As the grid was last drawn from. `current` has the user's edits."""
    files: dict[str, bytes] = field(default_factory=dict)
    about: str = ""
    trials: pd.DataFrame | None = None
    """A demonstration's other patients."""
    serious: list[str] | None = None
    version: int = 0
    current: pd.DataFrame | None = None
    trouble: str = ""

    @property
    def table(self) -> pd.DataFrame:
        return self.rows if self.current is None else self.current

    def replace(self, rows: pd.DataFrame) -> None:
        self.rows, self.current, self.version = rows.reset_index(drop=True), None, self.version + 1

    def manifest(self, folder: Path) -> Manifest:
        table = self.table.set_axis(range(1, len(self.table) + 1))
        fixed = [name for name in (*_FIXED, "start", "end") if name in table]
        rows = table[fixed].assign(**{name: table[name].fillna("").str.strip() for name in _FIXED if name in table})
        if self.kind == "table":
            return Manifest.of(rows.assign(file="the grid"), folder, table.drop(columns=fixed), tabular=True)
        return Manifest.of(rows, folder, table.drop(columns=fixed)).confined()


def _biopsies() -> Shelf:
    table = demos.breast_cancer()
    examples = table.groupby("label").head(10).sort_values("label", kind="stable")
    rows = examples.reset_index(drop=True).assign(group="")[["label", "group", *examples.columns[1:]]]
    return Shelf(
        "table", rows, about=demos.BREAST_CANCER, trials=table.drop(examples.index).head(50), serious=["malignant"]
    )


def _beats() -> Shelf:
    sample, model = SAMPLES_BY_KIND["ecg"][1], models.open_model("ecg", models.Rule()).model
    with uploads.on_disk({sample.file: sample.content()}) as folder:
        beats = model.assess(folder / sample.file).segments.query("verdict != 'reject' and start < 150")
    beats = (
        beats[beats["finding"] != "S"]
        .sort_values("score")
        .groupby("finding", observed=True)
        .head(10)
        .sort_values("finding")
    )
    names = beats["finding"].astype(str).map(model.card.name_of)
    rows = pd.DataFrame(
        {"file": sample.file, "label": names, "group": "", "start": beats["start"], "end": beats["end"]}
    )
    about = f"Beats of the example ECG, model-labelled by the shipped model. {sample.origin}"
    serious = sorted(set(names) - {model.card.name_of("N")})
    return Shelf("ecg", rows.reset_index(drop=True), {sample.file: sample.content()}, about, serious=serious)


_DEMOS: dict[str, Callable[[], Shelf]] = {"Demo: breast biopsies": _biopsies, "Demo: ECG beats": _beats}


def choose(own_allowed: bool) -> tuple[str, Shelf]:
    """A demonstration, or the user's own examples of one kind. Each keeps what has been put on it."""
    source = st.selectbox("Examples", [*_DEMOS, *[OWN] * own_allowed], key="rare:source", persist_state="session")
    kind = ""
    if source == OWN:
        kind = _KINDS[st.selectbox("They are", list(_KINDS), key="rare:kind", persist_state="session")]
    key = f"shelf:{source}:{kind}"
    if key not in st.session_state:
        st.session_state[key] = (
            Shelf(kind, pd.DataFrame(columns=_FIXED[kind == "table" :], dtype=str)) if kind else _DEMOS[source]()
        )
    shelf = st.session_state[key]
    if kind:
        _adding(key, shelf)
    text.small(shelf.about)
    return key, shelf


def _adding(key: str, shelf: Shelf) -> None:
    upload, name, column = (f"{key}:{what}:{shelf.version}" for what in ("upload", "class", "column"))

    def add_files() -> None:
        files = {
            f"{shelf.version + 1}/{each}": data for each, data in uploads.contents(st.session_state[upload]).items()
        }
        added = pd.DataFrame(
            {"file": uploads.cases_among(MODALITIES[shelf.kind], files), "label": st.session_state[name], "group": ""}
        )
        shelf.files |= files
        shelf.replace(pd.concat([shelf.table, added]))

    def add_table() -> None:
        files, shelf.trouble = uploads.contents([st.session_state[upload]]), ""
        try:
            with uploads.on_disk(files) as folder:
                found = read_manifest(folder / next(iter(files)), checked=False)
        except InputError as error:
            shelf.trouble = str(error)
            shelf.replace(shelf.table)
            return
        spelt = {key_of(name): name for name in shelf.table}
        others = found.others.rename(columns=lambda name: spelt.get(key_of(name), str(name)))
        group = found.rows["group"].where(~found.rows["group"].str.startswith("row "), "")
        shelf.replace(pd.concat([shelf.table, found.rows[["label"]].assign(group=group).join(others)]))

    def add_column() -> None:
        if (typed := st.session_state[column].strip()) and typed.lower() not in (
            *map(str.lower, shelf.table),
            "start",
            "end",
        ):
            shelf.replace(shelf.table.assign(**{typed: pd.Series("", shelf.table.index, str)}))

    if shelf.kind == "table":
        st.file_uploader("Add rows from a file with a 'label' column", key=upload, on_change=add_table)
    else:
        named = st.text_input("1. Name a class", key=name, placeholder="such as Fabry disease").strip()
        st.file_uploader(
            "2. Add its examples",
            accept_multiple_files=True,
            key=upload,
            on_change=add_files,
            disabled=not named,
            help=MODALITIES[shelf.kind].formats,
        )
    if shelf.kind in ("table", "image", "video"):
        st.text_input("Add a clinical column", key=column, on_change=add_column, placeholder="such as age")
    if shelf.trouble:
        text.problem(shelf.trouble, "The file was not added")


def grid(key: str, shelf: Shelf) -> None:
    """Every example's class, patient and clinical columns, to fill in, correct or delete."""
    widget = f"{key}:grid:{shelf.version}"
    if widget not in st.session_state and shelf.current is not None:  # Its own state does not outlive its page.
        shelf.rows = shelf.current.reset_index(drop=True)
    columns = {
        "file": st.column_config.TextColumn("File", disabled=True),
        "label": st.column_config.TextColumn("Class"),
        "group": st.column_config.TextColumn("Patient", help="Only needed where one patient gives several examples."),
    }
    shown = shelf.rows.set_axis(pd.RangeIndex(1, len(shelf.rows) + 1))
    edited = st.data_editor(shown, key=widget, num_rows="dynamic", column_config=columns, hide_index=False, height=250)
    shelf.current = edited.replace({None: np.nan})
