"""What the verdicts would have meant for the patients."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import pandas as pd

from uqcore.metrics.measures import share
from uqcore.metrics.predictions import VERDICTS, classes_of, positions


@dataclass(frozen=True)
class Outcomes:
    """Counts of cases."""

    cases: int
    accepted: int
    referred: int
    rejected: int
    wrong: int
    """Among the accepted."""
    serious: int
    missed: int
    """Serious cases that were accepted as something harmless."""

    def shares(self) -> dict[str, float | None]:
        return {
            "accepted": share(self.accepted, self.cases),
            "referred": share(self.referred, self.cases),
            "rejected": share(self.rejected, self.cases),
            "wrong_among_accepted": share(self.wrong, self.accepted),
            "silent_miss": share(self.missed, self.serious),
        }


def holds(table: pd.DataFrame, class_id: str) -> np.ndarray:
    """Which cases truly hold that class. A strip may hold several."""
    return (table[f"has_{class_id}"] if f"has_{class_id}" in table else table["label"] == class_id).to_numpy(bool)


def mistakes(table: pd.DataFrame, serious: Collection[str]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each case: is its finding wrong, is it truly serious, and would accepting it be a silent miss?"""
    classes = classes_of(table)
    label, finding = positions(table["label"], classes), positions(table["finding"], classes)
    grave = np.append(np.isin(classes, list(serious)), True)  # A case of none of the classes may be anything.
    return label != finding, grave[label], grave[label] & ~grave[finding]


def tally(table: pd.DataFrame, serious: Collection[str], of_class: str | None = None) -> Outcomes:
    """The outcomes of a table that has verdicts, or of its cases that hold one class (and, if harmless, no worse)."""
    wrong, grave, missed = mistakes(table, serious)
    rows = np.ones(len(table), bool) if of_class is None else holds(table, of_class) & (grave == (of_class in serious))
    verdict = positions(table["verdict"], VERDICTS)
    accepted = rows & (verdict == 0)
    masks = (
        rows,
        accepted,
        rows & (verdict == 1),
        rows & (verdict == 2),
        accepted & wrong,
        rows & grave,
        accepted & missed,
    )
    return Outcomes(*(int(mask.sum()) for mask in masks))
