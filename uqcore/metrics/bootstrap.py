"""Intervals from a bootstrap over patients. Every method sees the same draws, so their differences are paired."""

import warnings
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from uqcore.metrics.measures import Scored
from uqcore.metrics.predictions import shifted
from uqcore.records import InputError

MOST_DRAWS = 100_000
_AT_ONCE = 400_000
"""Weights in one block, which then stays in the cache."""


def _patients(run: pd.DataFrame) -> pd.Series:
    """Without a `group`, a row is its `id`, or else its place, which pairs methods whose rows are in one order."""
    named = next((run[name].astype(str) for name in ("group", "id") if name in run), pd.Series("", run.index))
    named = named.mask(named == "", "row " + pd.Series(np.arange(len(run)), run.index).astype(str))
    return named.mask(shifted(run), "shifted " + named)


def resample(runs: Mapping[str, Sequence[pd.DataFrame]], draws: int, seed: int = 0) -> dict[str, pd.DataFrame]:
    """Method → (1 + draws, metrics), each the mean over its seeds. The first row is the table as it is."""
    if not 0 <= draws <= MOST_DRAWS:
        raise InputError(f"Give 0 to {MOST_DRAWS:,} bootstrap draws.")
    every = [*own for own in runs.values()]
    scored = [Scored(run) for run in every]
    blocks = [[each.metrics(np.ones((len(run), 1)))] for each, run in zip(scored, every, strict=True)]
    if draws:
        patient, names = pd.factorize(pd.concat([_patients(run) for run in every]), sort=True)
        patients = np.split(patient, np.cumsum([len(run) for run in every])[:-1])
        rng, size = np.random.default_rng(seed), max(1, _AT_ONCE // max(map(len, every)))
        for first in range(0, draws, size):
            count = min(size, draws - first)
            drawn = rng.integers(len(names), size=(count, len(names))) * count + np.arange(count)[:, None]
            weights = np.bincount(drawn.ravel(), minlength=drawn.size).reshape(-1, count).astype(float)
            for own, each, rows in zip(blocks, scored, patients, strict=True):
                own.append(each.metrics(weights[rows]))
    tables = iter(
        pd.DataFrame({name: np.concatenate([each[name] for each in own]) for name in own[0]}) for own in blocks
    )
    return {
        name: _centred(pd.concat([next(tables) for _ in own]).groupby(level=0).mean()) for name, own in runs.items()
    }


def _centred(drawn: pd.DataFrame) -> pd.DataFrame:
    """Resampling adds noise to each bin, which can only raise a calibration error. That rise is taken off again."""
    errors = drawn.filter(regex="^(adaptive_|classwise_)?ece$")
    drawn.loc[1:, list(errors)] = (errors[1:] - (errors[1:].median() - errors.iloc[0])).clip(lower=0)
    return drawn


def interval(drawn: pd.DataFrame) -> pd.DataFrame:
    """Metric → `value`, and the `low` and `high` ends of its 95% percentile interval."""
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # A metric may be undefined in every draw.
        low, high = np.nanquantile(drawn.iloc[1:], [0.025, 0.975], axis=0) if len(drawn) > 1 else (np.nan, np.nan)
    return pd.DataFrame({"value": drawn.iloc[0], "low": low, "high": high})
