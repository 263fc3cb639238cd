"""Gaussian class prototypes from a few examples (Frenken, Eq. 5 to 9), for any number of episodes at once.

A class's cases spread as S = UUᵀ + diag(σ²), and its prototype is unsure by V = S/(κ + examples). All work is in
coordinates in which diag(σ²) is the identity, and through the examples' own n×n Gram matrix (Woodbury).
"""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

MOST_FACTORS = 256
"""Examples past this many still move the means, and no longer the covariance."""


class Beliefs(NamedTuple):
    """What the prior holds for one support set. Each is (episodes,), on a log or logit scale."""

    strength: Tensor
    """κ: how many examples the prior on a prototype is worth."""
    evenness: Tensor
    """How far the variances of the features are drawn together."""
    contrast: Tensor
    """How much more a feature's variance within classes counts than that between them."""
    power: Tensor
    """How far small variances are trusted."""
    pooled: Tensor
    """The weight of every example in each class's U."""
    own: Tensor
    """The added weight of the class's own."""
    apart: Tensor
    """How much of the scatter between classes is taken for chance. With one example a class there is no other."""
    width: Tensor
    """λ, the size of the diagonal."""
    tails: Tensor
    """Student's degrees of freedom, per feature."""
    scale: Tensor
    none_slope: Tensor
    none_distance: Tensor
    none_bias: Tensor


_START = (0.0, -3.0, 0.8, 0.0, 1.0, -0.5, -1.0, 0.0, -1.0, -0.4, 0.0, 0.0, 0.0)
"""The Beliefs of a prior that has learnt nothing."""
_SUMMARIES = 7


class Prior(nn.Module):
    """Beliefs as a linear function of a support set's summary, so that one prior suits any number of features."""

    def __init__(self) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.zeros(len(_START), _SUMMARIES))

    def forward(self, summary: Tensor) -> Beliefs:
        return Beliefs(*(summary @ self.weight.T + summary.new_tensor(_START)).clamp(-9, 9).unbind(1))


@dataclass(frozen=True)
class Variant:
    """Which of the learner's parts are in use. The default is all of them."""

    covariance: bool = True
    """Without it, S is diagonal."""
    in_distance: bool = True
    """Without it the distance is Euclidean, to the posterior means."""
    uncertain: bool = True
    """Without it, a prototype is its examples' mean."""
    expected: bool = False
    """Eq. 9's expected distance, which adds tr(S⁻¹V)."""
    printed: bool = False
    """Eq. 9 as printed, with no scale and no log-determinant."""


WHOLE = Variant()


@dataclass(frozen=True)
class Prototypes:
    """The variational posterior. A last class with no example stands for "none of these"."""

    centre: Tensor
    """(episodes, 1, features)."""
    spread: Tensor
    """(episodes, 1, features): σ."""
    means: Tensor
    """(episodes, classes + 1, features): μ, less the centre and over σ."""
    factors: Tensor
    """(episodes, k, features), and with `weights` (episodes, classes + 1, k): U = factorsᵀ · diag(weights)."""
    weights: Tensor
    inner: Tensor
    """(episodes, classes + 1, k, k): the Cholesky factor of I + UᵀU."""
    unsure: Tensor
    """(episodes, classes + 1): V ÷ S."""
    scale: Tensor
    beliefs: Beliefs
    variant: Variant

    @property
    def log_volume(self) -> Tensor:
        """(episodes, classes + 1): log|S|, less the part that all classes share."""
        return 2 * self.inner.diagonal(dim1=2, dim2=3).log().sum(2)

    def standardised(self, cases: Tensor) -> Tensor:
        return torch.addcmul(-self.centre / self.spread, cases, 1 / self.spread)  # In one pass over the cases.

    def distances(self, cases: Tensor, seen: Tensor | None = None) -> Tensor:
        """(episodes, cases, features) → (episodes, cases, classes + 1): Eq. 7. A feature not `seen` adds nothing."""
        both, k = torch.cat([self.factors, self.means], 1), self.factors.shape[1]
        if seen is None:
            scaled = self.standardised(cases)
            lengths, shadows = self.means.square().sum(2)[:, None], (self.means @ self.factors.mT)[..., None]
        else:
            scaled = self.standardised(cases.nan_to_num()) * seen
            lengths = seen @ self.means.square().mT
            shadows = (self.means[:, :, None] * self.factors[:, None]) @ seen.mT[:, None]
        products = both @ scaled.mT
        plain = torch.linalg.vector_norm(scaled, dim=2, keepdim=True).square() - 2 * products[:, k:].mT + lengths
        along = self.weights[..., None] * (products[:, None, :k] - shadows)
        explained = torch.linalg.solve_triangular(self.inner, along, upper=False).square().sum(2)
        return (plain - explained.mT).clamp(min=0)

    def log_density(self, distances: Tensor, observed: Tensor) -> Tensor:
        """Student's t about N(μ, S + V), less a term that all classes share. `observed` counts a case's features."""
        features, widened = self.means.shape[2], 1 + self.unsure[:, None]
        if self.variant.printed or self.variant.expected:
            distances, widened = distances + observed * self.unsure[:, None], torch.ones_like(widened)
        if self.variant.printed:
            return -distances
        freedom = (features * self.beliefs.tails.exp())[:, None, None]
        volume = observed * (widened.log() + self.log_volume[:, None] / features)
        return -((freedom + observed) * (distances / (widened * freedom)).log1p() + volume) / 2

    def judge(self, cases: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Logits (episodes, cases, classes); the log odds of "none of these"; and the log distance per feature."""
        seen = _seen(cases)
        distances = self.distances(cases, seen)
        observed = cases.new_full((1, 1, 1), cases.shape[2]) if seen is None else seen.sum(2, keepdim=True)
        logits = self.log_density(distances, observed)
        logits = (logits[..., :-1] - logits[..., -1:]) * self.scale[:, None, None]
        nearest, features = distances[..., :-1].amin(2) + 0.1, cases.shape[2] + 0.1
        far = (nearest / (observed[..., 0] + 0.1)).log()
        none = (
            self.beliefs.none_bias[:, None]
            + self.beliefs.none_distance[:, None] * far.clamp(-3, 3)
            - self.beliefs.none_slope.exp()[:, None] * logits.logsumexp(2)
        )
        # A missing feature counts as an ordinary one, or a case with one filled cell would often seem foreign.
        return logits, none, ((nearest + cases.shape[2] - observed[..., 0]) / features).log()


def _seen(cases: Tensor) -> Tensor | None:
    """1 for each feature that is not NaN, or None where none is missing, which saves most of the work."""
    return (~cases.isnan()).to(cases.dtype) if cases.sum().isnan() else None


def infer(support: Tensor, member: Tensor, prior: Prior, variant: Variant = WHOLE) -> Prototypes:
    """The posterior that maximises the ELBO, which for a Gaussian prior and likelihood has a closed form.

    `support` is (episodes, n, features), with NaN for a missing cell. `member` (episodes, n, classes) says how many
    examples of each class a row counts as: 1 or 0, or any weight for a row that states prior knowledge.
    """
    features, used = support.shape[2], (member.sum(2, keepdim=True) > 0).to(support.dtype)
    counts = member.sum(1)
    present = (counts > 0).to(support.dtype)
    if (seen := _seen(support)) is None:
        told = counts[..., None]
    else:
        support, told = support.nan_to_num(), member.mT @ seen
    known = (told > 0).to(support.dtype)
    averages = member.mT @ support / told.clamp(min=1e-9)
    centre = (averages * known).sum(1, keepdim=True) / known.sum(1, keepdim=True).clamp(min=1)
    averages = (averages - centre) * known
    belongs = (member > 0).to(support.dtype)
    own_average = belongs @ averages
    residuals = (support - centre - own_average) * (used if seen is None else used * seen)

    rows, classes = used.sum((1, 2)), present.sum(1)
    spare, shots = rows - classes, rows.clamp(min=1) / classes.clamp(min=1)
    within = residuals.square().sum(1, keepdim=True)
    between = belongs.sum(1, keepdim=True) @ averages.square()
    variance = (within + between) / (rows - 1).clamp(min=1)[:, None, None]
    usual = variance.mean(2, keepdim=True) + 1e-12
    with torch.no_grad():
        summary, breadth = _summarise(residuals + own_average, within, between, used, classes, variance + 0.1 * usual)
    beliefs = prior(summary)

    def each(values: Tensor) -> Tensor:
        return values[:, None, None]

    scatter = each(beliefs.contrast.exp()) * within + between
    shape = (scatter / (scatter.mean(2, keepdim=True) + 1e-12) + each(beliefs.evenness.exp())) ** each(
        2 * beliefs.power.sigmoid()
    )
    shape = shape if variant.in_distance else torch.ones_like(shape)
    # Examples that are all alike say nothing of the scale, and any will do.
    chance = ((within + variance) / shape).mean(2, keepdim=True) + (usual <= 1e-12)
    spread = (shape * chance / each(spare + 1) * each(beliefs.width.exp())).sqrt()

    strength = (beliefs.strength - summary[:, 4]).exp()[:, None]
    counts = functional.pad(counts, (0, 1))
    unsure = 1 / (strength + counts)
    trust = counts * unsure if variant.uncertain else (counts > 0).to(support.dtype)
    means = functional.pad(averages, (0, 0, 0, 1)) * trust[..., None] / spread

    k = MOST_FACTORS if variant.covariance and variant.in_distance else 0
    factors = (residuals[:, :k] + each(beliefs.apart.sigmoid()) * own_average[:, :k]) / spread
    share = beliefs.pooled.exp() * breadth / features / (1 + rows.clamp(max=MOST_FACTORS) / breadth)
    own = functional.pad(belongs[:, :k].mT, (0, 0, 0, 1)) * each(beliefs.own.exp())
    weights = (each(share / breadth) * (1 + own)).sqrt()
    inner = weights[..., None] * (factors @ factors.mT)[:, None] * weights[:, :, None]
    inner = torch.linalg.cholesky(inner + torch.eye(inner.shape[2], device=inner.device))
    scale = torch.ones_like(shots) if variant.printed else beliefs.scale.exp() * breadth / features
    unsure = unsure if variant.uncertain else torch.zeros_like(unsure)
    return Prototypes(centre, spread, means, factors, weights, inner, unsure, scale, beliefs, variant)


def _summarise(
    centred: Tensor, within: Tensor, between: Tensor, used: Tensor, classes: Tensor, variance: Tensor
) -> tuple[Tensor, Tensor]:
    """(episodes, _SUMMARIES) for the prior, and the number of independent features that the support set is worth."""
    features, rows = centred.shape[2], used.sum((1, 2))
    spare, shots = rows - classes, rows.clamp(min=1) / classes.clamp(min=1)

    centred, used = centred[:, :MOST_FACTORS], used[:, :MOST_FACTORS]
    gram, count = (centred / variance) @ centred.mT, used.sum((1, 2)).clamp(min=2)
    trace = gram.diagonal(dim1=1, dim2=2).sum(1) + 1e-9
    # n points in a space of b directions have tr(G²)/tr(G)² ≈ 1/(n − 1) + 1/b.
    excess = (gram.square().sum((1, 2)) / trace.square() - 1 / (count - 1)).clamp(min=1 / features)
    breadth = count / ((count - 2) * excess + 2 / math.sqrt(features))

    # The variance between classes over that within them, by Fisher's F.
    ratio = (between / variance).sum((1, 2)) / ((within / variance).sum((1, 2)) + 1e-3 * features)
    separation = (ratio * spare / (classes - 1).clamp(min=1) - 1).clamp(min=0) / shots
    reliable = spare / (spare + 2)
    columns = [
        torch.ones_like(rows),
        reliable - 0.5,
        (shots / 4).log().clamp(max=2.5) / 2,
        (breadth / 20).log().clamp(-2.5, 2.5),
        reliable * ((separation + 0.04).log().clamp(max=3) + 2) - 2,
        (breadth / features).log().clamp(min=-6) / 3 + 1,
        (classes.clamp(2, 12) / 4).log(),
    ]
    return torch.stack(columns, 1), breadth


def elbo(prototypes: Prototypes, support: Tensor, member: Tensor) -> Tensor:
    """Eq. 6 for each episode, per example and feature, from one reparameterised sample of each prototype."""
    (episodes, classes, features), k = prototypes.means.shape, prototypes.factors.shape[1]
    low_rank = (prototypes.weights * torch.randn(episodes, classes, k, device=support.device)) @ prototypes.factors
    drawn = prototypes.means + prototypes.unsure.sqrt()[..., None] * (low_rank + torch.randn_like(low_rank))
    sampled = replace(prototypes, means=drawn)
    volume = prototypes.log_volume[:, None] + 2 * prototypes.spread.log().sum(2, keepdim=True)
    observed = (~support.isnan()).sum(2, keepdim=True)
    distances = sampled.distances(support, _seen(support))
    likelihood = -(member * (distances + volume * observed / features)[..., :-1]).sum((1, 2)) / 2

    # The prior is N(centre, S/κ), and V is a multiple of S too, so their divergence is cheap.
    strength = 1 / prototypes.unsure[:, -1:]
    narrowed = strength * prototypes.unsure
    moved = strength * prototypes.distances(prototypes.centre)[:, 0]
    divergence = (features * (narrowed - 1 - narrowed.log()) + moved).sum(1) / 2
    return (likelihood - divergence) / (member.sum((1, 2)).clamp(min=1) * features)
