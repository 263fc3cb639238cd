"""Class-balanced evidential learning for tables, as a scikit-learn estimator."""

from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_consistent_length, check_is_fitted

from uqcore.cases import clinical
from uqcore.data.manifest import Manifest
from uqcore.data.splits import check_trainable
from uqcore.metrics.predictions import matrix, positions
from uqcore.model import Model
from uqcore.predictor import Predictor
from uqcore.records import InputError
from uqcore.training import recipes
from uqcore.training.learning import learn
from uqcore.training.run import describe, with_serious
from uqcore.triage.calibration import calibrate
from uqcore.triage.verdict import decide


class EvidentialClassifier(ClassifierMixin, BaseEstimator):
    """Takes numbers, categories and missing cells. It is calibrated, and its τ chosen, on out-of-fold predictions.

    `predict` gives the finding, which weighs rare classes up, and so is not always the largest of `predict_proba`.
    `model_` is a uqcore model, which can be saved.
    """

    def __init__(
        self,
        serious: ArrayLike | None = None,
        method: str = "class-balanced-edl",
        steps: int = 400,
        random_state: int = 0,
    ) -> None:
        self.serious, self.method, self.steps, self.random_state = serious, method, steps, random_state

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        check_consistent_length(X, y, groups)
        table, self.classes_ = _table(X), np.unique(np.asarray(y))
        self.n_features_in_, self.columns_ = table.shape[1], list(table)
        rows = pd.DataFrame({"file": "X", "label": np.asarray(y).astype(str)}, table.index)
        manifest = Manifest.of(
            rows.assign(group="" if groups is None else np.asarray(groups).astype(str)), Path(), table, True
        )
        check_trainable(manifest)
        if not (columns := clinical.describe(table, wanted=True)):
            raise InputError("X has no columns to learn from.")
        recipe = recipes.frozen("table", clinical.fitted(table, columns))
        recipe = recipe.model_copy(update={"method": self.method, "steps": self.steps, "seed": self.random_state})
        serious = (
            None
            if self.serious is None
            else list(
                np.ravel(self.serious)
                .astype(self.classes_.dtype if self.classes_.dtype.kind in "bfiu" else str)
                .astype(str)
            )
        )
        about = with_serious(describe(manifest, "X", "EvidentialClassifier"), serious)
        card, tensors, heldout = learn(recipe, about, manifest, (), recipe.settings(), None, None)
        self.model_ = Model(None, card, Predictor.restore(card, tensors), card.policy, heldout.copy)
        return self

    def assess(self, X: ArrayLike) -> pd.DataFrame:
        """A predictions table, with each row's `verdict`, `finding`, α and uncertainty measures."""
        check_is_fitted(self)
        model, table = self.model_, _table(X)
        if table.shape[1] != self.n_features_in_:
            raise InputError(f"X has {table.shape[1]} features, but the classifier expects {self.n_features_in_}.")
        if not isinstance(X, pd.DataFrame):
            table.columns = self.columns_
        elif missing := set(self.columns_) - set(table):
            raise InputError(f"X lacks the column '{min(missing)}'.")
        return decide(
            calibrate(model.predict(clinical.prepare(table, model.card.recipe.settings())), model.policy), model.policy
        )

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        return matrix(self.assess(X), "p_", list(self.classes_.astype(str)))

    def predict(self, X: ArrayLike) -> np.ndarray:
        return self.classes_[positions(self.assess(X)["finding"], list(self.classes_.astype(str)))]


def _table(given: ArrayLike) -> pd.DataFrame:
    table = pd.DataFrame(given).rename(columns=str)
    return table.set_axis(range(1, len(table) + 1))
