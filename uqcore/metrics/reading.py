"""Anyone's predictions table, checked and brought to one form."""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit, softmax

from uqcore.cases.table import numbers, read_table
from uqcore.metrics.predictions import VERDICTS, classes_of, columns, extended, named, positions, shifted
from uqcore.metrics.spelling import composed, matching, shift_names, split_names
from uqcore.records import InputError

_PREFIXES = ("p_", "alpha_", "logit_")
_TEXT = ("label", "finding", "group", "id", "split", "shift", "source", "method", "verdict", "quality", "caution")
_SINGLE = ("p", "prob", "proba", "probability", "logit")
_SUM_TOLERANCE = 0.021
_POSITIVE = ("", "pos", "positive", "hat", "pred", "1", "true", "yes")


def read_predictions(source: Path | pd.DataFrame) -> pd.DataFrame:
    """A checked table that has `label`, `finding`, `score` and a `p_` column for each class."""
    table = read_table(source, text=_TEXT) if isinstance(source, Path) else source.copy()
    table.columns = [_standard_name(str(name)) for name in table.columns]
    if table.columns.has_duplicates:
        raise InputError(f"Two columns are both read as '{table.columns[table.columns.duplicated()][0]}'. Rename one.")
    if "label" not in table:
        raise InputError("There is no 'label' column. A predictions table needs the true class of each row.")
    for name in set(_TEXT).intersection(table) if isinstance(source, pd.DataFrame) else ():
        table[name] = table[name].astype(object).fillna("").astype(str)
    if "verdict" in table:
        table["verdict"] = table["verdict"].str.lower()
        _refuse(table, positions(table["verdict"], VERDICTS) < 0, "the verdict is not accept, refer or reject.")
    if "shift" in table:
        table["shift"] = shift_names(table["shift"])
    if "split" in table:
        table["split"] = split_names(table["split"])
    for name in {"score", "novelty"}.intersection(table):
        table[name] = numbers(table, [name])[:, 0]

    prefix = next((prefix for prefix in _PREFIXES if len(classes_of(table, prefix)) > 1), None)
    if prefix is None:
        classes, probabilities = _binary(table)
    else:
        classes = classes_of(table, prefix)
        probabilities = _probabilities(table, prefix, numbers(table, [prefix + name for name in classes]))
    table = extended(table, columns("p_", classes, probabilities))

    table["label"] = _class_ids(table["label"], classes, ~shifted(table))
    if "finding" in table:
        table["finding"] = _class_ids(table["finding"], classes, np.ones(len(table), bool))
    else:
        table["finding"] = named(probabilities.argmax(1), classes)
    if "score" not in table:
        table["score"] = 1 - probabilities[np.arange(len(table)), positions(table["finding"], classes)]
    return table


def _standard_name(name: str) -> str:
    """Case counts in a class id, and nowhere else."""
    prefix = next((prefix for prefix in _PREFIXES if name.lower().startswith(prefix)), None)
    return prefix + composed(name[len(prefix) :]) if prefix else name.lower()


def _refuse(table: pd.DataFrame | pd.Series, bad: np.ndarray | np.bool_, cause: str) -> None:
    if bad.any():
        raise InputError(f"Row {table.index[bad.argmax()]}: {cause}")


def _probabilities(table: pd.DataFrame, prefix: str, values: np.ndarray) -> np.ndarray:
    if prefix == "logit_":
        return softmax(values, axis=1)
    total = values.sum(1)
    if prefix == "alpha_":
        _refuse(table, (values <= 0).any(1), "an alpha is zero or negative. Each must be positive.")
    else:
        _refuse(
            table, (values < 0).any(1), "a probability is negative. Name the columns logit_<class> if they are logits."
        )
        off = np.abs(total - 1) > _SUM_TOLERANCE
        _refuse(
            table, off, f"the probabilities sum to {total[off.argmax()]:.4g}, not 1. Give a fraction for every class."
        )
    return values / total[:, None]


def _binary(table: pd.DataFrame) -> tuple[list[str], np.ndarray]:
    """Two classes from one column, which holds the probability of the class in its name, or else of class 1."""
    given = [name for name in table if name.startswith(("p_", "logit_")) or name in _SINGLE]
    if len(given) != 1:
        raise InputError(
            "There are no probabilities. Add a p_<class>, alpha_<class> or logit_<class> column for each class."
        )
    kind, _, positive = given[0].partition("_")
    values = numbers(table, given)[:, 0]
    values = expit(values) if kind == "logit" else values
    _refuse(table, (values < 0) | (values > 1), f"'{given[0]}' is not a probability between 0 and 1.")
    del table[given[0]]

    labels = list(map(composed, table["label"][~shifted(table)].value_counts().index))
    own = matching(positive, labels) or matching(f"{positive}.0", labels)
    spelt = {label.lower().removesuffix(".0"): label for label in labels}
    for no, yes in (("0", "1"), ("false", "true"), ("no", "yes")):
        if own is None and spelt.keys() & {no, yes} and positive.lower() != no:
            if positive.lower() not in _POSITIVE:
                raise InputError(f"Is '{given[0]}' the probability of {no} or of {yes}? Name it p_{no} or p_{yes}.")
            return [spelt.get(no, no), spelt.get(yes, yes)], np.column_stack([1 - values, values])
    others = [label for label in labels if label not in (own, "")]
    if not positive or (len(others) > 1 and own is None):
        raise InputError(f"Which class is '{given[0]}' the probability of? Name the column p_<class>.")
    return [others[0] if others else f"not {positive}", own or positive], np.column_stack([1 - values, values])


def _class_ids(names: pd.Series, classes: list[str], needed: np.ndarray) -> pd.Categorical:
    """Class ids as they stand, or column positions: from 0, or from 1 where they reach the number of classes."""
    codes, distinct = pd.factorize(names)
    found = pd.Index(classes).get_indexer([matching(name, classes) for name in distinct])
    whole = pd.to_numeric(pd.Series(distinct), errors="coerce").to_numpy(float)
    numbered = pd.to_numeric(pd.Series(classes), errors="coerce")
    if numbered.notna().all() and numbered.is_unique:
        found = pd.Index(numbered.astype(float)).get_indexer(whole)
    elif (found[codes[needed]] < 0).all():
        used = whole[codes[needed]]
        first = int(len(classes) in used and 0 not in used)
        found = pd.Index(np.arange(len(classes), dtype=float) + first).get_indexer(whole)
    unknown = (found[codes] < 0) & needed
    cause = f"the {names.name} '{names.iloc[unknown.argmax()]}' is not one of the classes ({', '.join(classes[:20])})."
    _refuse(names, unknown, cause)
    return named(found[codes], classes)
