"""`lung` and `skin` fitted to half of a new clinic's patients, and scored on the rest: python benchmarks/clinic.py."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import uqcore
from uqcore.clinic import fitting
from uqcore.locations import data_folder
from uqcore.metrics.measures import measure
from uqcore.metrics.outcomes import tally
from uqcore.triage.calibration import calibrate
from uqcore.triage.summary import summarise
from uqcore.triage.verdict import decide

HALVINGS = 10

if __name__ == "__main__":
    for name, clinic in (("lung", "kauh"), ("skin", "isic2017")):
        model, rows = uqcore.load(name), pd.read_csv(data_folder() / clinic / "manifest.csv").query("label != 'other'")
        with tempfile.TemporaryDirectory() as folder:
            rows.assign(file=[data_folder() / clinic / file for file in rows["file"]]).to_csv(
                Path(folder, "m.csv"), index=False
            )
            cases = fitting.labelled(model, Path(folder, "m.csv"))
        results = []
        for seed in range(HALVINGS):
            patients = np.random.default_rng(seed).permutation(cases["group"].unique())
            own = cases["group"].isin(patients[: len(patients) // 2])
            for when, policy in (
                ("before", model.policy),
                ("after", fitting.fit_to_clinic(model, cases[own]).model.policy),
            ):
                table = decide(calibrate(cases[~own], policy), policy)
                outcomes = tally(decide(summarise(table, policy), policy), policy.serious).shares()
                results.append({"when": when, "ece": measure(table)["ece"]} | outcomes)
        print(
            name,
            clinic,
            pd.DataFrame(results).groupby("when", sort=False).agg(["mean", "max"]).astype(float).round(3).T,
            sep="\n",
        )
