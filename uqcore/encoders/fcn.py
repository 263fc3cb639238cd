"""The fully convolutional network for time series (Wang et al. 2017), as used by Xia et al."""

import torch
from torch import Tensor, nn
from torch.nn import functional


class FCN(nn.Sequential):
    """(batch, channels, time) → (batch, features).

    It pools into `bins` stretches of time rather than one, since where a wave lies in a beat is what names it.
    """

    def __init__(self, channels: int, width: int, length: int, bins: int) -> None:
        layers: list[nn.Module] = []
        for given, made, kernel, stride in (
            (channels, width, 7, 2),
            (width, 2 * width, 5, 2),
            (2 * width, width, 3, 1),
        ):
            layers += [nn.Conv1d(given, made, kernel, stride, kernel // 2, bias=False), nn.BatchNorm1d(made), nn.ReLU()]
        steps = -(-length // 4)
        pool = -(-steps // bins)
        super().__init__(*layers, nn.AvgPool1d(pool, ceil_mode=True), nn.Flatten())
        self.features = width * -(-steps // pool)

    @property
    def last_stage(self) -> nn.Module:
        return self[-3]


def jitter(waves: Tensor, strength: float) -> Tensor:
    """Warp time and height smoothly, alike for all channels of a row of (batch, channels, time)."""
    batch, _, length = waves.shape

    def drift(spread: float) -> Tensor:
        knots = spread * strength * torch.randn(batch, 1, 5, device=waves.device)
        return functional.interpolate(knots, size=length, mode="linear", align_corners=True)

    at = (torch.arange(length, device=waves.device) + length * drift(0.01)).clamp(0, length - 1.001).expand_as(waves)
    left = at.long()
    return torch.lerp(waves.gather(2, left), waves.gather(2, left + 1), at - left) * (1 + drift(0.1)) + drift(0.05)
