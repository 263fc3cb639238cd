"""Frenken's experiments, on public sets. Each is scored with a prior and baselines that were tuned on the others."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd

from uqcore.bench.results import PICTURE_SETS
from uqcore.data.prepared import folder_of
from uqcore.fewshot.cohort import Pool, Reading, sampled_cohort
from uqcore.fewshot.contestants import CONTESTANTS, USUAL
from uqcore.fewshot.evaluation import MOST_A_CLASS, play, summarise
from uqcore.fewshot.tuning import Source, learn_priors
from uqcore.methods import priors
from uqcore.metrics.predictions import columns, named
from uqcore.records import Progress

TABLES = ("uci_dermatology", "uci_arrhythmia", "sarcoma_expression")
EVALUATE_ONLY = ("brain_tumor_mri", "lgg_tcga")
_NEVER_TUNED_ON = ("lgg_tcga", "lung_ultrasound")
_FOLDS = tuple(zip(PICTURE_SETS, TABLES, strict=True))
_PARTS = {"signal": ("embedding",), "table": ("columns",), "both": ("embedding", "columns")}
_SHOTS, _DRAWN_EPISODES = (1, 5, 10), 40


@dataclass
class Episodic:
    data: Path
    work: Path
    """Finished steps are kept here, and not run again."""
    progress: Progress | None = None
    episodes: int = 10_000
    encoder: str | None = None
    pools: dict[str, Pool] = field(default_factory=dict)

    def pool(self, name: str, parts: str = "both") -> Pool:
        if name not in self.pools:
            reading = Reading(encoder=None if name in TABLES else self.encoder)
            most = 100 if name == "isic2017" else MOST_A_CLASS
            self.pools[name] = Pool.of(sampled_cohort(folder_of(self.data, name), reading, most, self.progress))
        whole = self.pools[name]
        return replace(whole, parts={kind: values for kind, values in whole.parts.items() if kind in _PARTS[parts]})

    def prior(self, without: Collection[str]) -> priors.Priors:
        path = self.work / f"prior without {' '.join(without)}.json"
        if not path.exists():
            sources = {"isic2017": Source(self.pool("isic2017"))}
            for name in (name for name in (*PICTURE_SETS, *TABLES) if name not in without):
                joined = len(self.pool(name).parts) > 1
                sources[name] = Source(
                    self.pool(name, "signal" if name in PICTURE_SETS else "table"), 3 if name in PICTURE_SETS else 1.5
                )
                sources |= {f"{name}, {parts}": Source(self.pool(name, parts)) for parts in ("table", "both") if joined}
            self.work.mkdir(parents=True, exist_ok=True)
            path.write_text(learn_priors(sources, progress=self.progress).model_dump_json() + "\n", encoding="utf-8")
        return priors.read(path)

    def shipped_prior(self) -> priors.Priors:
        return self.prior(EVALUATE_ONLY)

    def runs(self) -> Iterator[tuple[str, str, int]]:
        for shots in _SHOTS:
            yield from ((name, "signal", shots) for name in (*PICTURE_SETS, *_NEVER_TUNED_ON))
            yield from ((name, "table", shots) for name in TABLES)
            yield from ((name, parts, shots) for name in ("pad_ufes20", "lgg_tcga") for parts in ("table", "both"))

    def results(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Every run's metrics, and the predictions of a few 5-shot episodes of the picture sets, to draw."""
        metrics, drawn = [], []
        for name, parts, shots in self.runs():
            stem = self.work / f"{name} {parts} {shots}-shot {self.episodes}"
            if not stem.with_suffix(".csv").exists():
                self._run(stem, name, parts, shots)
            metrics.append(pd.read_csv(stem.with_suffix(".csv")))
            drawn += [pd.read_parquet(path) for path in [stem.with_suffix(".parquet")] if path.exists()]
        return pd.concat(metrics, ignore_index=True), pd.concat(drawn, ignore_index=True)

    def _run(self, stem: Path, name: str, parts: str, shots: int) -> None:
        pool, headline = self.pool(name, parts), name in PICTURE_SETS and parts == "signal"
        prior = self.prior(next((fold for fold in _FOLDS if name in fold), EVALUATE_ONLY))
        ablated = headline and shots == 5
        methods = tuple(CONTESTANTS) if ablated else tuple(each for each in USUAL if headline or each != "mc-dropout")

        def report(stage: str, done: int, total: int, loss: float | None) -> None:
            if self.progress:
                self.progress(f"{name}, {parts}, {shots}-shot", done, total, loss)

        played = play(pool, 5, shots, self.episodes, methods, prior, progress=report)
        if ablated:
            chosen, ways = np.linspace(0, self.episodes - 1, _DRAWN_EPISODES).astype(int), list("ABCDE")
            samples = [
                pd.DataFrame(
                    {"label": named(np.tile(own.position, len(chosen)), ways), "method": method, "source": name}
                    | {"group": np.repeat([f"{name} {each}" for each in chosen], len(own.position))}
                    | columns(
                        "logit_",
                        ways,
                        (32 * np.log(own.probabilities[chosen].reshape(-1, len(ways)) + 1e-9)).round() / 32,
                    )
                )
                for method, own in played.items()
            ]
            pd.concat(samples).to_parquet(stem.with_suffix(".parquet"))
        table = pd.DataFrame(summarise(played, pool.classes)).T.filter(regex="^(?!recall_)").rename_axis("method")
        table.reset_index().assign(source=name, parts=parts, shots=shots).to_csv(stem.with_suffix(".csv"), index=False)
