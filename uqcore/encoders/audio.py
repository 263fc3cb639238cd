"""The encoder for a window of lung sound, with the variations that it is trained on."""

import math
from collections.abc import Mapping

import torch
from torch import Tensor, nn
from torch.nn import functional

from uqcore.encoders.backbone import Backbone
from uqcore.encoders.base import Encoder
from uqcore.records import Recipe

_NEPERS = math.log(10) / 10
"""Decibels → the natural logarithm of power."""
_SMOOTHED_BANDS, _COARSE_BANDS = 9, 8


class AudioEncoder(Encoder):
    """`levels` (batch, 2, bands, frames), NaN where blank, and `profile` (batch, 2, 3, bands) → (batch, features).

    The network sees each band against its usual level in the recording, which takes the stethoscope's own colour
    out. That level is smoothed over bands, so that a wheeze which never stops still stands out. Novelty is
    measured on that colour, which the network has no use for.
    """

    explained = "levels"

    def __init__(self, recipe: Recipe, pretrained: bool) -> None:
        super().__init__(recipe, pretrained)
        self.backbone = Backbone(recipe.encoder, 3, pretrained)
        self.features = self.backbone.features

    def baseline(self, inputs: Mapping[str, Tensor]) -> Tensor:
        """The recording's background."""
        return inputs["profile"][:, :, 1, :, None] + 0 * inputs["levels"].float()

    def last_stage(self) -> nn.Module:
        return self.backbone.last_stage

    def forward(self, inputs: Mapping[str, Tensor]) -> tuple[Tensor, Tensor]:
        heard = ~inputs["levels"].isnan()
        levels = inputs["levels"].float().nan_to_num()
        usual = functional.pad(inputs["profile"][:, :, 1], (_SMOOTHED_BANDS // 2,) * 2, "replicate")
        usual = functional.avg_pool1d(usual, _SMOOTHED_BANDS, 1)[..., None]
        if self.training:
            levels, usual = _hiss(levels, usual)
        picture = heard * (levels - usual) / 10
        if self.training:
            picture = _distort(picture)
        # A convolution cannot tell where it is, and here height is pitch.
        pitch = torch.linspace(-1, 1, picture.shape[2], device=picture.device)[:, None].expand_as(picture[:, :1])
        features, _ = self.backbone(torch.cat([picture, pitch], 1))
        return features, inputs["profile"].unflatten(3, (_COARSE_BANDS, -1)).mean(4).flatten(1)


def _hiss(levels: Tensor, usual: Tensor) -> tuple[Tensor, Tensor]:
    """A noisier recorder, or fewer bits, for a third of the windows."""
    draw = torch.rand(len(levels), 1, 1, 1, device=levels.device)
    floor = torch.where(draw < 1 / 3, -25 - 90 * draw, -100)
    noise = floor + 4 * torch.randn_like(levels)
    return torch.logaddexp(levels * _NEPERS, noise * _NEPERS) / _NEPERS, torch.logaddexp(
        usual * _NEPERS, floor * _NEPERS
    ) / _NEPERS


def _distort(picture: Tensor) -> Tensor:
    """Faster or slower, higher or lower, earlier or later, with more or less contrast and a band left out."""
    batch, _, bands, _ = picture.shape
    slower, later, wider, higher, contrast, hidden = 2 * torch.rand(6, batch, device=picture.device) - 1
    zero = torch.zeros_like(slower)
    matrix = torch.stack(
        [1 + 0.15 * slower, zero, 0.12 * later, zero, 1 + 0.08 * wider, 0.08 * wider + 0.03 * higher], 1
    )
    grid = functional.affine_grid(matrix.view(-1, 2, 3), list(picture.shape), align_corners=False)
    picture = functional.grid_sample(picture, grid, "nearest", align_corners=False)
    kept = (torch.linspace(-1, 1, bands, device=picture.device) - 1.5 * hidden[:, None]).abs() > 0.08
    return picture * (1 + 0.25 * contrast)[:, None, None, None] * kept[:, None, :, None]
