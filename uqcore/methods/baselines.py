"""What the metric learner is compared with on episodes. Each gets the same features, and learns its temperature."""

from typing import cast

import torch
from torch import Tensor, nn
from torch.nn import functional

from uqcore.methods.metric import Answer, Parts, query_loss
from uqcore.methods.softmax import PASSES

_NEWTON_STEPS, _DROPPED = 25, 0.3


class Baseline(nn.Module):
    """Its settings depend on the kinds of part and on the number of shots, as the learner's beliefs do."""

    settings = 1

    def __init__(self) -> None:
        super().__init__()
        kinds = ("embedding", "columns", "embedding+columns")
        self.tuned = nn.ParameterDict({kind: torch.zeros(self.settings, 3) for kind in kinds})

    def forward(self, support: Parts, member: Tensor, query: Parts) -> Answer:
        used = (member.sum(2, keepdim=True) > 0).float()
        shots = member.sum((1, 2)) / member.shape[2]
        summary = torch.stack([torch.ones_like(shots), (shots / 4).log(), 1 / shots - 0.25])
        settings = (self.tuned["+".join(support)] @ summary)[..., None, None]
        pairs = [self.centred(support[kind], query[kind], used, settings) for kind in support]
        examples, cases = (torch.cat(each, 2) if each[1:] else each[0] for each in zip(*pairs, strict=True))
        return Answer(self.logits(examples, member, cases, settings))

    def centred(self, examples: Tensor, cases: Tensor, used: Tensor, settings: Tensor) -> tuple[Tensor, Tensor]:
        """About the examples' mean, which a missing cell takes, and scaled so that an example's length is about 1."""
        centre = (examples * used / used).nanmean(1, keepdim=True)
        examples, cases = (examples - centre).nan_to_num() * used, (cases - centre).nan_to_num_()
        variance = examples.square().sum(1, keepdim=True) / used.sum(1, keepdim=True) + 1e-12
        gain = self.gain(variance / variance.mean(2, keepdim=True), settings)
        gain = gain / (gain.square() * variance).sum(2, keepdim=True).sqrt()
        return examples * gain, cases.mul_(gain)

    def gain(self, variance: Tensor, settings: Tensor) -> Tensor:
        return torch.ones_like(variance[..., :1])

    def logits(self, examples: Tensor, member: Tensor, cases: Tensor, settings: Tensor) -> Tensor:
        raise NotImplementedError

    def loss(self, support: Parts, member: Tensor, query: Parts, labels: Tensor) -> Tensor:
        return query_loss(self(support, member, query), labels)


class ProtoNet(Baseline):
    """The squared Euclidean distance to each class's mean (Snell et al. 2017)."""

    def logits(self, examples: Tensor, member: Tensor, cases: Tensor, settings: Tensor) -> Tensor:
        means = member.mT @ examples / member.sum(1)[..., None]
        return (2 * cases @ means.mT - means.square().sum(2)[:, None]) * settings[0].exp()


class DropoutProtoNet(Baseline):
    """MC dropout: ProtoNet's mean probabilities over passes that each drop other features."""

    def logits(self, examples: Tensor, member: Tensor, cases: Tensor, settings: Tensor) -> Tensor:
        draws = torch.rand(PASSES, 1, examples.shape[2], generator=torch.Generator().manual_seed(0))
        means = (member.mT @ examples / member.sum(1)[..., None])[:, None]
        masked = means * (draws > _DROPPED).to(means) / (1 - _DROPPED)
        closeness = 2 * cases @ masked.flatten(1, 2).mT - (masked * means).sum(3).flatten(1)[:, None]
        return (closeness * settings[0].exp()).unflatten(2, (PASSES, -1)).log_softmax(3).logsumexp(2)


class LinearProbe(Baseline):
    """Logistic regression. Its penalty is tuned too, and how far the features are standardised."""

    settings = 3

    def gain(self, variance: Tensor, settings: Tensor) -> Tensor:
        return (variance + 0.01) ** (-0.6 * (settings[2] + 1).sigmoid())

    def logits(self, examples: Tensor, member: Tensor, cases: Tensor, settings: Tensor) -> Tensor:
        weights = logistic_weights(examples @ examples.mT, member, (settings[1].clamp(min=-2) - 2).exp())
        return cases @ (examples.mT @ weights) * settings[0].exp()


def logistic_weights(gram: Tensor, member: Tensor, penalty: Tensor) -> Tensor:
    """Each example's weight for each class, by Newton steps under Böhning's fixed bound on the curvature."""
    step = torch.linalg.inv(gram / 2 + penalty * torch.eye(gram.shape[1], device=gram.device))
    weights, used = torch.zeros_like(member), member.sum(2, keepdim=True)
    for _ in range(_NEWTON_STEPS):
        weights = weights + step @ (member - used * functional.softmax(gram @ weights, 2) - penalty * weights)
    return cast(Tensor, weights)
