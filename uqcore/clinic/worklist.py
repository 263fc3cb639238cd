"""A day's files of mixed kinds: which model takes each, how urgent it is, and whether it must be reviewed."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from uqcore.cases import signatures
from uqcore.cases.ecg.formats import SUFFIXES as ECG_SUFFIXES
from uqcore.cases.limits import check_file
from uqcore.model import Model
from uqcore.records import Assessment, Card, InputError
from uqcore.triage import wording

REVIEWED_SHARE = 0.2
"""Of the cases that are accepted as harmless."""
USUAL_MODELS = {"ecg": "ecg", "image": "skin", "audio": "lung"}
URGENCIES = (
    "▲ Serious finding",
    "◇ Suspected serious",
    "✕ Not assessed",
    "◇ Referred",
    "● Drawn for review",
    "✓ Accepted, harmless",
)


def kind_of(path: Path) -> str:
    """By its content. A table or a document is offered to the ECG reader, which names what it is."""
    check_file(path)
    found = signatures.of_file(path) if path.suffix.lower() != ".dat" else signatures.Signature("", "")
    if found.kind == signatures.PICTURE or found.format in ("dicom", "nifti"):
        return "image"
    if found.format in ("", "text") and path.suffix.lower() not in ECG_SUFFIXES:
        raise InputError("This is not an ECG, a picture, a sound or a video in a format that uqcore reads.")
    if found.kind == signatures.MEDIA:
        return "audio" if path.suffix.lower() in (".m4a", ".webm", ".aac", ".mka") else "video"
    return {signatures.SOUND: "audio", signatures.VIDEO: "video"}.get(found.kind, "ecg")


def digest(path: Path) -> str:
    """A WFDB header says little of its samples, so its signal file is hashed with it."""
    found = hashlib.sha256(path.read_bytes())
    if path.suffix == ".hea" and path.with_suffix(".dat").is_file():
        found.update(path.with_suffix(".dat").read_bytes())
    return found.hexdigest()


@dataclass(frozen=True)
class Item:
    name: str
    sha256: str = ""
    model: str = ""
    card: Card | None = None
    result: Assessment | None = None
    error: InputError | None = None

    @property
    def review_chance(self) -> float:
        """The hash draws the share of harmless cases, so that uploading one again does not draw it again."""
        if (
            not (self.result and self.card)
            or self.result.verdict != "accept"
            or self.result.finding in self.card.policy.serious
        ):
            return 1.0
        return REVIEWED_SHARE * (int(self.sha256[:8], 16) < REVIEWED_SHARE * 16**8)

    @property
    def urgency(self) -> int:
        """A position in URGENCIES."""
        if not (self.result and self.card) or self.result.verdict == "reject":
            return 2
        serious = self.result.finding in self.card.policy.serious
        if self.result.verdict == "refer":
            return 1 if serious else 3
        return 0 if serious else 4 if self.review_chance else 5

    @property
    def risk(self) -> float:
        """Orders the cases of one urgency: the probability of anything serious."""
        if not (self.result and self.card and self.result.probabilities):
            return 0.0
        return sum(self.result.probabilities[name] for name in self.card.policy.serious)


def assess(path: Path, name: str, models: Mapping[str, tuple[str, Model]], rate: float | None = None) -> Item:
    """`models` gives the name and the model for each kind. A file that cannot be read is an item too."""
    try:
        kind = kind_of(path)
        if kind not in models:
            raise InputError(f"No model for {kind} files is chosen. Make one on the Rare disease or Train page.")
        chosen, model = models[kind]
        return Item(name, digest(path), chosen, model.card, model.assess(path, rate=rate))
    except InputError as error:
        return Item(name, error=error)


def by_urgency(items: Sequence[Item]) -> list[Item]:
    return sorted(items, key=lambda item: (item.urgency, -item.risk, item.name))


def as_table(items: Sequence[Item]) -> pd.DataFrame:
    rows = []
    for item in items:
        row: dict[str, object] = {"urgency": URGENCIES[item.urgency][2:], "file": item.name}
        if item.result and item.card:
            result = item.result
            row |= {
                "verdict": result.verdict,
                "finding": result.finding,
                "summary": wording.headline(result, item.card),
            }
            row |= {"reason": " ".join(result.reasons), "cannot_rule_out": " ".join(result.cannot_rule_out)}
            row |= {"score": result.score, "tau": result.tau, "model": item.model, "model_version": item.card.version}
        else:
            row |= {"verdict": "unreadable", "summary": str(item.error), "reason": str(item.error)}
        rows.append(row | {"file_sha256": item.sha256})
    names = "urgency file verdict finding summary reason cannot_rule_out score tau model model_version file_sha256"
    return pd.DataFrame(rows, columns=names.split())
