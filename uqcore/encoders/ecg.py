"""The encoder for a beat within a recording: its shape against the patient's typical beat, and its timing."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn
from torch.nn import functional

from uqcore.cases.ecg.rhythm import CONTEXT
from uqcore.cases.ecg.shapes import P_WAVE, QRS, SAMPLES, T_WAVE
from uqcore.encoders.base import Encoder
from uqcore.encoders.fcn import FCN, jitter
from uqcore.records import Recipe

_COMPARISONS = 10


class EcgEncoder(Encoder):
    """`wave` (batch, 2, SAMPLES), the beat and the typical beat, and `context` (batch, CONTEXT) → (batch, features)."""

    explained, own_channels = "wave", 1

    def __init__(self, recipe: Recipe, pretrained: bool) -> None:
        super().__init__(recipe, pretrained)
        width = recipe.width
        self.features = 4 * width
        self.fcn = FCN(3, width, SAMPLES, bins=6)
        self.shape = nn.Sequential(nn.Dropout(0.2), nn.Linear(self.fcn.features, width), nn.ReLU())
        self.mix = nn.Sequential(
            nn.Linear(width + _COMPARISONS + CONTEXT, 8 * width),
            nn.SiLU(),
            nn.Dropout(0.1),
            nn.Linear(8 * width, self.features),
            nn.SiLU(),
        )

    def baseline(self, inputs: Mapping[str, Tensor]) -> Tensor:
        """The patient's typical beat."""
        return inputs["wave"][:, [1, 1]]

    def last_stage(self) -> nn.Module:
        return self.fcn.last_stage

    def forward(self, inputs: Mapping[str, Tensor]) -> tuple[Tensor, Tensor]:
        wave = inputs["wave"]
        if self.training:
            wave = jitter(wave, 1) * torch.where(torch.rand_like(wave[:, :1, :1]) < 0.2, -1, 1)
        beat, typical = wave.unbind(1)
        shape = self.shape(self.fcn(torch.stack([beat, typical, 2 * (beat - typical)], 1)))
        features = self.mix(torch.cat([shape, _compare(wave), inputs["context"]], 1))
        return features, features


def _compare(wave: Tensor) -> Tensor:
    """(batch, _COMPARISONS): likeness and size of each wave, and the QRS's sharpness, against the typical beat's.

    Computed here and not with the timing, so that saliency sees through them.
    """
    columns = []
    for part in (P_WAVE, QRS, T_WAVE):
        centred = wave[..., part] - wave[..., part].mean(2, keepdim=True)
        size = (centred.square().mean(2) + 1e-4).log() / 2
        likeness = functional.cosine_similarity(centred[:, 0], centred[:, 1], dim=1, eps=1e-4)
        apart = ((centred[:, 0] - centred[:, 1]).square().mean(1) + 1e-4).log() / 2
        columns += [(1.01 - likeness).log() / 2 + 1, 2 * (size[:, 0] - size[:, 1]), apart + 3]
        if part == QRS:
            sharpness = (centred.diff(dim=2).square().mean(2) + 1e-5).log() / 2 - size
            columns.append(3 * (sharpness[:, 0] - sharpness[:, 1]))
    return torch.stack(columns, 1)
