"""The `lung` model on each source by itself: python benchmarks/lung.py [MODEL]."""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import soundfile
import soxr
from scipy import signal

import uqcore
from uqcore.locations import data_folder
from uqcore.metrics.measures import measure
from uqcore.metrics.outcomes import tally
from uqcore.triage.heldout import HeldOut
from uqcore.triage.verdict import decide

DATA = data_folder()


def another_stethoscope(samples: np.ndarray) -> np.ndarray:
    """A response that rises by 12 dB and falls again, as between a bell and a diaphragm."""
    return signal.lfilter(signal.firwin2(65, [0, 100, 300, 600, 2000], [0.3, 0.5, 2, 1, 0.5], fs=4000), 1, samples) / 2


TWINS = {
    "as it is": ("wav", 4000, "PCM_16", lambda samples: samples),
    "44.1 kHz": ("wav", 44100, "PCM_16", lambda samples: samples),
    "MP3 at 16 kHz": ("mp3", 16000, None, lambda samples: samples),
    "a tenth as loud": ("wav", 4000, "PCM_16", lambda samples: samples / 10),
    "8 bits, at full scale": ("wav", 4000, "PCM_U8", lambda samples: 0.99 * samples / np.abs(samples).max()),
    "another stethoscope's response": ("wav", 4000, "FLOAT", another_stethoscope),
}


def breaths(model: uqcore.Model, source: str) -> None:
    table = model.evaluate(DATA / source / "manifest.csv", split="test")
    right, normal = table["finding"].astype(str) == table["label"], table["label"] == "normal"
    sensitivity, specificity = right[~normal].mean(), right[normal].mean()
    metrics = {
        name: round(value, 3) for name, value in measure(table).items() if value is not None and "precision" not in name
    }
    print(f"{source}, labelled breaths: sensitivity {sensitivity:.3f}, specificity {specificity:.3f},", end=" ")
    print(f"their mean {(sensitivity + specificity) / 2:.3f}\n  {metrics}")


def twins(model: uqcore.Model, folder: Path) -> None:
    files = pd.read_csv(DATA / "sprsound/manifest.csv").query("split == 'test'")["file"].drop_duplicates()[::3]
    results = {}
    for name, (suffix, rate, subtype, change) in TWINS.items():
        rows = []
        for file in files:
            samples = soxr.resample(change(soundfile.read(DATA / "sprsound" / file)[0]), 4000, rate)
            soundfile.write(folder / f"twin.{suffix}", samples, rate, subtype)
            result = model.assess(folder / f"twin.{suffix}")
            rows.append((result.verdict, result.finding))
        results[name] = pd.DataFrame(rows, columns=["verdict", "finding"])
        same = (results[name] == results["as it is"]).mean()
        print(f"{name}: same finding {same['finding']:.1%}, {results[name]['verdict'].value_counts().to_dict()}")


if __name__ == "__main__":
    model = uqcore.load(sys.argv[1] if sys.argv[1:] else "lung")
    policy = model.policy
    for source in ("sprsound", "icbhi"):
        breaths(model, source)
        held = HeldOut.of(model.heldout, policy, "test", source)
        clips = decide(held.units, policy)
        print(f"{source}, whole recordings: {tally(clips, policy.serious)}")
        print("  silently missed:", {name: tally(clips, policy.serious, name).missed for name in policy.serious})
    foreign = decide(held.foreign, policy)
    print(pd.crosstab(foreign["shift"], foreign["verdict"]))
    with tempfile.TemporaryDirectory() as scratch:
        twins(model, Path(scratch))
