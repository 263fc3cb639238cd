"""A file of what the few-shot methods have learnt from other data sets: a few hundred numbers, in JSON."""

from functools import cache
from pathlib import Path

import torch
from pydantic import Field, JsonValue, ValidationError
from torch import nn

from uqcore.records import InputError, Stored

SHIPPED = Path(__file__).with_name("prior.json")


class Priors(Stored):
    format_version: int = 1
    tuned_on: tuple[str, ...] = ()
    methods: dict[str, dict[str, JsonValue]] = Field(default_factory=dict)

    def restore(self, name: str, module: nn.Module) -> None:
        """A method that the file lacks keeps its untuned settings."""
        try:
            if name in self.methods:
                module.load_state_dict({key: torch.tensor(value) for key, value in self.methods[name].items()})
        except RuntimeError, TypeError, ValueError:
            raise InputError(
                f"The prior does not fit the method '{name}'. Make it with `uqcore fewshot tune`."
            ) from None


def read(path: Path) -> Priors:
    try:
        found = Priors.model_validate_json(path.read_bytes())
    except OSError, ValidationError:
        raise InputError(f"{path} is missing, or is not a prior. Make one with `uqcore fewshot tune`.") from None
    if found.format_version > Priors().format_version:
        raise InputError(f"{path} was saved by a newer uqcore. Upgrade uqcore to open it.")
    return found


@cache
def shipped() -> Priors:
    return read(SHIPPED)
