"""What every head and every loss offers."""

from typing import Literal, NamedTuple

import torch
from torch import Tensor, distributed, nn

Weighting = Literal["plain", "pooled", "inverse"]
"""A batch's mean; the mean of its classes' means (Xia et al., Eq. 4); or a mean weighted by each class's rarity."""


class Stage(NamedTuple):
    """Where training stands."""

    progress: float = 1.0
    epochs: float = 100.0


class Reading(NamedTuple):
    """A head's answer. Logits and α are (passes, batch, classes), and each extra is (batch,)."""

    logits: Tensor
    alpha: Tensor | None = None
    extras: dict[str, Tensor] = {}  # noqa: RUF012  Never changed.


class Head(nn.Module):
    def read(self, features: Tensor) -> Reading:
        raise NotImplementedError

    def begin(self, counts: Tensor) -> None:
        """Before training, with the size of each class."""

    def finish(self, features: Tensor, labels: Tensor) -> None:
        """After training, with a balanced sample of the training rows."""


class Loss(nn.Module):
    def of(self, head: Head, features: Tensor, labels: Tensor, stage: Stage) -> Tensor:
        raise NotImplementedError


def rarity_of(counts: Tensor) -> Tensor:
    """η: N ÷ N_c."""
    return counts.sum() / counts


def averaged(each: Tensor, labels: Tensor, rarity: Tensor, weighting: Weighting) -> Tensor:
    """With several processes, whose gradients are averaged, the result is that of one process on the whole batch."""
    counts, processes = torch.bincount(labels, minlength=len(rarity)), 1
    if distributed.is_available() and distributed.is_initialized():
        distributed.all_reduce(counts)
        processes = distributed.get_world_size()
    weights = {"plain": torch.ones_like(rarity), "pooled": 1 / counts.clamp(min=1), "inverse": rarity}[weighting]
    return processes * (weights[labels] * each).sum() / (weights * counts).sum()
