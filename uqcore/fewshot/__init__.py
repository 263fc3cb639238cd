"""Models from a few examples a class, by the Bayesian metric learner."""

from uqcore.fewshot.building import build
from uqcore.fewshot.cohort import Reading
from uqcore.fewshot.evaluation import evaluate
from uqcore.fewshot.tuning import tune

__all__ = ["Reading", "build", "evaluate", "tune"]
