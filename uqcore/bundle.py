"""A bundle on disk: a card, tensors and held-out predictions. Nothing in it can run code."""

import hashlib
import json
import re
import tempfile
import unicodedata
from contextlib import suppress
from pathlib import Path

from pydantic import ValidationError
lazy import numpy as np
lazy import pandas as pd
lazy from huggingface_hub import hf_hub_download
lazy from safetensors.numpy import load, save

from uqcore.locations import SHIPPED, home
from uqcore.records import Card, InputError

FORMAT_VERSION = 1
CARD, TENSORS, HELDOUT = "card.json", "model.safetensors", "heldout.parquet"
_HUB, _SAVED = "hf://", ".saved"


def installed() -> dict[str, Path]:
    """Shipped and saved bundles by name. A saved one never hides a shipped one."""
    found: dict[str, Path] = {}
    for folder in (SHIPPED / "weights", home() / "models"):
        for card in sorted(folder.glob(f"[!.]*/{CARD}"), key=lambda card: card.parent.name):
            found.setdefault(card.parent.name, card.parent)
    return found


def place_for(name: str) -> Path:
    """The folder in which a model that the user has named is saved."""
    plain = "-".join(re.findall(r"[^\W_]+", unicodedata.normalize("NFC", name)))[:60]
    if not plain:
        raise InputError("Give the model a name, with a letter or a digit in it.")
    if plain.casefold() in {each.casefold() for each in installed()}:
        raise InputError(f"There is a model named '{plain}' already. Choose another name.")
    return home() / "models" / plain


def locate(name: str | Path) -> Path:
    """The folder of a shipped or saved name, of a path, or of `hf://owner/repo[@revision]` once downloaded."""
    known = installed()
    if isinstance(name, str) and name in known:
        if (Path(name) / CARD).is_file() and not Path(name).samefile(known[name]):
            raise InputError(f"'{name}' is an installed model, and also a folder here. Give ./{name} or {known[name]}.")
        return known[name]
    if str(name).startswith(_HUB):
        return _download(str(name))
    if (Path(name) / CARD).is_file():
        return Path(name)
    raise InputError(
        f"There is no model '{name}'. Give one of {', '.join(known)}, a bundle's folder or hf://owner/repo."
    )


def _download(address: str) -> Path:
    repository, _, revision = address.removeprefix(_HUB).partition("@")
    try:
        folder = Path(hf_hub_download(repository, CARD, revision=revision or None)).parent
        for file in (TENSORS, HELDOUT):  # The folder is named for the card's commit, so all three are of one version.
            hf_hub_download(repository, file, revision=folder.name)
        return folder
    except Exception as error:  # The hub's client raises its own, its HTTP library's and the system's errors.
        raise InputError(
            f"{address} could not be downloaded ({type(error).__name__}). Check its name and the network."
        ) from None


def damaged(folder: Path, file: str) -> InputError:
    return InputError(f"The model in {folder} has a missing or damaged {file}. Copy or train it again.")


def read_card(folder: Path) -> Card:
    try:
        _finish_saving(folder)
        fields = json.loads((folder / CARD).read_bytes())
        newer = fields["format_version"] > FORMAT_VERSION
        if not newer:
            return Card.model_validate(fields)
    except OSError, ValueError, TypeError, KeyError, ValidationError:
        raise damaged(folder, CARD) from None
    raise InputError(f"The model in {folder} was saved by a newer uqcore. Upgrade uqcore to open it.")


def read_tensors(folder: Path, card: Card) -> dict[str, np.ndarray]:
    content = (folder / TENSORS).read_bytes() if (folder / TENSORS).is_file() else b""
    if hashlib.sha256(content).hexdigest() != card.weights_sha256:
        raise damaged(folder, TENSORS)
    return load(content)


def read_heldout(folder: Path) -> pd.DataFrame:
    try:
        return pd.read_parquet(folder / HELDOUT)
    except OSError, ValueError:
        raise damaged(folder, HELDOUT) from None


def check_destination(folder: Path, overwrite: bool) -> None:
    """Before any work is spent, refuse a place where saving would fail or lose a model."""
    _finish_saving(folder)
    if not overwrite and any((folder / name).exists() for name in (CARD, TENSORS, HELDOUT)):
        raise InputError(f"{folder} already holds a model. Choose another folder, or pass --overwrite.")
    try:
        with tempfile.TemporaryFile(dir=next(path for path in (folder, *folder.absolute().parents) if path.exists())):
            pass
    except OSError as error:
        raise InputError(f"A model cannot be saved in {folder} ({error.strerror}). Choose another folder.") from None


def write(folder: Path, card: Card, tensors: dict[str, np.ndarray], heldout: pd.DataFrame) -> None:
    """The folder then opens as the old model or the new, wherever this is stopped. Other files in the folder stay."""
    content = save(tensors)
    card = card.model_copy(update={"weights_sha256": hashlib.sha256(content).hexdigest()})
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder, prefix=".saving") as name:
        (staging := Path(name, "files")).mkdir()
        (staging / TENSORS).write_bytes(content)
        heldout.to_parquet(staging / HELDOUT, index=False, compression="zstd", compression_level=15)
        (staging / CARD).write_text(card.model_dump_json(indent=2) + "\n", encoding="utf-8")
        _finish_saving(folder)
        staging.rename(folder / _SAVED)
    _finish_saving(folder)


def _finish_saving(folder: Path) -> None:
    """A model is saved by the one renaming to `_SAVED`. If its writer dies after that, the next reader moves it in."""
    if not (folder / _SAVED).is_dir():
        return
    for file in (TENSORS, HELDOUT, CARD):
        with suppress(FileNotFoundError):
            (folder / _SAVED / file).replace(folder / file)
    with suppress(OSError):
        (folder / _SAVED).rmdir()
