"""The training loop. Accelerate picks CUDA, MPS or the CPU, and joins several processes."""

import math
import time
from pathlib import Path

import numpy as np
import torch
from torch import nn

from uqcore import processes
from uqcore.encoders.devices import enough_memory
from uqcore.records import Progress, Recipe
from uqcore.training import checkpoint

CHECKPOINT_SECONDS = 20.0


@enough_memory()
def descend(
    student: nn.Module,
    recipe: Recipe,
    path: Path | None = None,
    progress: Progress | None = None,
    stage: str = "Training",
) -> None:
    """`student(step, rng, share)` gives a loss, on the `share` of a batch that is this process's.

    An interrupted run that is resumed from `path` ends on the same weights.
    """
    accelerator = processes.accelerator()
    share = slice(accelerator.process_index, None, accelerator.num_processes)
    trained = [each for each in student.parameters() if each.requires_grad]
    optimiser = torch.optim.AdamW(trained, recipe.learning_rate, weight_decay=recipe.weight_decay, foreach=True)
    wrapped, optimiser = accelerator.prepare(student, optimiser)
    done = checkpoint.resume(path, student, optimiser) if path else 0

    saved = time.monotonic()
    for step in range(done, recipe.steps):
        # Seeding each step by its number leaves no random state to checkpoint.
        rng = np.random.default_rng([recipe.seed, step])
        torch.manual_seed(int(rng.integers(2**31)) + accelerator.process_index)
        with enough_memory(f"batches of {recipe.batch}", "give a smaller --batch"):
            loss = wrapped(step, rng, share)
            optimiser.zero_grad()
            accelerator.backward(loss)
        if recipe.clip:
            accelerator.clip_grad_norm_(trained, recipe.clip)
        for group in optimiser.param_groups:
            group["lr"] = recipe.learning_rate * _schedule((step + 1) / (recipe.steps + 1))
        optimiser.step()

        due = step + 1 == recipe.steps or time.monotonic() - saved >= CHECKPOINT_SECONDS
        if path and due and accelerator.is_main_process:
            checkpoint.save(path, student, optimiser, step + 1)
            saved = time.monotonic()
        if progress:
            progress(stage, step + 1, recipe.steps, loss.item())


def _schedule(progress: float) -> float:
    """A short warm-up, then a cosine to zero."""
    return min(progress / 0.1, 1) * (1 + math.cos(math.pi * progress)) / 2
