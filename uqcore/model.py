"""A trained model: load it, assess a case, evaluate a manifest."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import islice
from pathlib import Path

import pandas as pd

from uqcore import bundle, processes
from uqcore.cases.modalities import Modality, modality
from uqcore.data.examples import gather, in_batches, with_subgroups
from uqcore.data.listing import cases_in
from uqcore.data.manifest import read_manifest, with_class_ids
from uqcore.encoders import is_public, public
from uqcore.metrics.spelling import split_names
from uqcore.predictor import Predictor
from uqcore.records import Assessment, Card, Case, InputError, Policy, Progress
from uqcore.triage.assessment import conclude
from uqcore.triage.calibration import calibrate
from uqcore.triage.policy import revise
from uqcore.triage.verdict import decide

_AT_ONCE = 8


@dataclass(frozen=True)
class Model:
    """Immutable, and safe to share between threads."""

    folder: Path | None
    """None until it is saved."""
    card: Card
    predictor: Predictor
    policy: Policy
    """The card's, unless this model came from `adapt`."""
    stored: Callable[[], pd.DataFrame]
    """Gives the held-out predictions as the bundle keeps them."""

    @property
    def modality(self) -> Modality:
        return modality(self.card.recipe.takes)

    @property
    def takes(self) -> str:
        """What to give it, in plain words."""
        return self.card.about.takes or self.modality.takes

    @cached_property
    def heldout(self) -> pd.DataFrame:
        """The bundle's predictions for validation, test and shifted cases, under this model's policy."""
        return decide(calibrate(self.stored(), self.policy), self.policy)

    def assess(
        self,
        file: str | Path | None = None,
        *,
        image: str | Path | None = None,
        video: str | Path | None = None,
        table: Mapping[str, object] | str | Path | None = None,
        tau: float | None = None,
        rate: float | None = None,
        lead: str | None = None,
    ) -> Assessment:
        """The verdict on one case: a file, clinical columns, or both. `image` and `video` are other names for `file`.

        `rate` (Hz) and `lead` settle what the file does not say itself.
        """
        files = [Path(each) for each in (file, image, video) if each is not None]
        if files[1:]:
            raise InputError("A case has one file. Give only one of file, image and video.")
        cells = Path(table) if isinstance(table, str) else table
        return self.conclude(
            self.modality.read_parts(next(iter(files), None), cells, self.card.recipe.settings(rate, lead)), tau
        )

    def assess_all(
        self,
        files: Iterable[str | Path] = (),
        *,
        manifest: str | Path | None = None,
        tau: float | None = None,
        rate: float | None = None,
        lead: str | None = None,
    ) -> Iterator[tuple[str, Assessment | InputError]]:
        """Each case's name and verdict, for files, folders and the rows of a manifest. A bad case stops no other."""
        settings = self.card.recipe.settings(rate, lead)
        listed = cases_in(self.modality, settings, map(Path, files), Path(manifest) if manifest else None)
        waiting: list[tuple[str, Case | InputError]] = []
        for name, read in islice(listed, processes.rank(), None, processes.count()):
            try:
                waiting.append((name, read()))
            except InputError as error:
                waiting.append((name, error))
            if sum(len(case.segments) for _, case in waiting if isinstance(case, Case)) >= _AT_ONCE:
                yield from self._together(waiting, tau)
                waiting = []
        yield from self._together(waiting, tau)

    def _together(
        self, read: list[tuple[str, Case | InputError]], tau: float | None
    ) -> Iterator[tuple[str, Assessment | InputError]]:
        """The network is faster on several small cases at once."""
        cases = [case for _, case in read if isinstance(case, Case)]
        found = iter(self.predictor.predict_each(cases, self.policy.classes))
        for name, case in read:
            yield name, self.conclude(case, tau, next(found)) if isinstance(case, Case) else case

    def conclude(self, case: Case, tau: float | None = None, predicted: pd.DataFrame | None = None) -> Assessment:
        """The verdict on a case that has been read."""
        if tau is not None and not math.isfinite(tau):
            raise InputError(f"The threshold τ must be a finite number, not {tau}.")
        policy = self.policy if tau is None else self.policy.model_copy(update={"tau": tau})
        return conclude(
            case, calibrate(self.predict(case) if predicted is None else predicted, policy), self.card, policy
        )

    def save(self, folder: str | Path, *, overwrite: bool = False) -> Model:
        """Write it as a bundle, under its present policy, and give the saved model."""
        bundle.check_destination(Path(folder), overwrite)
        card = self.card.model_copy(update={"policy": self.policy})
        bundle.write(Path(folder), card, self.predictor.tensors(), self.stored())
        return load(Path(folder))

    def predict(self, case: Case) -> pd.DataFrame:
        """The case's segments with their raw output and novelty, which no policy has touched."""
        return self.predictor.predict(case.inputs, case.segments, self.policy.classes)

    def adapt(
        self, *, score: str | None = None, prevalence: Mapping[str, float] | None = None, papers_rule: bool = False
    ) -> Model:
        """The same network under another uncertainty score, a clinic's prevalence or the papers' rule.

        τ is chosen again, on the validation rows.
        """
        heldout = self.stored()
        policy = revise(self.card.policy, heldout[heldout["split"] == "val"], score, prevalence, papers_rule)
        return replace(self, policy=policy)

    def evaluate(
        self,
        manifest: str | Path,
        *,
        split: str | None = None,
        rate: float | None = None,
        lead: str | None = None,
        progress: Progress | None = None,
        on_error: Callable[[InputError], None] | None = None,
        whole: bool = False,
    ) -> pd.DataFrame:
        """A predictions table, one row a labelled segment. An unreadable file raises, unless `on_error` takes it.

        With `whole`, recordings are cut as for a verdict, and not at their labels.
        """
        listed = read_manifest(Path(manifest))
        if split:
            splits = ", ".join(sorted(set(listed.rows["split"]) - {""})) or "no splits"
            listed = listed.where(listed.rows["split"] == split_names(pd.Series([split]))[0])
            if listed.rows.empty:
                raise InputError(f"No row is in the split '{split}'. The manifest has: {splits}.")
        listed = with_class_ids(listed, self.card.about.classes)
        settings, classes = self.card.recipe.settings(rate, lead), self.card.about.classes * whole
        parts = []
        case = pd.factorize(listed.rows.index if listed.tabular else listed.rows["file"])[0]
        if len((own := listed.where(pd.Series(case % processes.count() == processes.rank(), listed.rows.index))).rows):
            files = gather(own, self.modality, settings, classes=classes, progress=progress, on_error=on_error)
            found = [self.predictor.predict(part.inputs, part.rows, self.policy.classes) for part in in_batches(files)]
            parts = [with_subgroups(pd.concat(found, ignore_index=True), own)] if found else []
        if not (parts := processes.gathered(parts)):
            raise InputError("None of the manifest's files could be used.")
        return finished(pd.concat(parts, ignore_index=True), self.card, self.policy)


def finished(predictions: pd.DataFrame, card: Card, policy: Policy) -> pd.DataFrame:
    """Labelled raw predictions as a whole predictions table."""
    table = decide(calibrate(predictions, policy), policy).assign(method=card.recipe.method, seed=card.recipe.seed)
    first = ["id", "start", "end", "unit", "label", "finding", "verdict", "score"]
    unused = [] if table["source"].fillna("").any() else ["source"]
    return table[first].join(table.drop(columns=[*first, *unused, "simulated", "learnt", "ground"]))


def download_size(name: str | Path) -> int:
    """The bytes of a public encoder that `load` would have to fetch for this model."""
    recipe = bundle.read_card(bundle.locate(name)).recipe
    return (
        public.download_size(recipe.encoder, recipe.revision) if is_public(recipe) and recipe.trunk == "frozen" else 0
    )


def load(name: str | Path) -> Model:
    """A shipped or saved name, a bundle's folder, or `hf://owner/repo`."""
    folder = bundle.locate(name)
    card = bundle.read_card(folder)
    modality(card.recipe.takes)
    tensors = bundle.read_tensors(folder, card)
    try:
        return Model(folder, card, Predictor.restore(card, tensors), card.policy, partial(bundle.read_heldout, folder))
    except KeyError, RuntimeError:
        raise bundle.damaged(folder, bundle.CARD) from None
