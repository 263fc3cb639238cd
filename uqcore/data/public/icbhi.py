"""ICBHI 2017: a .wav and a .txt of breathing cycles for each recording, and the challenge's split."""

from pathlib import Path

import pandas as pd

from uqcore.data.public.finding import find
from uqcore.records import InputError

_LABELS = {("0", "0"): "normal", ("1", "0"): "crackle", ("0", "1"): "wheeze", ("1", "1"): "both"}


def rows(source: Path) -> pd.DataFrame:
    """A recording is named patient_index_site_mode_device."""
    split_file = min(find(source, "*train_test*.txt").values())
    splits = {line[0]: line[-1] for line in _lines(split_file) if line[-1] in ("train", "test")}
    # The split file names the wrong device for 226_1b1_Pl_sc, and older copies of the set do so for more.
    splits |= {name.rpartition("_")[0]: split for name, split in splits.items()}
    people = {line[0]: line[1:3] for path in source.rglob("*demographic_info*.txt") for line in _lines(path)}
    found = []
    for name, sound in sorted(find(source, "[0-9]*_*.wav").items()):
        (recording, _, device), patient = name.rpartition("_"), name.partition("_")[0]
        if not (split := splits.get(name) or splits.get(recording)):
            raise InputError(f"{split_file} does not list {name}. Download the split file again.")
        age, sex = [*("" if cell == "NA" else cell for cell in people.get(patient, ())), "", ""][:2]
        cycles = sound.with_suffix(".txt")
        try:
            for start, end, crackle, wheeze in _lines(cycles):
                label = _LABELS[crackle, wheeze]
                found.append((sound, label, patient, split, float(start), float(end), device, age, sex))
        except OSError, KeyError, ValueError:
            raise InputError(f"{cycles} is missing, or is not a list of cycles. Unpack the set again.") from None
    table = pd.DataFrame(found, columns=["file", "label", "group", "split", "start", "end", "device", "age", "sex"])
    return table[table["end"] > table["start"]]


def _lines(path: Path) -> list[list[str]]:
    return [line.split() for line in path.read_text("utf-8-sig", "replace").splitlines() if line.strip()]
