"""What the Learn page's demonstrations compute, with the product's own networks, losses and rule."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import torch
from scipy.special import softmax
lazy from sleepecg import get_toy_ecg

from uqcore.cases.ecg.case import prepare
from uqcore.fewshot.inspection import layout
from uqcore.methods.metric import PrototypeHead
from uqcore.methods.network import FEATURES
from uqcore.metrics.outcomes import Outcomes, tally
from uqcore.metrics.predictions import matrix, named, shifted
from uqcore.model import Model
from uqcore.records import Assessment, Column, Layout, Recipe, Tracing
from uqcore.training.fitting import fit

_CENTRES = np.array([[0.0, 1.15], [-1.0, -0.6], [1.0, -0.6]])
_COMMON, _SPREAD, _CELLS = 300, 0.62, 48
REACH = 3.0
_BEAT_SECONDS = 17.86
"""A beat that passes through all three verdicts. Some go straight from accept to reject."""


@dataclass(frozen=True)
class Trained:
    points: np.ndarray
    label: np.ndarray
    grid: np.ndarray
    """(cells, cells, classes): the probabilities over the plane."""
    recall: np.ndarray
    """Of each class, on fresh points."""


def _points(sizes: list[int], seed: int) -> tuple[np.ndarray, np.ndarray]:
    noise = np.random.default_rng(seed).normal(0, _SPREAD, (3, max(_COMMON, *sizes), 2))
    points = np.concatenate([centre + own[:size] for centre, own, size in zip(_CENTRES, noise, sizes, strict=True)])
    return points.astype(np.float32), np.repeat(np.arange(3), sizes)


@lru_cache(256)
def trained_on_points(method: str, imbalance: int) -> Trained:
    """Two common classes, and a third that is `imbalance` times rarer."""
    points, label = _points([_COMMON, _COMMON, _COMMON // imbalance], 0)
    recipe = Recipe(
        takes="table",
        columns=(Column(name="x"), Column(name="y")),
        trunk="frozen",
        method=method,
        steps=70,
        batch=256,
        learning_rate=0.02,
        prior_penalty=0.1,
    )
    network = fit(recipe, {FEATURES: points}, label, 3)
    side = np.linspace(-REACH, REACH, _CELLS, dtype=np.float32)
    fresh, truth = _points([500] * 3, 1)
    alpha, logits, *_ = network.predict(
        {FEATURES: np.concatenate([fresh, np.stack(np.meshgrid(side, side), 2).reshape(-1, 2)])}
    )
    shares = softmax(logits, 1) if alpha is None else alpha / alpha.sum(1, keepdims=True)
    recall = np.bincount(truth, shares[: len(truth)].argmax(1) == truth) / 500
    return Trained(points, label, shares[len(truth) :].reshape(_CELLS, _CELLS, 3), recall)


def corrupted(model: Model, step: int) -> tuple[Assessment, int]:
    """A strip of the example ECG under that many steps of noise, most of it on one normal beat, and that beat."""
    samples, rate = get_toy_ecg()
    strip, clock = samples[150 * rate : 180 * rate].astype(float), np.arange(30 * rate) / rate
    noise = np.convolve(np.random.default_rng(0).normal(size=len(strip)), np.hanning(25) / 3, "same")
    noise *= step * (0.003 * step + 0.1 * np.exp(-(((clock - _BEAT_SECONDS) / 0.3) ** 2)))
    result = model.conclude(prepare(Tracing(strip + noise, rate, "II")))
    return result, int(((result.segments["start"] + result.segments["end"]) / 2 - _BEAT_SECONDS).abs().argmin())


def tightening(shots: int) -> tuple[Layout, Layout]:
    """Prototypes from that many of ten examples a class, and from all of them."""
    points, label = _points([10] * 3, 3)
    head = PrototypeHead({"columns": 2}, 3)
    head.finish(torch.tensor(points), torch.tensor(label))
    return layout(head, "columns", shots), layout(head, "columns")


def by_coverage(skin: Model, coverage: float) -> list[tuple[Outcomes, Outcomes]]:
    """The naive rule on the skin model's test cases: name the likeliest class, and accept the surest cases.

    For that rule and then the shipped one: the outcomes of all cases, and of melanomas.
    """
    rows = skin.heldout[(skin.heldout["split"] == "test") & ~shifted(skin.heldout)]
    shares, classes = matrix(rows, "p_", skin.policy.classes), skin.policy.classes
    sure = shares.max(1) >= np.quantile(shares.max(1), 1 - coverage)
    naive = rows.assign(finding=named(shares.argmax(1), classes), verdict=np.where(sure, "accept", "refer"))
    return [(tally(each, skin.policy.serious), tally(each, skin.policy.serious, "mel")) for each in (naive, rows)]
