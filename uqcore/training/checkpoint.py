"""A network and its optimiser in one safetensors file, so that resuming loads no pickle."""

from contextlib import suppress
from pathlib import Path

import torch
from safetensors.torch import load_file, save_file
from torch import nn

NAME_LENGTH = 24
"""A checkpoint is named by this many hexadecimal digits."""


def save(path: Path, network: nn.Module, optimiser: torch.optim.Optimizer, step: int) -> None:
    tensors = {f"network/{name}": value for name, value in network.state_dict().items()}
    for index, state in optimiser.state_dict()["state"].items():
        tensors |= {f"optimiser/{index}/{name}": value for name, value in state.items()}
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_suffix(".partial")
    save_file({name: value.contiguous() for name, value in tensors.items()} | {"step": torch.tensor(step)}, partial)
    partial.replace(path)


def resume(path: Path, network: nn.Module, optimiser: torch.optim.Optimizer) -> int:
    """Restore both, and return the number of steps done: 0 where there is no checkpoint."""
    if not path.exists():
        return 0
    tensors = load_file(path)
    network.load_state_dict({name: tensors[f"network/{name}"] for name in network.state_dict()})
    state: dict[int, dict[str, torch.Tensor]] = {}
    for key, value in tensors.items():
        if key.startswith("optimiser/"):
            _, index, name = key.split("/")
            state.setdefault(int(index), {})[name] = value
    optimiser.load_state_dict(optimiser.state_dict() | {"state": state})
    return int(tensors["step"])


def clear(folder: Path) -> None:
    """Remove the checkpoints, and the folder unless something else is in it."""
    for suffix in (".safetensors", ".partial"):
        for path in folder.glob("[0-9a-f]" * NAME_LENGTH + suffix):
            path.unlink()
    with suppress(OSError):
        folder.rmdir()
