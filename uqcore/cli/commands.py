"""Arguments in, one call of the Python API, text out."""

import json
import math
import os
import runpy
import sys
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from uqcore.cli import clinic
from uqcore.cli import data as data_commands
from uqcore.cli import fewshot as fewshot_commands
from uqcore.cli.options import (
    Categories,
    Columns,
    Data,
    Encoder,
    Json,
    Lead,
    ManifestPath,
    ModelName,
    Overwrite,
    Rate,
    Serious,
    Takes,
    group,
    names,
)
lazy from uqcore import bundle
lazy from uqcore.bench.episodic import Episodic
lazy from uqcore.bench.exhibits import exhibit
lazy from uqcore.bench.results import FEW_SHOT, Results
lazy from uqcore.cases.table import write_table
lazy from uqcore.cli import printing
lazy from uqcore.data.manifest import check_output
lazy from uqcore.locations import SHIPPED, data_folder
lazy from uqcore.methods import priors
lazy from uqcore.processes import gathered, is_first, merged
lazy from uqcore.records import InputError
lazy from uqcore.training import run
lazy from uqcore.triage import report
lazy from uqcore.triage.wording import bound_in_words

app = group("Diagnosis that knows when it doesn't know. Research and teaching software, not a medical device.")
app.add_typer(data_commands.app, name="data")
app.add_typer(fewshot_commands.app, name="fewshot")
app.add_typer(clinic.log, name="log")


@app.command("app")
def dashboard(
    port: Annotated[int | None, Option(min=1, max=65535, help="Default: 8501, or the next that is free.")] = None,
    demo: Annotated[bool, Option("--demo", help="Read-only: no uploads, training or log.")] = False,
    host: Annotated[
        str | None,
        Option(metavar="NAME", help="Serve other machines, which reach it by this name. Needs --demo or sign-in."),
    ] = None,
) -> None:
    """Start the dashboard, by default on this machine only."""
    options = [f"--server.port={port}"] if port else []
    if demo:
        os.environ["UQCORE_DEMO"] = "1"
    if host:
        options += [
            "--server.address=0.0.0.0",
            *(f"--server.allowedHosts={name}" for name in (host, "localhost", "127.0.0.1")),
        ]
    # Streamlit reads the privacy settings from the .streamlit folder beside the script.
    sys.argv = ["streamlit", "run", str(SHIPPED / "app.py"), *options]
    runpy.run_module("streamlit", run_name="__main__")


@app.command()
def predict(
    name: ModelName,
    files: Annotated[list[Path] | None, Argument(metavar="FILE...", help="Files or folders.", readable=False)] = None,
    manifest: Annotated[
        Path | None, Option(metavar="M", help="A table of cases: files, clinical columns or both.")
    ] = None,
    tau: Annotated[float | None, Option(help="Accept up to this uncertainty score. Default: the model's.")] = None,
    rate: Rate = None,
    lead: Lead = None,
    as_json: Json = False,
) -> None:
    """Accept, refer or reject each case."""
    if not files and not manifest:
        raise typer.BadParameter("Give files, or --manifest.")
    if tau is not None and not math.isfinite(tau):
        raise InputError(f"--tau must be a finite number, not {tau}.")
    model, failed = printing.loaded(name), False
    results = model.assess_all(files or (), manifest=manifest, tau=tau, rate=rate, lead=lead)
    # A launcher stops every process when one fails, so only the first prints, and only it may fail.
    for bad, said in merged(printing.outcome(case, result, model.card, as_json) for case, result in results):
        if bad and not as_json:
            printing.complain(said)
        else:
            print(said, flush=True)
        failed |= bad
    raise typer.Exit(failed)


@app.command()
def evaluate(
    name: ModelName,
    manifest: ManifestPath,
    out: Annotated[Path, Option(metavar="TABLE", help="The .csv or .parquet file to write.")],
    split: Annotated[str | None, Option(help="Only the rows of this split.")] = None,
    rate: Rate = None,
    lead: Lead = None,
) -> None:
    """Write the predictions table of a labelled manifest."""
    check_output(out, manifest)
    errors: list[Exception] = []

    def skip(error: Exception) -> None:
        errors.append(error)
        printing.complain(str(error))

    with printing.progress() as progress:
        table = printing.loaded(name).evaluate(
            manifest, split=split, rate=rate, lead=lead, progress=progress, on_error=skip
        )
    failed = any(gathered([bool(errors)]))
    if is_first():
        write_table(table, out)
        print(f"Wrote {len(table):,} rows to {out}.", file=sys.stderr)
        raise typer.Exit(failed)


@app.command()
def score(
    table: Annotated[Path, Argument(help="A table with 'label' and p_, alpha_ or logit_ columns.")],
    serious: Serious = None,
    split: Annotated[str | None, Option(help="The rows to score. Default: 'test' if there are any, else all.")] = None,
    draws: Annotated[int, Option(min=0, help="Bootstrap draws over groups, for 95% intervals.")] = 0,
    as_json: Json = False,
) -> None:
    """Print the metrics of any predictions table."""
    metrics = report.score(table, names(serious), split, draws)
    if as_json:
        print(json.dumps(metrics))
    else:
        printing.show_metrics(metrics)


@app.command()
def train(
    source: Annotated[str, Argument(metavar="MANIFEST|RECIPE", help="A manifest, or a recipe such as ecg.")],
    out: Annotated[Path, Option(metavar="DIR", help="The folder for the bundle.")],
    serious: Serious = None,
    method: Annotated[str | None, Option(metavar="NAME", help="Default: class-balanced-edl.")] = None,
    quick: Annotated[bool, Option("--quick", help="Train on frozen features, in seconds.")] = False,
    encoder: Encoder = None,
    takes: Takes = None,
    columns: Columns = None,
    categories: Categories = None,
    batch: Annotated[int | None, Option(min=2, help="Rows in a batch, over all processes.")] = None,
    steps: Annotated[int | None, Option(min=1, help="Batches to train each network on.")] = None,
    seed: Annotated[int, Option(min=0)] = 0,
    rate: Rate = None,
    lead: Lead = None,
    data: Data = None,
    overwrite: Overwrite = False,
) -> None:
    """Train, calibrate and write a bundle. Run it again to resume."""
    with printing.progress() as progress:
        model = run.train(
            source,
            out,
            serious=names(serious),
            encoder=encoder,
            steps=steps,
            seed=seed,
            rate=rate,
            lead=lead,
            data=data,
            overwrite=overwrite,
            progress=progress,
            method=method,
            quick=quick,
            takes=takes,
            batch=batch,
            columns=names(columns),
            categories=names(categories) or (),
        )
    if is_first():
        print(f"Saved the model in {out}. {bound_in_words(model.card, model.policy)}")


@app.command()
def bench(
    name: Annotated[
        str,
        Argument(
            help="xia-table-2, -3, -4; xia-figure-3, -5; frenken-table-1, -2, -3; frenken-figure-2, -3, -4; prior."
        ),
    ],
    out: Annotated[Path, Option(metavar="DIR", help="For the results, and the runs that it resumes from.")] = Path(
        "bench"
    ),
    full: Annotated[bool, Option("--full", help="Fine-tune for skin, lung and CIFAR, which wants a GPU.")] = False,
    shipped: Annotated[bool, Option("--shipped", help="Run nothing, and draw from the shipped results.")] = False,
    data: Data = None,
) -> None:
    """Make a table or figure of the papers again. Run it again to resume."""
    with printing.progress() as progress:
        if name == "prior":
            learning = Episodic(data or data_folder(), out / "runs" / FEW_SHOT, progress)
            print((priors.shipped() if shipped else learning.shipped_prior()).model_dump_json())
            return
        made = exhibit(name, Results() if shipped else Results(out, data or data_folder(), full, progress))
    if made.table is not None:
        print(made.table.filter(regex="^(?!.*_(low|high)$)").round(3).to_string(index=False, na_rep="-"))
    print("Wrote", " and ".join(map(str, made.write(out / name))), file=sys.stderr)


@app.command()
def models(as_json: Json = False) -> None:
    """List the shipped and saved models."""
    for name, folder in bundle.installed().items():
        try:
            card = bundle.read_card(folder)
        except InputError as error:
            printing.complain(str(error))
            continue
        if as_json:
            print(json.dumps({"name": name, "folder": str(folder)} | card.model_dump()))
        else:
            classes = ", ".join(diagnosis.id + "*" * diagnosis.serious for diagnosis in card.about.classes)
            print(f"{name:<12} {card.about.title}\n{'':<12} {classes}")
    if not as_json:
        print("* serious")


app.command()(clinic.report)
app.command()(clinic.fit)
