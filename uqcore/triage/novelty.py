"""How unlike the training data a case is.

Total evidence settles near 1/λ however foreign the input, so rejection rests on distance and not on the Dirichlet.
Each measure fits a reference, which is a few arrays that a bundle stores, and gives distances from it.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

Reference = Mapping[str, np.ndarray]

NEIGHBOURS = 3
_REFERENCE_ROWS, _REFERENCE_VALUES = 2000, 600_000
"""The most rows, for speed, and the most values, for a bundle's size."""
_BLOCK = 4096
_RIDGE = 0.05


@dataclass(frozen=True)
class Measure:
    fit: Callable[[np.ndarray, np.ndarray, int], Reference]
    """From training embeddings, their labels and a seed."""
    distance: Callable[[np.ndarray, Reference], np.ndarray]


def _on_sphere(embeddings: np.ndarray) -> np.ndarray:
    return embeddings / np.maximum(np.linalg.norm(embeddings, axis=1, keepdims=True), 1e-12)


def _choose_neighbours(embeddings: np.ndarray, label: np.ndarray, seed: int) -> Reference:
    """A sample in which rare classes keep their place."""
    chance = np.bincount(label)[label] ** -0.5
    size = min(len(label), _REFERENCE_ROWS, _REFERENCE_VALUES // embeddings.shape[1])
    chosen = np.random.default_rng(seed).choice(len(label), size, replace=False, p=chance / chance.sum())
    return {"reference": _on_sphere(embeddings[chosen])}


def _to_neighbours(embeddings: np.ndarray, reference: Reference) -> np.ndarray:
    """The mean cosine distance to the nearest few."""
    known = reference["reference"]
    nearest = min(NEIGHBOURS, len(known))
    blocks = np.array_split(_on_sphere(embeddings), -(-len(embeddings) // _BLOCK))
    return np.concatenate([1 - np.partition(block @ known.T, -nearest)[:, -nearest:].mean(1) for block in blocks])


def _fit_gaussian(embeddings: np.ndarray, label: np.ndarray, seed: int) -> Reference:
    mean, spread = embeddings.mean(0), embeddings.std(0)
    spread = spread + 0.01 * np.median(spread) + 1e-4
    scaled = ((embeddings - mean) / spread).astype(float)
    # With few rows the covariance is mostly chance, so it is drawn further towards the identity.
    ridge = max(_RIDGE, 0.2 * scaled.shape[1] / len(scaled))
    variances, axes = np.linalg.eigh(scaled.T @ scaled / len(scaled))
    return {"mean": mean, "spread": spread, "whitening": (axes / np.sqrt(variances + ridge)).astype(np.float32)}


def _to_gaussian(embeddings: np.ndarray, reference: Reference) -> np.ndarray:
    """The Mahalanobis distance, per dimension."""
    # einsum keeps to this thread: a BLAS pool would go on spinning against torch's after so small a product.
    whitened = np.einsum("ij,jk->ik", (embeddings - reference["mean"]) / reference["spread"], reference["whitening"])
    return np.sqrt((whitened**2).mean(1))


MEASURES = {"neighbours": Measure(_choose_neighbours, _to_neighbours), "gaussian": Measure(_fit_gaussian, _to_gaussian)}
