"""The columns of a predictions table."""

from collections.abc import Mapping, Sequence
from functools import lru_cache

import numpy as np
import pandas as pd

VERDICTS = ("accept", "refer", "reject")
SUBGROUPS = ("age", "sex", "gender", "site", "localization", "region", "device", "source")
"""The columns by which results can be broken down."""


def classes_of(table: pd.DataFrame, prefix: str = "p_") -> list[str]:
    return [name.removeprefix(prefix) for name in map(str, table.columns) if name.startswith(prefix)]


def matrix(table: pd.DataFrame, prefix: str, classes: Sequence[str]) -> np.ndarray:
    """(rows, classes) from the columns with that prefix."""
    return np.stack([table[prefix + name].to_numpy(np.float64) for name in classes], axis=1)


def positions(names: pd.Series, classes: Sequence[str]) -> np.ndarray:
    """Each name's position among the classes, or -1."""
    values, known = names.array, {name: position for position, name in enumerate(classes)}
    if isinstance(values, pd.Categorical):
        codes, distinct = values.codes, values.categories
    else:  # One case has few rows, and factorizing them would cost more than it saves.
        codes, distinct = pd.factorize(names) if len(values) > 100 else (slice(-1), values)
    return np.array([*(known.get(name, -1) for name in distinct.tolist()), -1])[codes]


def named(codes: np.ndarray, classes: Sequence[str]) -> pd.Categorical:
    """The reverse of `positions`."""
    return pd.Categorical.from_codes(codes, dtype=_kind(tuple(classes)), validate=False)


@lru_cache(64)
def _kind(classes: tuple[str, ...]) -> pd.CategoricalDtype:
    return pd.CategoricalDtype(classes)


def columns(prefix: str, classes: Sequence[str], values: np.ndarray) -> dict[str, np.ndarray]:
    """The reverse of `matrix`."""
    return {prefix + name: column for name, column in zip(classes, values.T, strict=True)}


def extended(table: pd.DataFrame, added: Mapping[str, object]) -> pd.DataFrame:
    """`table.assign(**added)` in one step. Column by column, it takes longer for one case than the network does."""
    new = pd.DataFrame(added, index=table.index)
    replaced = [name for name in added if name in table.columns]
    return pd.concat([table.drop(columns=replaced) if replaced else table, new], axis=1)


def shifted(table: pd.DataFrame) -> np.ndarray:
    """Which rows come from another distribution. They are scored only on being noticed."""
    return (table["shift"] != "").to_numpy() if "shift" in table else np.zeros(len(table), bool)
