"""A case on one A4 page."""

import textwrap
from datetime import datetime
from typing import Any

from matplotlib import rc_context
from matplotlib.figure import Figure as Sheet

from uqcore.explain.saliency import column_saliency, saliency
from uqcore.model import Model
from uqcore.plots import printing, prototypes
from uqcore.plots.cases import PICTURES, first_method
from uqcore.plots.recording import KEY
from uqcore.plots.style import BLUE, GREY, VERMILION, Figure
from uqcore.records import Assessment, Findings
from uqcore.triage import wording

_LEFT, _WIDTH, _PAGE = 0.08, 0.84, (8.27, 11.69)
_MOST_CLASSES = 7


class _Page:
    """Text flows down it. Matplotlib's own font has every European script."""

    def __init__(self) -> None:
        self.sheet, self.top = Sheet(_PAGE), 0.96

    def write(self, text: str, size: float = 9.5, most: int = 4, colour: str = "black", bold: bool = False) -> None:
        lines = textwrap.wrap(text, int((780 if bold else 880) / size), max_lines=most, placeholder=" …")
        look: dict[str, Any] = {
            "fontsize": size,
            "color": colour,
            "fontweight": "bold" if bold else "normal",
            "linespacing": 1.3,
        }
        self.sheet.text(_LEFT, self.top, printing.literal("\n".join(lines)), va="top", **look)
        self.top -= bool(lines) * (1.32 * len(lines) + 0.5) * size / 72 / _PAGE[1]

    def draw(self, figure: Figure, title: str, left: float, width: float, height: float) -> None:
        axes = self.sheet.add_axes((left, self.top - height - 0.02, width, height))
        printing.draw(axes, figure)
        axes.set_title(printing.literal(title), fontsize=9, loc="left")


def report(model: Model, result: Assessment, case_label: str = "", name: str = "") -> bytes:
    """A PDF. It shows the label that the user gives, and neither the file's name nor its metadata."""
    card, page = model.card, _Page()
    look = wording.look(result, card.policy)
    colour = {"accept": BLUE, "urgent": VERMILION, "refer": "#9a6700", "reject": "black"}[look]
    page.write(f"Case: {case_label or 'not labelled'}", 11, 2, bold=True)
    page.write(f"{wording.BADGES[look]}: {wording.headline(result, card)}", 15, 2, colour, bold=True)
    page.write(" ".join([*result.reasons, wording.counted(result, card)]), most=5)
    if result.probabilities:
        ranked = sorted(result.probabilities.items(), key=lambda item: -item[1])[:_MOST_CLASSES]
        of = f" for the {model.modality.segment} that decides" * (len(result.segments) > 1)
        listed = "; ".join(f"{card.name_of(each)} {wording.chance(share)}" for each, share in ranked)
        page.write(wording.differential(result, card) or f"Probabilities{of}: {listed}.", most=3)
    page.write(
        wording.not_ruled_out(result, card) or ("Nothing is ruled out." if result.finding is None else ""),
        bold=True,
        most=3,
    )
    page.write(" ".join(result.notes[::-1]), most=5)
    page.top -= 0.01
    _pictures(page, model, result)

    page.top, now = 0.115, f"{datetime.now().astimezone():%Y-%m-%d %H:%M %Z}"
    tau = "refer all" if result.tau is None else f"{result.tau:.3g}"
    score = "" if result.score is None else f" This case's uncertainty: {result.score:.3g}."
    page.write(
        f"Model {name or card.about.title}, version {card.version}. τ = {tau}.{score} {now}.",
        8,
        2,
    )
    page.write(wording.bound_in_words(card, model.policy), 8, 3)
    page.write("uqcore is research and teaching software, not a medical device.", 8, colour=GREY)
    with rc_context({"pdf.fonttype": 42}):  # So that its text can be searched and copied.
        return printing.saved(page.sheet, "pdf")


def _pictures(page: _Page, model: Model, result: Assessment) -> None:
    case, card, segment, picture = result.case, model.card, result.deciding, PICTURES[model.card.recipe.takes]
    height = (page.top - 0.25) / 2
    inside = result.segments[result.segments["unit"] == result.segments["unit"].iat[segment]]
    if whole := picture.whole(case, inside, card, segment):
        which = f": the {model.modality.unit} that decides, of {len(result.units):,}" * (len(result.units) > 1)
        page.draw(whole, f"The input{which}", _LEFT + 0.03, _WIDTH - 0.03, height)
        page.top -= height + 0.045
        page.write("; ".join(f"{sign} {meaning}" for sign, _, meaning in KEY) * (len(result.segments) > 1), 8)
        page.top -= 0.01
    if result.finding is None or not case.inputs:
        return
    findings, about = case.parts.get("table"), card.name_within(result.finding)[:40]
    weights = column_saliency(model, case, result.finding) if isinstance(findings, Findings) else {}
    if "signal" in case.parts:
        found = saliency(model, case, segment, result.finding, first_method(card))
        title = f"Orange: what bears on {about}"
        page.draw(
            picture.close_up(case, segment, found), title, _LEFT + 0.03, 0.36 if weights else _WIDTH - 0.03, height
        )
    if isinstance(findings, Findings) and weights:
        page.draw(prototypes.column_weights(weights, findings.cells), "What each column adds", 0.68, 0.24, height)
