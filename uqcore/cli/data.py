"""`uqcore data`: the public sets, and the audit of any manifest."""

import json
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option
lazy from rich import progress
lazy from rich.console import Console

from uqcore.cli.options import Data, Json, group
lazy from uqcore.cli import printing
lazy from uqcore.data.audit import audit as find_leaks
lazy from uqcore.data.manifest import read_manifest
lazy from uqcore.data.public import catalogue, download
lazy from uqcore.data.public.prepare import prepare as write_manifest
lazy from uqcore.locations import data_folder

app = group("Download and prepare the public data sets, and audit a manifest for leaks.")

Name = Annotated[str, Argument(metavar="NAME", help="ham10000, icbhi, sprsound, mitdb or ucr.")]


def _folder(data: Path | None, name: str) -> Path:
    return (data or data_folder()) / name


@app.command("list")
def list_sets(data: Data = None, as_json: Json = False) -> None:
    """List the public sets, and whether each is in the data folder."""
    for name, public in catalogue.SETS.items():
        folder, size = _folder(data, name), catalogue.size_in_words(public.downloads)
        state = {"downloaded": public.is_in(folder), "prepared": (folder / "manifest.csv").is_file()}
        if as_json:
            shown = ("name", "url", "size", "checksum", "tried")
            downloads = [{field: getattr(each, field) for field in shown} for each in public.downloads]
            print(json.dumps(asdict(public) | {"size": size, "folder": str(folder), **state, "downloads": downloads}))
            continue
        lines = (
            f"{name:<10}{public.contents}, for the model '{public.model}'",
            f"{public.credit}. Licence: {public.licence}",
            size + ("" if all(each.tried for each in public.downloads) else "; the address has not been tried"),
            f"{folder}: " + ", ".join("not " * (not done) + step for step, done in state.items()),
        )
        print(f"\n{'':<10}".join(lines))


@app.command()
def get(
    name: Name,
    data: Data = None,
    mirror: Annotated[str | None, Option(metavar="URL", help="Fetch each file from URL/its name.")] = None,
    password: Annotated[str | None, Option(metavar="WORD", help="For a zip that its publisher locks (ucr).")] = None,
) -> None:
    """Download and unpack a set. Run it again to resume."""
    public = catalogue.public_set(name)
    folder = _folder(data, public.name)
    if lacking := tuple(each for each in public.downloads if not each.is_in(folder)):
        size = catalogue.size_in_words(lacking)
        print(f"Getting {public.name} ({size}). {public.credit}. Licence: {public.licence}.", file=sys.stderr)
    columns = (*progress.Progress.get_default_columns(), progress.DownloadColumn())
    tasks: dict[str, progress.TaskID] = {}
    with progress.Progress(*columns, console=Console(stderr=True)) as bars:

        def update(stage: str, done: int, total: int | None) -> None:
            if stage not in tasks:
                tasks[stage] = bars.add_task(stage, total=total, completed=done)
            bars.update(tasks[stage], completed=done)

        download.get(public, folder, mirror=mirror, password=password, progress=update)
    print(f"{public.name} is in {folder}. `uqcore data prepare {public.name}` writes its manifest.")


@app.command()
def prepare(
    name: Name,
    source: Annotated[Path | None, Argument(help="The unpacked set. Default: where `get` puts it.")] = None,
    data: Data = None,
    out: Annotated[Path | None, Option(metavar="CSV", help="Default: NAME/manifest.csv in the data folder.")] = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace a manifest that is already there.")] = False,
) -> None:
    """Write the manifest of a set, from its original layout."""
    public = catalogue.public_set(name)
    folder = _folder(data, public.name)
    made = write_manifest(public, source or folder, out or folder, overwrite=overwrite)
    print(f"Wrote {' and '.join(f'{count:,} {split}' for split, count in made.rows.items())} rows to {made.manifest}.")
    if made.dropped:
        more = f" and {len(made.dropped) - 5:,} more" if len(made.dropped) > 5 else ""
        print(f"Patients left out of training, since they are also tested on: {', '.join(made.dropped[:5])}{more}.")


@app.command()
def audit(
    manifest: Annotated[Path, Argument(help="A table of files and labels, with a 'split' column.")],
    as_json: Json = False,
) -> None:
    """Find a patient, a file or a near-duplicate on two sides of a split. Exit with 1 if there is one."""
    read = read_manifest(manifest)
    with printing.progress() as progress:
        leaks = find_leaks(read, progress)
    for leak in leaks:
        print(json.dumps(asdict(leak)) if as_json else leak.sentence)
    if read.rows["split"].replace("", "train").nunique() < 2:
        print("The manifest has one split, so there is nothing to compare.", file=sys.stderr)
    else:
        print(f"{len(leaks) or 'No'} leak{'s' * (len(leaks) != 1)} in {len(read.rows):,} rows.", file=sys.stderr)
        if read.rows["group"].nunique() == (len(read.rows) if read.tabular else read.rows["file"].nunique()):
            print("No patient has two cases, or there is no 'group' column to say so.", file=sys.stderr)
    raise typer.Exit(bool(leaks))
