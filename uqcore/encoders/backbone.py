"""A timm network as an encoder's backbone."""

from contextvars import ContextVar
from typing import Any

import torch
from torch import Tensor, nn
lazy import timm

from uqcore.encoders.speed import has_bfloat16, quickened
from uqcore.records import InputError

_EARLY = 8
"""The coarsest stride of an early stage."""
# The hooks are shared by every thread that uses the model, so each thread collects into a list of its own.
_stages: ContextVar[list[Tensor]] = ContextVar("stages")


def _collect(module: nn.Module, given: object, output: Tensor) -> None:
    _stages.get().append(output.mean((2, 3), dtype=torch.float32))


def check_name(name: str) -> None:
    # timm would also take an address here, and a card must not be able to make us fetch one.
    if ":" in name or not timm.is_model(name):
        raise InputError(f"timm has no encoder '{name}'. Give a name such as resnet18.a1_in1k.")


class Backbone(nn.Module):
    """(batch, channels, height, width) → features, and the mean of each channel of the early stages.

    The last stage keeps only what tells the classes apart. The early ones still know what kind of picture it is.
    """

    net: Any

    def __init__(self, name: str, channels: int, pretrained: bool) -> None:
        super().__init__()
        check_name(name)
        try:
            self.net = timm.create_model(name, pretrained, num_classes=0, in_chans=channels, drop_path_rate=0.1)
        except OSError:
            raise InputError(f"The pretrained encoder '{name}' could not be downloaded. Check the network.") from None
        self._halved: list[nn.Module] = []  # In a list, so that it is not saved with the weights.
        self.net.to(memory_format=torch.channels_last)
        self.features: int = self.net.head_hidden_size
        if getattr(self.net, "output_fmt", "NCHW") != "NCHW" or hasattr(self.net, "patch_embed"):
            raise InputError(
                f"'{name}' is a transformer, which takes one size only. Choose a convolutional encoder, or --quick."
            )
        for stage in self.net.feature_info:
            if stage["reduction"] <= _EARLY:
                self.net.get_submodule(stage["module"]).register_forward_hook(_collect)
        # On a CPU the gradients of depthwise filters take half of a step, and they gain little from fine-tuning.
        for layer in self.net.modules():
            if isinstance(layer, nn.Conv2d) and layer.groups > 1:
                layer.requires_grad_(False)

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        _stages.set([])
        images = images.contiguous(memory_format=torch.channels_last)
        if self._halved and torch.is_inference_mode_enabled():
            features = self._halved[0](images.bfloat16())
        else:
            with torch.autocast(images.device.type, torch.bfloat16, self.training and has_bfloat16(images.device)):
                features = self.net(images)
        return features.float(), torch.cat(_stages.get(), 1)

    def settle(self) -> None:
        """Once the weights are final: predict in bfloat16 where the hardware has it. Saliency stays in float32."""
        if has_bfloat16(next(self.parameters()).device):
            self._halved = [quickened(self.net)]

    @property
    def last_stage(self) -> nn.Module:
        return self.net.get_submodule(self.net.feature_info[-1]["module"])
