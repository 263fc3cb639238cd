"""Manifests: which file, or which stretch of it, has which label."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PureWindowsPath

import numpy as np
import pandas as pd

from uqcore.cases import beats
from uqcore.cases.modalities import MODALITIES
from uqcore.cases.table import is_missing, numbers, read_table
from uqcore.metrics.spelling import composed, shift_names, split_names
from uqcore.records import Diagnosis, InputError

SPLITS = ("train", "val", "test")
_TEXT = ("file", "label", "group", "split", "shift", "source")
_GROUPS = ("patient", "patient_id", "patient id", "patientid", "subject", "subject_id", "lesion_id")
"""Read as `group` where there is none."""


@dataclass(frozen=True)
class Manifest:
    rows: pd.DataFrame
    """Indexed by row number: `file`, `label`, `group`, `split`, `shift` and `source` as text, and `start` and `end`."""
    folder: Path
    """What `file` is relative to."""
    table: pd.DataFrame | None = None
    """The other columns, row for row."""
    tabular: bool = False
    """Those columns are the data, and `file` is the manifest's own name."""

    @classmethod
    def of(cls, rows: pd.DataFrame, folder: Path, table: pd.DataFrame | None = None, tabular: bool = False) -> Manifest:
        """With the optional columns filled in. Without a group, a row's group is its file, or with none itself."""
        absent = {"label": "", "group": "", "split": "", "shift": "", "source": "", "start": 0.0, "end": np.inf}
        rows = rows.assign(**{name: value for name, value in absent.items() if name not in rows})
        alone = rows["file"].mask(tabular | (rows["file"] == ""), "row " + rows.index.astype(str))
        rows = rows.assign(group=rows["group"].mask(rows["group"] == "", alone), label=rows["label"].map(composed))
        return cls(rows[[*_TEXT, "start", "end"]], folder, table, tabular)

    def where(self, kept: pd.Series) -> Manifest:
        return replace(self, rows=self.rows[kept], table=None if self.table is None else self.table[kept.to_numpy()])

    @property
    def others(self) -> pd.DataFrame:
        return pd.DataFrame(index=self.rows.index) if self.table is None else self.table

    def path(self, file: str) -> Path:
        return self.folder / file.replace("\\", "/")

    def confined(self) -> Manifest:
        """For one that came from a browser, which may name only what came with it."""
        paths = map(PureWindowsPath, self.rows["file"])
        outside = [bool(path.anchor) or any(not part.strip(". ") for part in path.parts) for path in paths]
        _refuse(
            pd.Series(outside, self.rows.index, bool),
            "its file is outside the upload. Upload a folder that holds the manifest and its files, with paths "
            "relative to it.",
        )
        return self


def read_manifest(path: Path, *, labelled: bool = True, checked: bool = True) -> Manifest:
    """From a table, or from a folder with one subfolder a class. `checked` refuses one that names a missing file."""
    if path.is_dir():
        if not (path / "manifest.csv").is_file():
            return _from_folders(path)
        path = path / "manifest.csv"
    table = read_table(path, text=(*_TEXT, *_GROUPS))
    if isinstance(table.columns[0], str):
        table.columns = [name.lower() if name.lower() in (*_TEXT, "start", "end") else name for name in table.columns]
    elif (column := beats.label_column(table)) is not None:  # As in the UCR archive, which has no header.
        table = table.rename(columns={column: "label"})
        table["label"] = table["label"].map(lambda label: label if isinstance(label, str) else f"{label:g}")
    if table.columns.has_duplicates:
        raise InputError(f"Two columns are both read as '{table.columns[table.columns.duplicated()][0]}'. Rename one.")
    if labelled and "label" not in table:
        raise InputError("The manifest has no 'label' column. Add one, with each row's true class.")
    spelt = {str(name).lower(): name for name in table}
    if "group" not in table and (other := next((spelt[name] for name in _GROUPS if name in spelt), None)):
        table = table.rename(columns={other: "group"})
    if "group" in table:  # P1 and p1 are one patient, as are 7 and 7.0.
        same = table["group"].str.casefold().str.replace(r"^(\d+)\.0+$", r"\1", regex=True)
        table["group"] = table["group"].groupby(same).transform("first")
    for name, respell in (("split", split_names), ("shift", shift_names)):
        if name in table:
            table[name] = respell(table[name])
    if labelled:
        empty = (table["label"] == "") & (table.get("shift", "") == "")
        _refuse(empty, "the label is empty. Fill it in, or remove the row.")
        totals = table["label"].str.fullmatch(r"(?i)(grand )?totals?:?|sum|mean|average")
        _refuse(totals & (totals.sum() == 1), "it looks like a spreadsheet's row of totals. Remove it.")

    others = table.drop(columns=[*_TEXT, "start", "end"], errors="ignore")
    if "file" not in table:
        if others.empty:
            raise InputError("The manifest has no 'file' column, and no columns of data. Add one or the other.")
        return Manifest.of(
            table[[name for name in _TEXT if name in table]].assign(file=path.name), path.parent, others, True
        )

    for name, default in (("start", 0.0), ("end", np.inf)):
        values = np.full(len(table), default)
        if name in table:
            given = ~is_missing(table[name]).to_numpy()
            values[given] = numbers(table[given], [name])[:, 0]
        table[name] = values
    _refuse(table["end"] <= table["start"], "'end' is not after 'start'. Both are seconds into the recording.")
    _refuse(
        (table["start"] != 0) & np.isinf(table["end"]),
        "there is a 'start' and no 'end'. For a beat, give 0.15 s to each side.",
    )
    manifest = Manifest.of(table, path.parent, others)
    for row, file in table["file"].drop_duplicates().items() if checked else ():
        found = manifest.path(file)
        # With clinical columns, a case may lack its file.
        if not (found.is_file() or Path(f"{found}.hea").is_file() or (not file and not others.empty)):
            raise InputError(f"Row {row}: there is no file '{file}'. Paths are relative to the manifest's folder.")
    return manifest


def with_class_ids(manifest: Manifest, classes: Sequence[Diagnosis]) -> Manifest:
    """The labels as a model's class ids. Shifted rows need none."""
    exact = {name: diagnosis.id for diagnosis in classes for name in (*diagnosis.aliases, diagnosis.id)}
    loose = {name.casefold(): diagnosis.id for diagnosis in classes for name in (diagnosis.name, diagnosis.id)}
    loose = {name: class_id for name, class_id in loose.items() if len(name) > 1}  # In beat symbols, f is not F.
    rows = manifest.rows
    label = rows["label"].map(lambda name: exact.get(name) or loose.get(name.casefold(), ""))
    unknown = (label == "") & (rows["shift"] == "")
    known = ", ".join(diagnosis.id for diagnosis in classes)
    _refuse(unknown, f"the label '{rows['label'][unknown.idxmax()]}' is not one of the model's classes ({known}).")
    return replace(manifest, rows=rows.assign(label=label))


def _refuse(bad: pd.Series, cause: str) -> None:
    if bad.any():
        raise InputError(f"Row {bad.idxmax()}: {cause}")


def _from_folders(folder: Path) -> Manifest:
    # ECG records are the only cases of several files, and their rule leaves any other file as it is.
    lister = MODALITIES["ecg"]
    files = [path.relative_to(folder) for path in lister.files_in(folder) if path.parent != folder]
    if not files:
        raise InputError("The folder has no manifest.csv, and no subfolders of files. Make one subfolder a class.")
    rows = pd.DataFrame({"file": [file.as_posix() for file in files]}, index=range(1, len(files) + 1))
    first, second, third = (rows["file"].str.split("/").str[level] for level in range(3))
    if not split_names(first).isin(SPLITS).all():
        return Manifest.of(rows.assign(label=first), folder)
    _refuse(third.isna(), f"'{rows['file'][third.isna().idxmax()]}' is in no class's folder. Use SPLIT/CLASS/FILE.")
    return Manifest.of(rows.assign(split=split_names(first), label=second), folder)


def check_output(out: Path, manifest: Path) -> None:
    """Before any work is spent, refuse to write a predictions table in a form unknown, or over other data."""
    if out.suffix.lower() not in (".csv", ".parquet"):
        raise InputError("A predictions table is written as .csv or .parquet. End --out in one of those.")
    taken = out.is_file() and out.stat().st_size
    if taken and (out.resolve() == manifest.resolve() or not _is_ours(out)):
        raise InputError(f"{out} exists, and is not an earlier predictions table. Choose another name for --out.")


def _is_ours(path: Path) -> bool:
    try:
        return {"verdict", "novelty"} <= set(read_table(path).columns)
    except InputError:
        return False
