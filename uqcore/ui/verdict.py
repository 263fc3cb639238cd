"""A case's verdict, in plain words."""

import streamlit as st

from uqcore.records import Assessment, Policy
from uqcore.triage import wording
from uqcore.triage.heldout import like
from uqcore.triage.wording import BADGES, look
from uqcore.ui import text
from uqcore.ui.models import Chosen
lazy from uqcore.clinic.report import report

_FEWEST_ALIKE = 20
_MOST_REASONS = 3


def show(chosen: Chosen, result: Assessment, policy: Policy) -> None:
    card = chosen.model.card
    reasons = result.reasons if len(result.units) > 1 or result.verdict != "accept" else result.reasons[1:]
    if len(reasons) > _MOST_REASONS + 1:
        reasons = (*reasons[:_MOST_REASONS], f"And {len(reasons) - _MOST_REASONS} more reasons, under Details.")
    lines = [
        " ".join(filter(None, [*reasons, _track_record(chosen, result, policy)])),
        wording.differential(result, card)
        or f"{wording.counted(result, card)} {wording.not_ruled_out(result, card)}".strip(),
        card.about.looks_for
        if result.verdict != "reject"
        else "A rejected case may still be ill: a clinician must look.",
    ]
    text.banner(f"case {look(result, policy)}", BADGES[look(result, policy)], wording.headline(result, card), lines)


def report_button(chosen: Chosen, result: Assessment, label: str = "") -> None:
    def page() -> bytes:
        return report(chosen.model, result, label, chosen.name)

    st.download_button("Report, as PDF", page, "report.pdf", "application/pdf", on_click="ignore")


def brief(chosen: Chosen, name: str, result: Assessment, policy: Policy) -> None:
    heading = wording.headline(result, chosen.model.card)
    text.banner(
        look(result, policy), BADGES[look(result, policy)], heading, [f"The open case, {name}. {result.reasons[0]}"]
    )


def _track_record(chosen: Chosen, result: Assessment, policy: Policy) -> str:
    if result.verdict != "accept":
        return ""
    unit = chosen.model.modality.unit
    count, wrong = like(chosen.held.at(policy.tau)[0], result.verdict, result.finding, policy)
    if count < _FEWEST_ALIKE:
        return f"Only {count} held-out {unit}s were accepted with this finding: too few to say how often it is wrong."
    per_hundred = round(100 * wrong / count)
    how_many = f"about {per_hundred} {'was' if per_hundred == 1 else 'were'}" if per_hundred else "fewer than 1 was"
    return f"Of 100 held-out {unit}s accepted with this finding, {how_many} wrong."
