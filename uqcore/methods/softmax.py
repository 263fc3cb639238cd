"""The softmax baselines: cross-entropy, weighted or with adjusted logits, MC dropout and deep clustering."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from uqcore.methods.base import Head, Loss, Reading, Stage, Weighting, averaged, rarity_of

PASSES, _DROPPED = 20, 0.3
_MARGIN = 0.3


class LinearHead(Head):
    def __init__(self, features: int, classes: int) -> None:
        super().__init__()
        self.linear = nn.Linear(features, classes)

    def forward(self, features: Tensor) -> Tensor:
        return self.linear(features).float()

    def read(self, features: Tensor) -> Reading:
        return Reading(self(features)[None])


class DropoutHead(LinearHead):
    """MC dropout (Gal and Ghahramani 2016) on the encoder's output. Its masks are kept, so a case has one answer."""

    def __init__(self, features: int, classes: int) -> None:
        super().__init__(features, classes)
        self.masks = nn.Buffer(functional.dropout(torch.ones(PASSES, 1, features), _DROPPED))

    def forward(self, features: Tensor) -> Tensor:
        return super().forward(functional.dropout(features, _DROPPED, self.training))

    def read(self, features: Tensor) -> Reading:
        return Reading(super().forward(self.masks * features))


class CrossEntropy(Loss):
    """`adjusted` adds the log prevalence to the logits in training only (Menon et al. 2021)."""

    def __init__(self, counts: Sequence[int], weighting: Weighting = "plain", adjusted: bool = False) -> None:
        super().__init__()
        self.rarity = nn.Buffer(rarity_of(torch.tensor(list(counts), dtype=torch.float32)))
        self.weighting, self.adjusted = weighting, adjusted

    def of(self, head: Head, features: Tensor, labels: Tensor, stage: Stage) -> Tensor:
        logits = head(features) - self.adjusted * self.rarity.log()
        return averaged(functional.cross_entropy(logits, labels, reduction="none"), labels, self.rarity, self.weighting)


class DeepClustering(CrossEntropy):
    """An adaptation of SDC from its outline in Xia et al.: first part the clusters, then learn with a triplet loss."""

    def of(self, head: Head, features: Tensor, labels: Tensor, stage: Stage) -> Tensor:
        points, same = functional.normalize(features), labels[:, None] == labels
        classified = super().of(head, features.detach() if stage.progress < 0.5 else features, labels, stage)
        if stage.progress < 0.5:
            centres = functional.normalize(same.float() @ points)
            near = ((centres @ centres.T).clamp(min=0) * ~same).sum() / (~same).sum().clamp(min=1)
            return classified + (1 - (points * centres).sum(1)).mean() + near
        apart = 1 - points @ points.T
        hardest = apart.masked_fill(~same, 0).amax(1) - apart.masked_fill(same, 2).amin(1)
        return classified + (hardest + _MARGIN).clamp(min=0).mean()
