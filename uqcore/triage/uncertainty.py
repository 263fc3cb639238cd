"""The uncertainty measures of a Dirichlet. Each grows with doubt, and entropies are in nats."""

from collections.abc import Container

import numpy as np
from scipy.special import digamma, entr, gammaln

SCORES = {
    "doubt": "1 − P(finding)",
    "harm": "Expected harm",
    "entropy": "Predictive entropy",
    "expected_entropy": "Expected entropy",
    "differential_entropy": "Differential entropy",
    "mutual_information": "Mutual information",
    "vacuity": "Vacuity",
    "given": "The table's own score",
}
"""Each score's name on screen. Its column is `u_<score>`."""


def offered(columns: Container[str]) -> dict[str, str]:
    """The scores that a calibrated table has. A method with no Dirichlet has fewer."""
    return {name: title for name, title in SCORES.items() if f"u_{name}" in columns}


def of_dirichlet(alpha: np.ndarray) -> dict[str, np.ndarray]:
    """α (rows, classes) → every measure but `doubt` and `harm`, which need the calibrated probabilities.

    Eq. 1 of Xia et al. names the differential entropy and writes the expected entropy. Both are here.
    """
    alpha = np.asarray(alpha, np.float64)
    total = alpha.sum(1, keepdims=True)
    mean, log_share = alpha / total, digamma(alpha) - digamma(total)
    entropy = entr(mean).sum(1)
    expected = -(mean * (log_share + 1 / alpha - 1 / total)).sum(1)  # ψ(x + 1) = ψ(x) + 1/x
    return {
        "entropy": entropy,
        "expected_entropy": expected,
        "differential_entropy": gammaln(alpha).sum(1) - gammaln(total[:, 0]) - ((alpha - 1) * log_share).sum(1),
        "mutual_information": entropy - expected,
        "vacuity": alpha.shape[1] / total[:, 0],  # The prior's share of the evidence, since β sums to C.
    }
