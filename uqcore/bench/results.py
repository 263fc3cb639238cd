"""The experiments' results: those that ship, or those of a run on this machine."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import pandas as pd

from uqcore.metrics.reading import read_predictions
from uqcore.records import Progress
lazy from uqcore.bench import episodic, evidential

SHIPPED = Path(__file__).with_name("shipped")
FEW_SHOT = "frenken"
PICTURE_SETS = ("ham10000", "pad_ufes20", "brain_tumor_mri")
TITLES = {
    "ecg": "ECG5000 beats",
    "skin": "Skin (HAM10000)",
    "lung": "Lung sounds (ICBHI)",
    "imbalance": "ECG5000, two classes at three imbalances",
    "cifar": "CIFAR-10, balanced and not",
    FEW_SHOT: "Few-shot: 5-way, 5-shot",
}
_ALWAYS_FULL = ("ecg", "imbalance")


@dataclass(frozen=True)
class Results:
    folder: Path = SHIPPED
    data: Path | None = None
    """With a data folder, an experiment that `folder` lacks is run."""
    full: bool = False
    progress: Progress | None = None

    def recipe(self, name: str) -> str:
        """In words, for every table and figure."""
        if name == FEW_SHOT:
            return "frozen Swin-T features"
        return "trained in full" if self.full or name in _ALWAYS_FULL else "quick recipe, on frozen features"

    def path(self, name: str) -> Path:
        path = self.folder / f"{name}{'-full' * (self.full and name not in (*_ALWAYS_FULL, FEW_SHOT))}.parquet"
        if self.data and not path.exists():
            self._run(name, path, self.data)
        return path

    def predictions(self, name: str) -> pd.DataFrame:
        return (_shipped if self.folder == SHIPPED else read_predictions)(self.path(name))

    def few_shot(self) -> pd.DataFrame:
        """One row a data set, parts, number of shots and method, each over 10,000 episodes."""
        return pd.read_csv(self.path(FEW_SHOT).with_suffix(".csv"))

    def _run(self, name: str, path: Path, data: Path) -> None:
        work = self.folder / "runs" / path.stem
        if name == FEW_SHOT:
            metrics, table = episodic.Episodic(data, work, self.progress).results()
            metrics.to_csv(path.with_suffix(".csv"), index=False, float_format="%.5g")
        else:
            task = evidential.TASKS[name](data, self.full, self.progress)
            table = evidential.run_all(task, work, progress=self.progress)
        table.to_parquet(path.with_suffix(".partial"), index=False, compression="zstd", compression_level=19)
        path.with_suffix(".partial").replace(path)


_shipped = cache(read_predictions)
