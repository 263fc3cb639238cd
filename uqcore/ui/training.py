"""The Train page: a check of the data, the choices, and a job's progress."""

from dataclasses import dataclass

import pandas as pd
import streamlit as st

from uqcore import bundle
from uqcore.data.audit import audit
from uqcore.data.kinds import kind_of
from uqcore.data.manifest import read_manifest
from uqcore.data.splits import check_trainable
from uqcore.encoders import PUBLIC, public
from uqcore.methods import METHODS
from uqcore.plots.comparison import loss_curves
from uqcore.records import InputError, Settings
from uqcore.training.job import Job
from uqcore.training.recipes import DEFAULTS
from uqcore.ui import card, chart, models, text
from uqcore.ui.datasets import Dataset
from uqcore.ui.memory import remembered

_MOST_SHOWN = 30


@dataclass(frozen=True)
class Checked:
    counts: pd.Series
    groups: int
    splits: dict[str, int]
    leaks: list[str]
    fault: str
    kind: str

    @property
    def asks_rate(self) -> bool:
        return "--rate" in self.fault


def check(dataset: Dataset, rate: float | None) -> Checked:
    def checked() -> Checked:
        with st.spinner("Checking the data…"), dataset.opened() as path:
            manifest = read_manifest(path)
            rows, leaks, fault, kind = manifest.rows, [leak.sentence for leak in audit(manifest)], "", ""
            try:
                kind = kind_of(manifest, Settings(rate))
                check_trainable(manifest, audited=True)
            except InputError as error:
                fault = str(error)
        splits = rows["split"].replace("", "train").value_counts().to_dict()
        return Checked(rows["label"].value_counts(), rows["group"].nunique(), splits, leaks, fault, kind)

    return remembered("data check", (dataset.identity, rate), checked)


def show_check(found: Checked) -> None:
    total = found.counts.sum()
    text.title("Class balance")
    text.bars((f"{name} ({count:,})", count / total) for name, count in found.counts.head(_MOST_SHOWN).items())
    text.small(
        f"{total:,} rows in {found.groups:,} groups:",
        ", ".join(f"{count:,} {name}" for name, count in found.splits.items()) + ".",
    )
    text.title("Leakage audit")
    if found.leaks:
        text.banner("problem", "!", f"{len(found.leaks):,} found: training is refused", found.leaks[:5])
    elif len(found.splits) > 1:
        text.paragraph("✓ No patient, file or near-duplicate is on two sides of the split.")
    else:
        text.paragraph("✓ There is one split. Training holds out whole groups from it, and keeps copies together.")
    if found.fault:
        text.problem(found.fault, "These data cannot be trained on")


def controls(dataset: Dataset, found: Checked, rate: float | None) -> None:
    classes = sorted(found.counts.index)
    method = st.selectbox("Method", list(METHODS), format_func=lambda name: METHODS[name].title, key="train:method")
    usual = [name for name in classes if name not in dataset.harmless]
    serious = st.multiselect("Serious classes", classes, usual, key=f"train:serious:{hash(tuple(classes))}")
    quick = found.kind not in DEFAULTS or st.toggle(
        "Quick, on frozen features", True, help="Seconds, where training the whole encoder takes minutes or hours."
    )
    encoder = public.SWIN if quick and found.kind in PUBLIC else "" if quick else DEFAULTS[found.kind].encoder
    name = st.text_input("Name the model", key="train:name")
    size = remembered("train:size", encoder, lambda: public.download_size(encoder)) if encoder else 0
    if st.button(f"Download {size / 1e6:,.0f} MB and train" if size else "Train", type="primary"):
        try:
            Job.start(
                name,
                dataset.source,
                dataset.files,
                {"method": method, "serious": serious, "quick": quick, "rate": rate},
            )
        except InputError as error:
            text.problem(str(error), "It was not started")
        else:
            st.session_state.pop("train:size", None)
            st.rerun()


def _curves(job: Job) -> None:
    progress = pd.DataFrame(job.progress(), columns=["stage", "step", "total", "loss"]).dropna()
    if len(progress):
        chart.show(loss_curves(progress), "losses", "Training loss by step")


@st.fragment(run_every=1)
def _watch(job: Job) -> None:
    if job.state != "running":
        st.rerun()
    stage, done, total, _ = (job.progress() or [("Starting", 0, 1, None)])[-1]
    text.title(f"Training {job.folder.name}")
    text.bars([(stage, done / total)])
    st.button("Cancel", on_click=job.cancel)
    text.small("You may leave this page, or close it. Training goes on.")
    _curves(job)


def show_job(job: Job) -> None:
    state, name = job.state, job.folder.name
    if state == "running":
        _watch(job)
        return
    cause = job.ending[1] if job.ending else "Its process was stopped. Start it again to resume."
    if state == "done":
        text.banner("accept", "✓", f"{name} is ready", ["Choose it under Model on any page."])
    else:
        text.problem(
            cause or "Nothing was saved.", f"Training {name} {'was cancelled' if state == 'cancelled' else 'failed'}"
        )
    st.button("Train another", on_click=job.dismiss)
    if state == "done" and name in bundle.installed():
        chosen = models.open_model(name, models.Rule())
        card.description(chosen)
        card.results(chosen)
        _curves(job)
