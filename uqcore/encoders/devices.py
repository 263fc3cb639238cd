"""Where a network runs, and what a user is told when it does not fit."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from uqcore import processes
from uqcore.records import InputError


def predicting_device() -> torch.device:
    """This process's own GPU, or the CPU. MPS lacks the float64 and some of the linear algebra that heads use."""
    if torch.cuda.is_available():
        return torch.device("cuda", processes.local_rank() % torch.cuda.device_count())
    return torch.device("cpu")


def best_device() -> torch.device:
    return torch.device("mps") if torch.backends.mps.is_available() else predicting_device()


@contextmanager
def enough_memory(
    need: str = "this model", remedy: str = "set CUDA_VISIBLE_DEVICES to -1 to use the CPU"
) -> Iterator[None]:
    """Where another program has filled the GPU, the driver or cuBLAS fails first, with no OutOfMemoryError."""
    try:
        yield
    except RuntimeError as error:
        if "out of memory" not in str(error) and "ALLOC_FAILED" not in str(error):
            raise
        raise InputError(f"The GPU has too little memory for {need}. Free some, or {remedy}.") from None
