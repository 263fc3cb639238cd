"""A network, fitted to labelled segments by its recipe's method."""

import hashlib
from collections.abc import Mapping
from pathlib import Path
from typing import cast

import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn

from uqcore import bundle
from uqcore.encoders.neck import Neck
from uqcore.methods import method
from uqcore.methods.base import Head, Stage
from uqcore.methods.network import Network
from uqcore.records import Progress, Recipe
from uqcore.training import checkpoint
from uqcore.training.loop import descend

_AFTER_TRAINING = {"novelty", "trusted", "probe", "calibrated_on", "sharing", "finding_serves", "score"}
"""The settings of a recipe that leave its weights alone."""
_KEPT = 256
"""Training rows that a head may keep."""


def new_network(recipe: Recipe, classes: int) -> Network:
    """With its encoder pretrained, or borrowed from a shipped model."""
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(recipe.seed)
        network = Network(recipe, classes, pretrained=not recipe.borrowed)
    if recipe.borrowed:
        folder = bundle.installed()[recipe.borrowed]
        tensors = bundle.read_tensors(folder, bundle.read_card(folder))
        network.encoder.load_state_dict(
            {name: torch.tensor(tensors[f"encoders.0.{name}"]) for name in network.encoder.state_dict()}
        )
    return network


class Student(nn.Module):
    """A network with its loss and its rows. All that is learnt, β too, is inside, so that processes share it."""

    def __init__(
        self,
        network: Network,
        recipe: Recipe,
        inputs: Mapping[str, np.ndarray],
        labels: np.ndarray,
        counts: np.ndarray,
        groups: np.ndarray,
    ) -> None:
        super().__init__()
        self.network, self.recipe, self.method = network, recipe, method(recipe.method)
        self.criterion = self.method.loss(counts.tolist(), recipe)
        self.inputs, self.labels, self.rows = inputs, labels, np.flatnonzero(labels >= 0)
        self.groups = groups[self.rows]
        self.chances = np.cumsum(counts[labels[self.rows]] ** -float(self.method.sampling_power))

    def draw(self, rng: np.random.Generator) -> np.ndarray:
        if not self.method.episodic:
            return self.rows[np.searchsorted(self.chances, rng.random(self.recipe.batch) * self.chances[-1])]
        label, gives = self.labels[self.rows], (rng.random(self.groups.max() + 1) < 0.5)[self.groups]
        classes, halves = np.unique(label), []
        for each in classes:
            sides = [self.rows[(label == each) & (gives == side)] for side in (True, False)]
            if not all(map(len, sides)):  # The class is all on one side, so its own rows are divided.
                sides = [
                    side if len(side) else max(sides, key=len)
                    for side in np.array_split(rng.permutation(max(sides, key=len)), 2)
                ]
            halves.append(sides)
        most = max(1, self.recipe.batch // (2 * len(classes)))
        size = min(most, *(len(examples) for examples, _ in halves))
        chosen = [(rng.choice(examples, size, replace=False), rng.choice(asked, size)) for examples, asked in halves]
        return np.array(chosen).transpose(1, 0, 2).ravel()

    def forward(self, step: int, rng: np.random.Generator, share: slice) -> Tensor:
        recipe, network = self.recipe, self.network
        # An episode cannot be divided, so each process draws its own.
        batch = self.draw(rng.spawn(share.step)[share.start]) if self.method.episodic else self.draw(rng)[share]
        stage = Stage(step / recipe.steps, step * recipe.batch / len(self.rows))
        features = network.encode(network.tensors(self.inputs, batch))[0]
        labels = torch.as_tensor(self.labels[batch], device=network.device)
        losses = [
            self.criterion.of(cast(Head, head), each, labels, stage)
            for head, each in zip(network.heads, features, strict=True)
        ]
        return torch.stack(losses).mean()


def fit(
    recipe: Recipe,
    inputs: Mapping[str, np.ndarray],
    labels: np.ndarray,
    classes: int,
    checkpoints: Path | None = None,
    progress: Progress | None = None,
    groups: np.ndarray | None = None,
    network: Network | None = None,
    stage: str = "Training",
) -> Network:
    """Train on the rows whose label is not -1. `groups` numbers their patients."""
    network = network or new_network(recipe, classes)
    rows = np.flatnonzero(labels >= 0)
    counts = np.maximum(np.bincount(labels[rows], minlength=classes), 1)  # A fold may lack a rare class altogether.
    for head in cast(list[Head], network.heads):
        head.begin(torch.tensor(counts))
    if network.necks:
        sample = network.eval().embed({name: values[rows[:: len(rows) // 2000 + 1]] for name, values in inputs.items()})
        for neck in cast(list[Neck], network.necks):
            neck.begin(torch.tensor(sample))
    groups = np.arange(len(labels)) if groups is None else groups
    path = checkpoints and checkpoints / f"{_fingerprint(recipe, inputs, labels)}.safetensors"
    descend(Student(network, recipe, inputs, labels, counts, groups).train(), recipe, path, progress, stage)

    network.settled()
    if method(recipe.method).episodic:
        kept = balanced(labels, groups, _KEPT, np.random.default_rng(recipe.seed))
        with torch.no_grad():
            features = network.encode(network.tensors(inputs, kept))[0]
        for head, each in zip(cast(list[Head], network.heads), features, strict=True):
            head.finish(each, torch.as_tensor(labels[kept], device=network.device))
    return network


def balanced(labels: np.ndarray, groups: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Rows taken from each class in turn, and within a class from each group in turn."""
    rows = pd.DataFrame({"label": labels, "group": groups}).query("label >= 0").sample(frac=1, random_state=rng)
    rows = rows.iloc[rows.groupby(["label", "group"]).cumcount().argsort(kind="stable")]
    return rows.index[rows.groupby("label").cumcount().argsort(kind="stable")][:count].to_numpy()


def _fingerprint(recipe: Recipe, inputs: Mapping[str, np.ndarray], labels: np.ndarray) -> str:
    """Names a checkpoint, so that one made from other data or settings is never resumed."""
    digest = hashlib.sha256(recipe.model_dump_json(exclude_defaults=True, exclude=_AFTER_TRAINING).encode())
    for values in (labels, *inputs.values()):
        digest.update(np.ascontiguousarray(values).data)
    return digest.hexdigest()[: checkpoint.NAME_LENGTH]
