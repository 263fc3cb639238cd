"""A public set's original layout → a manifest with no patient on two sides."""

import os
from contextlib import suppress
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

from uqcore.cases.table import write_table
from uqcore.data.public.catalogue import PublicSet
from uqcore.records import InputError


@dataclass(frozen=True)
class Prepared:
    manifest: Path
    rows: dict[str, int]
    """By split."""
    dropped: tuple[str, ...]
    """The patients who were left out of training, since the official split also tests on them."""


def prepare(public: PublicSet, source: Path, out: Path, *, overwrite: bool = False) -> Prepared:
    """`out` is the manifest, or its folder. The data stay where they are."""
    out = out if out.suffix.lower() == ".csv" else out / "manifest.csv"
    if out.exists() and not overwrite:
        raise InputError(f"{out} exists. Name another file with --out, or replace it with --overwrite.")
    if not source.is_dir():
        raise InputError(
            f"{source} is not a folder. Run `uqcore data get {public.name}`, or name the folder with the unpacked set."
        )
    rows = import_module(f"{__package__}.{public.name}").rows(source.resolve())
    dropped: tuple[str, ...] = ()
    if "file" in rows:
        both = (rows["split"] == "train") & rows["group"].isin(rows["group"][rows["split"] == "test"])
        dropped, rows = tuple(sorted(set(rows["group"][both]))), rows[~both]
        folder = out.parent.resolve()
        rows = rows.assign(file=rows["file"].map({path: _relative(path, folder) for path in set(rows["file"])}))
    write_table(rows, out)
    return Prepared(out, rows["split"].value_counts().sort_index(ascending=False).to_dict(), dropped)


def _relative(path: Path, folder: Path) -> str:
    with suppress(ValueError):  # No relative path leads to another Windows drive.
        path = Path(os.path.relpath(path, folder))
    return path.as_posix()
