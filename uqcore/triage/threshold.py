"""The default τ: the most that can be accepted while both error bounds hold (Learn-then-Test)."""

import math

import numpy as np
import pandas as pd
from scipy.special import betaincinv, stdtrit

from uqcore.metrics.outcomes import mistakes
from uqcore.records import Bound, Policy
from uqcore.triage.verdict import Ground, obstacles, scores

RISK = 0.05
"""The bound on wrong findings among the accepted, and on serious cases accepted as harmless."""
CONFIDENCE, JACKKNIFE_CONFIDENCE = 0.95, 0.99
FIRST_COVERAGE, FIRST_COUNT = 0.1, 150
FEWEST_SERIOUS = math.ceil(math.log(1 - CONFIDENCE) / math.log(1 - RISK))
FEWEST_PATIENTS = 5
_MANY = 2
"""From this many cases a patient, on average, the bound rests on the jackknife."""
_CANDIDATES = 200
_ADDED = 2
"""Agresti and Coull's correction. With only a half, the first error makes the log-scale spread so wide that the
search ends there, however good the model."""


def choose_threshold(units: pd.DataFrame, policy: Policy, tuned: bool, weights: np.ndarray | None = None) -> Bound:
    """Try thresholds upward, and keep the last before the first that fails. "None qualifies" is a result.

    `tuned` says that these rows also set something else, which makes the bound an estimate. `weights` restate the
    rows at another prevalence.
    """
    wrong, serious, missed = mistakes(units, policy.serious)
    patient = pd.factorize(units["group"])[0] if "group" in units else np.arange(len(units))
    patients = int(patient.max(initial=-1)) + 1
    independent = patients == len(units)
    bound = Bound(exact=independent and not tuned and weights is None, cases=len(units), patients=patients)

    score = np.where(obstacles(units, policy) == Ground.SURE, scores(units, policy), np.inf)
    ranked = np.sort(score[np.isfinite(score)])
    first = max(FIRST_COUNT, math.ceil(FIRST_COVERAGE * len(units)))
    can_miss = set(policy.classes) > set(policy.serious) and bool(policy.serious)
    if len(ranked) < first:
        # At the rate so far, of cases that some threshold could accept.
        more = math.ceil((first - len(ranked)) * (len(units) + 1) / (len(ranked) + 1))
        why_not = f"a bound needs {first} validation cases that could be accepted, and there are {len(ranked)}"
        return _none(
            bound,
            f"{why_not}; at that rate, about {more:,} more labelled cases would do"
            if first == FIRST_COUNT
            else why_not,
        )
    if can_miss and serious.sum() < FEWEST_SERIOUS:
        more = FEWEST_SERIOUS - serious.sum()
        return _none(
            bound, f"only {serious.sum()} validation cases are serious, and a bound needs {FEWEST_SERIOUS}: {more} more"
        )
    if patients < FEWEST_PATIENTS:
        return _none(bound, f"the validation cases come from {patients} patients, and a bound needs {FEWEST_PATIENTS}")

    taus = np.unique(ranked[np.linspace(first - 1, len(ranked) - 1, _CANDIDATES).round().astype(int)])
    entry = np.searchsorted(taus, score)
    weights = np.ones(len(units)) if weights is None else weights

    def limit(counted: np.ndarray, among: np.ndarray, enters: np.ndarray) -> np.ndarray:
        # Kish's correction: unequal weights are worth fewer cases.
        scaled = weights * weights[among].sum() / (weights[among] ** 2).sum()
        owner = np.zeros_like(patient) if independent else patient
        errors = _by_patient(entry, owner, scaled * counted, len(taus))
        cases = _by_patient(enters, owner, scaled * among, len(taus))
        exact = binomial_limit(errors.sum(1), cases.sum(1))
        if independent:
            return exact
        return np.maximum(exact, (clustered_limit if len(units) < _MANY * patients else jackknife_limit)(errors, cases))

    holds = limit(wrong, np.isfinite(score), entry) <= RISK
    failing = "wrong findings among accepted cases" if not holds[0] else "serious cases accepted as harmless"
    if can_miss:
        holds &= limit(missed, serious, np.zeros_like(entry)) <= RISK
    if not holds[0]:
        return _none(bound, f"even the surest validation cases do not show that {failing} stay within {RISK:.0%}")
    return bound.model_copy(update={"tau": float(taus[np.logical_and.accumulate(holds)][-1])})


def _none(bound: Bound, why_not: str) -> Bound:
    return bound.model_copy(update={"why_not": why_not})


def _by_patient(entry: np.ndarray, patient: np.ndarray, values: np.ndarray, candidates: int) -> np.ndarray:
    """(candidates, patients): the sum of the values that have entered by each candidate."""
    width = patient.max() + 1
    return np.bincount(entry * width + patient, values, (candidates + 1) * width).reshape(-1, width)[:-1].cumsum(0)


def binomial_limit(errors: np.ndarray, cases: np.ndarray) -> np.ndarray:
    """The one-sided Clopper-Pearson limit."""
    return np.where(errors < cases, betaincinv(errors + 1, np.maximum(cases - errors, 1e-9), CONFIDENCE), 1)


def clustered_limit(errors: np.ndarray, cases: np.ndarray) -> np.ndarray:
    """Clopper-Pearson at the effective sample size (Korn and Graubard 1998), for many groups of a case or two each."""
    rate = errors.sum(1) / cases.sum(1)
    spread = ((errors - rate[:, None] * cases) ** 2).sum(1)
    # With no error there is nothing to tell how alike a group's cases are, so they are taken to be copies.
    design = np.where(
        rate * (1 - rate) > 0,
        spread / np.maximum(cases.sum(1) * rate * (1 - rate), 1e-12),
        (cases**2).sum(1) / cases.sum(1),
    )
    design = np.maximum(design, 1)
    return binomial_limit(errors.sum(1) / design, cases.sum(1) / design)


def jackknife_limit(errors: np.ndarray, cases: np.ndarray) -> np.ndarray:
    """An upper limit on each row's error rate, leaving out one patient (a column) at a time, on the log scale."""
    count = errors.shape[1]
    all_errors, all_cases = errors.sum(1, keepdims=True), cases.sum(1, keepdims=True)
    without = np.log((all_errors - errors + _ADDED) / (all_cases - cases + 2 * _ADDED))
    spread = np.sqrt((count - 1) * without.var(1))
    rate = (all_errors[:, 0] + _ADDED) / (all_cases[:, 0] + 2 * _ADDED)
    return rate * np.exp(np.minimum(stdtrit(count - 1, JACKKNIFE_CONFIDENCE) * spread, 50))
