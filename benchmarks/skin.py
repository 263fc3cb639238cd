"""The `skin` model on its test and shifted sets: python benchmarks/skin.py [MODEL]."""

import io
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path

import pandas as pd
from PIL import Image

import uqcore
from uqcore.locations import data_folder
from uqcore.metrics.measures import measure
from uqcore.metrics.outcomes import tally

DATA = data_folder()
CHANGES = {
    "as it is": lambda image: image,
    "enlarged to 1200×900": lambda image: image.resize((1200, 900), Image.Resampling.LANCZOS),
    "shrunk to 160×120": lambda image: image.resize((160, 120), Image.Resampling.LANCZOS),
    "cropped to 85%": lambda image: image.crop((17, 17, 207, 207)),
    "JPEG quality 60": lambda image: recompressed(image, 60),
    "turned by 90°": lambda image: image.transpose(Image.Transpose.ROTATE_90),
}


def recompressed(image: Image.Image, quality: int) -> Image.Image:
    content = io.BytesIO()
    image.save(content, "JPEG", quality=quality)
    return Image.open(content)


def images(name: str, query: str = "label == label", most: int = 1000) -> list[Image.Image]:
    rows = pd.read_csv(DATA / name / "manifest.csv").query(query)
    return [
        Image.open(DATA / name / file).convert("RGB") for file in rows["file"].sample(frac=1, random_state=0)[:most]
    ]


def assess(model: uqcore.Model, pictures: Iterable[Image.Image]) -> pd.DataFrame:
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        for picture in pictures:
            picture.save(Path(folder, "picture.bmp"))
            result = model.assess(Path(folder, "picture.bmp"))
            cleared = result.verdict == "accept" and result.finding not in model.policy.serious
            rows.append((result.verdict, result.finding, cleared))
    return pd.DataFrame(rows, columns=["verdict", "finding", "cleared"])


def counts(name: str, table: pd.DataFrame) -> None:
    print(f"{name}: {table['verdict'].value_counts().to_dict()}, accepted as harmless {table['cleared'].sum()}")


if __name__ == "__main__":
    model = uqcore.load(sys.argv[1] if sys.argv[1:] else "skin")
    table, serious = model.heldout.query("split == 'test'"), model.policy.serious
    own = table[table["shift"] == ""]
    missed = {f"silent_miss_{name}": tally(own, serious, name).shares()["silent_miss"] for name in serious}
    print(pd.Series(measure(table) | tally(own, serious).shares() | missed).round(4).to_string())
    print(pd.crosstab(table["shift"], table["verdict"]))
    near = table[table["shift"] == "near"].assign(label=pd.read_csv(DATA / "isic2017/manifest.csv")["label"].to_numpy())
    print("isic2017:", tally(near, serious))

    counts(
        "CIFAR-10 at 224×224",
        assess(model, (each.resize((224, 224), Image.Resampling.BICUBIC) for each in images("cifar10"))),
    )
    counts("brain MRI", assess(model, images("brain_tumor_mri", most=100)))
    counts("phone photos of cancers", assess(model, images("pad_ufes20", "label in ['MEL', 'BCC', 'SCC']")))
    sample = images("ham10000", "split == 'test'", 200)
    first, *others = (assess(model, map(change, sample)) for change in CHANGES.values())
    for name, other in zip(list(CHANGES)[1:], others, strict=True):
        same = (first[["verdict", "finding"]] == other[["verdict", "finding"]]).mean()
        both = (first["verdict"] == "accept") & (other["verdict"] == "accept")
        # Accepted both times, with different findings.
        flipped = (first["finding"] != other["finding"])[both].sum()
        print(f"{name}: same verdict {same['verdict']:.1%}, same finding {same['finding']:.1%}, {flipped} flipped")
