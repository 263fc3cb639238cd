"""Every figure of a predictions table, whoever made it."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from uqcore.metrics.bootstrap import interval, resample
from uqcore.metrics.measures import Metrics, defined
from uqcore.metrics.outcomes import tally
from uqcore.metrics.predictions import classes_of, shifted
from uqcore.metrics.reading import read_predictions
from uqcore.metrics.spelling import matching, split_names
from uqcore.records import InputError, Policy
from uqcore.triage.threshold import choose_threshold
from uqcore.triage.verdict import decide


def score(
    table: str | Path | pd.DataFrame, serious: Sequence[str] | None = None, split: str | None = None, draws: int = 0
) -> dict[str, Metrics]:
    """Method → metrics, averaged over seeds. With `draws`, each has a `_low` and a `_high` from a bootstrap.

    The rows scored are those of `split`: by default `test` if the table has it, and otherwise all.
    """
    table = read_predictions(table if isinstance(table, pd.DataFrame) else Path(table))
    serious, split = check_serious(serious, classes_of(table)), scored_split(table, split)
    runs, report = runs_of(table), {}
    drawn = resample({name: [scored_rows(run, split) for run in own] for name, own in runs.items()}, draws)
    for name, own in runs.items():
        found = interval(drawn[name])
        ends = [found[end].drop("rows").add_suffix(f"_{end}") for end in ("low", "high") if draws]
        outcomes = pd.DataFrame([_outcomes(run, serious, split) for run in own], dtype=float).mean()
        report[name] = {key: defined(value) for key, value in pd.concat([found["value"], outcomes, *ends]).items()}
    return report


def scored_split(table: pd.DataFrame, split: str | None = None) -> str | None:
    splits = set(table["split"].unique()) if "split" in table else set()
    split = split_names(pd.Series([split]))[0] if split else "test" if "test" in splits else None
    if split and split not in splits:
        raise InputError(
            f"No row is in the split '{split}'. The table has: {', '.join(sorted(splits)) or 'no splits'}."
        )
    return split


def runs_of(table: pd.DataFrame) -> dict[str, list[pd.DataFrame]]:
    """Method → the rows of each seed."""
    table = table.drop(columns=["quality", "caution"], errors="ignore")  # In a stranger's table they may mean anything.
    return {str(name): [run for _, run in _by(rows, "seed", "")] for name, rows in _by(table, "method", "model")}


def scored_rows(run: pd.DataFrame, split: str | None) -> pd.DataFrame:
    """Those of the split, and the shifted ones."""
    foreign = shifted(run)
    chosen = (run["split"] == split).to_numpy() if split else np.ones(len(run), bool)
    if not (chosen & ~foreign).any():
        raise InputError(f"A method or seed has no {f'{split} ' if split else ''}row to score whose 'shift' is empty.")
    return run if chosen.all() else run[chosen | foreign if split != "val" else chosen]


def divided(run: pd.DataFrame, split: str | None) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The rows to choose τ on, and others to report on: the `val` split, or without one, half of the groups."""
    own = run[~shifted(run)] if "shift" in run else run
    scored = scored_rows(own, split)
    if split and split != "val" and (own["split"] == "val").any():
        return own[own["split"] == "val"], scored
    half = _half_of_groups(scored)
    return scored[half], scored[~half]


def check_serious(serious: Sequence[str] | None, classes: Sequence[str]) -> tuple[str, ...]:
    """Where none are stated, every class counts as serious."""
    if unknown := [name for name in serious or () if not matching(name, classes)]:
        raise InputError(f"'{unknown[0]}' is given as serious, and is not one of the classes ({', '.join(classes)}).")
    return tuple(name for name in classes if serious is None or name in [matching(each, classes) for each in serious])


def _by(table: pd.DataFrame, column: str, default: str) -> list[tuple[object, pd.DataFrame]]:
    return (
        list(table.groupby(column, sort=False, dropna=False, observed=True)) if column in table else [(default, table)]
    )


def _outcomes(run: pd.DataFrame, serious: tuple[str, ...], split: str | None) -> Metrics:
    if "verdict" in run:  # Its own rule has decided: report that, and choose no other.
        return tally(scored_rows(run[~shifted(run)], split), serious).shares()
    policy = Policy(classes=tuple(classes_of(run)), serious=serious, score="")
    choosing, reporting = divided(run, split)
    if choosing.empty or reporting.empty:
        return {"tau": None}
    tau = choose_threshold(choosing, policy, tuned=False).tau
    return {"tau": tau} | tally(decide(reporting, policy.model_copy(update={"tau": tau})), serious).shares()


def _half_of_groups(rows: pd.DataFrame) -> np.ndarray:
    """By a hash of each group's name, or of each row's content, so that the order of rows changes nothing."""
    key = rows["group"] if "group" in rows else rows[["label", *(f"p_{name}" for name in classes_of(rows))]]
    hashes = pd.util.hash_pandas_object(key, index=False).to_numpy()
    return hashes < np.median(np.unique(hashes))
