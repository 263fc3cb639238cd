"""The paper's ECG5000 task over five seeds: python benchmarks/ecg5000.py [FOLDER for the bundles]."""

import sys
import tempfile
from pathlib import Path

import pandas as pd

import uqcore
from uqcore.metrics.measures import measure
from uqcore.metrics.outcomes import tally
from uqcore.metrics.predictions import shifted


def figures(model: uqcore.Model) -> dict[str, float | None]:
    table, serious = model.heldout, model.policy.serious
    test = table[table["split"] == "test"]
    own = test[~shifted(test)]
    as_paper = model.adapt(papers_rule=True).heldout
    return (
        measure(test)
        | tally(own, serious).shares()
        | {f"silent_miss_{name}": tally(own, serious, name).shares()["silent_miss"] for name in serious}
        | {"macro_recall, largest α": measure(as_paper[as_paper["split"] == "test"])["macro_recall"]}
        | {
            f"{name}, cross-validated": value
            for name, value in measure(table[table["split"] == "val"]).items()
            if "recall" in name
        }
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(sys.argv[1] if sys.argv[1:] else scratch)
        models = [uqcore.train("ecg-beat", folder / f"seed{seed}", seed=seed, overwrite=True) for seed in range(5)]
        runs = pd.DataFrame(map(figures, models))
    print(runs.T.join(runs.agg(["mean", "std"]).T).round(4).to_string())
