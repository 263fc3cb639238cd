"""Class-balanced evidential deep learning (Xia et al., Eq. 8), with the prior's divergence normalised."""

from collections.abc import Sequence
from typing import Literal, cast

import torch
from torch import Tensor, nn
from torch.nn import functional

from uqcore.methods.base import Head, Loss, Reading, Stage, Weighting, averaged, rarity_of

PriorKind = Literal["learnt", "uniform", "inverse", "printed"]
"""β is learnt and sums to the number of classes; is all ones; is η scaled to that sum; or is learnt with no bound."""
_LOG_CEILING = 9.0
"""Evidence levels off near e⁹ ≈ 8,100: far above the 1/λ at which it settles, and safe for lgamma in float32."""


class EvidentialHead(Head):
    """Embeddings (batch, features) → α = β + evidence (batch, classes)."""

    def __init__(self, features: int, classes: int, prior: PriorKind = "learnt") -> None:
        super().__init__()
        self.linear, self.kind = nn.Linear(features, classes), prior
        self.prior_logits = nn.Parameter(torch.zeros(classes), requires_grad=prior in ("learnt", "printed"))

    @property
    def prior(self) -> Tensor:
        """β."""
        logits = self.prior_logits.float()
        return logits.exp() if self.kind == "printed" else len(logits) * logits.softmax(0)

    def begin(self, counts: Tensor) -> None:
        if self.kind == "inverse":
            self.prior_logits.copy_(rarity_of(counts).log())

    def forward(self, embedding: Tensor) -> Tensor:
        return self.prior + levelled(self.linear(embedding)).exp()

    def read(self, features: Tensor) -> Reading:
        logits = levelled(self.linear(features))[None]
        return Reading(logits, self.prior + logits.exp())


def levelled(logits: Tensor) -> Tensor:
    """Log evidence, under a soft ceiling: ReLU evidence dies, and a bare exponential overflows."""
    return _LOG_CEILING - functional.softplus(_LOG_CEILING - logits.float())


def dirichlet_kl(alpha: Tensor, beta: Tensor) -> Tensor:
    """KL(Dir(α) ‖ Dir(β)) over the last axis (Eq. 7)."""
    total = alpha.sum(-1)
    normaliser = total.lgamma() - alpha.lgamma().sum(-1) - beta.sum(-1).lgamma() + beta.lgamma().sum(-1)
    return normaliser + ((alpha - beta) * (alpha.digamma() - total.digamma()[..., None])).sum(-1)


class ClassBalancedLoss(Loss):
    """Pooled ψ(α₀) − ψ(α_y) + λ·KL(Dir(α)‖Dir(β)), plus μ·KL(β/C ‖ η/Ση) with η_c = N/N_c.

    With `printed`, the last term is Eq. 5 as it stands, Σ β·log(β/η), whose least is at η/e.
    """

    rarity: Tensor

    def __init__(
        self,
        counts: Sequence[int],
        evidence_penalty: float = 0.01,
        prior_penalty: float = 0.01,
        weighting: Weighting = "pooled",
        printed: bool = False,
    ) -> None:
        super().__init__()
        if len(counts) < 2 or min(counts) < 1:
            raise ValueError("The loss needs at least two classes, each with a training example.")
        if evidence_penalty <= 0 or prior_penalty < 0:
            raise ValueError("λ must be positive, and μ must not be negative.")
        self.register_buffer("rarity", rarity_of(torch.tensor(list(counts), dtype=torch.float32)))
        self.evidence_penalty, self.prior_penalty = evidence_penalty, prior_penalty
        self.weighting, self.printed = weighting, printed

    def forward(self, alpha: Tensor, prior: Tensor, labels: Tensor, stage: Stage | None = None) -> Tensor:
        """α (batch, classes), β (classes,) and labels (batch,) → a scalar."""
        stage = stage or Stage()
        each = self.each(alpha.to(torch.promote_types(alpha.dtype, torch.float32)), prior, labels, stage)
        own, wanted = (values if self.printed else values / values.sum() for values in (prior, self.rarity))
        fit = averaged(each, labels, self.rarity, self.weighting)
        return fit + self.prior_penalty * (own * (own / wanted).log()).sum()

    def each(self, alpha: Tensor, prior: Tensor, labels: Tensor, stage: Stage) -> Tensor:
        misfit = alpha.sum(1).digamma() - alpha.gather(1, labels[:, None])[:, 0].digamma()
        return misfit + self.evidence_penalty * dirichlet_kl(alpha, prior)

    def of(self, head: Head, features: Tensor, labels: Tensor, stage: Stage) -> Tensor:
        return self(head(features), cast(EvidentialHead, head).prior, labels, stage)
