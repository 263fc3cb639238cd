"""The chosen model. Models are shared between browsers, and hold nothing of anyone's case."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import pandas as pd
import streamlit as st

from uqcore import bundle
from uqcore.locations import SHIPPED
from uqcore.model import Model, download_size, load
from uqcore.triage.heldout import HeldOut, slider_stops
from uqcore.ui import text
from uqcore.ui.frame import is_demo


@dataclass(frozen=True)
class Rule:
    """How the user has changed a model's policy."""

    score: str | None = None
    prevalence: tuple[tuple[str, float], ...] | None = None
    papers_rule: bool = False


@dataclass(frozen=True)
class Chosen:
    name: str
    rule: Rule
    model: Model
    _cases: dict[tuple[str, str], HeldOut] = field(default_factory=dict)

    @cached_property
    def heldout(self) -> pd.DataFrame:
        return self.model.heldout

    def cases(self, split: str, source: str) -> HeldOut:
        if (split, source) not in self._cases:
            self._cases[split, source] = HeldOut.of(self.heldout, self.model.policy, split, source)
        return self._cases[split, source]

    @property
    def validation(self) -> HeldOut:
        return self.cases("val", self.model.policy.trusted)

    @property
    def test(self) -> HeldOut | None:
        return self.cases("test", self.model.policy.trusted) if self.sources["test"] else None

    @cached_property
    def sources(self) -> dict[str, list[str]]:
        """By split, with the trusted one first. A model that trusts all has the one source ""."""
        table, trusted = self.heldout.query("shift == ''"), self.model.policy.trusted
        names = table["source"] if trusted else pd.Series("", table.index)
        return {
            split: sorted(set(names[table["split"] == split]), key=lambda name: name != trusted)
            for split in ("val", "test")
        }

    @property
    def held(self) -> HeldOut:
        """The cases to quote: those that tuned nothing, if there are any."""
        return self.test or self.validation

    @cached_property
    def stops(self) -> list[float | None]:
        return slider_stops(self.validation.units, self.model.policy)


@st.cache_resource(show_spinner="Loading the model…", max_entries=16)
def _open(name: str, folder: Path, saved: float, rule: Rule) -> Chosen:
    if rule == Rule():
        return Chosen(name, rule, load(folder))
    model = _open(name, folder, saved, Rule()).model
    prevalence = rule.prevalence and dict(rule.prevalence)
    return Chosen(
        name, rule, model.adapt(score=rule.score, prevalence=prevalence or None, papers_rule=rule.papers_rule)
    )


def consent(size: int, what: str) -> None:
    """Nothing is downloaded until the user has seen its size and asked for it."""
    if size and not st.button(f"Download {what}: {size / 1e6:,.0f} MB, once", type="primary"):
        text.small("It comes from huggingface.co. Nothing of your cases is sent.")
        st.stop()


def offered() -> dict[str, Path]:
    """A saved model may hold what is left of patients' data, so a demonstration has only the shipped ones."""
    return {
        name: path
        for name, path in bundle.installed().items()
        if not is_demo() or path.is_relative_to(SHIPPED / "weights")
    }


def pick_name() -> str:
    return st.selectbox("Model", list(offered()), key="model", persist_state="session")


def open_model(name: str, rule: Rule | None = None) -> Chosen:
    """By default, under the rule that this browser has set for it."""
    folder = offered()[name]
    if not st.session_state.get(f"fetched:{name}"):
        consent(download_size(folder), "this model's public encoder")
        st.session_state[f"fetched:{name}"] = True
    return _open(
        name, folder, (folder / bundle.CARD).stat().st_mtime, rule or st.session_state.get(f"rule:{name}", Rule())
    )
