"""Segments → the units that get a verdict, such as the beats of a 30-second strip.

A strip's serious finding is accepted if any serious beat is; its harmless finding, only if every beat is. Either
way one beat decides, whatever τ is: the surest serious one, or the least sure of all. So that beat's row stands for
the strip, and the strips are a predictions table again, to which the same rule and metrics apply.
"""

import numpy as np
import pandas as pd

from uqcore.metrics.predictions import columns, extended, matrix, named, positions
from uqcore.records import UNDETECTED, Policy
from uqcore.triage.verdict import Ground, obstacles, scores

PARTLY_UNREADABLE = "Part of it could not be read"


def unit_numbers(table: pd.DataFrame) -> np.ndarray:
    """0, 1, 2, … for the table's units. Without a `unit` column each row is one."""
    if "unit" not in table or len(table) <= 1:
        return np.arange(len(table))
    keys = [name for name in ("split", "shift", "id", "unit") if name in table]
    if keys == ["unit"]:
        return np.unique(table["unit"].to_numpy(), return_inverse=True)[1]
    return table.groupby(keys, observed=True, dropna=False).ngroup().to_numpy()


def summarise(table: pd.DataFrame, policy: Policy) -> pd.DataFrame:
    """One row a unit, under the index of its deciding segment.

    Adds `top_<class>`, the class's highest probability in the unit, and with labels `has_<class>`.
    """
    unit, ground, score = unit_numbers(table), obstacles(table, policy), scores(table, policy)
    grave = np.isin(policy.classes, policy.serious)
    finding = positions(table["finding"], policy.classes)
    serious, rejected = grave[finding], ground >= Ground.NOVEL
    unseen = positions(table["quality"], [UNDETECTED]) == 0 if "quality" in table else np.zeros(len(table), bool)
    rank = np.select(
        [unseen, rejected, serious & (ground == Ground.SURE), serious, ground > Ground.SURE], [5, 4, 0, 1, 2], 3
    )
    order = np.lexsort((finding, np.where(serious, score, -score), rank, unit))
    firsts = np.flatnonzero(np.diff(unit[order], prepend=-1))
    deciding = order[firsts]

    def over_unit(operation: np.ufunc, values: np.ndarray) -> np.ndarray:
        return operation.reduceat(values[order], firsts) if len(firsts) else values

    units = table.iloc[deciding]
    top = over_unit(np.maximum, np.where(rejected[:, None], 0, matrix(table, "p_", policy.classes)))
    added = dict[str, object](columns("top_", policy.classes, top))
    incomplete = over_unit(np.logical_or, rank == 4) & ~serious[deciding] & ~rejected[deciding]
    if incomplete.any():
        caution = units["caution"].to_numpy(object) if "caution" in units else np.full(len(units), "", object)
        added["caution"] = np.where(incomplete & (caution == ""), PARTLY_UNREADABLE, caution)
    if "label" in table:
        counts = over_unit(np.add, (positions(table["label"], policy.classes)[:, None] == np.arange(len(grave))) * 1)
        added |= columns("has_", policy.classes, counts > 0)
        added["label"] = named(_unit_labels(counts, grave, finding[deciding]), policy.classes)
    return extended(units, added)


def _unit_labels(counts: np.ndarray, grave: np.ndarray, finding: np.ndarray) -> np.ndarray:
    """A serious class outranks harmless ones. Among equals, the finding is right if the unit holds it."""
    counts = np.where((counts * grave).any(1, keepdims=True), counts * grave, counts)
    label = np.where(counts[np.arange(len(counts)), finding] > 0, finding, counts.argmax(1))
    return np.where(counts.any(1), label, -1)
