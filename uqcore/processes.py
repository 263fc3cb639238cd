"""The processes that `torchrun` or `accelerate launch` has started, or this one alone."""

import os
from collections.abc import Iterator
from itertools import islice

lazy import torch
lazy from accelerate import Accelerator, DistributedDataParallelKwargs
lazy from accelerate.utils import gather_object


def count() -> int:
    return int(os.environ.get("WORLD_SIZE", 1))


def rank() -> int:
    return int(os.environ.get("RANK", 0)) if count() > 1 else 0


def local_rank() -> int:
    return int(os.environ.get("LOCAL_RANK", 0)) if count() > 1 else 0


def is_first() -> bool:
    return rank() == 0


def accelerator() -> Accelerator:
    # Accelerate joins processes on CPUs only when told to. An episode may leave a prior unused.
    on_cpus = count() > 1 and not torch.cuda.is_available()
    return Accelerator(cpu=on_cpus, kwargs_handlers=[DistributedDataParallelKwargs(find_unused_parameters=True)])


def gathered(parts: list) -> list:
    """Every process's parts, in each of them."""
    if count() == 1:
        return parts
    accelerator()
    return gather_object(parts)


def merged[Item](items: Iterator[Item]) -> Iterator[Item]:
    """Every process's items, a few at a time, in the first process alone. None ends before the first has had them."""
    while some := gathered(list(islice(items, 16 if count() > 1 else 1))):
        yield from some if is_first() else ()
