"""Diagnosis that knows when it doesn't know: accept, refer or reject.

>>> result = uqcore.load("ecg").assess("recording.edf")
>>> result.verdict, result.finding, result.probabilities
"""

lazy from uqcore import fewshot
lazy from uqcore.estimator import EvidentialClassifier
lazy from uqcore.methods.evidential import ClassBalancedLoss, EvidentialHead
lazy from uqcore.model import Model, load
lazy from uqcore.records import AmbiguousInput, Assessment, InputError
lazy from uqcore.training.run import train
lazy from uqcore.triage.report import score

__all__ = [
    "AmbiguousInput",
    "Assessment",
    "ClassBalancedLoss",
    "EvidentialClassifier",
    "EvidentialHead",
    "InputError",
    "Model",
    "fewshot",
    "load",
    "score",
    "train",
]
