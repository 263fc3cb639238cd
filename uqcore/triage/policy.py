"""Fit a Policy on validation rows, and fit it again when the user changes the score or the prevalence."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from uqcore.cases.modalities import modality
from uqcore.metrics.measures import auroc
from uqcore.metrics.outcomes import holds, mistakes
from uqcore.metrics.predictions import matrix, positions
from uqcore.records import OK, Bound, InputError, Policy, Recipe
from uqcore.triage.calibration import calibrate, fit_offsets, fit_scaling, raw_logits
from uqcore.triage.summary import summarise
from uqcore.triage.threshold import RISK, choose_threshold
from uqcore.triage.uncertainty import offered
from uqcore.triage.verdict import Ground, decide, obstacles, scores, trusted, unfamiliarity

UNFAMILIAR_QUANTILE, NOVEL_QUANTILE = 0.975, 0.99
_NEVER_RULED_OUT = 0.1
"""A class that is nearly always obvious would otherwise be ruled out at a probability of one half."""


def fit_policy(validation: pd.DataFrame, classes: Sequence[str], serious: Sequence[str], recipe: Recipe) -> Policy:
    """From labelled rows with `alpha_`, `novelty` and `quality` columns, which the network did not train on.

    Pooling sources would hide one on which the model is unsafe, so with a trusted source only its rows count,
    but for deciding what is too novel to be a case at all.
    """
    source = recipe.trusted
    readable = validation[validation["quality"] == OK]
    seen = trusted(readable, source)
    if seen.empty:
        raise InputError("No validation case passed the quality checks, so nothing can be calibrated. Check them.")
    label = positions(seen["label"], list(classes))
    temperature, bias, prevalence = fit_scaling(raw_logits(seen, classes), label)
    policy = Policy(
        classes=tuple(classes),
        serious=tuple(serious),
        trusted=source,
        caution_first=modality(recipe.takes).caution_first,
        temperature=temperature,
        bias=bias,
        prevalence=prevalence,
        offsets=(0.0,) * len(classes),
    )
    offsets = fit_offsets(matrix(calibrate(seen, policy), "p_", policy.classes), label, policy, recipe.finding_serves)
    policy = policy.model_copy(update={"offsets": offsets})

    table = calibrate(trusted(validation, source), policy)
    score = recipe.score or max(
        offered(table), key=lambda name: _finds_errors(table, policy.model_copy(update={"score": name}))
    )
    units = summarise(calibrate(readable, policy), policy)
    novel = float(np.quantile(units["novelty"], NOVEL_QUANTILE, method="higher"))
    unfamiliar = float(np.quantile(unfamiliarity(trusted(units, source)), UNFAMILIAR_QUANTILE, method="higher"))
    return with_thresholds(table, policy.model_copy(update={"score": score, "unfamiliar": unfamiliar, "novel": novel}))


def revise(
    policy: Policy,
    validation: pd.DataFrame,
    score: str | None = None,
    prevalence: Mapping[str, float] | None = None,
    papers_rule: bool = False,
) -> Policy:
    """A model's own policy under another score, prevalence or rule, with τ chosen again."""
    score = score or ("entropy" if papers_rule else policy.score)
    if score not in (known := offered(calibrate(validation.iloc[:1], policy))):
        raise InputError(f"This model has no score '{score}'. Choose from {', '.join(known)}.")
    changes: dict[str, object] = {"score": score, "papers_rule": papers_rule}
    ratio = None
    if prevalence is not None:
        shares = np.array([prevalence.get(name, np.nan) for name in policy.classes], float)
        if set(prevalence) != set(policy.classes) or not (np.isfinite(shares) & (shares > 0)).all():
            raise InputError(f"Give a prevalence above zero for each of {', '.join(policy.classes)}.")
        ratio = shares / shares.sum() / policy.prevalence
        changes |= {"prevalence": tuple(shares / shares.sum()), "bias": tuple(policy.bias + np.log(ratio))}
    revised = policy.model_copy(update=changes)
    return with_thresholds(calibrate(trusted(validation, policy.trusted), revised), revised, ratio)


def _finds_errors(table: pd.DataFrame, policy: Policy) -> float:
    units = summarise(table, policy)
    units = units[obstacles(units, policy) < Ground.NOVEL]
    return auroc(scores(units, policy), mistakes(units, policy.serious)[0]) or 0.0


def with_thresholds(table: pd.DataFrame, policy: Policy, ratio: np.ndarray | None = None) -> Policy:
    """The policy with τ and the rule-out levels that these calibrated rows give. `ratio` reweighs their classes."""

    def bounded(policy: Policy) -> tuple[pd.DataFrame, Bound]:
        units = summarise(table, policy)
        weights = None if ratio is None else ratio[positions(units["label"], policy.classes)]
        if "weight" in units:  # A clinic's cases, of which some stand for others that were not reviewed.
            weights = units["weight"].to_numpy(float) * (1 if weights is None else weights)
        return units, choose_threshold(units, policy, tuned=True, weights=weights)

    policy = policy.model_copy(update={"unreliable": ()})
    units, bound = bounded(policy)
    if unreliable := _unreliable(units, policy.model_copy(update={"tau": bound.tau})):
        # τ may fall but not rise: the errors that this saves are not spent on looser findings of other classes.
        policy = policy.model_copy(update={"unreliable": unreliable})
        units, again = bounded(policy)
        bound = again if again.tau is None or again.tau < (bound.tau or 0) else bound
    readable = units[obstacles(units, policy) < Ground.NOVEL]
    rule_out = tuple(
        _conformal(readable[f"top_{name}"].to_numpy()[holds(readable, name)], share)
        for name, share in zip(policy.classes, policy.prevalence, strict=True)
    )
    return policy.model_copy(update={"tau": bound.tau, "bound": bound, "rule_out": rule_out})


def _unreliable(units: pd.DataFrame, policy: Policy) -> tuple[str, ...]:
    """A bound on all accepted cases can hide a rare finding that is wrong more often than right."""
    accepted = units[decide(units, policy)["ground"] == Ground.SURE]
    wrong = (
        pd.Series(mistakes(accepted, policy.serious)[0]).groupby(accepted["finding"].to_numpy(str)).agg(["sum", "mean"])
    )
    return () if policy.papers_rule else tuple(wrong.index[(wrong["sum"] >= 3) & (wrong["mean"] > 0.5)])


def _conformal(probabilities: np.ndarray, prevalence: float) -> float:
    """The level that a new case of the class reaches 95 times in 100.

    Under 19 cases cannot show that. But if the probabilities are calibrated, at most 5% of a class's cases get under
    5% of its prevalence.
    """
    rank = int(RISK * (len(probabilities) + 1) + 1e-9)
    if not rank:
        return float(probabilities.min(initial=RISK * prevalence))
    return min(float(np.sort(probabilities)[rank - 1]), _NEVER_RULED_OUT)
