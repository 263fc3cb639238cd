"""The manifests of the skin and lung models, from sets that `uqcore data prepare` has laid out."""

from collections.abc import Iterator, Mapping
from pathlib import Path

import pandas as pd

from uqcore.cases.modalities import MODALITIES
from uqcore.data.audit import without_leaks
from uqcore.data.examples import Examples, gather
from uqcore.data.manifest import Manifest, read_manifest
from uqcore.data.public.catalogue import SETS
from uqcore.data.public.ham10000 import with_twins_joined
from uqcore.records import InputError, Settings


def folder_of(data: Path, name: str) -> Path:
    if not (data / name / "manifest.csv").is_file():
        remedy = (
            f"Run `uqcore data get {name}` and `uqcore data prepare {name}`"
            if name in SETS
            else "Put that set there with a manifest of its files, labels and patients"
        )
        raise InputError(
            f"{data / name} has no manifest.csv. {remedy}, or name the data folder with --data or UQCORE_DATA."
        )
    return data / name


def _rows(data: Path, name: str) -> pd.DataFrame:
    """With files and groups named so that several sets can share a manifest."""
    rows = read_manifest(folder_of(data, name)).rows
    return rows.assign(file=f"{name}/" + rows["file"], group=f"{name} " + rows["group"])


def skin(data: Path) -> Manifest:
    """A split by HAM10000's own ids tests on some lesions that it trains on under another id. Those are not tested."""
    manifest = Manifest(_rows(data, "ham10000"), data)
    lesion, tested = with_twins_joined(manifest).rows["group"], manifest.rows["split"] == "test"
    return manifest.where(~(tested & lesion.isin(lesion[~tested])))


def lung(data: Path) -> Manifest:
    """ICBHI's official split has patients on both sides, who are dropped from training."""
    rows = [_rows(data, name).assign(source=name) for name in ("sprsound", "icbhi")]
    return without_leaks(Manifest(pd.concat(rows, ignore_index=True), data))


def shifts(data: Path, takes: str, sets: Mapping[str, str]) -> Iterator[Examples]:
    """Those of the shifted sets that the data folder has. They are only ever reported on."""
    for shift, name in sets.items():
        if (data / name / "manifest.csv").is_file():
            rows = _rows(data, name).assign(label="", split="test", shift=shift)
            yield Examples.join(gather(Manifest(rows, data), MODALITIES[takes], Settings(smallest=64)))
