"""Arguments that several commands share."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

ModelName = Annotated[
    str, Argument(metavar="MODEL", help="A shipped or saved name, a bundle's folder, or hf://owner/repo.")
]
ManifestPath = Annotated[Path, Argument(help="A table of files and labels, or a folder with a subfolder a class.")]
Rate = Annotated[float | None, Option(metavar="HZ", help="The sampling rate of ECG files that do not state one.")]
Lead = Annotated[str | None, Option(metavar="NAME", help="The ECG lead to read, or what an unnamed lead is.")]
Serious = Annotated[str | None, Option(metavar="A,B", help="The classes that must not be missed. Default: all.")]
Encoder = Annotated[str | None, Option(metavar="NAME", help="A timm encoder.")]
Takes = Annotated[str | None, Option(metavar="KIND", help="image, video, table, image+table, video+table, ecg, …")]
Columns = Annotated[str | None, Option(metavar="A,B", help="The clinical columns to use.")]
Categories = Annotated[str | None, Option(metavar="A,B", help="Columns whose numbers stand for categories.")]
Data = Annotated[Path | None, Option(metavar="DIR", help="The data folder. Default: $UQCORE_DATA.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace a model that is already in the folder.")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]


def names(text: str | None) -> list[str] | None:
    return None if text is None else [name.strip() for name in text.split(",") if name.strip()]


def group(purpose: str) -> typer.Typer:
    return typer.Typer(
        help=purpose, no_args_is_help=True, add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False
    )
