"""Each table and figure of the two papers, from the experiments' results."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from uqcore.bench import papers
from uqcore.bench.results import FEW_SHOT, PICTURE_SETS, TITLES, Results
from uqcore.cases.table import write_table
from uqcore.plots import comparison as plots
from uqcore.plots.style import Figure
from uqcore.plots.tables import latex
from uqcore.records import InputError
from uqcore.triage.comparison import Comparison
lazy from uqcore.plots.printing import printed

_USUAL = ("bayesian", "protonet", "mc-dropout", "linear-probe")


@dataclass(frozen=True)
class Exhibit:
    table: pd.DataFrame | None = None
    figures: Mapping[str, Figure] = field(default_factory=dict)

    def write(self, stem: Path) -> list[Path]:
        """A table as CSV and LaTeX, and figures as SVG and PDF."""
        stem.parent.mkdir(parents=True, exist_ok=True)
        if self.table is not None:
            write_table(self.table, stem.with_suffix(".csv"))
            stem.with_suffix(".tex").write_text(latex(self.table.filter(regex="^(?!.*_(low|high)$)")), encoding="utf-8")
            return [stem.with_suffix(".csv"), stem.with_suffix(".tex")]
        for form in ("svg", "pdf"):
            stem.with_suffix(f".{form}").write_bytes(printed(self.figures, form))
        return [stem.with_suffix(".svg"), stem.with_suffix(".pdf")]


def _xia(tasks: Sequence[str], methods: Sequence[str] | None = None) -> Callable[[Results], Exhibit]:
    def made(results: Results) -> Exhibit:
        parts = []
        for task in tasks:
            table = results.predictions(task)
            table = table[table["method"].isin(methods)] if methods else table
            for view in ("raw", "calibrated"):
                found = Comparison.of(table, view == "calibrated").table(papers.XIA_METRICS)
                found = found.pivot_table(["value", "low", "high"], "method", "metric", sort=False)
                found.columns = [metric if end == "value" else f"{metric}_{end}" for end, metric in found]
                parts.append(found.reset_index().assign(task=task, recipe=results.recipe(task), view=view))
            printed = papers.XIA[task].reindex(table["method"].unique()).dropna()
            parts.append(
                printed.rename_axis("method").reset_index().assign(task=task, recipe="the paper's", view="paper")
            )
        return Exhibit(pd.concat(parts).set_index(["task", "recipe", "view", "method"]).reset_index())

    return made


def _xia_figure_3(results: Results) -> Exhibit:
    found = Comparison.of(results.predictions("cifar"), draws=0)
    return Exhibit(
        figures={
            f"{name}\n({results.recipe('cifar')})": plots.class_uncertainty(found.rows(name), "Differential entropy")
            for name in found.runs
        }
    )


def _xia_figure_5(results: Results) -> Exhibit:
    table = results.predictions("ecg")
    rows = Comparison.of(table[table["method"] == papers.OURS], draws=0).rows(papers.OURS, foreign=True)
    return Exhibit(figures={TITLES["ecg"]: plots.uncertainty_histogram(rows, "score", "Differential entropy")})


def headline(results: Results) -> pd.DataFrame:
    """The few-shot runs on the three sets of pictures."""
    return results.few_shot().query(f"source in {PICTURE_SETS} and parts == 'signal'")


def _frenken_table_1(results: Results) -> Exhibit:
    shown = ["source", "parts", "shots", "method", "ways", "accuracy", "accuracy_margin", "ece", "auroc_none"]
    return Exhibit(results.few_shot().query(f"method in {_USUAL}")[shown].sort_values(shown[:3], kind="stable"))


def frenken_means(results: Results, methods: Sequence[str] | None = None) -> pd.DataFrame:
    """At 5 shots, over the three sets of pictures, beside the paper's figures."""
    runs = headline(results).query("shots == 5").groupby("method", sort=False)
    means = runs[["accuracy", "over_protonet", "ece", "brier", "auroc_errors", "auroc_none"]].mean()
    margins = runs[["accuracy_margin", "over_protonet_margin"]].agg(lambda each: (each**2).sum() ** 0.5 / len(each))
    found = means.join(margins).join(papers.FRENKEN.add_prefix("paper_"))
    return found.loc[list(methods or found.index)].reset_index()


def _few_shot_rows(results: Results) -> dict[str, pd.DataFrame]:
    found = Comparison.of(results.predictions(FEW_SHOT), draws=0)
    return {name: found.rows(name) for name in _USUAL}


EXHIBITS: dict[str, Callable[[Results], Exhibit]] = {
    "xia-table-2": _xia(("lung", "skin", "ecg")),
    "xia-table-3": _xia(("imbalance",)),
    "xia-table-4": _xia(("ecg",), (*papers.TABLE_IV, "Class-balanced EDL, prior as printed")),
    "xia-figure-3": _xia_figure_3,
    "xia-figure-5": _xia_figure_5,
    "frenken-table-1": _frenken_table_1,
    "frenken-table-2": lambda results: Exhibit(frenken_means(results, _USUAL)),
    "frenken-table-3": lambda results: Exhibit(frenken_means(results)),
    "frenken-figure-2": lambda results: Exhibit(
        figures={
            name: plots.accuracy_by_shots(rows.query(f"method in {_USUAL}"))
            for name, rows in headline(results).groupby("source")
        }
    ),
    "frenken-figure-3": lambda results: Exhibit(
        figures={TITLES[FEW_SHOT]: plots.coverage_curves(_few_shot_rows(results))}
    ),
    "frenken-figure-4": lambda results: Exhibit(
        figures={
            TITLES[FEW_SHOT]: plots.uncertainty_histogram(_few_shot_rows(results)["bayesian"], "entropy", "Entropy")
        }
    ),
}


def exhibit(name: str, results: Results) -> Exhibit:
    if name not in EXHIBITS:
        raise InputError(f"There is no experiment '{name}'. Choose from {', '.join(EXHIBITS)}, or prior.")
    return EXHIBITS[name](results)
