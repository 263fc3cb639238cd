"""Pictures and video through a public timm network, used as it is. Transformers, such as Swin, are welcome here."""

import math
from collections.abc import Mapping
from contextvars import ContextVar
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
lazy import timm
lazy from huggingface_hub import get_hf_file_metadata, hf_hub_download, hf_hub_url, try_to_load_from_cache

from uqcore.encoders.backbone import check_name
from uqcore.encoders.base import Encoder
from uqcore.encoders.devices import best_device, enough_memory
from uqcore.encoders.speed import quickened
from uqcore.records import InputError, Recipe

SWIN = "swin_tiny_patch4_window7_224.ms_in1k"
_WEIGHTS, _SIZE, _STAGES = "model.safetensors", 224, 3
_FOCUS = 0.2
"""The width of the earlier stages' gaze, as a share of the frame. Medical pictures are framed on their finding."""
_statistics: ContextVar[list[Tensor]] = ContextVar("statistics")


def _repository(name: str) -> str:
    check_name(name)
    settings = (
        timm.models.get_pretrained_cfg(name, allow_unregistered=False) if timm.is_model_pretrained(name) else None
    )
    if settings is None or not settings.hf_hub_id:
        raise InputError(f"timm has no weights for '{name}' on the hub. Give a name such as {SWIN}.")
    return settings.hf_hub_id


def _cached(name: str, revision: str) -> Path | None:
    found = try_to_load_from_cache(_repository(name), _WEIGHTS, revision=revision or None)
    return Path(found) if isinstance(found, str) else None


def _unreachable(name: str, error: Exception) -> InputError:
    return InputError(f"The encoder '{name}' could not be downloaded ({type(error).__name__}). Check the network.")


def download_size(name: str, revision: str = "") -> int:
    """The bytes that would have to be fetched: 0 once they are on this machine."""
    if _cached(name, revision):
        return 0
    try:
        return get_hf_file_metadata(hf_hub_url(_repository(name), _WEIGHTS, revision=revision or None)).size or 1
    except Exception as error:  # The hub's client raises its own, its HTTP library's and the system's errors.
        raise _unreachable(name, error) from None


def fetch(name: str, revision: str = "") -> Path:
    """The weights, in a folder that is named for their revision."""
    if found := _cached(name, revision):
        return found
    try:
        return Path(hf_hub_download(_repository(name), _WEIGHTS, revision=revision or None))
    except Exception as error:
        raise _unreachable(name, error) from None


class Trunk(nn.Module):
    """Pixels from 0 to 255 → the network's own embedding, and each earlier stage's mean and spread by channel.

    Those keep the colour and texture that a network trained on everyday objects has dropped by its last stage.
    """

    net: Any

    def __init__(self, name: str, weights: Path | None) -> None:
        super().__init__()
        check_name(name)
        create = partial(
            timm.create_model, name, bool(weights), pretrained_cfg_overlay={"file": weights}, num_classes=0
        )
        try:
            self.net = create(img_size=_SIZE)
        except TypeError:  # Only transformers are told their size.
            self.net = create()
        self.colours = [torch.tensor(self.net.pretrained_cfg[key])[:, None, None] * 255 for key in ("mean", "std")]
        self.last_stage = nn.Identity()
        stages = list(getattr(self.net, "feature_info", ()))[:-1]
        stages = [stages[at] for at in np.unique(np.linspace(0, len(stages) - 1, _STAGES).astype(int)) if stages]
        for stage in stages:
            hook = partial(self._collect, stage["num_chs"], stage is stages[-1])
            self.net.get_submodule(stage["module"]).register_forward_hook(hook)
        self.features = self.net.head_hidden_size + 2 * sum(stage["num_chs"] for stage in stages)

    def _collect(self, channels: int, last: bool, module: nn.Module, given: object, output: Tensor) -> Tensor:
        axis = 1 if output.ndim == 4 and output.shape[1] == channels else -1
        maps = self.last_stage(output.movedim(axis, 1)) if last else output.movedim(axis, 1)
        side = math.isqrt(maps[0, 0].numel())  # A plain transformer's first tokens have no place.
        places = maps.flatten(2)[..., -side * side :].float()
        offsets = ((torch.arange(side, device=maps.device) + 0.5) / side - 0.5).square()
        weights = (-(offsets[:, None] + offsets).flatten() / (2 * _FOCUS**2)).softmax(0)
        mean = places @ weights
        _statistics.get().extend([mean, (places.square() @ weights - mean.square()).clamp(min=1e-12).sqrt()])
        return maps.movedim(1, axis)

    def forward(self, pixels: Tensor) -> Tensor:
        _statistics.set([])
        mean, spread = (each.to(pixels.device) for each in self.colours)
        last = self.net(((pixels - mean) / spread).to(next(self.net.parameters()).dtype))
        return torch.cat([functional.normalize(each.float()) for each in (*_statistics.get(), last)], 1)


@lru_cache(2)
@enough_memory()
def _shared(name: str, revision: str) -> tuple[Trunk, Trunk]:
    """One for gradients and one for speed, for every model that names this encoder."""
    with torch.random.fork_rng(devices=[]):
        exact = Trunk(name, fetch(name, revision)).to(best_device()).eval().requires_grad_(False)
    return exact, quickened(exact)


class PublicImageEncoder(Encoder):
    """`pixels` (batch, 3, height, width) → (batch, features). Unless it is tuned, a bundle only names its weights."""

    explained = "pixels"

    def __init__(self, recipe: Recipe, pretrained: bool) -> None:
        super().__init__(recipe, pretrained)
        if recipe.trunk == "tuned":
            self.own = Trunk(recipe.encoder, fetch(recipe.encoder, recipe.revision) if pretrained else None)
        # In a tuple, so that they are not saved with the weights.
        self._trunks = (self.own, self.own) if recipe.trunk == "tuned" else _shared(recipe.encoder, recipe.revision)
        self.features = self._trunks[0].features

    def baseline(self, inputs: Mapping[str, Tensor]) -> Tensor:
        """The median colour."""
        pixels = inputs[self.explained].float()
        return pixels.flatten(2).median(2).values.view(*pixels.shape[:2], *[1] * (pixels.ndim - 2)).expand_as(pixels)

    def last_stage(self) -> nn.Module:
        return self._trunks[0].last_stage

    def embed(self, pixels: Tensor) -> Tensor:
        trunk = self._trunks[torch.is_inference_mode_enabled()]
        return trunk(pixels.to(next(trunk.parameters()).device).float()).to(pixels.device)

    def forward(self, inputs: Mapping[str, Tensor]) -> tuple[Tensor, Tensor]:
        features = self.embed(inputs["pixels"])
        return features, features


class VideoEncoder(PublicImageEncoder):
    """`frames` (batch, 3, time, height, width) → what the frames show on average, and how much that changes."""

    explained = "frames"

    def __init__(self, recipe: Recipe, pretrained: bool) -> None:
        super().__init__(recipe, pretrained)
        self.features *= 2

    def forward(self, inputs: Mapping[str, Tensor]) -> tuple[Tensor, Tensor]:
        frames = inputs["frames"]
        each = self.embed(frames.transpose(1, 2).flatten(0, 1)).unflatten(0, (len(frames), -1))
        features = torch.cat([each.mean(1), (each.var(1) + 1e-12).sqrt()], 1)
        return features, features
