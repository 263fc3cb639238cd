"""The MIT-BIH Arrhythmia Database, split by patient as de Chazal et al. (2004) did."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import cast

import numpy as np
import pandas as pd
lazy import wfdb

from uqcore.cases.ecg import formats, lessons, simulation
from uqcore.cases.ecg.case import HALF_BEAT, STRIP_SECONDS, prepare
from uqcore.cases.ecg.cleaning import RATE
from uqcore.data.examples import Examples, labelled
from uqcore.data.manifest import Manifest
from uqcore.records import InputError, Lesson, Tracing

# 201 is left out of DS1, since 202 in DS2 is the same patient.
DS1 = (101, 106, 108, 109, 112, 114, 115, 116, 118, 119, 122, 124, 203, 205, 207, 208, 209, 215, 220, 223, 230)
DS2 = (100, 103, 105, 111, 113, 117, 121, 123, 200, 202, 210, 212, 213, 214, 219, 221, 222, 228, 231, 232, 233, 234)
GROUPS = {"N": "NLRej", "S": "AaJS", "V": "VE!", "F": "F"}
"""The annotation symbols of each AAMI group. Flutter waves (!) count as ventricular."""


def annotations(folder: Path, record: int) -> pd.DataFrame:
    """`time` in seconds and `label`, for each beat that the database's cardiologists put in one of GROUPS."""
    if not (folder / f"{record}.atr").is_file():
        raise InputError(
            f"{folder / f'{record}.atr'} is missing. Run `uqcore data get mitdb`, "
            "or name the folder above it with --data or UQCORE_DATA."
        )
    notes = wfdb.read_annotations(folder / str(record), annotator="atr")
    label = pd.Series(notes.symbol).map({symbol: group for group, symbols in GROUPS.items() for symbol in symbols})
    return pd.DataFrame({"time": notes.sample / 360, "label": label}).dropna()


def manifest(data: Path) -> Manifest:
    return manifest_in(data / "mitdb")


def manifest_in(folder: Path) -> Manifest:
    """Each record is N throughout, but for its ectopic beats: so noise that is taken for one counts as an error."""
    parts = []
    for split, records in (("train", DS1), ("test", DS2)):
        for record in records:
            ectopic = annotations(folder, record).query("label != 'N'")
            start, end = [0, *(ectopic["time"] - HALF_BEAT)], [np.inf, *(ectopic["time"] + HALF_BEAT)]
            rows = pd.DataFrame({"start": start, "end": end, "label": ["N", *ectopic["label"]]})
            parts.append(rows.assign(file=f"{record}.hea", group=str(record), split=split))
    return Manifest.of(pd.concat(parts, ignore_index=True), folder)


def shifts(data: Path) -> Iterator[Examples]:
    """Five strips of each test record made foreign: `near` by three rounds of noise, `far` by running backwards."""
    rng = np.random.default_rng(0)
    throughout = pd.DataFrame({"start": [0.0], "end": [np.inf], "label": [""]})
    for record in DS2:
        tracing = formats.read_tracing(data / "mitdb" / f"{record}.hea")
        strips = [lessons.cut(tracing, start, start + STRIP_SECONDS) for start in range(0, 1800, 360)]
        noisy = []
        for strip in strips:
            cleaned = cast(Tracing, prepare(strip).parts["signal"])
            disturbed = simulation.Strip(cleaned.samples.astype(float), np.empty(0), np.empty(0))
            for _ in range(3):
                disturbed = simulation.disturb(disturbed, rng)
            noisy.append(Tracing(disturbed.lead, RATE))
        for shift, made in (
            ("near", noisy),
            ("far", [replace(strip, samples=strip.samples[::-1]) for strip in strips]),
        ):
            joined = Examples.join(labelled(Lesson(prepare(strip), throughout) for strip in made))
            yield Examples(
                joined.inputs, joined.rows.assign(id=f"{record}.hea", group=str(record), split="test", shift=shift)
            )
