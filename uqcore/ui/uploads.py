"""Uploads as files, for readers that take paths as on the command line. The copies go as soon as they are read."""

import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path, PureWindowsPath

from streamlit.runtime.uploaded_file_manager import UploadedFile

from uqcore.cases.modalities import Modality
from uqcore.records import InputError


def name_of(file: UploadedFile) -> str:
    return PureWindowsPath(file.name).name.lstrip(".") or "upload"


def contents(files: Iterable[UploadedFile]) -> dict[str, bytes]:
    """By name. A second file of the same name is numbered, and not lost."""
    found: dict[str, bytes] = {}
    for file in files:
        name, copy = Path(name_of(file)), 1
        while (free := name.name if copy == 1 else f"{name.stem} ({copy}){name.suffix}") in found:
            copy += 1
        found[free] = file.getvalue()
    return found


def tree(files: Iterable[UploadedFile]) -> dict[str, bytes]:
    """An uploaded folder's files, by their paths within it. No path leads out of it."""
    found = {}
    for file in files:
        parts = [part for part in PureWindowsPath(file.name).parts if part.strip(".\\") and ":" not in part]
        found["/".join(parts[1:] or parts or ["upload"])] = file.getvalue()
    return found


def cases_among(kind: Modality, names: Iterable[str]) -> list[str]:
    # Under a folder that does not exist, so that the server's own files are never taken for companions.
    return [path.relative_to("upload:").as_posix() for path in kind.distinct(Path("upload:", name) for name in names)]


@contextmanager
def on_disk(files: Mapping[str, bytes]) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        try:
            for name, content in files.items():
                Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
                Path(folder, name).write_bytes(content)
        except OSError, ValueError:
            raise InputError("The file could not be opened under its name. Rename it, or free some disk.") from None
        yield Path(folder)
