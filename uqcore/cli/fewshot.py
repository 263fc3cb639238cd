"""`uqcore fewshot`: models from a few examples a class, and their episodic evaluation."""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from uqcore.cli.options import (
    Categories,
    Columns,
    Encoder,
    Json,
    Lead,
    ManifestPath,
    Overwrite,
    Rate,
    Serious,
    Takes,
    group,
    names,
)
lazy from uqcore import fewshot
lazy from uqcore.cli import printing
lazy from uqcore.fewshot.contestants import CONTESTANTS, USUAL
lazy from uqcore.triage.wording import bound_in_words

app = group("Build a model from a few examples a class, and compare few-shot methods on episodes.")

Prior = Annotated[
    Path | None, Option(metavar="JSON", help="A prior from `uqcore fewshot tune`. Default: the shipped one.")
]


@app.command()
def build(
    manifest: ManifestPath,
    out: Annotated[Path, Option(metavar="DIR", help="The folder for the bundle.")],
    serious: Serious = None,
    takes: Takes = None,
    encoder: Encoder = None,
    columns: Columns = None,
    categories: Categories = None,
    prior: Prior = None,
    typical: Annotated[Path | None, Option(metavar="M", help="A manifest of textbook cases, as prior means.")] = None,
    typical_weight: Annotated[float, Option(help="How many examples each of those is worth.")] = 2.0,
    steps: Annotated[int, Option(min=0, help="Episodes of training on the examples themselves.")] = 0,
    tune_encoder: Annotated[bool, Option("--tune-encoder", help="Let those gradients reach the encoder.")] = False,
    keep_files: Annotated[bool, Option("--keep-files", help="Copy the patients' files beside the bundle.")] = False,
    rate: Rate = None,
    lead: Lead = None,
    overwrite: Overwrite = False,
) -> None:
    """Write a bundle from 1 to 10 or so examples a class."""
    reading = fewshot.Reading(takes, encoder, names(columns), names(categories) or (), rate, lead)
    with printing.progress() as progress:
        model = fewshot.build(
            manifest,
            out,
            serious=names(serious),
            reading=reading,
            prior=prior,
            typical=typical,
            steps=steps,
            typical_weight=typical_weight,
            tune_encoder=tune_encoder,
            keep=keep_files,
            overwrite=overwrite,
            progress=progress,
        )
    print(f"Saved the model in {out}. It takes {model.takes}. {model.card.about.trained_on}")
    print(bound_in_words(model.card, model.policy))


@app.command("eval")
def evaluate(
    manifest: ManifestPath,
    ways: Annotated[int, Option(min=2, help="Classes in an episode, or all where there are fewer.")] = 5,
    shots: Annotated[int, Option(min=1, help="Examples a class.")] = 5,
    episodes: Annotated[int, Option(min=1)] = 1000,
    methods: Annotated[str | None, Option(metavar="A,B", help="Default: the learner and three baselines.")] = None,
    ablations: Annotated[bool, Option("--ablations", help="Every method, with the paper's ablations.")] = False,
    takes: Takes = None,
    encoder: Encoder = None,
    columns: Columns = None,
    categories: Categories = None,
    prior: Prior = None,
    seed: Annotated[int, Option(min=0)] = 0,
    rate: Rate = None,
    lead: Lead = None,
    as_json: Json = False,
) -> None:
    """Compare methods on episodes whose examples and queries share no patient."""
    reading = fewshot.Reading(takes, encoder, names(columns), names(categories) or (), rate, lead)
    chosen = names(methods) or (tuple(CONTESTANTS) if ablations else USUAL)
    with printing.progress() as progress:
        report = fewshot.evaluate(
            manifest,
            ways=ways,
            shots=shots,
            episodes=episodes,
            methods=chosen,
            reading=reading,
            prior=prior,
            seed=seed,
            progress=progress,
        )
    if as_json:
        print(json.dumps(report))
    else:
        printing.show_metrics(report)


@app.command()
def tune(
    manifests: Annotated[list[Path], Argument(metavar="MANIFEST...", help="Labelled sets like the ones to come.")],
    out: Annotated[Path, Option(metavar="JSON", help="The file for the prior.")],
    steps: Annotated[int, Option(min=1)] = 600,
    takes: Takes = None,
    encoder: Encoder = None,
    categories: Categories = None,
    rate: Rate = None,
    lead: Lead = None,
) -> None:
    """Learn a prior, and the baselines' settings, from episodes of other diseases."""
    reading = fewshot.Reading(takes, encoder, None, names(categories) or (), rate, lead)
    with printing.progress() as progress:
        fewshot.tune(manifests, out, reading=reading, steps=steps, progress=progress)
    print(f"Saved the prior in {out}. Give it to `build` or `eval` with --prior.")
