"""How right, how well calibrated, and how aware of its errors a classifier is.

Every metric is a function of weighted sums over the rows. The sums are one sparse product, so the same code gives a
table's metrics, with weights of one, and those of a thousand bootstrap draws at once.
"""

import numpy as np
import pandas as pd
from scipy import sparse

from uqcore.metrics.predictions import classes_of, matrix, positions, shifted

BINS = 10
Metrics = dict[str, float | None]


def bin_of(confidence: np.ndarray) -> np.ndarray:
    """Equal bins that include their upper edge, so that 1.0 falls in the last."""
    return np.clip(np.ceil(confidence * BINS - 1e-9).astype(np.int32) - 1, 0, BINS - 1)


def _summing(cells: np.ndarray, values: np.ndarray | float, size: int) -> sparse.csc_array:
    """(size, rows): row i adds its values to its cells, both (rows,) or (rows, k)."""
    cells = cells.reshape(len(cells), -1)
    data = np.broadcast_to(values, cells.shape) if np.ndim(values) != 1 else np.reshape(values, cells.shape)
    starts = np.arange(0, cells.size + 1, cells.shape[1])
    return sparse.csc_array((data.astype(float).ravel(), cells.ravel(), starts), shape=(size, len(cells)))


class _Ranking:
    """Negative and positive rows by their score. Tied rows enter together."""

    def __init__(self, score: np.ndarray, positive: np.ndarray, counted: np.ndarray | float = 1.0) -> None:
        distinct, rank = np.unique(score, return_inverse=True)
        self.steps = len(distinct)
        self.summing = _summing(rank + self.steps * positive, counted, 2 * self.steps)

    def counts(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """(steps, draws) negatives and positives at each score, and the same up to it."""
        sums = self.summing @ weights
        negatives, positives = sums[: self.steps], sums[self.steps :]
        return negatives, positives, negatives.cumsum(0), positives.cumsum(0)


def _area(negatives: np.ndarray, positives: np.ndarray, lower: np.ndarray, found: np.ndarray) -> np.ndarray:
    beaten = np.einsum("sd,sd->d", positives, lower) - np.einsum("sd,sd->d", positives, negatives) / 2
    return beaten / (lower[-1] * found[-1])


def auroc(score: np.ndarray, positive: np.ndarray) -> float | None:
    """The chance that a positive row outscores a negative one, ties counting half. None where either is absent."""
    if positive.all() or not positive.any():
        return None
    return float(_area(*_Ranking(score, positive).counts(np.ones((len(score), 1))))[0])


def share(part: float, whole: float) -> float | None:
    return float(part / whole) if whole else None


def coverage_curve(score: np.ndarray, wrong: np.ndarray, eligible: np.ndarray | None = None) -> pd.DataFrame:
    """`tau`, `coverage` and `error` among the accepted, at each distinct score. Tied rows enter together."""
    kept = slice(None) if eligible is None else eligible
    taus, step = np.unique(score[kept], return_inverse=True)
    accepted = np.cumsum(np.bincount(step))
    error = np.cumsum(np.bincount(step, wrong[kept])) / accepted
    return pd.DataFrame({"tau": taus, "coverage": accepted / len(score), "error": error})


def reliability(confidence: np.ndarray, right: np.ndarray) -> pd.DataFrame:
    """`confidence`, `frequency` and `rows` in each bin that has any."""
    rows = pd.DataFrame({"confidence": confidence, "frequency": right}).groupby(bin_of(confidence))
    return rows.mean().assign(rows=rows.size())


class Scored:
    """The table of one method and seed, ready to be weighed."""

    def __init__(self, table: pd.DataFrame) -> None:
        self.classes, foreign = classes_of(table), shifted(table)
        known = ~foreign & (positions(table["label"], self.classes) >= 0)
        self.own = slice(None) if known.all() else np.flatnonzero(known)
        own, count = table.iloc[self.own], len(self.classes)
        probabilities, rows = matrix(own, "p_", self.classes), np.arange(len(own))
        label, finding = positions(own["label"], self.classes), positions(own["finding"], self.classes)
        right, of_label, likeliest = finding == label, probabilities[rows, label], probabilities.argmax(1)
        brier = np.einsum("ij,ij->i", probabilities, probabilities) - 2 * of_label + 1
        surprise = -np.log(np.maximum(of_label, np.finfo(float).eps))
        by_class = np.column_stack([np.ones(len(own)), right, brier, surprise, np.ones(len(own))])
        self.by_class = _summing(np.column_stack([label] * 4 + [finding]) + count * np.arange(5), by_class, 5 * count)

        confidence = probabilities[rows, likeliest]
        # Adaptive bins hold equal numbers of rows, as far as ties allow.
        adaptive = np.searchsorted(np.quantile(confidence, np.arange(1, BINS) / BINS), confidence, "right")
        gap = ((likeliest == label) - confidence)[:, None]
        self.gaps = _summing(np.column_stack([bin_of(confidence), BINS + adaptive]), gap, 2 * BINS)
        cells = bin_of(probabilities) + BINS * np.arange(count, dtype=np.int32)
        probabilities[rows, label] -= 1
        self.class_gaps = _summing(cells, probabilities, count * BINS)

        self.errors = _Ranking(own["score"].to_numpy(float), ~right)
        self.shifts = {
            name: _Ranking(
                table["novelty" if "novelty" in table else "score"].to_numpy(float),
                foreign,
                ~foreign | (table["shift"] == name).to_numpy(),
            )
            for name in (table["shift"][foreign].unique() if foreign.any() else ())
        }

    @np.errstate(divide="ignore", invalid="ignore")
    def metrics(self, weights: np.ndarray) -> dict[str, np.ndarray]:
        """`weights` (rows, draws) → each metric (draws,), NaN where a draw leaves it undefined."""
        own = weights[self.own]
        size, hits, brier, surprise, called = (self.by_class @ own).reshape(5, len(self.classes), -1)
        rows, present, gaps = size.sum(0), (size > 0).sum(0), np.abs(self.gaps @ own)
        right, wrong, *accepted = counts = self.errors.counts(own)
        area, error = _area(*counts), 1 - hits.sum(0) / rows
        risk = accepted[1] / np.maximum(accepted[0] + accepted[1], 1e-12)
        found = {
            "rows": rows,
            "accuracy": hits.sum(0) / rows,
            "macro_recall": np.nansum(hits / size, 0) / present,
            "brier": brier.sum(0) / rows,
            "macro_brier": np.nansum(brier / size, 0) / present,
            "nll": surprise.sum(0) / rows,
            "ece": gaps[:BINS].sum(0) / rows,
            "adaptive_ece": gaps[BINS:].sum(0) / rows,
            "classwise_ece": np.abs(self.class_gaps @ own).sum(0) / (rows * len(self.classes)),
            "auroc_errors": area,
            "aurc": np.einsum("sd,sd->d", right + wrong, risk) / rows,
            # The area under the share that is accepted and wrong follows from the AUROC (Traub et al. 2024).
            "augrc": np.nan_to_num(1 - area) * error * (1 - error) + error**2 / 2,
        }
        for name, ranking in self.shifts.items():
            familiar, strange, lower, missed = counts = ranking.counts(weights)
            found[f"auroc_shift_{name}"] = _area(*counts)
            # The share of own rows that is flagged by the highest threshold which flags 95% of the shifted ones.
            step, draws = (missed - strange <= 0.05 * missed[-1] + 1e-9).sum(0) - 1, np.arange(len(rows))
            found[f"fpr95_shift_{name}"] = 1 - (lower - familiar)[step, draws] / lower[-1] + 0 / missed[-1]
        for index, name in enumerate(self.classes):
            found[f"recall_{name}"], found[f"precision_{name}"] = hits[index] / size[index], hits[index] / called[index]
        return found


def defined(value: float) -> float | None:
    return None if np.isnan(value) else float(value)


def measure(table: pd.DataFrame) -> Metrics:
    """The metrics of one method and seed, as fractions. None marks one that these rows leave undefined."""
    found = Scored(table).metrics(np.ones((len(table), 1)))
    return {name: defined(values[0]) for name, values in found.items()} | {"rows": int(found["rows"][0])}
