"""The methods that are compared on episodes, with the paper's ablations."""

from collections.abc import Callable, Sequence
from functools import partial

from torch import nn

from uqcore.methods.baselines import Baseline, DropoutProtoNet, LinearProbe, ProtoNet
from uqcore.methods.metric import MetricLearner
from uqcore.methods.priors import Priors
from uqcore.methods.prototypes import Variant
from uqcore.records import InputError

CONTESTANTS: dict[str, Callable[[], MetricLearner | Baseline]] = {
    "bayesian": MetricLearner,
    "protonet": ProtoNet,
    "mc-dropout": DropoutProtoNet,
    "linear-probe": LinearProbe,
    "no-covariance": partial(MetricLearner, Variant(covariance=False)),
    "no-uncertain-distance": partial(MetricLearner, Variant(in_distance=False)),
    "deterministic-prototypes": partial(MetricLearner, Variant(uncertain=False)),
    "expected-distance": partial(MetricLearner, Variant(expected=True)),
    "as-printed": partial(MetricLearner, Variant(printed=True)),
}
USUAL = tuple(CONTESTANTS)[:4]
UNTUNED = ("expected-distance", "as-printed")
"""Other readings of Eq. 9, which take the learner's own prior."""
TUNED = tuple(name for name in CONTESTANTS if name not in UNTUNED)


def contestants(names: Sequence[str], priors: Priors) -> nn.ModuleDict:
    found = nn.ModuleDict()
    for name in names:
        if name not in CONTESTANTS:
            raise InputError(f"There is no few-shot method '{name}'. Choose from {', '.join(CONTESTANTS)}.")
        found[name] = CONTESTANTS[name]()
        priors.restore("bayesian" if name in UNTUNED else name, found[name])
    return found
