"""The encoder for single beats of fixed length."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn

from uqcore.cases.beats import SAMPLES
from uqcore.encoders.base import Encoder
from uqcore.encoders.fcn import FCN, jitter
from uqcore.records import Recipe


class BeatEncoder(Encoder):
    """`wave` (batch, 1, SAMPLES) → (batch, features)."""

    explained = "wave"

    def __init__(self, recipe: Recipe, pretrained: bool) -> None:
        super().__init__(recipe, pretrained)
        self.fcn = FCN(1, recipe.width, SAMPLES, bins=12)
        self.dropout = nn.Dropout(0.4)
        self.features = self.fcn.features

    def baseline(self, inputs: Mapping[str, Tensor]) -> Tensor:
        return torch.zeros_like(inputs["wave"])

    def last_stage(self) -> nn.Module:
        return self.fcn.last_stage

    def forward(self, inputs: Mapping[str, Tensor]) -> tuple[Tensor, Tensor]:
        wave = inputs["wave"]
        if self.training:
            wave = jitter(wave, 1.5) + 0.07 * torch.randn_like(wave)
        features = self.fcn(wave)
        return self.dropout(features), features
