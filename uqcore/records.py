"""The frozen records that cross folder boundaries, and the errors that users see."""

import hashlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal, NamedTuple

from pydantic import BaseModel, ConfigDict, Field

if TYPE_CHECKING:
    import numpy as np
    import pandas as pd
    import torch
    from PIL.Image import Image

Verdict = Literal["accept", "refer", "reject"]
Progress = Callable[[str, int, int, float | None], None]
"""Called with a stage's name, the steps done, the steps in all, and the latest loss if there is one."""

OK = "ok"
"""The `quality` of a segment that passed every check."""
UNDETECTED = "Labelled, but not detected"
"""The `quality` of a row that stands for a labelled stretch in which no segment was found."""


class InputError(ValueError):
    """Something the user gave cannot be used. The message is one line, with the cause and the remedy."""


class AmbiguousInput(InputError):
    """A file that can be read once the user states one setting."""

    def __init__(self, message: str, setting: Literal["rate", "lead"], choices: tuple[str, ...] = ()) -> None:
        super().__init__(message)
        self.setting = setting
        self.choices = choices


@dataclass(frozen=True)
class Tracing:
    """One lead of an ECG, as its file holds it."""

    samples: np.ndarray
    """(time,) float, in the file's own unit. NaN marks a gap."""
    rate: float
    """Samples a second."""
    lead: str | None = None
    """The lead's standard name (II for MLII), or None where the file names none."""
    channel: str = ""
    """The entry of `channels` that was read."""
    channels: tuple[str, ...] = ()
    """Every signal in the file that could be chosen, by the name that the `lead` setting takes."""


@dataclass(frozen=True)
class Photo:
    image: Image
    """Upright, in 8-bit RGB, and with no metadata."""


@dataclass(frozen=True)
class Film:
    frames: tuple[Image, ...]
    """A few, evenly spaced, each as a Photo holds its image."""


@dataclass(frozen=True)
class Findings:
    """Clinical columns."""

    cells: Mapping[str, str]
    """The first row's, by column. A missing one is empty."""


@dataclass(frozen=True)
class Sound:
    samples: np.ndarray
    """(time,) mono float32, with full scale at 1."""
    rate: int
    clipped: float = 0.0
    """The share of the file's own samples that were stuck at its highest or lowest value."""
    hiss: float = 0.0
    """The variance that rounding to 8 bits has added, or 0 for a finer file."""


@dataclass(frozen=True)
class Case:
    """A user's file, checked and cut into the segments that a network sees."""

    parts: Mapping[str, Tracing | Photo | Sound | Film | Findings]
    """What is drawn on screen: the `signal`, the `table`, or both."""
    inputs: Mapping[str, np.ndarray]
    """Named arrays with one row a segment."""
    segments: pd.DataFrame
    """One row a segment: `start`, `end`, `unit` (the strip that gets a verdict), `quality` (OK, or why to
    reject) and `caution` (empty, or why to refer). An optional `masked` marks those whose novelty cannot be told."""
    edges: np.ndarray
    """(units + 1,) where the units begin and end."""
    notes: tuple[str, ...] = ()
    """How the file was read, in plain words."""


@dataclass(frozen=True)
class Settings:
    """What the user states about a file that does not say so itself."""

    rate: float | None = None
    lead: str | None = None
    columns: tuple[Column, ...] = ()
    """The clinical columns to read, which a model knows."""
    smallest: int = 16
    """The shortest side of a picture, in pixels."""


@dataclass(frozen=True)
class Lesson:
    """A case to learn from."""

    case: Case
    stretches: pd.DataFrame
    """`start`, `end` and `label`, on the case's own clock."""
    offset: float | None = 0.0
    """Where the case begins in its file. None marks a simulated case, which is never used for validation."""
    aligned: bool = False
    """There is one stretch for each segment, in the same order."""
    learnt: bool = True
    """False where the labels are good enough to judge a whole recording by, but not to learn its segments from."""


class Output(NamedTuple):
    """What every network returns."""

    logits: torch.Tensor
    """(members, segments, classes). For an evidential head, the log of its evidence."""
    alpha: torch.Tensor | None
    """(members, segments, classes), or None for a method with no Dirichlet."""
    embedding: torch.Tensor
    """(segments, features)."""
    extras: Mapping[str, torch.Tensor] = {}
    """(segments,) each: further columns of the predictions table."""


@dataclass(frozen=True)
class Layout:
    """Examples and prototypes on the plane that parts the classes most."""

    examples: np.ndarray
    """(examples, 2), NaN for one that is not in use."""
    label: np.ndarray
    means: np.ndarray
    """(classes, 2)."""
    spreads: np.ndarray
    """(classes, 2, 2): S over the learnt scale, which is the spread that the probabilities assume."""
    unsure: np.ndarray
    """(classes,): V ÷ S."""
    case: np.ndarray | None = None


class Stored(BaseModel):
    """A record that is kept in a bundle's card."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Bound(Stored):
    """What validation data show about a threshold."""

    tau: float | None = None
    """The highest score that may be accepted, or None where no threshold qualifies."""
    exact: bool = False
    cases: int = 0
    patients: int = 0
    why_not: str = ""
    """Why no threshold qualifies."""


class Policy(Stored):
    """Everything that turns a network's output into a verdict. Tuples follow the order of `classes`."""

    classes: tuple[str, ...]
    serious: tuple[str, ...]
    temperature: float = 1.0
    bias: tuple[float, ...] = ()
    prevalence: tuple[float, ...] = ()
    """The class shares that the probabilities assume."""
    offsets: tuple[float, ...] = ()
    """Added to log(probability ÷ prevalence) before the finding is chosen."""
    score: str = "doubt"
    tau: float | None = None
    """None refers every case."""
    trusted: str = ""
    """The source of the validation rows that set everything but `novel`, or empty for all."""
    unfamiliar: float | None = None
    """The `unfamiliarity`, or without that column the novelty, above which a case is referred."""
    novel: float | None = None
    """Novelty above which a case is rejected."""
    caution_first: bool = False
    """A case with a caution is referred for that, however novel it is."""
    rule_out: tuple[float, ...] = ()
    """The probability below which each class is ruled out."""
    unreliable: tuple[str, ...] = ()
    """Findings that are always referred, since most of those that τ accepted in validation were wrong."""
    papers_rule: bool = False
    """The finding is the largest α, and neither disagreement nor unfamiliarity refers."""
    bound: Bound = Bound()


class Diagnosis(Stored):
    """One class of a model."""

    id: str
    name: str
    serious: bool = True
    aliases: tuple[str, ...] = ()
    """Other labels that manifests may use for it."""


class Column(Stored):
    """A clinical column. It gives one feature if it is a number, and otherwise one for each category."""

    name: str
    categories: tuple[str, ...] = ()
    centres: tuple[float, ...] = ()
    gains: tuple[float, ...] = ()
    """A feature is (value − centre) × gain."""

    @property
    def width(self) -> int:
        return len(self.categories) or 1


class Recipe(Stored):
    """How a network is built and trained."""

    takes: str
    """A kind of case, or two joined as in `image+table`."""
    method: str = "class-balanced-edl"
    encoder: str = ""
    """A timm name, for pictures and sound."""
    trunk: Literal["own", "frozen", "tuned"] = "own"
    """An encoder trained for the task; one used as it is; or that one after a little more training."""
    borrowed: str = ""
    """The shipped model whose encoder it starts from."""
    revision: str = Field(default="", pattern="^[0-9a-f]*$")
    """The commit on the hub of a frozen public encoder, which a bundle does not copy."""
    columns: tuple[Column, ...] = ()
    pooled: bool = False
    """A unit is judged by the mean features of its segments, since the labels were for whole recordings."""
    size: int = Field(default=224, ge=32, le=1024)
    """The side of the picture that it is given."""
    smallest: int = 64
    """The shortest side of a picture that it takes."""
    members: int = Field(default=1, ge=1, le=20)
    width: int = Field(default=32, ge=4, le=256)
    steps: int = Field(default=800, ge=1)
    batch: int = Field(default=64, ge=2)
    learning_rate: float = 3e-3
    weight_decay: float = 0.05
    clip: float | None = None
    """The longest gradient."""
    evidence_penalty: float = 0.01
    """λ."""
    prior_penalty: float = 0.01
    """μ."""
    folds: int = Field(default=5, ge=2)
    refit: bool = True
    """Hold out each fold in turn, and then train on all. Without it one fold is held out, and one network trained."""
    variations: int = 0
    """Simulated cases for each real one."""
    novelty: Literal["neighbours", "gaussian", "examples"] = "neighbours"
    trusted: str = ""
    """The only `source` on which τ is chosen. A case that is unlike that source is referred."""
    probe: bool = False
    """Temper the head with a linear model on the embedding."""
    calibrated_on: Literal["alpha", "evidence"] = "alpha"
    """Among sure cases α is all prior but for one class, and only the evidence still tells them apart."""
    sharing: float = Field(default=0, ge=0, le=1)
    """How far each segment's log α is drawn to its unit's mean, where a finding tends to recur throughout."""
    finding_serves: Literal["recall", "f1", "sensitivity and specificity"] = "recall"
    """What the finding's offsets are tuned for. Macro recall needs none."""
    score: str = ""
    """The uncertainty score, or empty for whichever finds errors best."""
    seed: int = Field(default=0, ge=0)

    def settings(self, rate: float | None = None, lead: str | None = None) -> Settings:
        return Settings(rate, lead, self.columns, self.smallest)


class Description(Stored):
    """What people need to know about a model."""

    title: str
    classes: tuple[Diagnosis, ...]
    trained_on: str
    looks_for: str
    """One sentence on what is looked for, and what is not."""
    none_found: str = ""
    """The words for a harmless finding, where the class's own name would reassure too much."""
    takes: str = ""
    """What to upload, where that is narrower than the kind of case."""
    examples: str = ""
    """The address of public examples."""
    tested_on: str = ""
    groups: str = "patients"
    """What its data's groups are."""
    one_patient: bool = False
    shifts: dict[str, str] = {}
    limits: tuple[str, ...] = ()
    credits: tuple[str, ...] = ()
    licence: str = "Not stated"
    command: str = ""


class Card(Stored):
    """A bundle's `card.json`."""

    format_version: int = 1
    weights_sha256: str = ""
    about: Description
    recipe: Recipe
    policy: Policy

    @property
    def version(self) -> str:
        """Changes with the weights, and with the calibration or τ."""
        return hashlib.sha256((self.weights_sha256 + self.policy.model_dump_json()).encode()).hexdigest()[:12]

    @property
    def few_shot(self) -> bool:
        """Built from examples, and able to say "none of these"."""
        return self.recipe.novelty == "examples"

    def name_of(self, class_id: str) -> str:
        return next(diagnosis.name for diagnosis in self.about.classes if diagnosis.id == class_id)

    def name_within(self, class_id: str) -> str:
        """For the middle of a sentence."""
        name = self.name_of(class_id)
        return name[:1].lower() + name[1:] if name[1:2].islower() else name


@dataclass(frozen=True)
class Assessment:
    """A case's verdict, and the segments behind it."""

    verdict: Verdict
    finding: str | None
    """A class id, or None on a reject."""
    probabilities: dict[str, float] | None
    score: float | None
    cannot_rule_out: tuple[str, ...]
    reasons: tuple[str, ...]
    notes: tuple[str, ...]
    """How the file was read, and what was not looked for."""
    shares: dict[str, float]
    """Of the readable segments, the share with each finding."""
    tau: float | None
    deciding: int
    """The segment whose probabilities and score are given."""
    segments: pd.DataFrame = field(repr=False)
    """A predictions table with one row a segment."""
    units: pd.DataFrame = field(repr=False)
    """The same with one row a strip."""
    case: Case = field(repr=False)
    none_of_these: float | None = None
    """From a few-shot model: the probability of a class that it has no example of. The others assume it is not."""
