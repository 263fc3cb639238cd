"""The small network that is trained where the encoder is not: on frozen features, or on a table's columns."""

import torch
from torch import Tensor, nn


class Neck(nn.Module):
    """(batch, given) with NaN where missing → (batch, features)."""

    features = 128
    centre: Tensor
    gain: Tensor

    def __init__(self, given: int) -> None:
        super().__init__()
        self.centre, self.gain = nn.Buffer(torch.zeros(given)), nn.Buffer(torch.ones(given))
        self.layers = nn.Sequential(
            nn.Dropout(0.4 if given > 100 else 0.05), nn.Linear(given, self.features), nn.GELU(), nn.Dropout(0.1)
        )

    def begin(self, given: Tensor) -> None:
        """Take the scale of each feature from training rows."""
        self.centre = given.nanmean(0).nan_to_num()
        spread = (given - self.centre).square().nanmean(0).nan_to_num().sqrt()
        self.gain = 1 / (spread + 0.05 * spread.median() + 1e-4).clamp(min=0.01 * spread.max())

    def standardised(self, given: Tensor) -> Tensor:
        return ((given - self.centre) * self.gain).nan_to_num()

    def forward(self, given: Tensor) -> Tensor:
        return self.layers(self.standardised(given))
