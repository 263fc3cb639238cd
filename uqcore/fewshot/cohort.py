"""Labelled cases as features, which is all that the few-shot methods read."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
import torch

from uqcore.cases import clinical
from uqcore.cases.modalities import modality
from uqcore.data.episodes import Episodes
from uqcore.data.examples import Examples, gather
from uqcore.data.kinds import parts_of
from uqcore.data.manifest import Manifest, read_manifest
from uqcore.data.splits import check_spelling, with_copies_joined
from uqcore.encoders import PUBLIC, public
from uqcore.methods.network import FEATURES, Network
from uqcore.predictor import unit_means
from uqcore.records import OK, InputError, Progress, Recipe, Settings
from uqcore.training import recipes
from uqcore.training.features import embedded
from uqcore.training.fitting import new_network
from uqcore.triage.summary import unit_numbers


@dataclass(frozen=True)
class Reading:
    """How a manifest is read."""

    takes: str | None = None
    """By default what its files are, and for pictures and video any clinical columns too."""
    encoder: str | None = None
    columns: Sequence[str] | None = None
    categories: Sequence[str] = ()
    rate: float | None = None
    lead: str | None = None


@dataclass(frozen=True)
class Cohort:
    recipe: Recipe
    network: Network
    features: np.ndarray
    """(rows, features). Clinical columns come last, and are as the manifest has them until they are scaled."""
    rows: pd.DataFrame
    """As Examples has them, and `row`, which names where each came from."""
    classes: tuple[str, ...]

    @property
    def label(self) -> np.ndarray:
        return pd.Index(self.classes).get_indexer(self.rows["label"])

    @property
    def group(self) -> np.ndarray:
        return pd.factorize(self.rows["group"])[0]

    def where(self, kept: np.ndarray) -> Cohort:
        return replace(self, features=self.features[kept], rows=self.rows.iloc[kept].reset_index(drop=True))

    def parts(self) -> dict[str, np.ndarray]:
        widths = self.network.encoder.parts
        return dict(zip(widths, np.split(self.features, np.cumsum(list(widths.values()))[:-1], axis=1), strict=True))


@dataclass(frozen=True)
class Pool:
    """What episodes are drawn from."""

    parts: dict[str, torch.Tensor]
    label: np.ndarray
    group: np.ndarray
    classes: tuple[str, ...]
    recipe: Recipe

    @classmethod
    def of(cls, cohort: Cohort, kinds: Sequence[str] = ("embedding", "columns")) -> Pool:
        parts = {kind: torch.tensor(values) for kind, values in cohort.parts().items() if kind in kinds}
        return cls(parts, cohort.label, cohort.group, cohort.classes, cohort.recipe)

    def tensors(
        self, episodes: Episodes, device: torch.device
    ) -> tuple[dict[str, torch.Tensor], torch.Tensor, dict[str, torch.Tensor], torch.Tensor]:
        """The support, its membership, the queries and their labels, in which a stranger is -1."""
        count, ways, shots = episodes.support.shape
        asked = np.concatenate([episodes.query.reshape(count, -1), episodes.strangers], axis=1)
        support, query = (
            {
                kind: values.index_select(0, torch.tensor(rows.ravel())).unflatten(0, (count, -1))
                for kind, values in self.parts.items()
            }
            for rows in (episodes.support, asked)
        )
        if "columns" in self.parts:  # Scaled by each episode's own examples, as in a model that is built from them.
            scales = clinical.scales(support["columns"].numpy(), self.recipe.columns)
            for side in (support, query):
                side["columns"] = torch.tensor(clinical.scaled(side["columns"].numpy(), *scales))
        member = torch.eye(ways, device=device).repeat_interleave(shots, 0).expand(count, -1, -1)
        labels = torch.arange(asked.shape[1], device=device) // episodes.query.shape[2]
        support, query = ({kind: values.to(device) for kind, values in side.items()} for side in (support, query))
        return support, member, query, labels.masked_fill(labels == ways, -1)


def labelled_manifest(source: str | Path | Manifest, progress: Progress | None = None) -> Manifest:
    """A row with no label is of no use as an example, and is left out."""
    manifest = source if isinstance(source, Manifest) else read_manifest(Path(source), labelled=False)
    kept = (manifest.rows["label"] != "") & (manifest.rows["shift"] == "")
    if manifest.rows["label"][kept].nunique() < 2:
        raise InputError("The examples hold fewer than two classes. Give each a 'label', or a subfolder a class.")
    if progress and not kept.all():
        progress(f"Left out {(~kept).sum():,} rows with no label, the first being row {(~kept).idxmax()}", 1, 1, None)
    check_spelling(manifest.rows["label"][kept])
    return manifest.where(kept)


def plan(manifest: Manifest, reading: Reading, progress: Progress | None = None) -> Recipe:
    """The recipe for these examples. A download is announced, with its size, before it starts."""
    settings = Settings(reading.rate, reading.lead)
    takes, columns = parts_of(manifest, settings, reading.takes, reading.columns, reading.categories)
    if progress and reading.columns is None and (unused := clinical.left_out(manifest.others, columns)):
        progress(
            f"Left out, as they may name or describe a case: {unused}. To use one, list it in --columns", 1, 1, None
        )
    name = reading.encoder or public.SWIN
    if progress and takes.partition("+")[0] in PUBLIC and (size := public.download_size(name)):
        progress(f"Downloading {name}, {size / 1e6:,.0f} MB, once", 1, 1, None)
    # A label for a whole recording says little of any one beat or window in it.
    pooled = modality(takes).segment != modality(takes).unit and bool(np.isinf(manifest.rows["end"]).all())
    changes = {"method": "bayesian-metric", "novelty": "examples", "pooled": pooled, "sharing": 0, "variations": 0}
    return recipes.frozen(takes, columns, reading.encoder).model_copy(update=changes)


def read_cohort(
    manifest: Manifest,
    recipe: Recipe,
    reading: Reading,
    progress: Progress | None = None,
    network: Network | None = None,
) -> Cohort:
    classes = tuple(sorted(set(manifest.rows["label"])))
    network = network or new_network(recipe, len(classes)).settled()
    settings = recipe.settings(reading.rate, reading.lead)
    examples = Examples.join(embedded(network, gather(manifest, modality(recipe.takes), settings, progress=progress)))
    rows, features = examples.rows, examples.inputs[FEATURES]

    one_a_row = manifest.tabular or bool(recipe.columns)
    rows["row"] = "Row " + manifest.rows.index[rows["unit"]].astype(str) if one_a_row else rows["id"]
    readable = (rows["quality"] == OK).to_numpy()
    if (unusable := ~pd.Series(readable).groupby(rows["row"]).transform("any")).any():
        first = rows.loc[unusable.idxmax()]
        raise InputError(f"{first['row']} cannot be an example. {first['quality']}. Remove or replace it.")
    if missing := set(classes) - set(rows["label"][readable]):
        raise InputError(f"Nothing readable is labelled '{min(missing)}'. Check its 'start' and 'end'.")
    kept = np.flatnonzero(readable)
    if recipe.pooled:
        features, kept = unit_means(features, rows), kept[np.unique(unit_numbers(rows)[kept], return_index=True)[1]]
    cohort = Cohort(recipe, network, features, rows, classes).where(kept)
    if features.shape[1] < 20:  # Two patients may well agree in a few columns.
        return cohort
    group = with_copies_joined(cohort.rows["group"], np.arange(len(kept)), cohort.features)
    return replace(cohort, rows=cohort.rows.assign(group=group))


def sampled_cohort(source: str | Path, reading: Reading, most: int, progress: Progress | None = None) -> Cohort:
    """For episodes: at most that many rows of each class, drawn at random, which saves encoding the rest."""
    manifest = labelled_manifest(source, progress)
    if not manifest.tabular and np.isinf(manifest.rows["end"]).all():
        chosen = manifest.rows.sample(frac=1, random_state=0).groupby("label").head(most)
        manifest = manifest.where(manifest.rows.index.to_series().isin(chosen.index))
    return read_cohort(manifest, plan(manifest, reading, progress), reading, progress)
