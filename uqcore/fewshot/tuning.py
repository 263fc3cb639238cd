"""Episodic training on other data sets: the learner's prior, and the same for each baseline's settings."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import cast

import numpy as np
import torch
from torch import Tensor, nn

from uqcore import bundle
from uqcore.data import episodes
from uqcore.fewshot.cohort import Pool, Reading, sampled_cohort
from uqcore.fewshot.contestants import TUNED, contestants
from uqcore.methods import priors
from uqcore.methods.metric import MetricLearner
from uqcore.methods.priors import Priors
from uqcore.records import InputError, Progress, Recipe
from uqcore.training.loop import descend

STEPS = 1500
_SHOTS = (1, 1, 1, 2, 3, 5, 5, 5, 10, 10, 20)
_WAYS = (2, 3, 5, 5, 5, 5, 8)


@dataclass(frozen=True)
class Source:
    pool: Pool
    weight: float = 1.0


class _Contest(nn.Module):
    def __init__(self, methods: nn.ModuleDict, sources: Sequence[Source]) -> None:
        super().__init__()
        self.methods, self.sources = methods, sources
        self.chances = np.array([source.weight for source in sources]) / sum(source.weight for source in sources)
        self.shots = [
            [shots for shots in _SHOTS if len(episodes.eligible(source.pool.label, source.pool.group, shots)) > 1]
            for source in sources
        ]
        if not all(self.shots):
            raise InputError("Each data set needs two classes with two patients each.")

    def forward(self, step: int, rng: np.random.Generator, share: slice) -> Tensor:
        index = rng.choice(len(self.sources), p=self.chances)
        pool, shots = self.sources[index].pool, int(rng.choice(self.shots[index]))
        ways = int(rng.choice(_WAYS))
        drawn = next(episodes.draw(pool.label, pool.group, ways, shots, [max(2, 8 // shots)], rng, 8))
        support, member, query, labels = pool.tensors(drawn, next(self.parameters()).device)
        if rng.random() < 0.3:  # Users have more examples of some classes than of others.
            kept = np.arange(shots) < rng.integers(1, shots + 1, (*drawn.classes.shape, 1))
            member = member * torch.tensor(kept.reshape(len(member), -1, 1), device=member.device)
        methods = cast(list[MetricLearner], self.methods.values())
        return torch.stack([method.loss(support, member, query, labels) for method in methods]).sum()


def learn_priors(
    sources: Mapping[str, Source],
    start: Priors | None = None,
    names: Sequence[str] = TUNED,
    steps: int = STEPS,
    progress: Progress | None = None,
) -> Priors:
    methods = contestants(names, start or Priors())
    recipe = Recipe(takes="episodes", steps=steps, learning_rate=0.01 if start else 0.04, weight_decay=0, clip=3.0)
    descend(_Contest(methods, list(sources.values())), recipe, None, progress, "Tuning")
    learnt = {
        name: {key: value.cpu().double().round(decimals=3).tolist() for key, value in method.state_dict().items()}
        for name, method in methods.items()
    }
    return Priors(tuned_on=(*(start.tuned_on if start else ()), *sources), methods=learnt)


def tune(
    manifests: Sequence[str | Path],
    out: str | Path,
    *,
    reading: Reading | None = None,
    steps: int = STEPS,
    progress: Progress | None = None,
) -> Priors:
    """Carry the shipped prior on with episodes from these manifests, and write it for `build` and `evaluate`."""
    if Path(out).exists():
        raise InputError(f"{out} exists. Choose another name for --out.")
    bundle.check_destination(Path(out).parent, overwrite=True)
    Path(out).parent.mkdir(parents=True, exist_ok=True)
    sources = {
        "/".join(Path(each).resolve().parts[-2:]): Source(
            Pool.of(sampled_cohort(each, reading or Reading(), 200, progress))
        )
        for each in manifests
    }
    learnt = learn_priors(sources, priors.shipped(), steps=steps, progress=progress)
    Path(out).write_text(learnt.model_dump_json() + "\n", encoding="utf-8")
    return learnt
