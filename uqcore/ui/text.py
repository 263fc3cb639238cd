"""Text on a page. Streamlit reads most strings as Markdown, so whatever a user may have typed goes through here."""

from collections.abc import Iterable, Mapping, Sequence
from html import escape

import streamlit as st


def small(*sentences: str) -> None:
    st.html(f'<div class="uq-small">{escape(" ".join(filter(None, sentences)))}</div>')


def title(words: str) -> None:
    st.html(f'<div class="uq-title" role="heading" aria-level="3">{escape(words)}</div>')


def paragraph(words: str) -> None:
    st.html(f"<div>{escape(words)}</div>")


def bullets(items: Iterable[str]) -> None:
    st.html(f"<ul>{''.join(f'<li>{escape(item)}</li>' for item in items)}</ul>")


def banner(look: str, badge: str, heading: str, lines: Iterable[str], kind: str = "uq-banner") -> None:
    body = "".join(f"<p>{escape(line)}</p>" for line in lines if line)
    head = f'<h2><span class="uq-verdict">{escape(badge)}</span> {escape(heading)}</h2>'
    st.html(f'<div class="{kind} {look}" role="status">{head}{body}</div>')


def problem(message: str, heading: str = "This cannot be shown") -> None:
    banner("problem", "!", heading, [message])


def key(entries: Iterable[tuple[str, str, str]]) -> None:
    """A legend of (sign, colour, meaning)."""
    spans = (
        f'<span><b style="color:{colour}">{sign}</b> {escape(meaning)}</span>' for sign, colour, meaning in entries
    )
    st.html(f'<div class="uq-key">{"".join(spans)}</div>')


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    def line(tag: str, cells: Sequence[str]) -> str:
        return f"<tr>{''.join(f'<{tag}>{escape(cell)}</{tag}>' for cell in cells)}</tr>"

    st.html(f'<table class="uq-table">{line("th", header)}{"".join(line("td", row) for row in rows)}</table>')


def tiles(figures: Mapping[str, str]) -> None:
    boxes = (f"<div><b>{escape(value)}</b>{escape(name)}</div>" for name, value in figures.items())
    st.html(f'<div class="uq-tiles">{"".join(boxes)}</div>')


def bars(shares: Iterable[tuple[str, float]]) -> None:
    rows = (
        f'<span>{escape(name)}</span><i style="width:{share:.1%}"></i><span>{percent(share)}</span>'
        for name, share in shares
    )
    st.html(f'<div class="uq-bars">{"".join(rows)}</div>')


def percent(share: float | None) -> str:
    return "–" if share is None else "<0.1%" if 0 < share < 0.001 else ">99.9%" if 0.999 < share < 1 else f"{share:.1%}"
