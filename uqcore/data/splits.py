"""What a manifest must satisfy before training, and folds that keep each patient on one side."""

import hashlib
import warnings

import numpy as np
import pandas as pd
lazy from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold

from uqcore.data.audit import audit
from uqcore.data.manifest import SPLITS, Manifest
from uqcore.records import InputError


def check_trainable(manifest: Manifest, audited: bool = False) -> None:
    """Raise at the first fault, naming its row."""
    rows = manifest.rows[manifest.rows["shift"] == ""]
    split = rows["split"].replace("", "train")
    if (strange := ~split.isin(SPLITS)).any():
        raise InputError(f"Row {strange.idxmax()}: the split '{split[strange.idxmax()]}' is not train, val or test.")

    if leaks := [] if audited else audit(manifest):
        more = f" `uqcore data audit` lists this leak and {len(leaks) - 1:,} more." if len(leaks) > 1 else ""
        raise InputError(f"{leaks[0].sentence} Keep each patient on one side of the split.{more}")

    check_spelling(rows["label"])
    training = rows["label"][split == "train"]
    if training.nunique() < 2:
        raise InputError(
            f"The training rows hold {training.nunique()} class. A model needs at least two to tell apart."
        )
    size = rows["label"].map(training.value_counts()).fillna(0)
    if (scarce := size < 2).any():
        row = scarce.idxmax()
        raise InputError(
            f"Row {row}: the class '{rows['label'][row]}' has {'one' if size[row] else 'no'} training row. "
            "Add more, or remove the class; if the label is a typo, correct it."
        )


def check_spelling(label: pd.Series) -> None:
    spelt = label.groupby(label.str.casefold()).transform("first")
    if (twin := (label != spelt) & (spelt.str.len() > 1)).any():
        row = twin.idxmax()
        raise InputError(f"Row {row}: the labels '{label[row]}' and '{spelt[row]}' differ in case only. Use one.")


def with_copies_joined(group: pd.Series, cases: np.ndarray, content: np.ndarray) -> pd.Series:
    """One name for groups that hold the same case, which must share a fold and count once.

    `cases` are the positions of one row for each case, and `content` every row's input.
    """
    first: dict[bytes, str] = {}
    joined: dict[str, str] = {}

    def root(name: str) -> str:
        return root(joined[name]) if name in joined else name

    for position, name in zip(cases, group.iloc[cases], strict=True):
        own, other = root(name), root(first.setdefault(hashlib.sha256(content[position].tobytes()).digest(), name))
        if own != other:
            joined[own] = other
    return group.map(root) if joined else group


def assign_folds(label: np.ndarray, group: pd.Series, folds: int) -> np.ndarray:
    """Each row's fold, with classes spread as evenly as whole groups allow."""
    count = min(folds, group.nunique(), np.bincount(label).max())
    if count < 2:
        raise InputError("There are too few cases to hold any out for validation. Add more recordings or rows.")
    splitter = StratifiedKFold(count, shuffle=True, random_state=0) if group.is_unique else StratifiedGroupKFold(count)
    fold = np.zeros(len(label), int)
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # A class may be rarer than the folds.
        for number, (_, held) in enumerate(splitter.split(label, label, pd.factorize(group)[0])):
            fold[held] = number
    return fold
