"""A bundle's held-out cases, arranged so that trying another τ is cheap."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from uqcore.metrics.measures import coverage_curve
from uqcore.metrics.outcomes import mistakes
from uqcore.metrics.predictions import shifted
from uqcore.records import Policy
from uqcore.triage.summary import summarise
from uqcore.triage.verdict import Ground, decide, obstacles, scores

_STOPS = 20


@dataclass(frozen=True)
class HeldOut:
    units: pd.DataFrame
    """One row a case of one split."""
    foreign: pd.DataFrame
    """One row a shifted case."""
    curve: pd.DataFrame
    policy: Policy
    _decided: dict[float | None, tuple[pd.DataFrame, pd.DataFrame]] = field(default_factory=dict)

    def at(self, tau: float | None) -> tuple[pd.DataFrame, pd.DataFrame]:
        """`units` and `foreign`, decided. A slider has few stops, so each is worked out once for every browser."""
        if tau not in self._decided:
            policy = self.policy.model_copy(update={"tau": tau})
            self._decided[tau] = decide(self.units, policy), decide(self.foreign, policy)
        return self._decided[tau]

    @classmethod
    def of(cls, table: pd.DataFrame, policy: Policy, split: str, source: str | None = None) -> HeldOut:
        every = summarise(rows_of(table, split, policy.trusted if source is None else source), policy)
        units = every[~shifted(every)]
        eligible = obstacles(units, policy) == Ground.SURE
        return cls(
            units,
            every[shifted(every)],
            coverage_curve(scores(units, policy), mistakes(units, policy.serious)[0], eligible),
            policy,
        )


def rows_of(table: pd.DataFrame, split: str, source: str) -> pd.DataFrame:
    """One split of one source, or of all where it is empty, and the shifted rows."""
    own = (table["split"] == split) & (table["source"] == source if source else True)
    return table[own | shifted(table)]


def slider_stops(validation: pd.DataFrame, policy: Policy) -> list[float | None]:
    """ "Refer all", then thresholds spread evenly over both the cases and the score, with the default among them."""
    score = scores(validation, policy)[obstacles(validation, policy) < Ground.NOVEL]
    score = score if len(score) > 1 and np.ptp(score) else np.array([0.0, 1.0])
    shares = np.linspace(0, 1, _STOPS + 1)
    quantiles = np.append(np.quantile(score, shares[:-1]), score.min() + shares * np.ptp(score))
    # The last stop must accept the highest score, so it is rounded up.
    stops = {
        f"{value:.3g}": float(f"{value:.3g}") for value in (*quantiles[:-1], quantiles[-1] + 0.01 * abs(quantiles[-1]))
    }
    if policy.bound.tau is not None:
        stops[f"{policy.bound.tau:.3g}"] = policy.bound.tau
    return [None, *sorted(stops.values())]


def like(decided: pd.DataFrame, verdict: str, finding: str | None, policy: Policy) -> tuple[int, int]:
    """How many held-out cases got this verdict and finding, and how many of those findings were wrong."""
    same = ((decided["verdict"] == verdict) & (decided["finding"] == finding)).to_numpy()
    return int(same.sum()), int((same & mistakes(decided, policy.serious)[0]).sum())
