"""Methods side by side: as they come, and after the same calibration."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import entr, softmax

from uqcore.cases.table import is_missing, to_numbers
from uqcore.metrics.bootstrap import interval, resample
from uqcore.metrics.predictions import SUBGROUPS, classes_of, columns, extended, matrix, named, positions, shifted
from uqcore.records import InputError, Policy
from uqcore.triage.calibration import choose_finding, fit_scaling
from uqcore.triage.report import divided, runs_of, scored_rows, scored_split
from uqcore.triage.threshold import choose_threshold

MOST_METHODS = 60
_MOST_WEIGHTS = 60_000_000
_AGES = (0, 18, 40, 60, 75, np.inf)
_MOST_SUBGROUPS = 20


def can_calibrate(table: pd.DataFrame) -> bool:
    return "split" in table and {"val", "test"} <= set(table["split"].unique())


def calibrated(run: pd.DataFrame) -> pd.DataFrame:
    """Under the rule that shipped models get, fitted on the run's `val` rows. A `distance` becomes its novelty."""
    classes, fitting = classes_of(run), (run["split"] == "val").to_numpy() & ~shifted(run)
    if not fitting.any():
        raise InputError("A method or seed has no 'val' rows to calibrate on.")
    logits = np.log(matrix(run, "p_", classes) + 1e-30)
    temperature, bias, prevalence = fit_scaling(logits[fitting], positions(run["label"], classes)[fitting])
    probabilities = softmax(logits / temperature + bias, axis=1)
    finding = choose_finding(probabilities, prevalence, (0.0,) * len(classes))
    added = {"finding": named(finding, classes), "score": 1 - probabilities[np.arange(len(run)), finding]}
    novelty = {"novelty": run["distance"]} if "distance" in run else {}
    return extended(run, columns("p_", classes, probabilities) | added | novelty)


@dataclass(frozen=True)
class Comparison:
    runs: dict[str, list[pd.DataFrame]]
    """Method → the scored rows of each seed."""
    drawn: dict[str, pd.DataFrame]
    """As `resample` gives them."""

    @classmethod
    def of(cls, table: pd.DataFrame, calibrate: bool = False, draws: int = 1000) -> Comparison:
        """From a checked predictions table. A large one gets fewer draws, and at least 100."""
        split, runs = scored_split(table), runs_of(table)
        if len(runs) > MOST_METHODS:
            raise InputError(f"The table has {len(runs):,} methods, and the limit is {MOST_METHODS}. Check 'method'.")
        runs = {
            name: [scored_rows(calibrated(run) if calibrate else run, split) for run in own]
            for name, own in runs.items()
        }
        rows = sum(len(run) for own in runs.values() for run in own)
        return cls(runs, resample(runs, min(draws, max(100, _MOST_WEIGHTS // rows))))

    @property
    def draws(self) -> int:
        return len(next(iter(self.drawn.values()))) - 1

    @property
    def classes(self) -> list[str]:
        return classes_of(next(iter(self.runs.values()))[0])

    def table(self, metrics: Sequence[str], baseline: str | None = None) -> pd.DataFrame:
        """One row a method and metric, with `value`, `low` and `high`. With a baseline, the paired differences."""
        known = [name for name in metrics if any(name in own for own in self.drawn.values())]
        found = {
            name: interval(
                own.reindex(columns=known) - (self.drawn[baseline].reindex(columns=known) if baseline else 0)
            )
            for name, own in self.drawn.items()
            if name != baseline
        }
        return pd.concat(found, names=["method", "metric"]).reset_index()

    def rows(self, method: str, foreign: bool = False) -> pd.DataFrame:
        """Its seeds' rows together, with `right` and `entropy`."""
        table = pd.concat(self.runs[method], ignore_index=True)
        table = table if foreign else table[~shifted(table)]
        right = positions(table["label"], self.classes) == positions(table["finding"], self.classes)
        return extended(table, {"right": right, "entropy": entr(matrix(table, "p_", self.classes)).sum(1)})

    @property
    def subgroups(self) -> list[str]:
        run = next(iter(self.runs.values()))[0]
        return [name for name in SUBGROUPS if name in run and _subgroup(run[~shifted(run)], name).nunique() > 1]

    def by(self, column: str, method: str) -> Comparison:
        """One method, with the commonest subgroups in the place of methods."""
        runs = [(own, _subgroup(own, column)) for own in (run[~shifted(run)] for run in self.runs[method])]
        names = sorted(runs[0][1].value_counts().index[:_MOST_SUBGROUPS])
        parts = {name: [run[of == name] for run, of in runs if (of == name).any()] for name in names}
        return Comparison(parts, resample(parts, self.draws))


def _subgroup(rows: pd.DataFrame, column: str) -> pd.Series:
    cells = rows[column].astype(object)
    if column == "age" and (years := to_numbers(cells)).notna().any():
        bands = pd.cut(years, _AGES, right=False, labels=["0 to 17", "18 to 39", "40 to 59", "60 to 74", "75 and over"])
        cells = bands.astype(object)
    return cells.mask(is_missing(cells), "not stated").astype(str)


def with_bound(run: pd.DataFrame, serious: Sequence[str]) -> tuple[pd.DataFrame, Policy]:
    """Anyone's predictions as a bundle's held-out rows are, and a policy with a τ chosen on the `val` ones."""
    classes = tuple(classes_of(run))
    choosing, reporting = divided(run, scored_split(run))
    parts = [choosing.assign(split="val"), reporting.assign(split="test"), run[shifted(run)].assign(split="test")]
    table = pd.concat(parts, ignore_index=True).drop(columns=["unit", "verdict"], errors="ignore")
    scores = {"u_given": table["score"], "u_entropy": entr(matrix(table, "p_", classes)).sum(1)}
    table = extended(table, scores | {"source": ""} | ({} if "shift" in table else {"shift": ""}))
    policy = Policy(classes=classes, serious=tuple(serious), score="given")
    bound = choose_threshold(table.iloc[: len(choosing)], policy, tuned=False)
    return table, policy.model_copy(update={"tau": bound.tau, "bound": bound})
