"""What a few examples show about their own model, when each is held out in turn."""

from dataclasses import dataclass
from typing import cast

import numpy as np
import pandas as pd
import torch
from scipy.optimize import minimize, minimize_scalar
from scipy.special import log_expit, log_softmax, stdtrit
from torch import Tensor

from uqcore.methods.metric import Answer, PrototypeHead
from uqcore.metrics.measures import auroc

_FEWEST = 3
"""Examples from which a spread can be told."""
_LEEWAY = 0.3
"""How far, on a log scale, a few examples are expected to move what the prior has learnt from many."""
_MOST_CLASSES = 10


def folds_of(label: np.ndarray, group: np.ndarray) -> np.ndarray:
    """Groups dealt out class by class: one each while they are few."""
    order = pd.unique(group[np.argsort(label, kind="stable")])
    return pd.Index(order).get_indexer(group) % (len(order) if len(order) <= 30 else 10)


def _ask(head: PrototypeHead, giving: np.ndarray, asked: np.ndarray, classes: np.ndarray) -> Answer:
    giving = np.pad(giving, (0, len(head.member) - len(giving)), constant_values=True)  # Rows of prior knowledge.
    member = head.member[torch.tensor(giving)][:, torch.tensor(classes)][None]
    with torch.no_grad():
        return head.learner(
            head.split(head.support[torch.tensor(giving)]), member, head.split(head.support[np.flatnonzero(asked)])
        )


@dataclass(frozen=True)
class Checked:
    answer: Answer
    """For every example, from the others."""
    informed: np.ndarray
    """Which examples left another of their class behind."""

    @classmethod
    def of(cls, head: PrototypeHead, label: np.ndarray, fold: np.ndarray, asked: np.ndarray) -> Checked:
        """Only the folds that hold `asked` rows are tried, and the other rows stay NaN."""
        count, classes = len(label), head.member.shape[1]
        shapes = ((1, count, classes), (1, count), (1, count, len(head.widths)))
        whole = [head.support.new_full(shape, torch.nan) for shape in shapes]
        informed = np.zeros(count, bool)
        for each in np.unique(fold[asked]):
            held = fold == each
            if (~held).sum() >= _FEWEST:
                for into, part in zip(whole, _ask(head, ~held, held, np.arange(classes)), strict=True):
                    into[:, torch.tensor(held)] = cast(Tensor, part)
                informed[held] = np.isin(label[held], label[~held])
        return cls(Answer(*whole), informed)

    def temperature(self, label: np.ndarray) -> float:
        """Each class weighs the same, since the numbers of examples say nothing of prevalence."""
        logits, label = self.answer.logits[0].cpu().numpy()[self.informed], label[self.informed]
        if not len(label):
            return 1.0
        weight = len(label) / len(set(label)) / np.bincount(label)[label]

        def loss(scale: float) -> float:
            return (
                -weight @ log_softmax(logits * np.exp(scale), 1)[np.arange(len(label)), label]
                + (scale / _LEEWAY) ** 2 / 2
            )

        return float(np.exp(-minimize_scalar(loss, bounds=(-3, 3)).x))

    def usually_far(self) -> tuple[Tensor, float | None]:
        """Each part's mean and spread of log distance, and the spreads that 99% of cases stay within, if any tell."""
        far = cast(Tensor, self.answer.far)[0]
        count = (~far.isnan()).sum(0)
        mean = far.nanmean(0).nan_to_num(1.0)
        spread = (((far - mean).square().nansum(0) + 4 * _LEEWAY**2) / (count + 3)).sqrt()
        seen = (
            ((far - mean) / spread).nan_to_num(-9).amax(1)[count.new_tensor(~far.isnan().all(1).cpu().numpy()).bool()]
        )
        fewest = max(int(count.min()), 1)
        expected = stdtrit(fewest + 3, 1 - 0.01 / len(count)) * np.sqrt(1 + 1 / fewest)
        return torch.stack([mean, spread]), max(float(expected), float(seen.quantile(0.99))) if len(seen) else None


def none_of_these(head: PrototypeHead, label: np.ndarray, fold: np.ndarray) -> tuple[Tensor, float | None]:
    """A slope and a bias for its log odds, and their AUROC, from episodes that each hold one class out."""
    classes, odds, strange = np.arange(head.member.shape[1]), [], []
    for absent in classes[:_MOST_CLASSES] if len(classes) > 2 else ():
        for each in range(min(3, fold.max() + 1)):
            held = fold % 3 == each
            giving = ~held & (label != absent)
            asked = held & ((label == absent) | np.isin(label, label[giving]))
            if giving.sum() >= _FEWEST and asked.any():
                odds.append(cast(Tensor, _ask(head, giving, asked, classes[classes != absent]).none)[0].cpu().numpy())
                strange.append(label[asked] == absent)
    if not odds or len(set(np.concatenate(strange))) < 2:
        return head.none_scaling, None
    given, truth = np.concatenate(odds).astype(float), np.concatenate(strange)
    # An unknown class is taken to be as common as each known one. Each example was asked about many times.
    weight = len(label) * np.where(truth, 1 / truth.sum(), (len(classes) - 1) / (~truth).sum()) / len(classes)

    def loss(scaling: np.ndarray) -> float:
        signed = np.where(truth, 1, -1) * (np.exp(scaling[0]) * given + scaling[1])
        return -weight @ log_expit(signed) + (scaling[0] / (2 * _LEEWAY)) ** 2 / 2 + scaling[1] ** 2 / 2

    slope, bias = minimize(loss, np.zeros(2)).x
    return head.none_scaling.new_tensor([np.exp(slope), bias]), auroc(given, truth)
