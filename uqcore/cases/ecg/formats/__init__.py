"""An ECG file → one lead and its sampling rate."""

import re
import tempfile
import zipfile
import zlib
from collections.abc import Iterable
from pathlib import Path

from uqcore.cases import limits, signatures, table
from uqcore.cases.ecg.formats import edf, physionet, text
from uqcore.records import InputError, Tracing

__all__ = ["SUFFIXES", "read_tracing", "recordings"]

_STANDALONE = (".edf", ".bdf", ".zip", *table.SUFFIXES)
SUFFIXES = (".hea", ".dat", *_STANDALONE)

_EXPORT = "Export the signal from the device or its app as CSV, EDF or WFDB"
_PICTURE = f"This is a PDF or a picture, not the ECG's samples. {_EXPORT} (Apple Health: Export All Health Data)."


def read_tracing(path: Path, *, rate: float | None = None, lead: str | None = None) -> Tracing:
    """Read lead II, or the nearest to it that the file has.

    `rate` is used only where the file states none. `lead` picks a signal by name, or names an unnamed one.
    """
    try:
        if path.suffix.lower() not in _STANDALONE and (header := physionet.header_of(path)):
            path = header
        limits.check_file(path)
        suffix = path.suffix.lower()
        signature = signatures.of_file(path)
        if signature.kind in (signatures.PDF, signatures.PICTURE):
            raise InputError(_PICTURE)
        if suffix == ".dat":  # Before the other kinds: raw samples may start with any bytes, and may be FLAC.
            raise InputError(f"A WFDB signal file needs its header. Give {path.stem}.hea with it, or zip the two.")
        if signature.kind in (signatures.SOUND, signatures.VIDEO, signatures.MEDIA):
            raise signature.refusal("an ECG", "CSV, EDF or WFDB")
        if suffix == ".hea":
            return physionet.read(path, rate, lead)
        if suffix in (".edf", ".bdf"):
            return edf.read(path, lead)
        if suffix == ".zip":
            return _read_zip(path, rate, lead)
        if suffix in table.SUFFIXES:
            return text.read(path, rate, lead)
    except OSError as error:
        raise InputError(f"The file cannot be read ({error.strerror}). Check it, or copy it again.") from None
    raise InputError(f"This kind of file is not read as an ECG. {_EXPORT}.")


def recordings(paths: Iterable[Path]) -> list[Path]:
    """The paths in order, without the files that belong to a WFDB header among them."""
    unique = list(dict.fromkeys(paths))
    headers = [path for path in unique if path.suffix.lower() == ".hea"]
    records = {header.with_suffix("") for header in headers}
    named = {*physionet.signal_files(header) for header in headers}

    def is_companion(path: Path) -> bool:
        own = path.suffix.lower() in (".hea", *_STANDALONE)
        return not own and (path in named or path in records or path.parent / path.stem in records)

    return [path for path in unique if not is_companion(path)]


def _read_zip(path: Path, rate: float | None, lead: str | None) -> Tracing:
    with tempfile.TemporaryDirectory() as folder:
        try:
            with zipfile.ZipFile(path) as archive:
                limits.check_zip(archive)
                names = [name for name in archive.namelist() if not re.search(r"(^|/)(__MACOSX/|\.[^./])|/$", name)]
                # `extract` keeps every name inside the folder, and writes no links.
                files = recordings(Path(archive.extract(name, folder)) for name in names)
        except zipfile.BadZipFile, zlib.error, EOFError, RuntimeError:
            raise InputError("The zip is damaged, cut short or locked. Unzip it, or zip the recording again.") from None
        # Notes and checksums often lie beside a record, so text counts only where there is nothing else.
        for kinds in ((".hea", ".edf", ".bdf"), table.SUFFIXES, (".dat", ".pdf", ".png", ".jpg", ".jpeg")):
            found = [file for file in files if file.suffix.lower() in kinds]
            if len(found) > 1:
                raise InputError(
                    f"The zip holds {len(found)} recordings. Unzip it, and give the folder or one of them."
                )
            if found:
                return read_tracing(found[0], rate=rate, lead=lead)
    raise InputError(f"The zip holds no ECG. {_EXPORT}.")
