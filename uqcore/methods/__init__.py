"""Heads, losses and samplers. A method is a row that combines them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from uqcore.methods.base import Head, Loss, Weighting
from uqcore.methods.evidential import ClassBalancedLoss, EvidentialHead, PriorKind
from uqcore.methods.fisher import FisherLoss
from uqcore.methods.metric import JointLoss, PrototypeHead
from uqcore.methods.softmax import CrossEntropy, DeepClustering, DropoutHead, LinearHead
from uqcore.records import InputError, Recipe


@dataclass(frozen=True)
class Method:
    title: str
    head: Callable[[Mapping[str, int], int], Head]
    """From the width of each part of the features, and the number of classes."""
    loss: Callable[[Sequence[int], Recipe], Loss]
    sampling_power: float = 0
    """Rows are drawn in proportion to their class's size to minus this power: 1 is oversampling."""
    members: int = 1
    episodic: bool = False
    """A batch is examples from some groups, and then as many queries from the others."""


def _softmax(
    title: str,
    loss: Callable[[Sequence[int]], Loss] = CrossEntropy,
    head: type[LinearHead] = LinearHead,
    power: float = 0,
    members: int = 1,
) -> Method:
    return Method(
        title, lambda parts, classes: head(sum(parts.values()), classes), lambda counts, _: loss(counts), power, members
    )


def _evidential(
    title: str,
    weighting: Weighting,
    prior: PriorKind,
    power: float = 0,
    loss: type[ClassBalancedLoss] = ClassBalancedLoss,
) -> Method:
    return Method(
        title,
        lambda parts, classes: EvidentialHead(sum(parts.values()), classes, prior),
        lambda counts, recipe: loss(
            counts, recipe.evidence_penalty, recipe.prior_penalty, weighting, printed=prior == "printed"
        ),
        power,
    )


METHODS = {
    # Pooling weighs only the classes that a batch holds, so rare ones are drawn often enough to be in most batches.
    "class-balanced-edl": _evidential("Class-balanced EDL, as shipped", "pooled", "learnt", power=0.5),
    "bayesian-metric": Method(
        "Bayesian metric learner", PrototypeHead, lambda counts, _: JointLoss(counts), 1, episodic=True
    ),
    "softmax": _softmax("Softmax"),
    "weighted": _softmax("Weighted loss", lambda counts: CrossEntropy(counts, "inverse")),
    "oversampled": _softmax("Oversampling", power=1),
    "logit-adjusted": _softmax("Logit adjustment", lambda counts: CrossEntropy(counts, adjusted=True)),
    "sdc": _softmax("SDC, adapted", DeepClustering, power=1),
    "mc-dropout": _softmax("MC dropout with oversampling", head=DropoutHead, power=1),
    "ensemble": _softmax("Ensemble of 5 with oversampling", power=1, members=5),
    "edl": _evidential("Plain EDL", "plain", "uniform"),
    "edl-weighted": _evidential("EDL with a weighted loss", "inverse", "uniform"),
    "edl-oversampled": _evidential("EDL with oversampling", "plain", "uniform", power=1),
    "i-edl": _evidential("I-EDL", "plain", "uniform", loss=FisherLoss),
    "cb-edl": _evidential("Class-balanced EDL, as in the paper", "pooled", "learnt"),
    "cb-i-edl": _evidential("Class-balanced I-EDL", "pooled", "learnt", loss=FisherLoss),
    "cb-edl-inverse-prior": _evidential("Class-balanced EDL, prior fixed at η", "pooled", "inverse"),
    "cb-edl-uniform-prior": _evidential("Class-balanced EDL, prior fixed at 1", "pooled", "uniform"),
    "cb-edl-unpooled": _evidential("Class-balanced EDL, no pooling", "plain", "learnt"),
    "cb-edl-printed-prior": _evidential("Class-balanced EDL, prior as printed", "pooled", "printed"),
}


def method(name: str) -> Method:
    if name not in METHODS:
        raise InputError(f"There is no method '{name}'. Choose from {', '.join(METHODS)}.")
    return METHODS[name]
