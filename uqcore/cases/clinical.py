"""Clinical and genomic columns: which are numbers and which categories, and their cells as features."""

import re
import unicodedata
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from uqcore.cases.table import is_missing, read_table, to_numbers
from uqcore.records import OK, Case, Column, Findings, InputError, Settings

MOST_CATEGORIES = 50
_NOT_CLINICAL = re.compile(
    r"(.* )?(id|mrn|uid|url|licen[cs]e|file|path|date|dob|birth(day|date)?|notes?|comments?|remarks?|address|phone)"
    r"|(.* )?e ?mail"
    r"|((patient|first|last|full|family|given|middle|file|sur|fore) ?)?name|initials|post(al)? ?code|zip( code)?|ssn"
    r"|(nhs|hospital|patient|record|case|subject|accession|insurance|chart) ?(number|no|nr|id|#)"
    r"|patient|subject|case|index|unnamed.*|column \d+|label|group|split|shift|source|start|end"
)
_NEARLY_A_NUMBER = r"[<>≤≥]=? ?\d|-?[1-9]\d{0,2}(,\d{3})+$"
"""A bound, or commas that may mark thousands or decimals."""
_CODED = re.compile(r".*(cluster|code|type|category|site|location|laterality)")
"""Whole numbers under such a name stand for categories."""
_SAME = {"true": "yes", "y": "yes", "false": "no", "n": "no"}
_UNKNOWN = ("?", "unk", "unknown")
_SOFT_LIMIT = 3.0


def key_of(name: object) -> str:
    """`Blood pressure` and `blood_pressure` are one column."""
    return re.sub(r"[\s_.-]+", " ", str(name)).strip().casefold()


def _words(column: pd.Series) -> np.ndarray:
    """Cells as categories: `True`, `yes` and `Y` are one, as are `2` and `2.0`. A missing one is empty."""

    def word(cell: object) -> str:
        text = re.sub(r"^(-?\d+)[.,]0*$", r"\1", unicodedata.normalize("NFC", str(cell)).strip().casefold())
        return "" if text in _UNKNOWN else _SAME.get(text, text)

    return np.where(is_missing(column), "", np.array([word(cell) for cell in column], object))


def _numbers(column: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    """The values, and which cells hold something that is not one."""
    if column.dtype.kind in "fiu":
        values = column.to_numpy(float, na_value=np.nan)
        return values, np.isinf(values)
    cells = column.astype(str).str.strip()
    values = to_numbers(cells.mask(cells.str.match(_NEARLY_A_NUMBER, na=False), "")).to_numpy(float)
    return values, ~np.isfinite(values) & (_words(column) != "")


def describe(table: pd.DataFrame, categories: Collection[str] = (), wanted: bool = False) -> tuple[Column, ...]:
    """The columns that can be learnt from. Those that seem to name or describe a case are left out, unless `wanted`."""
    stated, keys = set(map(key_of, categories)), pd.Index(map(key_of, table))
    for unknown in stated - set(keys):
        raise InputError(f"'{unknown}' is given as a column of categories, and the table has no such column.")
    if keys.has_duplicates:
        raise InputError(f"Two columns are both read as '{keys[keys.duplicated()][0]}'. Rename one.")
    found = []
    for key, (name, cells) in zip(keys, table.items(), strict=True):
        asked = wanted or key in stated
        if _NOT_CLINICAL.fullmatch(key) and not asked:
            continue
        values, other = _numbers(cells)
        nearly = cells[other].astype(str).str.strip().str.match(_NEARLY_A_NUMBER).sum() if other.any() else 0
        coded = key in stated or (_CODED.fullmatch(key) and not (values % 1 > 0).any())
        if np.isfinite(values).sum() + nearly > 2 * (other.sum() - nearly) and not coded:
            found.append(Column(name=str(name)))
            continue
        words = _words(cells)
        distinct, filled = sorted(set(words) - {""}), (words != "").sum()
        # Text that seldom repeats may be a name or a note, and a category is kept in the model.
        if 0 < len(distinct) <= MOST_CATEGORIES and (asked or coded or len(distinct) <= max(0.6 * filled, 2)):
            found.append(Column(name=str(name), categories=tuple(distinct)))
        elif asked:
            raise InputError(f"'{name}' has {len(distinct)} categories, and may have 1 to {MOST_CATEGORIES}.")
    return tuple(found)


def left_out(table: pd.DataFrame, columns: Sequence[Column]) -> str:
    """The table's other columns that hold anything, in words, or empty."""
    used = {key_of(column.name) for column in columns}
    others = [str(name) for name in table if key_of(name) not in used and not is_missing(table[name]).all()]
    return ", ".join(others[:8]) + f" and {len(others) - 8:,} more" * (len(others) > 8)


def raw_features(table: pd.DataFrame, columns: Sequence[Column]) -> tuple[np.ndarray, list[str]]:
    """(rows, features) as they stand, NaN where missing, and a note on each category that was not known."""
    given = {key_of(name): cells for name, cells in table.items()}
    blocks, notes = [], []
    for column in columns:
        cells = given.get(key_of(column.name))
        if cells is None:
            blocks.append(np.full((len(table), column.width), np.nan))
        elif column.categories:
            words = _words(cells)
            if set(column.categories) <= {"yes", "no"}:
                words = np.select([words == "1", words == "0"], ["yes", "no"], words)
            block = words[:, None] == np.array(column.categories, object)
            blocks.append(np.where(block.any(1, keepdims=True), block, np.nan))
            if (strange := ~block.any(1) & (words != "")).any():
                notes.append(f"No example has {column.name} '{words[strange][0]}', so it was taken as missing.")
        else:
            values, other = _numbers(cells)
            if other.any():
                cell = cells.iloc[other.argmax()]
                row = f"Row {table.index[other.argmax()]}: " * bool(table.index[0])
                raise InputError(f"{row}{column.name} is '{cell}', not a plain number. Correct or clear it.")
            blocks.append(values[:, None])
    return np.concatenate(blocks, axis=1), notes


def scales(features: np.ndarray, columns: Sequence[Column]) -> tuple[np.ndarray, np.ndarray]:
    """Centres and gains (…, 1, features) from examples (…, rows, features). A number that never varies is ignored."""
    seen = ~np.isnan(features)
    count = np.maximum(seen.sum(-2, keepdims=True), 1).astype(features.dtype)
    centres = np.where(seen, features, 0).sum(-2, keepdims=True) / count
    spread = np.sqrt(np.square(np.where(seen, features - centres, 0)).sum(-2, keepdims=True) / count)
    varies = spread > 1e-6 * np.abs(centres)
    number = np.repeat([not column.categories for column in columns], [column.width for column in columns])
    return centres, np.where(number, varies / np.where(varies, spread, 1), 2**0.5).astype(features.dtype)


def scaled(features: np.ndarray, centres: np.ndarray, gains: np.ndarray) -> np.ndarray:
    """Far values grow only slowly, so that one wild cell does not outweigh all the others."""
    return (_SOFT_LIMIT * np.arcsinh((features - centres) * gains / _SOFT_LIMIT)).astype(np.float32)


def fitted(table: pd.DataFrame, columns: Sequence[Column]) -> tuple[Column, ...]:
    """The columns with the scales of these examples."""
    cuts = np.cumsum([column.width for column in columns])[:-1]
    centres, gains = (np.split(each[0], cuts) for each in scales(raw_features(table, columns)[0], columns))
    return tuple(
        column.model_copy(update={"centres": tuple(centre), "gains": tuple(gain)})
        for column, centre, gain in zip(columns, centres, gains, strict=True)
    )


def prepare(table: pd.DataFrame, settings: Settings) -> Case:
    """Each row is a case of its own. Columns that have no scales yet give their values as they stand."""
    columns = settings.columns
    features, notes = raw_features(table, columns)
    if columns[0].centres:
        centres, gains = (np.concatenate([getattr(each, name) for each in columns]) for name in ("centres", "gains"))
        features = scaled(features, centres, gains)
    if unused := left_out(table[[name for name in table if not _NOT_CLINICAL.fullmatch(key_of(name))]], columns):
        notes.append(f"The model has no column for {unused}.")
    rows, filled = np.arange(len(table)), ~np.isnan(features[:, np.cumsum([each.width for each in columns]) - 1])
    quality = np.where(filled.any(1), OK, "None of the model's columns is filled in")
    first = {key_of(name): str(cell) for name, cell in table.iloc[0].items()}
    cells = {
        each.name: first[key_of(each.name)] if known else "" for each, known in zip(columns, filled[0], strict=True)
    }
    return Case(
        parts={"table": Findings(cells)},
        inputs={"columns": features.astype(np.float32)},
        segments=pd.DataFrame({"start": 0.0, "end": 1.0, "unit": rows, "quality": quality, "caution": ""}),
        edges=np.arange(len(table) + 1.0),
        notes=(f"{filled[0].sum():,} of {len(columns):,} columns are filled in.", *notes),
    )


def one_row(given: Mapping[str, object] | pd.Series | Path, columns: Sequence[Column]) -> pd.DataFrame:
    """One patient's cells, from a mapping or from a file with a header and one row."""
    known = {key_of(column.name) for column in columns}
    listed = ", ".join(column.name for column in columns[:12]) + ", …" * (len(columns) > 12)
    if isinstance(given, Path):
        table = read_table(given)
        if len(table) > 1:
            raise InputError(f"The table has {len(table):,} rows, and a case is one. Give it as a manifest instead.")
        if not known & set(map(key_of, table)):
            raise InputError(f"The table has none of the model's columns ({listed}). Name them in its first row.")
        return table
    for name in given.keys():  # noqa: SIM118  A Series iterates over its values.
        folded = key_of(name)
        if folded not in known and not _NOT_CLINICAL.fullmatch(folded):
            raise InputError(f"The model has no column '{name}'. It has {listed}.")
    return pd.DataFrame([dict(given)])
