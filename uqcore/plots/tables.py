"""Results as a table to read or to typeset."""

import re

import pandas as pd

TITLES = {
    "accuracy": "Accuracy",
    "macro_recall": "Macro recall",
    "brier": "Brier",
    "macro_brier": "Macro Brier",
    "nll": "NLL",
    "ece": "ECE",
    "adaptive_ece": "Adaptive ECE",
    "classwise_ece": "Class-wise ECE",
    "auroc_errors": "AUROC, errors",
    "aurc": "AURC",
    "augrc": "AUGRC",
    "auroc_shift_near": "AUROC, near shift",
    "auroc_shift_far": "AUROC, far shift",
    "fpr95_shift_near": "FPR95, near shift",
    "fpr95_shift_far": "FPR95, far shift",
}
_LATEX = {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "η": r"$\eta$",
    "±": r"$\pm$",
}
_LATEX |= {"<": r"\textless{}", ">": r"\textgreater{}", "[": "{[}"} | {sign: f"\\{sign}" for sign in "&%$#_{}"}


def wide(found: pd.DataFrame) -> pd.DataFrame:
    """From one row a method and metric, to one row a method with cells such as `0.812 (0.790 to 0.833)`."""
    cells = found.assign(
        cell=[
            "–" if pd.isna(value) else f"{value:.3f}" if pd.isna(low) else f"{value:.3f} ({low:.3f} to {high:.3f})"
            for value, low, high in zip(found["value"], found["low"], found["high"], strict=True)
        ]
    ).pivot_table("cell", "method", "metric", aggfunc="first", sort=False)
    return cells.rename(columns=TITLES).rename_axis(index="Method", columns=None).reset_index()


def latex(table: pd.DataFrame) -> str:
    """A `tabular` that needs the package booktabs."""

    def line(cells: list[object]) -> str:
        spelt = ("–" if pd.isna(cell) else f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in cells)
        return " & ".join(re.sub(r"(?s).", lambda sign: _LATEX.get(sign[0], sign[0]), cell) for cell in spelt) + r" \\"

    body = [line(list(row)) for row in table.itertuples(index=False)]
    start = r"\begin{tabular}{l" + "r" * (table.shape[1] - 1) + "}"
    return "\n".join([start, r"\toprule", line(list(table)), r"\midrule", *body, r"\bottomrule", r"\end{tabular}", ""])
