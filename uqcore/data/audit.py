"""Leaks: a patient, a file or a near-duplicate on two sides of a split."""

import hashlib
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd
lazy from PIL import Image

from uqcore.data.manifest import Manifest
from uqcore.records import InputError, Progress
lazy from uqcore.cases.audio.formats import read_sound
lazy from uqcore.cases.ecg.formats import read_tracing
lazy from uqcore.cases.image.formats import read_image

Kind = Literal["group", "file", "copy", "near-duplicate"]
_BLOCK = 512
_TELLING_COLUMNS = 20
"""With fewer, two patients may well have the same cells."""


@dataclass(frozen=True)
class Leak:
    rows: tuple[int, int]
    """The row that would be learnt from, and the held-out row that it gives away."""
    splits: tuple[str, str]
    kind: Kind
    sentence: str


def audit(manifest: Manifest, progress: Progress | None = None) -> list[Leak]:
    """One leak for each group that is on two sides, and for each other file or table row that has a twin held out."""
    rows = manifest.rows.assign(split=manifest.rows["split"].replace("", "train"), at=range(len(manifest.rows)))
    rows = rows[rows["shift"] == ""]
    order = sorted(set(rows["split"]), key=lambda split: (split == "test", split != "train", split))
    if len(order) < 2:
        return []
    rows = rows.assign(side=rows["split"].map(order.index)).rename_axis("row").reset_index()
    found: list[tuple[Kind, list[tuple[int, int]]]] = [
        ("group", _same(rows.drop_duplicates(["group", "side"]), rows["group"]))
    ]
    if manifest.tabular:
        if manifest.others.shape[1] >= _TELLING_COLUMNS:
            values = manifest.others.iloc[rows["at"]].reset_index(drop=True)
            values = (
                values.select_dtypes("number").add(0.0).join(values.select_dtypes(exclude="number"))
            )  # -0.0 is 0.0.
            found.append(("copy", _same(rows, pd.util.hash_pandas_object(values, index=False))))
    else:
        files = rows[rows["file"] != ""].drop_duplicates(["file", "group", "side"])
        paths = files["file"].map(lambda file: manifest.path(file).resolve())
        found.append(("file", _same(files, paths)))
        found.append(("copy", _same(files, _digests(paths))))
        found.append(("near-duplicate", list(_alike(files, paths, progress))))

    leaks: dict[int, Leak] = {}
    for kind, pairs in found:
        for first, second in pairs:
            seen, held = rows.loc[first], rows.loc[second]
            if first not in leaks and (kind == "group" or seen["group"] != held["group"]):
                leaks[first] = _leak(kind, seen, held, table=manifest.tabular)
    return list(leaks.values())


def without_leaks(manifest: Manifest, progress: Progress | None = None) -> Manifest:
    """Without the whole group on the learning side of each leak. The test rows stay as they are."""
    rows = manifest.rows
    sides = pd.MultiIndex.from_arrays([rows["group"], rows["split"].replace("", "train")])
    leaking = sides[rows.index.isin([leak.rows[0] for leak in audit(manifest, progress)])]
    return manifest.where(~sides.isin(leaking) | (rows["shift"] != ""))


def _leak(kind: Kind, seen: pd.Series, held: pd.Series, table: bool) -> Leak:
    if kind == "group" and not table and seen["group"] == seen["file"]:  # A row with no group is grouped by its file.
        kind = "file"
    if kind in ("group", "file"):
        cause = f"the {kind} '{seen[kind]}' is in both '{seen['split']}' and '{held['split']}'"
    elif table:
        cause = f"the same values are in both '{seen['split']}' and '{held['split']}'"
    else:
        cause = f"'{seen['file']}' in '{seen['split']}' is a {kind} of '{held['file']}' in '{held['split']}'"
    numbers = int(seen["row"]), int(held["row"])
    return Leak(numbers, (seen["split"], held["split"]), kind, f"Rows {numbers[0]} and {numbers[1]}: {cause}.")


def _same(rows: pd.DataFrame, key: pd.Series) -> list[tuple[int, int]]:
    """Each row with the most held-out row that shares its key, where that is on another side."""
    held = rows["side"].groupby(key, sort=False).transform("idxmax").dropna().astype(int)
    return list(held[rows["side"][held].to_numpy() > rows["side"][held.index].to_numpy()].items())


def _digests(paths: pd.Series) -> pd.Series:
    """Of the files that share their size with another. A WFDB header says too little about its samples."""
    sizes = {row: path.stat().st_size for row, path in paths.items() if path.is_file() and path.suffix != ".hea"}
    counts, digests = Counter(sizes.values()), {}
    for row, size in sizes.items():
        if size and counts[size] > 1:
            with suppress(OSError), paths[row].open("rb") as file:
                digests[row] = hashlib.file_digest(file, "sha256").hexdigest()
    return pd.Series(digests, dtype=object)


def _alike(files: pd.DataFrame, paths: pd.Series, progress: Progress | None) -> Iterator[tuple[int, int]]:
    """Each file with the most similar one on a more held-out side, where they are too alike to be two cases."""
    prints: dict[_Medium, dict[int, np.ndarray]] = {medium: {} for medium in _MEDIA}
    for done, (row, path) in enumerate(paths.items(), 1):
        for medium in sorted(prints, key=lambda medium: -len(prints[medium])):  # A manifest is mostly of one kind.
            with suppress(InputError, OSError):
                prints[medium][row] = _unit(medium.fingerprint(path))
                break
        if progress:
            progress("Auditing", done, len(paths), None)

    if progress and 0 < (unread := len(paths) - sum(map(len, prints.values()))) < len(paths):
        progress(f"{unread:,} files could not be read, and were not compared for likeness", 1, 1, None)
    for medium, of_rows in prints.items():
        sides = files["side"][list(of_rows)]
        for side in sorted(set(sides))[:-1]:
            seen, held = sides.index[sides == side], sides.index[sides > side]
            others = np.stack([of_rows[row].ravel() for row in held]).T
            for start in range(0, len(seen), _BLOCK):
                block = seen[start : start + _BLOCK]
                likeness = np.zeros((len(block), len(held)), np.float32)
                for view in medium.views(np.stack([of_rows[row] for row in block])):
                    np.maximum(likeness, view.reshape(len(block), -1) @ others, out=likeness)
                for row, other, cosine in zip(block, held[likeness.argmax(1)], likeness.max(1), strict=True):
                    if cosine > medium.threshold and any(
                        medium.confirm(view[0], of_rows[other]) for view in medium.views(of_rows[row][None])
                    ):
                        yield row, other


def _unit(detail: np.ndarray) -> np.ndarray:
    """Of length 1, with its peaks cut down, so that one shared click or dark corner cannot make two cases alike."""
    limit = np.median(np.abs(detail[detail != 0])) if detail.any() else 0
    detail = detail.clip(-limit, limit)
    return (detail / (np.linalg.norm(detail) or 1)).astype(np.float32)


def _picture(path: Path) -> np.ndarray:
    """(24, 24): how much each cell differs from its neighbours. In outline, many lesions are one dark spot."""
    grey = np.asarray(read_image(path, 128).convert("F").resize((26, 26), Image.Resampling.HAMMING))
    detail = 4 * grey[1:-1, 1:-1] - grey[:-2, 1:-1] - grey[2:, 1:-1] - grey[1:-1, :-2] - grey[1:-1, 2:]
    return detail * (np.abs(detail) > 0.1)


def _turned(pictures: np.ndarray) -> Iterator[np.ndarray]:
    for mirrored in (pictures, pictures[:, ::-1]):
        yield from (np.rot90(mirrored, turns, (1, 2)) for turns in range(4))


def _alike_throughout(first: np.ndarray, second: np.ndarray) -> bool:
    """In 15 of 16 tiles. Pictures that share only a round mask or a machine's captions differ in the middle."""

    def tiles(products: np.ndarray) -> np.ndarray:
        return products.reshape(4, 6, 4, 6).sum((1, 3)) + 1e-3  # Two blank tiles agree.

    return bool((tiles(first * second) < 0.75 * np.sqrt(tiles(first**2) * tiles(second**2))).sum() <= 1)


def _sound(path: Path) -> np.ndarray:
    """(frames, bands): how the spectrum's slope changes over the first ten seconds.

    Volume and the stethoscope's tone cancel, and silence is zero.
    """
    rate, window, hop, frames = 2000, 512, 128, 160
    samples = read_sound(path, rate).samples[: window + hop * (frames + 1)]
    detail = np.zeros((frames, 23))
    if len(samples) >= window + 4 * hop:
        cut = np.lib.stride_tricks.sliding_window_view(samples, window)[::hop]
        power = (np.abs(np.fft.rfft(cut * np.hanning(window))[:, 16:112]) ** 2).reshape(len(cut), 24, -1).sum(2)
        slope = np.diff(np.log(power + 1e-4 * power.mean() + 1e-30))
        detail[: len(cut) - 2] = slope[2:] - slope[:-2]
    return detail * (np.abs(detail) > 0.05)


def _tracing(path: Path) -> np.ndarray:
    """The slope between the means of 1,024 equal stretches, which needs neither the true rate nor the unit."""
    samples = read_tracing(path, rate=250).samples
    known = samples[np.isfinite(samples)]
    if len(known) < 1000 or not np.ptp(known):  # One heartbeat is much like another.
        return np.zeros(1023)
    area = np.concatenate([[0], np.nancumsum(samples - known.mean(), dtype=float)])
    return np.diff(np.interp(np.linspace(0, len(samples), 1025), np.arange(len(area)), area), 2)


@dataclass(frozen=True)
class _Medium:
    fingerprint: Callable[[Path], np.ndarray]
    threshold: float
    """The cosine between fingerprints above which two files are one case. docs/data.md gives the margins."""
    views: Callable[[np.ndarray], Iterator[np.ndarray]] = lambda prints: iter([prints])
    confirm: Callable[[np.ndarray, np.ndarray], bool] = lambda first, second: True


_MEDIA = (
    _Medium(_tracing, 0.9, lambda prints: iter([prints, -prints])),
    _Medium(_picture, 0.8, _turned, _alike_throughout),
    _Medium(_sound, 0.6),
)
