"""Fit a model to one clinic: its probabilities, what is familiar, and τ. The network stays as it is."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from uqcore.clinic.log import RAW, Log, outputs_of
from uqcore.metrics.measures import Metrics, Scored, defined
from uqcore.metrics.outcomes import mistakes
from uqcore.metrics.predictions import positions, shifted
from uqcore.model import Model, finished
from uqcore.records import OK, InputError, Policy, Progress
from uqcore.triage.calibration import calibrate, fit_scaling, raw_logits
from uqcore.triage.policy import NOVEL_QUANTILE, UNFAMILIAR_QUANTILE, with_thresholds
from uqcore.triage.summary import summarise
from uqcore.triage.verdict import decide, trusted, unfamiliarity

FEWEST_CASES = 10
ONLY_TAU = "Labels for whole ECGs do not say which beats are ectopic, so only τ was chosen again."
_FEWEST_FOR_DISTANCE = 40
_FOLDS = 5
_KEPT = f"^(id|label|group|weight)$|{RAW}"


@dataclass(frozen=True)
class Fitted:
    model: Model
    """Not saved yet."""
    before: Metrics
    after: Metrics
    """On the same cases. The calibration is scored on patients that it was not fitted to."""
    unseen: tuple[str, ...]
    """Classes that keep their shipped calibration and prevalence."""
    recalibrated: bool
    """False where the labels could only choose τ. There is then no calibration error to report."""


def confirmed(model: Model, log: Log) -> pd.DataFrame:
    """The latest answer on each case that this network has assessed, weighted by 1 ÷ its chance of being reviewed.

    A case that was opened by choice, and not drawn, is a sample of nothing and is left out. Cases that share a case
    label count as one patient's. The answer "none of these" is an empty label, which makes any finding wrong.
    """
    decisions = log.table()
    decisions = decisions[decisions["weights_sha256"] == model.card.weights_sha256].drop_duplicates(
        "file_sha256", keep="last"
    )
    parts = []
    for _, each in decisions[decisions["review_chance"] > 0].iterrows():
        named = {"id": each["file_sha256"], "group": each["case_label"].strip().casefold() or each["file_sha256"]}
        # An answer is about the whole recording, which is therefore one unit, however long it is.
        label = "" if pd.isna(each["answer"]) else each["answer"]
        parts.append(outputs_of(each).assign(**named, unit=0, label=label, weight=1 / each["review_chance"]))
    return pd.concat(parts, ignore_index=True) if parts else pd.DataFrame(columns=["id", "unit", "label", "weight"])


def labelled(
    model: Model,
    manifest: str | Path,
    rate: float | None = None,
    progress: Progress | None = None,
    on_error: Callable[[InputError], None] | None = None,
) -> pd.DataFrame:
    """A manifest's cases, cut as a user's files are."""
    table = model.evaluate(manifest, rate=rate, progress=progress, on_error=on_error, whole=True)
    return table[~shifted(table)].assign(weight=1.0)


def fit_to_clinic(model: Model, cases: pd.DataFrame, title: str = "") -> Fitted:
    """`cases` come from `confirmed` or `labelled`."""
    count = len(cases.drop_duplicates(["id", "unit"]))
    if count < FEWEST_CASES or len(set(cases["label"]) - {""}) < 2:
        raise InputError(f"There are {count} usable cases, and fitting needs {FEWEST_CASES}, of two classes or more.")
    # The clinic's names for its files and patients stay out of the model.
    rows = (
        cases.filter(regex=_KEPT)
        .assign(split="val", shift="", source="", simulated=False, learnt=True)
        .reset_index(drop=True)
    )
    rows = rows.assign(
        id="Case " + (rows.groupby("id").ngroup() + 1).astype(str), group=rows.groupby("group").ngroup().astype(str)
    )
    stored, old = model.stored(), model.policy
    shipped = trusted(stored[stored["split"] == "val"], old.trusted)
    unseen = tuple(name for name in old.classes if name not in set(rows["label"][rows["quality"] == OK]))

    # Where only a few segments hold a finding, a label for the whole recording cannot calibrate each of them.
    sparse = model.modality.sparse and not model.card.recipe.pooled
    recalibrated = not sparse or bool((rows.groupby(["id", "unit"])["label"].nunique() > 1).any())

    def scaled(given: pd.DataFrame) -> Policy:
        return _scaled(old, _known(given), shipped[shipped["quality"] == OK]) if recalibrated else old

    policy = _familiar(scaled(rows).model_copy(update={"trusted": ""}), rows)
    policy = with_thresholds(calibrate(rows, policy), policy)
    levels = tuple(
        min(own, theirs) if name not in unseen else theirs
        for name, own, theirs in zip(old.classes, policy.rule_out, old.rule_out, strict=True)
    )
    policy = policy.model_copy(update={"rule_out": levels})

    fold = rows["group"].astype(int) % _FOLDS
    crossed = [
        calibrate(rows[fold == each], scaled(rows[fold != each]) if fold.nunique() > 1 else policy)
        for each in fold.unique()
    ]
    about = model.card.about.model_copy(
        update={
            "title": title or f"{model.card.about.title}, fitted to this clinic",
            "trained_on": f"{model.card.about.trained_on} Version {model.card.version} was then fitted to {count:,} "
            "cases of one clinic.",
            "tested_on": "",
            "groups": "patients",
            "one_patient": False,
            "limits": (
                f"Its {'probabilities and τ are' if recalibrated else 'τ is'} for this clinic.",
                *model.card.about.limits,
            ),
        }
    )
    card = model.card.model_copy(update={"policy": policy, "about": about})
    table = finished(
        pd.concat(
            [rows, stored[shifted(stored)].filter(regex=f"{_KEPT}|^s(plit|hift)$").assign(weight=1.0, source="")],
            ignore_index=True,
        ),
        card,
        policy,
    )
    table = table.drop(columns=[name for name in table.filter(regex="^u_") if name not in stored])
    unknown: Metrics = {} if recalibrated else {"ece": None, "nll": None}
    return Fitted(
        replace(model, folder=None, card=card, policy=policy, stored=table.copy),
        _figures(calibrate(rows, old), calibrate(rows, old), old) | unknown,
        _figures(pd.concat(crossed), calibrate(rows, policy), policy) | unknown,
        unseen,
        recalibrated,
    )


def _known(rows: pd.DataFrame) -> pd.DataFrame:
    return rows[(rows["quality"] == OK) & (rows["label"] != "")]


def _scaled(old: Policy, own: pd.DataFrame, shipped: pd.DataFrame) -> Policy:
    """For a class that the clinic has not seen, its shipped validation rows stand in, at its shipped prevalence."""
    label, theirs, before = (
        positions(own["label"], old.classes),
        positions(shipped["label"], old.classes),
        np.array(old.prevalence),
    )
    absent = ~np.isin(np.arange(len(before)), label)
    if absent.all():
        return old
    # One patient's segments and recordings err together, so the rows count for as many cases as there are patients.
    weight = own["weight"].to_numpy(float) * own["group"].nunique() / own["weight"].sum()
    whole, standing = weight.sum() / before[~absent].sum(), absent[theirs]
    theirs_weight = whole * (before / np.maximum(np.bincount(theirs, minlength=len(before)), 1))[theirs[standing]]
    temperature, bias, shares = fit_scaling(
        np.concatenate([raw_logits(own, old.classes), raw_logits(shipped, old.classes)[standing]]),
        np.concatenate([label, theirs[standing]]),
        np.concatenate([weight, theirs_weight]),
        old,
    )
    prevalence = np.where(absent, before, np.array(shares) * before[~absent].sum() / np.array(shares)[~absent].sum())
    return old.model_copy(update={"temperature": temperature, "bias": bias, "prevalence": tuple(prevalence)})


def _familiar(policy: Policy, rows: pd.DataFrame) -> Policy:
    """With enough cases, the clinic's own say what is familiar. Nothing that was familiar becomes less so."""
    units = summarise(calibrate(rows[rows["quality"] == OK], policy), policy)
    if len(units) < _FEWEST_FOR_DISTANCE or policy.novel is None or policy.unfamiliar is None:
        return policy
    novel, unfamiliar = (
        float(np.quantile(values, share, method="inverted_cdf", weights=units["weight"]))
        for values, share in ((units["novelty"], NOVEL_QUANTILE), (unfamiliarity(units), UNFAMILIAR_QUANTILE))
    )
    return policy.model_copy(
        update={"novel": max(novel, policy.novel), "unfamiliar": max(unfamiliar, policy.unfamiliar)}
    )


def _figures(scored: pd.DataFrame, calibrated: pd.DataFrame, policy: Policy) -> Metrics:
    readable = _known(scored).assign(score=0.0)
    metrics = Scored(readable).metrics(readable[["weight"]].to_numpy(float))
    units = decide(summarise(calibrated, policy), policy)
    weight, accepted = units["weight"].to_numpy(float), (units["verdict"] == "accept").to_numpy()
    wrong, serious, missed = mistakes(units, policy.serious)
    with np.errstate(invalid="ignore"):
        shares = {
            "accepted": weight @ accepted / weight.sum(),
            "wrong_among_accepted": weight @ (accepted & wrong) / (weight @ accepted),
            "silent_miss": weight @ (accepted & missed) / (weight @ serious),
        }
    return (
        {name: defined(metrics[name][0]) for name in ("ece", "nll")}
        | {name: defined(value) for name, value in shares.items()}
        | {"tau": policy.tau}
    )
