"""The Bayesian metric learner (Frenken): prototypes for each part of a case, their joint loss, and their head."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple, cast

import torch
from torch import Tensor, nn
from torch.nn import functional

from uqcore.methods import priors
from uqcore.methods.base import Head, Loss, Reading, Stage
from uqcore.methods.prototypes import WHOLE, Prior, Prototypes, Variant, elbo, infer

Parts = Mapping[str, Tensor]
"""Features by kind, `embedding` or `columns`, each (episodes, rows, features). A missing part is all NaN."""
_ELBO_WEIGHT, _SHRINKING = 0.003, 0.002


class Answer(NamedTuple):
    logits: Tensor
    """(episodes, cases, classes)."""
    none: Tensor | None = None
    """(episodes, cases): the log odds of a class with no examples."""
    far: Tensor | None = None
    """(episodes, cases, parts): the log distance to the nearest prototype, NaN for a missing part."""


def has(part: Tensor) -> Tensor:
    """(episodes, rows, 1): whether any of the part is there."""
    missing = part.sum(2, keepdim=True).isnan()
    return ~part.isnan().all(2, keepdim=True) if missing.any() else ~missing


class MetricLearner(nn.Module):
    """The parts of a case are independent given its class, so their evidence adds, and a missing one adds none."""

    def __init__(self, variant: Variant = WHOLE) -> None:
        super().__init__()
        self.variant = variant
        self.priors = nn.ModuleDict({"embedding": Prior(), "columns": Prior()})
        self.overlap = nn.Parameter(torch.zeros(()))
        """How far two parts tell the same thing, so that their sum would count it twice."""

    def prototypes(self, support: Parts, member: Tensor) -> dict[str, Prototypes]:
        return {
            kind: infer(part, member * has(part), cast(Prior, self.priors[kind]), self.variant)
            for kind, part in support.items()
        }

    def answer(self, prototypes: Mapping[str, Prototypes], query: Parts) -> Answer:
        judged = zip(*(prototypes[kind].judge(part) for kind, part in query.items()), strict=True)
        logits, none, far = (torch.stack(each, -1) for each in judged)
        present = torch.cat([has(part) for part in query.values()], 2)
        weight = present.sum(2).clamp(min=1) ** -self.overlap
        even = -math.log(logits.shape[2])
        return Answer(
            logits.sum(3) * weight[..., None],
            ((none - even) * present).sum(2) * weight + even,
            far.masked_fill(~present, torch.nan),
        )

    def forward(self, support: Parts, member: Tensor, query: Parts) -> Answer:
        return self.answer(self.prototypes(support, member), query)

    def loss(self, support: Parts, member: Tensor, query: Parts, labels: Tensor) -> Tensor:
        """The metric loss on the queries, the ELBO of the examples and a regulariser (Section 4.3)."""
        prototypes = self.prototypes(support, member)
        slopes = sum(cast(Prior, self.priors[kind]).weight[:, 1:].square().sum() for kind in support)
        loss = query_loss(self.answer(prototypes, query), labels) + _SHRINKING * slopes
        if self.variant == WHOLE:
            bound = sum(elbo(prototypes[kind], part, member * has(part)).mean() for kind, part in support.items())
            loss = loss - _ELBO_WEIGHT * bound
        return loss


def query_loss(answer: Answer, labels: Tensor) -> Tensor:
    """`labels` is (cases,), with -1 for a class that has no examples."""
    known = labels >= 0
    loss = functional.cross_entropy(answer.logits[:, known].mT, labels[known].expand(len(answer.logits), -1))
    if answer.none is None or known.all():
        return loss
    return loss + 0.3 * functional.binary_cross_entropy_with_logits(
        answer.none, (~known).float().expand_as(answer.none)
    )


class PrototypeHead(Head):
    """Keeps the examples' features, and infers the prototypes from them when it is loaded."""

    support: Tensor
    member: Tensor
    none_scaling: Tensor
    usually_far: Tensor

    def __init__(self, parts: Mapping[str, int], classes: int) -> None:
        super().__init__()
        self.widths, self.learner = dict(parts), MetricLearner()
        priors.shipped().restore("bayesian", self.learner)
        self.support = nn.Buffer(torch.zeros(0, sum(parts.values())))
        self.member = nn.Buffer(torch.zeros(0, classes))
        self.none_scaling = nn.Buffer(torch.tensor([1.0, 0.0]))
        self.usually_far = nn.Buffer(torch.tensor([[0.0], [1.0]]).repeat(1, len(parts)))
        """The mean and spread of each part's log distance, for examples that were held out."""
        self.inferred: dict[str, Prototypes] = {}
        self.register_load_state_dict_pre_hook(_make_room)

    def split(self, features: Tensor) -> dict[str, Tensor]:
        """(rows, features) → the parts of one episode."""
        return dict(zip(self.widths, features[None].float().split(list(self.widths.values()), 2), strict=True))

    def adopt(self, support: Tensor, member: Tensor) -> None:
        self.support, self.member = support.half().float(), member.half().float()  # As a bundle stores them.
        self.settle()

    def finish(self, features: Tensor, labels: Tensor) -> None:
        self.adopt(features, functional.one_hot(labels, self.member.shape[1]))

    def settle(self) -> None:
        with torch.no_grad():
            self.inferred = self.learner.prototypes(self.split(self.support), self.member[None])

    def read(self, features: Tensor) -> Reading:
        return self.reading(self.learner.answer(self.inferred, self.split(features)))

    def reading(self, answer: Answer) -> Reading:
        novelty = (cast(Tensor, answer.far)[0] - self.usually_far[0]) / self.usually_far[1]
        none = (cast(Tensor, answer.none)[0] * self.none_scaling[0] + self.none_scaling[1]).sigmoid()
        return Reading(answer.logits, None, {"novelty": novelty.nan_to_num(-9).amax(1), "unfamiliarity": none})


def _make_room(head: PrototypeHead, state: Mapping[str, Tensor], prefix: str, *_: object) -> None:
    rows = len(state[f"{prefix}support"])
    head.support, head.member = (each.new_empty(rows, each.shape[1]) for each in (head.support, head.member))


class JointLoss(Loss):
    """On a batch whose first half gives the examples and whose second half is asked about."""

    def __init__(self, counts: Sequence[int]) -> None:
        super().__init__()
        self.classes = len(counts)

    def of(self, head: Head, features: Tensor, labels: Tensor, stage: Stage) -> Tensor:
        head, half = cast(PrototypeHead, head), len(labels) // 2
        member = functional.one_hot(labels[:half], self.classes).float()[None]
        return head.learner.loss(head.split(features[:half]), member, head.split(features[half:]), labels[half:])
