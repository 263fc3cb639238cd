"""A network with what it finds familiar: inputs → raw α or logits, and novelty."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd
import torch

from uqcore.encoders.devices import enough_memory, predicting_device
from uqcore.methods.network import FEATURES, Network, Predicted
from uqcore.methods.probe import Probe
from uqcore.metrics.predictions import columns, extended, positions
from uqcore.records import OK, Card, Case, Recipe
from uqcore.triage.novelty import MEASURES, Reference
from uqcore.triage.summary import unit_numbers

DISTANCES = ("novelty", "unfamiliarity")
"""From all training data, and from the trusted source alone where there is one."""


@dataclass(frozen=True)
class Predictor:
    recipe: Recipe
    network: Network
    references: Mapping[str, Reference]
    """By the column that each gives."""

    def predict(self, inputs: Mapping[str, np.ndarray], rows: pd.DataFrame, classes: tuple[str, ...]) -> pd.DataFrame:
        """The rows with `alpha_` or `logit_` columns, and distances."""
        if self.recipe.pooled:
            inputs = {FEATURES: unit_means(self.network.embed(inputs), rows)}
        return self._table(self.network.predict(inputs), rows, classes)

    def predict_each(self, cases: Sequence[Case], classes: tuple[str, ...]) -> list[pd.DataFrame]:
        """The same for several cases, in one pass of the network."""
        if self.recipe.pooled or len(cases) < 2:
            return [self.predict(case.inputs, case.segments, classes) for case in cases]
        found = self.network.predict(
            {name: np.concatenate([case.inputs[name] for case in cases]) for name in cases[0].inputs}
        )
        ends = np.cumsum([0, *(len(case.segments) for case in cases)])
        return [
            self._table(found.of(slice(*span)), case.segments, classes)
            for case, span in zip(cases, pairwise(ends), strict=True)
        ]

    def _table(self, found: Predicted, rows: pd.DataFrame, classes: tuple[str, ...]) -> pd.DataFrame:
        alpha, logits, embeddings, extras = found
        if self.recipe.sharing:
            unit = unit_numbers(rows)
            alpha = None if alpha is None else np.exp(_shared(np.log(alpha), unit, self.recipe.sharing))
            logits = _shared(logits, unit, self.recipe.sharing)
        added = {} if alpha is None else columns("alpha_", classes, alpha.astype(float))
        if alpha is None or self.recipe.calibrated_on == "evidence":
            added |= columns("logit_", classes, logits.astype(float))
        if self.references:  # They stand in for the head's own distances.
            measure, known = MEASURES[self.recipe.novelty], np.nan_to_num(embeddings)
            extras = {name: values for name, values in extras.items() if name not in DISTANCES}
            extras |= {name: measure.distance(known, reference) for name, reference in self.references.items()}
        for name, values in extras.items():
            added[name] = of_unit(values.astype(float), rows) if name in DISTANCES else values.astype(float)
        if "masked" in rows:
            added["novelty"] = np.where(rows["masked"].eq(True), 0, added["novelty"])
        return extended(rows, added)

    def tensors(self) -> dict[str, np.ndarray]:
        """As a bundle stores them: matrices and the network in float16."""
        stored = {name: value.cpu().contiguous().numpy() for name, value in self.network.state_dict().items()}
        stored = {
            name: value.astype(np.float16) if value.dtype.kind == "f" else value for name, value in stored.items()
        }
        for name, reference in self.references.items():
            stored |= {
                f"{name}.{part}": np.ascontiguousarray(value, np.float16 if value.ndim > 1 else None)
                for part, value in reference.items()
            }
        return stored

    @classmethod
    @enough_memory()
    def restore(cls, card: Card, tensors: Mapping[str, np.ndarray]) -> Predictor:
        with torch.random.fork_rng(devices=[]):  # Loading must not move the caller's random numbers.
            network = Network(card.recipe, len(card.policy.classes))
            if card.recipe.probe:
                network.probe = Probe(len(tensors["probe.mean"]), len(card.policy.classes))
        network.load_state_dict({name: torch.tensor(tensors[name]) for name in network.state_dict()})
        references: dict[str, dict[str, np.ndarray]] = {}
        for key, value in tensors.items():
            name, _, part = key.partition(".")
            if name in DISTANCES:
                references.setdefault(name, {})[part] = value.astype(np.float32)
        return cls(card.recipe, network.to(predicting_device()).settled(), references)


def _shared(logs: np.ndarray, unit: np.ndarray, sharing: float) -> np.ndarray:
    means = np.stack([np.bincount(unit, column) for column in logs.T], axis=1) / np.bincount(unit)[:, None]
    return logs + sharing * (means[unit] - logs)


def unit_means(features: np.ndarray, rows: pd.DataFrame) -> np.ndarray:
    """Each segment's features replaced by the mean over its unit's readable segments."""
    unit, weight = unit_numbers(rows), np.where(positions(rows["quality"], [OK]) == 0, 1, 1e-6)
    sums = np.zeros((unit.max() + 1, features.shape[1]))
    np.add.at(sums, unit, features * weight[:, None])
    return (sums / np.bincount(unit, weight)[:, None]).astype(np.float32)[unit]


def of_unit(distance: np.ndarray, rows: pd.DataFrame) -> np.ndarray:
    """The median over each unit's readable segments: an ectopic beat is rare by nature, and its strip need not be."""
    if len(rows) == 1:
        return distance
    unit, readable = unit_numbers(rows), positions(rows["quality"], [OK]) == 0
    if not readable.any():
        return distance
    ordered, counts = distance[readable][np.lexsort((distance[readable], unit[readable]))], np.bincount(unit, readable)
    first = np.cumsum(counts) - counts
    middle = ordered.take([(first + (counts - 1) // 2).astype(int), (first + counts // 2).astype(int)], mode="clip")
    return np.where(counts[unit] > 0, middle.mean(0)[unit], distance)
