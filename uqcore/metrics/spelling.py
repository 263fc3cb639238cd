"""One meaning for the ways in which people spell a class, a split or a shift."""

import unicodedata
from collections.abc import Sequence

import pandas as pd

_SPLITS = {"training": "train", "valid": "val", "validation": "val", "dev": "val", "testing": "test"}
_UNSHIFTED = ("none", "id", "in", "0", "0.0", "false", "no", "-", "na", "n/a", "nan", "null")


def composed(name: str) -> str:
    """A Mac writes é in a folder's name as two characters, and a spreadsheet as one."""
    return unicodedata.normalize("NFC", name)


def matching(name: str, classes: Sequence[str]) -> str | None:
    """The class of that name, or the only one that differs from it in case alone."""
    name = composed(name)
    alike = [each for each in classes if each.casefold() == name.casefold()]
    return name if name in alike else alike[0] if len(alike) == 1 else None


def split_names(names: pd.Series) -> pd.Series:
    """`train`, `val` and `test`."""
    return names.str.lower().replace(_SPLITS)


def shift_names(names: pd.Series) -> pd.Series:
    """Empty for rows that are not shifted."""
    return names.mask(names.str.lower().isin(_UNSHIFTED), "")
