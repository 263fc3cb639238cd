"""What makes an encoder predict faster, on the hardware where it does."""

import copy

import numpy as np
import torch
from torch import Tensor, nn
lazy from timm.layers import GELU, ConvMlp, Mlp


def has_bfloat16(device: torch.device) -> bool:
    """In hardware. Emulated, it is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()


def quickened[Module: nn.Module](net: Module) -> Module:
    """A copy for prediction alone, in bfloat16, or `net` itself on hardware without that."""
    device = next(net.parameters()).device
    if not has_bfloat16(device):
        return net
    fast = copy.deepcopy(net).bfloat16()
    for block in list(fast.modules()) if device.type == "cpu" and torch.backends.mkldnn.is_available() else ():
        if isinstance(block, Mlp | ConvMlp) and type(block.act) in (GELU, nn.GELU):
            exact = getattr(block.act, "approximate", "none") == "none"
            if exact and isinstance(block.norm, nn.Identity):
                block.add_module("fc1", _Packed(block.fc1, "gelu"))
                block.add_module("act", nn.Identity())
                block.add_module("fc2", _Packed(block.fc2, "none"))
    return fast


class _Packed(nn.Module):
    """A linear layer or 1×1 convolution with its activation, as torch.compile would fuse them, without its minute.

    Otherwise oneDNN lays the weights out again on every call, which for one picture takes as long as the product.
    """

    def __init__(self, layer: nn.Linear | nn.Conv2d, activation: str) -> None:
        super().__init__()
        self.channels = 1 if isinstance(layer, nn.Conv2d) else -1
        self.packed = torch.ops.mkldnn._reorder_linear_weight(layer.weight.detach().flatten(1).contiguous(), None)
        self.bias, self.activation = layer.bias, activation

    def __deepcopy__(self, memo: object) -> _Packed:
        """It never changes, and oneDNN's layout cannot be copied."""
        return self

    def forward(self, values: Tensor) -> Tensor:
        rows = values.movedim(self.channels, -1)
        found = torch.ops.mkldnn._linear_pointwise(rows, self.packed, self.bias, self.activation, [], "none")
        return found.movedim(-1, self.channels)


def reuse_freed_memory() -> None:
    """glibc gives large blocks back to the system at once, so each layer's output would be faulted in anew.

    It stops doing so for blocks up to the largest yet freed, at most 32 MB: see M_MMAP_THRESHOLD in mallopt(3).
    """
    np.empty(33_000_000, np.uint8)
