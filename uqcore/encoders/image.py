"""The encoder for pictures, with the variations that it is trained on."""

import math
from collections.abc import Mapping

import torch
from torch import Tensor, nn
from torch.nn import functional

from uqcore.encoders.backbone import Backbone
from uqcore.encoders.base import Encoder
from uqcore.records import Recipe

_MEAN, _SPREAD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
_CROP = 5 / 6
"""The usual side of a training crop."""


class ImageEncoder(Encoder):
    """`pixels` (batch, 3, height, width) from 0 to 255 → (batch, features)."""

    explained = "pixels"

    def __init__(self, recipe: Recipe, pretrained: bool) -> None:
        super().__init__(recipe, pretrained)
        self.backbone = Backbone(recipe.encoder, 3, pretrained)
        self.features, self.size = self.backbone.features, recipe.size

    def baseline(self, inputs: Mapping[str, Tensor]) -> Tensor:
        """Plain skin: the picture's median colour."""
        pixels = inputs["pixels"].float()
        return pixels.flatten(2).median(2).values[..., None, None].expand_as(pixels)

    def last_stage(self) -> nn.Module:
        return self.backbone.last_stage

    def forward(self, inputs: Mapping[str, Tensor]) -> tuple[Tensor, Tensor]:
        images = inputs["pixels"].float() / 255
        if self.training:
            images = _recolour(_reframe(images, self.size))
        else:
            images = functional.interpolate(images, self.size, mode="bilinear")
        mean, spread = (images.new_tensor(values)[:, None, None] for values in (_MEAN, _SPREAD))
        features, texture = self.backbone((images - mean) / spread)
        # On a log scale, a picture with no colour at all, such as an X-ray, lies far from any dermoscopy.
        colourful = ((images.amax(1) - images.amin(1)).mean((1, 2)) + 1e-6).log().detach()
        return features, torch.cat([texture, colourful[:, None]], 1)


def _uniform(like: Tensor, spread: float, *shape: int) -> Tensor:
    return spread * (2 * torch.rand(len(like), *shape, device=like.device) - 1)


def _reframe(images: Tensor, size: int) -> Tensor:
    """Any turn and mirror image, since a lesion has no way up; a crop; and a little stretch."""
    angle, side, stretch = _uniform(images, math.pi), _CROP * _uniform(images, 0.25).exp(), _uniform(images, 0.17).exp()
    across, down = side * stretch * _uniform(images, 1).sign(), side / stretch
    shift = _uniform(images, 0.15, 2)
    rows = [
        across * angle.cos(),
        -down * angle.sin(),
        shift[:, 0],
        across * angle.sin(),
        down * angle.cos(),
        shift[:, 1],
    ]
    grid = functional.affine_grid(
        torch.stack(rows, 1).view(-1, 2, 3), [len(images), 3, size, size], align_corners=False
    )
    return functional.grid_sample(images, grid, padding_mode="reflection", align_corners=False)


def _recolour(images: Tensor) -> Tensor:
    """Another camera: sharpness, saturation, contrast, white balance, exposure and noise."""
    padded = functional.pad(images, (1, 1, 1, 1), "replicate")
    blurred = (padded[..., :-2, 1:-1] + padded[..., 2:, 1:-1] + padded[..., 1:-1, :-2] + padded[..., 1:-1, 2:]) / 4
    images = images.lerp(blurred, _uniform(images, 0.8, 1, 1, 1) - 0.1)
    images = images.lerp(images.mean(1, keepdim=True), _uniform(images, 0.2, 1, 1, 1))
    images = images.lerp(images.mean((2, 3), keepdim=True), _uniform(images, 0.2, 1, 1, 1))
    images = images * (1 + _uniform(images, 0.15, 1, 1, 1) + _uniform(images, 0.04, 3, 1, 1))
    return (images + _uniform(images, 0.012, 1, 1, 1) * torch.randn_like(images[:, :1])).clamp(0, 1)
