"""How often the default τ breaks its bound, in simulation: python benchmarks/bound.py."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from simulated import lesions, trial

SETTINGS = {
    "1,000 independent cases": (1000, 1, {}),
    "750 lesions, a third of them photographed again": (750, 1, {"draw": lesions}),
    "21 patients of 60 cases, moderately different": (21, 60, {"spread": 0.3}),
    "the same, very different": (21, 60, {"spread": 0.5}),
    "4% of patients are always, and confidently, misread": (21, 60, {"spread": 0.15, "fooled": 0.04}),
}

if __name__ == "__main__":
    for name, (patients, each, kind) in SETTINGS.items():
        broken, accepted = trial(1000, patients, each, **kind)
        print(f"{name}: broken in {broken:.1%} of 1,000 runs, {accepted:.0%} accepted")
