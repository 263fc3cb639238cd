"""Examples that wait on disk, so that a data set need not fit in memory."""

import tempfile
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pandas as pd

from uqcore.data.examples import Examples
from uqcore.records import InputError

_PIECE_BYTES = 10_000_000


def spooled(parts: Iterable[Examples], folder: Path | None) -> Examples:
    """The parts joined, with inputs that map nameless files in `folder`. Those last only as long as the arrays."""
    rows, first = [], None
    with ExitStack() as stack:
        files = {}
        for part in parts:
            first = first or part
            rows.append(part.rows)
            try:
                for name, values in part.inputs.items():
                    if name not in files:
                        files[name] = stack.enter_context(tempfile.TemporaryFile(dir=folder, buffering=0))
                    values.astype(first.inputs[name].dtype, casting="same_kind", copy=False).tofile(files[name])
            except OSError:
                raise InputError(
                    f"Training keeps its inputs in {folder or tempfile.gettempdir()}, which is full or read-only."
                ) from None
        assert first
        table = pd.concat(rows, ignore_index=True)
        inputs: dict[str, np.ndarray] = {
            name: np.memmap(files[name], like.dtype, "r", shape=(len(table), *like.shape[1:]))
            for name, like in first.inputs.items()
        }
    return Examples(inputs, table)


def pieces(examples: Examples, positions: np.ndarray) -> Iterable[Examples]:
    """The examples at those positions, a few megabytes at a time."""
    size = sum(values[0].nbytes for values in examples.inputs.values())
    for some in np.array_split(positions, min(len(positions), len(positions) * size // _PIECE_BYTES + 1)):
        yield Examples({name: values[some] for name, values in examples.inputs.items()}, examples.rows.iloc[some])
