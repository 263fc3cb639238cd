"""What a threshold does to held-out cases."""

import streamlit as st

from uqcore.metrics.outcomes import mistakes, tally
from uqcore.plots import referral
from uqcore.records import Assessment, Policy
from uqcore.triage.heldout import HeldOut
from uqcore.triage.threshold import RISK
from uqcore.triage.uncertainty import SCORES
from uqcore.triage.verdict import Ground
from uqcore.ui import chart, text
from uqcore.ui.models import Chosen


def pick_source(chosen: Chosen) -> str:
    """Pooling would hide a source on which the model is unsafe, so each is shown by itself."""
    sources = chosen.sources["test" if chosen.test else "val"]
    if not sources[1:]:
        return next(iter(sources), "")
    return st.selectbox("Source", sources, key=f"origin:{chosen.name}", help="τ was chosen on the first.", width=300)


def figures(chosen: Chosen, held: HeldOut, policy: Policy, result: Assessment | None) -> None:
    """The accuracy-coverage curve, the histogram of the score that τ is on, and entropy's beside it."""
    if held.units.empty:
        text.small("With one example a class, none can be held out to check the model on.")
        return
    own, foreign = held.at(policy.tau)
    wrong = mistakes(own, policy.serious)[0]
    shifts = {name: (foreign["shift"] == name).to_numpy() for name in ("near", "far")}
    groups = {"right": (own, ~wrong), "wrong": (own, wrong)} | {name: (foreign, rows) for name, rows in shifts.items()}
    if chosen.model.modality.blank_on_fault:
        groups = {
            name: (table, rows & (table["ground"].to_numpy() < Ground.FAULT)) for name, (table, rows) in groups.items()
        }
    groups = {name: group for name, group in groups.items() if group[1].any()}
    shown = list(dict.fromkeys([policy.score, "entropy"]))
    curve, *columns = st.columns(1 + len(shown))
    with curve:
        chart.show(
            referral.accuracy_coverage(held.curve, policy.tau, 1 - RISK), "coverage", "Accuracy against coverage"
        )
    for score, column in zip(shown, columns, strict=True):
        series = {
            name: (table[f"u_{score}"].to_numpy()[rows], (table["ground"].to_numpy() == Ground.SURE)[rows])
            for name, (table, rows) in groups.items()
        }
        case = result.segments[f"u_{score}"].iat[result.deciding] if result and result.verdict != "reject" else None
        with column:
            figure = referral.histogram(series, SCORES[score], policy.tau if score == policy.score else None, case)
            chart.show(figure, f"histogram-{shown.index(score)}", f"Histogram of {SCORES[score]} in held-out cases")
    sources = chosen.model.card.about.shifts
    text.small(
        "Each row of a histogram is one group of cases, and its filled part is accepted at this τ.",
        *(f"{name.capitalize()} shift: {sources[name]}." for name in groups if name in sources),
    )


def per_hundred(chosen: Chosen, held: HeldOut, policy: Policy) -> None:
    if held.units.empty:
        return
    outcomes = tally(held.at(policy.tau)[0], policy.serious)
    counts = {
        "accepted": outcomes.accepted,
        "referred to a clinician": outcomes.referred,
        "rejected": outcomes.rejected,
        "accepted, but wrong": outcomes.wrong,
        "serious, and silently missed": outcomes.missed,
    }
    text.tiles({name: f"{100 * count / outcomes.cases:.1f}" for name, count in counts.items()})
    shares = outcomes.shares()
    text.small(
        f"From {outcomes.cases:,} {chosen.model.modality.unit}s.",
        f"Wrong among the accepted: {text.percent(shares['wrong_among_accepted'])}.",
        f"Silently missed (accepted as harmless) among the {outcomes.serious:,} serious ones:",
        f"{text.percent(shares['silent_miss'])}.",
    )


def per_class(chosen: Chosen, held: HeldOut, policy: Policy) -> None:
    decided, card, rows = held.at(policy.tau)[0], chosen.model.card, []
    for name in policy.classes:
        outcomes, serious = tally(decided, policy.serious, name), name in policy.serious
        counts = (outcomes.accepted, outcomes.referred, outcomes.rejected, outcomes.wrong, outcomes.missed)
        cells = [f"{100 * count / outcomes.cases:.1f}" if outcomes.cases else "–" for count in counts]
        rows.append(
            [
                card.name_of(name) + " (serious)" * serious,
                f"{outcomes.cases:,}",
                *cells[:-1],
                cells[-1] if serious else "–",
            ]
        )
    units = f"{chosen.model.modality.unit.capitalize()}s"
    text.table(
        [
            "Per 100 that truly hold",
            units,
            "Accepted",
            "Referred",
            "Rejected",
            "Accepted, but wrong",
            "Silently missed",
        ],
        rows,
    )
