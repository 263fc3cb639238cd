"""Results to stdout; errors and progress to stderr."""

import json
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

lazy import pandas as pd
lazy from rich.console import Console
lazy from rich.markup import escape
lazy from rich.progress import Progress as Bars
lazy from rich.progress import TaskID

lazy from uqcore.model import Model, download_size, load
lazy from uqcore.processes import is_first
lazy from uqcore.records import Assessment, Card, InputError, Progress
lazy from uqcore.triage import wording


def complain(message: str) -> None:
    print("uqcore:", " ".join(message.splitlines()), file=sys.stderr)


def loaded(name: str) -> Model:
    """A download that the model needs is announced first."""
    if size := download_size(name):
        complain(f"Downloading the model's public encoder, {size / 1e6:,.0f} MB, once.")
    return load(name)


def outcome(file: str, result: Assessment | InputError, card: Card, in_json: bool) -> tuple[bool, str]:
    """Whether the case failed, and what to say of it."""
    if isinstance(result, InputError):
        return True, json.dumps({"file": file, "error": str(result)}) if in_json else f"{file}: {result}"
    return False, as_json(file, result) if in_json else as_text(file, result, card)


def as_json(file: str, result: Assessment) -> str:
    named = ("verdict", "finding", "probabilities", "score", "tau", "cannot_rule_out", "reasons", "notes", "shares")
    fields = {"file": file} | {name: getattr(result, name) for name in named}
    if result.none_of_these is not None:
        fields["none_of_these"] = result.none_of_these
    fields["segments"] = _spans(result.segments)
    if len(result.units) < len(result.segments):
        fields["strips"] = _spans(result.units)
    return json.dumps(fields)


def _spans(table: pd.DataFrame) -> list[dict[str, object]]:
    rows = zip(*(table[name].tolist() for name in ("start", "end", "verdict", "finding")), strict=True)
    return [
        {"start": start, "end": end, "verdict": verdict, "finding": None if verdict == "reject" else finding}
        for start, end, verdict, finding in rows
    ]


def as_text(file: str, result: Assessment, card: Card) -> str:
    said = (wording.differential, wording.counted, wording.not_ruled_out)
    lines = [*result.reasons, *(words(result, card) for words in said), *result.notes]
    return "\n  ".join([f"{file}: {result.verdict.upper()}. {wording.headline(result, card)}.", *filter(None, lines)])


def show_metrics(report: Mapping[str, Mapping[str, float | None]]) -> None:
    def spelt(value: float | None) -> str:
        return (
            "-"
            if value is None or pd.isna(value)
            else f"{value:,.0f}"
            if value > 1 and value % 1 == 0
            else f"{value:.4f}"
        )

    print(pd.DataFrame(report).map(spelt).to_string())


@contextmanager
def progress() -> Iterator[Progress]:
    """A bar for each stage at a terminal, and a line for each quarter of it in a log."""
    console = Console(stderr=True, quiet=not is_first())
    tasks: dict[str, TaskID] = {}
    with Bars(console=console, disable=not console.is_terminal) as bars:

        def update(stage: str, done: int, total: int, loss: float | None) -> None:
            if total == 1 and stage not in ("Reading", "Auditing") and loss is None:  # A notice, not a stage.
                console.print(f"{stage}.", markup=False, highlight=False, soft_wrap=True)
                return
            text = stage if loss is None else f"{stage}, loss {loss:.3f}"
            if stage not in tasks:
                tasks[stage] = bars.add_task("")
            bars.update(tasks[stage], description=escape(text), completed=done, total=total)
            if not console.is_terminal and 4 * done // total > 4 * (done - 1) // total:
                console.out(f"{text}: {done}/{total}", highlight=False)

        yield update
