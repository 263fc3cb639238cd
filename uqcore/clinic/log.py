"""The decision log, in SQLite. It holds a hash of each file, and nothing of its contents, name or metadata."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from pathlib import Path

import pandas as pd

from uqcore.locations import home
from uqcore.records import Assessment, Card, InputError

FORMAT_VERSION = 1
LONGEST_LABEL, LONGEST_NOTE = 200, 5000
_SCHEMA = """
CREATE TABLE decisions (
    id INTEGER PRIMARY KEY AUTOINCREMENT, time TEXT NOT NULL, case_label TEXT NOT NULL, file_sha256 TEXT NOT NULL,
    model TEXT NOT NULL, model_version TEXT NOT NULL, weights_sha256 TEXT NOT NULL, tau REAL, verdict TEXT NOT NULL,
    finding TEXT, review_chance REAL NOT NULL, answer TEXT, note TEXT NOT NULL, user TEXT NOT NULL,
    outputs TEXT NOT NULL
)"""
RAW = "^(start|end|unit|quality|caution|novelty|unfamiliarity|u_expected_entropy|u_mutual_information)$"
RAW += "|^(alpha|logit)_"
"""The columns that no policy has touched."""
_WAIT_SECONDS = 30


@dataclass(frozen=True)
class Decision:
    case_label: str
    file_sha256: str
    model: str
    model_version: str
    weights_sha256: str
    tau: float | None
    verdict: str
    finding: str | None
    review_chance: float
    """The chance that this case would be put before a clinician. It is 0 for one that was opened by choice."""
    answer: str | None
    """A class id, or None for none of the model's classes."""
    note: str
    user: str
    outputs: str
    """The network's raw output for each segment, as JSON."""

    @classmethod
    def on(
        cls,
        result: Assessment,
        card: Card,
        *,
        model: str,
        file_sha256: str,
        review_chance: float,
        answer: str | None,
        case_label: str = "",
        note: str = "",
        user: str = "",
    ) -> Decision:
        if answer is not None and answer not in card.policy.classes:
            raise InputError(f"The answer '{answer}' is not one of the model's classes.")
        if len(case_label) > LONGEST_LABEL or len(note) > LONGEST_NOTE:
            raise InputError(f"A case label may have {LONGEST_LABEL} characters, and a note {LONGEST_NOTE:,}.")
        raw = result.segments.filter(regex=RAW).to_json(orient="split", index=False)
        return cls(
            case_label,
            file_sha256,
            model,
            card.version,
            card.weights_sha256,
            result.tau,
            result.verdict,
            result.finding,
            review_chance,
            answer,
            note,
            user,
            raw,
        )


def outputs_of(decision: pd.Series) -> pd.DataFrame:
    return pd.DataFrame(**json.loads(decision["outputs"]))


@dataclass(frozen=True)
class Log:
    path: Path

    @classmethod
    def own(cls) -> Log:
        return cls(home() / "decisions.sqlite")

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        """It is on the disk when the block ends. Other writers wait their turn."""
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            self.path.touch(0o600)
            with closing(sqlite3.connect(self.path, timeout=_WAIT_SECONDS, isolation_level=None)) as database:
                database.execute("PRAGMA synchronous = EXTRA")
                database.execute("PRAGMA secure_delete = ON")
                database.execute("BEGIN IMMEDIATE")
                (version,) = database.execute("PRAGMA user_version").fetchone()
                if version > FORMAT_VERSION:
                    raise InputError("The decision log was written by a newer uqcore. Upgrade uqcore to open it.")
                if not version:
                    database.execute(_SCHEMA)
                    database.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
                yield database
                database.execute("COMMIT")
        except (sqlite3.Error, OSError) as error:
            cause = error.strerror if isinstance(error, OSError) else error
            raise InputError(
                f"The decision log could not be used ({cause}), and is as it was. Check that its disk has room."
            ) from None

    def add(self, decision: Decision) -> int:
        """The new row's id. A correction is a further row for the same file, and overwrites none."""
        fields = {"time": datetime.now(UTC).isoformat(timespec="seconds")} | asdict(decision)
        names = ", ".join(fields)
        with self._transaction() as database:
            row = database.execute(
                f"INSERT INTO decisions ({names}) VALUES ({', '.join('?' * len(fields))})", list(fields.values())
            )
        return row.lastrowid or 0

    def table(self) -> pd.DataFrame:
        """Every row, the oldest first. Reading makes no log where there is none."""
        if not self.path.exists():
            return pd.DataFrame(columns=["id", "time", *Decision.__dataclass_fields__])
        with self._transaction() as database:
            rows = database.execute("SELECT * FROM decisions ORDER BY id")
            return pd.DataFrame(rows.fetchall(), columns=[each[0] for each in rows.description])

    def latest(self) -> dict[str, Decision]:
        """The last decision on each case, by the hashes of its file and of the weights, joined."""
        rows = self.table()[list(Decision.__dataclass_fields__)].astype(object)
        decisions = (Decision(*row) for row in rows.where(rows.notna(), None).itertuples(index=False))
        return {each.file_sha256 + each.weights_sha256: each for each in decisions}

    def delete(self, row: int) -> int:
        """Erase every row about the same file as that one, and give their number."""
        with self._transaction() as database:
            same = "DELETE FROM decisions WHERE file_sha256 = (SELECT file_sha256 FROM decisions WHERE id = ?)"
            count = database.execute(same, (row,)).rowcount
        if not count:
            raise InputError(f"The log has no row {row}.")
        return count
