"""The rule: accept, refer or reject each row of a predictions table."""

from enum import IntEnum

import numpy as np
import pandas as pd

from uqcore.metrics.predictions import VERDICTS, extended, matrix, named, positions
from uqcore.records import OK, Policy


class Ground(IntEnum):
    """Why a row gets its verdict. The highest that applies is the one given."""

    SURE = 0
    UNSURE = 1
    CONTESTED = 2
    UNRELIABLE = 3
    UNFAMILIAR = 4
    CAUTION = 5
    NOVEL = 6
    FAULT = 7


def scores(table: pd.DataFrame, policy: Policy) -> np.ndarray:
    column = f"u_{policy.score}"
    return table[column if column in table else "score"].to_numpy(float)


def unfamiliarity(table: pd.DataFrame) -> np.ndarray:
    """The distance from the cases that τ was chosen on."""
    return table["unfamiliarity" if "unfamiliarity" in table else "novelty"].to_numpy(float)


def trusted(table: pd.DataFrame, source: str) -> pd.DataFrame:
    """The rows of a policy's trusted source, or all where it has none."""
    return table[table["source"] == source] if source else table


def obstacles(table: pd.DataFrame, policy: Policy) -> np.ndarray:
    """Each row's Ground at an infinite τ: SURE marks those that some τ would accept."""
    ground = np.zeros(len(table), np.int8)
    novelty = table["novelty"].to_numpy(float) if "novelty" in table else np.zeros(len(table))
    if not policy.papers_rule:
        probabilities = matrix(table, "p_", policy.classes)
        of_finding = probabilities[np.arange(len(table)), positions(table["finding"], policy.classes)]
        ground[of_finding < probabilities.max(1)] = Ground.CONTESTED
        ground[positions(table["finding"], policy.unreliable) >= 0] = Ground.UNRELIABLE
        if policy.unfamiliar is not None:
            ground[unfamiliarity(table) > policy.unfamiliar] = Ground.UNFAMILIAR
    if "caution" in table:
        ground[positions(table["caution"], [""]) < 0] = Ground.CAUTION
    if policy.novel is not None:
        explained = policy.caution_first & (ground == Ground.CAUTION)
        ground[(novelty > policy.novel) & ~explained] = Ground.NOVEL
    if "quality" in table:
        ground[positions(table["quality"], [OK]) < 0] = Ground.FAULT
    return ground


def decide(table: pd.DataFrame, policy: Policy) -> pd.DataFrame:
    """The table with `score`, `verdict` and `ground` columns."""
    score = scores(table, policy)
    sure = np.zeros(len(table), bool) if policy.tau is None else score <= policy.tau
    ground = np.maximum(obstacles(table, policy), ~sure)
    verdict = (ground > Ground.SURE).astype(np.int8) + (ground >= Ground.NOVEL)
    return extended(table, {"score": score, "verdict": named(verdict, VERDICTS), "ground": ground})
