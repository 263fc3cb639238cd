"""Single heartbeats, one a row, as in the UCR archive's ECG5000."""

import re
from collections import Counter
from collections.abc import Hashable
from pathlib import Path

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from uqcore.cases.table import numbers, read_table
from uqcore.records import OK, Case, InputError, Tracing

SAMPLES = 140
SHORTEST, LONGEST = 32, 1000
DESCRIPTIVE = frozenset({"label", "group", "split", "shift", "source", "id"})
"""Columns that describe a beat and are not samples of it."""


def read_beats(path: Path) -> np.ndarray:
    """(beats, samples) from a table with one beat a row, or from one beat in a single column."""
    if path.suffix.lower() in (".hea", ".dat", ".edf", ".bdf", ".zip"):
        raise InputError(
            "This model takes a table with one heartbeat a row. For a whole recording, use the model 'ecg'."
        )
    table = read_table(path)
    if table.shape[1] > 1 and table.shape[1] != SAMPLES and all(str(name).isdigit() for name in table.columns):
        table = table.drop(columns=[column] if (column := label_column(table)) is not None else [])
    values = samples_of(table)
    return values.T if values.shape[1] == 1 else values


def label_column(table: pd.DataFrame) -> Hashable | None:
    """In a table whose columns have no names: the first or the last, if it holds text or alone holds whole numbers."""

    def is_label(name: Hashable) -> bool:
        return not is_numeric_dtype(table[name]) or bool((table[name] % 1 == 0).all())

    ends = [name for name in table.columns[[0, -1]] if is_label(name)]
    counts = table.shape[1] != SAMPLES + 1 and all(map(is_label, table.columns[1:6]))  # Raw counts are whole too.
    return None if not ends or (counts and is_numeric_dtype(table[ends[0]])) else ends[0]


def samples_of(table: pd.DataFrame) -> np.ndarray:
    """The columns of a numbered series such as t0, t1, …, and not an age or a patient's number beside them."""
    columns = [name for name in table.columns if str(name).lower() not in DESCRIPTIVE]
    patterns = [re.sub(r"[-\d.]+", "0", str(name)) for name in columns]
    if columns and (series := Counter(patterns).most_common(1)[0])[1] >= SHORTEST:
        columns = [name for name, pattern in zip(columns, patterns, strict=True) if pattern == series[0]]
    if len(columns) != 1 or len(table) > LONGEST:
        _check_length(len(columns))
    return numbers(table, columns)


def are_beats(table: pd.DataFrame) -> bool:
    """Whether the rows are smooth curves, and not a patient's unrelated columns."""
    try:
        values = samples_of(table.iloc[:200])
    except InputError:
        return False
    if values.shape[1] < SHORTEST:
        return False
    values = (values - values.mean(0)) / (values.std(0) + 1e-12)
    return bool((values[:, 1:] * values[:, :-1]).mean() > 0.7) or not isinstance(table.columns[0], str)


def prepare(beats: np.ndarray) -> Case:
    """Each row is stretched to SAMPLES and standardised, and gets a verdict of its own."""
    count, length = beats.shape
    _check_length(length)
    notes = [f"{count:,} beat{'s' * (count != 1)} of {length} samples."]
    if length != SAMPLES:
        at = np.linspace(0, length - 1, SAMPLES)
        beats = np.stack([np.interp(at, np.arange(length), beat) for beat in beats])
        notes.append(f"Stretched to {SAMPLES} samples.")
    flat = np.ptp(beats, axis=1) == 0
    centred = beats - beats.mean(1, keepdims=True)
    waves = (centred / np.where(flat, 1, centred.std(1))[:, None]).astype(np.float32)
    rows = np.arange(count)
    quality = np.where(flat, "No signal: the line is flat", OK)
    return Case(
        parts={"signal": Tracing(waves.ravel(), SAMPLES)},
        inputs={"wave": waves[:, None]},
        segments=pd.DataFrame(
            {"start": rows * 1.0, "end": rows + 1.0, "unit": rows, "quality": quality, "caution": ""}
        ),
        edges=np.arange(count + 1.0),
        notes=tuple(notes),
    )


def _check_length(length: int) -> None:
    if not SHORTEST <= length <= LONGEST:
        raise InputError(
            f"This model takes one heartbeat a row, of {SHORTEST} to {LONGEST:,} samples, and these rows have "
            f"{length:,}. For a whole recording, use the model 'ecg'."
        )
