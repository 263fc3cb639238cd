"""Whether recent cases are still like those on which a model was validated."""

import numpy as np
from scipy.special import betainc

from uqcore.records import Card

RECENT, FEWEST = 100, 10
_TAIL, _LEVEL = 0.1, 0.001


def drift(card: Card, recent: np.ndarray, validation: np.ndarray, weight: np.ndarray | None = None) -> str:
    """A warning, or empty. `recent` and `validation` are each case's distance from the familiar, the newest last.

    One validation case in ten lies past its 90th percentile. It warns when over twice that share do, and chance
    would explain that less than once in a thousand times.
    """
    recent = recent[-RECENT:]
    weight = np.ones(len(recent)) if weight is None else weight[-RECENT:]
    if len(recent) < FEWEST or len(validation) < FEWEST:
        return ""
    share = weight @ (recent > np.quantile(validation, 1 - _TAIL, method="higher")) / weight.sum()
    worth = 1 / (weight @ weight / weight.sum() ** 2 + 1 / len(validation))
    if share <= 2 * _TAIL or betainc(share * worth, (1 - share) * worth + 1, _TAIL) > _LEVEL:
        return ""
    return (
        f"{share:.0%} of the last {len(recent)} cases are less familiar than nine in ten of the validation cases of "
        f"“{card.about.title}”. Its bounds may not hold here: check the device, or fit it to this clinic."
    )
