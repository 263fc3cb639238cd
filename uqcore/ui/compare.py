"""The views of the Compare page."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd
import streamlit as st

from uqcore.bench import exhibits, papers, results
from uqcore.cases.table import to_csv
from uqcore.plots import comparison as plots
from uqcore.plots.style import Figure
from uqcore.plots.tables import TITLES, latex, wide
from uqcore.records import InputError
from uqcore.triage.comparison import Comparison, can_calibrate
from uqcore.ui import brought, chart, text
from uqcore.ui.memory import remembered
lazy from uqcore.plots import printing

_FIRST_METHODS = ("Softmax", "Plain EDL", papers.OURS, "bayesian", "protonet", "linear-probe")
_FIRST_METRICS = ("macro_recall", "macro_brier", "ece", "auroc_errors")


@dataclass(frozen=True)
class Shown:
    source: str
    calibrated: bool
    found: Comparison
    metrics: list[str]
    methods: list[str]
    """Those that the figures draw."""
    key: str


@st.cache_resource(show_spinner="Drawing the intervals…")
def _shipped(name: str, calibrated: bool) -> Comparison:
    return Comparison.of(results.Results().predictions(name), calibrated, draws=200)


def controls() -> Shown:
    upload = brought.current()
    titles = results.TITLES | ({brought.TITLE: brought.TITLE} if upload else {})
    source = st.selectbox(
        "Results", list(titles), format_func=titles.__getitem__, key="compare:source", persist_state="session"
    )
    own = upload if source == brought.TITLE else None
    table = own.table if own else results.Results().predictions(source)
    if isinstance(table, InputError):
        raise table
    calibrated = can_calibrate(table) and st.toggle(
        "Calibrate every method alike",
        key="compare:calibrated",
        persist_state="session",
        help="A temperature and class biases from the validation rows, the finding by probability ÷ prevalence, and "
        "1 − P(finding) as the score. For the shipped results, shift is then told by distance.",
    )
    key = own.identity if own else source
    with st.spinner("Drawing the intervals…"):
        found = (
            remembered("comparison", (key, calibrated), lambda: Comparison.of(table, calibrated))
            if own
            else _shipped(source, calibrated)
        )
    known = [name for name in TITLES if any(name in each and each[name].notna().any() for each in found.drawn.values())]
    first = [name for name in _FIRST_METRICS if name in known]
    metrics = st.multiselect("Metrics", known, first, TITLES.__getitem__, key=f"metrics:{key}", persist_state="session")
    usual = [name for name in found.runs if name in _FIRST_METHODS] or list(found.runs)[:4]
    methods = st.multiselect(
        "Methods to draw", list(found.runs), usual, key=f"methods:{key}", max_selections=7, persist_state="session"
    )
    seeds = max(map(len, found.runs.values()))
    text.small(
        f"{own.name}." if own else f"{results.Results().recipe(source).capitalize()}.",
        f"The mean of {seeds} seeds." * (seeds > 1),
        "A sample of 120 episodes; The papers has all 10,000 a set." * (source == results.FEW_SHOT),
        f"Intervals are 95%, from {found.draws:,} bootstrap draws of the groups.",
    )
    return Shown(source, calibrated, found, metrics or first, methods or usual, key)


def _exported(table: pd.DataFrame, typeset: pd.DataFrame) -> None:
    with st.container(horizontal=True):
        st.download_button("CSV", lambda: to_csv(table), "results.csv", "text/csv", on_click="ignore")
        st.download_button("LaTeX", lambda: latex(typeset), "results.tex", "text/plain", on_click="ignore")


def _numbers(found: pd.DataFrame, first: str = "Method") -> None:
    """Each metric as a number that sorts, and its interval beside it."""
    values, ends = (
        found.pivot_table(each, "method", "metric", sort=False, dropna=False) for each in ("value", ["low", "high"])
    )
    order, shown, config = found["method"].unique(), dict[str, pd.Series](), dict[str, Any]()
    for name in found["metric"].unique():
        low, high = ends["low", name], ends["high", name]
        shown |= {
            name: values[name],
            f"{name} interval": (low.map("{:.3f}".format) + " to " + high.map("{:.3f}".format)).where(low.notna()),
        }
        config |= {name: st.column_config.NumberColumn(TITLES[name], format="%.3f"), f"{name} interval": "95%"}
    table = pd.DataFrame(shown).loc[order].rename_axis(first)
    st.dataframe(table, column_config=config, height=min(28 * len(table) + 40, 600), row_height=28, placeholder="–")
    _exported(found, wide(found))


def _figures(figures: Mapping[str, Figure]) -> None:
    columns = st.columns(min(2, len(figures)))
    for place, (title, figure) in enumerate(figures.items()):
        with columns[place % 2]:
            text.title(title)
            chart.show(figure, f"compare-{place}", title)

    def printed(form: str) -> bytes:
        return printing.printed(figures, form)

    with st.container(horizontal=True):
        st.download_button("SVG", lambda: printed("svg"), "figure.svg", "image/svg+xml", on_click="ignore")
        st.download_button("PDF", lambda: printed("pdf"), "figure.pdf", "application/pdf", on_click="ignore")


def _pick(label: str, options: Sequence[str], shown: Shown, first: str | None = None) -> str:
    return st.selectbox(label, options, options.index(first or options[0]), key=f"{label}:{shown.key}", width=380)


def _table(shown: Shown) -> None:
    _numbers(shown.found.table(shown.metrics))


def _differences(shown: Shown) -> None:
    if len(shown.found.runs) < 2:
        text.paragraph("There is one method. Add a 'method' column to compare several.")
        return
    baseline = _pick("Baseline", list(shown.found.runs), shown)
    found = shown.found.table(shown.metrics, baseline)
    text.small(
        "Each method less the baseline, on the same draws. A difference is real if its line does not cross zero."
    )
    _figures(
        {TITLES[name]: plots.forest(rows, "Difference", True) for name, rows in found.groupby("metric", sort=False)}
    )
    _numbers(found)


def _papers(shown: Shown) -> None:
    if shown.source == results.FEW_SHOT:
        text.small(
            "5 shots, the mean of three sets of pictures. The paper's are others: compare gains, not accuracies."
        )
        means, runs = (
            exhibits.frenken_means(results.Results()),
            exhibits.exhibit("frenken-table-1", results.Results()).table,
        )
        st.dataframe(means.round(3), hide_index=True, placeholder="–")
        _exported(means, means)
        _figures(exhibits.exhibit("frenken-figure-2", results.Results()).figures)
        st.dataframe(runs, hide_index=True, placeholder="–")
    elif shown.source in papers.XIA:
        ours = shown.found.table(papers.XIA_METRICS).pivot_table("value", "method", "metric", sort=False)
        printed = papers.XIA[shown.source].reindex(ours.index).dropna()
        sides = {(name, side): each[name] for name in ours for side, each in (("here", ours), ("paper", printed))}
        table = pd.DataFrame({f"{TITLES[name]}: {side}": values for (name, side), values in sides.items()}).loc[
            printed.index
        ]
        table = table.round(3).rename_axis("Method")
        st.dataframe(table, height=28 * len(table) + 40, row_height=28)
        text.small("The paper's figures are raw and from fully trained networks. For skin and lung, its data differ.")
        _exported(table.reset_index(), table.reset_index())
    else:
        text.paragraph("The papers print no figures for these results.")


def _reliability(shown: Shown) -> None:
    name = _pick("Class", shown.found.classes, shown)
    rows = {method: shown.found.rows(method) for method in shown.methods}
    _figures(
        {
            "The likeliest class": plots.reliability_diagram(rows),
            f"The class {name}": plots.reliability_diagram(rows, name),
        }
    )
    text.small("On the diagonal, a probability means what it says. Below it, the method is overconfident.")


def _coverage(shown: Shown) -> None:
    _figures(
        {"Accuracy against coverage": plots.coverage_curves({name: shown.found.rows(name) for name in shown.methods})}
    )


def _entropy(shown: Shown) -> None:
    _figures(
        {
            name: plots.uncertainty_histogram(shown.found.rows(name, True), "entropy", "Entropy")
            for name in shown.methods
        }
    )


def _classes(shown: Shown) -> None:
    _figures(
        {name: plots.class_uncertainty(shown.found.rows(name), "Score: median and quartiles") for name in shown.methods}
    )
    text.small(
        "One threshold serves every class only if each class's wrong cases lie to the right of all the right ones."
    )


def _subgroups(shown: Shown) -> None:
    if not (columns := remembered("subgroups", shown.key, lambda: shown.found.subgroups)):
        text.paragraph("These rows have no age, sex, site or device column that tells them apart.")
        return
    with st.container(horizontal=True):
        column, method = _pick("By", columns, shown), _pick("Method", list(shown.found.runs), shown, shown.methods[-1])
    parts = remembered(
        "by subgroup", (shown.key, shown.calibrated, column, method), lambda: shown.found.by(column, method)
    )
    found = parts.table([name for name in shown.metrics if "shift" not in name] or ["accuracy"])
    found["method"] = [f"{name} ({parts.drawn[name]['rows'].iat[0]:,.0f} rows)" for name in found["method"]]
    _numbers(found, column)
    _figures({TITLES[name]: plots.forest(rows, "", False) for name, rows in found.groupby("metric", sort=False)})


VIEWS: dict[str, Callable[[Shown], None]] = {
    "Table": _table,
    "Differences": _differences,
    "The papers": _papers,
    "Reliability": _reliability,
    "Coverage": _coverage,
    "Entropy": _entropy,
    "By class": _classes,
    "Subgroups": _subgroups,
}
