"""The rate and the lead, from the lines above the samples. Nothing else is taken from them."""

import re
from collections.abc import Iterable

from uqcore.cases.ecg.formats.leads import LEAD_WORD, standard_lead
from uqcore.records import InputError

_RATE_KEY = (
    r"sampl\w*?[ _-]?(?:rate|fre[qk]\w*)|sampled(?: at)?|samples per second|\b(?:fs|sfreq|srate)(?:_hz)?\b"
    r"|^\W*(?:rate|frequency|hz)(?:_hz)?\b(?=[^a-z]*(?:hz|$))|messrate|abtast(?:rate|frequenz)|[ée]chantillonnage"
    r"|muestreo|campionamento|amostragem|bemonstering\w*|дискретизации|サンプルレート|采样率|取樣率"
)
_NUMBER = r"(?P<number>\d+(?:\.\d+|,\d+(?=\s*[^\W\d]|\"|;|$))?(?:e\+?\d+)?)\s*"
_RATES = (
    re.compile(rf"(?:{_RATE_KEY})(?P<between>(?:[\W_]|k?hz|hertz|in|is|of)*?){_NUMBER}(?P<unit>\w*)", re.IGNORECASE),
    # A watch spells the unit out, whatever the key is in its language. A bare "150 Hz" may be a filter's.
    re.compile(
        rf"^(?!.*(?:filt|pass|notch))\D*(?P<between>){_NUMBER}(?P<unit>hertz|ヘルツ|赫兹|헤르츠)", re.IGNORECASE
    ),
    re.compile(rf"^(?:\W|e[ck]g|recorded|at)*(?P<between>){_NUMBER}(?P<unit>k?hz)\W*$", re.IGNORECASE),
)


def stated_rate(lines: Iterable[str]) -> float | None:
    lines = [line[:2000] for line in lines]
    for pattern in _RATES:
        rates = {_hertz(match) for line in lines if (match := pattern.search(line))}
        if len(rates) > 1:
            raise InputError("The file states more than one sampling rate. Remove the lines that are not the ECG's.")
        if rates:
            return rates.pop()
    return None


def stated_lead(lines: Iterable[str]) -> str | None:
    for line in lines:
        key, value = [*re.split(r"[,;:=\t]+", line.strip("#\"' "), maxsplit=1), ""][:2]
        key, value = key.strip("\"' ").lower(), value.lower()
        if re.fullmatch(rf"(e[ck]g )?({LEAD_WORD})( name)?", key):
            value = re.sub(r"\b[123]\b(?=\W*$)", lambda digit: "i" * int(digit[0]), value) if key in value else value
        elif not value:
            value = key if re.search(LEAD_WORD, key) else ""  # A line that says only "Lead II".
        elif key not in value and not re.fullmatch("labels?|channel|signal", key):
            continue  # In any language, a watch repeats the key: "Kytkentä,Kytkentä I".
        if lead := standard_lead(value if value == key else value.replace(key, " ")):
            return lead
    return None


def _hertz(match: re.Match[str]) -> float:
    rate = float(match["number"].replace(",", "."))
    kilo = "khz" in (match["between"] + match["unit"]).lower()
    thousands = re.fullmatch(r"\d\d?[.,]000|1[.,]024|2[.,]048", match["number"]) and rate < 50
    return round(rate * 1000, 6) if kilo or thousands else rate
