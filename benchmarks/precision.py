"""Verdicts in bfloat16 against float32, on the test files: python benchmarks/precision.py."""

from unittest.mock import patch

import pandas as pd

import uqcore
from uqcore.locations import data_folder


def verdicts(name: str, source: str) -> pd.DataFrame:
    files = pd.read_csv(data_folder() / source / "manifest.csv").query("split == 'test'")["file"].unique()
    results = uqcore.load(name).assess_all([data_folder() / source / file for file in files])
    return pd.DataFrame(
        [(each.verdict, each.finding or "", each.score, each.tau) for _, each in results],
        columns=["verdict", "finding", "score", "tau"],
    )


if __name__ == "__main__":
    for name, source in (("skin", "ham10000"), ("lung", "sprsound")):
        fast = verdicts(name, source)
        with patch("torch.cpu._is_avx512_bf16_supported", return_value=False):
            exact = verdicts(name, source)
        changed = exact["verdict"] != fast["verdict"]
        renamed = (exact["finding"] != fast["finding"]) & (exact["verdict"] == "accept")
        print(f"{name}: {changed.sum()} of {len(exact):,} verdicts differ, and {renamed.sum()} accepted findings")
        print(exact.join(fast.add_prefix("fast_"))[changed].to_string())
