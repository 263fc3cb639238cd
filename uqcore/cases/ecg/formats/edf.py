"""EDF, EDF+ and BDF."""

import re
import warnings
from pathlib import Path

import numpy as np
lazy import edfio

from uqcore.cases import limits
from uqcore.cases.ecg.formats import leads, timing
from uqcore.records import InputError, Tracing

_DAMAGED = "The file is damaged, or not really EDF. Export or copy it again."


def read(path: Path, lead: str | None) -> Tracing:
    try:
        with path.open("rb") as file:
            header = file.read(256)
            count = int(header[252:256])
            header += file.read(256 * max(count, 0))
        width = 3 if header.startswith(b"\xffBIOSEMI") else 2
        sizes = [width * int(header[256 + 216 * count + 8 * i :][:8]) for i in range(count)]
        # edfio would only warn, and go on with what is there.
        if path.stat().st_size < len(header) + int(header[236:244]) * sum(sizes):
            raise InputError("The file is cut short: it holds less than its header says. Export or copy it again.")
        with warnings.catch_warnings(action="ignore"):
            recording = (edfio.read_bdf if width == 3 else edfio.read_edf)(path, header_encoding="latin-1")
            choice = leads.choose([signal.label.strip() for signal in recording.signals], lead)
            signal = recording.signals[choice.position]
            rate, per_record = signal.sampling_frequency, signal.samples_per_data_record
            limits.check_recording(recording.num_data_records * per_record, rate)
            samples = signal.data
        if header[192:197] in (b"EDF+D", b"BDF+D"):
            starts = np.rint(_onsets(path, header, sizes) * rate)
            if (np.diff(starts) < per_record - 1).any():
                raise InputError(_DAMAGED)
            samples = timing.spread(samples, (starts[:, None] + np.arange(per_record)).ravel(), rate)
    except InputError:
        raise
    except ValueError, ArithmeticError, LookupError, TypeError:
        raise InputError(_DAMAGED) from None
    return choice.tracing(samples, rate)


def _onsets(path: Path, header: bytes, sizes: list[int]) -> np.ndarray:
    """When each record of an interrupted recording starts, in seconds. edfio keeps this to itself."""
    labels = [header[256 + 16 * i :][1:15] for i in range(len(sizes))]
    position = labels.index(b"DF Annotations")
    shape = ((path.stat().st_size - len(header)) // sum(sizes), sum(sizes))
    stamps = np.memmap(path, np.uint8, "r", len(header), shape)[:, sum(sizes[:position]) :][:, : sizes[position]]
    onsets = np.array([float(re.split(rb"[\x14\x15]", stamp.tobytes())[0]) for stamp in stamps])
    return onsets - onsets[0]
