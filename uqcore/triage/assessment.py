"""One case's predictions → its verdict, finding and reasons."""

import numpy as np
import pandas as pd

from uqcore.cases.modalities import modality
from uqcore.metrics.predictions import extended, matrix, positions
from uqcore.records import Assessment, Card, Case, Policy, Verdict
from uqcore.triage.summary import summarise
from uqcore.triage.threshold import RISK
from uqcore.triage.verdict import Ground, decide


def conclude(case: Case, table: pd.DataFrame, card: Card, policy: Policy) -> Assessment:
    """`table` is the case's calibrated predictions. No network runs here, so another τ costs little."""
    segments = decide(table, policy)
    if len(table) == len(case.edges) - 1:  # Each segment is a unit.
        units, prefix = segments, "p_"
    else:
        units, prefix = decide(summarise(table, policy), policy), "top_"
        number = units["unit"].to_numpy()
        units = extended(units, {"start": case.edges[number], "end": case.edges[number + 1]})
    findings = positions(segments["finding"], policy.classes)[segments["ground"].to_numpy() < Ground.NOVEL]
    shares = np.bincount(findings, minlength=len(policy.classes)) / max(len(findings), 1)
    if len(units) == 1:
        row = units.iloc[0]
        verdict, reasons = row["verdict"], _reasons(row, card, policy)
    else:
        row, verdict, reasons = _overall(units, shares, card, policy)
    if verdict != "reject" and (unproven := _unproven(policy)):
        reasons.append(unproven)

    shown = verdict != "reject"
    top = matrix(units, prefix, policy.classes)[units["ground"].to_numpy() < Ground.NOVEL].max(0, initial=0)
    possible = [name for name, best, least in zip(policy.classes, top, policy.rule_out, strict=True) if best >= least]
    return Assessment(
        verdict=verdict,
        finding=row["finding"] if shown else None,
        probabilities={name: float(row[f"p_{name}"]) for name in policy.classes} if shown else None,
        score=float(row["score"]) if shown else None,
        cannot_rule_out=tuple(
            name for name in policy.classes if name in possible or name == row["finding"] or not shown
        ),
        reasons=tuple(reasons),
        notes=(*case.notes, card.about.looks_for),
        shares=dict(zip(policy.classes, shares.tolist(), strict=True)) if shown else {},
        tau=policy.tau,
        deciding=int(row.name),
        segments=segments,
        units=units,
        case=case,
        none_of_these=float(row["unfamiliarity"]) if card.few_shot and shown else None,
    )


def cause(row: pd.Series, card: Card, refer_all: bool) -> str:
    """Why a decided row has its verdict, as a sentence without its full stop."""
    unit = modality(card.recipe.takes).unit
    match row["ground"]:
        case Ground.FAULT:
            return str(row["quality"])
        case Ground.NOVEL if card.few_shot:
            return f"None of these: this {unit} is unlike any of the examples"
        case Ground.UNFAMILIAR if card.few_shot:
            return "None of these is likely: it looks more like a class that the model has no example of"
        case Ground.NOVEL:
            return f"This {unit} is unlike anything that the model was trained on"
        case Ground.CAUTION:
            return str(row["caution"])
        case Ground.UNFAMILIAR if card.policy.trusted:
            return f"This {unit} is unlike those of the one device and setting on which the model is known to be safe"
        case Ground.UNFAMILIAR:
            return f"This {unit} is unlike most that the model was trained on"
        case Ground.UNRELIABLE:
            return "In validation, the model was usually wrong when it made this finding"
        case Ground.CONTESTED:
            return "The evidence points to a rare class, but a commoner one is still more probable"
        case Ground.UNSURE if refer_all and card.policy.tau is None:
            return "Its errors are not shown to be few, so this model ranks and refers every case"
        case Ground.UNSURE if refer_all:
            return "The threshold is set to refer every case"
        case Ground.UNSURE:
            return "The model is not sure enough to accept its finding"
    return "The model's uncertainty is within the threshold"


def _reasons(row: pd.Series, card: Card, policy: Policy) -> list[str]:
    reasons = [f"{cause(row, card, policy.tau is None)}."]
    if Ground.UNSURE < row["ground"] < Ground.NOVEL and policy.tau is not None:
        reasons.append(f"The threshold alone would {'accept' if row['score'] <= policy.tau else 'refer'} it.")
    return reasons


def _unproven(policy: Policy) -> str:
    if policy.tau is None:
        return f"No threshold qualifies: {policy.bound.why_not}." if policy.bound.tau is None else ""
    if policy.bound.tau is None or policy.tau > policy.bound.tau:
        return "No bound on errors is shown at this threshold."
    return ""


def _overall(
    units: pd.DataFrame, shares: np.ndarray, card: Card, policy: Policy
) -> tuple[pd.Series, Verdict, list[str]]:
    """Many units. Some false alarms are bound to be among them, so a serious finding needs more than those."""
    word = modality(card.recipe.takes).unit
    ground, serious = units["ground"].to_numpy(), units["finding"].isin(policy.serious).to_numpy()
    readable, accepted = ground < Ground.NOVEL, ground == Ground.SURE
    found, chance = accepted & serious, RISK * readable.sum()

    reasons = []
    if found.any():
        few = "" if found.sum() > chance else ", no more than false alarms could explain"
        reasons.append(f"A serious finding is accepted in {found.sum():,} of {len(units):,} {word}s{few}.")
    held_back = units[~accepted].groupby(["ground", "quality", "caution"], observed=True)
    causes: dict[str, int] = {}
    for _, rows in held_back:
        sentence = cause(rows.iloc[0], card, policy.tau is None).replace(f"This {word} is unlike", "Unlike")
        causes[sentence] = causes.get(sentence, 0) + len(rows)
    for sentence, count in sorted(causes.items(), key=lambda item: -item[1]):
        reasons.append(f"{sentence} ({count:,} of {len(units):,} {word}s).")

    if not readable.any():
        return units.iloc[0], "reject", reasons
    suspected = serious & readable
    if found.any() or suspected.sum() > chance or suspected.sum() == readable.sum():
        candidates = units[found if found.any() else suspected]
        tied = candidates["finding"].mode()  # Among these, the one that most segments hold.
        commonest = candidates[candidates["finding"] == tied[shares[positions(tied, policy.classes)].argmax()]]
        sure = found.sum() > chance and np.mean(ground >= Ground.CAUTION) < 0.5
        return units.loc[commonest["score"].idxmin()], "accept" if sure else "refer", reasons
    least_sure = units.loc[units["score"][readable & ~serious].idxmax()]
    if accepted.all():
        return least_sure, "accept", [f"All {len(units):,} {word}s are within the threshold."]
    return least_sure, "refer", reasons
