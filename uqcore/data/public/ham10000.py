"""HAM10000: a table of metadata, and the images in one or more folders."""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from uqcore.data.manifest import Manifest
from uqcore.data.public.finding import find
from uqcore.locations import SHIPPED
from uqcore.records import InputError

TWINS = (
    (33481, 33421), (33556, 32634), (29152, 33173), (29036, 27027), (27820, 28209), (27689, 32647),
    (30906, 24879), (33391, 34186), (25226, 30074), (26087, 25664), (24736, 29748), (24770, 27811),
    (27162, 29061), (24602, 32283), (29625, 24629), (30000, 31392), (24437, 31299), (33374, 33417),
    (25323, 25141), (25947, 29023),
)  # fmt: skip
"""The numbers of images that show one lesion under two lesion ids. They are second photographs, which the audit
cannot know from two lesions. Found by Abhishek et al.: github.com/kakumarabhishek/Corrected-Skin-Image-Datasets."""
_COLUMNS = ["image_id", "dx", "lesion_id", "age", "sex", "localization"]


def rows(source: Path) -> pd.DataFrame:
    """The test lesions are the shipped model's, 30% of each class, so that it is never scored on what it has learnt."""
    path = min(find(source, "HAM10000_metadata*").values())
    try:  # Dataverse serves it with commas or tabs, and with no suffix, .csv or .tab.
        table = pd.read_csv(path, sep=None, engine="python", encoding="utf-8-sig", usecols=_COLUMNS)
    except Exception:
        raise InputError(f"{path} is not a table of {', '.join(_COLUMNS)}. Download it again.") from None
    images = find(source, "ISIC_*.jpg")
    if missing := sorted(set(table["image_id"]) - set(images)):
        raise InputError(f"{source} lacks {len(missing):,} of the images, first {missing[0]}.jpg. Unpack both parts.")
    table = table.sort_values("image_id").rename(columns={"dx": "label", "lesion_id": "group"})
    table = _joined(table.assign(file=table["image_id"].map(images)))
    held = pd.read_parquet(SHIPPED / "weights" / "skin" / "heldout.parquet", columns=["id", "split", "shift"])
    tested = held.query("split == 'test' and shift == ''")["id"].map(lambda file: Path(file).stem)
    test = table["group"][table["image_id"].isin(tested)]
    table["split"] = table["group"].isin(test).map({True: "test", False: "train"})
    return table[["file", "label", "group", "split", "age", "sex", "localization"]]


def with_twins_joined(manifest: Manifest) -> Manifest:
    """For a manifest that was split by the published ids: one group for each of TWINS, so that the audit sees them."""
    return replace(manifest, rows=_joined(manifest.rows))


def _joined(table: pd.DataFrame) -> pd.DataFrame:
    image, group = table["file"].map(lambda file: Path(file).stem), table["group"]
    for pair in TWINS:
        ids = group[image.isin([f"ISIC_{number:07}" for number in pair])]
        if len(ids):
            group = group.mask(group.isin(ids), ids.min())
    return table.assign(group=group)
