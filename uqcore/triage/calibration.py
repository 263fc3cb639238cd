"""Raw α or logits → the probabilities shown, the finding and the uncertainty scores."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import entr, log_softmax, softmax
lazy from scipy.optimize import minimize

from uqcore.metrics.predictions import columns, extended, matrix, named, positions
from uqcore.records import UNDETECTED, Policy
from uqcore.triage.uncertainty import of_dirichlet

MISS_COST = 4
"""In the score `harm`, a silent miss counts as this many other errors."""


def calibrate(table: pd.DataFrame, policy: Policy) -> pd.DataFrame:
    """The table with `p_`, `finding` and `u_` columns computed from its `alpha_` or `logit_` columns."""
    logits, evidential = raw_logits(table, policy.classes), f"alpha_{policy.classes[0]}" in table
    raw = matrix(table, "alpha_", policy.classes) if evidential else softmax(logits, axis=1)
    probabilities = softmax(logits / policy.temperature + policy.bias, axis=1)
    finding = raw.argmax(1) if policy.papers_rule else choose_finding(probabilities, policy.prevalence, policy.offsets)
    if "quality" in table:  # The network never saw these, so they count as its commonest finding.
        undetected = positions(table["quality"], [UNDETECTED]) == 0
        probabilities[undetected], finding[undetected] = policy.prevalence, np.argmax(policy.prevalence)
    doubt, serious = (
        1 - probabilities[np.arange(len(table)), finding],
        np.array([name in policy.serious for name in policy.classes]),
    )
    missing = np.where(serious[finding], 0, probabilities[:, serious].sum(1))
    scores = {"doubt": doubt, "harm": (doubt + (MISS_COST - 1) * missing) / MISS_COST}
    scores |= of_dirichlet(raw) if evidential else {"entropy": entr(raw).sum(1)}
    added = {"finding": named(finding, policy.classes)} | columns("p_", policy.classes, probabilities)
    return extended(table, added | {f"u_{name}": column for name, column in scores.items()})


def raw_logits(table: pd.DataFrame, classes: Sequence[str]) -> np.ndarray:
    """What is calibrated: the `logit_` columns where there are any, and otherwise log α."""
    given = f"logit_{classes[0]}" in table
    return matrix(table, "logit_", classes) if given else np.log(matrix(table, "alpha_", classes))


def choose_finding(probabilities: np.ndarray, prevalence: tuple[float, ...], offsets: tuple[float, ...]) -> np.ndarray:
    """The largest probability ÷ prevalence, so that rare classes are not drowned, tempered by the offsets."""
    return (probabilities * (np.exp(offsets) / prevalence)).argmax(1)


def fit_scaling(
    logits: np.ndarray, label: np.ndarray, weight: np.ndarray | float = 1.0, earlier: Policy | None = None
) -> tuple[float, tuple[float, ...], tuple[float, ...]]:
    """The temperature and per-class bias of least log loss, and the prevalence that they assume.

    With an `earlier` policy, they move from its values only as far as the rows give reason to.
    """
    truth = np.eye(logits.shape[1])[label] * np.reshape(weight, (-1, 1))
    prevalence = (truth.sum(0) + 0.5) / (truth.sum(0) + 0.5).sum()
    # Class pooling learns the posterior of balanced classes. A weak pull towards its exact correction keeps the fit
    # finite where the validation rows are few or all right.
    start = np.append(0, np.log(prevalence))
    pull = np.append(2, np.full(len(prevalence), 0.25))
    if earlier:
        start, pull = np.append(-np.log(earlier.temperature), earlier.bias), np.append(0.5, np.ones(len(prevalence)))

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        scaled = logits * np.exp(weights[0])
        logs = log_softmax(scaled + weights[1:], axis=1)
        excess, moved = np.exp(logs) * truth.sum(1, keepdims=True) - truth, weights - start
        gradient = np.append((excess * scaled).sum(), excess.sum(0)) + pull * moved
        return -(logs * truth).sum() + (pull * moved) @ moved / 2, gradient

    weights = minimize(loss, start, jac=True, method="L-BFGS-B").x
    return float(np.exp(-weights[0])), tuple(weights[1:]), tuple(prevalence)


def fit_offsets(probabilities: np.ndarray, label: np.ndarray, policy: Policy, serves: str) -> tuple[float, ...]:
    """The offsets that best serve an aim. Each lies between none and undoing the division by prevalence."""
    count, prevalence = len(policy.classes), np.array(policy.prevalence)
    if serves == "recall":
        return (0.0,) * count
    if serves == "sensitivity and specificity":  # Serious and harmless weigh the same, and within each, cases do.
        serious = np.isin(policy.classes, policy.serious)
        return tuple(np.log(prevalence / np.where(serious, prevalence[serious].sum(), prevalence[~serious].sum())))

    def macro_f1(offsets: np.ndarray) -> float:
        finding = choose_finding(probabilities, policy.prevalence, tuple(offsets))
        sizes = np.bincount(label, minlength=count) + np.bincount(finding, minlength=count)
        return float(np.mean(2 * np.bincount(label, finding == label, count) / np.maximum(sizes, 1)))

    offsets = undone = np.log(prevalence / prevalence.max())
    for index in np.argsort(undone)[::-1]:
        trials = [np.where(np.arange(count) == index, part * undone, offsets) for part in np.linspace(1, 0, 11)]
        offsets = max(trials, key=macro_f1)
    return tuple(offsets)
