"""Methods compared on the same episodes."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from scipy.special import stdtrit

from uqcore.data import episodes as drawing
from uqcore.encoders.devices import enough_memory, predicting_device
from uqcore.fewshot.cohort import Pool, Reading, sampled_cohort
from uqcore.fewshot.contestants import USUAL, contestants
from uqcore.methods import priors
from uqcore.methods.priors import Priors
from uqcore.metrics.measures import Metrics, auroc, measure
from uqcore.metrics.predictions import columns, named
from uqcore.records import InputError, Progress

MOST_A_CLASS, MOST_EPISODES = 200, 100_000
_BATCH_VALUES = 1_500_000


@dataclass(frozen=True)
class Played:
    """One method's answers. The queries of an episode are in the order of its classes."""

    probabilities: np.ndarray
    """(episodes, queries, ways)."""
    none: np.ndarray
    """(episodes, queries and then strangers): higher for a class with no examples."""
    classes: np.ndarray
    """(episodes, ways)."""
    batch: np.ndarray
    """(episodes,): those of one batch share a division of the patients."""

    @property
    def position(self) -> np.ndarray:
        _, queries, ways = self.probabilities.shape
        return np.arange(queries) // (queries // ways)

    @property
    def accuracy(self) -> np.ndarray:
        return (self.probabilities.argmax(2) == self.position).mean(1)

    def table(self, names: Sequence[str], episodes: slice = slice(None)) -> pd.DataFrame:
        """A predictions table. A class that is not in an episode has no probability there."""
        classes, given = self.classes[episodes], self.probabilities[episodes]
        spread = np.zeros((*given.shape[:2], len(names)), np.float32)
        np.put_along_axis(spread, classes[:, None], given, axis=2)
        about = {
            "label": named(classes[:, self.position].ravel(), names),
            "finding": named(np.take_along_axis(classes, given.argmax(2), 1).ravel(), names),
            "score": 1 - given.max(2).ravel(),
            "group": np.repeat(np.arange(len(classes)), given.shape[1]),
        }
        return pd.DataFrame(about | columns("p_", names, spread.reshape(-1, len(names))))


@enough_memory("these episodes")
def play(
    pool: Pool,
    ways: int,
    shots: int,
    episodes: int,
    methods: Sequence[str] = USUAL,
    prior: Priors | None = None,
    seed: int = 0,
    progress: Progress | None = None,
) -> dict[str, Played]:
    if ways < 2 or shots < 1 or not 1 <= episodes <= MOST_EPISODES:
        raise InputError(f"Give at least 2 ways and 1 shot, and 1 to {MOST_EPISODES:,} episodes.")
    device = predicting_device()
    players = contestants(methods, prior or priors.shipped()).to(device)
    values = ways * (shots + drawing.QUERIES) * sum(part.shape[1] for part in pool.parts.values())
    size = int(np.clip(min(_BATCH_VALUES * (40 if device.type == "cuda" else 1) // values, episodes // 20), 1, 100))
    counts = np.diff([*range(0, episodes, size), episodes]).tolist()
    batches = list(drawing.draw(pool.label, pool.group, ways, shots, counts, np.random.default_rng(seed)))

    @torch.inference_mode()
    def answered(drawn: drawing.Episodes) -> dict[str, tuple[torch.Tensor, torch.Tensor]]:
        support, member, query, labels = pool.tensors(drawn, device)
        found = {}
        for name, player in players.items():
            logits, none, _ = player(support, member, query)
            probabilities = logits.softmax(2)
            found[name] = probabilities[:, labels >= 0].cpu(), (-probabilities.amax(2) if none is None else none).cpu()
        return found

    answers = []
    with _one_thread_each() as workers:
        for found in workers.map(answered, batches):
            answers.append(found)
            if progress:
                progress("Episodes", min(len(answers) * size, episodes), episodes, None)
    shared = np.concatenate([drawn.classes for drawn in batches]), np.repeat(np.arange(len(counts)), counts)

    def joined(name: str, part: int) -> np.ndarray:
        return torch.cat([found[name][part] for found in answers]).numpy()

    return {name: Played(joined(name, 0), joined(name, 1), *shared) for name in players}


@contextmanager
def _one_thread_each() -> Iterator[ThreadPoolExecutor]:
    """An episode's operations are too small to share among cores, so each core takes whole batches."""
    cores = torch.get_num_threads()
    workers = ThreadPoolExecutor(cores, initializer=torch.set_num_threads, initargs=(1,))
    try:
        yield workers
    finally:
        workers.shutdown(cancel_futures=True)
        torch.set_num_threads(cores)


def summarise(played: dict[str, Played], classes: Sequence[str]) -> dict[str, Metrics]:
    """Each `_margin` is half of a 95% interval, over episodes: it does not cover drawing other patients."""
    report = {}
    for name, own in played.items():
        metrics = {key: value for key, value in measure(own.table(classes)).items() if not key.startswith("precision")}
        strange = np.broadcast_to(np.arange(own.none.shape[1]) >= own.probabilities.shape[1], own.none.shape)
        metrics |= {
            "accuracy_margin": _margin(own.accuracy, own.batch),
            "auroc_none": auroc(own.none.ravel(), strange.ravel()),
        }
        if "protonet" in played:
            gain = own.accuracy - played["protonet"].accuracy
            metrics |= {"over_protonet": float(gain.mean()), "over_protonet_margin": _margin(gain, own.batch)}
        report[name] = {
            "episodes": len(own.batch),
            "ways": own.classes.shape[1],
            "classes": len(np.unique(own.classes)),
        } | metrics
    return report


def _margin(values: np.ndarray, batch: np.ndarray) -> float | None:
    excess, count = np.bincount(batch, values - values.mean()), batch[-1] + 1
    if count < 2:
        return None
    return float(stdtrit(count - 1, 0.975) * np.sqrt((excess**2).sum() * count / (count - 1)) / len(values))


def evaluate(
    manifest: str | Path,
    *,
    ways: int = 5,
    shots: int = 5,
    episodes: int = 1000,
    methods: Sequence[str] = USUAL,
    reading: Reading | None = None,
    prior: str | Path | None = None,
    seed: int = 0,
    progress: Progress | None = None,
) -> dict[str, Metrics]:
    """Method → metrics. No patient is among both an episode's examples and its queries."""
    learnt = priors.read(Path(prior)) if prior else priors.shipped()
    contestants(methods, learnt)
    if progress and (seen := set(Path(manifest).resolve().parts[-2:]) & set(learnt.tuned_on)):
        progress(
            f"The prior and the baselines were tuned on a set named {min(seen)}, so this may flatter them", 1, 1, None
        )
    pool = Pool.of(sampled_cohort(manifest, reading or Reading(), MOST_A_CLASS, progress))
    return summarise(play(pool, ways, shots, episodes, methods, learnt, seed, progress), pool.classes)
