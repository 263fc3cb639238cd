"""MIT-BIH: the rows that the `ecg` model is trained and tested on."""

from pathlib import Path

import numpy as np
import pandas as pd

from uqcore.data import mitdb
from uqcore.data.public.finding import find


def rows(source: Path) -> pd.DataFrame:
    manifest = mitdb.manifest_in(find(source, "100.atr")["100"].parent)
    table = manifest.rows[["file", "label", "group", "split", "start", "end"]]
    return table.assign(file=table["file"].map(manifest.path), end=table["end"].replace(np.inf, np.nan))
