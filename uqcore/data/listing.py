"""The cases among files, folders and a manifest's rows, each with the way to read it."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path

from uqcore.cases.clinical import key_of
from uqcore.cases.modalities import Modality
from uqcore.data.manifest import read_manifest
from uqcore.records import Case, InputError, Settings

Listed = tuple[str, Callable[[], Case]]


def cases_in(kind: Modality, settings: Settings, files: Iterable[Path], manifest: Path | None) -> Iterator[Listed]:
    # An empty folder stays in the list, and so gets its error.
    found = (*((path.is_dir() and kind.files_in(path)) or [path]) for path in files)
    for file in kind.distinct(found):
        rows = []
        if settings.columns and not kind.fused:  # A table holds one case a row.
            try:
                rows = list(_rows(kind, settings, file))
            except InputError:
                rows = []
        yield from rows if rows[1:] else [(str(file), partial(kind.read_parts, file, None, settings))]
    if manifest:
        yield from _rows(kind, settings, manifest)


def _rows(kind: Modality, settings: Settings, path: Path) -> Iterator[Listed]:
    listed = read_manifest(path, labelled=False, checked=False)
    if not settings.columns:
        if listed.tabular:
            raise InputError(f"The manifest has no 'file' column, and this model takes {kind.takes}.")
        for file in listed.rows["file"].unique():
            yield file, partial(kind.read_parts, listed.path(file), None, settings)
        return
    known = {key_of(column.name) for column in settings.columns}
    if not kind.fused and not known & set(map(key_of, listed.others)):
        raise InputError(f"{path} has none of the model's columns, such as '{settings.columns[0].name}'.")
    for row, file in listed.rows["file"].items():
        file = file if kind.fused and not listed.tabular else ""
        cells = listed.others.loc[[row]]
        yield (
            file or f"{path}, row {row}",
            partial(kind.read_parts, listed.path(file) if file else None, cells, settings),
        )
