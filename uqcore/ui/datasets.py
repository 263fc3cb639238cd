"""Choosing labelled data on a page: an upload, or a manifest in the data folder. No other path can be named."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import streamlit as st

from uqcore.cases.table import SUFFIXES, to_csv
from uqcore.data import demos
from uqcore.data.manifest import read_manifest
from uqcore.locations import data_folder
from uqcore.ui import text, uploads

_DEMO, _FOLDER, _TABLE, _SERVER = "Demo: breast biopsies", "Upload a folder", "Upload a table", "From the data folder"


@dataclass(frozen=True)
class Dataset:
    source: str | Path
    """A manifest or a folder: among the `files` if there are any."""
    identity: object
    files: dict[str, bytes] = field(default_factory=dict)
    harmless: tuple[str, ...] = ()
    """Any other class starts as serious."""

    @contextmanager
    def opened(self) -> Iterator[Path]:
        with uploads.on_disk(self.files) as folder:
            if self.files:
                read_manifest(folder / self.source, checked=False).confined()
            yield folder / self.source if self.files else Path(self.source)


def choose(key: str, demo: bool) -> Dataset | None:
    root = data_folder()
    local = sorted(
        path.relative_to(root).as_posix()
        for path in (*root.glob("[!.]*"), *root.glob("[!.]*/*.csv"))
        if (path.is_dir() or path.suffix == ".csv") and path.name != "manifest.csv"
    )
    sources = [*[_DEMO] * demo, _FOLDER, _TABLE, *[_SERVER] * bool(local)]
    source = st.selectbox("Data", sources, key=f"{key}:source", persist_state="session")
    if source == _DEMO:
        text.small(demos.BREAST_CANCER)
        return Dataset("biopsies.csv", _DEMO, {"biopsies.csv": to_csv(demos.breast_cancer())}, ("benign",))
    if source == _SERVER:
        name = st.selectbox("Folder or manifest", local, None, key=f"{key}:local", persist_state="session")
        return Dataset(root / name, name) if name in local else None
    if source == _TABLE:
        file = st.file_uploader("A table with a 'label' column", key=f"{key}:table")
        return Dataset(uploads.name_of(file), file.file_id, uploads.contents([file])) if file else None
    chosen = st.file_uploader(
        "One subfolder a class, or a manifest beside its files", accept_multiple_files="directory", key=f"{key}:folder"
    )
    if not chosen:
        return None
    files = uploads.tree(chosen)
    tables = [name for name in files if "/" not in name and name.lower().endswith(SUFFIXES)]
    named = [name for name in tables if name.lower().startswith("manifest")] or [
        name for name in tables if not name.endswith(".txt")
    ]
    return Dataset(named[0] if len(named) == 1 else ".", [file.file_id for file in chosen], files)
