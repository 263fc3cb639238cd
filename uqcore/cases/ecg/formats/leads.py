"""Which of a file's signals to read, and which lead it is."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from uqcore.records import AmbiguousInput, InputError, Tracing

LEAD_WORD = r"leads?|ableitung|d[ée]riva\w+|afleiding|a[vf]ledning|отведение|誘導|导联|導程|유도"
_FILLER = re.compile(rf"{LEAD_WORD}|e[ck]g|[mµμun]v|(milli|micro)?volts?|raw|signal|channel|ch|value|mdc")
_LEAD = re.compile(r"(?:ml|d)?(i{1,3})|av([rlf])|(v[1-9]r?|v[xyz]|mcl[1-6]|c[mc]5)")
_NOT_ECG = re.compile(
    r"hr|hrv|bpm|rr|rri|ibi|heartrate|rate|pulse|peaks?|beats?|quality|status|markers?|events?|trigger|annotations?"
    r"|labels?|class|index|idx|n?seq|count(er)?|time\w*|date|fs|battery|age|id|e[emo]g|eda|gsr|resp\w*|\w*flow|thor\w*"
    r"|abd\w*|snore|s[pa]o|co|pleth|ppg|bvp|[an]?bp|art|pap|cvp|acc\w*|gyro\w*|temp\w*|position"
)
_SCALP = re.compile(r"(fp|af|fc|cp|po|[fcpot])(\d|z)(-\w+)?", re.IGNORECASE)


@dataclass(frozen=True)
class Choice:
    position: int
    lead: str | None
    channel: str
    channels: tuple[str, ...]

    def tracing(self, samples: np.ndarray, rate: float) -> Tracing:
        finite = np.isfinite(samples)
        if not finite.any():
            raise InputError("The signal holds no samples. Export the recording again, or choose another lead.")
        samples = np.where(finite, samples, np.nan).astype(np.float64, copy=False)
        return Tracing(samples, float(rate), self.lead, self.channel, self.channels)


def words(name: str) -> list[str]:
    """Lower-case words, split at punctuation and in camelCase."""
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z]{3})(?=[A-Z])", " ", name).lower())


def standard_lead(name: str) -> str | None:
    """II for MLII, "Lead II", "ECG II (mV)" and the like. A number is no name: lead_2 may be the third column."""
    bare = re.sub(r"[(\[]V[)\]]", "", name)
    rest = [re.sub("^(e[ck]g|lead)", "", word) for word in words(bare) if not _FILLER.fullmatch(word)]
    if name.strip() == "V":  # A monitor's one chest lead.
        return "V"
    if len(rest) != 1 or not (match := _LEAD.fullmatch(rest[0])):
        return None
    return f"aV{match[2].upper()}" if match[2] else (match[1] or match[3]).upper()


def says_ecg(name: str) -> bool:
    return bool(re.search("e[ck]g|ЭКГ|cardiogram", name, re.IGNORECASE))


def is_other_signal(name: str) -> bool:
    """Whether the name is that of something else: a heart rate, an EEG, a counter."""
    unrated = re.sub(r"[(\[].*?[)\]]", "", name)  # "ECG (counts)" and "ECG [rate 360]" are ECGs.
    return bool(_SCALP.fullmatch(name)) or any(_NOT_ECG.fullmatch(word.rstrip("0123456789")) for word in words(unrated))


def choose(names: Sequence[str], wanted: str | None, stated: str | None = None) -> Choice:
    """Pick among a file's signals ("" where one has no name). `stated` is a lead that the file names elsewhere."""
    usable = [i for i, name in enumerate(names) if not is_other_signal(name)]
    if not usable:
        listed = f" (it has {', '.join(names[:8])})" if names else ""
        raise InputError(f"The file holds no ECG signal{listed}. Export an ECG lead, named ECG or II.")
    labels = {i: names[i] or (f"signal {n}" if len(usable) > 1 else "ECG") for n, i in enumerate(usable, 1)}
    labels = {i: f"{name} ({i + 1})" if [*labels.values()].count(name) > 1 else name for i, name in labels.items()}
    leads = {i: standard_lead(names[i]) for i in usable}
    likely = [i for i in usable if leads[i]] or [i for i in usable if says_ecg(names[i])] or usable
    only_unnamed = len(likely) == 1 and not leads[likely[0]]
    if only_unnamed and stated:
        leads[likely[0]], labels[likely[0]], only_unnamed = stated, stated, False
    channels, listed = tuple(labels.values()), ", ".join(labels.values())

    def chosen(i: int, lead: str | None = None) -> Choice:
        return Choice(i, lead or leads[i], labels[i], channels)

    if wanted and wanted.strip():
        standard = standard_lead(wanted)
        matches = [i for i in usable if labels[i].casefold() == wanted.strip().casefold()]
        if matches := matches or [i for i in usable if standard and leads[i] == standard]:
            return chosen(matches[0])
        if standard and only_unnamed:
            return chosen(likely[0], standard)
        also = ", or name its lead, such as II or V1" if only_unnamed else ""
        raise AmbiguousInput(f"The file has no lead {wanted!r}. Choose from {listed}{also}.", "lead", channels)
    if len(likely) > 1 and not leads[likely[0]]:
        message = f"The file does not say which lead each signal is. Choose one with --lead: {listed}."
        raise AmbiguousInput(message, "lead", channels)
    return chosen(next((i for i in likely if leads[i] == "II"), likely[0]))
