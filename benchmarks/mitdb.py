"""The `ecg` model on MIT-BIH DS2, from files to verdicts: python benchmarks/mitdb.py [MODEL].

The matching and counting are written here again on purpose, as a check on the package's own.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import uqcore
from uqcore.cases.ecg.formats import read_tracing
from uqcore.data.mitdb import DS2, annotations
from uqcore.locations import data_folder

FOLDER = data_folder() / "mitdb"
TOLERANCE = 0.15
ECTOPIC = ("S", "V", "F")


def beats(model: uqcore.Model, record: int) -> pd.DataFrame:
    """Labelled and detected beats, paired one to one. A rejected beat counts as not found."""
    found = model.assess(FOLDER / f"{record}.hea").segments.query("verdict != 'reject'")
    found = pd.DataFrame({"time": (found["start"] + found["end"]) / 2, "finding": found["finding"].astype(str)})
    found["beat"] = np.arange(len(found))
    truth = annotations(FOLDER, record)
    paired = pd.merge_asof(truth, found, on="time", direction="nearest", tolerance=TOLERANCE)
    paired.loc[paired["beat"].duplicated(), "finding"] = None
    return pd.concat([paired, found[~found["beat"].isin(paired["beat"])]]).assign(record=record)


def beat_figures(table: pd.DataFrame) -> pd.DataFrame:
    label, finding = table["label"], table["finding"]
    masks = {name: (label == name, finding == name) for name in ("N", *ECTOPIC)} | {
        "any beat": (label.notna(), finding.notna())
    }
    counts = pd.DataFrame(
        {name: {"beats": a.sum(), "named": b.sum(), "hits": (a & b).sum()} for name, (a, b) in masks.items()}
    ).T
    return counts.eval("sensitivity = hits / beats\nprecision = hits / named\nF1 = 2 * hits / (beats + named)")


def strips(model: uqcore.Model, record: int, seconds: int, scratch: Path) -> pd.DataFrame:
    tracing, truth, rows = read_tracing(FOLDER / f"{record}.hea"), annotations(FOLDER, record), []
    for start in range(0, 1800, seconds):
        scratch.write_text("\n".join(map(str, tracing.samples[start * 360 : (start + seconds) * 360].tolist())))
        result = model.assess(scratch, rate=360)
        held = set(truth["label"][truth["time"].between(start, start + seconds, "left")]) & set(ECTOPIC)
        right = result.finding in held if held else result.finding == "N"
        rows.append(
            {"verdict": result.verdict, "finding": result.finding, "right": right, "reason": result.reasons[0]}
            | {name: name in held for name in ECTOPIC}
        )
    return pd.DataFrame(rows).assign(record=record)


def strip_figures(table: pd.DataFrame) -> pd.Series:
    accepted, ectopic = table["verdict"] == "accept", table[list(ECTOPIC)].any(axis=1)
    cleared = accepted & (table["finding"] == "N")
    shares = {
        "accepted": accepted,
        "rejected": table["verdict"] == "reject",
        "wrong among the accepted": ~table["right"][accepted],
        "ectopic, accepted as having none": cleared[ectopic],
    } | {f"holding {name}, accepted as having none": cleared[table[name]] for name in ECTOPIC}
    return pd.Series({name: f"{mask.mean():.1%} ({mask.sum()} of {len(mask)})" for name, mask in shares.items()})


if __name__ == "__main__":
    model = uqcore.load(sys.argv[1] if sys.argv[1:] else "ecg")
    paired = pd.concat([beats(model, record) for record in DS2], ignore_index=True)
    print("Whole records", beat_figures(paired).round(3), sep="\n")
    print("\nWithout record 232", beat_figures(paired[paired["record"] != 232]).round(3), sep="\n")
    with tempfile.TemporaryDirectory() as folder:
        for seconds in (30, 10):
            table = pd.concat(
                [strips(model, record, seconds, Path(folder, "strip.txt")) for record in DS2], ignore_index=True
            )
            print(
                f"\n{seconds}-second strips",
                strip_figures(table).to_string(),
                table["reason"].value_counts().to_string(),
                sep="\n",
            )
