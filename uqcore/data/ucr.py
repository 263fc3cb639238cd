"""ECG5000 and its shifted sets from the UCR archive, split as Xia et al. did."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from uqcore.cases.beats import samples_of
from uqcore.cases.modalities import MODALITIES
from uqcore.data.examples import Examples, gather
from uqcore.data.manifest import Manifest, read_manifest
from uqcore.records import InputError, Settings

_SHIFTS = {"ECG200_TRAIN": "near", "ECG200_TEST": "near", "NonInvasiveFetalECGThorax1_TEST": "far"}


def _read(folder: Path, name: str, **columns: str) -> Manifest:
    path = next((path for kind in ("tsv*", "txt") for path in folder.rglob(f"{name}.{kind}")), None)
    if path is None:
        raise InputError(
            f"{name}.tsv is not in {folder}. Run `uqcore data get ucr`, "
            "or name the folder above it with --data or UQCORE_DATA."
        )
    table = read_manifest(path)
    rows = table.rows.assign(file=name, group=name + " " + table.rows["group"], **columns)
    return Manifest(rows, table.folder, pd.DataFrame(samples_of(table.others)), tabular=True)


def manifest(data: Path) -> Manifest:
    return manifest_in(data / "ucr")


def manifest_in(folder: Path) -> Manifest:
    """The paper trains on the archive's larger file and tests on its smaller one. All beats are one patient's."""
    parts = [_read(folder, "ECG5000_TEST", split="train"), _read(folder, "ECG5000_TRAIN", split="test")]
    rows = pd.concat([part.rows for part in parts], ignore_index=True)
    return Manifest(rows, folder, pd.concat([part.others for part in parts], ignore_index=True), tabular=True)


def shifts(data: Path) -> Iterator[Examples]:
    for name, shift in _SHIFTS.items():
        yield from gather(
            _read(data / "ucr", name, split="test", shift=shift, label=""), MODALITIES["beats"], Settings()
        )
