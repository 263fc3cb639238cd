"""A few-shot model before it is saved: calibrated by holding each patient out."""

from dataclasses import dataclass
from typing import cast

import numpy as np
import pandas as pd
import torch

from uqcore.cases.modalities import modality
from uqcore.fewshot import checking
from uqcore.fewshot.cohort import Cohort
from uqcore.fewshot.inspection import mislabelled
from uqcore.methods.metric import PrototypeHead
from uqcore.methods.network import FEATURES
from uqcore.metrics.predictions import columns, extended
from uqcore.model import Model, finished
from uqcore.predictor import Predictor, of_unit
from uqcore.records import Card, Description, Policy
from uqcore.training import recipes
from uqcore.training.learning import rounded
from uqcore.triage.calibration import calibrate
from uqcore.triage.policy import with_thresholds

NONE_OF_THESE = 0.5


@dataclass(frozen=True)
class Draft:
    """A model that is not saved yet, with what only its builder may see."""

    model: Model
    examples: Cohort
    """In the order in which the model keeps them."""
    held_out: np.ndarray
    """(examples, classes): each one's probabilities from the others, or NaN."""

    def name(self, position: int) -> str:
        row = self.examples.rows.iloc[position]
        own = str(row["id"]) if self.model.card.recipe.takes not in ("table", "beats") else ""
        place = f" at {row['start']:.1f} s" * bool(row["start"] and own)
        return own + place if own else str(row["row"])

    def suspects(self) -> list[str]:
        """A sentence, less its full stop, on each example that the others would give another class."""
        classes, label = self.examples.classes, self.examples.label
        return [
            f"{self.name(row)} is labelled {classes[label[row]]}, and looks like {classes[other]} ({share:.0%})"
            for row, other, share in mislabelled(self.held_out, label)[:5]
        ]

    @property
    def head(self) -> PrototypeHead:
        return cast(PrototypeHead, self.model.predictor.network.head)


def calibrated(cohort: Cohort, about: Description, untouched: set[str], test: Cohort | None) -> Draft:
    head, classes, label = cast(PrototypeHead, cohort.network.head), cohort.classes, cohort.label
    one_patient, asked = cohort.group.max() == 0, cohort.rows["group"].isin(untouched).to_numpy()
    group = np.arange(len(label)) if one_patient else cohort.group
    fold = checking.folds_of(label, group) * 2 + ~asked
    checked = checking.Checked.of(head, label, fold, asked)
    head.usually_far, novel = checked.usually_far()
    head.none_scaling, none_auroc = checking.none_of_these(head, label, fold // 2)

    reading, even = head.reading(checked.answer), (1 / len(classes),) * len(classes)
    logits = reading.logits[0].cpu().numpy().astype(float)
    rows = _anonymous(cohort.rows, group, "val", "Example")
    found = {name: of_unit(values.cpu().numpy().astype(float), rows) for name, values in reading.extras.items()}
    held = extended(rows, columns("logit_", classes, logits) | found)[checked.informed]
    policy = Policy(
        classes=classes,
        serious=tuple(each.id for each in about.classes if each.serious),
        temperature=checked.temperature(label),
        bias=(0.0,) * len(classes),
        prevalence=even,
        offsets=(0.0,) * len(classes),
        unfamiliar=NONE_OF_THESE,
        novel=novel,
        caution_first=modality(cohort.recipe.takes).caution_first,
    )
    policy = with_thresholds(calibrate(held, policy), policy)
    predictor = Predictor(cohort.recipe, cohort.network, {})
    if test:
        rows = _anonymous(test.rows, test.group, "test", "Test case")
        held = pd.concat([held, predictor.predict({FEATURES: test.features}, rows, classes)], ignore_index=True)
    card = Card(about=_completed(about, cohort, test, none_auroc, one_patient), recipe=cohort.recipe, policy=policy)
    table = finished(held.reset_index(drop=True), card, policy)
    table = rounded(table.drop(columns=table.filter(regex="^u_").columns))
    probabilities = torch.tensor(logits / policy.temperature).softmax(1).numpy()
    return Draft(
        Model(None, card, predictor, policy, table.copy),
        cohort,
        np.where(checked.informed[:, None], probabilities, np.nan),
    )


def _anonymous(rows: pd.DataFrame, group: np.ndarray, split: str, word: str) -> pd.DataFrame:
    """File names and patient ids are the patients' own, and stay out of the bundle."""
    case = rows.groupby(["row", "id", "unit"], sort=False).ngroup()
    return rows.drop(columns="row").assign(
        id=f"{word} " + (case + 1).astype(str),
        unit=0,
        group=[f"{split} {each}" for each in group],
        split=split,
        source="",
    )


def _completed(
    about: Description, cohort: Cohort, test: Cohort | None, none_auroc: float | None, one_patient: bool
) -> Description:
    counts, recipe = np.bincount(cohort.label), cohort.recipe
    sizes = f"{counts.min()}" if counts.min() == counts.max() else f"{counts.min()} to {counts.max()}"
    names = ", ".join(column.name for column in recipe.columns[:12]) + ", …" * (len(recipe.columns) > 12)
    none = (
        "It has too few examples or classes to check “none of these”, which rests on the shipped prior."
        if none_auroc is None
        else f"With one class held out, “none of these” finds it with an AUROC of {none_auroc:.2f} (0.5 is chance)."
    )
    terms = recipes.borrowed_terms(recipe)
    return about.model_copy(
        update=terms
        | {
            "trained_on": f"{sizes} example{'s' * (sizes != '1')} a class, {len(cohort.rows):,} in all."
            + f" Its columns: {names}." * bool(names),
            "tested_on": f"{len(test.rows):,} rows of the test split." if test else "",
            "one_patient": bool(one_patient),
            "limits": (
                "Its probabilities take every class to be equally common.",
                "Whatever else sets a class's examples apart, such as a camera, is learnt as the disease.",
                none,
            ),
            "credits": (*cast(tuple[str, ...], terms["credits"]), recipes.FEW_SHOT_METHOD),
        }
    )
