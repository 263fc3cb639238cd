"""From text to a layout: the separator, the header and where the data start."""

import csv
import re
from collections import Counter
from itertools import pairwise

from uqcore.records import InputError

HEAD_LINES = 400  # The layout is judged on these: more than twice any title or preamble.
_ONE_COLUMN = "\x1f"  # A separator that no text holds.
MISSING = ("", "-", "na", "n/a", "#n/a", "nan", "null", "none")
_VALUE = re.compile(
    r"[-+−]?((\d+([.,]\d+|\.)?|[.,]\d+)(e[-+]?\d+)?|inf)|nan?|null|#?n/a|-"
    r"|'?\[?([-\d./]{8,10}[T ])?\d+:\d\d[-+\d:.,/Z ]*\]?'?",
    re.IGNORECASE,
)
_UNIT = re.compile(r"['(\[]*([\d.]+ )?([mµμun]?(v|s|sec|seconds?|volts?)|h*:?mm:ss.*|mmhg|bpm|adu|nu|%)[')\]]*", re.I)
_DATED = re.compile(r":$|\d[-./]\d\d?[-./]\d")  # A cell of a title, as in "Exported:,2024-05-01".
NO_ROWS = "The table has no rows of data. Export it again."

Row = list[str]


class Head:
    """The first lines of a file, split into cells."""

    def __init__(self, lines: list[str], separator: str) -> None:
        self.lines = lines
        self.rows = _split([line.lstrip("# ") if is_comment(line) else line for line in lines], separator)
        self.filled = [i for i, row in enumerate(self.rows) if any(row) and not is_comment(lines[i])]
        if not self.filled:
            raise InputError(NO_ROWS)
        body = [self.rows[i] for i in self.filled[len(self.filled) // 2 :][-30:]]
        self.width, self.numeric = _shape(body)
        self._used = len({j for row in body for j, cell in enumerate(row) if cell})

    def is_full(self, i: int) -> bool:
        """A title fills fewer cells than a header does, even when it is padded."""
        row = self.rows[i]
        return 2 * sum(map(bool, row)) > self._used or (len(row) == 2 and not row[0])


def _split(lines: list[str], separator: str) -> list[Row]:
    if separator == " ":
        return [line.split() for line in lines]
    rows = (next(csv.reader([line], delimiter=separator, skipinitialspace=True), []) for line in lines)
    return [[cell.strip() for cell in row] for row in rows]


def _share_of_values(row: Row) -> float:
    """How many of the filled cells are numbers or times."""
    filled = [cell for cell in row[:40] if cell]
    return sum(bool(_VALUE.fullmatch(cell)) for cell in filled) / max(len(filled), 1)


def is_comment(line: str) -> bool:
    return line.startswith(("# ", "##")) or line == "#"


def later_half(lines: list[str]) -> list[str]:
    """The lines that most surely hold data: the later half."""
    filled = [line for line in lines if line.strip(' \t,;"') and not is_comment(line)]
    return filled[len(filled) // 2 :][-30:]


def _shape(rows: list[Row]) -> tuple[int, bool]:
    """The usual number of cells, and whether rows are usually all numbers."""
    width = Counter(map(len, rows)).most_common(1)[0][0]
    return width, 2 * sum(_share_of_values(row) == 1 for row in rows) > len(rows)


def find_separator(lines: list[str]) -> str:
    """Prefer a separator that yields only numbers, and then the one that splits most lines alike."""
    if _is_decimal_comma_column(lines):
        return _ONE_COLUMN
    body, scores = later_half(lines), {}
    for separator in "\t;,|":
        if any(separator in line for line in body):
            width, numeric = _shape(_split(body, separator))
            if width > 1:
                scores[separator] = numeric, sum(len(row) == width for row in _split(lines, separator))
    best = max(scores, key=scores.__getitem__, default=None)
    width, numeric = _shape(_split(body, " "))
    # Spaces also stand inside names, so they separate only numbers, or lines that all agree.
    aligned = not scores and all(len(line.split()) in (0, width) for line in lines)
    if width > 1 and (numeric or aligned) and not (best and (best != "," or scores[best][0])):
        return " "
    if (
        not best and not _shape(_split(body, _ONE_COLUMN))[1]
    ):  # A short file may end in a broken row, and still start with a whole one.
        return next((separator for separator in "\t;," if separator in lines[0]), _ONE_COLUMN)
    return best or _ONE_COLUMN


def _is_decimal_comma_column(lines: list[str]) -> bool:
    """Whether lines such as `-180,596` are one number each, and not two whole numbers."""
    found = [re.fullmatch(r"([-+−]?\d+)(?:,(\d+))?([eE][-+]?\d+)?", line.strip()) for line in lines]
    start = next((i for i, match in enumerate(found) if match), len(lines))
    pairs = [match for match in found if match and match[2]]
    if not pairs or 2 * sum(map(bool, found)) < sum(line.strip('" ').lower() not in MISSING for line in lines):
        return False
    if any(match[1] in ("-0", "−0") or match[3] for match in pairs):
        return True
    above = [row for row in _split(lines[:start], ",") if any(row)]
    named = [len(row) == 2 and not row[1][:1].isdigit() and not _UNIT.fullmatch(row[1]) for row in above]
    counts_up = len(pairs) > 2 and all(int(a[1]) < int(b[1]) for a, b in pairwise(pairs))
    if counts_up or (named[-1:] == [True] and sum(len(row) == 2 for row in above) == 1):
        return False
    # No whole number is written 05, and two columns would never lack their comma.
    if any(re.match(r"0\d", match[2]) for match in pairs) or 100 * (sum(map(bool, found)) - len(pairs)) > len(pairs):
        return True
    return named[-1:] != [True] and (len(pairs) < 30 or all(len(match[2]) == 1 for match in pairs))


def find_header(head: Head, text: set[str], keyed: bool) -> tuple[list[int], int]:
    """The lines of the header (none, one, or names and units), and the line where the data start."""
    known = max(head.filled, key=lambda i: sum(cell.casefold() in text for cell in head.rows[i]))
    if any(cell.casefold() in text for cell in head.rows[known]):
        header, start = [known], known + 1
    else:
        header, start = _header_over_numbers(head, keyed) if head.numeric else _header_over_text(head)
    if len(header) == 1 and head.width > 1 and start in head.filled and _is_units(head.rows[start]):
        return [*header, start], start + 1
    return header, start


def _header_over_text(head: Head) -> tuple[list[int], int]:
    """The first full row that is not a title."""
    full = [i for i in head.filled if head.is_full(i)] or head.filled
    while len(full) > 2 and not _share_of_values(below := head.rows[full[1]]):
        row = head.rows[full[0]]
        narrow = len(row) < sum(map(bool, below)) == head.width
        if not narrow and not any(_DATED.search(cell) for cell in row):
            break
        full.pop(0)
    first, row = full[0], head.rows[full[0]]
    return ([], first) if _share_of_values(row) > 0.5 and not _counts_columns(row) else ([first], first + 1)


def _header_over_numbers(head: Head, keyed: bool) -> tuple[list[int], int]:
    """The row just above the first numbers, if it holds names."""
    lines, rows, width = head.lines, head.rows, head.width

    def is_data(row: Row) -> bool:
        mostly = _share_of_values(row) > 0.5 and (len(row) > 1 or width == 1)
        return mostly or (len(row) == width and bool(_VALUE.fullmatch(row[0])))

    first = next(i for i in head.filled if is_data(rows[i]))
    later = [rows[i] for i in head.filled if i > first]
    if later and _counts_columns(rows[first]) and (width > 2 or later[0][0] != "1"):
        return [first], first + 1
    above = [i for i in range(first) if any(rows[i])]
    while above and len(row := rows[above[-1]]) == width and _share_of_values(row) >= 0.5:
        if is_comment(lines[above[-1]]) or (keyed and re.fullmatch(r"[^\W\d]\D*", row[0]) and row[-1][:1].isdigit()):
            break
        first = above.pop()  # Text among the first numbers is for the caller to name, and not a title.
    header: list[int] = []
    for i in reversed(above[-2:]):
        remark = is_comment(lines[i]) and (width == 1 or bool(re.search("[:=]", lines[i])))
        if remark or not head.is_full(i) or _share_of_values(rows[i]) >= 0.5 or len(rows[i]) > head.width + 1:
            break
        header.insert(0, i)
        if not _is_units(rows[i]):
            break
    while first and lines[first - 1].strip() and len(rows[first - 1]) == width and not any(rows[first - 1]):
        first -= 1  # Empty cells at the top are data too.
    return header, first


def _is_units(row: Row) -> bool:
    return any(row) and all(
        _UNIT.fullmatch(cell) or re.fullmatch(r"\([^\d()]+\)|\[[^\d\]]+\]|-?", cell) for cell in row
    )


def _counts_columns(row: Row) -> bool:
    """Whether a row of numbers is a header: 0, 1, 2, … as pandas writes it, maybe beside a label or an index."""
    digits = [cell for cell in row if _VALUE.fullmatch(cell)]
    starts = (0, 1) if len(digits) > 8 else (0,)
    return len(row) > 1 and any(digits == [str(n + start) for n in range(len(digits))] for start in starts)


def unique(names: list[str]) -> list[str]:
    for name, count in Counter(names).items():
        if count > 1:
            raise InputError(f"{count} columns are named {name[:40]!r}. Rename or remove all but one.")
    return names
