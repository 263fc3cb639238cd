"""The examples' own files beside a bundle, for a user who asks for that."""

import shutil
import tempfile
from pathlib import Path

import numpy as np

from uqcore.cases.table import write_table
from uqcore.data.manifest import Manifest


def keep_files(manifest: Manifest, bundle: Path) -> Path:
    """A new folder with a manifest of its own, from which the model can be built again with more examples."""
    folder = bundle / "examples"
    folder = Path(tempfile.mkdtemp(prefix="examples-", dir=bundle)) if folder.exists() else folder
    rows, moved = manifest.rows, {"": ""}
    folder.mkdir(exist_ok=True)
    for number, file in enumerate(() if manifest.tabular else rows["file"][rows["file"] != ""].unique(), 1):
        path = manifest.path(file)
        (folder / str(number)).mkdir()
        record = path.suffix.lower() in ("", ".hea", ".dat")  # A WFDB record is two files.
        for each in {path, *([path.with_suffix(".hea"), path.with_suffix(".dat")] * record)}:
            if each.is_file():
                shutil.copyfile(each, folder / str(number) / each.name)
        moved[file] = f"{number}/{path.name}"
    kept = (
        ["file"] * (not manifest.tabular)
        + ["label", "group", "split"]
        + ["start", "end"] * bool(np.isfinite(rows["end"]).any())
    )
    table = rows.assign(file=rows["file"].map(moved), end=rows["end"].replace(np.inf, np.nan))[kept]
    write_table(table.join(manifest.others), folder / "manifest.csv")
    return folder
