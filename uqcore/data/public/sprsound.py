"""SPRSound: a .wav and a .json of events for each recording, in folders named for the split."""

import json
import re
from pathlib import Path

import pandas as pd

from uqcore.data.public.finding import find
from uqcore.records import InputError

_LABELS = {
    "Normal": "normal",
    "Fine Crackle": "crackle",
    "Coarse Crackle": "crackle",
    "Wheeze": "wheeze",
    "Rhonchi": "wheeze",
    "Stridor": "wheeze",
    "Wheeze+Crackle": "both",
}


def rows(source: Path) -> pd.DataFrame:
    """A recording is named patient_age_sex_site_number. One of poor quality has no usable events."""
    source = min(source.rglob("BioCAS2022"), default=source)  # The repository also holds later years' test sets.
    sounds, found = find(source, "*_p[0-9]_*.wav"), []
    for name, path in sorted(find(source, "*_p[0-9]_*.json").items()):
        if path.parent.name.startswith("intra"):  # That test set is of the training children.
            continue
        split = "test" if re.search(r"(?<![a-z])test", str(path.parent.relative_to(source)).lower()) else "train"
        try:
            patient, age, sex = name.split("_")[:3]
            notes = json.loads(path.read_bytes())
            if notes.get("record_annotation", notes.get("recording_annotation")) == "Poor Quality":
                continue
            events = sorted(
                (float(event["start"]) / 1000, float(event["end"]) / 1000, _LABELS[event["type"]])
                for event in notes["event_annotation"]
            )
        except AttributeError, KeyError, TypeError, ValueError:
            raise InputError(f"{path} is not a list of SPRSound's events. Unpack the set again.") from None
        if name not in sounds:
            raise InputError(f"{source} lacks {name}.wav. Unpack the set again.")
        sex = {"0": "M", "1": "F"}.get(sex, "")
        found += [(sounds[name], label, patient, split, start, end, age, sex) for start, end, label in events]
    table = pd.DataFrame(found, columns=["file", "label", "group", "split", "start", "end", "age", "sex"])
    return table[table["end"] > table["start"]]
