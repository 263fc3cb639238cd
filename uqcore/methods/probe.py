"""A second opinion from the early stages of a fine-tuned network.

On a few thousand pictures the last stage learns its training set by heart, and is then sure of its mistakes. A linear
model on colour and texture cannot do that, and errs on other cases.
"""

import warnings

import numpy as np
import torch
from torch import Tensor, nn
lazy from sklearn.linear_model import LogisticRegression

_OWN_WEIGHT = 0.5


class Probe(nn.Linear):
    """Shares out the head's evidence again, and leaves its total as it was."""

    @classmethod
    def fit(cls, embeddings: np.ndarray, label: np.ndarray, classes: int) -> Probe:
        mean, spread = embeddings.mean(0), embeddings.std(0) + 1e-3
        with warnings.catch_warnings(action="ignore"):
            fitted = LogisticRegression(alpha=1 / 0.03, class_weight="balanced", max_iter=300).fit(
                (embeddings - mean) / spread, label
            )
        # With two classes scikit-learn gives the second's row alone.
        rows = fitted.classes_[-len(fitted.coef_) :]
        probe = cls(embeddings.shape[1], classes)
        probe.weight.zero_()[rows] = torch.tensor(fitted.coef_, dtype=torch.float32)
        probe.bias.zero_()[rows] = torch.tensor(fitted.intercept_, dtype=torch.float32)
        probe.mean.copy_(torch.tensor(mean))
        probe.spread.copy_(torch.tensor(spread))
        return probe

    def __init__(self, features: int, classes: int) -> None:
        super().__init__(features, classes)
        self.requires_grad_(False)
        self.mean, self.spread = nn.Buffer(torch.zeros(features)), nn.Buffer(torch.ones(features))

    def revise(self, logits: Tensor, embedding: Tensor) -> Tensor:
        """Log evidence (members, batch, classes) → the same, revised."""
        shares = (_OWN_WEIGHT * logits + self((embedding - self.mean) / self.spread)).log_softmax(-1)
        return shares + logits.logsumexp(-1, keepdim=True)
