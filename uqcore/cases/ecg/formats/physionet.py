"""WFDB: a header, and the signal files that it names."""

import re
import shutil
import tempfile
import warnings
from pathlib import Path

lazy import wfdb

from uqcore.cases import limits
from uqcore.cases.ecg.formats import leads, timing
from uqcore.records import InputError, Tracing

_MAX_HEADER_BYTES = 1 << 20
_BYTES = {"8": 1, "80": 1, "16": 2, "61": 2, "160": 2, "24": 3, "32": 4, "212": 1.5, "310": 4 / 3, "311": 4 / 3}
_BAD_HEADER = "The header is damaged, cut short or not WFDB. Export or copy the record again."


def header_of(path: Path) -> Path | None:
    """The header for a record's name, or for any one of its files."""
    if path.suffix.lower() == ".hea":
        return path
    # A file that is not there is reported as missing, and not replaced by its neighbours.
    stem = path.stem if path.is_file() else path.name
    if found := [file for suffix in (".hea", ".HEA") if (file := path.parent / (stem + suffix)).is_file()]:
        return found[0]
    if path.suffix.lower() == ".dat" and path.is_file():
        return next((header for header in sorted(path.parent.glob("*.hea")) if path in signal_files(header)), None)
    return None


def signal_files(header: Path) -> list[Path]:
    """The files beside a header that it names. None, if it cannot be read."""
    try:
        lines = _fields(header)
        return [_locate(header, lines, name) for name in {line[0] for line in lines[1:]}]
    except InputError, OSError:
        return []


def read(header: Path, rate: float | None, lead: str | None) -> Tracing:
    lines = _fields(header)
    if "/" in lines[0][0]:
        raise InputError("This header only lists the segments of a long record. Give the header of one segment.")
    files = {line[0]: _locate(header, lines, line[0]) for line in lines[1:]}
    # wfdb sees a copy with names of our own. It then opens nothing else, and a renamed record is no trouble.
    alias = {name: f"signal{i}.dat" for i, name in enumerate(files)}
    copy = [["record", *lines[0][1:4]], *([alias[line[0]], *line[1:]] for line in lines[1:])]
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        record = str(Path(folder, "record"))
        Path(f"{record}.hea").write_text("".join(" ".join(line) + "\n" for line in copy), encoding="utf-8")
        try:
            fields = wfdb.rdheader(record)
        except Exception:  # wfdb has no one error for bad input.
            raise InputError(_BAD_HEADER) from None
        choice = leads.choose([name or "" for name in fields.sig_name], lead)
        i, name = choice.position, lines[choice.position + 1][0]
        source, per_frame = files[name], fields.samps_per_frame[i] or 1
        # Where the header gives no rate, wfdb would assume 250 Hz.
        rate = timing.settle_rate(fields.fs if len(lines[0]) > 2 else None, rate) * per_frame
        if not source.is_file():
            raise InputError(f"The signal file {source.name} is missing. Give it with the header, or zip the two.")
        if source.stat().st_size > limits.MAX_BYTES:
            limits.check_file(source)
        frame = sum(
            n or 1 for n, file in zip(fields.samps_per_frame, fields.file_name, strict=True) if file == alias[name]
        )
        room = (source.stat().st_size - (fields.byte_offset[i] or 0)) / _BYTES.get(fields.fmt[i], 1) / frame
        limits.check_recording((fields.sig_len or room) * per_frame, rate)
        damaged = f"The signal file {source.name} is damaged or shorter than its header says. Copy it again."
        if fields.fmt[i] in _BYTES and room + 0.01 < (fields.sig_len or 1):
            raise InputError(f"The signal file {source.name} is cut short of what its header says. Copy it again.")
        shutil.copyfile(source, Path(folder, alias[name]))
        try:
            samples = wfdb.rdrecord(record, channels=[i], smooth_frames=False).e_p_signal[0]
        except Exception:
            raise InputError(damaged) from None
    return choice.tracing(samples, rate)


def _fields(header: Path) -> list[list[str]]:
    """The record line and the signal lines. Comments are dropped: they hold the patient's details."""
    with header.open(encoding="utf-8-sig", errors="replace") as file:
        lines = [line.split() for line in file.read(_MAX_HEADER_BYTES).splitlines()]
    lines = [line for line in lines if line and not line[0].startswith("#")]
    if len(lines) < 2 or len(lines[0]) < 2:
        raise InputError(_BAD_HEADER)
    if "/" not in lines[0][0] and lines[0][1] != str(len(lines) - 1):
        raise InputError(_BAD_HEADER)
    return lines


def _locate(header: Path, lines: list[list[str]], name: str) -> Path:
    if re.search(r"[/\\:\0]", name) or not name.strip("."):
        raise InputError("The header points outside its folder. Put the signal file beside it, and name it plainly.")
    named, stem, suffix = header.with_name(name), Path(name).stem, Path(name).suffix
    # Renaming a record's files leaves the old names in its header, and the old name may now be another patient's.
    renamed = [header.with_name(header.stem + ending) for ending in (suffix, suffix.upper()) if stem == lines[0][0]]
    return next((file for file in (*renamed, named) if file.is_file()), named)
