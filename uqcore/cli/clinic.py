"""`uqcore report`, `uqcore fit` and `uqcore log`."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from uqcore.cli.options import Lead, ModelName, Overwrite, Rate, group
lazy from uqcore import bundle
lazy from uqcore.cases.table import write_table
lazy from uqcore.cli import printing
lazy from uqcore.clinic import fitting
lazy from uqcore.clinic.log import Log
lazy from uqcore.clinic.report import report as page
lazy from uqcore.records import InputError
lazy from uqcore.triage.wording import bound_in_words

log = group("Export the decision log, or erase a case from it.")


def _new(out: Path) -> Path:
    if out.exists():
        raise InputError(f"{out} exists. Choose another name for --out.")
    return out


def report(
    name: ModelName,
    file: Annotated[Path, Argument(readable=False)],
    out: Annotated[Path, Option(metavar="PDF")],
    label: Annotated[str, Option(metavar="TEXT", help="What to call the case.")] = "",
    table: Annotated[Path | None, Option(metavar="CSV", help="The patient's clinical columns, in one row.")] = None,
    tau: Annotated[float | None, Option(help="Default: the model's.")] = None,
    rate: Rate = None,
    lead: Lead = None,
) -> None:
    """Write a one-page PDF report of a case."""
    _new(out)
    model = printing.loaded(name)
    out.write_bytes(page(model, model.assess(file, table=table, tau=tau, rate=rate, lead=lead), label, Path(name).name))
    print(f"Wrote {out}.", file=sys.stderr)


def fit(
    name: ModelName,
    out: Annotated[Path, Option(metavar="DIR", help="The folder for the new version.")],
    manifest: Annotated[Path | None, Option(metavar="M", help="Labelled cases. Default: the decision log's.")] = None,
    rate: Rate = None,
    overwrite: Overwrite = False,
) -> None:
    """Recalibrate a model to this clinic's cases, and choose τ again."""
    bundle.check_destination(out, overwrite)
    model = printing.loaded(name)
    with printing.progress() as progress:
        cases = fitting.labelled(model, manifest, rate, progress) if manifest else fitting.confirmed(model, Log.own())
    fitted = fitting.fit_to_clinic(model, cases)
    saved = fitted.model.save(out, overwrite=overwrite)
    printing.show_metrics({"before": fitted.before, "after": fitted.after})
    if not fitted.recalibrated:
        print(fitting.ONLY_TAU)
    elif fitted.unseen:
        print(f"Not seen here, and kept as shipped: {', '.join(fitted.unseen)}.")
    print(f"Saved version {saved.card.version} in {out}. {bound_in_words(saved.card, saved.policy)}")


@log.command()
def export(out: Annotated[Path, Option(metavar="TABLE", help="The .csv or .parquet file to write.")]) -> None:
    """Write every row."""
    table = Log.own().table()
    write_table(table, _new(out))
    print(f"Wrote {len(table):,} rows to {out}.", file=sys.stderr)


@log.command()
def delete(row: Annotated[int, Argument(min=1, max=2**63 - 1, help="The id of any row about the case.")]) -> None:
    """Erase one case: every row about its file."""
    print(f"Erased {Log.own().delete(row)} rows.", file=sys.stderr)
