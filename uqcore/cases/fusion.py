"""A picture or a video with clinical columns, either of which may be missing."""

from dataclasses import replace

import numpy as np

from uqcore.cases.image.case import SIZE
from uqcore.cases.video import FRAMES
from uqcore.records import OK, Case, InputError

BLANKS = {"image": ("pixels", (1, 3, SIZE, SIZE)), "video": ("frames", (1, 3, FRAMES, SIZE, SIZE))}
"""The kinds that can be joined to a table, with the input of each and its shape."""


def joined(kind: str, signal: Case | None, table: Case) -> Case:
    """The input `present` masks a missing signal. Missing columns are NaN."""
    if signal is None:
        if table.segments["quality"].iat[0] != OK:
            raise InputError(f"There is no {kind}, and none of the model's columns is filled in. Give one or both.")
        name, shape = BLANKS[kind]
        inputs = {name: np.zeros(shape, np.uint8), **table.inputs, "present": np.array([False])}
        return replace(table, inputs=inputs, notes=(f"No {kind} was given.", *table.notes))
    return replace(
        signal,
        parts={**signal.parts, **table.parts},
        inputs={**signal.inputs, **table.inputs, "present": np.array([True])},
        notes=(*signal.notes, *table.notes),
    )
