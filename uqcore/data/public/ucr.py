"""ECG5000: the rows that the `ecg-beat` model is trained and tested on, with the samples as columns."""

from pathlib import Path

import pandas as pd

from uqcore.data import ucr


def rows(source: Path) -> pd.DataFrame:
    manifest = ucr.manifest_in(source)
    return manifest.rows[["label", "split"]].join(manifest.others.add_prefix("t"))
